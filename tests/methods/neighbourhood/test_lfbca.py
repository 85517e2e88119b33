import numpy as np
import pytest

from support.formulas import cosines, dense, fitted, km_between, own_scores, score_row, unit_sums
from support.tables import dataset_of


def test_two_friends_who_share_a_venue():
    model = fitted(dataset_of({"ann": "a", "bob": "a b"}, [("ann", "bob")]), "lfbca", tolerance=1e-9)
    assert own_scores(model, "ann") == pytest.approx({"b": 0.85 / 1.85 / 2})


def test_tends_to_the_exact_page_rank_within_reach(city):
    model, counts = fitted(city, "lfbca", tolerance=1e-10, reach_km=0.3), dense(city.count_matrix())
    alike = cosines(counts)
    np.fill_diagonal(alike, 0)
    steps = 0.8 * unit_sums(alike) + 0.2 * unit_sums(dense(city.friends.matrix(city.user_count)))
    rank = 0.15 * np.linalg.inv(np.eye(city.user_count) - 0.85 * steps)
    np.fill_diagonal(rank, 0)
    in_reach = counts @ (km_between(city.venues) <= 0.3) > 0
    assert not in_reach[:3].all()
    for user in range(3):
        assert score_row(model, user) == pytest.approx(rank[user] @ unit_sums(counts) * in_reach[user], rel=1e-4)
