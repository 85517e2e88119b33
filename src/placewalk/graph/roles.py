"""The role graph: every user's subgraphs as one graph, for the embeddings that SgWalk is compared with.

Nodes are the users and then the venues. A person is one node; being a friend, a trusted user or an expert is a role
that belongs to the edge which reaches them.
"""

from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import CSR, Indices, row_numbers
from placewalk.data.dataset import Dataset
from placewalk.graph.local import user_scratch
from placewalk.graph.positions import PositionIndex, subgraph_at
from placewalk.graph.subgraph import EXPERT, TRUSTED
from placewalk.parallel.context import Context

U, L, F, T, E = range(5)  # the domains: user, location, friend, trusted user and expert
RELATIONS = UL, UF, UT, UE, LU, FL, TL, EL = range(8)
REACHES = (L, F, T, E, U, L, L, L)  # by relation
LEAVING = (UL, LU, FL, TL, EL, len(RELATIONS))  # domain d is left by the relations from LEAVING[d] to LEAVING[d + 1]
USER_METAPATHS = ((UL, LU), (UF, FL, LU), (UT, TL, LU), (UE, EL, LU))
VENUE_METAPATHS = ((LU, UL), (LU, UF, FL), (LU, UT, TL), (LU, UE, EL))
POSITIONS_PER_PART = 128

Edges = tuple[Indices, Indices]


class TypedGraph(NamedTuple):
    """Holds a graph with typed edges. A node's neighbours are row `node × relation_count + relation` of `links`."""

    links: CSR
    relation_count: int

    @classmethod
    def of(cls, relations: list[Edges], node_count: int) -> Self:
        """Builds the graph from each relation's sources and targets."""
        count = len(relations)
        rows = np.concatenate([sources * count + relation for relation, (sources, _) in enumerate(relations)])
        return cls(CSR.between(rows, np.concatenate([ends for _, ends in relations]), node_count * count), count)

    @property
    def node_count(self) -> int:
        """Returns the number of nodes."""
        return (len(self.links.offsets) - 1) // self.relation_count


def role_edges(dataset: Dataset, index: PositionIndex, context: Context) -> list[Edges]:
    """Returns the edges of each of RELATIONS."""
    visits = (row_numbers(dataset.visits.offsets), dataset.visits.venues + dataset.user_count)
    trusted, experts = _guides(index, dataset.user_count, context)
    return [visits, dataset.friends.pairs(), trusted.pairs(), experts.pairs(), visits[::-1], visits, visits, visits]


def _guides(index: PositionIndex, user_count: int, context: Context) -> list[CSR]:
    """Returns each user's trusted users, and their experts, in any of their subgraphs."""

    def find(start: int, stop: int) -> list[tuple[Indices, Indices]]:
        scratch = user_scratch(user_count)
        graphs = (subgraph_at(index, position, scratch)[0] for position in range(start, stop))
        return [(graph.users[graph.roles & TRUSTED != 0], graph.users[graph.roles & EXPERT != 0]) for graph in graphs]

    users = index.positions.user
    parts = context.in_parts("Finding experts and trusted users", find, len(users), POSITIONS_PER_PART)
    return [
        CSR.between(np.repeat(users, [len(people) for people in role]), np.concatenate(role), user_count)
        for role in zip(*(found for part in parts for found in part), strict=True)
    ]
