"""Where the asker's friends go, and the people who share their places."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices, Offsets, Scores, offsets_of, row_numbers
from placewalk.data.dataset import Dataset
from placewalk.kernel import kernel, unsigned
from placewalk.largest import largest
from placewalk.methods.blend.signals.base import (
    Ask,
    Shortlist,
    Signal,
    add_at,
    days_before,
    end_of,
    ln,
    put,
    strongest_per_row,
)
from placewalk.methods.reasons import Reason

SIGNALS = (
    Signal("friends who have been", Reason.FRIENDS, prior=0.1),
    Signal("close friends who have been", Reason.FRIENDS),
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
_MOST_OWN = 256
_MOST_FRIENDS = 100


class Rows(NamedTuple):
    offsets: Offsets
    targets: Indices
    weights: Scores


class People(NamedTuple):
    visitors: Rows  # by venue: the latest ones
    venues: Rows  # by user: the latest ones
    visitor_counts: Indices
    focus: Scores  # by user: 1 / sqrt(their venues)


class Circle(NamedTuple):
    """The people around the asker. The arrays of venues are by slot plus one."""

    alike: Indices  # all whose likeness is not 0
    top_likeness: float
    friends: Scores
    close_friends: Scores
    haunts: Scores  # of the most alike, as shares


def fit(dataset: Dataset) -> People:
    visits = dataset.visits
    user, idle = row_numbers(visits.offsets), days_before(end_of(dataset), visits.last_times)
    weights = ((0.4 + 0.6 * 0.5 ** (idle / 90)) * np.minimum(visits.counts, 16) ** 0.25).astype(np.float32)
    focus = np.diff(visits.offsets) ** -0.5

    def rows(source: Indices, target: Indices, most: int, strength: np.ndarray) -> Rows:
        kept = np.flatnonzero(strongest_per_row(source, strength, most))
        kept = kept[np.argsort(source[kept], kind="stable")]
        return Rows(offsets_of(np.bincount(source[kept])), target[kept], weights[kept])

    return People(
        rows(visits.venues, user, _MOST_VISITORS, weights / np.sqrt(focus[user])),
        rows(user, visits.venues, _MOST_VENUES, weights),
        dataset.venues.visitor_counts,
        focus.astype(np.float32),
    )


def scratch(user_count: int) -> Scores:
    """By user: their likeness to the asker, and their weight if they have been where the asker is."""
    return np.zeros((user_count, 2), np.float32)


@kernel
def gather(people: People, ask: Ask, neighbour_count: int, marks: Scores) -> Circle:
    """Fills `marks`; `disperse` clears it."""
    offsets, visitor = people.visitors.offsets, people.visitors.targets
    own = ask.own[:: len(ask.own) // _MOST_OWN + 1]
    alike, count = np.empty(min(len(own) * _MOST_VISITORS, len(marks)) + 1, np.int32), unsigned(0)
    for venue in own:
        rarity = np.float32((people.visitor_counts[venue] + 2) ** -0.35)
        for entry in range(unsigned(offsets[venue]), unsigned(offsets[venue + 1])):
            user = np.uint32(visitor[entry])
            alike[count] = user
            count += unsigned(marks[user, 0] == 0)
            marks[user, 0] += rarity
    alike, likeness = alike[:count], np.empty(count, np.float32)
    scale, top = np.float32(1 / math.sqrt(max(len(own), 1))), np.float32(1e-6)
    for i, user in enumerate(alike):
        likeness[i] = marks[user, 0] = marks[user, 0] * people.focus[user] * scale * np.float32(user != ask.user)
        top = max(top, likeness[i])
    if ask.at >= 0:
        for user in visitor[offsets[ask.at] : offsets[ask.at + 1]]:
            marks[user, 1] = people.focus[user] * (user != ask.user)

    size = len(ask.venues) + 1
    friends, close, haunts = np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.float32)
    for friend in ask.friends[:: len(ask.friends) // _MOST_FRIENDS + 1]:
        _add_venues(people.venues, ask, friend, 1.0, friends)
        _add_venues(people.venues, ask, friend, (0.1 + marks[friend, 0] / top) * math.sqrt(people.focus[friend]), close)
    neighbours, total = largest(likeness, neighbour_count), 1e-12
    for i in neighbours:
        total += likeness[i] ** 2
    for i in neighbours:
        _add_venues(people.venues, ask, alike[i], likeness[i] ** 2 / total, haunts)
    return Circle(alike, top, friends, close, haunts)


@kernel
def disperse(people: People, circle: Circle, ask: Ask, marks: Scores) -> None:
    for user in circle.alike:
        marks[user, 0] = 0
    if ask.at >= 0:
        for user in people.visitors.targets[people.visitors.offsets[ask.at] : people.visitors.offsets[ask.at + 1]]:
            marks[user, 1] = 0


@kernel
def describe(
    people: People, circle: Circle, marks: Scores, ask: Ask, shortlist: Shortlist, out: Scores, context: Scores
) -> None:
    offsets, visitor, weights = people.visitors
    top = circle.top_likeness
    put(context, 0, (ln(1 + len(ask.friends)), ln(1 + 100 * top)))
    here = offsets[ask.at + 1] - offsets[ask.at] if ask.at >= 0 else 0
    for row, venue in enumerate(shortlist.venues):
        total = cubes = closest = shared = np.float32(0)
        alike = 0
        for entry in range(unsigned(offsets[venue]), unsigned(offsets[venue + 1])):
            user = np.uint32(visitor[entry])
            likeness, weight = marks[user, 0], weights[entry]
            total, cubes = total + weight * likeness, cubes + weight * likeness * likeness * likeness
            closest, shared = max(closest, likeness), shared + weight * marks[user, 1]
            alike += likeness > 0
        slot, seen = shortlist.slots[row] + 1, offsets[venue + 1] - offsets[venue]
        values = (
            ln(1 + circle.friends[slot]),
            ln(1 + 10 * circle.close_friends[slot]),
            ln(1 + 50 * circle.friends[slot] / (people.visitor_counts[venue] + 5)),
            ln(1 + 30 * total / (top * (seen + 5))),
            ln(1 + 30 * cubes / (top**3 * math.sqrt(seen + 5))),
            1.0 * closest / top,
            ln(1 + 50 * circle.haunts[slot]),
            ln(1 + 100 * shared / math.sqrt((seen + 5) * (here + 5))),
        )
        put(out, row, values)
        shortlist.facts[row, Reason.SIMILAR_PEOPLE.value] = alike


@kernel
def _add_venues(venues: Rows, ask: Ask, user: int, weight: float, totals: Scores) -> None:
    add_at(
        totals, ask.slot_after, venues.targets, venues.weights, venues.offsets[user], venues.offsets[user + 1], weight
    )
