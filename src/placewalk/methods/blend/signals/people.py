"""The venues of the user's friends, and of neighbours: the people who share most of the user's places."""

from typing import Any

import numpy as np

from placewalk.kernels.compiling import f32, kernel, unsigned
from placewalk.kernels.top_k import top_k
from placewalk.methods.blend.rows import latest, prefetch, whole
from placewalk.methods.blend.signals.query import (
    QueryView,
    Shortlist,
    Workspace,
    fading,
    is_evidence,
    support_of,
    touch,
)
from placewalk.methods.blend.stats import Stats
from placewalk.methods.reasons import Reason

SIGNALS = {
    **dict.fromkeys(("friends", "friends_lately", "close_friends"), Reason.FRIENDS),
    **dict.fromkeys(
        ("neighbours", "neighbours_lately", "close_neighbours", "loyal_neighbours", "neighbour_count"),
        Reason.SIMILAR_PEOPLE,
    ),
    "covisits": None,
}
CONTEXT = ("friend_count", "similarity")

DELAY_DAYS = 1.0  # With privacy on, a visit counts as a particular person's only once it is this old.
_MOST_FRIENDS = 200


@kernel(allocates=False)
def _visible_until(stats: Stats) -> float:
    return f32(stats.clock[0].confirmed - DELAY_DAYS if stats.city[0].privacy else 1e9)


@kernel(inline="always")
def _within_vicinity(visits: np.ndarray, query: QueryView) -> np.ndarray:
    """Returns the visits from the vicinity's first venue to its last."""
    return visits[first_from(visits, query.venues[0]) : first_from(visits, query.venues[-1] + 1)]


@kernel(allocates=False)
def first_from(visits: np.ndarray, venue: int) -> int:
    """Returns how many of the visits are to venues of a lower index."""
    low, size = 0, len(visits)
    while size > 0:
        half = size >> 1
        is_lower = visits[np.uint64(low + half)].venue < venue
        low += (size - half) * is_lower
        size = half
    return low


@kernel(allocates=False)
def gather_friends(stats: Stats, query: QueryView, workspace: Workspace, touched: int, context: Any) -> int:
    """Adds the friends' visits to the workspace's support, and returns how many entries are in use."""
    until = _visible_until(stats)
    for friend in query.friends[:_MOST_FRIENDS]:
        if friend >= len(stats.users):  # This friend has never checked in.
            continue
        visits, seen = _within_vicinity(whole(stats.visits, friend), query), 0
        for visit in visits:
            venue = visit.venue
            is_visible = (min(visit.last, visit.before_last) <= until) & (not stats.sensitive[venue])
            seen += is_visible & (workspace.slot_plus_one[venue] > 0)
        context.friend_count += seen > 0
        focus = f32(1) / np.sqrt(f32(seen + 3))
        for visit in visits:
            stamp = visit.last if visit.last <= until else visit.before_last
            if stamp <= until:
                support, touched = touch(workspace, visit.venue, touched)
                support.friends += f32(1)
                support.friends_lately += fading(query.now - stamp, 20)
                support.close_friends += focus
    return touched


