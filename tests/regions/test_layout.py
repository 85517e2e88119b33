import numpy as np

from placewalk.geo import distance_m, jittered, points
from placewalk.regions.layout import Layout


def test_a_border_goes_through_empty_land_rather_than_halve_a_city():
    lon = np.r_[np.arange(30) / 100, 3 + np.arange(10) / 100]
    layout = Layout.of(np.zeros(40), lon, np.full(40, 10), 350, 5000)
    assert [box[3] for box in layout.boxes][:-1] == [(0.29 + 3) / 2]


def test_every_position_has_one_region_and_no_region_is_over_the_bound():
    rng = np.random.default_rng(0)
    lat, lon, checkins = rng.uniform(-90, 90, 500), rng.uniform(-180, 180, 500), rng.integers(1, 50, 500)
    layout = Layout.of(lat, lon, checkins, 1000, 5000)
    assert np.bincount(layout.regions_at(lat, lon), checkins).max() <= 1000
    assert len(layout.boxes) < 2 * checkins.sum() / 1000
    assert layout.regions_at(np.array([90, -90.0]), np.array([180, -180.0])).min() >= 0


def test_a_region_covers_the_vicinity_of_its_positions_even_at_the_poles_and_the_date_line():
    rng = np.random.default_rng(0)
    layout = Layout.of(rng.uniform(-90, 90, 500), rng.uniform(-180, 180, 500), np.ones(500), 10, 500_000)
    lat, lon = rng.uniform(-90, 90, 20_000), rng.uniform(-180, 180, 20_000)
    other = jittered(points(lat, lon), 400_000, rng)
    is_covered = layout.covers(layout.regions_at(lat, lon), *other)
    assert is_covered[distance_m(lat, lon, *other) <= 500_000].all()
    assert not is_covered.all()
