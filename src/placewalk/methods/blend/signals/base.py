"""What the families of signals share.

A family declares SIGNALS (one number a shortlisted venue) and CONTEXT (one number a query), fits a NamedTuple of
arrays, and has a kernel `describe` that writes those numbers in that order. Training and answering both call it.
"""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Scores
from placewalk.data.dataset import Dataset
from placewalk.kernel import kernel, unsigned
from placewalk.methods.reasons import Reason

DAY_S = 86_400.0


class Signal(NamedTuple):
    name: str
    reason: Reason = Reason.PLAIN  # what to say when this signal lifts a venue
    prior: float = 0.0  # its weight before any training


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


@kernel
def put(out: Scores, row: int, values: tuple) -> None:
    for column in range(len(values)):
        out[row, column] = values[column]


@kernel
def add_at(
    totals: Scores, slot_after: np.ndarray, venues: Indices, values: Scores, start: int, stop: int, weight: float
) -> None:
    """Adds a sparse row to totals kept by slot plus one. Entry 0 takes what lies outside, which saves a branch."""
    for entry in range(unsigned(start), unsigned(stop)):
        totals[slot_after[np.uint32(venues[entry])]] += np.float32(weight) * values[entry]


@kernel
def solar_hours(time: Floats, lon: Floats) -> Floats:
    """Hours since a Monday midnight by the sun: local enough anywhere, with no table of zones."""
    return time / 3600 + lon / 15 + 72


def end_of(dataset: Dataset) -> float:
    """Ages are measured from here, so that a model does not fade as it waits for its queries.

    It is not the very last time, which one mistyped year would move.
    """
    return float(np.quantile(dataset.checkins.time, 0.999, method="lower")) if dataset.dated else math.nan


def days_before(end: float, times: Floats) -> Floats:
    """0 for undated data."""
    return np.nan_to_num(np.maximum(end - times, 0) / DAY_S)


def strongest_per_row(rows: np.ndarray, strength: np.ndarray, most: int) -> np.ndarray:
    """A mask that keeps the `most` strongest entries of each row; of equals, the first."""
    kept, crowded = np.ones(len(rows), bool), np.flatnonzero((np.bincount(rows) > most)[rows])
    order = crowded[np.lexsort((-strength[crowded], rows[crowded]))]
    kept[order] = np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < most
    return kept
