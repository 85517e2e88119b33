"""From queries to blocks."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import Floats, Indices, Links, Mask, offsets_of
from placewalk.data.dataset import Dataset, Visits
from placewalk.data.venues import Venues
from placewalk.geo import SpatialIndex, fill_within, run_length, runs_near
from placewalk.kernels.compiling import kernel
from placewalk.kernels.parcels import Parcel, wrap
from placewalk.kernels.search import locate
from placewalk.query.block import Block
from placewalk.query.eligibility import NO_VENUES, Filters, mark_wanted

PAIR_LIMIT = 1 << 18  # enough to bury the cost of a call, and few enough to stay in the processor's cache


class Asker(NamedTuple):
    """One person's visits and friends, each in ascending order."""

    venues: Indices
    counts: Indices
    last_times: Floats
    friends: Indices

    @classmethod
    def fitted(cls, dataset: Dataset, user: int) -> Self:
        """A user as the dataset knows them; -1 is a newcomer."""
        visits = dataset.visits
        own = slice(*visits.offsets[user : user + 2]) if user >= 0 else slice(0)
        friends = dataset.friends.row(user) if user >= 0 else dataset.friends.targets[:0]
        return cls(visits.venues[own], visits.counts[own], visits.last_times[own], friends)

    def with_visits(self, venues: Indices, counts: Indices, last_times: Floats) -> Self:
        """With these visits added; they may repeat, and come in any order."""
        merged, where = np.unique(np.concatenate([self.venues, venues]), return_inverse=True)
        totals = np.bincount(where, np.concatenate([self.counts, counts]), len(merged))
        latest = np.full(len(merged), np.nan)
        np.fmax.at(latest, where, np.concatenate([self.last_times, last_times]))
        counts = np.minimum(totals, np.iinfo(np.int32).max).astype(np.int32)
        return self._replace(venues=merged.astype(np.int32), counts=counts, last_times=latest)


class Askers(NamedTuple):
    """One row a person."""

    visits: Visits
    friends: Links

    @classmethod
    def of(cls, askers: Sequence[Asker]) -> Self:
        if len(askers) == 1:  # a single query, which should not pay for copies
            venues, counts, last_times, friends = askers[0]
            visits = Visits(np.array([0, len(venues)]), venues, counts, last_times)
            return cls(visits, Links(np.array([0, len(friends)]), friends))
        empty = Asker(NO_VENUES, NO_VENUES, np.empty(0), NO_VENUES)
        venues, counts, last_times, friends = map(np.concatenate, zip(empty, *askers, strict=True))
        return cls(
            Visits(offsets_of([len(asker.venues) for asker in askers]), venues, counts, last_times),
            Links(offsets_of([len(asker.friends) for asker in askers]), friends),
        )


NOBODY = Askers.of([])


class Queries(NamedTuple):
    """Queries with their ids turned into numbers. See `Block` for the meanings."""

    user: Indices
    at: Indices
    lat: Floats
    lon: Floats
    time: Floats
    edited_row: Indices  # the row of `edited` that replaces the user's fitted one, or -1
    edited: Askers = NOBODY


class World(NamedTuple):
    """The venues numbered from `first_venue` on, and the people who may ask about them."""

    spatial: SpatialIndex
    first_venue: int
    fitted: Askers
    erased: Mask  # by user: no longer anyone's friend


def world_of(dataset: Dataset, erased: Mask, unfitted: Venues | None = None) -> Parcel[World]:
    """Of the dataset's venues, or else of the `unfitted` ones, which are numbered after them."""
    venues, first_venue = (dataset.venues, 0) if unfitted is None else (unfitted, dataset.venue_count)
    return wrap(World(venues.spatial, first_venue, Askers(dataset.visits, dataset.friends), erased))


def blocks(
    world: Parcel[World], filters: Filters, queries: Queries, radius_m: float, start: int = 0, stop: int | None = None
) -> Iterator[tuple[int, Block]]:
    """The queries from `start` to `stop` as consecutive blocks, each with the number of its first query."""
    stop = len(queries.user) if stop is None else stop
    while start < stop:
        block = assemble(world, filters, queries, start, stop, radius_m)
        yield start, block
        start += len(block.user)


