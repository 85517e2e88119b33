"""Reasons in words. They speak of other people only as groups too large to tell apart."""

from functools import lru_cache

import numpy as np

from placewalk.arrays import Indices, Links, Offsets
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.kernel import kernel
from placewalk.methods.reasons import ABOUT_OTHERS, Reason
from placewalk.query.block import Block
from placewalk.query.eligibility import locate, query_of
from placewalk.query.facts import friends_who_visited

UNFITTED = "a place still to be discovered"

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
    Reason.CLOSE: "close by",
    Reason.OWN_KIND: "the kind of place that you go to",
    Reason.OWN_ROUTE: "you have gone here next {times}",
}
_SMALLEST_NUMBER = np.array([SMALLEST_GROUP if reason in ABOUT_OTHERS else 0 for reason in Reason])


@lru_cache(maxsize=4096)
def words(code: int, number: int) -> str:
    """
    >>> words(Reason.OWN_VISITS, 2)
    'you have been here twice'
    """
    times = {1: "once", 2: "twice"}.get(number, f"{number:,} times")
    return _WORDS[Reason(code)].format(n=f"{number:,}", times=times)


@kernel
def settle(block: Block, visitors: Links, pairs: Offsets, codes: Indices, numbers: Indices) -> None:
    """Where a reason is missing, or would give a small group away, puts the plainest true fact in its place."""
    visits = block.visits
    for i, pair in enumerate(pairs):
        if codes[i] != Reason.PLAIN and numbers[i] >= _SMALLEST_NUMBER[codes[i]]:
            continue
        q, venue = query_of(block.offsets, pair), block.venues[pair]
        own = locate(visits.venues, visits.offsets[q], visits.offsets[q + 1], venue)
        friends = friends_who_visited(block.friends, q, visitors, venue)
        everyone = visitors.offsets[venue + 1] - visitors.offsets[venue]
        if own >= 0:
            codes[i], numbers[i] = Reason.OWN_VISITS.value, visits.counts[own]
        elif friends >= SMALLEST_GROUP:
            codes[i], numbers[i] = Reason.FRIENDS.value, friends
        elif everyone >= SMALLEST_GROUP:
            codes[i], numbers[i] = Reason.VISITORS.value, everyone
        else:
            codes[i], numbers[i] = Reason.PLAIN.value, 0
