"""The cheap pass over a whole vicinity, and the full signals of the few venues that it picks."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices, Offsets, Scores
from placewalk.data.dataset import Dataset
from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.matmul import padded
from placewalk.kernels.ref import Ref, wrap
from placewalk.kernels.top_k import top_k
from placewalk.methods.blend.signals import people, sequence
from placewalk.methods.blend.signals.base import Ask, Shortlist
from placewalk.methods.blend.signals.families import CONTEXT_COUNT, SIGNAL_COUNT, Tables, describe
from placewalk.methods.reasons import Reason
from placewalk.query.block import Block

# The occasions. Each has its own network, since distance means something else in each.
NEXT_STOP, AREA, ANYWHERE = range(3)
_REASON_COUNT = len(Reason)


class Plan(NamedTuple):
    """How an occasion's shortlist is drawn. The weights are relative to that of the crowd's draw."""

    new_venues: int
    own_venues: int
    breadth: int  # of the search for similar people
    softening_m: float
    from_here: float
    from_near: float
    friends: float
    haunts: float


PLANS = (
    Plan(64, 16, 32, 60.0, 0.7, 0.4, 0.1, 0.3),
    Plan(64, 24, 96, 300.0, 0.0, 0.1, 0.2, 0.6),
    Plan(160, 32, 256, 1.0, 0.0, 0.0, 2.0, 10.0),
)


class Desk(NamedTuple):
    """What one thread works with: the tables, and world-sized scratch that each query leaves clean."""

    tables: Tables
    slot_after: np.ndarray
    marks: Scores


def desk_for(dataset: Dataset, tables: Tables) -> Ref[Desk]:
    return wrap(Desk(tables, np.zeros(dataset.venue_count, np.uint32), people.scratch(tables.people)))


class Described(NamedTuple):
    """A block's shortlists. Query q owns the rows from `offsets[q]`: its new venues, its own, then padding."""

    block: Block
    rough: Scores  # by pair of the block: the cheap score
    # One entry a query
    occasions: Indices
    offsets: Offsets
    sizes: Indices
    new_counts: Indices
    context: Scores
    # One entry a row
    pairs: Offsets  # -1 for padding
    signals: Scores
    facts: Indices


@kernel
def describe_block(desk: Ref[Desk], block: Block) -> Ref[Described]:
    """Own and new venues have a quota each, so a shortlist serves every filter and depends on none."""
    count, (tables, slot_after, marks) = len(block.user), desk.contents
    occasions, room = np.empty(count, np.int32), 0
    for q in range(count):
        in_motion = tables.tells_hours[0] and (block.at[q] >= 0 or not math.isnan(block.time[q]))
        occasions[q] = ANYWHERE if math.isnan(block.lat[q]) else NEXT_STOP if in_motion else AREA
        plan = PLANS[occasions[q]]
        room += padded(min(plan.new_venues + plan.own_venues, block.offsets[q + 1] - block.offsets[q]))
    rough, context = np.empty(len(block.venues), np.float32), np.zeros((count, CONTEXT_COUNT), np.float32)
    offsets, sizes, new_counts = np.zeros(count + 1, np.int64), np.zeros(count, np.int32), np.zeros(count, np.int32)
    pairs, signals = np.full(room, -1), np.zeros((room, SIGNAL_COUNT), np.float32)
    facts = np.zeros((room, _REASON_COUNT), np.int32)

    for q in range(count):
        ask, plan, first = _ask(block, q, slot_after, tables.tells_hours[0]), PLANS[occasions[q]], offsets[q]
        cheap = rough[block.offsets[q] : block.offsets[q + 1]]
        for slot, venue in enumerate(ask.venues):
            slot_after[np.uint32(venue)] = slot + 1
        flow, circle = sequence.flows(tables.sequence, ask), people.gather(tables.people, ask, plan.breadth, marks)
        _score_roughly(tables.crowd.draw, flow, circle, ask, plan, cheap)
        shortlist, new_counts[q] = _pick(ask, plan, cheap, facts[first:])
        describe(tables, flow, circle, marks, ask, shortlist, signals[first:], context[q:])
        people.disperse(tables.people, circle, ask, marks)
        for venue in ask.venues:
            slot_after[np.uint32(venue)] = 0
        for row, slot in enumerate(shortlist.slots):
            pairs[first + row] = block.offsets[q] + slot
        sizes[q], offsets[q + 1] = len(shortlist.slots), first + padded(len(shortlist.slots))
    return Ref(Described(block, rough, occasions, offsets, sizes, new_counts, context, pairs, signals, facts))