@kernel
def assemble(
    parcel: Parcel[World], filters: Filters, queries: Queries, start: int, stop: int, radius_m: float
) -> Block:
    """The block of as many queries from `start` as fit in one, and at least one."""
    world, runs = parcel.contents, []
    venue_count = world.spatial.xyz.shape[1]
    pair_room = visit_room = friend_room = 0
    for q in range(start, stop):
        runs.append(runs_near(world.spatial, queries.lat[q], queries.lon[q], radius_m))
        pair_room += venue_count if math.isnan(queries.lat[q]) else run_length(runs[-1])
        askers, row = _row_of(world, queries, q)
        if row >= 0:
            visit_room += askers.visits.offsets[row + 1] - askers.visits.offsets[row]
            friend_room += askers.friends.offsets[row + 1] - askers.friends.offsets[row]
        if pair_room + visit_room + friend_room >= PAIR_LIMIT:
            break
    size = len(runs)

    offsets, at = np.zeros(size + 1, np.int64), np.empty(size, np.int32)
    venues, distances = np.empty(pair_room, np.int32), np.empty(pair_room, np.float32)
    for i in range(size):
        lat, lon, count = queries.lat[start + i], queries.lon[start + i], venue_count
        vicinity, metres = venues[offsets[i] :], distances[offsets[i] :]
        if math.isnan(lat):
            for venue in range(venue_count):
                vicinity[venue], metres[venue] = venue, np.nan
        else:
            count = fill_within(world.spatial, runs[i], lat, lon, radius_m, vicinity, metres)
        offsets[i + 1] = offsets[i] + count
        venue = queries.at[start + i] - world.first_venue
        at[i] = venue if 0 <= venue < venue_count else -1

    visits = _visits(world, queries, start, size, visit_room)
    visit_pairs = np.empty(len(visits.venues), np.int64)
    for i in range(size):
        for visit in range(visits.offsets[i], visits.offsets[i + 1]):
            visit_pairs[visit] = locate(venues, offsets[i], offsets[i + 1], visits.venues[visit])

    these, pair_count = slice(start, start + size), offsets[size]
    block = Block(
        queries.user[these],
        at,
        queries.lat[these],
        queries.lon[these],
        queries.time[these],
        offsets,
        venues[:pair_count],
        distances[:pair_count],
        np.empty(pair_count, np.bool_),
        visits,
        visit_pairs,
        _friends(world, queries, start, size, friend_room),
    )
    mark_wanted(block, filters, world.first_venue)
    return block


@kernel
def _row_of(world: World, queries: Queries, q: int) -> tuple[Askers, int]:
    if queries.edited_row[q] >= 0:
        return queries.edited, queries.edited_row[q]
    return world.fitted, queries.user[q]


@kernel
def _visits(world: World, queries: Queries, start: int, size: int, room: int) -> Visits:
    """Only visits to the world's own venues are copied: numba checks no bounds."""
    offsets, venue_count = np.zeros(size + 1, np.int64), world.spatial.xyz.shape[1]
    venues, counts, last_times = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float64)
    count = 0
    for i in range(size):
        askers, row = _row_of(world, queries, start + i)
        known = askers.visits
        if row >= 0:
            for visit in range(known.offsets[row], known.offsets[row + 1]):
                venues[count] = known.venues[visit] - world.first_venue
                counts[count], last_times[count] = known.counts[visit], known.last_times[visit]
                count += 0 <= venues[count] < venue_count
        offsets[i + 1] = count
    return Visits(offsets, venues[:count], counts[:count], last_times[:count])


@kernel
def _friends(world: World, queries: Queries, start: int, size: int, room: int) -> Links:
    offsets, friends = np.zeros(size + 1, np.int64), np.empty(room, np.int32)
    count = 0
    for i in range(size):
        askers, row = _row_of(world, queries, start + i)
        if row >= 0:
            for friend in askers.friends.targets[askers.friends.offsets[row] : askers.friends.offsets[row + 1]]:
                friends[count] = friend
                count += not world.erased[friend]
        offsets[i + 1] = count
    return Links(offsets, friends[:count])
