"""What `blend` gives its users."""

import threading
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset
from placewalk.datasets.simulated import CENTRE

from support.blend import differences, observed, signals_of
from support.tables import ids, scores


@pytest.fixture(scope="module")
def town():
    return placewalk.load(*placewalk.simulate_city(users=600, venues=700, days=90, seed=0))


@pytest.fixture
def model(town):
    return placewalk.fit(town, lessons=0)


@pytest.fixture(scope="module")
def end(town):
    return town.tables().checkins["time"].max()


def nightlife(model, **times):
    places = model.recommend(None, CENTRE, k=20, open="any", **times)
    return sum(place.category.startswith("Nightlife") for place in places)


def established(town):
    return town.user_ids.series.filter(town.established).to_list()


def test_is_the_default(model):
    assert model.method.name == "blend"


def test_the_hour_of_arrival_changes_the_list(model):
    morning, night = "2024-06-07T07:00:00-04:00", "2024-06-07T22:00:00-04:00"
    assert nightlife(model, time=night) > nightlife(model, time=morning) + 3
    assert nightlife(model, time=morning, arrive=night) > nightlife(model, time=morning) + 3


def test_hours_follow_summer_time(town):
    model = observed(town)
    winter, summer = (
        signals_of(model, None, CENTRE, arrive=t) for t in ("2025-01-03T20:00-05:00", "2025-07-04T20:00-04:00")
    )
    assert differences(winter, summer) == []
    assert "busy" in differences(winter, signals_of(model, None, CENTRE, arrive="2025-07-04T20:00-05:00"))


def test_some_undated_rows_leave_the_hours_on(town):
    checkins, friends, venues = town.tables()[:3]
    checkins = checkins.with_columns(time=pl.when(pl.int_range(pl.len()) % 5 > 0).then("time"))
    model = placewalk.fit(build_dataset(checkins, friends, venues), lessons=0)
    assert nightlife(model, time="2024-06-07T22:00-04:00") > nightlife(model, time="2024-06-07T07:00-04:00") + 3


def test_bare_dates_tell_nothing_of_the_hour(town):
    checkins = town.tables().checkins.with_columns(pl.col("time").dt.truncate("1d"))
    model = placewalk.fit(build_dataset(checkins, None, town.tables().venues), lessons=0)
    morning, night = (model.recommend("u0001", CENTRE, time=f"2024-06-07T{hour}:00Z", open="any") for hour in (11, 23))
    assert scores(morning) == scores(night)


def test_a_history_makes_an_anonymous_list_personal(model, town):
    history = town.tables().checkins.filter(user="u0001")["venue"].to_list()
    own, anonymous = set(ids(model.recommend("u0001", k=30))), {"k": 30, "exclude": history}
    with_history = model.recommend(history=history, **anonymous)
    assert len(own & set(ids(with_history))) > len(own & set(ids(model.recommend(**anonymous))))


def test_a_deep_or_filtered_list_is_ranked_by_the_same_scores(model, end):
    def ask(**options):
        return scores(model.recommend("u0001", CENTRE, time=end, radius_m=5000, fallback=False, **options))

    everything, bars = ask(k=1000), ask(categories=["nightlife"])
    assert len(bars) == 10
    assert bars == {venue: everything[venue] for venue in bars}
    assert len(set(ask(k=100)) & set(list(everything)[:100])) >= 95


def share_of_lists(model, town, venue, time):
    """Returns the share of people's top tens, within 500 m of the centre, that hold the venue."""
    rng, users = np.random.default_rng(0), established(town)[-150:]
    angles, degrees = rng.uniform(0, 2 * np.pi, 150), 500 * np.sqrt(rng.random(150)) / 111_195
    lat, lon = (
        CENTRE[0] + degrees * np.sin(angles),
        CENTRE[1] + degrees * np.cos(angles) / np.cos(np.radians(CENTRE[0])),
    )
    lists = model.recommend_many(pl.DataFrame({"user": users, "lat": lat, "lon": lon, "time": time}))
    return (lists["venue"] == venue).sum() / len(users)


