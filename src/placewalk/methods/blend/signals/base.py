"""What the families of signals share.

A family declares SIGNALS (one number a shortlisted venue) and CONTEXT (one number a query), fits a NamedTuple of
arrays, and has a kernel `describe` that writes those numbers in that order. Training and answering both call it.
"""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Offsets, Scores
from placewalk.kernels.compiling import f32, kernel, unsigned
from placewalk.kernels.prefetch import prefetch_item
from placewalk.methods.reasons import Reason


class Signal(NamedTuple):
    name: str
    reason: Reason = Reason.PLAIN  # what to say when this signal lifts a venue
    prior: float = 0.0  # its weight before any training


class Rows(NamedTuple):
    """A sparse matrix with each row's most telling entries first, so that a query can stop early."""

    offsets: Offsets
    targets: Indices
    weights: Scores


class Ask(NamedTuple):
    """One query of a block. A venue's slot is its place in `venues`."""

    user: int
    at: int
    lon: float  # NaN with no position
    time: float
    venues: Indices
    distances: Scores
    slot_after: np.ndarray  # uint32, by venue of the world: its slot plus one, or 0 outside the vicinity
    own: Indices
    own_counts: Indices
    own_times: Floats
    friends: Indices


class Shortlist(NamedTuple):
    slots: Indices
    venues: Indices
    row_of: Indices  # by slot plus one: the row in this list, or -1
    facts: Indices  # by row and Reason: the number to state, which a family fills in only where its reason is true


@kernel
def ln(x: float) -> float:
    """Within 0.004 of the natural logarithm, from the bits of a float: signals need thousands a query."""
    bits = np.float32(x).view(np.int32)
    fraction = (bits & 0x7FFFFF) * 2.0**-23
    return (bits * 2.0**-23 - 127 + 0.3466 * fraction * (1 - fraction)) * math.log(2)


@kernel(allocates=False)
def put(out: Scores, row: int, values: tuple, first: int = 0) -> None:
    for column in range(len(values)):
        out[row, first + column] = values[column]


@kernel(allocates=False)
def add_row(totals: Scores, slot_after: np.ndarray, rows: Rows, row: int, most: int, weight: float) -> None:
    """Adds a row's strongest entries to totals kept by slot plus one. Entry 0 takes what lies outside the vicinity."""
    offsets, venues, weights = rows
    for entry in range(unsigned(offsets[row]), unsigned(min(offsets[row + 1], offsets[row] + most))):
        totals[slot_after[np.uint32(venues[entry])]] += f32(weight) * weights[entry]


@kernel(allocates=False)
def prefetch_rows(rows: Rows, chosen: Indices, most: int) -> None:
    offsets, targets, weights = rows
    for row in chosen:
        for entry in range(offsets[row], min(offsets[row + 1], offsets[row] + most) + 15, 16):
            prefetch_item(targets, entry)
            prefetch_item(weights, entry)


@kernel(allocates=False)
def prefetch_venues(table: np.ndarray, venues: Indices) -> None:
    """For a table with a short row a venue."""
    width = table.strides[0] // table.itemsize
    for venue in venues:
        prefetch_item(table, venue * width)
        prefetch_item(table, venue * width + width - 1)
