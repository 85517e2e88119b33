"""The method `ease`."""

from typing import Any

import numpy as np

from placewalk.arrays import CSR, Arrays, Floats, Scores
from placewalk.data.dataset import Dataset
from placewalk.errors import InputError
from placewalk.kernels.compiling import kernel
from placewalk.learning.sparse import Row, dense_dots_with, total, values_at
from placewalk.methods.base import State, parameter
from placewalk.methods.mixins.collaborative import Collaborative, venue_zeros, visitors_of
from placewalk.parallel.context import Context
from placewalk.query.block import Query

_STRIP = 256  # rows of the square table that are filled at a time


class EASE(Collaborative):
    """Fits a ridge regression of each venue's visitors on all the other venues' (Steck, 2019).

    With P = (B'B + λI)⁻¹, the visits x score x - xP / diag(P). Where users are fewer than venues, the table kept is
    J = (BB' + λI)⁻¹ instead, and λP = I - B'JB.
    """

    regularisation: float = parameter(500.0, "The ridge penalty λ", ge=0.1, le=1e6, search=(5, 5000), log=True)
    memory_gb: float = parameter(2.0, "Largest table to fit; it has min(users, venues)² entries", gt=0)

    def check(self, dataset: Dataset) -> None:
        """Refuses data whose table would not fit in `memory_gb`."""
        super().check(dataset)
        side = min(dataset.user_count, dataset.venue_count)
        if (needed_gb := 4 * side**2 / 1e9) > self.memory_gb:
            raise InputError(
                f"The method ease needs a table of {side:,} × {side:,} numbers, or {needed_gb:.3g} GB, and memory_gb"
                f" is {self.memory_gb:g}. Raise memory_gb, fit a smaller region, or choose rp3beta, which needs no"
                " such table."
            )

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Inverts the Gram matrix of the venues, or of the users if they are fewer."""
        visited = dataset.visited_matrix()
        if dataset.venue_count <= dataset.user_count:
            return {"by_venues": _inverse_gram(visited.T.tocsr(), self.regularisation, context)}
        inverse = _inverse_gram(visited, self.regularisation, context)
        return {"by_users": inverse, "diagonal": 1 - _quadratic_forms(inverse, dataset.visitors)}

    def score_query(self, state: State, query: Query) -> Floats | None:
        """Returns the regression's predictions, or None for a user with no visit."""
        if not len(query.visited):
            return None
        own = values_at(Row.ones(query.visited), query.venues, state.scratch(venue_zeros))
        if "by_users" in state.arrays:
            return own - self._through_users(state, query) / state["diagonal"][query.venues]
        inverse = state["by_venues"]
        return own - _combine_rows(inverse, Row.ones(query.visited))[query.venues] / inverse.diagonal()[query.venues]

    def _through_users(self, state: State, query: Query) -> Floats:
        """Returns λxP. For fitted visits it is λJ[user]B, so only later ones need more than one row of J."""
        dataset, inverse, scratch = state.dataset, state["by_users"], state.scratch(venue_zeros)
        fresh, people = Row.ones(query.visited), np.zeros(dataset.user_count)
        if query.user >= 0:
            fresh = total([fresh, Row.ones(dataset.visits.links.row(query.user)).scaled(-1)], scratch)
            people += self.regularisation * inverse[query.user]
        people -= _combine_rows(inverse, visitors_of(state, fresh))
        return values_at(fresh, query.venues, scratch) + dense_dots_with(people, dataset.visitors, None, query.venues)


def _inverse_gram(rows: Any, ridge: float, context: Context) -> Scores:
    """Returns (rows rows' + ridge I)⁻¹, with no second table of its size."""
    from scipy.linalg.lapack import spotrf, spotri
    from threadpoolctl import threadpool_limits

    side, columns = rows.shape[0], rows.T.tocsr()
    table = np.empty((side, side), np.float32)

    def fill(start: int, stop: int) -> None:
        table[start:stop] = (rows[start:stop] @ columns).toarray()

    context.in_parts("Counting shared visits", fill, side, _STRIP)
    table[np.diag_indices(side)] += ridge
    with threadpool_limits(1, "blas"):  # LAPACK's rounding depends on its threads
        factor, failed = spotrf(table.T, overwrite_a=True)
        if failed:
            raise InputError(f"The method ease cannot be fitted with regularisation {ridge:g}. Raise it.")
        table = spotri(factor, overwrite_c=True)[0].T
    for start in range(0, side, _STRIP):  # only the lower triangle is filled
        table[start : start + _STRIP, start:] += np.tril(table[start:, start : start + _STRIP], -1).T
    return table


@kernel
def _quadratic_forms(table: Scores, sets: CSR) -> Floats:
    """Returns b' table b, for each set's 0/1 vector b."""
    sums = np.zeros(len(sets.offsets) - 1)
    for i in range(len(sums)):
        members = sets.targets[sets.offsets[i] : sets.offsets[i + 1]]
        for one in members:
            for other in members:
                sums[i] += table[one, other]
    return sums


@kernel
def _combine_rows(table: Scores, weights: Row) -> Floats:
    sums = np.zeros(table.shape[1])
    for i, index in enumerate(weights.indices):
        row, weight = table[index], weights.values[i]
        for column in range(len(sums)):
            sums[column] += weight * row[column]
    return sums
