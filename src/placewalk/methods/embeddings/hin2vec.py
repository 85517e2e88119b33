"""The method `hin2vec`."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import Arrays, Indices, Scores
from placewalk.data.dataset import Dataset
from placewalk.graph.roles import LEAVING, REACHES, RELATIONS, L, TypedGraph, U
from placewalk.graph.walks import walk_from
from placewalk.kernels.compiling import kernel, signed, unsigned
from placewalk.kernels.randomness import below, stream
from placewalk.kernels.simd import padded_table, prefetch
from placewalk.learning.embedding.alias import AliasTables, draw
from placewalk.learning.embedding.negative_sampling import (
    TRAINING,
    SGDConfig,
    StepTargets,
    random_table,
    require_finite,
    set_target,
    step,
)
from placewalk.learning.embedding.skipgram import WalkBatch, occurrences, rate_at, shuffled_parts
from placewalk.methods.base import parameter
from placewalk.methods.mixins.embedding import OnRoleGraph, OnWalks
from placewalk.methods.mixins.factors import Factors
from placewalk.parallel.context import Context

_BASE = len(RELATIONS) + 1  # a metapath is a number whose digits are its relations, counted from 1


class HIN2VecParameters(NamedTuple):
    """Holds the vectors of nodes and of metapaths."""

    nodes: Scores
    metapaths: Scores
    gated: Scores  # work space: the gated source after a step, and before


class HIN2Vec(OnRoleGraph, OnWalks, Factors):
    """Learns vectors that tell which pattern of relations joins two nodes of a walk (Fu, Lee and Lei, 2017)."""

    longest_metapath: int = parameter(3, "Most steps between the two nodes", ge=1, le=5, search=(1, 4))

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Walks the role graph and trains the vectors."""
        graph, user_count = self.role_graph(dataset, context), dataset.user_count
        walks = self.walk(graph, user_count, context)
        noise = AliasTables.of(
            np.split(occurrences(walks // _BASE, graph.node_count) ** self.noise_power, [user_count])
        )
        tables = HIN2VecParameters(
            random_table(graph.node_count, self.dimensions, context.seed),
            random_table(_BASE**self.longest_metapath, self.dimensions, context.seed + 1),
            padded_table(2, self.dimensions),
        )
        tables.metapaths[:] += 0.5 / self.dimensions  # every gate starts open
        examples, rng = StepTargets.empty(1 + self.negatives), stream(context.seed, TRAINING)
        for part in shuffled_parts(walks, self.passes, context):
            _train(part, tables, noise, self.sgd, self.longest_metapath, examples, rng)
        require_finite(tables.nodes, self.rate)
        users, venues = np.split(tables.nodes[:, : self.dimensions], [user_count])
        return {"users": users, "venues": venues}

    def walk(self, graph: TypedGraph, user_count: int, context: Context) -> Indices:
        """Returns walks from every node. An entry is a node, followed by one digit for the relation that led to it."""
        starts = np.arange(graph.node_count) * _BASE
        return walk_from(starts, self.walk_shape, context, _along_any_edge, graph, user_count)


@kernel
def _along_any_edge(walks: Indices, rng: np.ndarray, graph: TypedGraph, user_count: int) -> None:
    """No walk ends early, since every node of a dataset has a visit."""
    offsets, targets = graph.links
    for walk in walks:
        node = walk[0] // _BASE
        domain = U if node < user_count else L
        for place in range(1, len(walk)):
            row, relation = node * graph.relation_count, LEAVING[domain]
            edge = offsets[row + relation] + below(rng, offsets[row + LEAVING[domain + 1]] - offsets[row + relation])
            while offsets[row + relation + 1] <= edge:
                relation += 1
            node, domain = targets[edge], REACHES[relation]
            walk[place] = node * _BASE + relation + 1


@kernel
def positives(walk: Indices, longest: int) -> Indices:
    """Returns rows of a node, a later node that does not also lie between them, and the metapath joining them."""
    found, count = np.empty((len(walk) * longest, 3), np.int32), 0
    for start in range(len(walk)):
        metapath = 0
        for end in range(start + 1, min(start + longest + 1, len(walk))):
            metapath, repeated = metapath * _BASE + walk[end] % _BASE, False
            for between in range(start + 1, end):
                repeated |= walk[between] // _BASE == walk[end] // _BASE
            found[count, 0], found[count, 1], found[count, 2] = walk[start] // _BASE, walk[end] // _BASE, metapath
            count += not repeated
    return found[:count]


@kernel
def _train(
    part: WalkBatch,
    tables: HIN2VecParameters,
    noise: AliasTables,
    sgd: SGDConfig,
    longest: int,
    examples: StepTargets,
    rng: np.ndarray,
) -> None:
    for number, walk in enumerate(part.walks):
        rate, pairs = rate_at(part, number, sgd.rate), positives(walk, longest)
        for i in range(len(pairs)):
            target = pairs[i, 1]
            kind = signed(target >= noise.offsets[1])
            set_target(examples, 0, target, 1, rate)
            for j in range(1, 1 + sgd.negatives):
                negative = noise.offsets[kind] + draw(noise, kind, rng)
                prefetch(tables.nodes, negative)
                set_target(examples, j, negative, 0, rate * np.float32(negative != target))
            gated_step(tables, pairs[i, 0], pairs[i, 2], examples, 1 + sgd.negatives)


@kernel(inline="always")
def gated_step(tables: HIN2VecParameters, source: int, metapath: int, examples: StepTargets, count: int) -> None:
    """Takes a `step` in only those dimensions where the metapath's vector is not negative.

    The gate has no slope, so that vector learns by the sigmoid's: 1 / (2 + 2 cosh z), with cosh as its series.
    """
    nodes, metapaths, gated = tables
    a, p, width = unsigned(source), unsigned(metapath), unsigned(nodes.shape[1])
    for k in range(width):
        gated[0, k] = gated[1, k] = nodes[a, k] * np.float32(metapaths[p, k] >= 0)
    step(gated, 0, nodes, examples, count)
    for k in range(width):
        old, z, change = nodes[a, k], metapaths[p, k], gated[0, k] - gated[1, k]
        cosh_terms = z * z * (np.float32(1) + z * z * (np.float32(1 / 12) + z * z * np.float32(1 / 360)))
        metapaths[p, k] = z + change * old / (np.float32(4) + cosh_terms)
        nodes[a, k] = old + change * np.float32(z >= 0)
