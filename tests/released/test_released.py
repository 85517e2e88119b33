"""Files that a released placewalk wrote, from a simulated city, keep opening. Never make them again: add a folder."""

import json
import shutil
from pathlib import Path

import pytest

import placewalk
from placewalk.data.building import build_dataset

from support.serving import listed, serving, visits
from support.tables import scores


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda folder: f"version {folder.name}")
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "released")


@pytest.mark.parametrize("method", ["blend", "tlorw"])
def test_a_model_opens_whole(folder, method):
    """Privacy and `blend` have changed since version 1, so a model answers as a fresh fit of its data would."""
    model = placewalk.open_model(folder / f"{method}.placewalk", database=False)
    expected = json.loads((folder / "expected.json").read_text())
    assert model.method.name == method
    assert [len(table) for table in model.dataset.tables()[:3]] == expected["rows"]
    data = build_dataset(*model.dataset.tables()[:3], model.dataset.timezone)
    fresh = placewalk.fit(data, model.method, defaults=model.defaults)
    for query, released in zip(expected["queries"], expected[method], strict=True):
        assert scores(model.recommend(**query)) == scores(fresh.recommend(**query))
        assert len(model.recommend(**query)) == len(released)


def test_a_model_keeps_its_own_settings(folder):
    assert placewalk.open_model(folder / "tlorw.placewalk").method.restart == 0.05


def test_a_database_opens_whole(folder):
    """It holds a check-in, a friendship, a new venue, a closure and an erasure."""
    with serving(folder / "tlorw.placewalk") as client:
        assert visits(client, "newcomer") == {"v0002": 1}
        assert client.get("/v1/map/visits", params={"user": "newcomer"}).json()["friends"] == 1
        assert "loaf" in listed(client, k=100)
        assert "v0003" not in listed(client, k=100)
        assert visits(client, "u0002") == {}
        retry = {"user": "newcomer", "venue": "v0002", "id": "first"}
        assert client.post("/v1/checkins", json=retry).json()["duplicates"] == 1
