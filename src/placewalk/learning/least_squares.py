"""One half-step of alternating least squares for implicit feedback (Hu, Koren and Volinsky, 2008)."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import CSR, Floats, Scores
from placewalk.kernels.compiling import kernel
from placewalk.parallel.context import Context


class Targets(NamedTuple):
    """Describes a 0/1 matrix to fit. Every cell weighs `base`, and each linked one its `extra` as well."""

    links: CSR
    extra: Scores
    base: float


def solve_rows(targets: Targets, fixed: Scores, ridge: float, context: Context, prior: Scores | None = None) -> Scores:
    """Returns the rows z that minimise the weighted squared error of z @ fixed.T, plus ridge × |z - prior|²."""
    row_count, width = len(targets.links.offsets) - 1, fixed.shape[1]
    shared = targets.base * _gram(fixed) + ridge * np.eye(width)
    rows = np.zeros((row_count, width), np.float32) if prior is None else ridge * prior
    quiet = Context(context.seed, context.threads)
    quiet.in_parts("Solving", lambda start, stop: _solve(targets, fixed, shared, rows, start, stop), row_count, 512)
    return rows


@kernel
def _gram(table: Scores) -> Floats:
    """Returns table.T @ table without BLAS, whose rounding depends on its threads."""
    gram = np.zeros((table.shape[1], table.shape[1]))
    for row in range(len(table)):
        _add_outer(gram, table, row, 1.0)
    return gram


@kernel(inline="always")
def _add_outer(square: Floats, table: Scores, row: int, weight: float) -> None:
    for i in range(len(square)):
        scaled = weight * table[row, i]
        for j in range(len(square)):
            square[i, j] += scaled * table[row, j]


@kernel
def _solve(targets: Targets, fixed: Scores, shared: Floats, rows: Scores, start: int, stop: int) -> None:
    """Solves for some of the `rows` in place. They come in holding ridge × prior."""
    offsets, columns = targets.links
    for row in range(start, stop):
        system, solution = shared.copy(), rows[row].astype(np.float64)
        for link in range(offsets[row], offsets[row + 1]):
            _add_outer(system, fixed, columns[link], np.float64(targets.extra[link]))
            for k in range(len(solution)):
                solution[k] += (targets.base + targets.extra[link]) * fixed[columns[link], k]
        _cholesky_solve(system, solution)
        for k in range(len(solution)):
            rows[row, k] = solution[k]


@kernel
def _cholesky_solve(system: Floats, vector: Floats) -> None:
    """Overwrites `vector` with the solution, and `system` with its Cholesky factor."""
    for j in range(len(vector)):
        for i in range(j, len(vector)):
            rest = system[i, j]
            for k in range(j):
                rest -= system[i, k] * system[j, k]
            system[i, j] = math.sqrt(rest) if i == j else rest / system[j, j]
        rest = vector[j]
        for k in range(j):
            rest -= system[j, k] * vector[k]
        vector[j] = rest / system[j, j]
    for j in range(len(vector) - 1, -1, -1):
        vector[j] = solved = vector[j] / system[j, j]
        for k in range(j):
            vector[k] -= system[j, k] * solved
