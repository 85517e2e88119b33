import numpy as np

import placewalk
from placewalk.methods.mixins.factors import Factors

from support.tables import dataset_of, scores


class Given(Factors):
    def fit(self, dataset, context):
        vectors = {"a": [1, 0], "b": [3, -2], "c": [np.nan, np.nan]}
        venues = [vectors[venue] for venue in dataset.venues.ids.series]
        return {"users": np.float32([[1, 2], [np.nan, np.nan]]), "venues": np.float32(venues)}


def test_scores_are_dot_products_and_a_missing_vector_gives_none():
    model = placewalk.fit(dataset_of({"ann": "a b", "bob": "c"}), Given, privacy=False)
    assert scores(model.recommend("ann", visited="include", fallback=False)) == {"a": 1, "b": -1}
    assert model.recommend("bob", visited="include", fallback=False) == []
    assert model.recommend("stranger", fallback=False) == []
