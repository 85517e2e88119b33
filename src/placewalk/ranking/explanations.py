"""Reasons in words. They speak of other people only as groups too large to tell apart."""

from functools import lru_cache

import numpy as np

from placewalk.arrays import CSR, Indices, Offsets
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.kernels.compiling import kernel, signed
from placewalk.kernels.search import find_sorted, row_of
from placewalk.methods.reasons import ABOUT_OTHERS, Reason
from placewalk.query.block import Block
from placewalk.query.facts import friends_who_visited

_WORDS = {
    Reason.FRIENDS: "{n} of your friends have been",
    Reason.VISITORS: "{n} people have been here",
    Reason.LOCAL_GUIDES: "a favourite of {n} local experts and trusted people",
    Reason.FIND: "little known; a regular haunt of {n} people who share your places",
    Reason.SIMILAR_PEOPLE: "{n} people who share your places have been",
    Reason.NEXT_STOP: "people often go here next",
    Reason.BUSY_NOW: "busy at this hour",
    Reason.TRENDING: "popular lately",
    Reason.PLAIN: "a little-known place",
    Reason.OWN_VISITS: "you have been here {times}",
    Reason.LONE_FIND: "little known; found by way of the places that you go to",
    Reason.CLOSE: "close by",
    Reason.OWN_KIND: "the kind of place that you go to",
    Reason.OWN_ROUTE: "you have gone here next {times}",
    Reason.LIKE_OWN_VENUE: "like a place that you go to",
    Reason.NEW_AND_RISING: "new, and filling up",
}
_SMALLEST_NUMBER = np.array([SMALLEST_GROUP if reason in ABOUT_OTHERS else 0 for reason in Reason])


@lru_cache(maxsize=4096)
def reason_text(code: int, number: int) -> str:
    """
    >>> reason_text(Reason.OWN_VISITS, 2)
    'you have been here twice'
    """
    times = {1: "once", 2: "twice"}.get(number, f"{number:,} times")
    return _WORDS[Reason(code)].format(n=f"{number:,}", times=times)


def cold_reason_text(own_count: int) -> str:
    """For a venue that had no visitor at the fit."""
    return reason_text(Reason.OWN_VISITS, own_count) if own_count else "a place still to be discovered"


@kernel
def fill_missing_reasons(
    block: Block, visitors: CSR, pairs: Offsets, explained: Offsets, codes: Indices, numbers: Indices
) -> Indices:
    """A row of codes and one of numbers for all `pairs`, from those that a method gave for some of them.

    Where a reason is missing, or would give a small group away, the plainest true fact takes its place.
    """
    reasons, given = np.zeros((2, len(pairs)), np.int32), 0
    for i, pair in enumerate(pairs):
        code, number = 0, 0
        if given < len(codes) and explained[given] == pair:
            code, number, given = codes[given], numbers[given], given + 1
        if not 0 < code < len(_SMALLEST_NUMBER) or number < _SMALLEST_NUMBER[code]:
            code, number = _plainest(block, visitors, pair)
        reasons[0, i], reasons[1, i] = code, number
    return reasons


@kernel(allocates=False)
def _plainest(block: Block, visitors: CSR, pair: int) -> tuple[int, int]:
    q, venue, visits = row_of(block.offsets, pair), block.venues[pair], block.visits
    own = find_sorted(visits.venues, visits.offsets[q], visits.offsets[q + 1], venue)
    if own >= 0:
        return Reason.OWN_VISITS.value, signed(visits.counts[own])
    friends = friends_who_visited(block.friends, q, visitors, venue)
    if friends >= SMALLEST_GROUP:
        return Reason.FRIENDS.value, friends
    everyone = visitors.offsets[venue + 1] - visitors.offsets[venue]
    return (Reason.VISITORS.value, everyone) if everyone >= SMALLEST_GROUP else (Reason.PLAIN.value, 0)
