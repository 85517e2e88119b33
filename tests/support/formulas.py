"""For checking a method against its formula, written with dense matrices."""

import numpy as np

import placewalk
from placewalk.geo import distance_m

from support.tables import scores

# a visited 1 and 2; b visited 1, 2 and 3; c visited 1 and 4
THREE_PEOPLE = {"a": "1 2", "b": "1 2 3", "c": "1 4"}


def fitted(dataset, method, **parameters):
    return placewalk.fit(dataset, method, privacy=False, **parameters)


def own_scores(model, user, near=None, **options):
    """{venue: score} from the method alone."""
    return scores(model.recommend(user, near, k=1000, fallback=False, **options))


def score_row(model, user, missing=0.0, **options):
    """A numbered user's scores for all venues, visited or not, in the dataset's order."""
    dataset = model.dataset
    found = own_scores(model, None if user is None else dataset.user_ids[user], visited="include", **options)
    return np.array([found.get(venue, missing) for venue in dataset.venues.ids.series])


def dense(matrix):
    return matrix.toarray().astype(np.float64)


def unit_sums(matrix):
    sums = matrix.sum(axis=1, keepdims=True)
    return matrix / np.where(sums, sums, 1)


def cosines(matrix):
    unit = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    return unit @ unit.T


def km_between(venues):
    return distance_m(venues.lat[:, None], venues.lon[:, None], venues.lat, venues.lon) / 1000
