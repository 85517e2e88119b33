import numpy as np
import pytest

from support.formulas import THREE_PEOPLE, dense, fitted, own_scores, score_row, unit_sums
from support.tables import dataset_of


def test_three_people():
    model = fitted(dataset_of(THREE_PEOPLE), "rp3beta", normalise=False)
    assert own_scores(model, "a") == pytest.approx({"3": 5 / 18, "4": 1 / 6})


@pytest.mark.parametrize("neighbours", [None, 7])
@pytest.mark.parametrize("normalise", [True, False])
def test_equals_the_dense_formula(city, neighbours, normalise):
    model = fitted(city, "rp3beta", alpha=0.8, beta=0.4, neighbours=neighbours, normalise=normalise)
    visited = dense(city.visited_matrix())
    walks = unit_sums(visited.T) ** 0.8 @ unit_sums(visited) ** 0.8 / visited.sum(axis=0) ** 0.4
    np.fill_diagonal(walks, 0)
    for row in walks if neighbours else []:
        row[np.lexsort((city.venues.tie_rank, -row.round(12)))[neighbours:]] = 0
    expected = visited @ (unit_sums(walks) if normalise else walks)
    for user in range(5):
        assert score_row(model, user) == pytest.approx(expected[user], rel=1e-5)
