"""The method `pte`."""

import numpy as np

from placewalk.arrays import Arrays
from placewalk.data.dataset import Dataset
from placewalk.graph.roles import UE, UF, UL, UT
from placewalk.learning.embedding.edge_sampling import WeightedEdges
from placewalk.methods.mixins.embedding import EdgeSampling, OnRoleGraph
from placewalk.parallel.context import Context


class PTE(OnRoleGraph, EdgeSampling):
    """Learns one vector a user that predicts their venues, friends, trusted users and experts (Tang et al., 2015)."""

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Trains the vectors on the four bipartite graphs."""
        edges, users = self.role_edges(dataset, context), dataset.user_count
        nodes = users + dataset.venue_count
        # As a friend, a trusted user and an expert, a person has three more rows, after the venues'.
        first_rows = {UL: 0, UF: nodes, UT: nodes + users, UE: nodes + 2 * users}
        graphs = [
            WeightedEdges(edges[relation][0], edges[relation][1] + first_row, np.ones(len(edges[relation][0])))
            for relation, first_row in first_rows.items()
        ]
        table = self.embed(graphs, nodes + 3 * users, context)
        return {"users": table[:users], "venues": table[users:nodes]}
