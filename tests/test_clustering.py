import numpy as np
import pytest
from sklearn.cluster import DBSCAN

from placewalk.arrays import offsets_of
from placewalk.clustering import cluster_checkins
from placewalk.geo import EARTH_M, distance_m


def by_first_member(labels):
    numbers = {-1: -1}
    return [numbers.setdefault(label, len(numbers) - 1) for label in labels.tolist()]


@pytest.mark.parametrize(
    ("centre", "min_points"), [((40.7, -74), 3), ((0, 180), 3), ((-33.9, 151.2), 2), ((60, 10), 6)]
)
def test_agrees_with_scikit_learn(centre, min_points):
    rng = np.random.default_rng(0)
    offsets = offsets_of(rng.integers(1, 120, 30))
    spots = np.add(centre, rng.normal(0, 0.06, (300, 2)))
    lat, lon = spots[rng.integers(0, len(spots), offsets[-1])].T
    lon, counts = (lon + 180) % 360 - 180, rng.choice([1, 1, 1, 1, 2], offsets[-1]).astype(np.int32)

    clusters = cluster_checkins(offsets, lat, lon, counts, min_points=min_points)

    for user in range(30):
        rows = slice(offsets[user], offsets[user + 1])
        oracle = DBSCAN(2000 / EARTH_M, min_samples=min_points, metric="haversine")
        oracle.fit(np.radians(np.c_[lat[rows], lon[rows]]), sample_weight=counts[rows])
        ours = clusters.of_checkin[rows]
        unambiguous = oracle.core_sample_indices_ if min_points > 3 else slice(None)  # a border may touch two clusters
        assert by_first_member(ours[unambiguous]) == by_first_member(oracle.labels_[unambiguous])
        assert np.array_equal(ours < 0, oracle.labels_ < 0)
        assert (clusters.user[ours[ours >= 0]] == user).all()
    assert by_first_member(clusters.of_checkin) == clusters.of_checkin.tolist()


def test_centre_weighs_repeats_and_crosses_the_date_line():
    clusters = cluster_checkins(np.array([0, 2]), np.zeros(2), np.array([179.999, -179.997]), np.array([3, 1]))
    assert distance_m(clusters.lat, clusters.lon, 0, 180) == pytest.approx([0], abs=0.01)


def test_users_do_not_help_each_other():
    clusters = cluster_checkins(np.array([0, 2, 4]), np.zeros(4), np.zeros(4), np.ones(4, np.int32))
    assert clusters.of_checkin.tolist() == [-1] * 4
    assert len(clusters.user) == len(clusters.lat) == 0


def test_one_user_with_very_many_check_ins():
    rng = np.random.default_rng(0)
    lat, lon = rng.uniform(0, 0.1, (2, 100_000))
    clusters = cluster_checkins(np.array([0, 100_000]), lat + np.arange(100_000) % 2, lon, np.ones(100_000, np.int32))
    assert np.array_equal(clusters.of_checkin, np.arange(100_000) % 2)
