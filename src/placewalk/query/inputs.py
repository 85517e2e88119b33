"""Checks of the ids, positions and times that callers give in queries and writes."""

import re
from collections.abc import Sequence
from datetime import datetime
from numbers import Integral
from typing import Any
from zoneinfo import ZoneInfo

from placewalk.errors import InputError

Id = str | int
Position = Sequence[float]  # latitude and longitude, in degrees

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def id_text(value: Any) -> str:
    """Returns an id as text, or raises an InputError. An integer is taken as its text."""
    if isinstance(value, str) and (value.isascii() or not _HALF_A_CHARACTER.search(value)):
        return value
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(value)
    raise InputError(f"An id is text or an integer, not {value!r:.80}")


def position_of(near: Any) -> tuple[float, float]:
    """Returns a latitude and a longitude, or raises an InputError."""
    try:
        lat, lon = () if isinstance(near, str | bytes) else map(float, near)  # type: ignore[misc]
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"A position is a pair of numbers, (latitude, longitude), not {near!r:.80}.") from None
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError(
            f"({lat}, {lon}) is not on Earth. Give the latitude, from -90 to 90, then the longitude, from -180 to 180."
        )
    return lat, lon


def seconds_of(time: datetime | str, timezone: str | None) -> float:
    """Returns a time as seconds since 1970, or raises an InputError. One with no zone is in `timezone`."""
    try:
        moment = time if isinstance(time, datetime) else datetime.fromisoformat(time)
    except (TypeError, ValueError):
        raise InputError(f"Cannot read the time {time!r:.80}. Write it like 2010-10-19T18:30:00-04:00.") from None
    if moment.tzinfo is None:
        if timezone is None:
            raise InputError(
                f"The time {time} has no zone. Add one, such as Z or -04:00, or load the data with a timezone."
            )
        moment = moment.replace(tzinfo=ZoneInfo(timezone))
    return moment.timestamp()
