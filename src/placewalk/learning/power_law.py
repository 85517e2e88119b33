"""The chance that one person visits two venues, as a power of their distance (Ye, Yin, Lee and Lee, 2011)."""

import math

import numpy as np

from placewalk.arrays import CSR, Floats, Indices, Offsets
from placewalk.data.dataset import Dataset
from placewalk.geo import EARTH_M, arc_m, squared_chord
from placewalk.kernels.compiling import kernel
from placewalk.parallel.context import Context

SHORTEST_KM = 0.01
_BINS = int(math.pi * EARTH_M / 1000) + 1
_FACTORS_A_LOG = 32  # so many squared distances multiply without leaving the range of a float64


def fit_exponent(dataset: Dataset, context: Context) -> float:
    """Returns the slope of log share on log distance, over pairs of one user's venues binned by kilometre."""

    def count(start: int, stop: int) -> Offsets:
        return _pairs_by_km(dataset.visits.links, dataset.venues.spatial.xyz, start, stop)

    part_size = max(256, dataset.user_count // 64)
    pairs = np.sum(context.in_parts("Measuring distances", count, dataset.user_count, part_size), axis=0)
    km = np.flatnonzero(pairs[1:]) + 1
    if len(km) < 2:
        return -1.0
    centred = np.log(km) - np.log(km).mean()
    return float((centred * np.log(pairs[km])).sum() / (centred**2).sum())


@kernel
def _pairs_by_km(visits: CSR, xyz: Floats, start: int, stop: int) -> Offsets:
    pairs = np.zeros(_BINS, np.int64)
    for user in range(start, stop):
        own = visits.targets[visits.offsets[user] : visits.offsets[user + 1]]
        for i, one in enumerate(own):
            for other in own[:i]:
                pairs[int(arc_m(math.sqrt(squared_chord(xyz, one, other))) / 1000)] += 1
    return pairs


def log_distance_sums(xyz: Floats, visited: Indices, candidates: Indices) -> Floats:
    """Returns, for each candidate, the sum of ln(km) to the visited venues.

    Distances are straight lines, which are 0.1% short of the great circle at 1,000 km and need no trigonometry.
    """
    candidates_km, visited_km = xyz.take(candidates, axis=1) / 1000, xyz.take(visited, axis=1) / 1000
    sums = np.zeros(len(candidates))
    for start in range(0, len(visited), _FACTORS_A_LOG):
        sums += np.log(_squared_distance_products(candidates_km, visited_km, start))
    return sums / 2


@kernel(fastmath=False)  # venues in one spot must tie exactly
def _squared_distance_products(candidates: Floats, visited: Floats, start: int) -> Floats:
    xs, ys, zs = candidates[0], candidates[1], candidates[2]
    products = np.ones(len(xs))
    for i in range(start, min(start + _FACTORS_A_LOG, visited.shape[1])):
        x, y, z = visited[0, i], visited[1, i], visited[2, i]
        for c in range(len(xs)):
            squared = (xs[c] - x) ** 2 + (ys[c] - y) ** 2 + (zs[c] - z) ** 2
            products[c] *= squared if squared > SHORTEST_KM**2 else SHORTEST_KM**2
    return products
