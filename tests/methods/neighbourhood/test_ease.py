import numpy as np
import pytest

import placewalk

from support.formulas import dense, fitted, own_scores, score_row
from support.tables import dataset_of


def test_two_venues():
    model = fitted(dataset_of({"ann": "a", "bob": "a b", "cat": "a b"}), "ease", regularisation=1)
    assert own_scores(model, "ann") == pytest.approx({"b": 0.5})


@pytest.mark.parametrize(("users", "venues", "table"), [(300, 600, "by_users"), (600, 300, "by_venues")])
def test_both_forms_equal_the_dense_formula_with_and_without_history(users, venues, table):
    rng = np.random.default_rng(0)
    dataset = dataset_of({f"u{u}": " ".join(f"v{v}" for v in rng.choice(venues, 12)) for u in range(users)})
    model, visited = fitted(dataset, "ease", regularisation=3), dense(dataset.visited_matrix())
    assert table in model.state.arrays
    inverse = np.linalg.inv(visited.T @ visited + 3 * np.eye(dataset.venue_count))
    weights = np.eye(dataset.venue_count) - inverse / inverse.diagonal()
    history, extra = [dataset.venues.ids[v] for v in range(3)], np.arange(dataset.venue_count) < 3
    assert score_row(model, 7) == pytest.approx(visited[7] @ weights, abs=1e-4)
    assert score_row(model, 7, history=history) == pytest.approx(np.maximum(visited[7], extra) @ weights, abs=1e-4)
    assert score_row(model, None, history=history) == pytest.approx(extra @ weights, abs=1e-4)


def test_a_table_too_large_is_refused_with_advice(city):
    with pytest.raises(placewalk.InputError, match=r"150 × 150 numbers.*Raise memory_gb"):
        fitted(city, "ease", memory_gb=1e-5)
