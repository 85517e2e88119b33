"""From scores to lists: the top k in a total order."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import CSR, Indices, Mask, Offsets, Scores
from placewalk.kernels.compiling import fixed_types, kernel, signed, unsigned
from placewalk.kernels.ref import Ref, borrow
from placewalk.kernels.top_k import nth_largest
from placewalk.query.block import Block

# One place of a list. Its score is NaN from the fallback, and its pair is in the block that it was taken from.
ENTRY = np.dtype(
    [
        *((name, "i4") for name in ("venue", "reason", "number")),
        *((name, "f4") for name in ("score", "distance_m")),
        ("closing_minute", "i4"),  # after local midnight, or -1
        ("open_until", "f8"),  # in seconds since 1970, or NaN
        ("pair", "i8"),
    ],
    align=True,
)
# How far one query's list is filled, and whether a further page would hold anything.
EXTENT = np.dtype([("length", "i4"), ("has_more", "?")], align=True)


class Order(NamedTuple):
    """An order says how ties are broken, and how many places may share a label."""

    tie_rank: Indices  # by venue; a venue past its end ranks by its index
    category: Indices  # by venue
    labels: CSR  # by category
    label_count: int
    max_per_label: int  # 0 for no limit


@fixed_types
@kernel
def take_best(
    ref: Ref[Block],
    scores: Scores,
    is_fallback: bool,
    order_ref: Ref[Order],
    earlier: Indices,
    lists: np.ndarray,
    extents: np.ndarray,
    first_row: int,
) -> tuple[int, Offsets]:
    """Extends each query's list with its best eligible pairs, which then cease to be eligible.

    The venues of `earlier` pages count toward the limit on labels. Returns how many lists are still short, and the
    pairs of all the lists' places that the method scored.
    """
    block, order, k = borrow(ref), borrow(order_ref), lists.shape[1]
    heap, used, short = np.empty(k, np.int64), np.zeros(order.label_count, np.int32), 0
    maxima = np.empty(32 * (k // 16 + 1), np.float32)
    scored, scored_count = np.empty(len(block.user) * k, np.int64), 0
    for venue in earlier:
        _count_labels(order, venue, used, 1)
    for q in range(len(block.user)):
        entries, extent = lists[first_row + q], extents[first_row + q]
        for column in range(extent.length):
            _count_labels(order, entries[column].venue, used, 1)
        # Without a limit on labels this runs once. With one, a venue skipped leaves room for another round.
        while extent.length < k:
            room = k - extent.length
            found = _best(block, q, scores, order, used, heap[:room], maxima)
            for pair in heap[:found]:
                block.eligible[pair] = False
                if _has_room(order, block.venues[pair], used):
                    _fill(entries[extent.length], block, pair, np.nan if is_fallback else scores[pair])
                    _count_labels(order, block.venues[pair], used, 1)
                    extent.length += 1
            if found < room:
                break
        short += extent.length < k
        extent.has_more = extent.length == k and (extent.has_more or _any_left(block, q, order, used))
        for column in range(extent.length):
            _count_labels(order, entries[column].venue, used, -1)
            scored[scored_count] = entries[column].pair
            scored_count += not np.isnan(entries[column].score)
    return short, scored[:scored_count]


@kernel(allocates=False)
def _fill(entry: np.record, block: Block, pair: int, score: float) -> None:
    entry.venue, entry.pair, entry.score, entry.distance_m = block.venues[pair], pair, score, block.distance_m[pair]
    entry.reason, entry.number, entry.closing_minute, entry.open_until = 0, 0, -1, np.nan


@kernel(allocates=False)
def _labels_of(order: Order, venue: int) -> tuple[int, int]:
    """Returns where a venue's labels lie in `order.labels`. A category newer than the order has none."""
    category, offsets = order.category[venue], order.labels.offsets
    return (offsets[category], offsets[category + 1]) if 0 <= category < len(offsets) - 1 else (0, 0)


@kernel(allocates=False)
def _count_labels(order: Order, venue: int, used: Indices, step: int) -> None:
    if order.max_per_label:
        for link in range(*_labels_of(order, venue)):
            used[order.labels.targets[link]] += step


@kernel(allocates=False)
def _has_room(order: Order, venue: int, used: Indices) -> bool:
    if order.max_per_label:
        for link in range(*_labels_of(order, venue)):
            if used[order.labels.targets[link]] >= order.max_per_label:
                return False
    return True


@kernel(allocates=False)
def _any_left(block: Block, q: int, order: Order, used: Indices) -> bool:
    for pair in range(block.offsets[q], block.offsets[q + 1]):
        if block.eligible[pair] and _has_room(order, block.venues[pair], used):
            return True
    return False


@kernel(allocates=False)
def _floor(scores: Scores, eligible: Mask, start: int, stop: int, maxima: Scores, count: int) -> float:
    """Returns a score that `count` eligible pairs reach, and few more. It spares the heap most of its work."""
    lanes, lowest = len(maxima), np.float32(-np.inf)
    for lane in range(lanes):
        maxima[lane] = lowest
    for first in range(start, stop - lanes + 1, lanes):
        part, is_eligible = scores[first : first + lanes], eligible[first : first + lanes]
        for lane in range(lanes):
            maxima[lane] = part[lane] if is_eligible[lane] & (part[lane] > maxima[lane]) else maxima[lane]
    return nth_largest(maxima, count)


@kernel(allocates=False)
def _best(block: Block, q: int, scores: Scores, order: Order, used: Indices, heap: Offsets, maxima: Scores) -> int:
    """Fills `heap` with the query's best pairs, best first, and returns how many there are."""
    venues, eligible, tie_rank = block.venues, block.eligible, order.tie_rank
    start, stop = block.offsets[q], block.offsets[q + 1]

    def rank_in_tie(pair: int) -> int:
        return tie_rank[venues[pair]] if venues[pair] < len(tie_rank) else venues[pair]

    def is_worse(pair: int, other: int) -> bool:
        if scores[pair] != scores[other]:
            return scores[pair] < scores[other]
        return rank_in_tie(pair) > rank_in_tie(other)

    def sink(pair: int, slot: int, size: int) -> None:
        while 2 * slot + 1 < size:
            child = 2 * slot + 1
            child += child + 1 < size and is_worse(heap[child + 1], heap[child])
            if not is_worse(heap[child], pair):
                break
            heap[slot], slot = heap[child], child
        heap[slot] = pair

    size, floor = 0, np.float32(-np.inf)
    if not order.max_per_label:
        floor = _floor(scores, eligible, start, stop, maxima, len(heap))
    for stride in range(start, stop, 32):
        # Most strides hold nothing above the floor, and this test of a whole one compiles to a few instructions.
        pairs, promising = range(unsigned(stride), unsigned(min(stride + 32, stop))), 0
        for p in pairs:
            promising += (scores[p] >= floor) & eligible[p]
        if not promising:
            continue
        for p in pairs:
            if not ((scores[p] >= floor) & eligible[p]) or not _has_room(order, venues[p], used):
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
