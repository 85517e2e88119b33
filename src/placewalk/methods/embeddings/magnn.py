"""The method `magnn`."""

import math
from typing import TYPE_CHECKING

import numpy as np

from placewalk.arrays import Arrays, Scores, pair_keys, row_numbers
from placewalk.data.dataset import Dataset
from placewalk.graph.roles import LU, RELATIONS, UF, UL, USER_METAPATHS, VENUE_METAPATHS, TypedGraph
from placewalk.graph.walks import along_metapath
from placewalk.kernels.randomness import stream
from placewalk.learning.embedding.negative_sampling import require_finite
from placewalk.methods.base import parameter
from placewalk.methods.mixins.embedding import OnRoleGraph
from placewalk.methods.mixins.factors import Factors
from placewalk.parallel.context import Context

if TYPE_CHECKING:
    from placewalk.learning.neural.metapath_attention import Instances, MAGNNWeights

_METAPATHS = (USER_METAPATHS, VENUE_METAPATHS)
_PLACES = 4  # nodes in the longest metapath
_CHECK_BATCHES = 8


def _turns() -> Scores:
    """A relation's reverse turns the other way, so friendship, which is its own reverse, does not turn."""
    turn = np.eye(len(RELATIONS), dtype=np.float32)
    turn[LU], turn[UF] = -turn[UL], 0
    turns = np.zeros((2, len(USER_METAPATHS), _PLACES, len(RELATIONS)), np.float32)
    for side, number in np.ndindex(turns.shape[:2]):
        path = list(_METAPATHS[side][number])
        turns[side, number, 1 : 1 + len(path)] = -turn[path].cumsum(axis=0)  # an instance runs towards its node
    return turns


TURNS = _turns()


class Sampler:
    """Draws pairs of a user and a venue, as two rows of nodes, and the metapath instances that describe them."""

    def __init__(self, dataset: Dataset, graph: TypedGraph, instance_count: int, seed: int) -> None:
        self.graph, self.instance_count, self.user_count = graph, instance_count, dataset.user_count
        self.visits = np.stack([row_numbers(dataset.visits.offsets), dataset.visits.venues + dataset.user_count])
        self.rng = np.random.default_rng(seed)
        self._walk_rng = stream(seed, 0)
        self._visited = pair_keys(*self.visits)

    def instances(self, nodes: np.ndarray) -> "Instances":
        """Draws instances of each metapath from these users and venues."""
        from placewalk.learning.neural.metapath_attention import Instances

        found = np.full((*nodes.shape, TURNS.shape[1], self.instance_count, _PLACES), -1, np.int32)
        usable = np.empty(found.shape[:-1], bool)
        for side, number in np.ndindex(TURNS.shape[:2]):
            path = np.array(_METAPATHS[side][number], np.int32)
            walks = np.full((nodes.shape[1] * self.instance_count, 1 + len(path)), -1, np.int32)
            walks[:, 0] = nodes[side].repeat(self.instance_count)
            along_metapath(walks, self._walk_rng, self.graph, path)
            found[side, :, number, :, : 1 + len(path)] = walks.reshape(nodes.shape[1], self.instance_count, -1)
            usable[side, :, number] = found[side, :, number, :, len(path)] >= 0
        return Instances(found, usable, TURNS)

    def examples(self, among: np.ndarray, count: int) -> tuple["Instances", Scores]:
        """Draws `count` of these visits and as many random pairs, with signs. No instance shows its own pair."""
        guesses = self.rng.integers([[0], [self.user_count]], [[self.user_count], [self.graph.node_count]], (2, count))
        keys = pair_keys(*guesses)
        unvisited = self._visited.take(np.searchsorted(self._visited, keys), mode="clip") != keys
        pairs = np.hstack([self.visits[:, self.rng.choice(among, count)], guesses])
        instances = self.instances(pairs)
        is_user, is_venue = (instances.nodes == side[:, None, None, None] for side in pairs)
        leaks = (is_user[..., 1:] & is_venue[..., :-1]) | (is_user[..., :-1] & is_venue[..., 1:])
        signs = np.r_[np.ones(count), -1.0 * unvisited].astype(np.float32)
        return instances._replace(usable=instances.usable & ~leaks.any(axis=-1)), signs


