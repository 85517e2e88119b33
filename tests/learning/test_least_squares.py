import numpy as np
import pytest
from scipy.sparse import csr_array

from placewalk.learning.least_squares import Targets, solve_rows
from placewalk.learning.sparse import links_of
from placewalk.parallel.context import Context


@pytest.mark.parametrize("base", [0.0, 0.3])
def test_each_row_solves_its_weighted_ridge_regression(base):
    rng = np.random.default_rng(0)
    extra = rng.integers(0, 3, (6, 20)) * (np.arange(6) > 0)[:, None]
    fixed, prior = rng.standard_normal((20, 5), np.float32), rng.standard_normal((6, 5), np.float32)
    rows = solve_rows(Targets(*links_of(csr_array(extra)), base), fixed, 2.0, Context(), prior)
    for row, weights, wanted, pulled_to in zip(rows, base + extra, extra > 0, prior, strict=True):
        assert fixed.T @ (weights * (fixed @ row - wanted)) + 2 * (row - pulled_to) == pytest.approx(0, abs=1e-4)
    assert (rows[0] == pytest.approx(prior[0])) == (base == 0)  # a row with no link and no weight keeps its prior
