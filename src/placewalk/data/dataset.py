"""The Dataset: check-ins, venues and friendships as immutable arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import CSR, Floats, Indices, Offsets, pair_keys, row_numbers
from placewalk.data.ids import Vocabulary
from placewalk.data.venues import Venues

INSTANT = pl.Datetime("us", "UTC")


class Checkins(NamedTuple):
    """One entry a row of the input, sorted by user and then by time."""

    offsets: Offsets  # by user
    user: Indices
    venue: Indices
    time: Floats  # seconds since 1970 in UTC, or NaN
    lat: Floats
    lon: Floats
    counts: Indices  # how many visits the row stands for


class Visits(NamedTuple):
    """Each person's distinct venues, in ascending order."""

    offsets: Offsets
    venues: Indices
    counts: Indices
    last_times: Floats  # NaN if undated

    @property
    def links(self) -> CSR:
        return CSR(self.offsets, self.venues)

    def favourites(self) -> Indices:
        """Each person's most visited venue; of equals, the first."""
        return self.venues[np.lexsort((-self.counts, row_numbers(self.offsets)))[self.offsets[:-1]]]


class Friendships(NamedTuple):
    """Each pair once. Numbers from `user_count` on are those of `inactive_user_ids`."""

    one: Indices
    other: Indices
    time: Floats


class Tables(NamedTuple):
    """A Dataset as the tables that `build_dataset` takes."""

    checkins: pl.DataFrame
    friends: pl.DataFrame
    venues: pl.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Users are numbered by id, and venues along a space-filling curve, so that a vicinity is a few runs of memory.

    Every user and venue has a check-in. What has none is kept apart, where no method sees it.
    """

    user_ids: Vocabulary
    venues: Venues
    checkins: Checkins
    visits: Visits  # user -> venues
    visitors: CSR  # venue -> users
    friends: CSR  # user -> users, both ways
    friendships: Friendships
    inactive_user_ids: Vocabulary  # people who have friends but no check-in
    inactive_friends: CSR  # idle person -> users
    cold_venues: Venues  # in the venue table, with no check-in
    timezone: str | None  # of times given without one

    @property
    def user_count(self) -> int:
        return len(self.user_ids)

    @property
    def venue_count(self) -> int:
        return len(self.venues)

    @property
    def checkin_count(self) -> int:
        return int(self.checkins.counts.sum(dtype=np.int64))

    @cached_property
    def dated(self) -> bool:
        """Whether every check-in has a time."""
        return not np.isnan(self.checkins.time).any()

    @cached_property
    def mostly_dated(self) -> bool:
        """Whether the check-ins can be cut in time. Those with no time then count as the oldest."""
        return bool(np.isnan(self.checkins.time).mean() < 0.5)

    def visit_numbers(self) -> Offsets:
        """For each check-in, its entry of `visits`."""
        visits = pair_keys(*self.visits.links.pairs())
        return np.searchsorted(visits, pair_keys(self.checkins.user, self.checkins.venue))

    def visited_matrix(self) -> Any:
        """B: users by venues, 1 where there is a check-in."""
        return self.visits.links.matrix(self.venue_count)

    def count_matrix(self) -> Any:
        """C: users by venues, the number of check-ins."""
        return self.visits.links.matrix(self.venue_count, self.visits.counts)

    def tables(self) -> Tables:
        """The check-ins are in the order of `self.checkins`."""
        checkins, friendships = self.checkins, self.friendships
        people = pl.concat([self.user_ids.series, self.inactive_user_ids.series])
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
                    "user": people.gather(friendships.one),
                    "friend": people.gather(friendships.other),
                    "time": datetimes(friendships.time),
                }
            ),
            venues.with_columns(pl.when("pinned").then(pl.col("lat", "lon"))).drop("pinned", "visitors"),
        )

    def __repr__(self) -> str:
        return (
            f"<Dataset of {self.checkin_count:,} check-ins by {self.user_count:,} users"
            f" at {self.venue_count:,} venues, with {len(self.friendships.one):,} friendships>"
        )


def datetimes(seconds: Floats) -> pl.Series:
    return (pl.Series(seconds, nan_to_null=True) * 1e6).round().cast(pl.Int64).cast(INSTANT)


def seconds(times: pl.Series) -> Floats:
    return times.dt.epoch("us").to_numpy() / 1e6
