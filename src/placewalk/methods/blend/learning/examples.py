"""Training examples: each training query is answered as it would have been served, in one replay of the log."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from placewalk.arrays import CSR, Floats, Indices, Mask, Offsets, Scores, offsets_of
from placewalk.data.dataset import Dataset, Visits
from placewalk.data.moves import LONGEST_HOP_M
from placewalk.geo import SpatialIndex, fill_within, run_length, runs_near
from placewalk.kernels.compiling import fixed_types, kernel
from placewalk.kernels.ref import Ref, borrow, wrap
from placewalk.methods.blend.candidates import Candidates, find_candidates
from placewalk.methods.blend.log import Log
from placewalk.methods.blend.rows import whole
from placewalk.methods.blend.signals.columns import CONTEXT_COUNT, CONTEXT_NAMES, SIGNAL_COUNT
from placewalk.methods.blend.signals.retrieval import shortlist_size
from placewalk.methods.blend.stats import Stats
from placewalk.methods.blend.tracker import Tracker
from placewalk.parallel.context import Context
from placewalk.query.block import Block

SIGNAL_UNIT = 1 / 24  # Signals are stored in one byte each, as multiples of this.
_QUICK, _SLOW = CONTEXT_NAMES.index("is_quick_pair"), CONTEXT_NAMES.index("is_slow_pair")
_PROGRESS_STEP = 1000


class Examples(NamedTuple):
    """Example e owns the rows from `offsets[e]` to `offsets[e + 1]`. It has none if no label was shortlisted."""

    offsets: Offsets
    context: Scores
    origin_kinds: Indices
    # One entry for each row
    signals: np.ndarray
    kinds: Indices
    is_positive: Mask

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
        return cls(offsets, *(np.concatenate(columns) for columns in list(zip(*parts, strict=True))[1:]))


class _Past(NamedTuple):
    """What a training query's block is made from, besides the statistics."""

    spatial: SpatialIndex
    always_open: Mask  # by venue: it is a candidate even before its first check-in
    friends: CSR
    friends_since: Floats
    queries: np.ndarray


def examples_of(
    dataset: Dataset, log: Log, queries: np.ndarray, context: Context, unseen: Mask | None = None
) -> Examples:
    """Returns one example for each query. The queries must be in the order of their `known`.

    A venue is a candidate from its first check-in on, since the venue table may foretell the future. The check-ins at
    `unseen` venues are withheld instead, as on an area's first day, and those venues are candidates throughout.
    """
    unseen = np.zeros(dataset.venue_count, np.bool_) if unseen is None else unseen
    entries, known = log.entries, queries["known"]
    if unseen.any():
        is_shown = ~unseen[entries["venue"]]
        entries, known = entries[is_shown], offsets_of(is_shown)[known]
    tracker, done = Tracker(dataset, log.has_time_of_day, context.privacy), 0
    past = wrap(_Past(dataset.venues.spatial, unseen, *_dated_friends(dataset), queries))

    has_position = ~np.isnan(queries["lat"])
    room = shortlist_size(True, 0) * has_position.sum() + shortlist_size(False, 0) * (~has_position).sum()
    examples = Examples(
        np.zeros(len(queries) + 1, np.int64),
        np.zeros((len(queries), CONTEXT_COUNT), np.float32),
        np.zeros(len(queries), np.int32),
        np.empty((room, SIGNAL_COUNT), np.uint8),
        np.empty(room, np.int32),
        np.empty(room, np.bool_),
    )
    stats, workspace, stored = tracker.ref, tracker.workspace(), wrap(examples)
    with context.progress("Replaying the past", len(queries)) as advance:
        for q, until in enumerate(known.tolist()):
            if until > done:
                tracker.replay(entries[done:until])
                done = until
            block = _block_of(stats, past, q)
            _store(stored, find_candidates(stats, workspace, block), block, past, q)
            if q % _PROGRESS_STEP == 0:
                advance(min(_PROGRESS_STEP, len(queries) - q))
    used = slice(examples.offsets[-1])
    return Examples(*examples[:3], examples.signals[used], examples.kinds[used], examples.is_positive[used])


def _dated_friends(dataset: Dataset) -> tuple[CSR, Floats]:
    one, other, since = dataset.friendships
    users, friends = np.r_[one, other], np.r_[other, one]
    order = np.lexsort((friends, users))
    offsets = offsets_of(np.bincount(users, minlength=dataset.user_count))
    return CSR(offsets, friends[order]), np.r_[since, since][order]


