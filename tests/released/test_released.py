"""Files that a released placewalk wrote, from a simulated city, keep opening. Never make them again: add a folder."""

import json
import shutil
from pathlib import Path

import pytest

import placewalk

from support.serving import listed, serving, visits


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda folder: f"version {folder.name}")
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "released")


@pytest.mark.parametrize("method", ["blend", "tlorw"])
def test_a_model_opens_whole(folder, method):
    model, expected = (
        placewalk.open_model(folder / f"{method}.placewalk"),
        json.loads((folder / "expected.json").read_text()),
    )
    assert model.method.name == method
    assert [len(table) for table in model.dataset.tables()[:3]] == expected["rows"]
    for query, scores in zip(expected["queries"], expected[method], strict=True):
        assert {place.venue: place.score for place in model.recommend(**query)} == pytest.approx(scores, rel=0.01)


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
