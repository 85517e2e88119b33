"""Skip-gram (Mikolov et al., 2013) on walks: nodes that occur near each other get vectors with a large product."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices, Offsets, Scores
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.randomness import below, stream
from placewalk.kernels.simd import padded_table, prefetch
from placewalk.learning.embedding.alias import AliasTables, draw
from placewalk.learning.embedding.huffman import huffman_tree
from placewalk.learning.embedding.negative_sampling import (
    TRAINING,
    SGDConfig,
    StepTargets,
    falling_rate,
    random_table,
    require_finite,
    set_target,
    step,
)
from placewalk.parallel.context import Context
from placewalk.parallel.threads import in_threads

_NODES_PER_PART = 1 << 18
_MANY_NODES = 100_000  # past this the tables outgrow the cache, and two threads can wait for memory side by side
_HALF = 64  # the bit of a row's number that picks its half; the processor fetches neighbouring rows too
_SETS_AHEAD = 64  # negatives are drawn in bulk, so that their rows can be fetched before they are needed
_DEEPEST_LEAF = 96  # a deeper Huffman tree needs more occurrences than 64 bits can count


class Embedding(NamedTuple):
    """Holds the two vectors of each node. A node that is in no walk has rows of NaN."""

    inputs: Scores
    outputs: Scores
    counts: Offsets  # occurrences in the walks


class WalkBatch(NamedTuple):
    """Holds some walks, and the shares of the whole training that are done before and after them."""

    walks: Indices
    start: float
    stop: float


class Shard(NamedTuple):
    """Selects the rows that one thread may change: in each table, those whose index has these bits under `mask`."""

    mask: int
    inputs: int
    outputs: int


def skipgram(
    walks: Indices,
    node_count: int,
    sgd: SGDConfig,
    context: Context,
    *,
    window: int,
    sharing: int = 2,
    passes: int = 1,
    hierarchical: bool = False,
) -> Embedding:
    """Trains skip-gram on `walks`, which has a row for each walk, padded with -1.

    With many nodes, each half of the inputs meets each half of the outputs in turn, as in Gemulla et al. (2011).
    So two threads never share a row, and give what one thread gives.
    """
    counts, dimensions = occurrences(walks, node_count), sgd.dimensions
    tree = huffman_tree(counts) if hierarchical else np.empty(0, np.int32)
    inputs = random_table(node_count, dimensions, context.seed)
    outputs = padded_table(max(node_count, len(tree)), dimensions)  # the tree's forks follow the nodes
    seen = np.flatnonzero(counts).astype(np.int32)
    noise = AliasTables.of([counts[seen] ** sgd.noise_power])
    halves = (0, _HALF) if len(seen) > _MANY_NODES else (0,)
    streams = {half: stream(context.seed, TRAINING - half) for half in halves}

    def train(part: WalkBatch, shard: Shard) -> None:
        examples = StepTargets.empty(max(sharing + sgd.negatives, _DEEPEST_LEAF))
        rng = streams[shard.inputs]
        _train(part, shard, inputs, outputs, seen, noise, tree, sgd, window, sharing, examples, rng)

    for part in shuffled_parts(walks, passes, context):
        for shift in halves:
            shards = [Shard(max(halves), half, half ^ shift) for half in halves]
            list(in_threads(partial(train, part), shards, min(context.threads, len(shards))))
    for table in (inputs, outputs[:node_count]):
        require_finite(table, sgd.rate)
        table[counts == 0] = np.nan
    return Embedding(inputs[:, :dimensions], outputs[:node_count, :dimensions], counts)


def shuffled_parts(walks: Indices, passes: int, context: Context) -> Iterator[WalkBatch]:
    """Yields all the walks in batches, `passes` times, in a new order each time."""
    rng, size = np.random.default_rng([context.seed, 1]), max(_NODES_PER_PART // walks.shape[1], 1)
    done, total = 0, passes * len(walks)
    with context.progress("Training", total) as advance:
        for _ in range(passes):
            order = rng.permutation(len(walks))
            for first in range(0, len(walks), size):
                chosen = walks[order[first : first + size]]
                yield WalkBatch(chosen, done / total, (done + len(chosen)) / total)
                done += len(chosen)
                advance(len(chosen))


@kernel
def occurrences(walks: Indices, node_count: int) -> Offsets:
    """Counts how often each node is in the walks."""
    counts = np.zeros(node_count, np.int64)
    for node in walks.flat:
        if node >= 0:
            counts[node] += 1
    return counts


@kernel(inline="always")
def walk_length(walk: Indices) -> int:
    """Returns the number of nodes before a walk's padding."""
    length = len(walk)
    while length and walk[length - 1] < 0:
        length -= 1
    return length


