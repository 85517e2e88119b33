import numpy as np
import pytest

from placewalk.methods.factorisation.rankgeofm import surroundings
from placewalk.parallel.context import Context

from support.formulas import dense, fitted
from support.tables import dataset_of


def test_neighbours_weigh_by_distance_from_half_a_kilometre():
    venues = [{"venue": v, "lat": km / 111.195, "lon": 1.0} for v, km in zip("abcd", (0, 0.2, 1, 5), strict=True)]
    weights = dense(surroundings(dataset_of({"ann": "a b c d"}, venues=venues).venues, 2, Context()))
    assert weights[0] == pytest.approx([0, 2 / 3, 1 / 3, 0], abs=1e-5)


def test_vectors_stop_at_their_limits(city):
    state = fitted(city, "rankgeofm", dimensions=8, rate=1, longest=0.5, neighbours=5).state
    longest = [np.linalg.norm(half, axis=1).max() for half in (*np.hsplit(state["users"], 2), state["venues"][:, :8])]
    assert longest == pytest.approx([0.5, 0.1, 0.5], abs=1e-5)
