import numpy as np
import pytest

from placewalk.learning.power_law import fit_exponent, log_distance_sums
from placewalk.parallel.context import Context

from support.formulas import dense, km_between
from support.tables import dataset_of


def test_the_exponent_is_the_slope_of_the_binned_pairs(city):
    visited, km = dense(city.visited_matrix()), km_between(city.venues).astype(int)
    pairs = np.bincount(km.ravel(), (visited.T @ visited).ravel())
    bins = np.flatnonzero(pairs[1:]) + 1
    slope, _ = np.polyfit(np.log(bins), np.log(pairs[bins] / pairs.sum()), 1)
    assert fit_exponent(city, Context()) == pytest.approx(slope)


def test_too_few_distances_give_an_exponent_of_minus_one():
    assert fit_exponent(dataset_of({"ann": "a b c"}), Context()) == -1


def test_log_distances_add_up_over_a_long_history(city):
    everything = np.arange(city.venue_count, dtype=np.int32)
    expected = np.log(np.maximum(km_between(city.venues)[:100], 0.01)).sum(axis=0)
    assert log_distance_sums(city.venues.spatial.xyz, everything[:100], everything) == pytest.approx(expected, abs=1e-4)
