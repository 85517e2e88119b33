"""A write as a record, which applies to any model."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple


class EventType(StrEnum):
    CHECK_IN = "check_in"
    ADD_FRIENDSHIP = "add_friendship"
    REMOVE_FRIENDSHIP = "remove_friendship"
    ADD_VENUE = "add_venue"
    CLOSE_VENUE = "close_venue"
    REOPEN_VENUE = "reopen_venue"
    ERASE_USER = "erase_user"


class Event(NamedTuple):
    """It speaks in ids, never in one model's numbers. What its kind has no use for is None."""

    kind: str
    time: float  # seconds since 1970 in UTC
    user: Any = None
    venue: Any = None
    lat: float | None = None
    lon: float | None = None
    friend: Any = None
    name: str | None = None
    category: str | None = None
    public: bool | None = None
    id: str | None = None  # a user's check-ins with the same id count once


def now() -> float:
    return datetime.now(UTC).timestamp()
