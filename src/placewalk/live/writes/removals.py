"""Taking a check-in back, in such a way that no later model brings it back."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from placewalk.arrays import Mask
from placewalk.errors import InputError
from placewalk.live.access import private_venues_of
from placewalk.live.events import SAME_VISIT_S, Event, digest
from placewalk.live.overlay import Overlay
from placewalk.live.schemas import IdText, TimeText
from placewalk.live.writes.base import Commit, Write, past_seconds
from placewalk.live.writes.checkins import REMOVAL, CheckIn, natural_id_of, removal_key

# These are the keys of an event's details.
_UNDATED = "undated"  # It removes all the person's undated check-ins at the venue.
_REMAINING = "remaining"  # how many check-ins the person still had there
_HOME = "home"  # The venue was private, and the person was its visitor.


class Removal(NamedTuple):
    """Says what became of a request to remove a check-in."""

    removed: Annotated[bool, Field(description="False if there was no such check-in, or it was removed before")]


class _Found(NamedTuple):
    """Locates a check-in among the recorded rows, the fitted rows, or both; -1 stands for none."""

    row: int
    fitted_row: int
    venue_id: str
    time: float


class RemoveCheckIn(Write):
    """Removes a check-in for good, recorded or fitted. Name it by `id`, or by `venue` and `time`."""

    type, route, is_dated, withdraws = REMOVAL, "DELETE /v1/checkins", True, True

    user: IdText
    id: IdText | None = None
    venue: IdText | None = None
    time: TimeText | None = Field(None, description="ISO 8601, to within a minute; absent for undated check-ins")

    @model_validator(mode="after")
    def _named_one_way(self) -> Self:
        if (self.id is None) == (self.venue is None) or (self.id is not None and self.time is not None):
            raise ValueError("name the check-in either by its id, or by its venue and time")
        return self

    def event(self, live: Overlay, present: float) -> Event:
        """Returns the event, with what a model fitted elsewhere needs, since that knows no ids and maybe no times."""
        event = Event(self.type, present, self.user, self.venue, id=self.id, recorded=present)
        if self.venue is not None and self.time is not None:
            time = past_seconds(self.time, live, present)
            event = event._replace(time=time, id=natural_id_of(self.venue, time))
        with live.lock:
            if event.id is None:
                return event._replace(details={_UNDATED: True, _HOME: _is_at_home(live, event)})
            found = _find(live, event)
            if self.venue is None:
                if not found:
                    return event
                event = event._replace(venue=found.venue_id, time=found.time)
            remaining = max(_visit_count(live, event) - bool(found), 0)
            return event._replace(details={_REMAINING: remaining, _HOME: _is_at_home(live, event)})

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Voids the check-in, and sees to it that it is dropped if it is sent again."""
        user, details = live.people.find(event.user), event.details or {}
        if details.get(_HOME) or _is_at_home(live, event):
            live.people.former_visitors.setdefault(digest(event.venue), set()).add(digest(event.user))
        if details.get(_UNDATED):
            live.fitted.remove_all(user, _undated_rows(live, event))
        else:
            found = _find(live, event)
            live.note_key(event.user, digest(CheckIn.type, event.user, str(event.id)))
            if not found:
                return
            if event.id == natural_id_of(event.venue, event.time):
                live.note_key(event.user, removal_key(event.user, natural_id_of(event.venue, found.time)))
            if found.row >= 0:
                live.recorded.remove(found.row)
            if found.fitted_row >= 0:
                live.fitted.unclaim(found.fitted_row)
                if not _was_deleted_from_table(live, event, found.fitted_row):
                    live.fitted.remove_one(found.fitted_row)
        if user >= 0:
            live.history_shrank(user)

    @classmethod
    def perform(cls, rows: Sequence[Any], live: Overlay, commit: Commit) -> Removal:
        """Commits one removal, and says whether it found a check-in."""
        commit([])  # Another replica may have recorded the check-in a moment ago.
        [event] = cls.events(rows, live)
        with live.lock:
            exists = bool(_undated_rows(live, event).any() if event.id is None else _find(live, event))
        if event.id is None and not exists:
            if _visit_count(live, event):
                raise InputError("Give the time of the check-in too, or else its id.")
            return Removal(removed=False)
        return Removal(commit([event]) > 0 and exists)


