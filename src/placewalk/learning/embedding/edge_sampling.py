"""Embedding by sampling edges (LINE: Tang et al., 2015), over several graphs whose nodes are rows of one table."""

from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.kernels.compiling import kernel
from placewalk.kernels.randomness import stream
from placewalk.kernels.simd import prefetch
from placewalk.learning.embedding.alias import AliasTables, draw
from placewalk.learning.embedding.negative_sampling import (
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

_SAMPLES_PER_PART = 1 << 16


class WeightedEdges(NamedTuple):
    """Lists the directed edges of one graph."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


class EdgeSampler(NamedTuple):
    """Draws from several graphs: graph g's edges by table g of `edges`, and its negatives by that of `noise`."""

    edges: AliasTables
    ends: Indices  # a source and a target for each cell of `edges`
    noise: AliasTables
    noise_nodes: Indices  # for each cell of `noise`

    @classmethod
    def of(cls, graphs: list[WeightedEdges], noise_power: float) -> Self:
        """Builds the sampler, leaving out empty graphs."""
        graphs = [graph for graph in graphs if len(graph.weights)]
        degrees = [np.bincount(graph.targets, graph.weights) for graph in graphs]
        return cls(
            AliasTables.of([graph.weights for graph in graphs]),
            np.concatenate([np.column_stack(graph[:2]) for graph in graphs], dtype=np.int32),
            AliasTables.of([degree[degree > 0] ** noise_power for degree in degrees]),
            np.concatenate([np.flatnonzero(degree) for degree in degrees], dtype=np.int32),
        )


def embed_edges(
    graphs: list[WeightedEdges], node_count: int, sgd: SGDConfig, context: Context, *, samples: int
) -> Scores:
    """Trains and returns a vector for each node. Other threads draw the samples while this one trains."""
    sampler = EdgeSampler.of(graphs, sgd.noise_power)
    table = random_table(node_count, sgd.dimensions, context.seed)
    examples = StepTargets.empty(1 + sgd.negatives)
    firsts = range(0, samples, _SAMPLES_PER_PART)

    def drawn(first: int) -> Indices:
        count = min(_SAMPLES_PER_PART, samples - first)
        return draw_samples(sampler, first, count, sgd.negatives, stream(context.seed, first))

    with context.progress("Training", samples) as advance:
        for first, part in zip(firsts, in_threads(drawn, firsts, min(context.threads, 2)), strict=True):
            _train(table, part, first, samples, sgd.rate, examples)
            advance(len(part))
    require_finite(table, sgd.rate)
    return table[:, : sgd.dimensions]


@kernel
def draw_samples(graphs: EdgeSampler, first: int, count: int, negatives: int, rng: np.ndarray) -> Indices:
    """Draws rows of a source, its target and the negatives. The graphs take turns, whatever their size."""
    samples = np.empty((count, 2 + negatives), np.int32)
    for i in range(count):
        graph = (first + i) % (len(graphs.edges.offsets) - 1)
        edge = graphs.edges.offsets[graph] + draw(graphs.edges, graph, rng)
        samples[i, 0], samples[i, 1] = graphs.ends[edge, 0], graphs.ends[edge, 1]
        for j in range(2, 2 + negatives):
            samples[i, j] = graphs.noise_nodes[graphs.noise.offsets[graph] + draw(graphs.noise, graph, rng)]
    return samples


@kernel
def _train(table: Scores, samples: Indices, first: int, total: int, first_rate: float, examples: StepTargets) -> None:
    for i in range(len(samples)):
        for j in range(samples.shape[1]):
            prefetch(table, samples[min(i + 1, len(samples) - 1), j])
        rate, target = falling_rate(first_rate, (first + i) / total), samples[i, 1]
        set_target(examples, 0, target, 1, rate)
        for j in range(2, samples.shape[1]):
            set_target(examples, j - 1, samples[i, j], 0, rate * np.float32(samples[i, j] != target))
        step(table, samples[i, 0], table, examples, samples.shape[1] - 1)
