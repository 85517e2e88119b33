"""Where the asker's friends go, and the people who share their places."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices, Scores, offsets_of, pair_keys, row_numbers
from placewalk.data.dataset import Dataset
from placewalk.kernels.compiling import f32, kernel, unsigned
from placewalk.kernels.prefetch import prefetch_item
from placewalk.kernels.top_k import top_k
from placewalk.methods.blend.signals.base import (
    Ask,
    Rows,
    Shortlist,
    Signal,
    add_row,
    ln,
    prefetch_rows,
    prefetch_venues,
    put,
)
from placewalk.methods.blend.signals.clock import days_before, end_of
from placewalk.methods.reasons import Reason

SIGNALS = (
    Signal("friends who have been", Reason.FRIENDS, prior=0.1),
    Signal("friends among its visitors", Reason.FRIENDS, prior=0.2),
    Signal("likeness of its visitors", Reason.SIMILAR_PEOPLE, prior=0.05),
    Signal("likeness of its closest visitors", Reason.SIMILAR_PEOPLE),
    Signal("likeness of its closest visitor", Reason.SIMILAR_PEOPLE),
    Signal("haunt of the most alike", Reason.SIMILAR_PEOPLE),
    Signal("visitors shared with here"),
)
CONTEXT = ("friends", "likeness of the most alike")
# Caps keep a query's cost flat in a crowded city, and for people with very many venues or friends.
_MOST_VISITORS = 256
_MOST_VENUES = 300


class People(NamedTuple):
    visitors: Rows  # by venue: the most telling first, like the next
    venues: Rows  # by user
    visitor_counts: Indices
    rarity: Scores  # by venue: how much it says that two people share it
    focus: Scores  # by user: 1 / sqrt(their venues)


class Circle(NamedTuple):
    """The people around the asker. The arrays of venues are by slot plus one."""

    breadth: int
    alike: Indices  # all whose likeness is not 0
    top_likeness: float
    friends: Scores  # weighted by their likeness
    haunts: Scores  # of the most alike, as shares


def fit(dataset: Dataset) -> People:
    visits = dataset.visits
    user, inactive = row_numbers(visits.offsets), days_before(end_of(dataset), visits.last_times)
    weights = ((0.4 + 0.6 * 0.5 ** (inactive / 90)) * np.minimum(visits.counts, 16) ** 0.25).astype(np.float32)
    focus = np.diff(visits.offsets) ** -0.5

    def strongest_first(source: Indices, target: Indices, most: int, strength: np.ndarray) -> Rows:
        weakness = np.iinfo(np.int32).max - strength.astype(np.float32).view(np.int32)  # floats sort as their bits
        order, lengths = np.argsort(pair_keys(source, weakness), kind="stable"), np.bincount(source)
        kept = order[np.arange(len(order)) - np.repeat(offsets_of(lengths)[:-1], lengths) < most]
        return Rows(offsets_of(np.minimum(lengths, most)), target[kept], weights[kept])

    return People(
        strongest_first(visits.venues, user, _MOST_VISITORS, weights / np.sqrt(focus[user])),
        strongest_first(user, visits.venues, _MOST_VENUES, weights),
        dataset.venues.visitor_counts,
        ((dataset.venues.visitor_counts + 2) ** -0.35).astype(np.float32),
        focus.astype(np.float32),
    )


def scratch(people: People) -> Scores:
    """By user, in one cache line: their likeness to the asker, their weight if they have been here, and their focus."""
    marks = np.zeros((len(people.focus), 4), np.float32)
    marks[:, 2] = people.focus
    return marks


@kernel
def gather(people: People, ask: Ask, breadth: int, marks: Scores) -> Circle:
    """Looks at `breadth` visitors of each venue. Fills `marks`, which `disperse` clears."""
    offsets, visitor = people.visitors.offsets, people.visitors.targets
    own = ask.own[:: len(ask.own) // breadth + 1]
    circle = ask.friends[:: len(ask.friends) // breadth + 1]
    prefetch_rows(people.visitors, own, breadth)
    prefetch_rows(people.venues, circle, 2 * breadth)
    _prefetch_marks(people.visitors, own, breadth, marks)
    alike, count = np.empty(min(len(own) * breadth, len(marks)) + 1, np.int32), unsigned(0)
    for venue in own:
        rarity = people.rarity[venue]
        for entry in range(unsigned(offsets[venue]), unsigned(min(offsets[venue + 1], offsets[venue] + breadth))):
            user = np.uint32(visitor[entry])
            alike[count] = user
            count += unsigned(marks[user, 0] == 0)
            marks[user, 0] += rarity
    alike, likeness = alike[:count], np.empty(count, np.float32)
    scale, top = f32(1 / math.sqrt(max(len(own), 1))), f32(1e-6)
    for i, other in enumerate(alike):
        likeness[i] = marks[other, 0] = marks[other, 0] * marks[other, 2] * scale * f32(other != ask.user)
        top = max(top, likeness[i])
    if ask.at >= 0:
        for user in visitor[offsets[ask.at] : offsets[ask.at + 1]]:
            marks[user, 1] = marks[user, 2] * (user != ask.user)

    size = len(ask.venues) + 1
    friends, haunts = np.zeros(size, np.float32), np.zeros(size, np.float32)
    venues, slot_after, depth = people.venues, ask.slot_after, 2 * breadth
    for friend in circle:
        add_row(
            friends, slot_after, venues, friend, depth, (0.3 + marks[friend, 0] / top) * math.sqrt(marks[friend, 2])
        )
    neighbours, total = top_k(likeness, breadth // 2), 1e-12
    for i in neighbours:
        total += likeness[i] ** 2
        prefetch_rows(venues, alike[i : i + 1], depth)
    for i in neighbours:
        add_row(haunts, slot_after, venues, alike[i], depth, likeness[i] ** 2 / total)
    return Circle(breadth, alike, top, friends, haunts)


@kernel(allocates=False)
def disperse(people: People, circle: Circle, ask: Ask, marks: Scores) -> None:
    for user in circle.alike:
        marks[user, 0] = 0
    if ask.at >= 0:
        for user in people.visitors.targets[people.visitors.offsets[ask.at] : people.visitors.offsets[ask.at + 1]]:
            marks[user, 1] = 0


@kernel(allocates=False)
def describe(
    people: People, circle: Circle, marks: Scores, ask: Ask, shortlist: Shortlist, out: Scores, context: Scores
) -> None:
    offsets, visitor, weights = people.visitors
    top = circle.top_likeness
    prefetch_rows(people.visitors, shortlist.venues, circle.breadth)
    prefetch_venues(people.visitor_counts, shortlist.venues)
    _prefetch_marks(people.visitors, shortlist.venues, circle.breadth, marks)
    put(context, 0, (ln(1 + len(ask.friends)), ln(1 + 100 * top)))
    here = offsets[ask.at + 1] - offsets[ask.at] if ask.at >= 0 else 0
    for row, venue in enumerate(shortlist.venues):
        total = cubes = closest = shared = f32(0)
        alike, seen = 0, min(offsets[venue + 1] - offsets[venue], circle.breadth)
        for entry in range(unsigned(offsets[venue]), unsigned(offsets[venue] + seen)):
            user = np.uint32(visitor[entry])
            likeness, weight = marks[user, 0], weights[entry]
            total, cubes = total + weight * likeness, cubes + weight * likeness * likeness * likeness
            closest, shared = max(closest, likeness), shared + weight * marks[user, 1]
            alike += likeness > 0
        slot = shortlist.slots[row] + 1
        values = (
            ln(1 + 10 * circle.friends[slot]),
            ln(1 + 250 * circle.friends[slot] / (people.visitor_counts[venue] + 5)),
            ln(1 + 30 * total / (top * (seen + 5))),
            ln(1 + 30 * cubes / (top**3 * math.sqrt(seen + 5))),
            1.0 * closest / top,
            ln(1 + 50 * circle.haunts[slot]),
            ln(1 + 100 * shared / math.sqrt((seen + 5) * (here + 5))),
        )
        put(out, row, values)
        shortlist.facts[row, Reason.SIMILAR_PEOPLE.value] = alike


@kernel(allocates=False)
def _prefetch_marks(visitors: Rows, venues: Indices, most: int, marks: Scores) -> None:
    offsets, users, _ = visitors
    for venue in venues:
        for user in users[offsets[venue] : min(offsets[venue + 1], offsets[venue] + most)]:
            prefetch_item(marks, user * marks.shape[1])
