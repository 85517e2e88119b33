"""Which venues exist for a person, and which of a vicinity may be listed."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices, Mask
from placewalk.kernels.compiling import kernel
from placewalk.kernels.search import find_sorted
from placewalk.query.block import Block

# The bits of a venue's flags
PRIVATE = 1  # for its own visitors only
CLOSED = 2
NAMELESS = 4
INADMISSIBLE = 8  # to the model's method
SENSITIVE = 16  # a visit says something about the visitor

EXCLUDE_VISITED, INCLUDE_VISITED, ONLY_VISITED = range(3)
NO_VENUES = np.empty(0, np.int32)


@kernel(allocates=False)
def may_see(flags: np.ndarray, visited: Indices, venue: int) -> bool:
    """Returns whether a venue exists for someone. A private one does only for its own visitors, and -1 never does.

    `visited` holds the person's venues in ascending order, as their profile does. Pass `NO_VENUES` for the public.
    """
    return venue >= 0 and (flags[venue] & PRIVATE == 0 or find_sorted(visited, 0, len(visited), venue) >= 0)


@kernel
def may_see_each(flags: np.ndarray, visited: Indices, venues: Indices) -> Mask:
    """Returns `may_see` for each of the venues."""
    seen = np.empty(len(venues), np.bool_)
    for i, venue in enumerate(venues):
        seen[i] = may_see(flags, visited, venue)
    return seen


class Rules(NamedTuple):
    """The rules say which venues of a vicinity may be listed at all. Other filters then narrow these down."""

    visited: int  # EXCLUDE_VISITED, INCLUDE_VISITED or ONLY_VISITED
    forbidden: int  # flags that rule a venue out even for its own visitors
    excluded: Indices


@kernel(allocates=False)
def mark_allowed(block: Block, flags: np.ndarray, rules: Rules) -> None:
    """Fills `block.eligible`. This is `may_see` for a whole block: only a visit lifts a venue's PRIVATE flag."""
    venues, eligible = block.venues, block.eligible
    unvisited_count, closed_to_strangers = rules.visited != ONLY_VISITED, rules.forbidden | PRIVATE
    for pair in range(len(venues)):
        eligible[pair] = unvisited_count & (flags[np.uint32(venues[pair])] & closed_to_strangers == 0)
    for pair in block.visit_pairs:
        if pair >= 0:
            eligible[pair] = rules.visited != EXCLUDE_VISITED and flags[venues[pair]] & rules.forbidden == 0
    for q in range(len(block.user)):
        for i in range(len(rules.excluded) + 1):
            venue = rules.excluded[i] if i < len(rules.excluded) else block.at[q]
            pair = find_sorted(venues, block.offsets[q], block.offsets[q + 1], venue)
            if pair >= 0:
                eligible[pair] = False
