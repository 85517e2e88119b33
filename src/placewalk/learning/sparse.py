"""One sparse row times a sparse matrix, in time that does not depend on the size of the world.

A matrix is its `CSR` with a weight for each, or None where all are 1. Every function takes `scratch`: world-sized
zeros, which it leaves as it found them.
"""

from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import CSR, Floats, Indices
from placewalk.kernels.compiling import kernel


class Row(NamedTuple):
    """Holds a sparse vector, whose entries are in any order."""

    indices: Indices
    values: Floats

    @classmethod
    def ones(cls, indices: Indices) -> Self:
        """Returns the vector that is 1 at these indices."""
        return cls(indices, np.ones(len(indices)))

    @classmethod
    def of(cls, links: CSR, weights: np.ndarray, row: int) -> Self:
        """Returns one row of a weighted matrix."""
        entries = slice(*links.offsets[row : row + 2])
        return cls(links.targets[entries], weights[entries].astype(np.float64))

    def scaled(self, factors: float | np.ndarray) -> Self:
        """Returns the vector times one factor, or times a factor for each entry."""
        return self._replace(values=self.values * factors)

    def where(self, kept: np.ndarray) -> Self:
        """Returns the entries that a mask or an array of places selects."""
        return self._replace(indices=self.indices[kept], values=self.values[kept])

    def without(self, index: int) -> Self:
        """Returns the vector without its entry at `index`."""
        return self.where(self.indices != index)


def links_of(matrix: object) -> tuple[CSR, np.ndarray]:
    """Converts a SciPy sparse array to its links and their float32 weights."""
    from scipy.sparse import csr_array

    rows = csr_array(matrix).sorted_indices()
    return CSR(rows.indptr.astype(np.int64), rows.indices.astype(np.int32)), rows.data.astype(np.float32)


@kernel(fastmath=False)
def product(row: Row, links: CSR, weights: np.ndarray | None, scratch: Floats) -> Row:
    """Returns `row @ matrix`, with no zeros. `scratch` is as long as the matrix is wide."""
    offsets, targets = links
    room = 0
    for source in row.indices:
        room += offsets[source + 1] - offsets[source]
    touched, count = np.empty(room, np.int32), np.uint64(0)
    for i, source in enumerate(row.indices):
        value = row.values[i]
        for link in range(np.uint64(offsets[source]), np.uint64(offsets[source + 1])):
            target = np.uint32(targets[link])
            touched[count] = target
            count += np.uint64(scratch[target] == 0)
            scratch[target] += value if weights is None else value * weights[link]
    return _collect(touched[:count], scratch)


def total(rows: list[Row], scratch: Floats) -> Row:
    """Returns the sum of the rows, with no zeros."""
    indices, values = map(np.concatenate, zip(*rows, strict=True))
    np.add.at(scratch, indices, values)
    return _collect(indices, scratch)


@kernel
def _collect(touched: Indices, scratch: Floats) -> Row:
    indices, values, count = np.empty(len(touched), np.int32), np.empty(len(touched)), 0
    for index in touched:
        indices[count], values[count] = index, scratch[index]
        count += scratch[index] != 0
        scratch[index] = 0
    return Row(indices[:count], values[:count])


def values_at(row: Row, indices: Indices, scratch: Floats) -> Floats:
    """Returns the vector's values at these indices, with 0 where it has no entry."""
    scratch[row.indices] = row.values
    found = scratch[indices]
    scratch[row.indices] = 0
    return found


@kernel
def dots_with(row: Row, links: CSR, weights: np.ndarray | None, chosen: Indices, scratch: Floats) -> Floats:
    """Returns `matrix[chosen] @ row`."""
    for i, index in enumerate(row.indices):
        scratch[index] = row.values[i]
    sums = dense_dots_with(scratch, links, weights, chosen)
    for index in row.indices:
        scratch[index] = 0
    return sums


@kernel(fastmath=False)  # equal rows must tie exactly
def dense_dots_with(vector: Floats, links: CSR, weights: np.ndarray | None, chosen: Indices) -> Floats:
    """Returns `matrix[chosen] @ vector`."""
    offsets, targets = links
    sums = np.empty(len(chosen))
    for i, source in enumerate(chosen):
        running = 0.0
        for link in range(np.uint64(offsets[source]), np.uint64(offsets[source + 1])):
            value = vector[np.uint32(targets[link])]
            running += value if weights is None else value * weights[link]
        sums[i] = running
    return sums