def _is_at_home(live: Overlay, event: Event) -> bool:
    venue = -1 if event.venue is None else live.catalogue.find(event.venue)
    is_private = venue >= 0 and bool(live.catalogue.private[venue])
    return is_private and venue in private_venues_of(live, live.people.find(event.user))


def _visit_count(live: Overlay, event: Event) -> int:
    history = live.checkins_of(event.user)
    return int(history.counts[history.venue == live.catalogue.find(event.venue)].sum())


def _was_deleted_from_table(live: Overlay, event: Event, row: int) -> bool:
    """Returns whether the app deleted the check-in itself before the fit, so that the row holds only other visits.

    A row that lacks the check-in's own time cannot show that. The number of the person's visits there can.
    """
    has_own_time = abs(live.dataset.checkins.time[row] - event.time) <= SAME_VISIT_S
    is_newer_table = event.recorded <= live.ledger.fitted_at
    return is_newer_table and not has_own_time and _visit_count(live, event) <= (event.details or {}).get(_REMAINING, 0)


def _rows_there(live: Overlay, event: Event) -> tuple[slice, Mask]:
    """Returns the person's fitted rows, and which of them are at the event's venue and not void."""
    own = live.fitted.rows_of(live.people.find(event.user))
    return own, (live.dataset.checkins.venue[own] == live.catalogue.find(event.venue)) & (live.fitted.counts[own] > 0)


def _undated_rows(live: Overlay, event: Event) -> Mask:
    own, is_there = _rows_there(live, event)
    return is_there & np.isnan(live.dataset.checkins.time[own])


def _find(live: Overlay, event: Event) -> _Found | None:
    """Finds the check-in that a removal names: by its id, or the nearest in time, or a row that may stand for it."""
    recorded, fitted = live.recorded, live.dataset.checkins
    own_rows, key = recorded.of_user(live.people.find(event.user)), digest(CheckIn.type, event.user, str(event.id))

    def recorded_one(row: int) -> _Found:
        record = recorded.rows[row]
        return _Found(row, int(record["fitted_row"]), recorded.venue_id_of(row), float(record["time"]))

    def fitted_one(row: int) -> _Found:
        return _Found(-1, row, live.dataset.venues.ids[fitted.venue[row]], float(fitted.time[row]))

    for row in own_rows[recorded.rows["key"][own_rows] == key].tolist():
        return recorded_one(row)
    if live.has_seen(event.user, key):
        if (merged := live.ledger.row_of(key)) is None or merged < 0 or not live.fitted.counts[merged]:
            return None
        found = fitted_one(merged)
        return found._replace(time=event.time) if math.isnan(found.time) else found
    if event.venue is None:
        return None

    own, is_there = _rows_there(live, event)
    fitted_rows = (own.start + np.flatnonzero(is_there)).tolist()
    candidates = [
        *map(recorded_one, np.intersect1d(own_rows, recorded.at_venue(event.venue)).tolist()),
        *map(fitted_one, fitted_rows),
    ]
    if near := [found for found in candidates if abs(found.time - event.time) <= SAME_VISIT_S]:
        return min(near, key=lambda found: abs(found.time - event.time))
    for row in fitted_rows:
        if math.isnan(fitted.time[row]):
            if event.time <= live.ledger.fitted_at:
                return _Found(-1, row, event.venue, event.time)
        elif fitted.counts[row] > 1 and event.time <= fitted.time[row]:
            return _Found(-1, row, event.venue, event.time)
    return None
