"""Weighted draws in constant time: Walker's alias method, with tables built as by Vose (1991)."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import Floats, Offsets, offsets_of
from placewalk.kernels.compiling import kernel, signed, unsigned
from placewalk.kernels.randomness import random_bits

_CERTAIN = 2**32 - 1
_HALF = unsigned(32)  # of the 64 random bits: one half picks a cell, and the other one of its two outcomes


class AliasTables(NamedTuple):
    """Holds several distributions. Table r has the cells `offsets[r] : offsets[r + 1]`, one for each outcome."""

    offsets: Offsets
    cells: np.ndarray  # uint32 pairs: the chance, out of 2**32, that a cell gives its own outcome; and its other one

    @classmethod
    def of(cls, weights: Sequence[np.ndarray]) -> Self:
        """Builds a table for each array of weights."""
        return cls.in_rows(offsets_of([len(table) for table in weights]), np.concatenate(weights))

    @classmethod
    def in_rows(cls, offsets: Offsets, weights: np.ndarray) -> Self:
        """Builds a table for each row of weights. One with no weight gives all of its outcomes equally often."""
        return cls(offsets, _cells(offsets, weights.astype(np.float64)))


@kernel(inline="always")
def draw(tables: AliasTables, table: int, rng: np.ndarray) -> int:
    """Draws an outcome, and returns its place in the table, from 0."""
    first, bits = unsigned(tables.offsets[table]), random_bits(rng)
    place = ((bits >> _HALF) * (unsigned(tables.offsets[table + 1]) - first)) >> _HALF
    chance, other = tables.cells[first + place, 0], unsigned(tables.cells[first + place, 1])
    return signed(other + (place - other) * unsigned(np.uint32(bits) < chance))  # a branch could not be predicted


@kernel
def _cells(offsets: Offsets, weights: Floats) -> np.ndarray:
    """Each light outcome fills the rest of its cell from a heavy one. Overwrites `weights`."""
    cells, waiting = np.empty((len(weights), 2), np.uint32), np.empty(len(weights), np.int32)
    for table in range(len(offsets) - 1):
        first, size = offsets[table], offsets[table + 1] - offsets[table]
        shares, total = weights[first : first + size], 0.0
        for share in shares:
            total += share
        light, heavy = 0, size  # the two ends of `waiting` are two stacks
        for place in range(size):
            cells[first + place, 0], cells[first + place, 1] = _CERTAIN, place
            shares[place] = shares[place] * size / total if total else 1.0
            if shares[place] < 1:
                waiting[light], light = place, light + 1
            else:
                waiting[heavy - 1], heavy = place, heavy - 1
        while light and heavy < size:
            taker, giver = waiting[light - 1], waiting[heavy]
            cells[first + taker, 0], cells[first + taker, 1] = max(shares[taker], 0.0) * _CERTAIN, giver
            shares[giver] -= 1 - shares[taker]
            if shares[giver] < 1:
                waiting[light - 1], heavy = giver, heavy + 1
            else:
                light -= 1
    return cells
