"""Binary search."""

from placewalk.arrays import Indices, Offsets
from placewalk.kernels.compiling import kernel, unsigned


@kernel(allocates=False)
def find_sorted(ascending: Indices, start: int, stop: int, wanted: int) -> int:
    """Where `wanted` is in `ascending[start:stop]`, or -1."""
    size = stop - start
    if size <= 0 or wanted < ascending[start] or wanted > ascending[stop - 1]:
        return -1
    while size > 1:
        half = size >> 1
        start += half * (ascending[unsigned(start + half)] <= wanted)
        size -= half
    return start if ascending[start] == wanted else -1


@kernel(allocates=False)
def row_of(offsets: Offsets, entry: int) -> int:
    """The row that owns an entry, such as the query of a pair."""
    low, high = 0, len(offsets) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if offsets[middle] <= entry else (low, middle)
    return low
