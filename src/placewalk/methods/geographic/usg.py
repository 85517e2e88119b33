from typing import Self

import numpy as np
from pydantic import model_validator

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
from placewalk.parallel.context import Context
from placewalk.query.block import Query


class USG(Collaborative):
    """Similar users, friends and a power law of distance, added up (Ye, Yin, Lee and Lee, 2011)."""

    social_weight: float = parameter(0.1, "Weight of friends", ge=0, le=1, search=(0, 0.5))
    geographic_weight: float = parameter(0.1, "Weight of distance", ge=0, le=1, search=(0, 0.5))
    common_friends_weight: float = parameter(
        0.05, "How much a friend counts by common friends, against common venues", ge=0, le=1, search=(0, 1)
    )

    @model_validator(mode="after")
    def _leaves_no_negative_weight(self) -> Self:
        if self.social_weight + self.geographic_weight > 1:
            raise ValueError("social_weight and geographic_weight should add up to 1 at most")
        return self

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        return {"exponent": np.array([fit_exponent(dataset, context)])}

    def score_query(self, state: State, query: Query) -> Floats:
        is_new = unvisited(state, query)
        users = max_scaled(votes(state, similar_people(state, query), query.venues), is_new)
        friends = max_scaled(votes(state, self._friends(state, query), query.venues), is_new)
        geography = closeness(state, query, state["exponent"][0], is_new)
        social, geographic = self.social_weight, self.geographic_weight
        return if_positive((1 - (social + geographic)) * users + social * friends + geographic * geography)

    def _friends(self, state: State, query: Query) -> Row:
        dataset, weight = state.dataset, self.common_friends_weight
        by_friends = jaccards(query.friends, dataset.friends, query.friends, state.scratch(user_zeros))
        by_venues = jaccards(query.visited, dataset.visits.links, query.friends, state.scratch(venue_zeros))
        return Row(query.friends, weight * by_friends + (1 - weight) * by_venues)
