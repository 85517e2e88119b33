"""The method `rp3beta`."""

import numpy as np

from placewalk.arrays import CSR, Arrays, Floats, Indices, offsets_of
from placewalk.data.dataset import Dataset
from placewalk.learning.sparse import Row, dense_dots_with, product, values_at
from placewalk.methods.base import State, parameter
from placewalk.methods.mixins.collaborative import Collaborative, if_positive, venue_zeros, visitors_of, votes
from placewalk.parallel.context import Context
from placewalk.query.block import Query


class RP3beta(Collaborative):
    """Takes a three-step walk from the user, damped by popularity (Christoffel, Paudel, Newell and Bernstein, 2015).

    W[i, j] is the chance of walking from venue i through a visitor to another venue j, over j's visitors ** beta.
    A venue's score is the sum of W over the user's venues.
    """

    alpha: float = parameter(1.0, "Power of each step's probability", ge=0, le=3, search=(0.2, 1.5))
    beta: float = parameter(0.6, "Power of the visitor count that divides a score", ge=0, le=3, search=(0, 1))
    neighbours: int | None = parameter(
        100, "Venues that each venue leads to; null keeps all", ge=1, search=(10, 1000), log=True
    )
    normalise: bool = parameter(True, "Give each of the user's venues an equal say", search=[True, False])

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Computes the pruned W or, with no `neighbours`, only the factors of each step."""
        from_user: np.ndarray = np.diff(dataset.visits.offsets) ** -self.alpha
        from_venue: np.ndarray = dataset.venues.visitor_counts**-self.alpha
        damping: np.ndarray = dataset.venues.visitor_counts**-self.beta
        if self.neighbours is not None:
            return self._pruned(dataset, from_user, from_venue, damping, context)
        if self.normalise:
            others = _damping_of_other_venues(dataset, from_user, damping)
            from_venue = np.divide(1, others, out=np.zeros(len(others)), where=others > 0)
        return {"from_user": from_user, "from_venue": from_venue, "damping": damping}

    def _pruned(
        self, dataset: Dataset, from_user: Floats, from_venue: Floats, damping: Floats, context: Context
    ) -> Arrays:
        def row_of(venue: int, scratch: Floats) -> Row:
            visitors = dataset.visitors.row(venue)
            reached = product(Row(visitors, from_user[visitors]), dataset.visits.links, None, scratch).without(venue)
            kept = self._strongest(reached.scaled(damping[reached.indices]), dataset.venues.tie_rank)
            return kept.scaled(1 / (kept.values.sum() or 1) if self.normalise else from_venue[venue])

        def rows_of(start: int, stop: int) -> tuple[list[int], Indices, np.ndarray]:
            scratch = np.zeros(dataset.venue_count)
            venues, weights = zip(*(row_of(venue, scratch) for venue in range(start, stop)), strict=True)
            return list(map(len, venues)), np.concatenate(venues), np.concatenate(weights, dtype=np.float32)

        parts = context.in_parts("Linking venues", rows_of, dataset.venue_count, 1024)
        lengths, targets, weights = map(np.concatenate, zip(*parts, strict=True))
        return {"offsets": offsets_of(lengths), "targets": targets, "weights": weights}

    def _strongest(self, row: Row, tie_rank: Indices) -> Row:
        if self.neighbours and len(row.values) > self.neighbours:
            row = row.where(row.values >= np.partition(row.values, -self.neighbours)[-self.neighbours])
            row = row.where(np.lexsort((tie_rank[row.indices], -row.values))[: self.neighbours])
        return row.where(np.argsort(row.indices))

    def score_query(self, state: State, query: Query) -> Floats:
        """Sums the rows of W at the user's venues."""
        if self.neighbours is None:
            return if_positive(self._walk(state, query))
        links, scratch = CSR(state["offsets"], state["targets"]), state.scratch(venue_zeros)
        reached = product(Row.ones(query.visited), links, state["weights"], scratch)
        return if_positive(values_at(reached, query.venues, scratch))

    def _walk(self, state: State, query: Query) -> Floats:
        """Unpruned, W is too large to store, and the walk is taken afresh."""
        from_user, starts = state["from_user"], Row(query.visited, state["from_venue"][query.visited])
        people = visitors_of(state, starts)
        arrivals = votes(state, people.scaled(from_user[people.indices]), query.venues)
        round_trips = starts.scaled(dense_dots_with(from_user, state.dataset.visitors, None, query.visited))
        from_elsewhere = arrivals - values_at(round_trips, query.venues, state.scratch(venue_zeros))
        return np.where(from_elsewhere > 1e-12 * arrivals, from_elsewhere, 0) * state["damping"][query.venues]


def _damping_of_other_venues(dataset: Dataset, from_user: Floats, damping: Floats) -> np.ndarray:
    """Returns the row sums of the unpruned W, before its first step."""
    users, venues = dataset.visits.links.pairs()
    elsewhere = np.bincount(users, damping[venues])[users] - damping[venues]
    return np.bincount(venues, from_user[users] * elsewhere)
