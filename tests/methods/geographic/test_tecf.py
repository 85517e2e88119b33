import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset
from placewalk.methods.geographic.tecf import TECF, most_similar
from placewalk.parallel.context import Context

from support import conformance
from support.tables import dataset_of, scores


def test_a_step_reaches_people_by_venues_in_common():
    dataset = dataset_of({"u": "a b own", "v": "a b", "x": "a", "z": "alone"})
    walks = TECF(walks=1000, walk_length=10).walk(dataset, Context())
    reached = walks[:, 1:][walks[:, :-1] == 0]
    np.testing.assert_allclose(np.bincount(reached, minlength=4) / len(reached), [0, 2 / 3, 1 / 3, 0], atol=0.015)
    assert set(walks.flat) == {0, 1, 2}


def test_trust_is_the_largest_positive_cosines_with_others():
    vectors = np.array([[1, 0], [3, 4], [0, 2], [-1, 0], [np.nan, np.nan]], np.float32)
    people, cosines = most_similar(vectors, 2, Context())
    trust = np.zeros((5, 5))
    np.put_along_axis(trust, people, cosines, axis=1)
    expected = np.zeros((5, 5))
    expected[[0, 1, 1, 2], [1, 0, 2, 1]] = 0.6, 0.6, 0.8, 0.8
    np.testing.assert_allclose(trust, expected, atol=1e-6)


def test_the_time_part_hears_only_people_who_keep_the_same_hours():
    rows = [("ann", "a", 9), ("bob", "a", 9), ("bob", "b", 12), ("cy", "a", 21), ("cy", "c", 12), ("dee", "a", 9)]
    rows += [("dee", "d", hour) for hour in range(7)]
    checkins = [{"user": u, "venue": v, "time": f"2024-01-01T{h:02}:30:00Z", "lat": 1, "lon": 2} for u, v, h in rows]
    model = placewalk.fit(
        placewalk.load(pl.DataFrame(checkins)), "tecf", privacy=False, time_weight=1, geographic_weight=0
    )
    assert scores(model.recommend("ann", fallback=False)) == pytest.approx({"b": 1, "d": 0.5})


def test_friendships_change_no_score(city):
    friendless = build_dataset(city.tables().checkins, None, city.tables().venues)
    with_friends, without = (conformance.fit("tecf", data).recommend("u0001", k=50) for data in (city, friendless))
    assert scores(with_friends) == scores(without)


def test_weights_over_one_are_refused(city):
    with pytest.raises(placewalk.InputError, match="add up to 1 at most"):
        placewalk.fit(city, "tecf", geographic_weight=0.7, time_weight=0.7)
