"""HITS (Kleinberg, 1999) on visits: an expert visits popular venues, and a popular venue is visited by experts."""

import math

import numpy as np

from placewalk.arrays import Floats, Indices, Mask
from placewalk.graph.local import LocalGraph, spread
from placewalk.kernels.compiling import kernel
from placewalk.kernels.top_k import nth_largest

ROUNDS = 40
TOLERANCE = 1e-5


@kernel
def hits(graph: LocalGraph, rounds: int, tolerance: float) -> tuple[Floats, Floats]:
    """Returns each person's expertise and each row's popularity, both scaled to unit length."""
    expertise, updated = np.ones(len(graph.users)), np.empty(len(graph.users))
    popularity, unweighted = np.empty(len(graph.slots)), np.ones(len(graph.slots))
    for _ in range(rounds):
        spread(graph.offsets, graph.people, unweighted, expertise, popularity, updated)
        _to_unit_length(updated)
        moving = 0
        for person in range(len(expertise)):
            moving += abs(updated[person] - expertise[person]) >= tolerance
        expertise, updated = updated, expertise
        if not moving:
            break
    _to_unit_length(popularity)
    return expertise, popularity


@kernel
def _to_unit_length(vector: Floats) -> None:
    squared = 0.0
    for i in range(len(vector)):
        squared += vector[i] * vector[i]
    scale = 1 / math.sqrt(squared)
    for i in range(len(vector)):
        vector[i] *= scale


@kernel(fastmath=False)
def top_share(scores: Floats, things: Indices, id_rank: Indices, share: float) -> Mask:
    """Marks the first ceil(share × n) of n things, by score rounded to 12 decimals and then by id.

    An empty `id_rank` says that the things are numbered by id.
    """
    count, chosen = math.ceil(round(share * len(scores), 9)), np.zeros(len(scores), np.bool_)
    if count == 0:
        return chosen
    rounded = np.empty(len(scores), np.int64)
    for i in range(len(scores)):
        rounded[i] = np.rint(scores[i] * 1e12)
    cutoff = nth_largest(rounded.copy(), count)
    tied, ranks, tie_count = np.empty(len(scores), np.int64), np.empty(len(scores), np.int64), 0
    for i in range(len(scores)):
        chosen[i] = rounded[i] > cutoff
        count -= chosen[i]
        if rounded[i] == cutoff:
            tied[tie_count], ranks[tie_count] = i, -(id_rank[things[i]] if len(id_rank) else things[i])
            tie_count += 1
    last_rank = nth_largest(ranks[:tie_count].copy(), count)
    for tie in range(tie_count):
        chosen[tied[tie]] = ranks[tie] >= last_rank
    return chosen