@fixed_types
@kernel
def _block_of(stats_ref: Ref[Stats], past_ref: Ref[_Past], q: int) -> Ref[Block]:
    stats, past = borrow(stats_ref), borrow(past_ref)
    query = past.queries[q]
    venues, distances = _vicinity(stats, past, query)
    at = query.at if query.at >= 0 and (stats.crowd[query.at].accounts or past.always_open[query.at]) else -1

    own = whole(stats.visits, query.user)
    if query.is_anonymous:
        own = own[:: len(own) // 8 + 1][: 8 * query.has_history].copy()
    visited, eligible = np.empty(len(own), np.int32), np.empty(len(venues), np.bool_)
    for slot, venue in enumerate(venues):
        eligible[slot] = venue != at
    for i, visit in enumerate(own):
        visited[i], slot = visit.venue, np.searchsorted(venues, visit.venue)
        if query.new_only and slot < len(venues) and venues[slot] == visit.venue:
            eligible[slot] = False

    first, stop = past.friends.offsets[query.user], past.friends.offsets[query.user + 1]
    friends, count = np.empty(stop - first, np.int32), 0
    for i in range(first, stop):
        friends[count] = past.friends.targets[i]
        count += not (query.is_anonymous or past.friends_since[i] > stats.clock[0].latest)
    user, no_pairs = -1 if query.is_anonymous else query.user, np.empty(0, np.int64)
    block = Block(
        user=np.full(1, user, np.int32),
        at=np.full(1, at, np.int32),
        lat=np.full(1, query.lat),
        lon=np.full(1, query.lon),
        time=np.full(1, query.time),
        arrive=np.full(1, query.arrive),
        depth=np.zeros(1, np.int32),
        companion=np.zeros(1, np.bool_),
        offsets=np.array([0, len(venues)]),
        venues=venues,
        distance_m=distances,
        eligible=eligible,
        required=no_pairs,
        visits=Visits(np.array([0, len(own)]), visited, np.ones(len(own), np.int32), np.full(len(own), np.nan)),
        visit_pairs=no_pairs,
        friends=CSR(np.array([0, count]), friends),
    )
    return Ref(block)


@kernel
def _vicinity(stats: Stats, past: _Past, query: Any) -> tuple[Indices, Scores]:
    if math.isnan(query.lat):
        count = len(past.always_open)
        venues, distances = np.arange(count).astype(np.int32), np.full(count, np.nan, np.float32)
    else:
        runs = runs_near(past.spatial, query.lat, query.lon, LONGEST_HOP_M)
        venues, distances = np.empty(run_length(runs), np.int32), np.empty(run_length(runs), np.float32)
        count = fill_within(past.spatial.xyz, runs, query.lat, query.lon, LONGEST_HOP_M, venues, distances)
    kept = 0
    for slot in range(count):
        venues[kept], distances[kept] = venues[slot], distances[slot]
        kept += (stats.crowd[venues[slot]].accounts > 0) | past.always_open[venues[slot]]
    return venues[:kept], distances[:kept]


@fixed_types
@kernel
def _store(stored: Ref[Examples], candidates: Ref[Candidates], block: Ref[Block], past: Ref[_Past], q: int) -> None:
    examples, found, venues = borrow(stored), borrow(candidates), borrow(block).venues
    first, size, query, has_positive = examples.offsets[q], found.sizes[0], borrow(past).queries[q], False
    for row in range(size):
        is_positive = False
        for label in query.labels:
            is_positive |= label == venues[found.pairs[row]]
        examples.is_positive[first + row], examples.kinds[first + row] = is_positive, found.kinds[row]
        has_positive |= is_positive
    examples.offsets[q + 1] = first + size * has_positive
    if has_positive:
        values, bytes_ = found.signals[:size].reshape(-1), examples.signals[first : first + size].reshape(-1)
        for i in range(len(values)):
            bytes_[i] = np.uint8(min(values[i] * np.float32(1 / SIGNAL_UNIT) + np.float32(0.5), np.float32(255)))
        for i in range(CONTEXT_COUNT):
            examples.context[q, i] = found.context[0, i]
        examples.context[q, _QUICK], examples.context[q, _SLOW] = query.is_quick_pair, query.is_slow_pair
        examples.origin_kinds[q] = found.origin_kinds[0]
