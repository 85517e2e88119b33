"""The similarity of one set, such as a person's venues, to others. No table of similarities is ever stored."""

import numpy as np

from placewalk.arrays import CSR, Floats, Indices, Offsets
from placewalk.learning.sparse import Row, dots_with, product


def sizes(offsets: Offsets, rows: Indices) -> Offsets:
    """Returns the lengths of the chosen rows."""
    return offsets[rows + 1] - offsets[rows]


def cosine_neighbours(members: Indices, holders: CSR, set_offsets: Offsets, scratch: Floats) -> Row:
    """Returns the cosine between `members` and each set that shares one.

    `holders` links a member to the sets that hold it, and `set_offsets` are those of the links the other way.
    """
    shared = product(Row.ones(members), holders, None, scratch)
    return shared.scaled(1 / np.sqrt(len(members) * sizes(set_offsets, shared.indices)))


def jaccards(members: Indices, sets: CSR, chosen: Indices, scratch: Floats) -> Floats:
    """Returns, for each chosen set, the size of its intersection with `members` over that of their union."""
    shared = dots_with(Row.ones(members), sets, None, chosen, scratch)
    return shared / np.maximum(len(members) + sizes(sets.offsets, chosen) - shared, 1)
