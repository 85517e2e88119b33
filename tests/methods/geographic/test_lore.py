import numpy as np
import polars as pl
import pytest

import placewalk

from support.formulas import fitted, own_scores

LATITUDES = {"a": 0.0, "b": 0.01, "c": 0.02, "d": 0.03}
TRIPS = [("p", "a", 0), ("p", "b", 1), ("q", "a", 0), ("q", "b", 1), ("r", "a", 0), ("r", "c", 5), ("s", "d", 0)]


def dataset_with(trips, friends=None):
    rows = [(user, venue, f"2024-01-01T{hour:02}:00:00Z", LATITUDES[venue], 1.0) for user, venue, hour in trips]
    return placewalk.load(pl.DataFrame(rows, ["user", "venue", "time", "lat", "lon"], orient="row"), friends)


@pytest.mark.parametrize(("hours", "expected"), [(24, {"b": 2 / 3, "c": 1 / 3}), (4, {"b": 1})])
def test_transitions_within_the_gap(hours, expected):
    model = fitted(dataset_with(TRIPS), "lore", longest_gap_hours=hours)
    assert own_scores(model, None, history=["a"]) == pytest.approx(expected)


def test_multiplies_sequence_friends_and_density_and_lists_the_rest_last():
    friends = pl.DataFrame({"user": ["ann"], "friend": ["p"]})
    model = fitted(dataset_with([*TRIPS, ("ann", "a", 0), ("ann", "d", 20)], friends), "lore", decay=1)
    sequence, bandwidth = (0.5 / 1.5) * (2 / 4), 2 ** (-1 / 6) * 0.015 / np.sqrt(2)
    density = np.exp(-(np.array([0.01, 0.02]) ** 2) / (2 * bandwidth**2)).mean() / (2 * np.pi * bandwidth**2)
    found = own_scores(model, "ann")
    assert found["b"] == pytest.approx(sequence * density, rel=1e-5)
    assert found["c"] < 0
