"""Assembling queries into blocks."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import CSR, Indices, Mask, Offsets
from placewalk.data.dataset import Visits
from placewalk.geo import run_length
from placewalk.kernels.compiling import fixed_types, kernel
from placewalk.kernels.ref import Ref, borrow
from placewalk.kernels.search import find_sorted
from placewalk.query.block import Block
from placewalk.query.eligibility import Rules, mark_allowed
from placewalk.query.profiles import UserProfile, UserProfiles
from placewalk.query.vicinity import Area, VenueIndex, candidate_runs, fill_vicinity

# A block is large enough to bury the cost of a call, and small enough to stay in the processor's cache.
_MOST_PAIRS, _MOST_QUERIES = 1 << 17, 24

# A query in indices, with the meanings of `Block`. Kernels take one array of records far more cheaply than a column
# for each field. `profile` is the row of the live profiles that replaces the user's fitted one, or -1.
QUERY = np.dtype(
    [("user", "i4"), ("profile", "i4"), ("at", "i4"), ("lat", "f8"), ("lon", "f8"), ("time", "f8"), ("arrive", "f8")],
    align=True,
)
_ELIGIBLE, _AFTER_REQUIRED = Block._fields.index("eligible"), Block._fields.index("required") + 1


class World(NamedTuple):
    """The world holds what all of a model's queries are assembled from."""

    venues: VenueIndex
    flags: np.ndarray  # uint8, by venue
    fitted: UserProfiles


class Scope(NamedTuple):
    """A scope holds the options that decide a query's vicinity, and which of its venues are allowed."""

    area: Area
    rules: Rules


@fixed_types
@kernel
def assemble(
    world_ref: Ref[World],
    scope_ref: Ref[Scope],
    live_ref: Ref[UserProfiles],
    queries: np.ndarray,
    start: int,
    stop: int,
    depth: int,
) -> tuple[Ref[Block], int]:
    """Returns the block of as many queries from `start` as fit in one, which is at least one, and their number."""
    world, scope, live = borrow(world_ref), borrow(scope_ref), borrow(live_ref)
    runs, pair_room, profile_room = [], 0, 0
    for row in range(start, min(stop, start + _MOST_QUERIES)):
        query = queries[row]
        runs.append(candidate_runs(world.venues, scope.area, query.lat, query.lon))
        profile = profile_of(world.fitted, live, query.user, query.profile)
        pair_room += run_length(runs[-1])
        profile_room += len(profile.venues) + len(profile.friends)
        if pair_room + profile_room >= _MOST_PAIRS:
            break
    size = len(runs)

    offsets = np.zeros(size + 1, np.int64)
    indices, numbers = np.empty((4, size), np.int32), np.empty((4, size))
    user, live_row, at, depths = indices[0], indices[1], indices[2], indices[3]
    lat, lon, time, arrive = numbers[0], numbers[1], numbers[2], numbers[3]
    venues, distances = np.empty(pair_room, np.int32), np.empty(pair_room, np.float32)
    for q in range(size):
        query = queries[start + q]
        user[q], live_row[q], at[q], depths[q] = query.user, query.profile, query.at, depth
        lat[q], lon[q], time[q], arrive[q] = query.lat, query.lon, query.time, query.arrive
        first = offsets[q]
        count = fill_vicinity(world.venues, scope.area, runs[q], lat[q], lon[q], venues[first:], distances[first:])
        offsets[q + 1] = first + count

    visits, friends = _gather(world.fitted, live, user, live_row)
    venues, distances = venues[: offsets[size]], distances[: offsets[size]]
    block = Block(
        user,
        at,
        lat,
        lon,
        time,
        arrive,
        depths,
        np.zeros(size, np.bool_),
        offsets,
        venues,
        distances,
        np.empty(len(venues), np.bool_),
        np.empty(0, np.int64),
        visits,
        pairs_of_visits(offsets, venues, visits),
        friends,
    )
    mark_allowed(block, world.flags, scope.rules)
    return Ref(block), size


