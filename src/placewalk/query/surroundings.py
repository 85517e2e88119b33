"""The vicinity of a query with no position in a world too large to score whole.

Nearly all that people visit lies around the places that they already go to, or is known everywhere.
"""

import numpy as np

from placewalk.arrays import Indices, Offsets
from placewalk.geo import squared_chord
from placewalk.kernels.compiling import kernel
from placewalk.kernels.ref import Ref, borrow
from placewalk.query.assembly import World, profile_of
from placewalk.query.eligibility import PRIVATE, SENSITIVE
from placewalk.query.profiles import UserProfiles
from placewalk.query.vicinity import runs_in_circle

LARGE_WORLD = 50_000  # venues
FAMOUS_COUNT = 2_000
_MOST_VENUES = 24_000
_MOST_CIRCLES = 32
_RADII_M = (30_000.0, 10_000.0, 3_000.0, 1_000.0, 300.0)


def surroundings(world: Ref[World], live: Ref[UserProfiles], query: np.void, always: Indices) -> Offsets | None:
    """Returns ascending runs of the venues around a person's own, with those and the venues in `always`.

    The circles are as wide as a limit on their venues allows. None means everywhere, for someone who has friends
    and no place of their own to start from.
    """
    for radius_m in _RADII_M:
        around, own, has_friends = _circles(world, live, query["user"], query["profile"], radius_m)
        around = _merged(around)
        if np.diff(around).sum() <= _MOST_VENUES:
            break
    if has_friends and not len(around):
        return None
    single = np.concatenate([always, own])
    return _merged(np.concatenate([around, np.column_stack([single, single + 1])]))


def _merged(runs: Offsets) -> Offsets:
    """Returns the union of (start, stop) ranges, as ascending ranges that lie apart.

    >>> _merged(np.array([[7, 9], [0, 4], [1, 2], [4, 5]])).tolist()
    [[0, 5], [7, 9]]
    """
    starts, stops = np.sort(runs.T)
    is_gap = np.ones(len(runs) + 1, bool)
    is_gap[1:-1] = starts[1:] > stops[:-1]
    return np.column_stack([starts[is_gap[:-1]], stops[is_gap[1:]]])


@kernel
def _circles(
    world_ref: Ref[World], live_ref: Ref[UserProfiles], user: int, live_row: int, radius_m: float
) -> tuple[Offsets, Indices, bool]:
    """Returns the runs of circles around the person's most visited places, their venues, and if they have friends."""
    world = borrow(world_ref)
    profile = profile_of(world.fitted, borrow(live_ref), user, live_row)
    uncovered_counts, runs = profile.counts.copy(), np.empty((0, 2), np.int64)
    for i, venue in enumerate(profile.venues):
        if venue >= world.venues.size or world.flags[venue] & (PRIVATE | SENSITIVE):
            uncovered_counts[i] = 0
    for _ in range(_MOST_CIRCLES):
        if not uncovered_counts.any():
            break
        centre = profile.venues[uncovered_counts.argmax()]
        circle = runs_in_circle(world.venues, world.venues.lat[centre], world.venues.lon[centre], radius_m)
        runs = np.concatenate((runs, circle))
        for i, venue in enumerate(profile.venues):
            if uncovered_counts[i] and squared_chord(world.venues.xyz, centre, venue) < (radius_m / 2) ** 2:
                uncovered_counts[i] = 0
    return runs, profile.venues.copy(), len(profile.friends) > 0
