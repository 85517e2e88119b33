"""Where other people went from the origin, from venues near the position, and from the user's previous stop."""

from typing import Any

import numpy as np

from placewalk.data.dataset import Checkins
from placewalk.data.standing import DAY_S
from placewalk.kernels.compiling import f32, kernel, unsigned
from placewalk.kernels.top_k import places_between, top_k
from placewalk.methods.blend.rows import append, latest, prefetch, whole
from placewalk.methods.blend.signals.query import (
    SAME_PART_OF_DAY,
    SESSION_DAYS,
    QueryView,
    Shortlist,
    Workspace,
    fading,
    is_evidence,
    quarters_apart,
    support_of,
    touch,
)
from placewalk.methods.blend.stats import Stats, record
from placewalk.methods.reasons import Reason

SIGNALS = {
    **dict.fromkeys(("moves", "moves_at_hour", "moves_lately", "next_stops", "move_people"), Reason.NEXT_STOP),
    **dict.fromkeys(("later_stops", "earlier_stops", "near_moves", "near_moves_at_hour", "after_previous")),
}
CONTEXT = ("origin_links", "near_links")

# A link joins two check-ins of one outing. It is kept in the row of one venue, and names the other as its target.
LINK = record(user="u4", target="u4", stamp="f4", quarter="i2", type="u1", weight="u1")
LINKS_A_CHECKIN = 3
_MOVE, _NEXT, _LATER, _BACK = range(4)
_FULL_WEIGHT = 255
_LEAST_STANDING = f32(0.3)  # Once established people stand behind a link, a visitor's own move adds to it.
_ORIGIN_LINKS, _TRAIL_LINKS, _NEAR_LINKS = 768, 192, 640
_NEAR_VENUES, _NEAR_M = 12, f32(300)


def link_counts(checkins: Checkins, venue_count: int) -> np.ndarray:
    """Returns about how many links `update` will keep in each venue's row, for reserving room."""
    user, venue, time = checkins.user, checkins.venue, checkins.time
    sources = []
    for back in (1, 2):
        is_linked = (time[back:] - time[:-back] < SESSION_DAYS * DAY_S) & (user[back:] == user[:-back])
        sources += [venue[:-back][is_linked], venue[back:][is_linked & (back == 1)]]
    return np.bincount(np.concatenate(sources), minlength=venue_count)


@kernel(allocates=False)
def update(stats: Stats, user: int) -> None:
    """Links the user's latest check-in to the two before it."""
    checkins = latest(stats.checkins, user, 3)
    checkin = checkins[-1]
    for back in range(1, len(checkins)):
        before = checkins[-1 - back]
        if not 0 <= checkin.time - before.time < SESSION_DAYS * DAY_S or not stats.city[0].has_time_of_day:
            return
        if before.venue != checkin.venue:
            link_type = _LATER if back > 1 else _MOVE if checkin.hop_m >= 0 else _NEXT
            _link(stats, user, before, checkin, link_type)
            if back == 1:
                _link(stats, user, checkin, before, _BACK)


@kernel(allocates=False)
def _link(stats: Stats, user: int, source: Any, target: Any, link_type: int) -> None:
    link = append(stats.links, source.venue)
    link.user, link.target, link.type = user, target.venue, link_type
    link.stamp, link.quarter = target.stamp, target.quarter
    link.weight = np.uint8(_FULL_WEIGHT * min(max(target.vote, 1 / (1 + target.earlier)), 1.0))


@kernel(allocates=False)
def forget(stats: Stats, user: int, venue: int) -> None:
    """Removes a user's links from a venue's row."""
    links, kept = whole(stats.links, venue), 0
    for i in range(len(links)):
        if links[i].user != user:
            links[kept] = links[i]
            kept += 1
    stats.links.spans[venue].length = kept


@kernel(allocates=False)
def _weigh(stats: Stats, query: QueryView, link: Any) -> tuple[float, np.uint32]:
    """Returns a link's weight, and the bit of its user if that is an established other person."""
    voter, is_other = stats.users[link.user], link.user != query.user
    weight = max(voter.standing, _LEAST_STANDING) * f32(link.weight * is_other) * f32(1 / _FULL_WEIGHT)
    return weight, np.uint32(voter.bit * (is_other & (voter.standing >= 1)))


@kernel(allocates=False)
def people_in(bits: np.uint32) -> int:
    """Returns how many distinct people the bits show. Two who share a bit count as one, which errs toward privacy."""
    count = 0
    while bits:
        bits &= bits - np.uint32(1)
        count += 1
    return count


