"""The part `companions`: a list for a group suits whoever is least pleased with it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices, Mask, Offsets, Scores
from placewalk.data.feedback import FEEDBACK_KINDS
from placewalk.data.standing import DAY_S
from placewalk.errors import InputError
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.ref import Ref
from placewalk.kernels.search import find_sorted
from placewalk.kernels.top_k import nth_largest
from placewalk.live.overlay import Overlay
from placewalk.query.assembly import for_companion
from placewalk.query.block import Block
from placewalk.query.eligibility import NO_VENUES, PRIVATE, SENSITIVE
from placewalk.query.profiles import UserProfile, UserProfiles
from placewalk.ranking.scoring import Scorer

_FEWEST_CANDIDATES = 48
_DISMISSED = 0.25  # the factor on a companion's pleasure in a place that they dismissed
_TIE_BREAK = 0.01  # how much the group's mean pleasure counts, beside the least


class Companion(NamedTuple):
    """Holds what may shape a group's list of what is known of one companion."""

    user: int
    profile: UserProfiles  # of one row
    dismissed: Indices  # ascending


def check_friends(live: Overlay, user_id: str | None, companion_ids: Sequence[str]) -> None:
    """Raises an InputError unless all are the user's friends. An unknown id fails just as a stranger's does."""
    for companion_id in companion_ids:
        if user_id is None or not live.are_friends(user_id, companion_id):
            raise InputError(f"Companions must be the user's friends, and {companion_id!r:.80} is not one.")


def companion_of(live: Overlay, user_id: str) -> Companion:
    """Returns a companion without their friends, and without their private, sensitive and last-day visits."""
    checkins, flags = live.checkins_of(user_id), live.catalogue.flags
    profile = _shareable_profile(*checkins, live.latest_time - DAY_S, flags, NO_VENUES)
    feedback = live.feedback_of(user_id) or ()
    dismissed = [venue for venue, kind in feedback if FEEDBACK_KINDS[kind].hides]
    dismissed = sorted(venue for venue in dismissed if not flags[venue] & (PRIVATE | SENSITIVE))
    return Companion(live.index_of(user_id), UserProfiles.of([profile]), np.array(dismissed, np.int32))


def group_scores(scorer: Scorer, block: Ref[Block], scores: Scores, companions: Sequence[Companion]) -> Scores:
    """Returns each place's least pleasure among the user, whose `scores` these are, and their companions.

    A person's pleasure is their score, scaled so that their best candidate has 1. The candidates are the user's best
    places, a few times as many as are needed.
    """
    candidates, depth, pairs = _candidates(block, scores)
    least, total = np.full(len(pairs), np.inf, np.float32), np.zeros(len(pairs), np.float32)
    _add_person(block, pairs, depth, scores, NO_VENUES, least, total)
    for user, profile, dismissed in companions:
        their_scores, _ = scorer.score(for_companion(block, user, profile, candidates, depth))
        _add_person(block, pairs, depth, their_scores, dismissed, least, total)
    together = np.full(len(scores), np.nan, np.float32)
    together[pairs] = least + _TIE_BREAK / (1 + len(companions)) * total
    return together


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


@kernel
def _candidates(ref: Ref[Block], scores: Scores) -> tuple[Mask, Indices, Offsets]:
    """Returns which pairs are candidates, how many each query has, and those pairs."""
    block, count = ref.contents, unsigned(0)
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
            pairs[count] = pair
            count += unsigned(is_candidate[pair])
        counts[q] = count - first
    return is_candidate, counts, pairs[:count]


@kernel
def _add_person(
    ref: Ref[Block], pairs: Offsets, counts: Indices, scores: Scores, dismissed: Indices, least: Scores, total: Scores
) -> None:
    """Takes in one person's pleasure in each candidate. Someone with no score at all is pleased with anything."""
    venues, first = ref.contents.venues, 0
    for count in counts:
        lowest, highest = 0.0, -np.inf
        for pair in pairs[first : first + count]:
            if not np.isnan(scores[pair]):
                lowest, highest = min(lowest, scores[pair]), max(highest, scores[pair])
        for i in range(first, first + count):
            score, pleasure = scores[pairs[i]], 1.0
            if highest > lowest:
                pleasure = 0.0 if np.isnan(score) else (score - lowest) / (highest - lowest)
            if find_sorted(dismissed, 0, len(dismissed), venues[pairs[i]]) >= 0:
                pleasure *= _DISMISSED
            least[i] = min(least[i], pleasure)
            total[i] += pleasure
        first += count
