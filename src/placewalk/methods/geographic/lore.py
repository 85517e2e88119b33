"""The method `lore`."""

import numpy as np

from placewalk.arrays import CSR, Arrays, Floats, Indices
from placewalk.data.dataset import Dataset
from placewalk.data.venues import Venues
from placewalk.geo import distance_m, eastward
from placewalk.learning.sparse import Row, links_of, product, total, values_at
from placewalk.methods.base import Method, State, parameter
from placewalk.methods.mixins.collaborative import venue_zeros
from placewalk.parallel.context import Context
from placewalk.query.block import Query

_CELLS_AT_ONCE = 1 << 15


class LORE(Method):
    """Multiplies what follows recent check-ins, friends' visits and a density (Zhang, Chow and Li, 2014).

    Most venues have a product of 0. They come after the others, with negative scores, by their density alone.
    """

    needs_times = True

    longest_gap_hours: float = parameter(
        24.0, "Longest time between the two check-ins of a transition", gt=0, search=(1, 240), log=True
    )
    decay: float = parameter(
        0.05, "Halvings of a check-in's weight for each later one", ge=0, le=10, search=(0.002, 1), log=True
    )

    @property
    def learns_users(self) -> bool:
        """Says yes, since the order of a user's check-ins comes from the fit."""
        return True

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Counts the transitions between venues, and weighs each visit by its recency."""
        transitions, chances = self._transitions(dataset)
        checkins, visits = dataset.checkins, dataset.visits
        later = checkins.offsets[checkins.user + 1] - 1 - np.arange(len(checkins.user))
        return {
            "offsets": transitions.offsets,
            "next_venues": transitions.targets,
            "chances": chances,
            "recency": np.bincount(dataset.visit_numbers(), 2 ** (-self.decay * later)),  # by visit
            "homes": visits.favourites(),
        }

    def _transitions(self, dataset: Dataset) -> tuple[CSR, np.ndarray]:
        """A venue that nothing follows leads to itself."""
        from scipy.sparse import coo_array

        checkins, size = dataset.checkins, dataset.venue_count
        rows = np.flatnonzero((np.diff(checkins.user) == 0) & (np.diff(checkins.time) <= 3600 * self.longest_gap_hours))
        dead_ends = np.setdiff1d(np.arange(size), checkins.venue[rows])
        sources, targets = (np.concatenate([checkins.venue[ends], dead_ends]) for ends in (rows, rows + 1))
        return links_of(coo_array((1 / np.bincount(sources)[sources], (sources, targets)), (size, size)))

    def score_query(self, state: State, query: Query) -> Floats | None:
        """Returns the product of the three parts, or None for a user with no visit."""
        if not len(query.visited):
            return None
        transitions, scratch = CSR(state["offsets"], state["next_venues"]), state.scratch(venue_zeros)
        following = product(self._recency(state, query), transitions, state["chances"], scratch)
        scores = values_at(following, query.venues, scratch)
        if len(query.friends):
            scores *= values_at(_friends_checkins(state, query), query.venues, scratch)
        if (spread := _kernel_means(state.dataset.venues, query.visited, query.venues)) is None:
            return np.where(scores > 0, scores, np.nan)
        means, area = spread
        means[means == 0] = np.nan
        return np.where(scores > 0, scores * means / area, np.log(means) - 1)

    def _recency(self, state: State, query: Query) -> Row:
        """Weighs the user's venues. Each with check-ins since the fit is one more step of the sequence."""
        visits, scratch = state.dataset.visits, state.scratch(venue_zeros)
        known = slice(*visits.offsets[query.user : query.user + 2]) if query.user >= 0 else slice(0)
        fitted_counts = values_at(Row.ones(visits.venues[known]).scaled(visits.counts[known]), query.visited, scratch)
        oldest_first = np.argsort(query.last_times, kind="stable")
        fresh = query.visited[oldest_first[(query.counts > fitted_counts)[oldest_first]]]
        fading = 2 ** (-self.decay * np.arange(len(fresh), -1, -1))
        fitted = Row(visits.venues[known], state["recency"][known] * fading[0])
        weights = total([fitted, Row(fresh, fading[1:])], scratch)
        return weights.scaled(1 / weights.values.sum())


def _friends_checkins(state: State, query: Query) -> Row:
    """Returns the friends' mean counts. One weighs more the nearer their most visited venue to the user's."""
    venues, visits = state.dataset.venues, state.dataset.visits
    home, homes = query.visited[query.counts.argmax()], state["homes"][query.friends]
    km = distance_m(venues.lat[home], venues.lon[home], venues.lat[homes], venues.lon[homes]) / 1000
    weights = 1 - km / (1 + km.max())
    return product(Row(query.friends, weights / weights.sum()), visits.links, visits.counts, state.scratch(venue_zeros))


def _kernel_means(venues: Venues, visited: Indices, candidates: Indices) -> tuple[Floats, float] | None:
    """Returns a Gaussian density around the visited venues, as mean heights and the area that divides them.

    None if those venues have no spread.
    """

    def degrees_from_first(chosen: Indices) -> Floats:
        first = visited[0]
        return np.stack([venues.lat[chosen] - venues.lat[first], eastward(venues.lon[chosen] - venues.lon[first])])

    own = degrees_from_first(visited)
    if not (bandwidth := len(visited) ** (-1 / 6) * np.sqrt(own.var(axis=1).mean())):
        return None
    own, others = ((xy / (bandwidth * np.sqrt(2))).astype(np.float32) for xy in (own, degrees_from_first(candidates)))
    heights, step = np.zeros(len(candidates)), max(1, _CELLS_AT_ONCE // len(candidates))
    for start in range(0, len(visited), step):
        north, east = others[:, None] - own[:, start : start + step, None]
        heights += np.exp(-north * north - east * east).sum(axis=0)
    return heights / len(visited), 2 * np.pi * bandwidth**2
