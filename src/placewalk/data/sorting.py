"""Numbering and sorting millions of rows, in about linear time."""

from itertools import count

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Offsets
from placewalk.kernels.compiling import kernel, signed

_PART = 1 << 17


def factorize(ids: pl.Series) -> tuple[pl.Series, Indices]:
    """Returns the distinct ids in byte order, and each row's index among them.

    >>> distinct, numbers = factorize(pl.Series(["b", "a", "b"]))
    >>> distinct.to_list(), numbers.tolist()
    (['a', 'b'], [1, 0, 1])
    """
    ids = ids.cast(pl.String)
    numbers, is_first = np.empty(len(ids), np.int32), np.empty(len(ids), np.bool_)
    slots = np.empty(2 << len(ids).bit_length(), np.int32)
    for seed in count():  # until no two ids share a hash
        _number(ids.hash(seed).to_numpy(writable=True), slots, numbers, is_first)
        distinct, read = ids.filter(is_first).rechunk(), numbers.view(np.uint32)
        parts = (slice(start, start + _PART) for start in range(0, len(ids), _PART))
        if all(distinct.gather(read[part]).equals(ids[part]) for part in parts):
            break
    order = distinct.arg_sort()
    return distinct.gather(order), take(inverse(order.to_numpy()), numbers)


@kernel(allocates=False)
def _number(hashes: np.ndarray, slots: Indices, numbers: Indices, is_first: np.ndarray) -> None:
    """Numbers the hashes as they first appear, and gathers those at the front. It uses few `slots` while it can."""
    found, size = 0, 0
    for row in range(len(hashes)):
        if 2 * found >= size:
            size = min(max(4 * size, 2), len(slots))
            for slot in range(size):
                slots[slot] = -1
            for number in range(found):
                slots[_slot(hashes[number], hashes, slots, size)] = number
        slot = _slot(hashes[row], hashes, slots, size)
        is_first[row] = slots[slot] < 0
        if is_first[row]:
            slots[slot], hashes[found] = found, hashes[row]
            found += 1
        numbers[row] = slots[slot]


@kernel(allocates=False)
def _slot(wanted: int, hashes: np.ndarray, slots: Indices, size: int) -> int:
    slot = signed(wanted) & size - 1
    while slots[slot] >= 0 and hashes[slots[slot]] != wanted:
        slot = slot + 1 & size - 1
    return slot


def take(values: np.ndarray, rows: Indices) -> np.ndarray:
    """Returns `values[rows]`, without the 64-bit copy of `rows` that NumPy makes."""
    result = np.empty(len(rows), values.dtype)
    _take(values, rows, result)
    return result


@kernel(allocates=False)
def _take(values: np.ndarray, rows: Indices, result: np.ndarray) -> None:
    for at in range(len(rows)):
        result[at] = values[rows[at]]


def inverse(order: np.ndarray) -> Indices:
    """Returns where each index stands in `order`."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places


def group_rows(keys: Indices, key_count: int, rows: Indices | None = None) -> tuple[Offsets, Indices]:
    """Returns where each key's rows begin, and the rows by key. Within a key they keep their order.

    >>> [part.tolist() for part in group_rows(np.int32([2, 0, 2]), 3)]
    [[0, 1, 1, 3], [1, 0, 2]]
    """
    rows = np.arange(len(keys), dtype=np.int32) if rows is None else rows
    offsets, order = np.zeros(key_count + 2, np.int64), np.empty_like(rows)
    _counting_sort(keys, rows, offsets, order)
    return offsets[:-1], order


@kernel(allocates=False)
def _counting_sort(keys: Indices, rows: Indices, offsets: Offsets, order: Indices) -> None:
    for key in keys:
        offsets[key + 2] += 1
    for key in range(2, len(offsets)):
        offsets[key] += offsets[key - 1]
    for row in rows:
        order[offsets[keys[row] + 1]] = row
        offsets[keys[row] + 1] += 1


@kernel(allocates=False)
def sort_groups(offsets: Offsets, order: Indices, time: Floats, ties: tuple[Indices, Floats, Floats, Indices]) -> None:
    """Sorts each group's rows in place by Shell's method, by time and then by the `ties`."""
    venue, lat, lon, counts = ties
    for group in range(len(offsets) - 1):
        start, stop = offsets[group], offsets[group + 1]
        gap = stop - start
        while gap > 1:
            gap = gap // 3 | 1
            for end in range(start + gap, stop):
                row, at = order[end], end
                while at - gap >= start:
                    other = order[at - gap]
                    if time[other] < time[row] or (
                        time[other] == time[row]
                        and (venue[other], lat[other], lon[other], counts[other])
                        <= (venue[row], lat[row], lon[row], counts[row])
                    ):
                        break
                    order[at] = other
                    at -= gap
                order[at] = row
