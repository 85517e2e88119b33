"""The method `deepwalk`."""

import numpy as np

from placewalk.arrays import Arrays, Indices
from placewalk.data.dataset import Dataset
from placewalk.graph.roles import LU, TypedGraph
from placewalk.graph.walks import along_metapath, walk_from
from placewalk.methods.mixins.embedding import OnRoleGraph, SkipGramFactors
from placewalk.parallel.context import Context


class DeepWalk(OnRoleGraph, SkipGramFactors):
    """Runs skip-gram on uniform walks through the graph of visits, friends and experts (Perozzi et al., 2014)."""

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Walks the graph and trains the vectors."""
        graph = self.plain_graph(dataset, context)
        return self.factors(self.embed(self.walk(graph, context), graph.node_count, context), dataset.user_count)

    def plain_graph(self, dataset: Dataset, context: Context) -> TypedGraph:
        """Returns the role graph with no roles and no directions."""
        one, other = map(np.concatenate, zip(*self.role_edges(dataset, context)[:LU], strict=True))
        return TypedGraph.of([(np.r_[one, other], np.r_[other, one])], dataset.user_count + dataset.venue_count)

    def walk(self, graph: TypedGraph, context: Context) -> Indices:
        """Returns uniform walks from every node."""
        starts, only_relation = np.arange(graph.node_count), np.zeros(1, np.int32)
        return walk_from(starts, self.walk_shape, context, along_metapath, graph, only_relation)
