"""The method `metapath2vec`."""

import numpy as np

from placewalk.arrays import Arrays, Indices
from placewalk.data.dataset import Dataset
from placewalk.graph.roles import USER_METAPATHS, TypedGraph
from placewalk.graph.walks import along_metapath, walk_from
from placewalk.methods.mixins.embedding import OnRoleGraph, SkipGramFactors
from placewalk.parallel.context import Context


class Metapath2Vec(OnRoleGraph, SkipGramFactors):
    """Runs skip-gram on walks that follow fixed patterns, such as user, friend, venue (Dong et al., 2017)."""

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Walks the role graph and trains the vectors."""
        graph = self.role_graph(dataset, context)
        walks = np.concatenate(self.walk(graph, dataset.user_count, context))
        return self.factors(self.embed(walks, graph.node_count, context), dataset.user_count)

    def walk(self, graph: TypedGraph, user_count: int, context: Context) -> list[Indices]:
        """Returns the walks of each metapath."""
        starts = np.arange(user_count)
        return [
            walk_from(starts, self.walk_shape, context, along_metapath, graph, np.array(path, np.int32), job=number)
            for number, path in enumerate(USER_METAPATHS)
        ]
