"""From a block of queries to their shortlists, with every signal computed. Serving and training both use this."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices, Offsets, Scores
from placewalk.data.standing import DAY_S
from placewalk.kernels.compiling import f32, fixed_types, kernel, signed
from placewalk.kernels.matmul import padded
from placewalk.kernels.prefetch import prefetch_item
from placewalk.kernels.ref import Ref, borrow
from placewalk.methods.blend.clock import UNDATED, local_time, stamp_of
from placewalk.methods.blend.rows import latest
from placewalk.methods.blend.signals import crowd, habit, hours, kinds, people, place, query, retrieval, sequence
from placewalk.methods.blend.signals.columns import CONTEXT_COUNT, CONTEXT_RECORD, SIGNAL_COUNT, SIGNAL_RECORD
from placewalk.methods.blend.signals.query import QueryView, Shortlist, Workspace, ln
from placewalk.methods.blend.stats import Stats, clear, metres_between
from placewalk.methods.reasons import Reason
from placewalk.query.block import Block

_REASON_COUNT = len(Reason)
_OWN_CHECKINS = 512  # Only so many of a user's latest check-ins are read one by one. Their totals count them all.
_STILL_THERE_M = 200  # Someone who asks this close to their last check-in is taken to be leaving it.
_NOWHERE = -2


class Candidates(NamedTuple):
    """A block's shortlists. Query q owns `sizes[q]` rows from `offsets[q]`, and padding after them."""

    pair_offsets: Offsets  # the block's
    retrieval_scores: Scores  # by pair of the block
    # One entry for each query
    offsets: Offsets
    sizes: Indices
    context: Scores
    origin_kinds: Indices
    # One entry for each row
    pairs: Offsets  # ascending within a query
    kinds: Indices
    signals: Scores
    facts: Indices
    log_priors: Scores  # added to the network's scores


@fixed_types
@kernel
def find_candidates(stats_ref: Ref[Stats], workspace_ref: Ref[Workspace], block_ref: Ref[Block]) -> Ref[Candidates]:
    """Shortlists the eligible venues of each query, and computes their signals."""
    stats, workspace, block = borrow(stats_ref), borrow(workspace_ref), borrow(block_ref)
    count, room = len(block.user), padded(len(block.required)) + 4 * len(block.user) * (len(block.required) > 0)
    for q in range(count):
        size = retrieval.shortlist_size(not math.isnan(block.lat[q]), block.depth[q])
        room += padded(min(size, block.offsets[q + 1] - block.offsets[q]))
    signals, contexts = np.zeros(room, SIGNAL_RECORD), np.zeros(count, CONTEXT_RECORD)
    found = Candidates(
        block.offsets.copy(),
        np.empty(len(block.venues), np.float32),
        np.zeros(count + 1, np.int64),
        np.zeros(count, np.int32),
        contexts.view(np.float32).reshape(count, CONTEXT_COUNT),
        np.zeros(count, np.int32),
        np.empty(room, np.int64),
        np.zeros(room, np.int32),
        signals.view(np.float32).reshape(room, SIGNAL_COUNT),
        np.zeros((room, _REASON_COUNT), np.int32),
        np.zeros(room, np.float32),
    )
    _fill(stats, workspace, block, found, signals, contexts)
    return Ref(found)


