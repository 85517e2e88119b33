import pickle

import pytest

import placewalk

from support.writes import village


@pytest.fixture
def model():
    return village()


@pytest.fixture(params=["refit", "save", "pickle"])
def carried(request, tmp_path):
    """Each way in which a model's writes pass to another object."""

    def saved(model):
        model.save(tmp_path / "carried.placewalk")
        return placewalk.open_model(tmp_path / "carried.placewalk")

    ways = {"refit": lambda model: model.refit(), "save": saved, "pickle": lambda m: pickle.loads(pickle.dumps(m))}
    return ways[request.param]
