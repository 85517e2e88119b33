"""Files that a released placewalk wrote, from a simulated city, keep opening. Never make them again: add a folder."""

import json
import shutil
from pathlib import Path

import pytest

import placewalk
from placewalk.data.building import build_dataset

from support.serving import listed, serving, visits
from support.tables import scores

RELEASED = Path(__file__).parent


@pytest.fixture(params=sorted(RELEASED.glob("[0-9]*")), ids=lambda folder: f"version {folder.name}")
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "released")


def expected_in(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("method", ["blend", "tlorw"])
def test_a_model_opens_whole(folder, method):
    model, expected = placewalk.open_model(folder / f"{method}.placewalk", database=False), expected_in(folder)
    assert model.method.name == method
    assert [len(table) for table in model.dataset.tables()[: len(expected["rows"])]] == expected["rows"]
    assert [len(model.recommend(**query)) for query in expected["queries"]] == list(map(len, expected[method]))


@pytest.mark.parametrize("folder", [RELEASED / "1"], indirect=True, ids=["version 1"])
@pytest.mark.parametrize("method", ["blend", "tlorw"])
def test_a_model_from_before_the_privacy_rules_answers_as_a_fresh_fit(folder, method):
    model = placewalk.open_model(folder / f"{method}.placewalk", database=False)
    data = build_dataset(*model.dataset.tables()[:3], model.dataset.timezone)
    fresh = placewalk.fit(data, model.method, defaults=model.defaults)
    for query in expected_in(folder)["queries"]:
        assert scores(model.recommend(**query)) == scores(fresh.recommend(**query))


@pytest.mark.parametrize("folder", [RELEASED / "2"], indirect=True, ids=["version 2"])
@pytest.mark.parametrize("name", ["blend.placewalk", "tlorw.placewalk", "world"])
def test_a_later_model_or_folder_of_regions_gives_the_answers_that_it_gave(folder, name):
    model, expected = placewalk.open_model(folder / name, database=False), expected_in(folder)
    for query, released in zip(expected["queries"], expected[Path(name).stem], strict=True):
        assert scores(model.recommend(**query)) == pytest.approx(released, rel=2e-3)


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


@pytest.mark.parametrize("folder", [RELEASED / "2"], indirect=True, ids=["version 2"])
def test_a_database_keeps_feedback_and_removals(folder):
    """The newcomer has dismissed the new venue, and taken back a check-in at v0004."""
    with serving(folder / "tlorw.placewalk") as client:
        found = listed(client, user="newcomer", k=100)
        assert "loaf" not in found
        assert "loaf" in listed(client, user="newcomer", k=100, dismissed="include")
        assert "v0004" not in visits(client, "newcomer")
