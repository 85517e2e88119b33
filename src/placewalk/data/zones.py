"""Time zones from positions, and their offsets from UTC in a form that kernels can read."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

import numpy as np
from tzfpy import get_tz

from placewalk.arrays import Floats, Offsets, offsets_of
from placewalk.kernels.compiling import kernel

_YEAR_2100_S = 4_102_444_800
_SAMPLE_S = 14 * 86_400  # No zone changes its clocks twice within two weeks.


def zone_name(lat: float, lon: float) -> str:
    """Returns the IANA name of the time zone at a position.

    >>> zone_name(55.68, 12.57)
    'Europe/Copenhagen'
    """
    return get_tz(lon, lat) or "UTC"


def zone_names(lat: Floats, lon: Floats) -> list[str]:
    """Returns the IANA name of the time zone at each position."""
    return [name or "UTC" for name in map(get_tz, lon.tolist(), lat.tolist())]


class ZoneOffsets(NamedTuple):
    """Holds each change of the clocks, from 1970 to 2100, for a list of zones."""

    offsets: Offsets  # by zone, into the other two arrays
    since_s: Floats  # when a period begins; each zone's first begins at minus infinity
    ahead_s: Floats  # how far local time is ahead of UTC in that period

    @classmethod
    def of(cls, names: Iterable[str]) -> Self:
        """Returns the table for these IANA names, which are indexed in the order given."""
        zones = [_periods(name) for name in names]
        periods = np.concatenate([np.empty((0, 2)), *zones])
        return cls(offsets_of([len(zone) for zone in zones]), periods[:, 0].copy(), periods[:, 1].copy())


@kernel(allocates=False)
def utc_offset_s(offsets: ZoneOffsets, zone_index: int, time_s: float) -> float:
    """Returns the seconds to add to a UTC time to get the zone's local time, summer time included."""
    low, high = offsets.offsets[zone_index], offsets.offsets[zone_index + 1]
    while high - low > 1:
        middle = (low + high) // 2
        if offsets.since_s[middle] <= time_s:
            low = middle
        else:
            high = middle
    return offsets.ahead_s[low]


@cache
def _periods(name: str) -> Floats:
    """Returns rows of (since, offset). `zoneinfo` does not list its transitions, so they are found by bisection."""
    zone = ZoneInfo(name)

    def offset_s(time_s: int) -> float:
        return datetime.fromtimestamp(time_s, zone).utcoffset().total_seconds()  # type: ignore[union-attr]

    periods = [(-np.inf, offset_s(0))]
    for before, after in pairwise(range(0, _YEAR_2100_S, _SAMPLE_S)):
        old = periods[-1][1]
        if offset_s(after) == old:
            continue
        while after - before > 1:
            middle = (before + after) // 2
            before, after = (middle, after) if offset_s(middle) == old else (before, middle)
        periods.append((after, offset_s(after)))
    return np.array(periods)
