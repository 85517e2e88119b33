"""The block: many queries as flat arrays. It is all that a method is told about a query."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from placewalk.arrays import CSR, Floats, Indices, Mask, Offsets, Scores, row_numbers
from placewalk.data.dataset import Visits


class Query(NamedTuple):
    """One query of a block, with the block's meanings."""

    user: int
    at: int
    lat: float
    lon: float
    time: float
    venues: Indices
    distance_m: Scores
    eligible: Mask
    visited: Indices
    counts: Indices
    last_times: Floats
    friends: Indices


class Block(NamedTuple):
    """Query q owns the (query, venue) pairs from `offsets[q]` to `offsets[q + 1]`: its whole vicinity."""

    # One entry a query
    user: Indices  # -1 for a newcomer, who may still have visits and friends
    at: Indices  # the venue that the user stands in, or -1
    lat: Floats  # NaN with no position; the vicinity is then every venue
    lon: Floats
    time: Floats  # seconds since 1970 in UTC, or NaN
    offsets: Offsets
    # One entry a pair
    venues: Indices  # ascending within a query
    distance_m: Scores  # NaN with no position
    eligible: Mask  # only these scores are read, but no score may depend on this mask
    # One row a query: fitted, live and `history` together
    visits: Visits
    visit_pairs: Offsets  # for each entry of `visits`, its pair, or -1 outside the vicinity
    friends: CSR

    def query_numbers(self) -> Indices:
        """For each pair, its query."""
        return row_numbers(self.offsets)

    def own_counts(self) -> Scores:
        """For each pair, the user's check-ins at the venue."""
        counts, inside = np.zeros(len(self.venues), np.float32), self.visit_pairs >= 0
        counts[self.visit_pairs[inside]] = self.visits.counts[inside]
        return counts

    def queries(self) -> Iterator[Query]:
        visits = self.visits
        for q in range(len(self.user)):
            pairs, own = slice(*self.offsets[q : q + 2]), slice(*visits.offsets[q : q + 2])
            yield Query(
                int(self.user[q]),
                int(self.at[q]),
                float(self.lat[q]),
                float(self.lon[q]),
                float(self.time[q]),
                self.venues[pairs],
                self.distance_m[pairs],
                self.eligible[pairs],
                visits.venues[own],
                visits.counts[own],
                visits.last_times[own],
                self.friends.row(q),
            )