@kernel(allocates=False)
def gather(stats: Stats, query: QueryView, workspace: Workspace, touched: int, context: Any) -> int:
    """Adds the links that lead from the query to the workspace's support, and returns how many entries are in use."""
    if query.origin >= 0 and is_evidence(stats, query.origin, 0):
        for link in latest(stats.links, query.origin, _ORIGIN_LINKS):
            (support, touched), (weight, bit) = touch(workspace, link.target, touched), _weigh(stats, query, link)
            forward = weight * (link.type <= _NEXT)
            support.by_link_type[link.type] += weight
            support.move_at_hour += forward * SAME_PART_OF_DAY[quarters_apart(query.arrival_quarter, link.quarter)]
            support.move_lately += weight * fading(query.now - link.stamp, 20)
            support.origin_people |= bit
        context.origin_links = min(stats.links.spans[query.origin].length, _ORIGIN_LINKS)
    if query.previous >= 0 and is_evidence(stats, query.previous, 0):
        for link in latest(stats.links, query.previous, _TRAIL_LINKS):
            (support, touched), (weight, bit) = touch(workspace, link.target, touched), _weigh(stats, query, link)
            support.trail += weight
            support.trail_people |= bit
    if not query.has_distance:
        return touched

    # The venues nearby are weighed by the chance that the person is in each, and share a budget of links.
    nearby = workspace.indices
    count = places_between(query.distance_m, f32(0), _NEAR_M, nearby)
    chances = workspace.values[:count]
    for i in range(count):
        metres, venue = query.distance_m[nearby[i]], query.venues[nearby[i]]
        link_count = min(stats.links.spans[unsigned(venue)].length, 400)
        is_source = (venue != query.origin) & is_evidence(stats, venue, 0)
        nearby[i], chances[i] = venue, f32(link_count * is_source) * fading(metres * metres, 20_000)
    sources, total = top_k(chances, _NEAR_VENUES, workspace.top_k_room), f32(0)
    for i in sources:
        total += chances[i]
        prefetch(stats.links, nearby[i], 16)
    budget = _NEAR_LINKS // 2 if query.origin >= 0 else _NEAR_LINKS
    for i in sources:
        links = latest(stats.links, nearby[i], int(budget * chances[i] / total) + 4)
        scale = f32(chances[i] / len(links))
        for link in links:
            (support, touched), (weight, bit) = touch(workspace, link.target, touched), _weigh(stats, query, link)
            weight *= scale * (f32(1) if link.type == _MOVE else f32(0.4))
            support.near += weight
            support.near_at_hour += weight * SAME_PART_OF_DAY[quarters_apart(query.arrival_quarter, link.quarter)]
            support.near_people |= bit
    context.near_links = total
    return touched


@kernel(allocates=False)
def screen(support: Any, least_people: int) -> None:
    """Clears the links to a venue that too few people stand behind."""
    is_enough = _has_enough(support.origin_people, least_people)
    for link_type in range(4):
        support.by_link_type[link_type] *= is_enough
    support.move_at_hour *= is_enough
    support.move_lately *= is_enough
    support.origin_people *= is_enough
    support.near *= _has_enough(support.near_people, least_people)
    support.near_at_hour *= _has_enough(support.near_people, least_people)
    support.trail *= _has_enough(support.trail_people, least_people)


@kernel(allocates=False)
def from_origin(support: Any) -> float:
    """Returns the links from the origin to a venue as one number, for the shortlist."""
    links = support.by_link_type
    return links[_MOVE] + f32(0.33) * (links[_NEXT] + links[_LATER] + links[_BACK]) + f32(0.65) * support.move_lately


@kernel(allocates=False)
def _has_enough(bits: np.uint32, least_people: int) -> bool:
    for _ in range(least_people - 1):
        bits &= bits - np.uint32(1)
    return bits != 0


@kernel(allocates=False)
def compute(workspace: Workspace, shortlist: Shortlist) -> None:
    """Fills in the screened links to each shortlisted venue."""
    for row, slot in enumerate(shortlist.slots):
        support, signals = support_of(workspace, slot), shortlist.signals[row]
        links = support.by_link_type
        signals.moves, signals.next_stops = f32(2) * links[_MOVE], f32(2) * links[_NEXT]
        signals.later_stops, signals.earlier_stops = f32(2) * links[_LATER], f32(2) * links[_BACK]
        signals.moves_at_hour, signals.moves_lately = f32(3) * support.move_at_hour, f32(5) * support.move_lately
        signals.near_moves, signals.near_moves_at_hour = f32(4) * support.near, f32(6) * support.near_at_hour
        signals.after_previous = support.trail
        signals.move_people = people = people_in(support.origin_people)
        if links[_MOVE] + links[_NEXT] >= 2.5:
            shortlist.facts[row, Reason.NEXT_STOP.value] = people
