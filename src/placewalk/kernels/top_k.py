"""Choosing the largest few of many numbers, with no branch that the processor could mispredict."""

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.kernels.compiling import kernel, signed, unsigned


@kernel(allocates=False)
def nth_largest(values: np.ndarray, nth: int) -> float:
    """Counting from 1, by quickselect. Overwrites `values`."""
    size = len(values)
    while True:
        a, b, c = values[size // 4], values[size // 2], values[3 * size // 4]
        pivot = max(min(a, b), min(max(a, b), c))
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


@kernel
def top_k(values: Scores, count: int) -> Indices:
    """Where the `count` largest positive values are, in ascending order of place; of equals, the first."""
    bits, floor, lanes = values.view(np.int32), 1, 4 * count  # positive floats are in the order of their bits
    if count > 0 and len(bits) > 2 * lanes:
        # The nth largest of the lanes' maxima is a floor that few values besides the wanted ones reach.
        maxima = np.zeros(lanes, np.int32)
        for start in range(0, len(bits) - lanes + 1, lanes):
            part = bits[start : start + lanes]
            for lane in range(lanes):
                maxima[lane] = max(maxima[lane], part[lane])
        floor = max(nth_largest(maxima, count), 1)
    places, found = np.empty(len(bits) + 1, np.int32), unsigned(0)
    for place in range(len(bits)):
        places[found] = place
        found += unsigned(bits[place] >= floor)
    if signed(found) <= count or count == 0:
        return places[: min(signed(found), count)]

    contenders = np.empty(found, np.int32)
    for i in range(found):
        contenders[i] = bits[places[i]]
    cutoff, ties, kept = nth_largest(contenders.copy(), count), count, 0
    for value in contenders:
        ties -= value > cutoff
    for i, value in enumerate(contenders):
        places[kept] = places[i]
        ties -= value == cutoff
        kept += (value > cutoff) | ((value == cutoff) & (ties >= 0))
    return places[:count]
