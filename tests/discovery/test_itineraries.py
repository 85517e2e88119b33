"""Itineraries: their rules, their errors and their privacy."""

from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from opening_hours import OpeningHours, State

import placewalk
from placewalk.data.categories import TRAITS, kind_of, matches
from placewalk.datasets.simulated import CENTRE
from placewalk.discovery.itineraries.stays import learned_stays

from support.tables import HERE, dataset_of, ids, utc

EVENING = "2024-05-03T18:00-04:00"
STREET = {
    "a": {"category": "Museum", "hours": "10:00-17:00"},
    "b": {"category": "Ramen Restaurant"},
    "c": {"category": "Pizza Place"},
    "d": {"category": "Salad Bar"},
    "e": {"category": "Wine Bar", "hours": "17:00-20:30"},
    "f": {"category": "Park"},
    "g": {"category": "Office", "public": True},
    "h": {"category": "Home (private)"},
}


@pytest.fixture
def street():
    """The venues lie 100 m apart in the order of their ids, north of HERE."""
    visits = {"ann": "h", "bob": "a b c d e f g"}
    return placewalk.fit(dataset_of(visits, venues=[{"venue": v} | row for v, row in STREET.items()]), "nearby")


@pytest.fixture(scope="module")
def model(city):
    return placewalk.fit(city, lessons=0)


def is_meal(stop):
    return (kind := kind_of(stop.category, stop.name)) is not None and TRAITS[kind].meal


def test_a_hand_worked_evening(street):
    trip = street.itinerary(at="a", end="f", time=EVENING, kinds=["ramen", "bar"])
    assert [(stop.venue, f"{stop.arrive:%H:%M}", f"{stop.leave:%H:%M%z}", stop.walk_m) for stop in trip] == [
        ("b", "18:02", "19:02-0400", 130),
        ("e", "19:07", "20:17-0400", 390),
    ]
    assert (trip.minutes, trip.walk_m, len(trip.route)) == (139, 650, 4)
    assert f"{trip[1].open_until:%H:%M}" == "20:30"
    assert trip.to_polars()["venue"].to_list() == ["b", "e"]


def test_a_plan_does_not_double_back(street):
    assert ids(street.itinerary(at="a", end="g", stops=3, among=["f", "b", "e"])) == ["b", "e", "f"]
    assert ids(street.itinerary(at="g", end="a", stops=3, among=["f", "b", "e"])) == ["f", "e", "b"]


def test_kinds_keep_their_usual_hours_though_the_method_knows_none(street):
    def choice(hour):
        return ids(street.itinerary(at="d", stops=1, among=["e", "f"], time=f"2024-05-03T{hour}:00-04:00", open="any"))

    assert (choice(10), choice(22)) == (["f"], ["e"])


def test_a_meal_follows_a_meal_only_if_asked(street):
    assert [is_meal(stop) for stop in street.itinerary(at="b", stops=4)] in ([0, 1, 0, 1], [0, 1, 0, 0], [0, 0, 1, 0])
    assert ids(street.itinerary(at="a", kinds=["ramen", "pizza"])) == ["b", "c"]
    assert len(street.itinerary(at="a", stops=2, categories=["restaurant"])) == 2


def test_offices_are_left_out_unless_asked_for(street):
    with pytest.raises(placewalk.InputError, match="only 0 places"):
        street.itinerary(near=HERE, stops=1, among=["g"])
    assert ids(street.itinerary(near=HERE, stops=1, among=["g"], destinations_only=False)) == ["g"]


def test_in_a_list_of_sights_a_station_is_a_stop():
    sights = [{"venue": "a", "category": "Museum"}, {"venue": "b", "category": "Train Station"}]
    assert ids(placewalk.fit(dataset_of({"ann": "a b"}, venues=sights), "nearby").itinerary(at="a", stops=1)) == ["b"]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"kinds": ["ramen", "park"], "minutes": 60}, "do not fit in minutes=60"),
        ({"minutes": 5}, "do not fit in minutes=5"),
        ({"kinds": ["ramen", "park", "bar"], "time": EVENING}, "opening hours"),
        ({"kinds": ["museum"], "time": EVENING}, "only 0 places of the kind 'museum'"),
        ({"kinds": ["bar", "bar"]}, "only 1 places of the kind 'bar'"),
        ({"kinds": ["ramne"]}, "No venue has the category 'ramne'"),
        ({"stops": 4, "among": list("bcdf")}, "a meal would follow a meal"),
        ({"stops": 7}, "only 6 places"),
        ({"stops": 25}, "stops cannot be 25"),
        ({"stops": True}, "stops cannot be True"),
        ({"stops": 2, "kinds": ["bar"]}, "a kind for each stop"),
        ({"minutes": float("nan")}, "minutes cannot be nan"),
        ({}, "give stops, minutes or kinds"),
        ({"stops": 1, "near": None}, "needs a start"),
        ({"stops": 1, "end": (1, 2, 3)}, "position"),
        ({"stops": 1, "k": 3}, "no option 'k' for an itinerary"),
        ({"stops": 1, "travel_times": lambda spots: 5}, "travel_times must be a function"),
        ({"stops": 1, "time": "9999-12-31T23:00Z"}, "cannot start at"),
        ({"stops": 1, "travel_times": lambda spots: np.full((len(spots),) * 2, np.inf)}, "gives no way"),
    ],
)
def test_an_error_names_what_binds(street, parts, message):
    with pytest.raises(placewalk.InputError, match=message):
        street.itinerary(**{"near": HERE} | parts)


