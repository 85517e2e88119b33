"""The part `companions`: a list for a group suits whoever is least pleased with it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Offsets, Scores
from placewalk.data.feedback import FEEDBACK_KINDS
from placewalk.data.standing import DAY_S
from placewalk.errors import InputError
from placewalk.kernels.compiling import fixed_types, kernel, unsigned
from placewalk.kernels.ref import Ref, borrow, wrap
from placewalk.kernels.search import find_sorted
from placewalk.kernels.top_k import nth_largest
from placewalk.live.overlay import Overlay
from placewalk.query.assembly import for_companions
from placewalk.query.block import Block
from placewalk.query.eligibility import NO_VENUES, PRIVATE, SENSITIVE
from placewalk.query.profiles import UserProfile, UserProfiles
from placewalk.ranking.scoring import Scorer

_FEWEST_CANDIDATES = 32
_DISMISSED = 0.25  # the factor on a companion's pleasure in a place that they dismissed
_TIE_BREAK = 0.01  # how much the group's mean pleasure counts, beside the least


class Companions(NamedTuple):
    """Holds as much of what is known of the companions as may shape a list, with a row for each."""

    users: Indices
    profiles: Ref[UserProfiles]
    dismissed: Offsets  # `pair_keys` of a companion's row and a venue, ascending


def check_friends(live: Overlay, user_id: str | None, companion_ids: Sequence[str]) -> None:
    """Raises an InputError unless all are the user's friends. An unknown id fails just as a stranger's does."""
    for companion_id in companion_ids:
        if user_id is None or not live.are_friends(user_id, companion_id):
            raise InputError(f"Companions must be the user's friends, and {companion_id!r:.80} is not one.")


def companions_of(live: Overlay, user_ids: Sequence[str]) -> Companions:
    """Returns the companions without their friends, and without their private, sensitive and last-day visits."""
    profiles, dismissed, until = [], [], live.latest_time - DAY_S
    for row, user_id in enumerate(user_ids):
        checkins, feedback, flags = live.checkins_of(user_id), live.feedback_of(user_id), live.catalogue.flags
        profiles.append(_shareable_profile(*checkins, until, flags, NO_VENUES))
        hidden = (venue for venue, kind in feedback if FEEDBACK_KINDS[kind].hides)
        dismissed += sorted(row << 32 | venue for venue in hidden if not flags[venue] & (PRIVATE | SENSITIVE))
    users = np.array(list(map(live.index_of, user_ids)), np.int32)
    return Companions(users, wrap(UserProfiles.of(profiles)), np.array(dismissed, np.int64))


def group_scores(scorer: Scorer, block: Ref[Block], scores: Scores, companions: Companions) -> Scores:
    """Returns each candidate's least pleasure among the user, whose `scores` these are, and their companions.

    The candidates are the user's best places, a few times as many as are needed. A person's pleasure is their score,
    scaled so that their best candidate has 1.
    """
    pairs, counts = _candidates(block, scores)
    their_scores, _ = scorer.score(for_companions(block, pairs, counts, companions.users, companions.profiles))
    return _least_pleasure(block, pairs, counts, scores, their_scores, len(companions.users), companions.dismissed)


@kernel
def _shareable_profile(
    venue: Indices, time: np.ndarray, counts: Indices, until: float, flags: np.ndarray, friends: Indices
) -> UserProfile:
    venues, totals, last_times = np.empty_like(venue), np.empty_like(counts), np.empty_like(time)
    found = 0
    for row in np.argsort(venue):
        if not 0 <= venue[row] < len(flags) or flags[venue[row]] & (PRIVATE | SENSITIVE) or time[row] > until:
            continue
        if not found or venues[found - 1] != venue[row]:
            venues[found], totals[found], last_times[found] = venue[row], 0, np.nan
            found += 1
        totals[found - 1] = min(totals[found - 1] + counts[row], 2**31 - 1)
        last_times[found - 1] = np.fmax(last_times[found - 1], time[row])
    return UserProfile(venues[:found], totals[:found], last_times[:found], friends)


@fixed_types
@kernel
def _candidates(ref: Ref[Block], scores: Scores) -> tuple[Offsets, Indices]:
    """Returns the pairs that are candidates, and how many of them each query has."""
    block, count = borrow(ref), unsigned(0)
    is_candidate, counts = np.zeros(len(scores), np.bool_), np.empty(len(block.user), np.int32)
    contenders, pairs = np.empty(len(scores) + 1, np.float32), np.empty(len(scores) + 1, np.int64)
    for pair in block.required:
        is_candidate[pair] = not np.isnan(scores[pair])
    for q in range(len(counts)):
        vicinity, scored = range(unsigned(block.offsets[q]), unsigned(block.offsets[q + 1])), unsigned(0)
        for pair in vicinity:
            contenders[scored] = scores[pair]
            scored += unsigned(block.eligible[pair] & (not np.isnan(scores[pair])))
        wanted, first = max(_FEWEST_CANDIDATES, 3 * block.depth[q]), count
        floor = nth_largest(contenders[:scored], wanted) if scored > wanted else -np.inf
        for pair in vicinity:
            is_candidate[pair] |= block.eligible[pair] & (scores[pair] >= floor)
        for pair in vicinity:
            if is_candidate[pair]:
                pairs[count] = pair
                count += unsigned(1)
        counts[q] = count - first
    return pairs[:count], counts


@fixed_types
@kernel
def _least_pleasure(
    ref: Ref[Block],
    pairs: Offsets,
    counts: Indices,
    own_scores: Scores,
    their_scores: Scores,
    companion_count: int,
    dismissed: Offsets,
) -> Scores:
    venues, together, first = borrow(ref).venues, np.full(len(own_scores), np.nan, np.float32), 0
    for count in counts:
        own = pairs[first : first + count]
        least = _pleasures(own_scores[own])
        total = least.copy()
        for companion in range(companion_count):
            start = companion * len(pairs) + first
            for i, pleasure in enumerate(_pleasures(their_scores[start : start + count])):
                is_dismissed = find_sorted(dismissed, 0, len(dismissed), companion << 32 | venues[own[i]]) >= 0
                felt = pleasure * (_DISMISSED if is_dismissed else 1)
                least[i], total[i] = min(least[i], felt), total[i] + felt
        for i, pair in enumerate(own):
            together[pair] = least[i] + _TIE_BREAK * total[i] / (1 + companion_count)
        first += count
    return together


@kernel
def _pleasures(scores: Scores) -> Floats:
    """Returns one person's scores on a scale from 0 to 1. Someone with no score at all is pleased with anything."""
    lowest, highest, pleasures = 0.0, -np.inf, np.ones(len(scores))
    for score in scores:
        if not np.isnan(score):
            lowest, highest = min(lowest, score), max(highest, score)
    for i in range(len(scores) if highest > lowest else 0):
        pleasures[i] = 0 if np.isnan(scores[i]) else (scores[i] - lowest) / (highest - lowest)
    return pleasures