def flock(model, users, start):
    """Opens a bar at the centre, which each user tries on one of three evenings. Returns the fourth evening."""
    evening = start.replace(hour=23, minute=0) + timedelta(days=1)
    model.add_venue("new-bar", CENTRE, category="Nightlife:Bar")
    for i, user in enumerate(users):
        model.check_in(user, "new-bar", time=evening + timedelta(days=3 * i // len(users), minutes=5 * (i % 33)))
    return evening + timedelta(days=3)


@pytest.mark.slow
def test_a_new_bar_that_established_people_try_rises_with_no_refit(town, end):
    model = placewalk.fit(town)
    assert share_of_lists(model, town, "new-bar", flock(model, established(town)[:100], end)) >= 0.5


@pytest.mark.slow
def test_new_accounts_do_not_move_the_crowd(model, town, end):
    time = flock(model, [f"fake-{i}" for i in range(50)], end)
    assert share_of_lists(model, town, "new-bar", time) < 0.05
    assert share_of_lists(model.refit(), town, "new-bar", time) < 0.05


def test_a_newcomer_has_a_personal_list_at_once(model, end):
    anonymous = model.recommend("newcomer", CENTRE, time=end, k=40, visited="include")
    model.check_in("newcomer", anonymous[-1].venue, time=end - timedelta(days=1))
    assert anonymous[-1].venue in ids(model.recommend("newcomer", CENTRE, time=end, visited="include"))


def test_the_numbers_in_reasons_are_true(model, town, end):
    checkins, friendships = town.tables()[:2]
    visitors = {venue: set(users) for venue, users in checkins.group_by("venue").agg("user").rows()}
    seen = set()
    for user in established(town)[:80]:
        friends = {*friendships.filter(user=user)["friend"], *friendships.filter(friend=user)["user"]}
        own = checkins.filter(user=user)["venue"].to_list()
        for place in model.recommend(user, at=own[-1], time=end, visited="include", k=20):
            code, values = place.reason_code, place.reason_values
            seen.add(code)
            if code == "own_visits":
                assert values["times"] == own.count(place.venue)
            elif code == "like_own_venue":
                assert values["venue"] in own
            elif "people" in values:
                assert (
                    3
                    <= values["people"]
                    <= len(visitors[place.venue] & friends if code == "friends" else visitors[place.venue])
                )
    assert {"own_visits", "like_own_venue", "visitors", "busy_now"} <= seen


def cinema_goers(count):
    """Two bars are equally popular and close. So many people leave the cinema for the first."""
    start, rows = datetime(2024, 1, 1, 18, tzinfo=UTC), []
    for person in range(12):
        for day, venue in enumerate(["cinema", "first", "second"]):
            hours = 2 if venue == "first" and person < count else 24 * day
            rows.append((f"p{person}", venue, start + timedelta(days=person, hours=hours, minutes=person)))
        rows.append((f"p{person}", "cinema", start + timedelta(days=20 + person)))
    venues = {"venue": ["cinema", "first", "second"], "lat": [50.0, 50.004, 49.996], "lon": 0.0, "category": "Bar"}
    return placewalk.load(pl.DataFrame(rows, ["user", "venue", "time"], orient="row"), venues=pl.DataFrame(venues))


def test_a_common_next_stop_is_listed_for_that_reason():
    best = placewalk.fit(cinema_goers(12), lessons=0).recommend(at="cinema", time="2024-02-05T18:00Z")[0]
    assert (best.venue, best.reason_code) == ("first", "next_stop")


@pytest.mark.parametrize(("people", "privacy", "counts"), [(2, True, False), (3, True, True), (1, False, True)])
def test_a_link_counts_only_with_three_people_behind_it(people, privacy, counts):
    signals = signals_of(observed(cinema_goers(people), privacy=privacy), at="cinema")[0]
    assert (signals.filter(venue="first")["moves"].item() > 0) == counts


def test_a_friends_visit_counts_as_theirs_only_after_a_day(town, end):
    model, (friend, *others) = observed(town), established(town)[:4]
    model.add_friendship("newcomer", friend)
    venue = model.recommend(friend, CENTRE)[0].venue

    def friends_there():
        return (
            signals_of(model, "newcomer", CENTRE, time=end + timedelta(days=9))[0].filter(venue=venue)["friends"].item()
        )

    model.check_in(friend, venue, time=end)
    assert friends_there() == 0
    model.check_in(others[0], venue, time=end + timedelta(hours=25))
    assert friends_there() == 0  # One person alone cannot move the clock for this purpose.
    model.check_in(others[1], venue, time=end + timedelta(hours=26))
    assert friends_there() > 0


def test_a_live_visit_to_a_sensitive_venue_changes_only_the_visitors_own_return(town, end):
    model, (visitor, friend) = observed(town), established(town)[:2]
    model.add_venue("clinic", CENTRE, category="Medical Center")
    model.add_friendship(visitor, friend)
    before = [signals_of(model, user, CENTRE, time=end) for user in (visitor, friend)]
    model.check_in(visitor, "clinic", time=end - timedelta(days=3))
    after = [signals_of(model, user, CENTRE, time=end) for user in (visitor, friend)]
    assert differences(before[1], after[1], 0) == []
    assert "own_visits" in differences(before[0], after[0])
    elsewhere = [(table.filter(pl.col("venue") != "clinic"), context) for table, context in (before[0], after[0])]
    assert differences(*elsewhere, 0) == []


def test_queries_run_beside_writes_that_outgrow_the_arrays(city):
    model, failures, done = placewalk.fit(city, lessons=0), [], threading.Event()

    def ask():
        while not done.is_set():
            if len(model.recommend("u0001", CENTRE, radius_m=5000, fallback=False)) != 10:
                failures.append("a short list")

    readers = [threading.Thread(target=ask) for _ in range(2)]
    for reader in readers:
        reader.start()
    for i in range(700):
        model.add_venue(f"new-{i}", (CENTRE[0] + i * 1e-5, CENTRE[1]), category=f"Bar:{i}")
        model.check_in_many([{"user": f"person-{i}", "venue": f"new-{j}"} for j in range(max(i - 15, 0), i + 1)])
    done.set()
    for reader in readers:
        reader.join()
    assert failures == []
    assert len(model.recommend("person-699", visited="only", k=20, fallback=False)) == 16


def test_an_unknown_family_is_refused(city):
    with pytest.raises(placewalk.InputError, match="Did you mean 'hours'"):
        placewalk.fit(city, without=["hour"])
