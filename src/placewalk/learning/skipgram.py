"""Skip-gram (Mikolov et al., 2013) on walks: nodes that occur near each other get vectors with a large product."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices, Offsets, Scores
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.lanes import padded_table, prefetch
from placewalk.kernels.randomness import below, stream
from placewalk.learning.alias import Urns, draw
from placewalk.learning.huffman import huffman_tree
from placewalk.learning.negative_sampling import (
    TRAINING,
    Descent,
    Examples,
    falling_rate,
    note,
    random_table,
    require_finite,
    step,
)
from placewalk.work.context import Context

_NODES_PER_PART = 1 << 18
_SETS_AHEAD = 64  # negatives are drawn in bulk, so that their rows can be fetched before they are needed
_DEEPEST_LEAF = 96  # a deeper Huffman tree needs more occurrences than 64 bits can count


class Embedding(NamedTuple):
    """One entry a node. A node that is in no walk has rows of NaN."""

    inputs: Scores
    outputs: Scores
    counts: Offsets  # occurrences in the walks


class Part(NamedTuple):
    """Some walks, and the shares of the whole training that are done before and after them."""

    walks: Indices
    start: float
    stop: float


def skipgram(
    walks: Indices,
    node_count: int,
    descent: Descent,
    context: Context,
    *,
    window: int,
    sharing: int = 2,
    passes: int = 1,
    hierarchical: bool = False,
) -> Embedding:
    """`walks` has a row for each walk, padded with -1."""
    counts, dimensions = occurrences(walks, node_count), descent.dimensions
    tree = huffman_tree(counts) if hierarchical else np.empty(0, np.int32)
    inputs = random_table(node_count, dimensions, context.seed)
    outputs = padded_table(max(node_count, len(tree)), dimensions)  # the tree's forks follow the nodes
    seen = np.flatnonzero(counts).astype(np.int32)
    noise, rng = Urns.of([counts[seen] ** descent.noise_power]), stream(context.seed, TRAINING)
    examples = Examples.room_for(max(sharing + descent.negatives, _DEEPEST_LEAF))
    for part in shuffled_parts(walks, passes, context):
        _train(part, inputs, outputs, seen, noise, tree, descent, window, sharing, examples, rng)
    for table in (inputs, outputs[:node_count]):
        require_finite(table, descent.rate)
        table[counts == 0] = np.nan
    return Embedding(inputs[:, :dimensions], outputs[:node_count, :dimensions], counts)


def shuffled_parts(walks: Indices, passes: int, context: Context) -> Iterator[Part]:
    """All the walks, `passes` times, in a new order each time."""
    rng, size = np.random.default_rng([context.seed, 1]), max(_NODES_PER_PART // walks.shape[1], 1)
    done, total = 0, passes * len(walks)
    with context.progress("Training", total) as advance:
        for _ in range(passes):
            order = rng.permutation(len(walks))
            for first in range(0, len(walks), size):
                chosen = walks[order[first : first + size]]
                yield Part(chosen, done / total, (done := done + len(chosen)) / total)
                advance(len(chosen))


@kernel
def occurrences(walks: Indices, node_count: int) -> Offsets:
    counts = np.zeros(node_count, np.int64)
    for node in walks.flat:
        if node >= 0:
            counts[node] += 1
    return counts


@kernel(inline="always")
def walk_length(walk: Indices) -> int:
    length = len(walk)
    while length and walk[length - 1] < 0:
        length -= 1
    return length


@kernel(inline="always")
def rate_at(part: Part, number: int, first_rate: float) -> np.float32:
    return falling_rate(first_rate, part.start + (part.stop - part.start) * number / len(part.walks))


@kernel
def _train(
    part: Part,
    inputs: Scores,
    outputs: Scores,
    seen: Indices,
    noise: Urns,
    tree: Indices,
    descent: Descent,
    window: int,
    sharing: int,
    examples: Examples,
    rng: np.ndarray,
) -> None:
    """Up to `sharing` of a centre's contexts share one set of negatives, weighted by their number.

    The expected gradient is that of drawing a set for each context, and far fewer rows are touched.
    """
    supply, used = np.empty((_SETS_AHEAD, descent.negatives), np.int32), _SETS_AHEAD - 1
    _draw_sets(supply, seen, noise, rng)
    for number, walk in enumerate(part.walks):
        length, rate = walk_length(walk), rate_at(part, number, descent.rate)
        for centre in range(length):
            prefetch(inputs, walk[min(centre + 1, length - 1)])
            reach = 1 + below(rng, window)
            first, stop = max(centre - reach, 0), min(centre + reach, length - 1)  # places, the centre's left out
            for start in range(first, stop, sharing):
                count = min(sharing, stop - start)
                for i in range(count):
                    note(examples, i, walk[unsigned(start + i + (start + i >= centre))], 1, rate)
                for i in range(descent.negatives):
                    negative, weight = supply[used, i], 0
                    for j in range(unsigned(count)):
                        weight += examples.rows[j] != negative
                    note(examples, count + i, negative, 0, rate * np.float32(weight))
                used = (used + 1) % _SETS_AHEAD
                if not used:
                    _draw_sets(supply, seen, noise, rng)
                for i in range(descent.negatives):
                    prefetch(outputs, supply[used, i])
                step(inputs, walk[centre], outputs, examples, count + descent.negatives)
            if len(tree):
                for place in range(first, stop):
                    climb(inputs, walk[centre], outputs, tree, walk[place + (place >= centre)], rate, examples)


@kernel
def _draw_sets(supply: Indices, seen: Indices, noise: Urns, rng: np.ndarray) -> None:
    for row in range(len(supply)):
        for i in range(supply.shape[1]):
            supply[row, i] = seen[unsigned(draw(noise, 0, rng))]


@kernel
def climb(
    inputs: Scores, source: int, outputs: Scores, tree: Indices, node: int, rate: float, examples: Examples
) -> None:
    """Hierarchical softmax: the source learns each turn on the way from the root to `node`."""
    depth, link = 0, tree[node]
    while link >= 0:
        note(examples, depth, link >> 1, link & 1, rate)
        depth, link = depth + 1, tree[link >> 1]
    step(inputs, source, outputs, examples, depth)
