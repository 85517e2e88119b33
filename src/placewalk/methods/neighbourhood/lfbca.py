"""The method `lfbca`."""

import numpy as np

from placewalk.arrays import Arrays, Floats, Indices, Mask
from placewalk.data.dataset import Dataset
from placewalk.geo import chord_m, squared_chord
from placewalk.kernels.compiling import kernel
from placewalk.learning.neighbours import sizes
from placewalk.learning.sparse import Row, dots_with, product, total
from placewalk.methods.base import State, parameter
from placewalk.methods.mixins.collaborative import Collaborative, if_positive, user_zeros, venue_zeros
from placewalk.parallel.context import Context
from placewalk.query.block import Query


class LFBCA(Collaborative):
    """Runs personalised PageRank over friends and similar users (Wang, Terrovitis and Mamoulis, 2013).

    The similarity of two users is the cosine of their counts. It is never stored: a step goes through the venues.
    """

    follow: float = parameter(0.85, "Chance that the walk goes on", gt=0, le=0.99, search=(0.1, 0.95))
    similarity_weight: float = parameter(0.8, "Weight of similar users against friends", ge=0, le=1, search=(0, 1))
    reach_km: float | None = parameter(
        2.0, "List only venues this near one of the user's; null for any", gt=0, search=(0.3, 50), log=True
    )
    tolerance: float = parameter(1e-3, "A smaller share of the walk is not passed on", ge=1e-12, lt=1)

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Computes the norms that a step between similar users needs."""
        (users, venues), counts = dataset.visits.links.pairs(), dataset.visits.counts
        lengths = np.sqrt(np.bincount(users, counts.astype(np.float64) ** 2))
        unit = counts / lengths[users]
        similarity = np.bincount(users, unit * (np.bincount(venues, unit)[venues] - unit))
        return {
            "counts_by_venue": counts[np.argsort(venues, kind="stable")],
            "totals": np.bincount(users, counts),
            "lengths": lengths,
            "per_similarity": np.divide(1, similarity, out=np.zeros(len(lengths)), where=similarity > 0),
        }

    def score_query(self, state: State, query: Query) -> Floats:
        """Lets each person vote for their venues, in proportion to their PageRank."""
        dataset, rank = state.dataset, self._page_rank(state, query).without(query.user)
        per_checkin = rank.scaled(1 / state["totals"][rank.indices])
        scratch = state.scratch(user_zeros)
        scores = dots_with(per_checkin, dataset.visitors, state["counts_by_venue"], query.venues, scratch)
        if self.reach_km is not None and len(query.visited):
            scores *= _within_reach(dataset.venues.spatial.xyz, query.visited, query.venues, self.reach_km * 1000)
        return if_positive(scores)

    def _page_rank(self, state: State, query: Query) -> Row:
        """Bookmark colouring, in rounds: everyone keeps a share of what reaches them, and passes on the rest."""
        arrivals = [self._first_step(state, query)]
        while (spreads := arrivals[-1].values > self.tolerance).any():
            arrivals.append(self._step(state, arrivals[-1].where(spreads)))
        return total(arrivals, state.scratch(user_zeros)).scaled(1 - self.follow)

    def _first_step(self, state: State, query: Query) -> Row:
        """From the query's own visits and friends, which may be newer than the fit."""
        similar = _through_venues(state, Row(query.visited, query.counts.astype(np.float64))).without(query.user)
        friends = Row.ones(query.friends)
        return self._mix(state, *(row.scaled(1 / (row.values.sum() or 1)) for row in (similar, friends)))

    def _step(self, state: State, people: Row) -> Row:
        dataset, scratch = state.dataset, state.scratch(user_zeros)
        shares = people.scaled(state["per_similarity"][people.indices])
        unit_shares = shares.scaled(1 / state["lengths"][people.indices])
        venues = product(unit_shares, dataset.visits.links, dataset.visits.counts, state.scratch(venue_zeros))
        similar = total([_through_venues(state, venues), shares.scaled(-1)], scratch)  # less each cosine with oneself
        per_friend = people.scaled(1 / np.maximum(sizes(dataset.friends.offsets, people.indices), 1))
        return self._mix(state, similar, product(per_friend, dataset.friends, None, scratch))

    def _mix(self, state: State, similar: Row, friends: Row) -> Row:
        by_similarity = self.follow * self.similarity_weight
        parts = [similar.scaled(by_similarity), friends.scaled(self.follow - by_similarity)]
        return total(parts, state.scratch(user_zeros))


def _through_venues(state: State, venues: Row) -> Row:
    """Returns the dot product of `venues` with each user's counts, scaled to length 1."""
    people = product(venues, state.dataset.visitors, state["counts_by_venue"], state.scratch(user_zeros))
    return people.scaled(1 / state["lengths"][people.indices])


@kernel
def _within_reach(xyz: Floats, visited: Indices, candidates: Indices, reach_m: float) -> Mask:
    near, limit, anchor = np.zeros(len(candidates), np.bool_), chord_m(reach_m) ** 2, visited[0]
    for i, candidate in enumerate(candidates):
        if squared_chord(xyz, candidate, anchor) > limit:  # neighbours in the list mostly share an anchor
            for anchor in visited:
                if squared_chord(xyz, candidate, anchor) <= limit:
                    break
        near[i] = squared_chord(xyz, candidate, anchor) <= limit
    return near
