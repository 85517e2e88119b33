"""Choosing each place's reason: true, varied, and silent about any group small enough to be told apart."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import CSR, Floats, Indices, Mask
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.kernels.compiling import fixed_types, kernel, signed
from placewalk.kernels.ref import Ref, borrow
from placewalk.kernels.search import find_sorted
from placewalk.methods.reasons import ABOUT_OTHERS, Reason
from placewalk.query.block import Block
from placewalk.query.eligibility import PRIVATE, SENSITIVE

_CLOSE_M = 500
_STRAIGHT_M_A_MINUTE = 60  # at 4.7 km/h, by streets that are 30% longer than the straight line
_SHORT_WALK_MINUTES = 30
_GOOD_RATING = 40  # in tenths
_WELL_KNOWN = 10
_FREE_REPEATS = 3  # After so many, a reason is given again only while it has under a third of the list.

_IMPERSONAL = {Reason.VISITORS, Reason.CLOSE, Reason.BUSY_NOW, Reason.KIND_FOR_HOUR}
_IMPERSONAL |= {Reason.OPEN_UNTIL, Reason.WELL_RATED, Reason.WELL_KNOWN, Reason.SHORT_WALK}
_IS_IMPERSONAL = np.array([reason in _IMPERSONAL for reason in Reason])
_IS_ABOUT_OTHERS = np.array([reason in ABOUT_OTHERS for reason in Reason])
# The plain facts that stand in for a method's reason, the most particular first.
_FACT_NAMES = ("OWN_VISITS", "FRIENDS", "WELL_RATED", "OPEN_UNTIL", "VISITORS", "WELL_KNOWN", "CLOSE", "SHORT_WALK")
_FACTS = np.array([Reason[name] for name in _FACT_NAMES])


class Facts(NamedTuple):
    """The facts are what a reason may state, and what it is checked against."""

    flags: np.ndarray  # by venue, like the next two
    visitor_counts: Indices
    popularity: Floats
    crowds: Indices  # by the dataset's venue: its visitors, and with privacy only the established ones
    established: Mask  # by the dataset's user
    shareable_visitors: CSR  # by the dataset's venue: those whose visit a friend may hear of; it may have no rows
    privacy: bool
    trusts_counts: bool  # The method itself counts only established people.
    only_visited: bool  # The list holds nothing but the user's own venues, so that reason may repeat.


@fixed_types
@kernel
def choose_reasons(
    ref: Ref[Block],
    facts_ref: Ref[Facts],
    ratings: Indices,
    codes: Indices,
    numbers: Indices,
    lists: np.ndarray,
    extents: np.ndarray,
    first_row: int,
) -> None:
    """Gives every place of the block's lists its reason.

    The candidates are, in order: a reason that the place already has, the method's (`codes` and `numbers`, for its
    scored places), and the plain facts. The first that may be said and is not overused wins. `ratings` holds each
    venue's mean in tenths, and may stop short.
    """
    block, facts, given = borrow(ref), borrow(facts_ref), 0
    used = np.empty(len(_IS_IMPERSONAL), np.int32)
    for q in range(len(block.user)):
        used[:] = 0
        for position, entry in enumerate(lists[first_row + q, : extents[first_row + q].length]):
            has_method_reason = len(codes) > given and not np.isnan(entry.score)
            is_unvisited = facts.visitor_counts[entry.venue] == 0
            chosen, chosen_number = Reason.UNDISCOVERED.value if is_unvisited else Reason.PLAIN.value, 0
            is_first = True
            for candidate in range(-2, len(_FACTS)):
                if candidate == -2:
                    code, number = signed(entry.reason), signed(entry.number)
                elif candidate == -1:
                    code, number = (signed(codes[given]), signed(numbers[given])) if has_method_reason else (0, 0)
                else:
                    code, number = _FACTS[candidate], _fact(block, facts, ratings, q, entry, _FACTS[candidate])
                if not _may_say(block, facts, q, entry.venue, code, number):
                    continue
                may_repeat = facts.only_visited and code == Reason.OWN_VISITS.value
                is_fresh = may_repeat or used[code] < max(_FREE_REPEATS, (position + 1) // 3)
                if is_fresh or is_first or used[code] < used[chosen]:
                    chosen, chosen_number, is_first = code, number, False
                if is_fresh:
                    break
            entry.reason, entry.number = chosen, chosen_number
            used[chosen] += 1
            given += has_method_reason


@kernel(allocates=False)
def _fact(block: Block, facts: Facts, ratings: Indices, q: int, entry: np.record, code: int) -> int:
    """Returns the number that goes with a plain fact about a place, or -1 if the fact does not hold."""
    venue, visits = entry.venue, block.visits
    if code == Reason.OWN_VISITS.value:
        own = find_sorted(visits.venues, visits.offsets[q], visits.offsets[q + 1], venue)
        return visits.counts[own] if own >= 0 else -1
    if code == Reason.FRIENDS.value:
        is_known = venue < len(facts.shareable_visitors.offsets) - 1
        return _friends_among(block.friends, q, facts.shareable_visitors, venue) if is_known else -1
    if code == Reason.WELL_RATED.value:
        return ratings[venue] if venue < len(ratings) and ratings[venue] >= _GOOD_RATING else -1
    if code == Reason.OPEN_UNTIL.value:
        return entry.closing_minute
    if code == Reason.VISITORS.value:
        return facts.crowds[venue] if _has_crowd(facts, venue) else -1
    if code == Reason.WELL_KNOWN.value:
        return signed(min(facts.popularity[venue], 2e9)) if facts.popularity[venue] >= _WELL_KNOWN else -1
    if code == Reason.SHORT_WALK.value:
        minutes = np.ceil(entry.distance_m / _STRAIGHT_M_A_MINUTE)
        return max(signed(minutes), 1) if minutes <= _SHORT_WALK_MINUTES else -1
    return 0 if entry.distance_m < _CLOSE_M else -1


@kernel(allocates=False)
def _friends_among(friends: CSR, q: int, visitors: CSR, venue: int) -> int:
    few = friends.targets[friends.offsets[q] : friends.offsets[q + 1]]
    many = visitors.targets[visitors.offsets[venue] : visitors.offsets[venue + 1]]
    if len(few) > len(many):
        few, many = many, few
    count = 0
    for person in few:
        count += find_sorted(many, 0, len(many), person) >= 0
    return count


@kernel(allocates=False)
def _may_say(block: Block, facts: Facts, q: int, venue: int, code: int, number: int) -> bool:
    """Returns whether a reason is well formed and gives nobody away."""
    if not 0 < code < len(_IS_IMPERSONAL) or number < 0:
        return False
    if facts.flags[venue] & SENSITIVE and not _IS_IMPERSONAL[code]:
        return False
    if code == Reason.LIKE_OWN_VENUE.value:
        is_own = find_sorted(block.visits.venues, block.visits.offsets[q], block.visits.offsets[q + 1], number) >= 0
        return (
            is_own and number != venue and number < len(facts.flags) and not facts.flags[number] & (PRIVATE | SENSITIVE)
        )
    if not _IS_ABOUT_OTHERS[code]:
        return True
    if number < SMALLEST_GROUP or not (facts.trusts_counts or _has_crowd(facts, venue)):
        return False
    # Someone who hears that all of their friends have been knows which ones.
    return code != Reason.FRIENDS.value or not facts.privacy or number < _established_friends(block, facts, q)


@kernel(allocates=False)
def _has_crowd(facts: Facts, venue: int) -> bool:
    return venue < len(facts.crowds) and facts.crowds[venue] >= SMALLEST_GROUP


@kernel(allocates=False)
def _established_friends(block: Block, facts: Facts, q: int) -> int:
    count = 0
    for link in range(block.friends.offsets[q], block.friends.offsets[q + 1]):
        friend = block.friends.targets[link]
        count += friend < len(facts.established) and facts.established[friend]
    return count
