"""The method `tecf`."""

import numpy as np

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
from placewalk.methods.mixins.weights import WeightedParts
from placewalk.parallel.context import Context
from placewalk.query.block import Query

_COSINES_PER_PART = 1 << 22


class TECF(SkipGram, Collaborative, WeightedParts):
    """Adds trust from walks among co-visitors, distance and hour: a reconstruction, after Wang et al. (2020)."""

    part_weights = ("geographic_weight", "time_weight")

    neighbours: int = parameter(100, "How many people a user trusts", ge=1, le=10_000, search=(20, 400), log=True)
    geographic_weight: float = parameter(0.2, "Weight of distance", ge=0, le=1, search=(0, 0.5))
    time_weight: float = parameter(0.1, "Weight of people who keep the same hours", ge=0, le=1, search=(0, 0.5))

    @property
    def learns_users(self) -> bool:
        """Says yes, since whom a user trusts is fixed at the fit."""
        return True

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Embeds the users, finds whom each trusts, and fits the power law of distance."""
        vectors = self.embed(self.walk(dataset, context), dataset.user_count, context).inputs
        trusted, trust = most_similar(vectors, self.neighbours, context)
        return {"trusted": trusted, "trust": trust, "exponent": np.array([fit_exponent(dataset, context)])}

    def walk(self, dataset: Dataset, context: Context) -> Indices:
        """Returns walks from every user through people who share a venue."""
        visits, starts = dataset.visits.links, np.arange(dataset.user_count)
        by_company = AliasTables.in_rows(visits.offsets, dataset.venues.visitor_counts[visits.targets] - 1)
        return walk_from(starts, self.walk_shape, context, _to_co_visitors, visits, by_company, dataset.visitors)

    def score_query(self, state: State, query: Query) -> Floats:
        """Adds up the three parts. A user whom the fit did not know gets only that of distance."""
        is_new = unvisited(state, query)
        scores = self.geographic_weight * closeness(state, query, state["exponent"][0], is_new)
        if (user := query.user) >= 0:
            hours, by_hour = state.derived(_hours)
            same_hours = cosine_neighbours(hours.row(user), by_hour, hours.offsets, state.scratch(user_zeros))
            trusted = Row(state["trusted"][user], state["trust"][user].astype(np.float64))
            for weight, people in ((self.main_weight, trusted), (self.time_weight, same_hours)):
                scores += weight * max_scaled(votes(state, people.without(user), query.venues), is_new)
        return if_positive(scores)


def most_similar(vectors: Scores, count: int, context: Context) -> tuple[Indices, Scores]:
    """Returns, for each row, the `count` others with the largest cosine, and those cosines, clipped at 0."""
    units = np.nan_to_num(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    count = min(count, len(vectors))

    def find(start: int, stop: int) -> tuple[Indices, Scores]:
        cosines = units[start:stop] @ units.T
        np.fill_diagonal(cosines[:, start:], -1)
        best = np.argpartition(cosines, -count)[:, -count:].astype(np.int32)
        return best, np.take_along_axis(cosines, best, axis=1).clip(0)

    parts = context.in_parts("Finding trusted people", find, len(units), max(_COSINES_PER_PART // len(units), 16))
    people, cosines = map(np.concatenate, zip(*parts, strict=True))
    return people, cosines


def _hours(state: State) -> tuple[CSR, CSR]:
    """Returns links from users to the (venue, hour of day) of their dated check-ins, and back."""
    checkins = state.dataset.checkins
    dated = ~np.isnan(checkins.time)
    distinct, hour = np.unique(checkins.venue[dated] * 24.0 + checkins.time[dated] // 3600 % 24, return_inverse=True)
    hours = CSR.between(checkins.user[dated], hour, state.dataset.user_count)
    return hours, CSR.between(*hours.pairs()[::-1], len(distinct))


@kernel
def _to_co_visitors(walks: Indices, rng: np.ndarray, visits: CSR, by_company: AliasTables, visitors: CSR) -> None:
    """Steps to a venue, drawn by its number of other visitors, and then to one of those."""
    for walk in walks:
        for place in range(1, len(walk)):
            user = walk[place - 1]
            venue = visits.targets[visits.offsets[user] + draw(by_company, user, rng)]
            first, last = visitors.offsets[venue], visitors.offsets[venue + 1] - 1
            if first == last:
                break
            other = visitors.targets[first + below(rng, last - first)]
            walk[place] = visitors.targets[last] if other == user else other
