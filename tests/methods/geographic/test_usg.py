import numpy as np
import pytest

import placewalk

from support.formulas import cosines, dense, fitted, km_between, own_scores, score_row
from support.tables import dataset_of


def test_twice_as_far_is_half_as_likely():
    venues = [{"venue": name, "lat": km / 111.195, "lon": 1.0} for km, name in enumerate("abc")]
    dataset = dataset_of({"ann": "a", "bob": "b", "cat": "c"}, venues=venues)
    model = fitted(dataset, "usg", social_weight=0, geographic_weight=1)
    assert own_scores(model, "ann") == pytest.approx({"b": 1, "c": 0.5})


def test_equals_the_dense_formula(city):
    model = fitted(city, "usg", social_weight=0.3, geographic_weight=0.2, common_friends_weight=0.4)
    visited, friends = dense(city.visited_matrix()), dense(city.friends.matrix(city.user_count))

    def jaccard(sets, user):
        return np.minimum(sets, sets[user]).sum(axis=1) / np.maximum(sets, sets[user]).sum(axis=1)

    for user in np.argsort(-friends.sum(axis=1))[:3]:
        new = visited[user] == 0
        users = (cosines(visited)[user] @ visited)[new]
        social = (friends[user] * (0.4 * jaccard(friends, user) + 0.6 * jaccard(visited, user)) @ visited)[new]
        geography = (np.maximum(km_between(city.venues)[~new], 0.01) ** model.state["exponent"]).prod(axis=0)[new]
        expected = 0.5 * users / users.max() + 0.3 * social / social.max() + 0.2 * geography / geography.max()
        assert score_row(model, user)[new] == pytest.approx(expected, abs=1e-5)


def test_weights_above_one_are_refused(city):
    with pytest.raises(placewalk.InputError, match="add up to 1 at most"):
        fitted(city, "usg", social_weight=0.6, geographic_weight=0.6)
