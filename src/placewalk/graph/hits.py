"""HITS (Kleinberg, 1999) on visits: an expert visits popular venues, and a popular venue is visited by experts."""

import math

import numpy as np

from placewalk.arrays import Floats, Indices, Mask
from placewalk.graph.local import LocalGraph, spread
from placewalk.kernels.compiling import kernel
from placewalk.kernels.top_k import nth_largest, places_between

ROUNDS = 40
TOLERANCE = 1e-5
_PLAIN_ROUNDS = 4
_UNDERSTATEMENT = 1.3  # The first rounds converge faster than the later ones will.
_MANY_EDGES = 3_000


@kernel
def hits(graph: LocalGraph, rounds: int, tolerance: float) -> tuple[Floats, Floats]:
    """Returns each person's expertise and each row's popularity, both scaled to unit length.

    Once a large graph is seen to be converging within `rounds`, Chebyshev's recurrence takes it to the same limit
    sooner. With M the plain step and r the rate of convergence, x[k + 1] = (M - r/2) x[k] - (r/4)² x[k - 1].
    """
    size = len(graph.users)
    expertise, updated, momentum = np.ones(size), np.empty(size), np.zeros(size)
    popularity, unweighted = np.empty(len(graph.slots)), np.ones(len(graph.slots))
    rate = last_change = 0.0
    for done in range(1, rounds + 1):
        spread(graph.offsets, graph.people, unweighted, expertise, popularity, updated)
        _to_unit_length(updated)
        if rate:
            for person in range(size):
                updated[person] -= rate / 2 * expertise[person] + momentum[person]
            weight = (rate / 4) ** 2 / _to_unit_length(updated)
            for person in range(size):
                momentum[person] = weight * expertise[person]
        moving, squared = 0, 0.0
        for person in range(size):
            step = updated[person] - expertise[person]
            moving += abs(step) >= tolerance
            squared += step * step
        expertise, updated, change = updated, expertise, math.sqrt(squared)
        if not moving:
            break
        if done == _PLAIN_ROUNDS and len(graph.people) >= _MANY_EDGES:
            expected = _UNDERSTATEMENT * change / last_change
            rate = expected if change * expected ** (rounds - done) < tolerance else 0.0
        last_change = change
    for scores in (expertise, popularity):  # The recurrence can leave a score that tends to 0 just below it.
        for i in range(len(scores)):
            scores[i] = abs(scores[i])
    _to_unit_length(popularity)
    return expertise, popularity


@kernel(allocates=False)
def _to_unit_length(vector: Floats) -> float:
    """Scales the vector, and returns the length that it had."""
    squared = 0.0
    for i in range(len(vector)):
        squared += vector[i] * vector[i]
    scale = 1 / math.sqrt(squared)
    for i in range(len(vector)):
        vector[i] *= scale
    return math.sqrt(squared)


@kernel(fastmath=False)
def top_share(scores: Floats, things: Indices, id_rank: Indices, share: float) -> Mask:
    """Marks the first ceil(share × n) of n things, by score rounded to 12 decimals and then by id.

    An empty `id_rank` says that the things are numbered by id.
    """
    count, chosen = math.ceil(round(share * len(scores), 9)), np.zeros(len(scores), np.bool_)
    if count == 0:
        return chosen
    rounded, tied = np.empty(len(scores)), np.empty(len(scores) + 1, np.int32)
    for i in range(len(scores)):
        rounded[i] = np.rint(scores[i] * 1e12)
    cutoff = nth_largest(rounded.copy(), count)
    for i in range(len(scores)):
        chosen[i] = rounded[i] > cutoff
    for i in range(len(scores)):
        count -= chosen[i]
    ranks = np.empty(places_between(rounded, cutoff, cutoff + 1, tied))
    for tie in range(len(ranks)):
        ranks[tie] = -(id_rank[things[tied[tie]]] if len(id_rank) else things[tied[tie]])
    last_rank = nth_largest(ranks.copy(), count)
    for tie in range(len(ranks)):
        chosen[tied[tie]] = ranks[tie] >= last_rank
    return chosen
