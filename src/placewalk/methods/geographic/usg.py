"""The method `usg`."""

import numpy as np

from placewalk.arrays import Arrays, Floats
from placewalk.data.dataset import Dataset
from placewalk.learning.neighbours import jaccards
from placewalk.learning.power_law import fit_exponent
from placewalk.learning.sparse import Row
from placewalk.methods.base import State, parameter
from placewalk.methods.mixins.collaborative import (
    Collaborative,
    closeness,
    if_positive,
    max_scaled,
    similar_people,
    unvisited,
    user_zeros,
    venue_zeros,
    votes,
)
from placewalk.methods.mixins.weights import WeightedParts
from placewalk.parallel.context import Context
from placewalk.query.block import Query


class USG(Collaborative, WeightedParts):
    """Adds up similar users, friends and a power law of distance (Ye, Yin, Lee and Lee, 2011)."""

    part_weights = ("social_weight", "geographic_weight")

    social_weight: float = parameter(0.1, "Weight of friends", ge=0, le=1, search=(0, 0.5))
    geographic_weight: float = parameter(0.1, "Weight of distance", ge=0, le=1, search=(0, 0.5))
    common_friends_weight: float = parameter(
        0.05, "How much a friend counts by common friends, against common venues", ge=0, le=1, search=(0, 1)
    )

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Fits the exponent of the power law."""
        return {"exponent": np.array([fit_exponent(dataset, context)])}

    def score_query(self, state: State, query: Query) -> Floats:
        """Adds up the three parts, each scaled by its best new venue."""
        is_new = unvisited(state, query)
        users = max_scaled(votes(state, similar_people(state, query), query.venues), is_new)
        friends = max_scaled(votes(state, self._friends(state, query), query.venues), is_new)
        geography = closeness(state, query, state["exponent"][0], is_new)
        return if_positive(self.main_weight * users + self.social_weight * friends + self.geographic_weight * geography)

    def _friends(self, state: State, query: Query) -> Row:
        dataset, weight = state.dataset, self.common_friends_weight
        by_friends = jaccards(query.friends, dataset.friends, query.friends, state.scratch(user_zeros))
        by_venues = jaccards(query.visited, dataset.visits.links, query.friends, state.scratch(venue_zeros))
        return Row(query.friends, weight * by_friends + (1 - weight) * by_venues)