@kernel(allocates=False)
def gather_neighbours(
    stats: Stats, query: QueryView, workspace: Workspace, touched: int, own_people: int, breadth: int, context: Any
) -> int:
    """Adds the visits of `breadth` neighbours to the workspace's support, and returns how many entries are in use."""
    weights = workspace.values[: len(query.visits)]
    for i, visit in enumerate(query.visits):
        rarity = f32(1) / np.sqrt(f32(stats.crowd[visit.venue].accounts + 3))
        attachment = (f32(0.5) + fading(query.now - visit.last, 40)) * np.sqrt(np.sqrt(f32(min(visit.count, 4))))
        weights[i] = rarity * attachment * is_evidence(stats, visit.venue, own_people)

    until, similarity, covisitor = _visible_until(stats), workspace.similarity, workspace.covisitor
    sources, depth = top_k(weights, breadth, workspace.top_k_room), 32 + breadth
    found, count = workspace.indices, 0
    for i in sources:
        prefetch(stats.visitors, query.visits[i].venue, depth)
    for i in sources:
        for visitor in latest(stats.visitors, query.visits[i].venue, depth):
            user = visitor.user
            found[unsigned(count)] = user
            count += (similarity[user] == 0) & (visitor.stamp <= until)
            similarity[user] += weights[i] * (visitor.stamp <= until)
    if query.origin >= 0 and is_evidence(stats, query.origin, own_people):
        rarity = f32(1) / np.sqrt(f32(stats.crowd[query.origin].accounts + 3))
        for visitor in latest(stats.visitors, query.origin, 2 * depth):
            if visitor.stamp <= until:
                found[unsigned(count)] = visitor.user
                count += similarity[visitor.user] == 0
                similarity[visitor.user] += rarity
                covisitor[visitor.user] = 1

    likeness = workspace.values[:count]
    for i, user in enumerate(found[:count]):
        other = stats.users[user]
        likeness[i] = similarity[user] * max(other.standing, f32(0.3)) / np.sqrt(f32(other.venue_count + 5))
        likeness[i] *= user != query.user
    neighbours, greatest = top_k(likeness, breadth, workspace.top_k_room), f32(1e-6)
    for i in neighbours:
        greatest = max(greatest, likeness[i])
        prefetch(stats.visits, found[i], 64)
    sharpness = f32(1) / (greatest * np.sqrt(greatest))
    for i in neighbours:
        user, weight = found[i], likeness[i]
        is_established, shares_origin = f32(stats.users[user].standing >= 1), covisitor[user]
        weight *= np.sqrt(weight)
        context.similarity += 10 * weight
        for visit in _within_vicinity(whole(stats.visits, user), query):
            stamp = visit.last if visit.last <= until else visit.before_last
            if stamp <= until:
                support, touched = touch(workspace, visit.venue, touched)
                support.neighbours += weight
                support.neighbours_lately += weight * fading(query.now - stamp, 20)
                support.close_neighbours += weight * weight * sharpness
                support.loyal_neighbours += weight * (visit.count > 1)
                support.covisits += weight * shares_origin
                support.neighbour_count += is_established
    for user in found[:count]:
        similarity[user] = covisitor[user] = 0
    return touched


@kernel(allocates=False)
def screen(support: Any, least_people: int) -> None:
    """Clears the neighbours' support for a venue if too few of them stand behind it."""
    is_enough = f32(support.neighbour_count >= least_people)
    support.neighbours *= is_enough
    support.neighbours_lately *= is_enough
    support.close_neighbours *= is_enough
    support.loyal_neighbours *= is_enough
    support.covisits *= is_enough
    support.neighbour_count *= is_enough


@kernel(allocates=False)
def compute(workspace: Workspace, shortlist: Shortlist, context: Any) -> None:
    """Fills in the screened support of friends and neighbours for each shortlisted venue."""
    scale = 1000 / (context.similarity + 1)
    for row, slot in enumerate(shortlist.slots):
        support, signals = support_of(workspace, slot), shortlist.signals[row]
        signals.friends, signals.friends_lately = support.friends, 4 * support.friends_lately
        signals.close_friends = 5 * support.close_friends
        signals.neighbours, signals.neighbours_lately = (
            scale * support.neighbours,
            3 * scale * support.neighbours_lately,
        )
        signals.close_neighbours = 3 * scale * support.close_neighbours
        signals.loyal_neighbours = 3 * scale * support.loyal_neighbours
        signals.covisits, signals.neighbour_count = scale * support.covisits, support.neighbour_count
        shortlist.facts[row, Reason.FRIENDS.value] = support.friends
        shortlist.facts[row, Reason.SIMILAR_PEOPLE.value] = support.neighbour_count
