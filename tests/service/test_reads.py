import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import placewalk
from placewalk.service import limits

from support.serving import eventually, listed, serving, visits
from support.tables import HERE

AT_HERE = {"lat": HERE[0], "lon": HERE[1]}


@pytest.mark.parametrize(
    "query",
    [
        {},
        {"user": "ann", "k": 2, "radius_m": 250},
        {"user": "ann", "visited": "only", "at": "a"},
        {"history": ["a", "c"], "exclude": ["b"], "surprise": 0.5},
        {"categories": ["food", "park"], "max_per_category": 1, "time": "2020-01-01T12:00:00+02:00"},
        {"exclude_categories": ["cafe"], "named_only": True, "fallback": False},
    ],
)
def test_get_and_post_give_the_librarys_answer(reader, village, query):
    expected = [place._asdict() for place in placewalk.open_model(village).recommend(near=HERE, **query)]
    assert reader.get("/v1/recommendations", params=query | AT_HERE).json()["places"] == expected
    assert reader.post("/v1/recommendations", json=query | AT_HERE).json()["places"] == expected


def test_commas_divide_ids_unless_they_are_part_of_one(path):
    with serving(path) as client:
        assert set(listed(client, exclude="a, b")) == {"c", "d", "e"}
        client.manager.add_venue("a,b", HERE, public=True)
        assert set(listed(client, exclude="a,b")) == {"a", "b", "c", "d", "e"}


@pytest.mark.parametrize("time", ["2020-01-01T12:00:00+02:00", "2020-01-01%2012:00:00.5+0200", "2020-01-01+12:00Z"])
def test_a_time_may_be_typed_into_the_url_as_it_is(reader, time):
    assert reader.get(f"/v1/recommendations?time={time}").status_code == 200


def test_a_batch_keeps_its_order_and_names_a_bad_query(reader):
    batch = [{"user": 42, "k": None}, {"method": "nearest", "k": 1, **AT_HERE}]
    first, second = reader.post("/v1/recommendations", json=batch).json()["answers"]
    assert (first["unknown_user"], first["method"], len(first["places"])) == (True, "nearby", 5)
    assert (second["unknown_user"], second["method"], second["places"][0]["venue"]) == (False, "nearest", "a")
    assert "Query 2" in reader.post("/v1/recommendations", json=[*batch, {"at": "nowhere"}]).json()["error"]
    assert "body[1].k" in reader.post("/v1/recommendations", json=[{}, {"k": 0}]).json()["error"]


def test_geojson_has_longitude_first(reader):
    one = reader.get("/v1/recommendations", params={"format": "geojson", "k": 1, **AT_HERE})
    assert one.headers["content-type"] == "application/geo+json"
    assert one.json()["features"][0]["geometry"] == {"type": "Point", "coordinates": [HERE[1], HERE[0]]}
    many = reader.post("/v1/recommendations?format=geojson", json=[{"k": 1}, {"k": 2}]).json()["features"]
    assert [(each["properties"]["query"], each["properties"]["rank"]) for each in many] == [(0, 1), (1, 1), (1, 2)]


def test_absent_parts_take_the_models_defaults(path):
    placewalk.fit(placewalk.open_model(path).dataset, "nearby", defaults={"k": 2}).save(path)
    with serving(path) as client:
        assert [len(listed(client, **query)) for query in ({"user": "", "k": ""}, {"k": 3})] == [2, 3]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("lat=1", "both lat and lon"),
        ("lat=nan&lon=0", "lat"),
        ("k=1001", "1000"),
        ("k=1&k=2", "two values"),
        ("radius=5", "Did you mean 'radius_m'"),
        ("method=tlorw", "--compare"),
        ("categories=caffe", "Did you mean 'cafe'"),
        ("time=soon", "Cannot read the time"),
    ],
)
def test_bad_queries_are_told_the_cure(reader, query, message):
    response = reader.get(f"/v1/recommendations?{query}")
    assert response.status_code == 422
    assert message in response.json()["error"]


@pytest.mark.parametrize("route", ["recommendations", "checkins", "venues", "friendships"])
@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff",
        b"[" * 100_000,
        b'{"\\ud800": NaN}',
        b'{"user": "\\ud800", "venue": "a"}',
        b'{"history": ["\\ud800"]}',
    ],
    ids=["empty", "bytes", "deep", "key", "user", "history"],
)
def test_unreadable_bodies_are_refused(reader, route, body):
    response = reader.post(f"/v1/{route}", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422)
    assert response.json()["error"]


def test_no_route_tells_a_private_venue_from_an_unknown_one(reader):
    for query in ("user=bob&at={}", "at={}&lat=40.74&lon=-73.99", "history={}&visited=only", "exclude={}"):
        private, unknown = (reader.get(f"/v1/recommendations?{query.format(v)}").text for v in ("home", "none"))
        assert private.replace("home", "none") == unknown
    assert len(reader.get("/v1/map/dots").json()["dots"]) == 5
    assert reader.get("/v1/map/overview").json()["categories"] == ["Cafe", "Food", "Park"]
    assert "home" not in reader.get("/v1/map/subgraph", params={"user": "bob", **AT_HERE}).text
    assert visits(reader, "ann") == {"a": 2, "b": 1, "home": 1}


def test_slow_queries_hold_up_no_probe_and_only_so_many_wait(path, monkeypatch):
    monkeypatch.setattr(limits, "WAITING", 2)
    entered, release = [], threading.Event()
    with serving(path) as client, ThreadPoolExecutor() as pool:
        model = client.manager.version.model
        recommend = model.recommend

        def slowly(*arguments, **named):
            entered.append(True)
            release.wait(30)
            return recommend(*arguments, **named)

        model.recommend = slowly
        waiting = [pool.submit(listed, client) for _ in range(2)]
        eventually(lambda: len(entered) == 2)
        refused = client.get("/v1/recommendations")
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert client.get("/readyz").status_code == 200
        assert client.delete("/v1/users/eve").status_code == 204
        release.set()
        assert all(each.result() for each in waiting)
