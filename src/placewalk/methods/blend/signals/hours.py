"""When a venue is busy, by hour of the day and day of the week."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.data.dataset import Dataset
from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.matmul import LANES, add_product, padded
from placewalk.methods.blend.signals.base import Ask, Shortlist, Signal, ln, prefetch_venues, put
from placewalk.methods.blend.signals.clock import solar_hours
from placewalk.methods.reasons import Reason

SIGNALS = (
    Signal("busy this hour", Reason.BUSY_NOW),
    Signal("busy soon", Reason.BUSY_NOW, prior=0.45),
    Signal("busy later", Reason.BUSY_NOW, prior=0.45),
    Signal("busy earlier", Reason.BUSY_NOW),
    Signal("busy on this weekday", prior=0.2),
    Signal("busy in this part of the week", prior=0.3),
    Signal("kind busy soon", Reason.BUSY_NOW),
    Signal("kind busy later", Reason.BUSY_NOW),
    Signal("keeps the same hours as here"),
)
CONTEXT = ("has a time", "hour, cosine", "hour, sine", "weekend")
_DAY_STARTS = 4  # a night out belongs to the day before
_DAYS, _PARTS = 24, 31  # the columns: 24 hours, 7 days, then the working week and the weekend
_WINDOWS = np.array(  # weights of the hours from four ago to six ahead: this hour, soon, later and earlier
    [
        [0, 0, 0, 0.3, 1, 0.5, 0, 0, 0, 0, 0],
        [0, 0, 0, 0.5, 1, 1, 0.6, 0.2, 0, 0, 0],
        [0, 0, 0, 0, 0.2, 0.6, 1, 1, 0.8, 0.6, 0.4],
        [1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0],
    ]
)
_ALL_DAY, _LIKE_HERE = len(_WINDOWS), len(_WINDOWS) + 1
_SHRINKAGE = 8.0


class Hours(NamedTuple):
    people: np.ndarray  # uint16, by venue and column: the distinct people seen then
    kind_shares: Scores  # by kind and column; the last row is that of all venues


def fit(dataset: Dataset, kind: Indices) -> Hours:
    checkins = dataset.checkins
    people = np.zeros((dataset.venue_count, _PARTS + 2), np.uint16)
    if len(dated := np.flatnonzero(~np.isnan(checkins.time))):
        by_venue = dated[np.argsort(checkins.venue[dated], kind="stable")]
        _count_people(people, by_venue, checkins.user, checkins.venue, solar_hours(checkins.time, checkins.lon))
    by_kind = np.column_stack([np.bincount(kind, column) for column in people.T])
    shares = []
    for counts in np.split(by_kind, [_DAYS, _PARTS], axis=1):
        overall = (counts.sum(axis=0) + 1) / (counts.sum(axis=0) + 1).sum()
        shares.append(np.vstack([(counts + 30 * overall) / (counts.sum(axis=1, keepdims=True) + 30), overall]))
    return Hours(people, np.hstack(shares).astype(np.float32))


@kernel
def _columns_at(hours: float) -> tuple[int, int, int]:
    day = int((hours - _DAY_STARTS) // 24 % 7)
    return int(hours % 24) % 24, _DAYS + day, _PARTS + (day >= 5)


@kernel
def _count_people(people: np.ndarray, by_venue: np.ndarray, user: Indices, venue: Indices, hours: np.ndarray) -> None:
    counted, previous = 0, by_venue[0]
    for row in by_venue:
        if user[row] != user[previous] or venue[row] != venue[previous]:
            counted, previous = 0, row
        for column in _columns_at(hours[row]):
            people[venue[row], column] += not counted >> column & 1 and people[venue[row], column] < 65_535
            counted |= 1 << column


@kernel
def describe(hours: Hours, kinds: Indices, ask: Ask, shortlist: Shortlist, out: Scores, context: Scores) -> None:
    clock = solar_hours(ask.time, ask.lon)
    if math.isnan(clock):
        return
    prefetch_venues(hours.people, shortlist.venues)
    prefetch_venues(kinds, shortlist.venues)
    hour, day, part = _columns_at(clock)
    angle = clock % 24 * (math.pi / 12)
    put(context, 0, (1.0, math.cos(angle), math.sin(angle), 1.0 * (part > _PARTS)))
    people, shares, size = hours.people, hours.kind_shares, len(shortlist.venues)
    # A row is a day: each venue's, each one's kind's, then everyone's. One product takes every window of each.
    profiles = np.zeros((padded(2 * size + 1), 24), np.float32)
    for h in range(24):
        profiles[2 * size, h] = shares[-1, h]
    for row, venue in enumerate(shortlist.venues):
        for h in range(24):
            profiles[row, h], profiles[size + row, h] = people[venue, h], shares[kinds[venue], h]
    sums = np.zeros((len(profiles), LANES), np.float32)
    add_product(sums, profiles, _windows(clock, people, ask.at))

    for row, venue in enumerate(shortlist.venues):
        kind, days, squares = kinds[venue], 0.0, f32(3)
        for window in range(len(_WINDOWS)):
            out[row, window] = _lift(
                sums[row, window], sums[row, _ALL_DAY], sums[size + row, window], sums[2 * size, window]
            )
        for column in range(_DAYS, _PARTS):
            days += people[venue, column]
        for h in range(24):
            squares += profiles[row, h] ** 2
        parts = 1.0 * people[venue, _PARTS] + people[venue, _PARTS + 1]
        values = (
            _lift(people[venue, day], days, shares[kind, day], shares[-1, day]),
            _lift(people[venue, part], parts, shares[kind, part], shares[-1, part]),
            ln(sums[size + row, 1] / sums[2 * size, 1]),
            ln(sums[size + row, 2] / sums[2 * size, 2]),
            sums[row, _LIKE_HERE] / math.sqrt(1.0 * squares),
        )
        put(out, row, values, len(_WINDOWS))
        about_now = max(people[venue, hour], people[venue, (hour + 1) % 24])
        shortlist.facts[row, Reason.BUSY_NOW.value] = about_now * (out[row, 1] > 0.1)


@kernel
def _lift(seen: float, total: float, kind_share: float, usual_share: float) -> float:
    """A venue's share, shrunk toward its kind's, over the usual one."""
    return ln((seen + _SHRINKAGE * kind_share) / ((total + _SHRINKAGE) * usual_share))


@kernel
def _windows(clock: float, people: np.ndarray, at: int) -> Scores:
    """By hour of the day: the weights of each window, of the whole day, and of the asker's venue's own hours."""
    windows, fraction, squares = np.zeros((24, LANES), np.float32), (clock - 0.5) % 1, 3.0
    for i in range(_WINDOWS.shape[1]):
        hour = int((clock - 4.5 + i) % 24)
        for window in range(len(_WINDOWS)):
            windows[hour % 24, window] += _WINDOWS[window, i] * (1 - fraction)
            windows[(hour + 1) % 24, window] += _WINDOWS[window, i] * fraction
    for hour in range(24):
        squares += (1.0 * people[at, hour]) ** 2
    for hour in range(24):
        windows[hour, _ALL_DAY], windows[hour, _LIKE_HERE] = 1, (at >= 0) * people[at, hour] / math.sqrt(squares)
    return windows
