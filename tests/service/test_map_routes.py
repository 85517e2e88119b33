import pytest

from placewalk.errors import InputError
from placewalk.service.pages.streets import streets_from

from support import tiles
from support.serving import serving
from support.tables import HERE


def person(client, user):
    return client.get("/v1/map/person", params={"user": user}).raise_for_status().json()


def test_a_person_has_friends_and_feedback_until_erased(path):
    with serving(path) as client:
        feedback = [{"user": "bob", "venue": venue, "kind": "save"} for venue in ("d", "home", "nowhere")]
        client.post("/v1/feedback", json=[*feedback, {"user": "bob", "venue": "e", "kind": "dismiss"}])
        known = {"known": True, "checkins": 2, "venues": 2, "friends": ["ann"], "saved": ["d"], "dismissed": ["e"]}
        assert person(client, "bob") == known
        client.delete("/v1/users/bob").raise_for_status()
        assert person(client, "bob") == person(client, "nobody")
        assert not person(client, "bob")["known"]
        assert person(client, "ann")["friends"] == []
        assert client.get("/v1/map/users?prefix=b").json() == {"users": []}


def test_the_overview_starts_among_the_venues_and_leaves_streets_off(reader):
    overview = reader.get("/v1/map/overview").json()
    assert overview["centre"] == pytest.approx([HERE[0] + 0.0018, HERE[1]])
    assert (overview["latest_checkin"], overview["has_hours"], overview["streets"]["shown"]) == (None, False, False)
    assert reader.get("/v1/map/zone?lat=55.68&lon=12.57").json() == {"zone": "Europe/Copenhagen"}


def test_a_pmtiles_file_is_served_in_parts_behind_the_key_and_allows_no_other_host(path, tmp_path):
    (file := tmp_path / "streets.pmtiles").write_bytes(tiles.archive(b"tile", tiles.PNG, ""))
    key = {"Authorization": "Bearer sesame"}
    with serving(path, api_key="sesame", tiles=str(file)) as client:
        assert client.get("/v1/map/streets.pmtiles").status_code == 401
        part = client.get("/v1/map/streets.pmtiles", headers=key | {"Range": "bytes=0-6"})
        assert (part.status_code, part.text) == (206, "PMTiles")
        assert str(tmp_path) not in client.get("/v1/map/overview", headers=key).raise_for_status().text
        for page in ("/", "/status", "/docs"):
            assert "http" not in client.get(page).raise_for_status().headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("ftp://tiles.example.org/{z}/{x}/{y}.png", "Cannot use those tiles"),
        ("https://tiles.example.org/city.pmtiles", "Cannot use those tiles"),
        ("missing.pmtiles", "Cannot read the tiles in missing.pmtiles"),
        (__file__, "not a PMTiles file"),
    ],
)
def test_bad_tiles_are_refused_with_the_cure(given, message):
    with pytest.raises(InputError, match=message):
        streets_from(given)


def test_the_openapi_document_describes_places_errors_and_every_answer(reader):
    document = reader.get("/openapi.json").json()
    place = document["components"]["schemas"]["Place"]
    assert place["examples"]
    assert all(field["description"] for field in place["properties"].values())
    for name in ("score", "distance_m", "name", "category"):
        assert {"type": "null"} in place["properties"][name]["anyOf"]
    for path, verbs in document["paths"].items():
        for operation in verbs.values() if path.startswith("/v1/") else ():
            responses = operation["responses"]
            assert operation["description"]
            assert responses["4XX"]["content"]["application/json"]["schema"]["$ref"].endswith("/Problem")
            assert "204" in responses or responses["200"]["content"]["application/json"]["schema"], path
