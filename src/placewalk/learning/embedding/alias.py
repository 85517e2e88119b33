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
    """Several distributions. Urn r has the cells from `offsets[r]` to `offsets[r + 1]`, one for each outcome."""

    offsets: Offsets
    cells: np.ndarray  # uint32 pairs: the chance, out of 2**32, that a cell gives its own outcome; and its other one

    @classmethod
    def of(cls, weights: Sequence[np.ndarray]) -> Self:
        return cls.in_rows(offsets_of([len(urn) for urn in weights]), np.concatenate(weights))

    @classmethod
    def in_rows(cls, offsets: Offsets, weights: np.ndarray) -> Self:
        """An urn with no weight in it gives all of its outcomes alike."""
        return cls(offsets, _cells(offsets, weights.astype(np.float64)))


@kernel(inline="always")
def draw(urns: AliasTables, urn: int, rng: np.ndarray) -> int:
    """The outcome's place in its urn, from 0."""
    first, bits = unsigned(urns.offsets[urn]), random_bits(rng)
    place = ((bits >> _HALF) * (unsigned(urns.offsets[urn + 1]) - first)) >> _HALF
    chance, other = urns.cells[first + place, 0], unsigned(urns.cells[first + place, 1])
    return signed(other + (place - other) * unsigned(np.uint32(bits) < chance))  # a branch could not be predicted


@kernel
def _cells(offsets: Offsets, weights: Floats) -> np.ndarray:
    """Each light outcome fills the rest of its cell from a heavy one. Overwrites `weights`."""
    cells, waiting = np.empty((len(weights), 2), np.uint32), np.empty(len(weights), np.int32)
    for urn in range(len(offsets) - 1):
        first, size = offsets[urn], offsets[urn + 1] - offsets[urn]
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
