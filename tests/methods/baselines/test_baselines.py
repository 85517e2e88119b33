import pytest

import placewalk

from support.tables import HERE, dataset_of, scores

STEP_M = 100.0756  # between the venues a, b and c


@pytest.mark.parametrize(
    ("method", "near", "expected"),
    [
        ("popular", HERE, {"a": 1, "b": 2, "c": 3}),
        ("favourites", HERE, {"b": 2, "c": 1}),
        ("nearest", HERE, {"a": 1 / 100, "b": 1 / (STEP_M + 100), "c": 1 / (2 * STEP_M + 100)}),
        ("nearest", None, {}),
        ("nearby", HERE, {"a": 1 / 100, "b": 42 / (STEP_M + 100), "c": 23 / (2 * STEP_M + 100)}),
        ("nearby", None, {"a": 1, "b": 42, "c": 23}),
    ],
)
def test_scores(method, near, expected):
    model = placewalk.fit(dataset_of({"ann": "b b c", "bob": "a b c", "cat": "c"}), method, privacy=False)
    assert scores(model.recommend("ann", near, visited="include", fallback=False)) == pytest.approx(expected, rel=1e-5)
