"""From scores to lists: the top k in a total order."""

from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import Indices, Mask, Offsets, Scores
from placewalk.kernels.compiling import kernel, signed, unsigned


class Lists(NamedTuple):
    """One row a query, filled from the left up to its length."""

    lengths: Indices
    venues: Indices
    scores: Scores  # NaN from the fallback
    distances: Scores
    pairs: Offsets  # in the block that the venue was taken from

    @classmethod
    def empty(cls, count: int, k: int) -> Self:
        shape = (count, k)
        scores, distances = np.empty(shape, np.float32), np.empty(shape, np.float32)
        return cls(np.zeros(count, np.int32), np.empty(shape, np.int32), scores, distances, np.empty(shape, np.int64))


class Order(NamedTuple):
    """How to choose among the venues numbered from `first_venue` on."""

    tie_rank: Indices
    first_venue: int
    category: Indices
    category_count: int
    max_per_category: int  # 0 for no limit


@kernel
def take_best(
    offsets: Offsets,
    venues: Indices,
    distances: Scores,
    eligible: Mask,
    scores: Scores,
    order: Order,
    is_fallback: bool,
    lists: Lists,
    first_row: int,
) -> int:
    """Extends each query's list with its best wanted venues, which are then wanted no more. Counts the short lists."""
    k, cap, category = lists.venues.shape[1], order.max_per_category, order.category
    heap = np.empty(k, np.int64)
    used = np.zeros(order.category_count + 1 if cap else 0, np.int32)  # the last stays 0: no category, no limit
    short = 0
    for q in range(len(offsets) - 1):
        row = first_row + q
        length = lists.lengths[row]
        _count_categories(lists.venues[row, :length], category, used, 1)
        # Without a limit on categories this runs once. With one, a venue skipped leaves room for another round.
        while length < k:
            room = k - length
            found = _best(offsets[q], offsets[q + 1], venues, eligible, scores, order, used, heap[:room])
            for pair in heap[:found]:
                venue = order.first_venue + venues[pair]
                eligible[pair] = False
                if cap and used[category[venue]] >= cap:
                    continue
                lists.venues[row, length], lists.pairs[row, length] = venue, pair
                lists.scores[row, length] = np.nan if is_fallback else scores[pair]
                lists.distances[row, length] = distances[pair]
                _count_categories(lists.venues[row, length : length + 1], category, used, 1)
                length += 1
            if found < room:
                break
        _count_categories(lists.venues[row, :length], category, used, -1)
        lists.lengths[row] = length
        short += length < k
    return short


@kernel(allocates=False)
def _count_categories(venues: Indices, category: Indices, used: Indices, step: int) -> None:
    if len(used):
        for venue in venues:
            used[category[venue]] += step * (category[venue] >= 0)


@kernel(allocates=False)
def _best(
    start: int, stop: int, venues: Indices, eligible: Mask, scores: Scores, order: Order, used: Indices, heap: Offsets
) -> int:
    """Fills `heap` with the best pairs, best first, and returns how many there are."""
    tie_rank, category, cap = order.tie_rank, order.category, order.max_per_category

    def is_worse(pair: int, other: int) -> bool:
        if scores[pair] != scores[other]:
            return scores[pair] < scores[other]
        return tie_rank[venues[pair]] > tie_rank[venues[other]]

    def sink(pair: int, slot: int, size: int) -> None:
        while 2 * slot + 1 < size:
            child = 2 * slot + 1
            child += child + 1 < size and is_worse(heap[child + 1], heap[child])
            if not is_worse(heap[child], pair):
                break
            heap[slot], slot = heap[child], child
        heap[slot] = pair

    size, floor = 0, np.float32(-np.inf)
    for stride in range(start, stop, 32):
        # Most strides hold nothing above the floor, and this test of a whole one compiles to a few instructions.
        pairs, promising = range(unsigned(stride), unsigned(min(stride + 32, stop))), 0
        for p in pairs:
            promising += (scores[p] >= floor) & eligible[p]
        if not promising:
            continue
        for p in pairs:
            if not ((scores[p] >= floor) & eligible[p]) or (
                cap and used[category[order.first_venue + venues[p]]] >= cap
            ):
                continue
            pair = signed(p)
            if size < len(heap):
                slot, size = size, size + 1
                while slot and is_worse(pair, heap[(slot - 1) // 2]):
                    heap[slot], slot = heap[(slot - 1) // 2], (slot - 1) // 2
                heap[slot] = pair
            elif is_worse(heap[0], pair):
                sink(pair, 0, size)
            if size == len(heap):
                floor = scores[heap[0]]
    for last in range(size - 1, 0, -1):
        worst = heap[0]
        sink(heap[last], 0, last)
        heap[last] = worst
    return size
