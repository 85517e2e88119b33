import pytest

import placewalk
from placewalk import InputError

from support.serving import command, listed, serving, take_up
from support.world import TOWNS, near

pytestmark = pytest.mark.slow


def at(town, **query):
    return dict(zip(("lat", "lon"), near(town), strict=True)) | {"open": "any"} | query


def is_unknown(client, user, town):
    return client.get("/v1/recommendations", params=at(town, user=user)).json()["unknown_user"]


def test_it_routes_and_its_writes_outlive_closed_regions_a_restart_and_a_refit(folder):
    def check(client):
        assert listed(client, **at("c", user="new", visited="only")) == [venue]
        assert all(is_unknown(client, "a-u0010", town) for town in TOWNS)

    with serving(folder, policy={"open_regions": 1}) as client:
        answers = client.post("/v1/recommendations", json=[at(town, user="a-u0010") for town in "cab"]).json()[
            "answers"
        ]
        assert [(each["places"][0]["venue"][0], each["unknown_user"]) for each in answers] == [
            (t, False) for t in "cab"
        ]
        venue = answers[0]["places"][0]["venue"]
        assert client.get(f"/v1/venues/{venue}").json()["venue"] == venue
        assert client.get("/v1/venues/nowhere").status_code == 404
        assert client.get("/v1/itineraries", params=at("b", stops=2)).json()["stops"][0]["venue"][0] == "b"
        assert client.get("/v1/model").json()["users"] == placewalk.open_model(folder).describe()["users"]
        assert "folder of regions" in client.get("/v1/map/overview").json()["error"]
        receipts = [client.post("/v1/checkins", json={"user": "new", "venue": venue, "id": "1"}).json() for _ in "12"]
        assert [receipt["recorded"] for receipt in receipts] == [1, 0]
        assert client.delete("/v1/users/a-u0010").status_code == 204
        check(client)
        assert len(client.manager.version.model.router.open_regions) == 1

    assert placewalk.open_model(folder).recommend("a-u0010", near("b")).unknown_user
    with serving(folder) as client:
        check(client)
        take_up(client, lambda: command("refit", folder))
        check(client)
    assert not any(b"a-u0010" in path.read_bytes() for path in folder.rglob("*.placewalk"))
    with pytest.raises(InputError, match="has been served with"), serving(folder, str(folder.with_name("other.db"))):
        pass


@pytest.mark.parametrize("option", ["--compare=popular", "--refit-every=1h", "--measure=1d", "--open"])
def test_an_option_that_needs_one_model_is_refused(fitted, option, capsys):
    assert command("serve", fitted, option) == 2
    assert "needs a single model" in capsys.readouterr().err
