"""Events as rows of the database, in each released schema. It needs no database library."""

import json
from collections.abc import Sequence
from typing import Any

from placewalk.live.events import Event
from placewalk.live.writes.venues import NewVenue

SCHEMA_VERSION = 2
# The columns of `placewalk_events`, in the order of an Event's fields.
COLUMNS = "type, time, user_id, venue_id, lat, lon, friend_id, retry_id, details, recorded, followed"
VERSION_1_COLUMNS = "number, kind, time, user_id, venue_id, lat, lon, friend_id, name, category, public, retry_id"


def row_of(event: Event, number: int) -> dict[str, Any]:
    """Returns an event's row, by the names of its fields."""
    details = json.dumps(event.details, allow_nan=False) if event.details else None
    return event._asdict() | {"number": number, "details": details}


def event_of(row: Sequence[Any]) -> Event:
    """Returns the event in a row of COLUMNS."""
    *fields, details, recorded, followed = row
    return Event._make((*fields, details and json.loads(details), recorded, bool(followed)))


def event_of_version_1(row: Sequence[Any]) -> Event:
    """Returns the event in a row of VERSION_1_COLUMNS, from the table `placewalk_writes`."""
    number, kind, time, user, venue, lat, lon, friend, name, category, public, retry_id = row
    if lat == 0 and lon == 0:  # Version 1 let in this sign of a missing position.
        lat = lon = None
    if kind == "check_in":  # Each now has an id.
        retry_id = retry_id or f"version 1, number {number}"
    if kind == "reopen_venue":  # To add a venue again now reopens it.
        kind = NewVenue.type
    given = {"name": name, "category": category, "public": None if public is None else bool(public)}
    details = {field: value for field, value in given.items() if value is not None}
    return Event(kind, time, user, venue, lat, lon, friend, retry_id, details or None, recorded=time)
