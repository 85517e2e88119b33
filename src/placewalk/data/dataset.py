"""The Dataset: check-ins, venues, friendships and feedback as immutable arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import CSR, Floats, Indices, Mask, Offsets, pair_keys, row_numbers
from placewalk.data.feedback import FEEDBACK_KINDS, Feedback
from placewalk.data.ids import Vocabulary
from placewalk.data.venues import VENUE_SCHEMA, Venues

INSTANT = pl.Datetime("us", "UTC")


class Checkins(NamedTuple):
    """Holds an entry for each row of the input, sorted by user and then by time."""

    offsets: Offsets  # by user
    user: Indices
    venue: Indices
    time: Floats  # seconds since 1970 in UTC, or NaN
    lat: Floats
    lon: Floats
    counts: Indices  # how many visits the row stands for


class Visits(NamedTuple):
    """Holds each user's distinct venues, in ascending order."""

    offsets: Offsets
    venues: Indices
    counts: Indices
    last_times: Floats  # NaN if undated

    @property
    def links(self) -> CSR:
        """Returns the links from users to their venues."""
        return CSR(self.offsets, self.venues)

    def favourites(self) -> Indices:
        """Returns each user's most visited venue; of equals, the first."""
        most_visited_first = np.lexsort((-self.counts, row_numbers(self.offsets)))
        return self.venues[most_visited_first[self.offsets[:-1]]]


class Friendships(NamedTuple):
    """Holds each pair of friends once. Indices from `user_count` on are those of `inactive_user_ids`."""

    one: Indices
    other: Indices
    time: Floats


class Tables(NamedTuple):
    """Holds a Dataset as the tables that `build_dataset` takes."""

    checkins: pl.DataFrame
    friends: pl.DataFrame
    venues: pl.DataFrame
    feedback: pl.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Holds everything that a model learns from. Make one with `placewalk.load`.

    Users are indexed by id, and venues along a space-filling curve, so that a vicinity is a few runs of memory.
    Every user and venue has a check-in. Those with none are kept apart, as inactive users and cold venues, and where
    both kinds are indexed together they come second. A new city has only cold venues.
    """

    user_ids: Vocabulary
    venues: Venues
    checkins: Checkins
    visits: Visits  # user -> venues
    visitors: CSR  # venue -> users
    friends: CSR  # user -> users, both ways
    friendships: Friendships
    inactive_user_ids: Vocabulary  # people who have friends or feedback, but no check-in
    inactive_friends: CSR  # inactive user -> users
    cold_venues: Venues  # in the venue table, with no check-in
    established: Mask  # by user; see `data.standing`
    feedback: Feedback
    timezone: str | None  # of times given without one

    @property
    def user_count(self) -> int:
        """Returns the number of users who have a check-in."""
        return len(self.user_ids)

    @property
    def venue_count(self) -> int:
        """Returns the number of venues that have a check-in."""
        return len(self.venues)

    @property
    def checkin_count(self) -> int:
        """Returns the number of check-ins, where a row with a count stands for so many."""
        return int(self.checkins.counts.sum(dtype=np.int64))

    @cached_property
    def dated(self) -> bool:
        """Returns whether every check-in has a time."""
        return not np.isnan(self.checkins.time).any()

    @cached_property
    def mostly_dated(self) -> bool:
        """Returns whether the check-ins can be cut in time. Those with no time then count as the oldest."""
        return bool(2 * np.isnan(self.checkins.time).sum() < len(self.checkins.time))

    def visit_numbers(self) -> Offsets:
        """Returns each check-in's entry of `visits`."""
        visits = pair_keys(*self.visits.links.pairs())
        return np.searchsorted(visits, pair_keys(self.checkins.user, self.checkins.venue))

    def visited_matrix(self) -> Any:
        """Returns a sparse matrix of users by venues, with 1 where there is a check-in."""
        return self.visits.links.matrix(self.venue_count)

    def count_matrix(self) -> Any:
        """Returns a sparse matrix of users by venues, with the number of check-ins."""
        return self.visits.links.matrix(self.venue_count, self.visits.counts)

    def tables(self) -> Tables:
        """Returns the check-ins (in the order of `self.checkins`), friendships, venues and feedback as tables."""
        checkins, friendships = self.checkins, self.friendships
        venues = pl.concat([self.venues.table(), self.cold_venues.table()])
        return Tables(
            pl.DataFrame(
                {
                    "user": self.user_ids.series.gather(checkins.user),
                    "venue": self.venues.ids.series.gather(checkins.venue),
                    "time": datetimes(checkins.time),
                    "lat": checkins.lat,
                    "lon": checkins.lon,
                    "count": checkins.counts,
                }
            ),
            pl.DataFrame(
                {
                    "user": _ids_at(friendships.one, self.user_ids, self.inactive_user_ids),
                    "friend": _ids_at(friendships.other, self.user_ids, self.inactive_user_ids),
                    "time": datetimes(friendships.time),
                }
            ),
            venues.with_columns(pl.when("pinned").then(pl.col("lat", "lon"))).select(list(VENUE_SCHEMA)),
            self.feedback_table(),
        )

    def feedback_table(self) -> pl.DataFrame:
        """Returns the feedback, with the columns user, venue, kind, value and time."""
        feedback = self.feedback
        return pl.DataFrame(
            {
                "user": _ids_at(feedback.user, self.user_ids, self.inactive_user_ids),
                "venue": _ids_at(feedback.venue, self.venues.ids, self.cold_venues.ids),
                "kind": pl.Series(list(FEEDBACK_KINDS)).gather(feedback.kind),
                "value": pl.Series(feedback.value, nan_to_null=True),
                "time": datetimes(feedback.time),
            }
        )

    def __repr__(self) -> str:
        return (
            f"<Dataset of {self.checkin_count:,} check-ins by {self.user_count:,} users"
            f" at {self.venue_count:,} venues, with {len(self.friendships.one):,} friendships>"
        )


def _ids_at(indices: Indices, first: Vocabulary, second: Vocabulary) -> pl.Series:
    return pl.concat([first.series, second.series]).gather(indices)


def datetimes(seconds: Floats) -> pl.Series:
    """Returns seconds since 1970 as UTC datetimes, with null for NaN."""
    return (pl.Series(seconds, nan_to_null=True) * 1e6).round().cast(pl.Int64).cast(INSTANT)


def seconds(times: pl.Series) -> Floats:
    """Returns datetimes as seconds since 1970, with NaN for null."""
    return times.dt.epoch("us").to_numpy() / 1e6