@kernel
def _ask(block: Block, q: int, slot_after: np.ndarray, tells_hours: bool) -> Ask:
    visits, friends = block.visits, block.friends
    pairs, own = slice(block.offsets[q], block.offsets[q + 1]), slice(visits.offsets[q], visits.offsets[q + 1])
    return Ask(
        block.user[q],
        block.at[q],
        block.lon[q],
        block.time[q] if tells_hours else np.nan,
        block.venues[pairs],
        block.distance_m[pairs],
        slot_after,
        visits.venues[own],
        visits.counts[own],
        visits.last_times[own],
        friends.targets[friends.offsets[q] : friends.offsets[q + 1]],
    )


@kernel
def _closeness(metres: float, softening_m: float) -> float:
    return f32(1) if math.isnan(metres) else f32(softening_m) / (metres + f32(softening_m))


@kernel(allocates=False)
def _score_roughly(
    draw: Scores, flow: sequence.Flows, circle: people.Circle, ask: Ask, plan: Plan, rough: Scores
) -> None:
    """A mixture of where the crowd, friends and similar people go, each by closeness, and of where people go next."""
    venues, distances = ask.venues, ask.distances
    friends, haunts, here, near = circle.friends[1:], circle.haunts[1:], flow.from_here[1:], flow.from_near[1:]
    crowd_total = friends_total = haunts_total = f32(0)
    for slot in range(len(venues)):
        rough[slot] = draw[np.uint32(venues[slot])]
    for slot in range(len(venues)):
        closeness = _closeness(distances[slot], plan.softening_m)
        crowd_total += rough[slot] * closeness
        friends_total += friends[slot] * closeness
        haunts_total += haunts[slot] * closeness
    by_friends, by_haunts = (
        f32(plan.friends / (friends_total + 0.3)),
        f32(plan.haunts / (haunts_total + 0.1)),
    )
    by_crowd, by_here, by_near = f32(1 / crowd_total), f32(plan.from_here), f32(plan.from_near)
    for slot in range(len(venues)):
        liked = by_crowd * rough[slot] + by_friends * friends[slot] + by_haunts * haunts[slot]
        rough[slot] = (
            liked * _closeness(distances[slot], plan.softening_m) + by_here * here[slot] + by_near * near[slot]
        )


@kernel
def _pick(ask: Ask, plan: Plan, rough: Scores, facts: Indices) -> tuple[Shortlist, int]:
    new, own = rough.copy(), np.zeros(len(ask.own), np.float32)
    if ask.at >= 0 and ask.slot_after[ask.at]:
        new[ask.slot_after[ask.at] - 1] = 0
    for i, venue in enumerate(ask.own):
        slot = np.int64(ask.slot_after[venue]) - 1
        if slot >= 0 and venue != ask.at:
            rough[slot] += 0.02 * ask.own_counts[i] * _closeness(ask.distances[slot], 3 * plan.softening_m)
            own[i], new[slot] = rough[slot], 0
    new_slots, own_entries = top_k(new, plan.new_venues), top_k(own, plan.own_venues)
    size = len(new_slots) + len(own_entries)
    slots, venues, row_of = np.empty(size, np.int32), np.empty(size, np.int32), np.full(len(rough) + 1, -1, np.int32)
    for row in range(size):
        is_new = row < len(new_slots)
        slots[row] = (
            new_slots[row] if is_new else np.int32(ask.slot_after[ask.own[own_entries[row - len(new_slots)]]]) - 1
        )
        venues[row], row_of[slots[row] + 1] = ask.venues[slots[row]], row
    return Shortlist(slots, venues, row_of, facts), len(new_slots)
