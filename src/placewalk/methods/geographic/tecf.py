from typing import Self

import numpy as np
from pydantic import model_validator

from placewalk.arrays import CSR, Arrays, Floats, Indices, Scores
from placewalk.data.dataset import Dataset
from placewalk.graph.walks import walk_from
from placewalk.kernels.compiling import kernel
from placewalk.kernels.randomness import below
from placewalk.learning.embedding.alias import AliasTables, draw
from placewalk.learning.neighbours import cosine_neighbours
from placewalk.learning.power_law import fit_exponent
from placewalk.learning.sparse import Row
from placewalk.methods.base import State, parameter
from placewalk.methods.mixins.collaborative import (
    Collaborative,
    closeness,
    if_positive,
    max_scaled,
    unvisited,
    user_zeros,
    votes,
)
from placewalk.methods.mixins.embedding import SkipGram
from placewalk.parallel.context import Context
from placewalk.query.block import Query

_COSINES_PER_PART = 1 << 22


class TECF(SkipGram, Collaborative):
    """Trust from walks among co-visitors, with distance and hour: a reconstruction, after Wang et al. (2020)."""

    neighbours: int = parameter(100, "How many people a user trusts", ge=1, le=10_000, search=(20, 400), log=True)
    geographic_weight: float = parameter(0.2, "Weight of distance", ge=0, le=1, search=(0, 0.5))
    time_weight: float = parameter(0.1, "Weight of people who keep the same hours", ge=0, le=1, search=(0, 0.5))

    @model_validator(mode="after")
    def _leaves_no_negative_weight(self) -> Self:
        if self.geographic_weight + self.time_weight > 1:
            raise ValueError("geographic_weight and time_weight should add up to 1 at most")
        return self

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        vectors = self.embed(self.walk(dataset, context), dataset.user_count, context).inputs
        trusted, trust = most_alike(vectors, self.neighbours, context)
        return {"trusted": trusted, "trust": trust, "exponent": np.array([fit_exponent(dataset, context)])}

    def walk(self, dataset: Dataset, context: Context) -> Indices:
        visits, starts = dataset.visits.links, np.arange(dataset.user_count)
        by_company = AliasTables.in_rows(visits.offsets, dataset.venues.visitor_counts[visits.targets] - 1)
        return walk_from(starts, self.walk_shape, context, _to_co_visitors, visits, by_company, dataset.visitors)

    def score_query(self, state: State, query: Query) -> Floats:
        is_new = unvisited(state, query)
        scores = self.geographic_weight * closeness(state, query, state["exponent"][0], is_new)
        if (user := query.user) >= 0:
            hours, keepers = state.derived(_hours)
            punctual = cosine_neighbours(hours.row(user), keepers, hours.offsets, state.scratch(user_zeros))
            trusted = Row(state["trusted"][user], state["trust"][user].astype(np.float64))
            trust_weight = 1 - (self.geographic_weight + self.time_weight)
            for weight, people in ((trust_weight, trusted), (self.time_weight, punctual)):
                scores += weight * max_scaled(votes(state, people.without(user), query.venues), is_new)
        return if_positive(scores)


def most_alike(vectors: Scores, count: int, context: Context) -> tuple[Indices, Scores]:
    """For each row, the `count` others with the largest cosine, and those cosines; a negative one counts as 0."""
    units, count = np.nan_to_num(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)), min(count, len(vectors))

    def find(start: int, stop: int) -> tuple[Indices, Scores]:
        cosines = units[start:stop] @ units.T
        np.fill_diagonal(cosines[:, start:], -1)
        best = np.argpartition(cosines, -count)[:, -count:].astype(np.int32)
        return best, np.take_along_axis(cosines, best, axis=1).clip(0)

    parts = context.in_parts("Finding trusted people", find, len(units), max(_COSINES_PER_PART // len(units), 16))
    people, cosines = map(np.concatenate, zip(*parts, strict=True))
    return people, cosines


def _hours(state: State) -> tuple[CSR, CSR]:
    """Links from users to the (venue, hour of day) of their dated check-ins, and back."""
    checkins = state.dataset.checkins
    dated = ~np.isnan(checkins.time)
    distinct, hour = np.unique(checkins.venue[dated] * 24.0 + checkins.time[dated] // 3600 % 24, return_inverse=True)
    hours = CSR.between(checkins.user[dated], hour, state.dataset.user_count)
    return hours, CSR.between(*hours.pairs()[::-1], len(distinct))


@kernel
def _to_co_visitors(walks: Indices, rng: np.ndarray, visits: CSR, by_company: AliasTables, visitors: CSR) -> None:
    """A venue drawn by its number of other visitors, then one of those: so a person is reached by venues in common."""
    for walk in walks:
        for place in range(1, len(walk)):
            user = walk[place - 1]
            venue = visits.targets[visits.offsets[user] + draw(by_company, user, rng)]
            first, last = visitors.offsets[venue], visitors.offsets[venue + 1] - 1
            if first == last:
                break
            other = visitors.targets[first + below(rng, last - first)]
            walk[place] = visitors.targets[last] if other == user else other
