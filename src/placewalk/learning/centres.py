"""A person's centres of activity, as a few Gaussians on the map (Cheng, Yang, King and Lyu, 2012)."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices
from placewalk.data.venues import Venues
from placewalk.geo import arc_m, chord_m, eastward, points, squared_chord
from placewalk.kernels.compiling import kernel

FEWEST_CHECKINS = 2
_NEGLIGIBLE = -40.0  # the log of a density, relative to the greatest


class Centres(NamedTuple):
    """Holds one entry for each centre. Means and covariances are in degrees."""

    checkins: Floats
    lat: Floats
    lon: Floats
    lat_variance: Floats
    lon_variance: Floats
    covariance: Floats


def find_centres(
    venues: Venues, visited: Indices, counts: Indices, reach_m: float, least_share: float, least_variance: float
) -> Centres:
    """Groups a person's venues, and returns the groups that have enough check-ins as centres.

    The most visited venue that is left opens a group, which takes all others within `reach_m`.
    """
    order = np.lexsort((venues.tie_rank[visited], -counts))
    visited, counts = visited[order], counts[order]
    openers, groups = np.unique(_openers(venues.spatial.xyz, visited, reach_m), return_inverse=True)
    checkins = np.bincount(groups, counts)

    def mean(values: Floats, lost_freedom: int = 0) -> Floats:
        return np.bincount(groups, counts * values) / np.maximum(checkins - lost_freedom, 1)

    lat, lon = venues.lat[visited], venues.lon[visited]
    mean_lat, mean_lon = mean(lat), lon[openers] + mean(eastward(lon - lon[openers][groups]))
    north, east = lat - mean_lat[groups], eastward(lon - mean_lon[groups])
    spread = (mean(north**2, 1) + least_variance, mean(east**2, 1) + least_variance, mean(north * east, 1))
    kept = checkins >= max(FEWEST_CHECKINS, least_share * checkins.sum())
    return Centres._make(column[kept] for column in (checkins, mean_lat, mean_lon, *spread))


@kernel
def _openers(xyz: Floats, visited: Indices, reach_m: float) -> Indices:
    opener, limit = np.full(len(visited), -1, np.int32), chord_m(reach_m) ** 2
    for first in range(len(visited)):
        if opener[first] < 0:
            for other in range(first, len(visited)):
                if opener[other] < 0 and squared_chord(xyz, visited[first], visited[other]) <= limit:
                    opener[other] = first
    return opener


def centre_scores(centres: Centres, power: float, venues: Venues, candidates: Indices) -> Floats:
    """Scores venues by the sum over centres of (share of checkins ** power) × (share of density) / (1 + km)."""
    weights = centres.checkins**power
    means = points(centres.lat, centres.lon)
    return _scores(centres, means, weights / weights.sum(), venues.lat, venues.lon, venues.spatial.xyz, candidates)


@kernel
def _scores(
    centres: Centres, means: Floats, weights: Floats, lat: Floats, lon: Floats, xyz: Floats, candidates: Indices
) -> Floats:
    _, mean_lat, mean_lon, lat_variance, lon_variance, covariance = centres
    determinant = lat_variance * lon_variance - covariance**2
    log_determinant, logs, scores = np.log(determinant), np.empty(len(weights)), np.empty(len(candidates))
    for i, venue in enumerate(candidates):
        greatest = -math.inf  # densities underflow away from the centres, so shares are taken in logs
        for c in range(len(weights)):
            north, east = lat[venue] - mean_lat[c], eastward(lon[venue] - mean_lon[c])
            squares = lon_variance[c] * north**2 - 2 * covariance[c] * north * east + lat_variance[c] * east**2
            logs[c] = -(squares / determinant[c] + log_determinant[c]) / 2
            greatest = max(greatest, logs[c])
        score = densities = 0.0
        for c in range(len(weights)):
            if logs[c] - greatest > _NEGLIGIBLE:
                density, squared = math.exp(logs[c] - greatest), 0.0
                for axis in range(3):
                    squared += (xyz[axis, venue] - means[c, axis]) ** 2
                score += weights[c] * density / (1 + arc_m(math.sqrt(squared)) / 1000)
                densities += density
        scores[i] = score / densities
    return scores
