import numpy as np
import pytest
from scipy.stats import multivariate_normal

from placewalk.geo import distance_m

from support.formulas import fitted, own_scores, score_row
from support.tables import dataset_of


def dataset_at(visits, **positions):
    return dataset_of(visits, venues=[{"venue": v, "lat": lat, "lon": lon} for v, (lat, lon) in positions.items()])


def test_one_centre_across_the_date_line_scores_by_distance():
    dataset = dataset_at({"ann": "a b", "bob": "c"}, a=(0.0, 179.99), b=(0.0, -179.99), c=(3 / 111.195, 180.0))
    assert own_scores(fitted(dataset, "mgm"), "ann") == pytest.approx({"c": 1 / 4})
    assert own_scores(fitted(dataset, "mgm"), "bob") == {}


def test_two_centres_share_a_venue_by_density_and_weight():
    west, east, x = [(0.0, 1.0), (0.05, 1.1), (0.1, 1.0)], [(0.0, 1.4), (0.1, 1.45), (0.0, 1.5)], (0.05, 1.23)
    dataset = dataset_at({"ann": "a a b c d d d e f", "bob": "x"}, **dict(zip("abcdef", west + east, strict=True)), x=x)
    groups = [np.repeat(west, [2, 1, 1], axis=0), np.repeat(east, [3, 1, 1], axis=0)]
    density = np.array([multivariate_normal(g.mean(axis=0), np.cov(g.T) + 1e-6 * np.eye(2)).pdf(x) for g in groups])
    km, weight = np.array([distance_m(*g.mean(axis=0), *x) / 1000 for g in groups]), np.array([4, 5]) ** 0.2
    expected = (weight / weight.sum() * density / density.sum() / (1 + km)).sum()
    assert own_scores(fitted(dataset, "mgm"), "ann") == pytest.approx({"x": expected})


def test_mgmpfm_is_the_product_of_its_parts(city):
    taste, reach, both = (score_row(fitted(city, name), 1) for name in ("pfm", "mgm", "mgmpfm"))
    assert both.all()
    assert both == pytest.approx(taste * reach)
