"""The block: many queries as flat arrays. It is all that a method is told about a query."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from placewalk.arrays import CSR, Floats, Indices, Mask, Offsets, Scores, row_numbers
from placewalk.data.dataset import Visits


class Query(NamedTuple):
    """Holds one query of a block, as a method's `score_query` is given it."""

    user: int  # The user's index, or -1 for someone whom the method does not know
    at: int  # The index of the venue that the user is in, or -1
    lat: float  # The latitude, or NaN with no position
    lon: float  # The longitude, or NaN
    time: float  # When the user asks, in seconds since 1970 in UTC, or NaN
    arrive: float  # When the user will be there, or NaN
    venues: Indices  # The venues to score, in ascending order
    distance_m: Scores  # Each venue's distance, or NaN with no position
    eligible: Mask  # Whether each venue passes the filters. The others' scores are not read
    visited: Indices  # The user's own venues, anywhere
    counts: Indices  # The user's number of check-ins at each of these
    last_times: Floats  # The time of the latest of them, or NaN
    friends: Indices  # The user's friends


class Block(NamedTuple):
    """A block holds queries, and a (query, venue) pair for each venue of their vicinities.

    Query q owns the pairs from `offsets[q]` to `offsets[q + 1]`. A vicinity is a circle, a box, the venues that the
    caller named, or else every venue. So a query with no position may still have only some of the venues.
    """

    # One entry for each query
    user: Indices  # -1 for someone whom the method does not know, who may still have visits and friends
    at: Indices  # the venue that the user stands in, or -1
    lat: Floats  # NaN with no position
    lon: Floats
    time: Floats  # when the user asks, in seconds since 1970 in UTC, or NaN
    arrive: Floats  # when the user will be there, or NaN
    depth: Indices  # how many of the eligible pairs need a score, for a method that scores only a shortlist
    companion: Mask  # asked for a user's companion, whose private, sensitive and last-day visits must not count
    offsets: Offsets
    # One entry for each pair
    venues: Indices  # ascending within a query
    distance_m: Scores  # NaN with no position
    eligible: Mask  # only these scores are read
    # Eligible pairs, ascending, that every shortlist must hold. There are seldom any.
    required: Offsets
    # One row for each query, with fitted visits, live visits and `history` together
    visits: Visits
    visit_pairs: Offsets  # for each entry of `visits`, its pair, or -1 outside the vicinity
    friends: CSR

    def query_numbers(self) -> Indices:
        """Returns the query of each pair."""
        return row_numbers(self.offsets)

    def own_counts(self) -> Scores:
        """Returns, for each pair, the number of the user's check-ins at the venue."""
        counts, inside = np.zeros(len(self.venues), np.float32), self.visit_pairs >= 0
        counts[self.visit_pairs[inside]] = self.visits.counts[inside]
        return counts

    def queries(self) -> Iterator[Query]:
        """Yields the queries one at a time, as views of the block's arrays."""
        visits = self.visits
        for q in range(len(self.user)):
            pairs, own = slice(*self.offsets[q : q + 2]), slice(*visits.offsets[q : q + 2])
            yield Query(
                int(self.user[q]),
                int(self.at[q]),
                float(self.lat[q]),
                float(self.lon[q]),
                float(self.time[q]),
                float(self.arrive[q]),
                self.venues[pairs],
                self.distance_m[pairs],
                self.eligible[pairs],
                visits.venues[own],
                visits.counts[own],
                visits.last_times[own],
                self.friends.row(q),
            )
