"""The first stage: a cheap score for every venue of the vicinity, from which the shortlist is drawn."""

from typing import Any

import numpy as np

from placewalk.arrays import Mask, Offsets, Scores
from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.top_k import top_k
from placewalk.methods.blend.signals import crowd, people, sequence
from placewalk.methods.blend.signals.query import SUPPORT, QueryView, Shortlist, Workspace, fading
from placewalk.methods.blend.stats import Stats

SIGNALS = {"retrieval_score": None}
CONTEXT = ("vicinity_size", "crowd_nearby", "crowd_nearby_lately", "friends_nearby", "neighbours_nearby")

_SHORTLIST_NEARBY, _SHORTLIST_ANYWHERE = 64, 128


@kernel(allocates=False)
def _closeness(query: QueryView, metres: float, softening_m: float) -> float:
    return f32(softening_m) / (metres + f32(softening_m)) if query.has_distance else f32(1)


@kernel
def score(stats: Stats, query: QueryView, workspace: Workspace, touched: int, scores: Scores, context: Any) -> None:
    """Fills `scores` with a mixture of where the crowd, the user, friends and neighbours go, and where people go next.

    It first screens the support, so that nothing that too few people stand behind reaches even these scores.
    """
    softening_m = 70.0 if query.has_position and query.at >= 0 else 150.0 if query.has_position else 1500.0
    by_7d, by_30d = crowd.decays(query.now - stats.city[0].epoch)[1:3]
    by_popularity, total, lately = crowd.popularity_weight(stats), f32(0), f32(0)
    for slot, venue in enumerate(query.venues):
        counts = stats.crowd[np.uint32(venue)]
        recent = by_30d * counts.votes_30d + f32(2) * by_7d * counts.votes_7d
        scores[slot] = counts.visitors + f32(2) * recent + f32(0.3) * f32(min(counts.accounts, 3 * counts.people))
        lately += recent
    if by_popularity * stats.city[0].popularity > 0:
        for slot, venue in enumerate(query.venues):
            scores[slot] += by_popularity * stats.venues[np.uint32(venue)].popularity
    for slot in range(len(scores)):
        total += scores[slot]
    context.vicinity_size, context.crowd_nearby, context.crowd_nearby_lately = len(scores), total, lately
    total = f32(0)
    for slot in range(len(scores)):
        scores[slot] = (scores[slot] + f32(0.5)) * _closeness(query, query.distance_m[slot], softening_m)
        total += scores[slot]
    for slot in range(len(scores)):
        scores[slot] *= f32(1) / total

    least_people, blank = stats.city[0].least_people, np.zeros(1, SUPPORT)[0]
    friends = neighbours = from_origin = from_near = from_trail = f32(0)
    for slot in workspace.touched[:touched]:
        if slot == 0 or stats.venues[query.venues[slot - 1]].sensitive:
            workspace.support[slot] = blank
            continue
        support, closeness = workspace.support[slot], _closeness(query, query.distance_m[slot - 1], 3 * softening_m)
        sequence.screen(support, least_people)
        people.screen(support, least_people)
        friends += (support.close_friends + support.friends_lately) * closeness
        neighbours += (support.neighbours + support.neighbours_lately) * closeness
        from_origin += _from_origin(support)
        from_near += support.near
        from_trail += support.trail
    context.friends_nearby, context.neighbours_nearby = friends, 100 * neighbours
    by_friends, by_neighbours = f32(0.3) / (friends + f32(3)), f32(0.6) / (neighbours + f32(0.01))
    by_origin, by_near = f32(0.8) / (from_origin + f32(20)), f32(0.5) / (from_near + f32(20))
    by_trail = f32(0.15) / (from_trail + f32(20))
    for slot in workspace.touched[:touched]:
        if slot:
            support, closeness = workspace.support[slot], _closeness(query, query.distance_m[slot - 1], 3 * softening_m)
            liked = by_friends * (support.close_friends + support.friends_lately)
            liked += by_neighbours * (support.neighbours + support.neighbours_lately)
            linked = by_origin * _from_origin(support) + by_near * support.near + by_trail * support.trail
            scores[slot - 1] += liked * closeness + linked

    for visit in query.visits:
        slot = workspace.slot_plus_one[visit.venue]
        if slot:
            habit = np.sqrt(f32(visit.count)) * (f32(0.25) + fading(query.now - visit.last, 40))
            scores[slot - 1] += f32(0.03) * habit * _closeness(query, query.distance_m[slot - 1], 6 * softening_m)


@kernel(allocates=False)
def _from_origin(support: Any) -> float:
    return support.move + f32(0.5) * (support.next + support.later + support.back) + support.move_lately


@kernel(allocates=False)
def shortlist_size(has_position: bool, depth: int) -> int:
    """Returns how many venues the network ranks. It is twice those needed, so a long list is as good as a short one."""
    return max(_SHORTLIST_NEARBY if has_position else _SHORTLIST_ANYWHERE, 2 * depth)


@kernel
def choose(scores: Scores, eligible: Mask, required: Offsets, size: int) -> np.ndarray:
    """Returns the slots of the best eligible venues and of the required ones, in ascending order."""
    masked = np.empty(len(scores), np.float32)
    for slot in range(len(scores)):
        masked[slot] = scores[slot] if eligible[slot] else f32(0)
    for slot in required:
        masked[slot] = np.inf
    return top_k(masked, size + len(required))


@kernel(allocates=False)
def compute(scores: Scores, shortlist: Shortlist) -> None:
    for row, slot in enumerate(shortlist.slots):
        shortlist.signals[row].retrieval_score = 2000 * scores[slot]
