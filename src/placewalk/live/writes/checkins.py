"""Recording a check-in, and taking one back."""

import secrets
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from placewalk.errors import InputError
from placewalk.live.access import comes_later
from placewalk.live.checkins import LATER
from placewalk.live.events import SAME_VISIT_S, Event, digest
from placewalk.live.overlay import Overlay
from placewalk.live.schemas import IdText, Latitude, Longitude, TimeText, example, real_position
from placewalk.live.writes.base import Commit, Receipt, Write, past_seconds, receipt_for


def _natural_id(venue_id: str, time: float) -> str:
    """Returns the id of a dated check-in that was given none, so that identical ones count once, as in `load`."""
    return f"{venue_id}@{time}"


class CheckIn(Write):
    """Records one check-in, or all or none of an array. Give each an `id`, and it is safe to send again."""

    type, route, noun, is_dated = "check_in", "POST /v1/checkins", "Check-in", True
    model_config = example(user="u0001", venue="v0002", id="order-81")

    user: IdText
    venue: IdText
    id: IdText | None = Field(None, description="A user's check-ins with the same id count once")
    time: TimeText | None = Field(None, description="ISO 8601; now if absent")
    lat: Latitude | None = Field(None, description="With `lon`, where the person stood")
    lon: Longitude | None = None

    _real_position = model_validator(mode="after")(real_position)

    def event(self, live: Overlay, present: float) -> Event:
        """Returns the event, which always has an id, so that no model can count it twice."""
        if self.time is None:
            time, identity = present, self.id or secrets.token_urlsafe(9)
        else:
            time = past_seconds(self.time, live, present)
            identity = self.id or _natural_id(self.venue, time)
        # The log notes this, since an erasure may delete the check-in that was first.
        details = {LATER: True} if comes_later(live, self.user, self.venue) else None
        return Event(self.type, time, self.user, self.venue, self.lat, self.lon, None, identity, details, present)

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Adds the check-in, unless one at that venue and very time was removed."""
        natural_id = _natural_id(event.venue, event.time)
        if event.id == natural_id or not live.has_seen(event.user, _removed_key(event.user, natural_id)):
            live.add_checkin(event)

    @classmethod
    def perform(cls, rows: Sequence[Any], live: Overlay, commit: Commit) -> Receipt:
        """Commits check-ins, and returns their receipt."""
        return receipt_for(cls.events(rows, live), live, commit)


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

    type, route, is_dated, withdraws = "remove_check_in", "DELETE /v1/checkins", True, True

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
        """Returns the event. It gives the venue and time if it can, since a model fitted elsewhere knows no ids."""
        event = Event(self.type, present, self.user, self.venue, id=self.id, recorded=present)
        if self.venue is None:
            with live.lock:
                found = _find(live, event)
            return event._replace(venue=found.venue_id, time=found.time) if found and found.time >= 0 else event
        if self.time is None:
            return event._replace(details={"undated": True})
        time = past_seconds(self.time, live, present)
        return event._replace(time=time, id=_natural_id(self.venue, time))

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Voids the check-in, and sees to it that it is dropped if it is sent again."""
        user = live.people.find(event.user)
        if event.details:
            live.fitted.remove_all(user, _undated_rows(live, event))
        else:
            found, keys = _find(live, event), live.keys[event.user]
            keys.add(digest(CheckIn.type, event.user, str(event.id)))
            if not found:
                return
            if event.id == _natural_id(event.venue, event.time):
                keys.add(_removed_key(event.user, _natural_id(event.venue, found.time)))
            if found.row >= 0:
                live.recorded.remove(found.row)
            if found.fitted_row >= 0:
                live.fitted.remove_one(found.fitted_row)
        if user >= 0:
            live.history_shrank(user)

    @classmethod
    def perform(cls, rows: Sequence[Any], live: Overlay, commit: Commit) -> Removal:
        """Commits one removal, and says whether it found a check-in."""
        commit([])  # Another replica may have recorded the check-in a moment ago.
        [event] = cls.events(rows, live)
        with live.lock:
            exists = bool(_undated_rows(live, event).any() if event.details else _find(live, event))
        if event.details and not exists:
            if live.catalogue.find(event.venue) in live.checkins_of(event.user).venue:
                raise InputError("Give the time of the check-in too, or else its id.")
            return Removal(removed=False)
        return Removal(commit([event]) > 0 and exists)


def _removed_key(user_id: str, natural_id: str) -> int:
    return digest(RemoveCheckIn.type, user_id, natural_id)


def _undated_rows(live: Overlay, event: Event) -> np.ndarray:
    own, fitted = live.fitted.rows_of(live.people.find(event.user)), live.dataset.checkins
    is_there = fitted.venue[own] == live.catalogue.find(event.venue)
    return is_there & np.isnan(fitted.time[own]) & (live.fitted.counts[own] > 0)


def _find(live: Overlay, event: Event) -> _Found | None:
    """Finds the check-in that a removal names: by its id, or else the nearest in time at the venue."""
    user, recorded, fitted = live.people.find(event.user), live.recorded, live.dataset.checkins
    own_rows, key = recorded.of_user(user), digest(CheckIn.type, event.user, str(event.id))

    def recorded_one(row: int) -> _Found:
        record = recorded.rows[row]
        return _Found(row, int(record["fitted_row"]), recorded.venue_id_of(row), float(record["time"]))

    def fitted_one(row: int) -> _Found:
        return _Found(-1, row, live.dataset.venues.ids[fitted.venue[row]], float(fitted.time[row]))

    for row in own_rows[recorded.rows["key"][own_rows] == key].tolist():
        return recorded_one(row)
    if live.has_seen(event.user, key):
        merged = live.ledger.row_of(key)
        return fitted_one(merged) if merged is not None and merged >= 0 and live.fitted.counts[merged] else None
    if event.venue is None:
        return None

    own = live.fitted.rows_of(user)
    is_there = (fitted.venue[own] == live.catalogue.find(event.venue)) & (live.fitted.counts[own] > 0)
    candidates = [
        *map(recorded_one, np.intersect1d(own_rows, recorded.at_venue(event.venue)).tolist()),
        *map(fitted_one, (own.start + np.flatnonzero(is_there)).tolist()),
    ]
    near = [found for found in candidates if abs(found.time - event.time) <= SAME_VISIT_S]
    return min(near, key=lambda found: abs(found.time - event.time), default=None)
