"""Where a venue lies: from the asker's position, from their own venues, and among its neighbours."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Scores
from placewalk.data.dataset import Dataset
from placewalk.data.moves import PHONE_ERROR_M
from placewalk.kernels.compiling import f32, kernel
from placewalk.methods.blend.signals.base import Ask, Shortlist, Signal, ln, prefetch_venues, put
from placewalk.methods.reasons import Reason

SIGNALS = (
    Signal("distance", Reason.CLOSE, prior=-0.9),
    Signal("fine distance", Reason.CLOSE),
    Signal("kilometres", Reason.CLOSE),
    Signal("venues that are closer", Reason.CLOSE),
    Signal("distance from the venue", Reason.CLOSE),
    Signal("own venues on the block"),
    Signal("own venues in the district"),
    Signal("own venues in the region"),
    Signal("bustle of the block"),
    Signal("bustle of the district"),
    Signal("not where the asker stands"),
)
CONTEXT = ("at a known venue", "venues around", "venues within 200 m", "distance to the nearest", "own venues around")
_MOST_OWN = 192
_CLOSE_M = 500
_MOST_COUNTED = 1000
_RINGS = 64
_RING_M = 40
_OWN_PULL = 10  # visitors that an own check-in is worth, in guessing where the asker stands


class Place(NamedTuple):
    xyz: Floats
    visitors: Indices
    bustle: Scores  # by venue: the log of the visitors on its block and in its district, over its own


def fit(dataset: Dataset) -> Place:
    xyz, visitors = dataset.venues.spatial.xyz, dataset.venues.visitor_counts

    def around(side_m: float) -> np.ndarray:
        """Averaged over staggered grids, so that a cell's edge matters little."""
        total = np.zeros(len(visitors))
        for shift in (0.0, 0.25, 0.5, 0.75):
            x, y, z = np.floor(xyz / side_m + shift).astype(np.int64)
            cell = np.unique((x << 42) + (y << 21) + z, return_inverse=True)[1]
            total += np.bincount(cell, visitors)[cell] / 4
        return np.log(total / visitors)

    return Place(xyz, visitors, np.column_stack([around(200), around(1000)]).astype(np.float32))


@kernel
def describe(place: Place, ask: Ask, shortlist: Shortlist, out: Scores, context: Scores) -> None:
    (xyz, visitors, bustle), placed = place, not math.isnan(ask.lon)
    prefetch_venues(bustle, shortlist.venues)
    within, nearest = np.zeros(_RINGS + 2, np.float32), f32(1e5)  # within[r]: venues inside ring r
    if placed:
        step = len(ask.distances) // _MOST_COUNTED + 1
        for metres in ask.distances[::step]:
            within[np.uint32(min(metres * f32(1 / _RING_M), f32(_RINGS))) + np.uint32(1)] += step
        for slot in shortlist.slots:
            nearest = min(nearest, ask.distances[slot])
        for inner in range(_RINGS + 1):
            within[inner + 1] += within[inner]

    stride = len(ask.own) // _MOST_OWN + 1
    haunts = np.empty((3, (len(ask.own) + stride - 1) // stride), np.float32)
    inside = 0
    for i in range(haunts.shape[1]):
        inside += stride * (ask.slot_after[ask.own[i * stride]] > 0)
        for axis in range(3):
            haunts[axis, i] = xyz[axis, ask.own[i * stride]]
    put(context, 0, (1.0 * (ask.at >= 0), ln(len(ask.venues)), ln(1 + within[5]), ln(nearest + 10), ln(1 + inside)))

    standing = _standing_chances(visitors, ask, shortlist)
    for row, venue in enumerate(shortlist.venues):
        metres = ask.distances[shortlist.slots[row]] if placed else 0.0
        ring = min(metres / _RING_M, _RINGS)
        closer = within[int(ring)] + (ring - int(ring)) * (within[int(ring) + 1] - within[int(ring)])
        x, y, z = xyz[0, venue], xyz[1, venue], xyz[2, venue]
        apart = metres
        if ask.at >= 0:
            apart = math.sqrt((x - xyz[0, ask.at]) ** 2 + (y - xyz[1, ask.at]) ** 2 + (z - xyz[2, ask.at]) ** 2)
        block, district, region = _nearness(haunts, f32(x), f32(y), f32(z))
        values = (
            ln(metres + 100),
            ln(metres + 10),
            min(metres / 1000, 2.0),
            ln(closer + 1),
            ln(apart + 10),
            ln(0.05 + block * stride),
            ln(0.05 + district * stride),
            ln(0.01 + region / max(haunts.shape[1], 1)),
            1.0 * bustle[venue, 0],
            1.0 * bustle[venue, 1],
            ln(1.05 - standing[row]),
        )
        put(out, row, values)
        shortlist.facts[row, Reason.CLOSE.value] = placed and metres < _CLOSE_M


@kernel
def _standing_chances(visitors: Indices, ask: Ask, shortlist: Shortlist) -> Scores:
    """A phone gives a rough position and no venue, yet the asker is likely in one already, which is no next stop."""
    chances = np.zeros(len(shortlist.venues), np.float32)
    if ask.at >= 0 or math.isnan(ask.lon):
        return chances
    for i, venue in enumerate(ask.own):
        own_row = shortlist.row_of[ask.slot_after[venue]]
        if own_row >= 0:
            chances[own_row] = _OWN_PULL * ask.own_counts[i]
    total = 1.0
    for row, venue in enumerate(shortlist.venues):
        errors = ask.distances[shortlist.slots[row]] / PHONE_ERROR_M
        likelihood = math.exp(-(errors**2) / 2) if errors < 4 else 0.0
        chances[row] = (chances[row] + visitors[venue]) * likelihood
        total += chances[row]
    for row in range(len(chances)):
        chances[row] /= total
    return chances


@kernel(allocates=False)
def _nearness(haunts: Scores, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Soft counts of the haunts within 150 m, 1 km and 15 km, but for the venue itself."""
    block = district = region = f32(0)
    for i in range(haunts.shape[1]):
        squared = (haunts[0, i] - x) ** 2 + (haunts[1, i] - y) ** 2 + (haunts[2, i] - z) ** 2
        other = f32(squared > 0)
        block += other * f32(150**2) / (f32(150**2) + squared)
        district += other * f32(1000**2) / (f32(1000**2) + squared)
        region += other * f32(15_000**2) / (f32(15_000**2) + squared)
    return block, district, region
