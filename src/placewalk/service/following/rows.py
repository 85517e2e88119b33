"""From the rows of followed tables to the events that a model lacks.

Each function compares rows with what the model already knows. So reading a row again, after a restart or on another
replica, changes nothing, and no position in the app's tables has to be stored.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import polars as pl
import sqlalchemy as sa

from placewalk.errors import InputError
from placewalk.live.events import Event, now
from placewalk.live.overlay import Overlay
from placewalk.live.writes.base import Write
from placewalk.live.writes.checkins import CheckIn
from placewalk.live.writes.feedback import GiveFeedback
from placewalk.live.writes.venues import CloseVenue, NewVenue
from placewalk.query.eligibility import CLOSED
from placewalk.storage.schema import EVENTS
from placewalk.storage.store import EventStore

Events = Iterator[Event | None]  # None stands for a row that cannot be used.


def checkin_events(rows: pl.DataFrame, live: Overlay) -> Events:
    """Yields the check-ins that are not yet recorded. Each is known by its user, venue and time."""
    for row in rows.iter_rows(named=True):
        event = _event(CheckIn, row, live) if row["time"] else None
        if event is None or not (_is_erased(event, live) or live.has_seen(event.user, event.key)):
            yield event


def feedback_events(rows: pl.DataFrame, live: Overlay) -> Events:
    """Yields each person's latest feedback of a kind on a venue, where the model has other feedback or none."""
    latest = rows.sort("time", maintain_order=True).unique(["user", "venue", "kind"], keep="last", maintain_order=True)
    for row in latest.iter_rows(named=True):
        with live.lock:
            known = live.feedback.get(live.people.find(row["user"]), (row["venue"], row["kind"]))
        if known and known.value == row["value"]:
            continue
        if row["time"] is None and live.was_erased(row["user"]):  # It may be from before the erasure.
            continue
        event = _event(GiveFeedback, row, live)
        if event is None or not _is_erased(event, live):
            yield event


def venue_events(rows: pl.DataFrame, live: Overlay, store: EventStore) -> Events:
    """Yields the new, changed, closed and reopened venues. What came over HTTP holds until the table changes it."""
    catalogue, posted = live.catalogue, cache(lambda: _PostedVenues(store))
    for row in rows.iter_rows(named=True):
        venue_id, should_close = row.pop("venue"), row.pop("closed")
        if catalogue.is_forgotten(venue_id):
            continue
        with live.lock:
            venue = catalogue.find(venue_id)
            known = catalogue.details(venue) if venue >= 0 else {}
            is_closed = bool(catalogue.flags[venue] & CLOSED) if venue >= 0 else venue_id in catalogue.closed_ids
        if should_close:
            yield from [] if is_closed else [_event(CloseVenue, {"venue": venue_id}, live)]
            continue
        changes = {name: value for name, value in row.items() if value is not None and value != known.get(name)}
        should_reopen = is_closed and should_close is not None
        if (not changes and not should_reopen) or venue_id in posted().closed:
            continue
        replaced = posted().replaced[venue_id]
        changes = {name: value for name, value in changes.items() if value != replaced.get(name)}
        if should_reopen or (changes and not is_closed):
            yield _venue_event(venue_id, changes, live)


class _PostedVenues:
    """Holds what the writes that came over HTTP did to venues: which they closed, and which values they replaced."""

    def __init__(self, store: EventStore) -> None:
        self.closed: set[str] = set()
        self.replaced = defaultdict[str, dict[str, Any]](dict)
        is_posted = EVENTS.c.user.is_(None) & EVENTS.c.type.in_([NewVenue.type, CloseVenue.type]) & ~EVENTS.c.followed
        writes = sa.select(EVENTS.c.type, EVENTS.c.venue, EVENTS.c.details).where(is_posted).order_by(EVENTS.c.number)
        with store.connection() as connection:
            for type, venue_id, details in connection.execute(writes):
                if type == CloseVenue.type:
                    self.closed.add(venue_id)
                else:
                    self.closed.discard(venue_id)
                    self.replaced[venue_id] = json.loads(details or "{}").get("replaces", {}) | self.replaced[venue_id]


def _venue_event(venue_id: str, changes: dict[str, Any], live: Overlay) -> Event | None:
    fields: dict[str, Any] = {"venue": venue_id}
    if (venue := live.catalogue.find(venue_id)) >= 0:
        _, _, _, fields["lat"], fields["lon"] = live.catalogue.listing(venue)
    if "attributes" in changes:
        changes["attributes"] = json.loads(changes["attributes"])
    return _event(NewVenue, fields | changes, live)


def _event(write: type[Write], fields: dict[str, Any], live: Overlay) -> Event | None:
    try:
        return write.of(fields).event(live, now())._replace(followed=True)
    except InputError:
        return None


def _is_erased(event: Event, live: Overlay) -> bool:
    erasure = live.people.erasure_of(event.user)
    return erasure is not None and erasure.covers(event)
