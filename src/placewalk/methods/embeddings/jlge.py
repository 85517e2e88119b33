"""The method `jlge`."""

import numpy as np

from placewalk.arrays import Arrays, Floats, Offsets, Scores, pair_keys
from placewalk.data.dataset import Dataset
from placewalk.geo import chord_m
from placewalk.learning.embedding.edge_sampling import WeightedEdges
from placewalk.learning.nearest import nearest_others
from placewalk.methods.base import State, parameter
from placewalk.methods.mixins.embedding import EdgeSampling, dimensions_of
from placewalk.methods.mixins.factors import dot_scores
from placewalk.parallel.context import Context
from placewalk.query.block import Block


class JLGE(EdgeSampling):
    """Embeds users, venues and months together from six weighted graphs (Christoforidis et al., 2018)."""

    needs_times = True

    dimensions: int = dimensions_of(200)
    month_weight: float = parameter(1.0, "Weight of month · venue beside user · venue", ge=0, le=100, search=(0.0, 2.0))
    neighbours: int = parameter(20, "Most nearby venues that a venue is linked to", ge=1, le=1000, search=(5, 50))
    neighbour_radius_m: float = parameter(2000.0, "Farthest that these may be", gt=0)

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Builds the graphs and trains the vectors."""
        months = np.unique(_months(dataset.checkins.time))
        nodes = dataset.user_count + dataset.venue_count
        table = self.embed(list(self.graphs(dataset, context).values()), nodes + len(months), context)
        users, venues, periods = np.split(table, [dataset.user_count, nodes])
        return {"users": users, "venues": venues, "periods": periods, "months": months}

    def score(self, state: State, block: Block) -> Scores:
        """Adds the month's product to the user's, if the query has a time and the fit saw that month."""
        months, asked = state["months"], _months(block.time)
        period = np.where(np.isin(asked, months), np.searchsorted(months, asked), -1).astype(np.int32)
        timely = dot_scores(block._replace(user=period), state["periods"], state["venues"])
        return super().score(state, block) + self.month_weight * np.nan_to_num(timely)

    def graphs(self, dataset: Dataset, context: Context) -> dict[str, WeightedEdges]:
        """Returns the six graphs by name. Their nodes are the users, the venues and then the months."""
        checkins, friends = dataset.checkins, dataset.friends
        user, venue = checkins.user, checkins.venue + dataset.user_count
        month = np.unique(_months(checkins.time), return_inverse=True)[1] + dataset.user_count + dataset.venue_count
        return {
            "user-user": _shares(*friends.pairs(), np.ones(len(friends.targets))),
            "user-venue": _shares(user, venue, checkins.counts),
            "user-month": _shares(user, month, checkins.counts),
            "venue-user": _shares(venue, user, checkins.counts),
            "venue-venue": self._nearby(dataset, context),
            "venue-month": _shares(venue, month, checkins.counts),
        }

    def _nearby(self, dataset: Dataset, context: Context) -> WeightedEdges:
        """A neighbour weighs 1 less its share of the distances to all of the venue's neighbours."""
        nearest, chords = nearest_others(dataset.venues, self.neighbours, context)
        linked = chords < chord_m(self.neighbour_radius_m)
        one, other, metres = np.nonzero(linked)[0], nearest[linked], chords[linked]
        totals = np.bincount(one, metres)[one]
        shares = np.divide(metres, totals, out=np.zeros(len(one)), where=(totals > 0) & (linked.sum(axis=1)[one] > 1))
        return WeightedEdges(one + dataset.user_count, other + dataset.user_count, 1 - shares)


def _months(seconds: Floats) -> Offsets:
    """Returns calendar months in UTC, counted from 1970. NaN gives a number that is no month."""
    return np.floor(seconds).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)


def _shares(sources: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> WeightedEdges:
    """Returns each distinct pair, weighted by its share of the source's counts."""
    pairs, pair = np.unique(pair_keys(sources, targets), return_inverse=True)
    weights = np.bincount(pair, counts) / np.bincount(sources, counts)[pairs >> 32]
    return WeightedEdges(pairs >> 32, pairs.astype(np.int32), weights)
