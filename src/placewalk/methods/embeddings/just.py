"""The method `just`."""

import numpy as np

from placewalk.arrays import Arrays, Indices
from placewalk.data.dataset import Dataset
from placewalk.graph.roles import LEAVING, REACHES, UF, F, L, TypedGraph, U
from placewalk.graph.walks import any_neighbour, degree, walk_from
from placewalk.kernels.compiling import kernel
from placewalk.kernels.randomness import below, uniform
from placewalk.methods.base import parameter
from placewalk.methods.mixins.embedding import OnRoleGraph, SkipGramFactors
from placewalk.parallel.context import Context


class JUST(OnRoleGraph, SkipGramFactors):
    """Runs skip-gram on walks that jump to another kind of node or stay with the same kind (Hussein et al., 2018)."""

    stay: float = parameter(
        0.5, "After k nodes of one kind, a walk stays with this chance to the power k", ge=0, le=1, search=(0.0, 0.9)
    )

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Walks the role graph and trains the vectors."""
        graph = self.role_graph(dataset, context)
        walks = self.walk(graph, dataset.user_count, context)
        return self.factors(self.embed(walks, graph.node_count, context), dataset.user_count)

    def walk(self, graph: TypedGraph, user_count: int, context: Context) -> Indices:
        """Returns walks from every node."""
        starts = np.arange(graph.node_count)
        return walk_from(starts, self.walk_shape, context, _jump_or_stay, graph, user_count, self.stay)


@kernel
def _jump_or_stay(walks: Indices, rng: np.ndarray, graph: TypedGraph, user_count: int, stay: float) -> None:
    """To stay is to go on to a friend. A jump is always possible, since every node of a dataset has a visit."""
    jumps = np.empty(graph.relation_count, np.int64)
    for walk in walks:
        domain, chance = U if walk[0] < user_count else L, stay
        for place in range(1, len(walk)):
            node = walk[place - 1]
            if domain in (U, F) and degree(graph, node, UF) and uniform(rng) < chance:
                relation, chance = UF, chance * stay
            else:
                count = 0
                for relation in range(LEAVING[domain], LEAVING[domain + 1]):
                    jumps[count] = relation
                    count += degree(graph, node, relation) > 0
                relation = jumps[below(rng, count)]
                domain, chance = REACHES[relation], stay
            walk[place] = any_neighbour(graph, node, relation, rng)
