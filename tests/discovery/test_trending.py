"""Trending places, in a town where six regulars have lunch at the same café each day for four weeks."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

import placewalk

from support.tables import HERE

# The clocks went forward on 10 March, so the usual lunch hour was a different one in UTC.
NOON = datetime(2024, 3, 12, 12, tzinfo=ZoneInfo("America/New_York"))
SOON = NOON + timedelta(minutes=10)
REGULARS = [f"u{number}" for number in range(6)]
CATEGORIES = {"cafe": "Cafe", "gym": "Gym", "shop": "Shop", "bar": "Bar", "church": "Church", "home": "Home (private)"}
CATEGORIES |= {f"old{day}": "Park" for day in range(40, 50)}


def town(*extra):
    routine = (("cafe", 0), ("gym", 5), ("shop", 6))
    days = [(venue, NOON - timedelta(days=day, hours=hours)) for day in range(29) for venue, hours in routine]
    days += [(f"old{day}", NOON - timedelta(days=day)) for day in range(40, 50)]  # They raise the bar for newcomers.
    rows = [(user, venue, time.isoformat()) for user in REGULARS for venue, time in days] + list(extra)
    venues = pl.DataFrame(
        {"venue": list(CATEGORIES), "category": list(CATEGORIES.values()), "lat": HERE[0], "lon": HERE[1]}
    )
    return placewalk.fit(
        placewalk.load(pl.DataFrame(rows, ["user", "venue", "time"], orient="row"), None, venues), "nearby"
    )


def trending(model, time=SOON, **options):
    return model.trending(HERE, time=time, **options)["venue", "people", "usual"].rows()


def arrive(model, venue, users):
    for user in users:
        model.check_in(user, venue, time=NOON, id=f"{venue} {user}")


def test_the_usual_crowd_is_not_trending_but_is_at_another_hour():
    model = town()
    assert trending(model) == []
    arrive(model, "gym", REGULARS[:4])
    assert trending(model) == trending(model, time=None) == [("gym", 4, 0)]
    assert trending(model, NOON + timedelta(hours=3)) == trending(model, NOON - timedelta(minutes=1)) == []


def test_fitted_and_live_checkins_count_together_and_each_person_once():
    model = town(("u0", "bar", NOON.isoformat()), ("u0", "bar", SOON.isoformat()), ("u1", "bar", NOON.isoformat()))
    arrive(model, "bar", ["u1"])
    assert trending(model) == []
    arrive(model, "bar", ["u2"])
    arrive(model, "gym", REGULARS)
    assert trending(model) == [("gym", 6, 0), ("bar", 3, 0)]
    assert trending(model, categories=["nightlife"]) == [("bar", 3, 0)]
    assert trending(model, k=1) == [("gym", 6, 0)]


def test_new_accounts_count_once_they_have_a_history():
    model, newcomers = town(), ["x", "y", "z"]
    arrive(model, "bar", newcomers)
    assert trending(model) == []
    for user in newcomers:
        for day, venue in enumerate(["gym", "shop"], 1):
            model.check_in(user, venue, time=NOON - timedelta(days=day, hours=5))
    assert trending(model) == [("bar", 3, 0)]


def test_sensitive_and_private_venues_never_trend_even_for_their_visitors():
    model = town(*((user, venue, NOON.isoformat()) for user in REGULARS for venue in ("church", "home")))
    assert trending(model) == trending(model, user="u0") == []


@pytest.mark.parametrize("is_fitted", [True, False])
@pytest.mark.parametrize("undo", ["erase", "remove", "close"])
def test_what_is_taken_back_stops_counting(is_fitted, undo):
    model = town(*((user, "bar", NOON.isoformat()) for user in REGULARS[:3] if is_fitted))
    arrive(model, "bar", [] if is_fitted else REGULARS[:3])
    assert trending(model) == [("bar", 3, 0)]
    {
        "erase": lambda: model.erase_user("u0"),
        "remove": lambda: model.remove_check_in("u0", venue="bar", time=NOON),
        "close": lambda: model.close_venue("bar"),
    }[undo]()
    assert trending(model) == []


def test_a_new_city_has_nothing_until_people_come():
    venues = pl.DataFrame({"venue": ["bar"], "category": "Bar", "lat": HERE[0], "lon": HERE[1]})
    model = placewalk.fit(placewalk.load(venues=venues), "nearby")
    assert trending(model, time=None) == []
    arrive(model, "bar", REGULARS[:3])
    assert trending(model, time=None) == [("bar", 3, 0)]


@pytest.mark.parametrize("is_fitted", [True, False])
def test_visits_to_a_church_do_not_make_new_accounts_count(is_fitted):
    past = [(user, venue, NOON - timedelta(days=days)) for user in "xyz" for venue, days in (("gym", 1), ("church", 2))]
    rows = [(user, venue, time.isoformat()) for user, venue, time in past + [(user, "bar", NOON) for user in "xyz"]]
    model = town(*rows * is_fitted)
    model.check_in_many([{"user": user, "venue": venue, "time": time} for user, venue, time in rows * (not is_fitted)])
    assert trending(model) == []
