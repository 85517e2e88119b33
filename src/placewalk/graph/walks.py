"""Random walks as arrays: a row for each walk, padded with -1 if it ends early."""

from collections.abc import Callable
from typing import Any

import numpy as np

from placewalk.arrays import Indices
from placewalk.errors import InputError
from placewalk.graph.roles import TypedGraph
from placewalk.kernels.compiling import kernel
from placewalk.kernels.randomness import below, stream
from placewalk.parallel.context import Context

_WALKS_PER_PART = 4096
_MOST_NODES = 2_000_000_000  # 8 GB


def empty_walks(start_count: int, each: int, length: int) -> Indices:
    """Allocates an array of starts by walks by nodes, filled with -1. Raises InputError if it is too large."""
    if (nodes := start_count * each * length) > _MOST_NODES:
        raise InputError(
            f"The walks would hold {nodes:,} nodes, and the limit is {_MOST_NODES:,}. Lower walks or walk_length."
        )
    return np.full((start_count, each, length), -1, np.int32)


def walk_from(
    starts: np.ndarray, shape: tuple[int, int], context: Context, walker: Callable[..., None], *given: Any, job: int = 0
) -> Indices:
    """Takes `shape[0]` walks of `shape[1]` nodes from each start, and returns those that took a step.

    `walker(walks, rng, *given)` continues some walks, of which only the first column is filled.
    Calls that must not share their random draws differ in `job`.
    """
    walks = empty_walks(len(starts), *shape).reshape(-1, shape[1])
    walks[:, 0] = starts.repeat(shape[0])

    def walk(start: int, stop: int) -> None:
        walker(walks[start:stop], stream(context.seed, job * len(walks) + start), *given)

    context.in_parts("Walking", walk, len(walks), _WALKS_PER_PART)
    moved = walks[:, 1] >= 0
    return walks if moved.all() else walks[moved]


@kernel(inline="always")
def degree(graph: TypedGraph, node: int, relation: int) -> int:
    """Returns the number of the node's neighbours under the relation."""
    row = node * graph.relation_count + relation
    return graph.links.offsets[row + 1] - graph.links.offsets[row]


@kernel(inline="always")
def any_neighbour(graph: TypedGraph, node: int, relation: int, rng: np.ndarray) -> int:
    """Draws one of the node's neighbours under the relation, or returns -1 if there is none."""
    first, count = graph.links.offsets[node * graph.relation_count + relation], degree(graph, node, relation)
    return graph.links.targets[first + below(rng, count)] if count else -1


@kernel
def along_metapath(walks: Indices, rng: np.ndarray, graph: TypedGraph, metapath: Indices) -> None:
    """Continues the walks by taking the metapath's relations in turn, over and over.

    The walks advance side by side, so that none waits for another's memory.
    """
    for place in range(1, walks.shape[1]):
        relation = metapath[(place - 1) % len(metapath)]
        for walk in range(len(walks)):
            if walks[walk, place - 1] >= 0:
                walks[walk, place] = any_neighbour(graph, walks[walk, place - 1], relation, rng)
