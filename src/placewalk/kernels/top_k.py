"""Choosing the largest few of many numbers, with no branch that the processor could mispredict."""

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.kernels.compiling import kernel, signed, unsigned


@kernel(allocates=False, forceinline=False)
def nth_largest(values: np.ndarray, nth: int) -> float:
    """Counting from 1, by quickselect. Overwrites `values`."""
    size = len(values)
    while True:
        a, b, c = values[size // 4], values[size // 2], values[3 * size // 4]
        # The pivot is the median of three, or their largest when few are wanted, so that most values go at once.
        pivot = max(a, b, c) if 8 * nth < size else max(min(a, b), min(max(a, b), c))
        above = equal = 0
        for i in range(size):
            above += values[i] > pivot
            equal += values[i] == pivot
        if above < nth <= above + equal:
            return pivot
        upper, kept = nth <= above, unsigned(0)
        for i in range(size):
            value = values[i]
            values[kept] = value
            kept += unsigned(value > pivot if upper else value < pivot)
        size, nth = signed(kept), nth if upper else nth - above - equal


@kernel(allocates=False, forceinline=False)
def places_between(values: np.ndarray, low: float, high: float, places: Indices) -> int:
    """Writes where the values from `low` to under `high` are, and returns their number. `places` has one to spare."""
    found = unsigned(0)
    for start in range(0, len(values), 32):
        stride, hits = range(unsigned(start), unsigned(min(start + 32, len(values)))), np.int32(0)
        for place in stride:  # This compiles to a few instructions, and most strides have no hit.
            hits |= np.int32((low <= values[place]) & (values[place] < high))
        if hits:
            for place in stride:
                places[found] = place
                found += unsigned((low <= values[place]) & (values[place] < high))
    return signed(found)


@kernel(inline="always")
def top_k(values: Scores, count: int, room: Indices) -> Indices:
    """Returns where the `count` largest positive values are, in ascending order of place; of equals, the first.

    The result is the start of `room`, which is scratch space of more than twice the length of `values`.
    """
    return room[: _fill_top_k(values, count, room)]


@kernel(allocates=False, forceinline=False)
def _fill_top_k(values: Scores, count: int, places: Indices) -> int:
    bits, floor, lanes = values.view(np.int32), 1, 2 * count  # Positive floats are in the order of their bits.
    spare = places[len(bits) + 1 :]
    if count > 0 and len(bits) > 2 * lanes:
        # The nth largest of the lanes' maxima is a floor that few values besides the wanted ones reach.
        maxima = spare[:lanes]
        for lane in range(len(maxima)):
            maxima[lane] = 0
        for start in range(0, len(bits) - lanes + 1, lanes):
            part = bits[start : start + lanes]
            for lane in range(lanes):
                maxima[lane] = max(maxima[lane], part[lane])
        floor = max(nth_largest(maxima, count), 1)
    found = places_between(bits, np.int32(floor), np.int32(2**31 - 1), places)
    if found <= count or count == 0:
        return min(found, count)

    for i in range(found):
        spare[i] = bits[unsigned(places[i])]
    cutoff, ties, kept = nth_largest(spare[:found], count), count, unsigned(0)
    for i in range(found):
        ties -= bits[unsigned(places[i])] > cutoff
    for i in range(found):
        place = places[kept] = places[i]
        value = bits[unsigned(place)]
        ties -= value == cutoff
        kept += unsigned((value > cutoff) | ((value == cutoff) & (ties >= 0)))
    return count