@kernel(inline="always")
def rate_at(part: WalkBatch, number: int, first_rate: float) -> np.float32:
    """Returns the learning rate for one walk of a batch."""
    return falling_rate(first_rate, part.start + (part.stop - part.start) * number / len(part.walks))


@kernel
def _train(
    part: WalkBatch,
    shard: Shard,
    inputs: Scores,
    outputs: Scores,
    seen: Indices,
    noise: AliasTables,
    tree: Indices,
    sgd: SGDConfig,
    window: int,
    sharing: int,
    examples: StepTargets,
    rng: np.ndarray,
) -> None:
    """Up to `sharing` of a centre's contexts share one set of negatives, weighted by their number.

    The expected gradient is that of drawing a set for each context, and far fewer rows are touched.
    """
    supply, used = np.empty((_SETS_AHEAD, sgd.negatives), np.int32), _SETS_AHEAD - 1
    _draw_sets(supply, seen, noise, rng)
    nodes = part.walks.ravel()
    for number, walk in enumerate(part.walks):
        length, rate = walk_length(walk), rate_at(part, number, sgd.rate)
        for centre in range(length):
            coming = nodes[min(number * len(walk) + centre + window + 2, len(nodes) - 1)]
            _prefetch_own(inputs, coming, shard.mask, shard.inputs)
            _prefetch_own(outputs, coming, shard.mask, shard.outputs)
            if walk[centre] & shard.mask != shard.inputs:
                continue
            reach = 1 + below(rng, window)
            first, stop = max(centre - reach, 0), min(centre + reach, length - 1)  # places, the centre's left out
            for start in range(first, stop, sharing):
                count = min(sharing, stop - start)
                for i in range(count):
                    set_target(examples, i, walk[unsigned(start + i + (start + i >= centre))], 1, rate)
                for i in range(sgd.negatives):
                    negative, weight = supply[used, i], 0
                    for j in range(unsigned(count)):
                        weight += examples.rows[j] != negative
                    set_target(examples, count + i, negative, 0, rate * np.float32(weight))
                used = (used + 1) % _SETS_AHEAD
                if not used:
                    _draw_sets(supply, seen, noise, rng)
                for i in range(sgd.negatives):
                    _prefetch_own(outputs, supply[used, i], shard.mask, shard.outputs)
                step(inputs, walk[centre], outputs, examples, _keep_own(examples, count + sgd.negatives, shard))
            if len(tree):
                for place in range(first, stop):
                    depth = set_fork_targets(examples, tree, walk[place + (place >= centre)], rate)
                    step(inputs, walk[centre], outputs, examples, _keep_own(examples, depth, shard))


@kernel(inline="always")
def _prefetch_own(table: Scores, row: int, mask: int, own: int) -> None:
    if row >= 0 and row & mask == own:
        prefetch(table, row)


@kernel(inline="always")
def _keep_own(examples: StepTargets, count: int, shard: Shard) -> int:
    """Drops the examples that belong to another shard, and counts the rest."""
    if not shard.mask:
        return count
    (rows, labels, rates), kept = examples, 0
    for i in range(unsigned(count)):
        row = rows[i]
        set_target(examples, kept, row, labels[i], rates[i])
        kept += row & shard.mask == shard.outputs
    return kept


@kernel
def _draw_sets(supply: Indices, seen: Indices, noise: AliasTables, rng: np.ndarray) -> None:
    for row in range(len(supply)):
        for i in range(supply.shape[1]):
            supply[row, i] = seen[unsigned(draw(noise, 0, rng))]


@kernel
def set_fork_targets(examples: StepTargets, tree: Indices, node: int, rate: float) -> int:
    """Writes a target of hierarchical softmax for each fork between the root and `node`, and counts them."""
    depth, link = 0, tree[node]
    while link >= 0:
        set_target(examples, depth, link >> 1, link & 1, rate)
        depth, link = depth + 1, tree[link >> 1]
    return depth
