import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import haversine_distances

from placewalk.geo import EARTH_M, SpatialIndex, curve_order, points, positions

CENTRES = [(40.7, -74.0), (0.0, 180.0), (-17.0, -179.999), (90.0, 0.0), (-89.99, 45.0), (0.0, 0.0)]


@pytest.mark.parametrize("centre", CENTRES)
@given(st.integers(1, 700), st.sampled_from([50, 2000, 190_000, 3e6, 2.1e7]), st.booleans())
def test_the_vicinity_equals_a_brute_force_search(centre, count, radius_m, along_curve):
    lat, lon = positions(points(*centre) + np.random.default_rng(count).normal(0, radius_m, (count, 3)))
    if along_curve:
        order = curve_order(lat, lon)
        lat, lon = lat[order], lon[order]
    expected = EARTH_M * haversine_distances(np.radians([centre]), np.radians(np.column_stack([lat, lon])))[0]

    places, distances = SpatialIndex.over(lat, lon).within(*centre, radius_m)

    assert places.tolist() == np.flatnonzero(expected < radius_m).tolist()
    assert distances == pytest.approx(expected[places], rel=1e-6, abs=1e-3)


def test_a_circle_wider_than_the_earth_holds_the_antipode():
    assert SpatialIndex.over(np.array([-10.0]), np.array([-160.0])).within(10, 20, 1e8)[0].tolist() == [0]
