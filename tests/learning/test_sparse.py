import numpy as np
import pytest
from scipy.sparse import csr_array

from placewalk.learning.sparse import Row, dots_with, links_of, product, total, values_at


def as_dense(row, length):
    assert len(set(row.indices)) == len(row.indices)
    assert row.values.all()
    return np.bincount(row.indices, row.values, length)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("weighted", [True, False])
def test_products_equal_dense_ones_even_where_terms_cancel(seed, weighted):
    rng, scratch = np.random.default_rng(seed), np.zeros(9)
    matrix, vector = rng.integers(-1 if weighted else 0, 2, (9, 9)), rng.integers(-1, 2, 9).astype(float)
    links, weights = links_of(csr_array(matrix))
    weights = weights if weighted else None
    order = rng.permutation(9).astype(np.int32)
    row = Row(order, vector[order])

    assert as_dense(product(row, links, weights, scratch), 9).tolist() == (vector @ matrix).tolist()
    assert dots_with(row, links, weights, order[:4], scratch).tolist() == (matrix[order[:4]] @ vector).tolist()
    assert as_dense(total([row, Row.ones(order)], scratch), 9).tolist() == (vector + 1).tolist()
    assert values_at(row.without(3), order, scratch).tolist() == (vector * (np.arange(9) != 3))[order].tolist()
    assert not scratch.any()
