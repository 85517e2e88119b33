import numpy as np
import pytest

from placewalk.methods.factorisation.geomf import GeoMF

from support.formulas import dense, fitted, score_row
from support.tables import dataset_of


def test_a_huge_sparsity_leaves_plain_weighted_factors(city):
    model = fitted(city, "geomf", dimensions=5, sparsity=1e9)
    assert score_row(model, 1) == pytest.approx(model.state["venues"] @ model.state["users"][1], abs=1e-5)


def test_no_round_raises_the_objective(city):
    counts = dense(city.count_matrix())

    def objective(rounds):
        users, venues = map(fitted(city, "geomf", dimensions=5, rounds=rounds).state.arrays.get, ("users", "venues"))
        errors = (1 + np.log1p(counts * 1e10)) * ((counts > 0) - users @ venues.T) ** 2
        return errors.sum() + 0.01 * ((users**2).sum() + (venues**2).sum())

    assert objective(1) > objective(2) > objective(3)


def test_the_activity_is_the_constrained_optimum(city):
    model, counts = fitted(city, "geomf", dimensions=2, sparsity=1, sweeps=1000), dense(city.count_matrix())[1]
    influence, state = dense(GeoMF().influence(city.venues)), model.state
    residuals = (1 + np.log1p(counts * 1e10)) * ((counts > 0) - score_row(model, 1))
    pull, active = residuals @ influence - 1, state["activity_cells"][slice(*state["activity_offsets"][1:3])]
    assert len(active)
    assert pull[active] == pytest.approx(0, abs=0.01)
    assert pull[counts @ influence > 0].max() < 0.01


def test_cells_join_across_the_date_line():
    venues = [{"venue": "a", "lat": 60.0, "lon": 179.99999}, {"venue": "b", "lat": 60.0, "lon": -179.99999}]
    east, west = dense(GeoMF().influence(dataset_of({"ann": "a b"}, venues=venues).venues))
    assert east.all()
    assert east == pytest.approx(west, rel=0.02)
