"""The method `clr`."""

import numpy as np

from placewalk.arrays import Floats
from placewalk.learning.sparse import Row
from placewalk.methods.base import State, parameter
from placewalk.methods.mixins.collaborative import (
    Collaborative,
    if_positive,
    max_scaled,
    similar_people,
    unvisited,
    visitors_of,
    votes,
)
from placewalk.query.block import Query


class CLR(Collaborative):
    """Mixes cosine similarity between users and between venues: a reconstruction, after Leung, Lee and Lee (2011)."""

    venue_weight: float = parameter(0.5, "Weight of similar venues against similar users", ge=0, le=1, search=(0, 1))

    def score_query(self, state: State, query: Query) -> Floats:
        """Adds up the two parts, each scaled by its best new venue."""
        visitor_counts, is_new = state.dataset.venues.visitor_counts, unvisited(state, query)
        by_users = votes(state, similar_people(state, query), query.venues)
        # A cosine between venues is a sum over their common visitors, so all of them add up in one pass.
        people = visitors_of(state, Row(query.visited, 1 / np.sqrt(visitor_counts[query.visited])))
        by_venues = votes(state, people, query.venues) / np.sqrt(visitor_counts[query.venues])
        weight = self.venue_weight
        return if_positive((1 - weight) * max_scaled(by_users, is_new) + weight * max_scaled(by_venues, is_new))