def test_travel_times_replace_walking(street):
    trip = street.itinerary(at="a", end="g", stops=2, travel_times=lambda spots: np.full((len(spots),) * 2, 7))
    assert trip.minutes == 21 + sum(stop.stay_minutes for stop in trip)


def test_a_home_is_no_start_end_or_stop_for_a_stranger(street):
    for venue in ("h", "nowhere"):
        for part in ("at", "end"):
            with pytest.raises(placewalk.InputError, match=f"^There is no venue '{venue}'"):
                street.itinerary("bob", **{"at": "a", part: venue}, stops=1, visited="include")
        with pytest.raises(placewalk.InputError, match="only 0 places"):
            street.itinerary("bob", HERE, stops=1, among=[venue], destinations_only=False)
    assert len(street.itinerary("ann", at="h", end="h", stops=2)) == 2


def test_dismissed_and_closed_venues_are_no_stops_and_added_ones_are(street):
    street.feedback("cat", "b", "dismiss")
    street.close_venue("c")
    street.add_venue("new", HERE, category="Diner")
    assert ids(street.itinerary("cat", at="a", kinds=["restaurant"])) == ["new"]


@pytest.mark.parametrize("method", ["blend", "nearest", "popular", "rp3beta"])
def test_any_method_gives_the_same_plan_twice_and_fills_the_time(city, model, method):
    fitted = model if method == "blend" else placewalk.fit(city, method)
    trip, again = (fitted.itinerary("u0001", CENTRE, time=EVENING, minutes=240) for _ in range(2))
    assert trip == again
    assert 190 <= trip.minutes <= 240
    assert len(set(ids(trip))) == len(trip) >= 2


def test_plans_are_personal_and_suit_the_hour(model):
    plans = {tuple(ids(model.itinerary(f"u{user:04}", CENTRE, time=EVENING, stops=3))) for user in range(1, 40, 4)}
    assert len(plans) >= 4
    morning, night = (
        model.itinerary(near=CENTRE, time=f"2024-05-04T{h}:00-04:00", stops=2, open="any") for h in ("08", 21)
    )
    assert not any("Nightlife" in stop.category for stop in morning)
    assert any("Nightlife" in stop.category for stop in night)


def test_a_limit_on_categories_holds_across_the_plan(model):
    trip = model.itinerary(near=CENTRE, stops=3, categories=["nightlife"], max_per_category=1)
    assert len({stop.category for stop in trip}) == 3


@pytest.mark.parametrize(("people", "minutes"), [(4, 40), (90, 95)])
def test_stays_are_learned_once_enough_people_have_moved_on(people, minutes):
    start = utc(2024, 5, 3, 12)
    rows = [
        (f"u{i}", *stop) for i in range(people) for stop in (("cafe", start), ("park", start + timedelta(minutes=95)))
    ]
    venues = pl.DataFrame({"venue": ["cafe", "park"], "lat": 1.0, "lon": 1.0, "category": ["Cafe", "Park"]})
    model = placewalk.fit(
        placewalk.load(pl.DataFrame(rows, ["user", "venue", "time"], orient="row"), None, venues), "nearby"
    )
    assert learned_stays(model.state).minutes([model.dataset.venues.ids.find("cafe")], ["cafe"]) == [minutes]


@pytest.mark.slow
def test_hours_budget_and_kinds_are_never_broken_in_copenhagen(real_data):
    model = placewalk.fit(placewalk.load(venues=real_data / "osm-copenhagen" / "venues.geojson"))
    rng, planned, with_hours = np.random.default_rng(0), 0, 0
    for _ in range(150):
        start = datetime(2024, 1, 1, tzinfo=ZoneInfo("UTC")) + timedelta(minutes=int(rng.integers(366 * 24 * 60)))
        near, end = rng.normal((55.68, 12.57), 0.01, (2, 2))
        kinds = [
            [None, None, "food", "bar", "cafe", "bakery", "culture"][i]
            for i in rng.integers(7, size=rng.integers(1, 5))
        ]
        shape = [{"kinds": kinds}, {"kinds": kinds, "minutes": 300}, {"minutes": 180}, {"stops": 4}][rng.integers(4)]
        rule = ["likely", "known"][rng.integers(2)]
        try:
            trip = model.itinerary(near=near, end=end if rng.random() < 0.5 else None, time=start, open=rule, **shape)
        except placewalk.InputError as error:
            assert "There is no such itinerary" in str(error)  # noqa: PT017
            continue
        planned += 1
        assert (trip[-1].leave.timestamp() - start.timestamp()) / 60 <= trip.minutes <= shape.get("minutes", np.inf)
        assert len(set(ids(trip))) == len(trip) == len(shape.get("kinds") or range(shape.get("stops", len(trip))))
        wanted = shape.get("kinds", [None] * len(trip))
        assert all(kind is None or matches(stop.category, kind) for stop, kind in zip(trip, wanted, strict=True))
        for (before, one), (after, other) in pairwise(zip(trip, wanted, strict=True)):
            assert after.arrive.timestamp() - before.leave.timestamp() >= after.walk_m / 80 * 60 - 1
            assert not (is_meal(before) and is_meal(after)) or (one and other)
        for stop in trip:
            text = model.venue(stop.venue).hours
            assert text or rule == "likely"
            if text:
                with_hours += 1
                hours = OpeningHours(text, coords=(stop.lat, stop.lon))
                states = [state for _, _, state, _ in hours.intervals(stop.arrive, stop.leave)]
                assert State.CLOSED not in states if rule == "likely" else states == [State.OPEN] * len(states)
    assert planned > 100
    assert with_hours > 200
