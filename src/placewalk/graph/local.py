"""The visits inside one vicinity, renumbered so that work on them never touches the rest of the world."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import CSR, Floats, Indices, Offsets
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.prefetch import prefetch_item

_SHORT_ROW = 64


class LocalGraph(NamedTuple):
    """Holds the visits inside one vicinity.

    Row r is the venue `vicinity[slots[r]]`, and its visitors are `people[offsets[r] : offsets[r + 1]]`.
    """

    slots: Indices
    offsets: Offsets
    people: np.ndarray  # uint32, into `users`
    users: Indices


def user_scratch(user_count: int) -> Indices:
    """Returns the world-sized work space that `local_graph` takes, and leaves as it found it."""
    return np.full(user_count, -1, np.int32)


@kernel
def local_graph(visitors: CSR, vicinity: Indices, local_number: Indices) -> LocalGraph:
    """Builds the graph of the vicinity's venues and their visitors.

    Rows are ordered by length, so that the processor can predict the loops over them: that halves a walk's time.
    """
    bounds, visitor = visitors.offsets, visitors.targets
    starts, edge_count = np.zeros(_SHORT_ROW + 2, np.int64), 0
    for venue in vicinity:
        length = bounds[venue + 1] - bounds[venue]
        starts[min(length, _SHORT_ROW) + 1] += 1
        edge_count += length
    for length in range(_SHORT_ROW):
        starts[length + 1] += starts[length]
    slots = np.empty(len(vicinity), np.int32)
    for slot, venue in enumerate(vicinity):
        length = min(bounds[venue + 1] - bounds[venue], _SHORT_ROW)
        slots[starts[length]] = slot
        starts[length] += 1

    offsets, people = np.zeros(len(vicinity) + 1, np.int64), np.empty(edge_count, np.uint32)
    for row in range(len(slots)):
        venue = unsigned(vicinity[unsigned(slots[row])])
        offsets[row + 1] = offsets[row] + bounds[venue + unsigned(1)] - bounds[venue]
        prefetch_item(visitor, bounds[venue])
    for row in range(len(slots)):
        first, source = unsigned(offsets[row]), unsigned(bounds[unsigned(vicinity[unsigned(slots[row])])])
        for i in range(unsigned(offsets[row + 1]) - first):
            people[first + i] = visitor[source + i]

    users, count = np.empty(min(edge_count, len(local_number)) + 1, np.int32), unsigned(0)
    for i in range(edge_count):  # with no branch: whether a user is new cannot be predicted
        user = people[i]
        users[count] = user
        count += unsigned(local_number[user] < 0)
        local_number[user] = 0
    for person in range(count):
        local_number[np.uint32(users[person])] = person
    for i in range(edge_count):
        people[i] = local_number[people[i]]
    for person in range(count):
        local_number[np.uint32(users[person])] = -1
    return LocalGraph(slots, offsets, people, users[:count])


@kernel(fastmath=False)  # venues with the same visitors must tie exactly
def spread(
    offsets: Offsets, people: np.ndarray, weights: Floats, given: Floats, sums: Floats, received: Floats
) -> None:
    """Takes one step to the venues and one back: `sums` = E' given, and `received` = E (weights × sums)."""
    for person in range(len(received)):
        received[person] = 0
    for row in range(len(offsets) - 1):
        start, stop = unsigned(offsets[row]), unsigned(offsets[row + 1])
        sums[row] = total = _row_sum(people, start, stop, given)
        total *= weights[row]
        for edge in range(start, stop):
            received[people[edge]] += total


@kernel(inline="always")
def _row_sum(people: np.ndarray, start: int, stop: int, given: Floats) -> float:
    total, edge = 0.0, start
    while edge + unsigned(3) < stop:  # Adding in pairs lets the processor do several additions at once.
        one = given[people[edge]] + given[people[edge + unsigned(1)]]
        other = given[people[edge + unsigned(2)]] + given[people[edge + unsigned(3)]]
        total += one + other
        edge += unsigned(4)
    while edge < stop:
        total += given[people[edge]]
        edge += unsigned(1)
    return total