@kernel(allocates=False)
def _fill(
    stats: Stats, workspace: Workspace, block: Block, found: Candidates, signals: np.ndarray, contexts: np.ndarray
) -> None:
    """`signals` and `contexts` are the same memory as those of `found`, seen as records."""
    next_required = 0
    for q in range(len(block.user)):
        start, stop, first = block.offsets[q], block.offsets[q + 1], found.offsets[q]
        found.offsets[q + 1] = first
        if start == stop:
            continue
        vicinity = block.venues[start:stop]
        for slot in range(len(vicinity)):
            workspace.slot_plus_one[np.uint32(vicinity[slot])] = slot + 1
        view, context, scores = _view_of(stats, workspace, block, q), contexts[q], found.retrieval_scores[start:stop]
        is_voter = 0 <= view.user < len(stats.users) and stats.users[view.user].standing >= 1
        is_on_the_move = view.origin >= 0 or (view.has_position and (view.at >= 0 or not math.isnan(view.time)))
        config = retrieval.config_for(view.has_position, is_on_the_move)

        touched = sequence.gather(stats, view, workspace, 0, context)
        touched = people.gather_friends(stats, view, workspace, touched, context)
        touched = people.gather_neighbours(stats, view, workspace, touched, is_voter, config.neighbour_count, context)
        retrieval.score_by_crowd(stats, view, config, scores, context)
        retrieval.add_support(stats, view, config, workspace, touched, scores)

        first_required = next_required
        while next_required < len(block.required) and block.required[next_required] < stop:
            next_required += 1
        required = block.required[first_required:next_required]
        size = retrieval.shortlist_size(view.has_position, block.depth[q])
        size = retrieval.choose(workspace, scores, block.eligible[start:stop], required, start, size)
        slots, venues = workspace.shortlist_slots[:size], workspace.shortlist_venues[:size]
        for row, slot in enumerate(slots):
            venues[row], workspace.row_plus_one[slot + 1] = view.venues[slot], row + 1
            found.pairs[first + row], found.kinds[first + row] = start + slot, stats.venues[venues[row]].kind
            hours.prefetch(stats, view, venues[row])
            prefetch_item(stats.crowd, venues[row])
        shortlist = Shortlist(slots, venues, signals[first:], found.facts[first:])

        query.compute(stats, view, context)
        retrieval.compute(scores, shortlist)
        place.compute(stats, view, workspace, shortlist, is_voter, context)
        crowd.compute(stats, view, shortlist, context)
        habit.compute(stats, view, workspace, shortlist, context)
        hours.compute(stats, view, shortlist)
        kinds.compute(stats, view, workspace, shortlist)
        sequence.compute(workspace, shortlist)
        people.compute(workspace, shortlist, context)
        crowd.set_log_priors(stats, shortlist, context, found.log_priors[first:])
        _take_logs(signals[first : first + size].view(np.float32))
        _take_logs(found.context[q])
        context.constant = 1

        found.sizes[q], found.offsets[q + 1] = size, first + padded(size)
        found.origin_kinds[q] = stats.venues[view.origin].kind if view.origin >= 0 else 0
        for support in workspace.support[1 : touched + 1]:
            workspace.entry_of[support.slot_plus_one] = 0
            clear(support)
        for slot in slots:
            workspace.row_plus_one[slot + 1] = 0
        for slot in range(len(vicinity)):
            workspace.slot_plus_one[np.uint32(vicinity[slot])] = 0


@kernel(allocates=False)
def _take_logs(values: Scores) -> None:
    # What an erasure leaves of a sum can be a rounding error below zero.
    for i in range(len(values)):
        values[i] = ln(f32(1) + (values[i] if values[i] > 0 else f32(0)))


