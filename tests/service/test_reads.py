import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import placewalk
from placewalk.errors import InputError
from placewalk.query.parts import PARTS
from placewalk.service import limits
from placewalk.service.routes.reads import Reader
from placewalk.service.routes.schemas import PlaceSchema, RecommendResponse, with_model_defaults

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
        {"text": "café b", "among": ["a", "b"], "open": "likely", "destinations_only": True},
        {"user": "ann", "companions": ["bob"], "arrive": "2030-01-01T20:00Z", "dismissed": "include"},
    ],
)
def test_get_and_post_give_the_librarys_answer(reader, village, query):
    expected = [place._asdict() for place in placewalk.open_model(village).recommend(near=HERE, **query)]
    assert reader.get("/v1/recommendations", params=query | AT_HERE).json()["places"] == expected
    assert reader.post("/v1/recommendations", json=query | AT_HERE).json()["places"] == expected


def test_objects_and_boxes_are_text_in_a_url(reader):
    box, boost = [40.7, -74, 40.744, -73.9], {"b": 50}
    in_url = reader.get("/v1/recommendations", params={"bbox": ",".join(map(str, box)), "boost": json.dumps(boost)})
    in_body = reader.post("/v1/recommendations", json={"bbox": box, "boost": boost, "where": {}})
    assert in_url.json()["places"] == in_body.json()["places"]
    assert [(place["venue"], place["promoted"]) for place in in_url.json()["places"]][:2] == [("b", True), ("c", False)]


def test_no_candidates_give_no_places(reader):
    assert listed(reader, among="") == reader.post("/v1/recommendations", json={"among": []}).json()["places"] == []
    assert listed(reader, among="a,e") == ["a", "e"]


def test_a_cursor_leads_to_the_next_page_by_any_route(reader):
    first = reader.get("/v1/recommendations", params={"k": 2, "categories": "food", **AT_HERE}).json()
    query = {"k": 2, "categories": ["food"], "after": first["cursor"]}
    (second,) = reader.post("/v1/recommendations", json=[query]).json()["answers"]
    shown = [place["venue"] for place in first["places"] + second["places"]]
    assert (shown, second["cursor"]) == (listed(reader, categories="food", **AT_HERE), None)
    assert listed(reader, **query) == shown[2:]


def test_a_batch_gives_what_single_queries_do(reader):
    queries = [{"user": user, "at": at, "k": k} for user in ("ann", "bob", None) for at in "ac" for k in (2, 3)]
    queries = [query | {"time": "2024-01-01T12:00Z"} for query in queries]
    singly = [reader.post("/v1/recommendations", json=query).json() | {"id": None} for query in queries]
    assert [
        each | {"id": None} for each in reader.post("/v1/recommendations", json=queries).json()["answers"]
    ] == singly


def test_the_reference_is_true_of_the_answers_and_of_the_models_defaults(reader):
    document = with_model_defaults(reader.get("/openapi.json").json(), {"radius_m": 500})
    schemas, answer = document["components"]["schemas"], reader.get("/v1/recommendations").json()
    assert RecommendResponse.model_validate(answer, extra="forbid").places[0].distance_m is None
    place = schemas["Place"]["properties"]
    assert list(place) == list(answer["places"][0])
    assert {"type": "null"} in place["score"]["anyOf"]
    PlaceSchema.model_validate(schemas["Place"]["examples"][0])
    parameters = {each["name"]: each for each in document["paths"]["/v1/recommendations"]["get"]["parameters"]}
    assert parameters.keys() > PARTS.keys()
    assert all(each["description"] for each in [*place.values(), *parameters.values()])
    assert parameters["radius_m"]["schema"]["default"] == 500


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
        ("bbox=1,2,3", "bbox"),
        ("where=price", "JSON object"),
        ("after=abc", "cursor"),
        ("user=ann&companions=bob,eve", "'eve' is not one"),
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
    for query in ("user=bob&at={}", "at={}&lat=40.74&lon=-73.99", "history={}&visited=only", "exclude={}", "among={}"):
        private, unknown = (reader.get(f"/v1/recommendations?{query.format(v)}").json() for v in ("home", "none"))
        assert str(private | {"id": None}).replace("home", "none") == str(unknown | {"id": None})
    assert len(reader.get("/v1/map/dots").json()["dots"]) == 5
    categories = reader.get("/v1/categories").text
    assert "park" in categories
    assert "home" not in categories.lower()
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


def test_queries_that_arrive_together_get_their_own_answers_and_a_bad_one_fails_alone(reader):
    urls = [b"user=ann&at=a", b"user=bob&at=b&k=1", b"at=nowhere", b"at=a&exclude=b,c", b"user=bob&at=a"]
    one_by_one = [reader.get(f"/v1/recommendations?{url.decode()}").json().get("places") for url in urls]

    async def together(urls):
        fresh = Reader(reader.manager)
        answers = await asyncio.gather(*map(fresh.from_url, urls), return_exceptions=True)
        return [None if isinstance(each, InputError) else json.loads(each.body)["places"] for each in answers]

    reader.manager.version.cost_s.clear()  # Compiling may have made the method seem too slow for the event loop.
    with ThreadPoolExecutor(1) as thread:  # Another test's event loop may be running in this one.
        assert thread.submit(asyncio.run, together(urls[:2] + urls[3:])).result() == one_by_one[:2] + one_by_one[3:]
        assert thread.submit(asyncio.run, together(urls)).result() == one_by_one
    assert [places is None for places in one_by_one] == [False, False, True, False, False]
