"""Rows that grow one entry at a time, such as each user's check-ins, and stay contiguous so that scans are quick."""

from typing import Any, NamedTuple, Self

import numpy as np

from placewalk.arrays import offsets_of
from placewalk.kernels.compiling import kernel
from placewalk.kernels.prefetch import prefetch_item

_SPAN = np.dtype([("start", "i8"), ("length", "i4"), ("room", "i4")])
_FIRST_ROOM = 2


class Rows(NamedTuple):
    """Row r is `entries[start : start + length]` of `spans[r]`. A full row moves to the end, with twice the room."""

    spans: np.ndarray
    entries: np.ndarray
    used: np.ndarray  # its one item is where the free part of `entries` begins

    @classmethod
    def empty(cls, entry: np.dtype) -> Self:
        return cls(np.zeros(0, _SPAN), np.zeros(0, entry), np.zeros(1, np.int64))

    def reserve(self, lengths: np.ndarray) -> None:
        """Gives the first rows, all still empty, room for so many entries, so that they need not move as they fill."""
        starts, spans = offsets_of(lengths), self.spans[: len(lengths)]
        spans["start"], spans["room"], self.used[0] = starts[:-1], lengths, starts[-1]

    def with_room(self, row_count: int, entry_count: int) -> Self:
        """Returns a copy in which that many rows can come to hold that many entries between them."""
        # A row has taken less than four times its length in all. Pages that are never written cost no memory.
        return self._replace(
            spans=enlarged(self.spans, row_count), entries=enlarged(self.entries[: self.used[0]], 4 * entry_count)
        )


def enlarged(array: np.ndarray, length: int) -> np.ndarray:
    """Returns a copy of the array, lengthened with zeros."""
    larger = np.zeros((length, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


@kernel(inline="always")
def latest(rows: Rows, row: int, most: int) -> np.ndarray:
    """Returns the last entries of a row, at most `most` of them."""
    span = rows.spans[row]
    return rows.entries[span.start + max(span.length - most, 0) : span.start + span.length]


@kernel(inline="always")
def whole(rows: Rows, row: int) -> np.ndarray:
    """Returns all the entries of a row."""
    span = rows.spans[row]
    return rows.entries[span.start : span.start + span.length]


@kernel(allocates=False)
def prefetch(rows: Rows, row: int, most: int) -> None:
    """Starts to bring the last entries of a row into the processor's cache."""
    span = rows.spans[row]
    for entry in range(span.start + max(span.length - most, 0), span.start + span.length, 64 // rows.entries.itemsize):
        prefetch_item(rows.entries, entry)


@kernel(allocates=False)
def append(rows: Rows, row: int) -> Any:
    """Lengthens a row by one entry, and returns that entry for the caller to fill in."""
    span, entries = rows.spans[row], rows.entries
    if span.length == span.room:
        start = rows.used[0]
        for i in range(span.length):
            entries[start + i] = entries[span.start + i]
        span.start, span.room = start, max(2 * span.room, _FIRST_ROOM)
        rows.used[0] += span.room
    span.length += 1
    return entries[span.start + span.length - 1]
