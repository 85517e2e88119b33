"""Dot products between the rows of two tables, at listed pairs only."""

from typing import Any

import numpy as np

from placewalk.arrays import Indices, Scores, row_numbers
from placewalk.kernels.compiling import kernel


@kernel(inline="always")
def dot(left: Scores, row: int, right: Scores, column: int) -> np.float32:
    """Returns the dot product of one row of `left` and one of `right`."""
    total = np.float32(0)
    for k in range(left.shape[1]):
        total += left[row, k] * right[column, k]
    return total


@kernel
def dots(left: Scores, right: Scores, rows: Indices, columns: Indices) -> Scores:
    """Returns `(left @ right.T)[rows, columns]` without forming the whole product."""
    products = np.empty(len(rows), np.float32)
    for pair in range(len(rows)):
        products[pair] = dot(left, rows[pair], right, columns[pair])
    return products


def dots_like(cells: Any, left: Scores, right: Scores) -> Any:
    """Returns `left @ right.T` at the stored cells of a CSR array, as another CSR array."""
    products = cells.copy()
    products.data = dots(left, right, row_numbers(cells.indptr), cells.indices.astype(np.int32))
    return products