@fixed_types
@kernel
def for_companions(
    ref: Ref[Block], pairs: Offsets, counts: Indices, users: Indices, profiles: Ref[UserProfiles]
) -> Ref[Block]:
    """Returns a block in which each companion in turn asks each query, about only some of its pairs.

    Query q has the next `counts[q]` of the `pairs`. The companions have the indices `users`, and a profile each.
    """
    block, size = borrow(ref), len(users) * len(counts)
    user, companion, at = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    lat, lon, time, arrive = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    depth, offsets = np.empty(size, np.int32), np.zeros(size + 1, np.int64)
    for row in range(size):
        companion[row], q = divmod(row, len(counts))
        user[row], at[row], depth[row] = users[companion[row]], block.at[q], counts[q]
        lat[row], lon[row], time[row], arrive[row] = block.lat[q], block.lon[q], block.time[q], block.arrive[q]
        offsets[row + 1] = offsets[row] + counts[q]
    venues, distances = np.empty(offsets[size], np.int32), np.empty(offsets[size], np.float32)
    for i in range(len(venues)):
        pair = pairs[i % len(pairs)]
        venues[i], distances[i] = block.venues[pair], block.distance_m[pair]
    visits, friends = _gather(borrow(profiles), borrow(profiles), user, companion)
    return Ref(
        Block(
            user,
            at,
            lat,
            lon,
            time,
            arrive,
            depth,
            np.ones(size, np.bool_),
            offsets,
            venues,
            distances,
            np.ones(len(venues), np.bool_),
            np.empty(0, np.int64),
            visits,
            pairs_of_visits(offsets, venues, visits),
            friends,
        )
    )


@kernel
def with_shortlist(ref: Ref[Block], eligible: Mask, required: Offsets) -> Ref[Block]:
    """Returns the block with other eligible and required pairs."""
    block = ref.contents
    fields = (*block[:_ELIGIBLE], eligible, required, *block[_AFTER_REQUIRED:])
    return Ref(Block(*fields))  # type: ignore[arg-type]


@kernel
def pairs_of_visits(offsets: Offsets, venues: Indices, visits: Visits) -> Offsets:
    """Returns `Block.visit_pairs` for these vicinities and visits."""
    pairs = np.empty(len(visits.venues), np.int64)
    for q in range(len(offsets) - 1):
        for visit in range(visits.offsets[q], visits.offsets[q + 1]):
            pairs[visit] = find_sorted(venues, offsets[q], offsets[q + 1], visits.venues[visit])
    return pairs


@kernel
def profile_of(fitted: UserProfiles, live: UserProfiles, user: int, live_row: int) -> UserProfile:
    """Returns a person's live profile if they have one, or else their fitted one, or else an empty one."""
    profiles, row = (live, live_row) if live_row >= 0 else (fitted, user)
    visits, friends = profiles.visits, profiles.friends
    exists = 0 <= row < len(visits.offsets) - 1
    first, last = row * exists, (row + 1) * exists
    start, stop = visits.offsets[first], visits.offsets[last]
    own_friends = friends.targets[friends.offsets[first] : friends.offsets[last]]
    return UserProfile(visits.venues[start:stop], visits.counts[start:stop], visits.last_times[start:stop], own_friends)


@kernel
def _gather(fitted: UserProfiles, live: UserProfiles, users: Indices, live_rows: Indices) -> tuple[Visits, CSR]:
    """Returns the visits and the friends of each query's person, one row after another."""
    visit_offsets, friend_offsets = np.zeros(len(users) + 1, np.int64), np.zeros(len(users) + 1, np.int64)
    for q in range(len(users)):
        profile = profile_of(fitted, live, users[q], live_rows[q])
        visit_offsets[q + 1] = visit_offsets[q] + len(profile.venues)
        friend_offsets[q + 1] = friend_offsets[q] + len(profile.friends)
    total = visit_offsets[-1]
    venues, counts, last_times = np.empty(total, np.int32), np.empty(total, np.int32), np.empty(total)
    friends = np.empty(friend_offsets[-1], np.int32)
    for q in range(len(users)):
        profile = profile_of(fitted, live, users[q], live_rows[q])
        for i in range(len(profile.venues)):
            visit = visit_offsets[q] + i
            venues[visit], counts[visit] = profile.venues[i], profile.counts[i]
            last_times[visit] = profile.last_times[i]
        for i, friend in enumerate(profile.friends):
            friends[friend_offsets[q] + i] = friend
    return Visits(visit_offsets, venues, counts, last_times), CSR(friend_offsets, friends)
