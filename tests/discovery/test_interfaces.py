"""The command line and the service give what the library gives."""

import json
import shutil
from urllib.parse import quote

import pytest

import placewalk
from placewalk.datasets.simulated import CENTRE

from support.serving import command, serving
from support.tables import ids

EVENING, LATE = "2024-05-03T18:00-04:00", "2024-05-04T22:00-04:00"
NEAR = {"lat": CENTRE[0], "lon": CENTRE[1]}
PLAN = {"user": "u0001", "time": EVENING, "minutes": 240}
AWKWARD = "node/1 ?#%é"


@pytest.fixture(scope="module")
def path(city, tmp_path_factory):
    model = placewalk.fit(city, "nearby")
    model.add_venue(AWKWARD, CENTRE, name="<b>Loaf</b>", category="Bakery", hours="24/7")
    for user in model.dataset.user_ids.series.filter(model.dataset.established)[:4]:
        model.check_in(user, AWKWARD, time=LATE)
    model.save(path := tmp_path_factory.mktemp("discovery") / "city.placewalk")
    return path


@pytest.fixture(scope="module")
def model(path):
    return placewalk.open_model(path)


@pytest.fixture(scope="module")
def client(path):
    with serving(shutil.copy(path, path.with_name("served.placewalk"))) as client:
        yield client


def with_objects(places):
    return [row | {"attributes": json.loads(row["attributes"] or "{}")} for row in places.to_dicts()]


def test_similar_and_trending_places_show_what_recommended_ones_do(path):
    model = placewalk.open_model(path)
    model.add_venue(AWKWARD, CENTRE, hours="Mo-Su 08:00-23:30", attributes={"bread": "rågbröd"})
    for places in (model.similar(AWKWARD, near=CENTRE, time=LATE), model.trending(CENTRE, time=LATE)):
        shown = places.select("venue", "attributes", "open_until").sort("venue")
        recommended = model.recommend(near=CENTRE, time=LATE, among=places["venue"].to_list()).to_polars()
        assert shown.equals(recommended.select(shown.columns).sort("venue"))
        assert len(shown.drop_nulls())


def test_the_commands(path, model, capsys):
    def printed(*arguments, format="json"):
        assert command(*arguments, path, "--near", f"{CENTRE[0]},{CENTRE[1]}", "--format", format) == 0
        return json.loads(capsys.readouterr().out)

    expected = model.similar(AWKWARD, 3, near=CENTRE, categories=["food"])
    assert printed("similar", "--venue", AWKWARD, "-k", 3, "--category", "food") == expected.to_dicts()
    assert printed("trending", "--time", LATE) == model.trending(CENTRE, time=LATE).to_dicts() != []
    assert printed("categories", "--radius", "1km") == model.categories(CENTRE, radius_m=1000).to_dicts()
    flags = ["--user", "u0001", "--time", EVENING, "--minutes", 240, "--kinds", "food,bar,any", "--end", AWKWARD]
    trip = model.itinerary(near=CENTRE, kinds=["food", "bar", None], end=AWKWARD, **PLAN)
    assert [stop["venue"] for stop in printed("itinerary", *flags)] == ids(trip)
    assert printed("itinerary", *flags, format="geojson")["features"][-1] == trip.to_geojson()["features"][-1]
    assert command("itinerary", path, "--at", AWKWARD, "--stops", 2) == 0
    assert "minutes in all" in capsys.readouterr().out
    assert command("itinerary", path, "--at", AWKWARD) == 2


@pytest.mark.slow
def test_the_routes(client, model):
    def got(route, **parameters):
        return client.get(f"/v1/{route}", params=parameters).raise_for_status().json()

    venue = f"venues/{quote(AWKWARD)}"
    assert got(venue) == model.venue(AWKWARD, time=LATE)._asdict()
    assert got(f"{venue}/similar", k=3)["places"] == with_objects(model.similar(AWKWARD, 3))
    assert got("trending", time=LATE, **NEAR)["places"] == with_objects(model.trending(CENTRE, time=LATE)) != []
    similar = got(f"{venue}/similar", time=EVENING, open="known", **NEAR)["places"]
    among = ",".join(place["venue"] for place in similar)
    cards = {place["venue"]: place for place in got("recommendations", time=EVENING, among=among, **NEAR)["places"]}
    for field in ("attributes", "open_until"):
        assert [place[field] for place in similar] == [cards[place["venue"]][field] for place in similar]
        assert any(place[field] for place in similar)
    assert got("trending", **NEAR) == {"places": []}
    assert got("trending", time=LATE, format="geojson")["features"][0]["geometry"]["type"] == "Point"
    assert got("categories", **NEAR)["categories"] == model.categories(CENTRE).to_dicts()

    trip = model.itinerary(near=CENTRE, kinds=["food", "bar", None], end=(40.74, -73.99), **PLAN)
    parts = PLAN | NEAR | {"end_lat": 40.74, "end_lon": -73.99}
    answer = got("itineraries", kinds="food,bar,any", **parts)
    assert [(stop["venue"], stop["arrive"]) for stop in answer["stops"]] == [
        (s.venue, s.arrive.isoformat()) for s in trip
    ]
    assert client.post("/v1/itineraries", json=parts | {"kinds": ["food", "bar", None], "at": None}).json() == answer
    features = got("itineraries", kinds="food,bar,any", format="geojson", **parts)["features"]
    assert [feature["geometry"]["type"] for feature in features] == ["Point"] * 3 + ["LineString"]
    assert {"/v1/venues/{venue}/similar", "/v1/itineraries"} <= client.get("/openapi.json").json()["paths"].keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "status", "cause"),
    [
        ("venues/nowhere", 404, "no venue 'nowhere'"),
        ("venues/nowhere/similar", 404, "no venue 'nowhere'"),
        ("trending?lat=1", 422, "both lat and lon"),
        ("trending?time=soon", 422, "time"),
        ("trending?surprise=1", 422, "no parameter 'surprise'"),
        ("categories?radius_m=-1", 422, "radius_m"),
        ("itineraries?lat=1&lon=1&stops=99", 422, "stops"),
        ("itineraries?lat=1&lon=1&stops=2", 422, "no such itinerary"),
        ("itineraries?lat=1&lon=1&stops=2&end=nowhere", 422, "no venue 'nowhere'"),
    ],
)
def test_refusals(client, route, status, cause):
    response = client.get(f"/v1/{route}")
    assert response.status_code == status
    assert cause in response.json()["error"]
