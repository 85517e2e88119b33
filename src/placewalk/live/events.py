"""A write as a record of the log, which applies to any model."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

SAME_VISIT_S = 60.0  # An app's own table and the service may stamp one check-in by different clocks.
CLOCK_ERROR_S = 86_400.0  # A check-in may be dated this far ahead.


class UnknownEventType(Exception):
    """The log holds a type of write that a newer release recorded. To go on without it would give wrong answers."""


class Event(NamedTuple):
    """Records one write by ids, never by one model's indices. What its type has no use for is None."""

    type: str
    time: float  # when it happened, in seconds since 1970
    user: Any = None
    venue: Any = None
    lat: float | None = None
    lon: float | None = None
    friend: Any = None
    id: str | int | None = None  # A user's events of one type and id count once. An integer is a finished `key`.
    details: Mapping[str, Any] | None = None  # whatever else the type needs, as JSON values
    recorded: float = 0.0  # when placewalk was told
    followed: bool = False  # whether it was read from the app's own tables

    @property
    def key(self) -> int:
        """A digest of the type, user and id, by which a retry is known. It is 0 for an event with no id."""
        return digest(self.type, self.user, self.id) if isinstance(self.id, str) else self.id or 0


def digest(*texts: str) -> int:
    """Returns a signed 64-bit hash, which stands for an id that should not be kept. Files store it."""
    return xxh3_64_intdigest("\0".join(texts).encode()) - 2**63


def now() -> float:
    """Returns the present time in seconds since 1970, to the microsecond, as a Dataset holds times."""
    return time.time_ns() // 1000 / 1e6
