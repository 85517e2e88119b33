"""The first stage: a cheap score for every venue of the vicinity, from which the shortlist is drawn."""

from typing import Any, NamedTuple

import numpy as np

from placewalk.arrays import Mask, Offsets, Scores
from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.top_k import top_k
from placewalk.methods.blend.signals import crowd, people, sequence
from placewalk.methods.blend.signals.query import QueryView, Shortlist, Workspace, fading
from placewalk.methods.blend.stats import Stats, clear

SIGNALS = {"retrieval_score": None}
CONTEXT = ("vicinity_size", "crowd_nearby", "crowd_nearby_lately")


class RetrievalConfig(NamedTuple):
    """How one type of query draws its shortlist. The weights are relative to the crowd's, and chosen for recall."""

    shortlist: int
    neighbour_count: int
    softening_m: float  # Closeness is softening_m / (distance + softening_m).
    far_share: float  # Friends, neighbours and links keep this much of their weight at any distance.
    friends: float
    neighbours: float
    habit: float


_NEXT_NEARBY = RetrievalConfig(64, 16, softening_m=48.0, far_share=0.12, friends=0.1, neighbours=0.08, habit=0.06)
_AREA = RetrievalConfig(64, 64, softening_m=500.0, far_share=0.5, friends=0.3, neighbours=1.5, habit=0.1)
_NEXT_ANYWHERE = RetrievalConfig(128, 32, softening_m=130.0, far_share=0.25, friends=0.15, neighbours=0.17, habit=0.1)
_ANYWHERE = RetrievalConfig(128, 160, softening_m=700.0, far_share=1.0, friends=0.3, neighbours=12.0, habit=0.15)


@kernel(allocates=False)
def config_for(has_position: bool, is_on_the_move: bool) -> RetrievalConfig:
    """Returns the settings for a query about the very next stop, or else about places to go to some day."""
    if has_position:
        return _NEXT_NEARBY if is_on_the_move else _AREA
    return _NEXT_ANYWHERE if is_on_the_move else _ANYWHERE


@kernel(allocates=False)
def _closeness(query: QueryView, slot: int, softening_m: float) -> float:
    return f32(softening_m) / (query.distance_m[slot] + f32(softening_m)) if query.has_distance else f32(1)


@kernel(allocates=False)
def score_by_crowd(stats: Stats, query: QueryView, config: RetrievalConfig, scores: Scores, context: Any) -> None:
    """Fills `scores` with each venue's share of the crowd, weighed by closeness."""
    by_7d, by_30d = crowd.decays(query.now - stats.city[0].epoch)[1:3]
    # Whether a loop that stores is vectorised depends on where its arrays lie. Integers sum alike either way.
    visitors = lately = np.int64(0)
    for slot in range(len(scores)):
        counts = stats.crowd_summaries[np.uint32(query.venues[slot])]
        recent = f32(1.6) * by_30d * counts.votes_30d + f32(3) * by_7d * counts.votes_7d
        recent = recent if recent < counts.most_votes else counts.most_votes
        scores[slot] = counts.visitors + recent + f32(2)
        visitors += np.int32(f32(16) * counts.visitors)
        lately += np.int32(f32(16) * recent)
    context.vicinity_size, context.crowd_nearby, context.crowd_nearby_lately = len(scores), visitors / 16, lately / 16
    if stats.city[0].popularity > 0:
        by_popularity = crowd.popularity_weight(stats)
        for slot, venue in enumerate(query.venues):
            scores[slot] += by_popularity * stats.venues[np.uint32(venue)].popularity
    for slot in range(len(scores)):
        closeness = _closeness(query, slot, config.softening_m)
        scores[slot] *= closeness * (f32(1) + closeness)
    total = f32(0)
    for slot in range(len(scores)):
        total += scores[slot]
    for slot in range(len(scores)):
        scores[slot] *= f32(1) / total


@kernel(allocates=False)
def add_support(
    stats: Stats, query: QueryView, config: RetrievalConfig, workspace: Workspace, touched: int, scores: Scores
) -> None:
    """Adds to `scores` where the user, friends and neighbours go, and where people go next.

    It first screens the support, so that nothing that too few people stand behind reaches even these scores.
    """
    least_people = stats.city[0].least_people
    friends = neighbours = from_origin = from_near = from_trail = f32(0)
    for support in workspace.support[1 : touched + 1]:
        slot = support.slot_plus_one
        if slot == 0 or stats.sensitive[np.uint32(query.venues[slot - 1])]:
            clear(support)
            workspace.entry_of[slot] = 0
            continue
        sequence.screen(support, least_people)
        people.screen(support, least_people)
        support.reach = _closeness(query, slot - 1, config.softening_m) + f32(config.far_share)
        friends += (support.close_friends + support.friends_lately) * support.reach
        neighbours += (support.neighbours + support.neighbours_lately) * support.reach
        from_origin += sequence.from_origin(support)
        from_near += support.near
        from_trail += support.trail
    by_friends, by_neighbours = f32(config.friends / (friends + 2)), f32(config.neighbours / (neighbours + 0.02))
    by_origin, by_near, by_trail = (
        f32(0.4 / (from_origin + 20)),
        f32(0.27 / (from_near + 20)),
        f32(0.1 / (from_trail + 20)),
    )
    for support in workspace.support[1 : touched + 1]:
        slot = support.slot_plus_one
        if slot:
            liked = by_friends * (support.close_friends + support.friends_lately)
            liked += by_neighbours * (support.neighbours + support.neighbours_lately)
            linked = by_origin * sequence.from_origin(support) + by_near * support.near + by_trail * support.trail
            scores[slot - 1] += (liked + linked) * support.reach

    for visit in query.visits:
        slot = workspace.slot_plus_one[visit.venue]
        if slot:
            habit = np.sqrt(f32(visit.count)) * (f32(0.5) + fading(query.now - visit.last, 40))
            scores[slot - 1] += f32(config.habit) * habit * _closeness(query, slot - 1, 14 * config.softening_m)


@kernel(allocates=False)
def shortlist_size(has_position: bool, depth: int) -> int:
    """Returns how many venues the network ranks. It is twice those needed, so a long list is as good as a short one."""
    return max(config_for(has_position, False).shortlist, 2 * depth)


@kernel(allocates=False)
def choose(workspace: Workspace, scores: Scores, eligible: Mask, required: Offsets, first_pair: int, size: int) -> int:
    """Writes the slots of the best eligible venues and of the required pairs, ascending, and returns their number."""
    masked = workspace.values[: len(scores)]
    for slot in range(len(scores)):
        masked[slot] = scores[slot] if eligible[slot] else f32(0)
    for pair in required:
        masked[pair - first_pair] = np.inf
    slots = top_k(masked, size + len(required), workspace.top_k_room)
    for row in range(len(slots)):
        workspace.shortlist_slots[row] = slots[row]
    return len(slots)


@kernel(allocates=False)
def compute(scores: Scores, shortlist: Shortlist) -> None:
    """Passes each shortlisted venue's retrieval score on to the network."""
    for row, slot in enumerate(shortlist.slots):
        shortlist.signals[row].retrieval_score = 2000 * scores[slot]
