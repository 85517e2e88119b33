"""The log's own clock, against which ages are measured, and the local time of day.

The clock counts days. It follows the check-ins and not the queries, so a quiet model does not fade and an old query
sees no negative age. It skips a long silence, and only once enough check-ins confirm the new date, so that one
mistyped year ages nothing.
"""

import math
from typing import Any

import numpy as np

from placewalk.data.standing import DAY_S
from placewalk.data.zones import ZoneOffsets, utc_offset_s
from placewalk.kernels.compiling import kernel

UNDATED = -1000.0  # An undated check-in is stamped as this long before the log began.
QUARTERS = 96  # Times of day are counted in quarters of an hour.
NO_QUARTER = 3 * QUARTERS
_LONG_SILENCE_DAYS = 7
_MOST_CONFIRMATIONS = 32
DAY_BEGINS_H = 4  # The small hours belong to the night before.

CLOCK = np.dtype(
    [
        ("latest", "f8"),  # the real time that `now` stands for; NaN before the first dated check-in
        ("now", "f8"),
        ("confirmed", "f8"),  # the latest reading that two different users have reached
        ("leader", "i8"),  # the user who last moved the clock
        ("dated", "i8"),  # how many dated check-ins there have been
        ("outliers", "i8"),  # how many in a row have been dated far ahead
    ],
    align=True,
)


@kernel(allocates=False)
def advance(clock: Any, user: int, time: float) -> None:
    """Moves the clock on for a user's check-in."""
    if math.isnan(time):
        return
    clock.dated += 1
    ahead_days = (time - clock.latest) / DAY_S
    if not ahead_days <= _LONG_SILENCE_DAYS:
        clock.outliers += 1
        if clock.outliers > min(clock.dated // 100, _MOST_CONFIRMATIONS):
            clock.latest, clock.outliers = time, 0
    elif ahead_days >= 0:
        if user != clock.leader:
            clock.confirmed, clock.leader = clock.now, user
        clock.now += ahead_days
        clock.latest, clock.outliers = time, 0


@kernel(allocates=False)
def stamp_of(clock: Any, time: float) -> float:
    """Returns the clock's reading for a real time, which is never in its future."""
    days_ago = (clock.latest - time) / DAY_S
    return UNDATED if math.isnan(days_ago) else clock.now - max(days_ago, 0.0)


@kernel(allocates=False)
def local_time(zones: ZoneOffsets, zone: int, time: float) -> tuple[int, int]:
    """Returns the quarter of the day, counted from 04:00, and the weekday, from Monday; or NO_QUARTER and -1."""
    if math.isnan(time):
        return NO_QUARTER, -1
    quarters = math.floor(time + utc_offset_s(zones, zone, time) - 3600 * DAY_BEGINS_H) // 900
    return quarters % QUARTERS, (quarters // QUARTERS + 3) % 7  # The first day of 1970 was a Thursday.