class MAGNN(OnRoleGraph, Factors):
    """Trains a graph network that attends to instances of metapaths, and then to the metapaths (Fu et al., 2020)."""

    needs_extra = ("neural", "optax")

    dimensions: int = parameter(100, "Length of a vector", ge=2, le=1024, multiple_of=2, search=[32, 64, 100, 128])
    heads: int = parameter(8, "Heads of attention within a metapath", ge=1, le=32, search=(1, 8))
    vote_size: int = parameter(128, "Size of the layer that weighs the metapaths", ge=1, le=1024)
    instances: int = parameter(10, "Instances drawn for each node and metapath", ge=1, le=1000, search=(4, 20))
    dropout: float = parameter(0.5, "Share of features and of attention left out", ge=0, le=0.99, search=(0.0, 0.6))
    rate: float = parameter(0.005, "Adam's learning rate", gt=0, le=10, search=(0.001, 0.02), log=True)
    weight_decay: float = parameter(0.001, "Decoupled weight decay", ge=0, le=10, search=(1e-4, 1.0), log=True)
    batch: int = parameter(256, "Visits in a step", ge=1, le=8192)
    steps: int = parameter(1000, "Most steps", ge=1, le=10**7)
    held_out: float = parameter(0.02, "Share of the visits that only tell when to stop", gt=0, lt=1)
    check_every: int = parameter(50, "Steps between checks of the loss on those", ge=1)
    patience: int = parameter(5, "Stop after so many checks with no gain", ge=1)

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Trains the network, and encodes every user and venue with it."""
        sampler = Sampler(dataset, self.role_graph(dataset, context), self.instances, context.seed)
        return self._vectors(self._train(sampler, context), sampler, context)

    def _train(self, sampler: Sampler, context: Context) -> "MAGNNWeights":
        from placewalk.learning.neural import metapath_attention as network

        rng, node_count = sampler.rng, sampler.graph.node_count
        visits = rng.permutation(sampler.visits.shape[1])
        cut = math.ceil(self.held_out * len(visits))
        checks = [sampler.examples(visits[:cut], self.batch) for _ in range(_CHECK_BATCHES)]
        training = visits[min(cut, len(visits) - 1) :]

        def kept(*shape: int) -> Scores:
            return (rng.random(shape, np.float32) >= self.dropout) * np.float32(1 / (1 - self.dropout))

        weights = best = network.MAGNNWeights.random(
            node_count, TURNS, self.dimensions, self.heads, self.vote_size, rng
        )
        state, losses = network.optimiser_state(weights), []
        for step in context.rounds("Training", self.steps):
            instances, signs = sampler.examples(training, self.batch)
            dropout = network.Dropout(kept(*weights.nodes.shape), kept(*instances.usable.shape, self.heads))
            weights, state = network.train_step(weights, state, instances, signs, dropout, self.rate, self.weight_decay)
            weights.nodes.block_until_ready()  # or the batches would pile up in memory
            if (step + 1) % self.check_every == 0 or step + 1 == self.steps:
                losses.append(sum(network.validation_loss(weights, *check) for check in checks))
                checks_since_best = len(losses) - 1 - np.argmin(losses)
                best = best if checks_since_best else weights
                if checks_since_best >= self.patience:
                    break
        return best

    def _vectors(self, weights: "MAGNNWeights", sampler: Sampler, context: Context) -> Arrays:
        from placewalk.learning.neural.metapath_attention import encode, mixed

        sides, size = np.split(np.arange(sampler.graph.node_count), [sampler.user_count]), 2 * self.batch
        parts = []
        for part in context.rounds("Encoding", math.ceil(max(map(len, sides)) / size)):
            nodes = np.stack([side.take(range(part * size, (part + 1) * size), mode="wrap") for side in sides])
            parts.append([np.asarray(array) for array in encode(weights, sampler.instances(nodes))])
        outputs, votes = (np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True))
        vectors = {}
        for side, name in enumerate(("users", "venues")):
            vectors[name] = np.array(mixed(outputs[side, : len(sides[side])], votes[side, : len(sides[side])]))
            require_finite(vectors[name], self.rate)
        return vectors
