"""From queries to blocks."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from placewalk.arrays import CSR, Floats, Indices, Mask
from placewalk.data.dataset import Dataset, Visits
from placewalk.data.venues import Venues
from placewalk.geo import SpatialIndex, fill_within, run_length, runs_near
from placewalk.kernels.compiling import kernel
from placewalk.kernels.ref import Ref, wrap
from placewalk.kernels.search import find_sorted
from placewalk.query.block import Block
from placewalk.query.eligibility import Filters, mark_eligible
from placewalk.query.profiles import UserProfile, UserProfiles  # noqa: F401

PAIR_LIMIT = 1 << 18  # enough to bury the cost of a call, and few enough to stay in the processor's cache


NOBODY = UserProfiles.of([])


class Queries(NamedTuple):
    """Queries with their ids turned into numbers. See `Block` for the meanings."""

    user: Indices
    at: Indices
    lat: Floats
    lon: Floats
    time: Floats
    override_row: Indices  # the row of `overrides` that replaces the user's fitted one, or -1
    overrides: UserProfiles = NOBODY
    arrive: Floats = np.empty(0)  # empty if no query has one


class QueryIndex(NamedTuple):
    """The venues numbered from `first_venue` on, and the people who may ask about them."""

    spatial: SpatialIndex
    first_venue: int
    fitted: UserProfiles
    erased: Mask  # by user: no longer anyone's friend


def query_index_of(dataset: Dataset, erased: Mask, cold_venues: Venues | None = None) -> Ref[QueryIndex]:
    """Of the dataset's venues, or else of the `cold_venues` ones, which are numbered after them."""
    venues, first_venue = (dataset.venues, 0) if cold_venues is None else (cold_venues, dataset.venue_count)
    return wrap(QueryIndex(venues.spatial, first_venue, UserProfiles(dataset.visits, dataset.friends), erased))


def blocks(
    index: Ref[QueryIndex], filters: Filters, queries: Queries, radius_m: float, start: int = 0, stop: int | None = None
) -> Iterator[tuple[int, Block]]:
    """The queries from `start` to `stop` as consecutive blocks, each with the number of its first query."""
    stop = len(queries.user) if stop is None else stop
    while start < stop:
        block = assemble(index, filters, queries, start, stop, radius_m)
        yield start, block
        start += len(block.user)


@kernel
def assemble(ref: Ref[QueryIndex], filters: Filters, queries: Queries, start: int, stop: int, radius_m: float) -> Block:
    """The block of as many queries from `start` as fit in one, and at least one."""
    index, runs = ref.contents, []
    venue_count = index.spatial.xyz.shape[1]
    pair_room = visit_room = friend_room = 0
    for q in range(start, stop):
        runs.append(runs_near(index.spatial, queries.lat[q], queries.lon[q], radius_m))
        pair_room += venue_count if math.isnan(queries.lat[q]) else run_length(runs[-1])
        profiles, row = _row_of(index, queries, q)
        if row >= 0:
            visit_room += profiles.visits.offsets[row + 1] - profiles.visits.offsets[row]
            friend_room += profiles.friends.offsets[row + 1] - profiles.friends.offsets[row]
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
            count = fill_within(index.spatial, runs[i], lat, lon, radius_m, vicinity, metres)
        offsets[i + 1] = offsets[i] + count
        venue = queries.at[start + i] - index.first_venue
        at[i] = venue if 0 <= venue < venue_count else -1

    visits = _visits(index, queries, start, size, visit_room)
    visit_pairs = np.empty(len(visits.venues), np.int64)
    for i in range(size):
        for visit in range(visits.offsets[i], visits.offsets[i + 1]):
            visit_pairs[visit] = find_sorted(venues, offsets[i], offsets[i + 1], visits.venues[visit])

    these, pair_count = slice(start, start + size), offsets[size]
    block = Block(
        queries.user[these],
        at,
        queries.lat[these],
        queries.lon[these],
        queries.time[these],
        queries.arrive[these] if len(queries.arrive) else np.full(size, np.nan),
        np.full(size, filters.depth, np.int32),
        np.zeros(size, np.bool_),
        offsets,
        venues[:pair_count],
        distances[:pair_count],
        np.empty(pair_count, np.bool_),
        np.empty(0, np.int64),
        visits,
        visit_pairs,
        _friends(index, queries, start, size, friend_room),
    )
    mark_eligible(block, filters, index.first_venue)
    return block


@kernel
def _row_of(index: QueryIndex, queries: Queries, q: int) -> tuple[UserProfiles, int]:
    if queries.override_row[q] >= 0:
        return queries.overrides, queries.override_row[q]
    return index.fitted, queries.user[q]


@kernel
def _visits(index: QueryIndex, queries: Queries, start: int, size: int, room: int) -> Visits:
    """Only visits to the world's own venues are copied: numba checks no bounds."""
    offsets, venue_count = np.zeros(size + 1, np.int64), index.spatial.xyz.shape[1]
    venues, counts, last_times = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float64)
    count = 0
    for i in range(size):
        profiles, row = _row_of(index, queries, start + i)
        known = profiles.visits
        if row >= 0:
            for visit in range(known.offsets[row], known.offsets[row + 1]):
                venues[count] = known.venues[visit] - index.first_venue
                counts[count], last_times[count] = known.counts[visit], known.last_times[visit]
                count += 0 <= venues[count] < venue_count
        offsets[i + 1] = count
    return Visits(offsets, venues[:count], counts[:count], last_times[:count])


@kernel
def _friends(index: QueryIndex, queries: Queries, start: int, size: int, room: int) -> CSR:
    offsets, friends = np.zeros(size + 1, np.int64), np.empty(room, np.int32)
    count = 0
    for i in range(size):
        profiles, row = _row_of(index, queries, start + i)
        if row >= 0:
            for friend in profiles.friends.targets[profiles.friends.offsets[row] : profiles.friends.offsets[row + 1]]:
                friends[count] = friend
                count += not index.erased[friend]
        offsets[i + 1] = count
    return CSR(offsets, friends[:count])
