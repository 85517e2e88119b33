"""Where a venue lies: from the user, from where they came, and among the places that they go to."""

from typing import Any

import numpy as np

from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.top_k import top_k
from placewalk.methods.blend.signals.query import QueryView, Shortlist, Workspace, fading, is_evidence
from placewalk.methods.blend.stats import Stats, metres_between
from placewalk.methods.reasons import Reason

SIGNALS = {
    **dict.fromkeys(("distance", "next_door", "walkable"), Reason.CLOSE),
    **dict.fromkeys(
        ("from_previous", "own_within_200m", "own_within_1km", "own_within_20km", "own_within_50m", "own_nearby_lately")
    ),
    "nearest_own": None,
}
CONTEXT = ("previous_distance", "own_in_vicinity")

_OWN_VENUES = 64
_CLOSE_M = 300
_FAR_M = f32(100_000)
_GAP = 64  # A loop over arrays that lie closer than this is not vectorised.


@kernel(inline="always")
def _column(workspace: Workspace, number: int, size: int) -> np.ndarray:
    return workspace.values[number * (size + _GAP) :][:size]


@kernel(allocates=False)
def compute(
    stats: Stats, query: QueryView, workspace: Workspace, shortlist: Shortlist, own_people: int, context: Any
) -> None:
    """Fills in each shortlisted venue's distances. `own_people` is 1 if the user counts among established visitors."""
    size = len(shortlist.venues)
    x, y, z = _column(workspace, 0, size), _column(workspace, 1, size), _column(workspace, 2, size)
    for row, index in enumerate(shortlist.venues):
        venue, signals = stats.venues[index], shortlist.signals[row]
        x[row], y[row], z[row] = venue.x, venue.y, venue.z
        if query.has_distance:
            metres = min(query.distance_m[shortlist.slots[row]], _FAR_M)
            signals.distance = metres / 20
            signals.next_door, signals.walkable = 10 * fading(metres, 30), 10 * fading(metres, 600)
            shortlist.facts[row, Reason.CLOSE.value] = query.has_position and metres < _CLOSE_M
        if query.previous >= 0:
            signals.from_previous = min(metres_between(venue, stats.venues[query.previous]), _FAR_M) / 30
    if query.previous >= 0 and query.has_distance:
        slot = workspace.slot_plus_one[query.previous]
        context.previous_distance = min(query.distance_m[slot - 1], _FAR_M) / 30 if slot else 100

    weights, inside_count = workspace.values[3 * (size + _GAP) :][: len(query.visits)], 0
    for i, visit in enumerate(query.visits):
        counts = (visit.venue != query.origin) & is_evidence(stats, visit.venue, own_people)
        is_inside = workspace.slot_plus_one[visit.venue] > 0
        inside_count += counts & is_inside
        attachment = np.sqrt(f32(visit.count)) * (f32(0.3) + fading(query.now - visit.last, 60))
        weights[i] = attachment * f32(counts * (1 + 9 * is_inside))
    context.own_in_vicinity = inside_count
    chosen = top_k(weights, _OWN_VENUES * (1 if query.has_position else 3), workspace.top_k_room)

    # The loop over the shortlist is the inner one, so that it compiles to vector instructions.
    doorstep, block, district = _column(workspace, 3, size), _column(workspace, 4, size), _column(workspace, 5, size)
    region, lately, nearest = _column(workspace, 6, size), _column(workspace, 7, size), _column(workspace, 8, size)
    for row in range(size):
        doorstep[row] = block[row] = district[row] = region[row] = lately[row] = 0
        nearest[row] = _FAR_M**2
    for i in chosen:
        visit = query.visits[i]
        own, weight, recency = (
            stats.venues[visit.venue],
            np.sqrt(f32(min(visit.count, 9))),
            fading(query.now - visit.last, 8),
        )
        own_x, own_y, own_z = own.x, own.y, own.z
        for row in range(size):
            squared = (x[row] - own_x) ** 2 + (y[row] - own_y) ** 2 + (z[row] - own_z) ** 2
            squared = squared if shortlist.venues[row] != visit.venue else f32(1e14)
            within_200m, within_1km = f32(1e4) / (squared + f32(1e4)), f32(5e5) / (squared + f32(5e5))
            doorstep[row] += within_200m * within_200m * within_200m
            block[row] += weight * within_200m
            district[row] += weight * within_1km
            region[row] += f32(2e8) / (squared + f32(2e8))
            lately[row] += recency * within_1km
            nearest[row] = squared if squared < nearest[row] else nearest[row]
    for row in range(size):
        signals = shortlist.signals[row]
        signals.own_within_200m, signals.own_within_1km = 4 * block[row], district[row]
        signals.own_within_20km, signals.own_nearby_lately = region[row], 5 * lately[row]
        signals.own_within_50m = 10 * doorstep[row]
        signals.nearest_own = _FAR_M / (np.sqrt(nearest[row]) + f32(30)) / 10