@kernel(allocates=False)
def _view_of(stats: Stats, workspace: Workspace, block: Block, q: int) -> QueryView:
    clock, user, at = stats.clock[0], signed(block.user[q]), signed(block.at[q])
    # A companion's recent check-ins must not count, so they are known only by the block's visits.
    has_log = 0 <= user < len(stats.users) and not block.companion[q]
    checkins = latest(stats.checkins, user if has_log else 0, _OWN_CHECKINS * has_log)
    logged = latest(stats.visits, user if has_log else 0, 2**31 * has_log)
    visits = workspace.visits[: _merge_visits(stats, block, q, logged, workspace.visits)]
    time, arrive = (block.time[q], block.arrive[q]) if stats.city[0].has_time_of_day else (np.nan, np.nan)
    staleness = (time - clock.latest) / DAY_S if time > clock.latest else 0.0

    pairs, has_position = slice(block.offsets[q], block.offsets[q + 1]), not math.isnan(block.lat[q])
    venues, distances = block.venues[pairs], block.distance_m[pairs]
    origin, previous, previous_age, centre = _whereabouts(stats, checkins, visits, at, time)
    if at < 0 and has_position and origin >= 0:
        slot = signed(workspace.slot_plus_one[origin]) - 1
        if not (slot >= 0 and distances[slot] < _STILL_THERE_M):
            origin, previous, previous_age, _ = _whereabouts(stats, checkins, visits, _NOWHERE, time)
    if not has_position and centre >= 0:
        distances = workspace.distance_m[: len(venues)]
        for slot, venue in enumerate(venues):
            distances[slot] = metres_between(stats.venues[np.uint32(venue)], stats.venues[centre])

    zone = stats.venues[centre if centre >= 0 and not has_position else venues[len(venues) // 2]].zone
    arrival = time + hours.USUAL_LEAD_S if math.isnan(arrive) else arrive
    quarter, (arrival_quarter, weekday) = local_time(stats.zones, zone, time)[0], local_time(stats.zones, zone, arrival)
    has_distance = has_position or centre >= 0
    return QueryView(
        user=user,
        at=at,
        origin=origin,
        previous=previous,
        previous_age=previous_age,
        has_position=has_position,
        has_distance=has_distance,
        time=time,
        arrive=arrive,
        staleness=staleness,
        now=clock.now,
        quarter=quarter,
        arrival_quarter=arrival_quarter,
        weekday=weekday,
        zone=zone,
        venues=venues,
        distance_m=distances,
        checkins=checkins,
        visits=visits,
        friends=block.friends.targets[block.friends.offsets[q] : block.friends.offsets[q + 1]],
    )


@kernel(allocates=False)
def _whereabouts(
    stats: Stats, checkins: np.ndarray, visits: np.ndarray, at: int, time: float
) -> tuple[int, int, float, int]:
    """Returns the venue that the user is leaving, the one before it and its age, and where to measure distances from.

    With no `at`, the user is leaving their last check-in of the past day, unless they are known to be _NOWHERE near it.
    """
    origin, previous, previous_age = at if at >= 0 and not stats.sensitive[at] else -1, -1, 0.0
    for back in range(1, min(len(checkins), 8) + 1):
        checkin = checkins[-back]
        age = (time - checkin.time) / DAY_S
        if not 0 <= age < 1:
            break
        if back == 1 and at == -1:
            origin = checkin.venue
        elif checkin.venue != origin:
            previous, previous_age = checkin.venue, age
            break
    centre, most_visits = origin, 0
    if centre < 0:
        for visit in visits:
            if visit.count > most_visits and query.is_evidence(stats, visit.venue, 0):
                centre, most_visits = visit.venue, visit.count
    return origin, previous, previous_age, centre


@kernel(allocates=False)
def _merge_visits(stats: Stats, block: Block, q: int, logged: np.ndarray, merged: np.ndarray) -> int:
    """Writes the user's visits in the log and any more that the block has, such as `history`. Returns their number."""
    given, i, count = block.visits, 0, 0
    for entry in range(given.offsets[q], given.offsets[q + 1] + 1):
        venue = given.venues[entry] if entry < given.offsets[q + 1] else 2**31
        while i < len(logged) and logged[i].venue <= venue:
            merged[count] = logged[i]
            count, i = count + 1, i + 1
        if venue == 2**31:
            break
        if count == 0 or merged[count - 1].venue != venue:
            visit, count = merged[count], count + 1
            stamp = stamp_of(stats.clock[0], given.last_times[entry])
            visit.venue, visit.count, visit.last = venue, 0, stats.clock[0].now - 30 if stamp == UNDATED else stamp
        merged[count - 1].count = max(merged[count - 1].count, given.counts[entry])
    return count
