"""The project's array types. Kernels compile once for each, so all are C-contiguous and writable."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int32]  # the indices of users and venues; -1 is "none"
Offsets = NDArray[np.int64]
Scores = NDArray[np.float32]  # NaN is "no score"
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Arrays = dict[str, np.ndarray]


def offsets_of(lengths: Any) -> Offsets:
    """Returns where each row begins, and where the last one ends, for rows of these lengths.

    >>> offsets_of([2, 0, 1])
    array([0, 2, 2, 3])
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def row_numbers(offsets: Offsets) -> Indices:
    """Returns the row that each entry belongs to.

    >>> row_numbers(np.array([0, 2, 2, 3])).tolist()
    [0, 0, 2]
    """
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def pair_keys(first: Any, second: Any) -> Offsets:
    """Returns one key for each pair of indices, which sorts as the pairs do. A pair with a -1 gets a negative key.

    >>> divmod(pair_keys(np.array([3]), np.array([7])).item(), 2**32)
    (3, 7)
    """
    return first.astype(np.int64) << 32 | second


class CSR(NamedTuple):
    """Holds a 0/1 sparse matrix. Row r links to `targets[offsets[r] : offsets[r + 1]]`, in ascending order."""

    offsets: Offsets
    targets: Indices

    @classmethod
    def between(cls, sources: np.ndarray, targets: np.ndarray, row_count: int) -> Self:
        """Returns the matrix of pairs in any order; a repeated pair counts once."""
        pairs = np.sort(pair_keys(sources, targets))
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        return cls(offsets_of(np.bincount(pairs >> 32, minlength=row_count)), pairs.astype(np.int32))

    def row(self, row: int) -> Indices:
        """Returns one row's targets, as a view."""
        return self.targets[self.offsets[row] : self.offsets[row + 1]]

    def pairs(self) -> tuple[Indices, Indices]:
        """Returns each link's source and target."""
        return row_numbers(self.offsets), self.targets

    def matrix(self, column_count: int, values: np.ndarray | None = None) -> Any:
        """Returns a copy as a float32 SciPy CSR array."""
        from scipy.sparse import csr_array

        values = np.ones(len(self.targets)) if values is None else values
        shape = (len(self.offsets) - 1, column_count)
        return csr_array((values, self.targets, self.offsets), shape, np.float32, copy=True)
