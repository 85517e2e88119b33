"""The method `rankgeofm`."""

import math
from typing import Any, NamedTuple

import numpy as np

from placewalk.arrays import Arrays, Floats, Indices, Offsets, Scores, row_numbers
from placewalk.data.dataset import Dataset, Visits
from placewalk.data.venues import Venues
from placewalk.kernels.compiling import kernel
from placewalk.kernels.randomness import below, stream
from placewalk.kernels.search import find_sorted
from placewalk.learning.nearest import nearest_others
from placewalk.learning.pairs import dot
from placewalk.methods.base import parameter
from placewalk.methods.mixins.factors import Factors
from placewalk.parallel.context import Context

_SHORTEST_M = 500


class _Training(NamedTuple):
    margin: float
    taste_limit: float
    area_limit: float
    rates: Floats  # by the number of draws that it took to find a rival, less 1


class RankGeoFM(Factors):
    """Trains factors for a venue and for its surroundings to rank visited venues first (Li et al., 2015).

    A user's vector is their taste p and then z; a venue's is its own q and then g, the mean q of its neighbours.
    """

    dimensions: int = parameter(100, "Length of each half of a vector", ge=1, le=1024, search=(16, 200), log=True)
    margin: float = parameter(0.3, "By how much a venue should outscore a rival", gt=0, search=(0.05, 1), log=True)
    longest: float = parameter(1.0, "Greatest length of p and q", gt=0, le=1000)
    area_share: float = parameter(0.2, "Greatest length of z, as a share of that", ge=0, le=10, search=(0, 1))
    neighbours: int = parameter(300, "Nearest venues that count as surroundings", ge=1, le=5000, search=(10, 300))
    rate: float = parameter(0.01, "Learning rate", gt=0, le=10, search=(0.001, 0.1), log=True)
    rounds: int = parameter(30, "Passes over the visits", ge=1, le=100_000, search=(10, 200), log=True)
    draws: int = parameter(100, "Most venues drawn in search of a rival", ge=1, le=10**6)

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Trains the factors by stochastic gradient descent over the visits."""
        rng = np.random.default_rng(context.seed)
        width, count = self.dimensions, dataset.venue_count
        users, venues = (0.01 * rng.standard_normal((n, 2 * width), np.float32) for n in (dataset.user_count, count))
        harmonic = np.cumsum(1 / np.arange(1, count + 1))
        rates = self.rate * harmonic[count // np.arange(1, min(self.draws, count) + 1) - 1]
        training = _Training(self.margin, self.longest, self.area_share * self.longest, rates)
        around = surroundings(dataset.venues, self.neighbours, context)
        visitor = row_numbers(dataset.visits.offsets)
        venues[:, width:] = around @ venues[:, :width]
        for number in context.rounds("Fitting factors", self.rounds):
            order = rng.permutation(len(visitor))
            _learn(users, venues, dataset.visits, visitor, order, training, stream(context.seed, number))
            venues[:, width:] = around @ venues[:, :width]
        return {"users": users, "venues": venues}


def surroundings(venues: Venues, neighbours: int, context: Context) -> Any:
    """Returns a matrix of venues by venues: 1 / distance to each of the nearest others, scaled to add up to 1."""
    from scipy.sparse import csr_array

    nearest, metres = nearest_others(venues, neighbours, context)
    weights = np.reciprocal(np.maximum(metres, _SHORTEST_M, out=metres), out=metres)
    weights /= weights.sum(axis=1, keepdims=True)
    offsets = nearest.shape[1] * np.arange(len(venues) + 1)
    return csr_array((weights.ravel(), nearest.ravel(), offsets), (len(venues), len(venues)))


@kernel
def _learn(
    users: Scores, venues: Scores, visits: Visits, visitor: Indices, order: Offsets, training: _Training, rng: Any
) -> None:
    width = users.shape[1] // 2
    for visit in order:
        user, venue = visitor[visit], visits.venues[visit]
        to_beat = dot(users, user, venues, venue) - training.margin
        for rate in training.rates:
            rival = below(rng, len(venues))
            excess = dot(users, user, venues, rival) - to_beat
            if excess <= 0:
                continue
            known = find_sorted(visits.venues, visits.offsets[user], visits.offsets[user + 1], rival)
            if known >= 0 and visits.counts[known] >= visits.counts[visit]:
                continue
            chance = 1 / (1 + math.exp(-excess))
            step = np.float32(rate * chance * (1 - chance))
            mine, better, worse = users[user], venues[venue], venues[rival]
            for k in range(2 * width):
                mine[k] += step * (better[k] - worse[k])
            for k in range(width):
                better[k] += step * mine[k]
                worse[k] -= step * mine[k]
            _shorten(mine[width:], training.area_limit)
            for vector in (mine, better, worse):
                _shorten(vector[:width], training.taste_limit)
            break


@kernel
def _shorten(vector: Scores, limit: float) -> None:
    squared = np.float32(0)
    for k in range(len(vector)):
        squared += vector[k] * vector[k]
    if squared > limit**2:
        scale = np.float32(limit / math.sqrt(squared))
        for k in range(len(vector)):
            vector[k] *= scale
