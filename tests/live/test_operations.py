import threading
from datetime import UTC, datetime, timedelta

import pandas as pd
import polars as pl
import pytest

import placewalk
from placewalk import InputError

from support.tables import HERE, dataset_of, ids

CAFES = [{"venue": venue, "category": "Food:Cafe"} for venue in "abcde"]


@pytest.fixture
def model():
    visits = {"ann": "a a b home", "bob": "a c", "cat": "c d", "dan": "c", "eve": "e"}
    venues = [*CAFES, {"venue": "home", "category": "Home (private)"}]
    return placewalk.fit(dataset_of(visits, [("ann", "bob"), ("idle", "ann")], venues), "nearby")


def visits(model, user):
    return {place.venue: place.reason.split("here ")[1] for place in model.recommend(user, visited="only")}


def friends(model, user):
    """As a method sees them."""
    seen = []

    class Spy(placewalk.Method):
        def score_query(self, state, query):
            seen.extend(state.dataset.user_ids[friend] for friend in query.friends)

    method, model.method = model.method, Spy()
    model.recommend(user)
    model.method = method
    return seen


def test_a_check_in_counts_in_the_next_query(model):
    assert "c" in ids(model.recommend("ann", HERE))
    assert model.check_in("ann", "c") == (1, 0, [])
    model.check_in("ann", "a")
    assert "c" not in ids(model.recommend("ann", HERE))
    assert visits(model, "ann") == {"a": "3 times", "b": "once", "c": "once", "home": "once"}
    assert model.recommend_many(pl.DataFrame({"user": ["ann"]}))["venue"].to_list() == ids(model.recommend("ann"))


def test_a_newcomer_is_known_after_a_check_in(model):
    assert model.recommend(7).unknown_user
    model.check_in(7, "a")
    assert not model.recommend(7).unknown_user
    assert visits(model, "7") == {"a": "once"}


def test_retries_count_once_for_each_user(model):
    batch = [{"user": "new", "venue": "a", "id": 1}] * 2 + [{"user": "other", "venue": "a", "id": "1"}]
    assert model.check_in_many(batch) == (2, 1, [])
    assert model.check_in_many(batch) == (0, 3, [])
    assert [model.check_in("new", "b", time="2020-01-01T00:00Z").recorded for _ in range(2)] == [1, 0]
    assert visits(model, "new") == {"a": "once", "b": "once"}


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_check_ins_from_a_data_frame(model, frame):
    model.check_in_many(frame({"user": [1, 1], "venue": ["a", "b"], "time": [datetime(2020, 1, 1, tzinfo=UTC), None]}))
    assert visits(model, 1) == {"a": "once", "b": "once"}


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"time": "yesterday"}, "Cannot read the time"),
        ({"time": "2020-01-01T00:00"}, "no zone"),
        ({"time": datetime.now(UTC) + timedelta(days=2)}, "between 1970 and now"),
        ({"lat": 1}, "both lat and lon"),
        ({"lat": 91, "lon": 0}, "lat"),
        ({"user": ""}, "user"),
        ({"user": "a\0"}, "user"),
        ({"user": "\ud800"}, "user"),
        ({"venue": "v" * 257}, "256"),
        ({"venue": 1.5}, "text or an integer"),
        ({"venu": "a"}, "Did you mean 'venue'"),
    ],
)
def test_one_bad_check_in_fails_the_batch(model, bad, message):
    good = {"user": "new", "venue": "a"}
    with pytest.raises(InputError, match=f"Check-in 1 .*{message}"):
        model.check_in_many([good, good | bad])
    assert model.recommend("new").unknown_user


@pytest.mark.parametrize("batch", [None, "checkins.csv", {"user": "new", "venue": "a"}])
def test_what_is_no_batch_is_refused(model, batch):
    with pytest.raises(InputError, match="list of check-ins or a data frame"):
        model.check_in_many(batch)


def test_a_private_venue_stays_like_an_unknown_one(model):
    for venue in ("home", "nowhere"):
        for user in ("bob", "cat", "dan", "new"):
            assert model.check_in(user, venue) == (1, 0, [venue])
            assert venue not in ids(model.recommend(user, HERE, visited="include"))
            with pytest.raises(InputError, match="no venue"):
                model.recommend(user, at=venue)
    assert model.check_in("ann", "home") == (1, 0, [])
    assert visits(model, "ann")["home"] == "twice"


def test_friendships_go_both_ways(model):
    model.add_friendship("cat", "ann")
    model.add_friendship("new", "ann")
    model.add_friendship("idle", "eve")
    model.remove_friendship("bob", "ann")
    expected = {"ann": ["cat"], "bob": [], "cat": ["ann"], "new": ["ann"], "idle": ["ann", "eve"]}
    assert {user: friends(model, user) for user in expected} == expected
    with pytest.raises(InputError, match="two different people"):
        model.add_friendship("ann", "ann")


def test_an_added_venue_is_a_candidate_that_filters_know(model):
    model.check_in("bob", "new")
    assert "new" not in visits(model, "bob")
    assert model.add_venue("new", HERE, name="Loaf", category="Food:Bakery")
    assert visits(model, "bob")["new"] == "once"
    assert model.add_venue("far", (0, 0), category="Park")
    last = model.recommend("ann", HERE)[-1]
    assert (last.venue, last.name, last.source) == ("new", "Loaf", "fallback")
    assert ids(model.recommend(near=HERE, categories="bakery")) == ["new"]
    assert "new" not in ids(model.recommend("bob", HERE))
    model.add_venue("new", HERE, name="Crust", category="Food:Bakery")
    assert [place.name for place in model.recommend(categories="bakery")] == ["Crust"]


def test_the_privacy_rule_holds_for_added_venues(model, caplog):
    assert not model.add_venue("flat", HERE, category="Home (private)")
    assert not model.add_venue("bare", HERE)
    assert "public set to true" in caplog.text
    assert model.add_venue("stall", HERE, public=True)
    model.add_venue("home", HERE, public=True)
    assert set(ids(model.recommend(near=HERE))) == {*"abcde", "stall"}


def test_details_that_are_left_out_stay(model):
    model.add_venue("club", HERE, category="Cafe", public=False)
    model.add_venue("loaf", HERE, name="Loaf", category="Bakery")
    model.close_venue("loaf")
    assert not model.add_venue("club", HERE, name="Renamed")
    assert model.add_venue("loaf", HERE)
    assert model.add_venue("a", HERE)
    for asked in (model, model.refit()):
        names = {place.venue: place.name for place in asked.recommend(k=20)}
        assert (names["loaf"], "club" in names) == ("Loaf", False)


@pytest.mark.parametrize("details", [{"public": False}, {"category": "Residence"}])
def test_a_fitted_venue_can_be_made_private_at_once(model, details):
    model.check_in("eve", "a")
    assert "a" in visits(model, "eve")
    assert not model.add_venue("a", HERE, **details)
    model.add_venue("other", HERE, public=True)
    assert "a" not in ids(model.recommend("eve", visited="include"))
    assert "a" in visits(model, "ann")
    assert model.add_venue("a", HERE, public=True)
    assert "a" in ids(model.recommend())


def test_a_refit_keeps_no_erased_persons_home(model):
    for user in ("ann", "eve"):
        model.erase_user(user)
    assert set(model.refit().dataset.tables().venues["venue"]) == set("abcde")


def test_a_closed_venue_is_gone_until_it_is_added_again(model):
    for venue in ("a", "soon"):
        model.close_venue(venue)
    model.add_venue("new", HERE, public=True)
    assert set(ids(model.recommend("ann", visited="include"))) == {*"bcde", "home", "new"}
    for venue in ("a", "soon"):
        model.add_venue(venue, HERE, public=True)
    assert {"a", "soon"} < set(ids(model.recommend()))


def test_an_erased_user_is_a_newcomer_at_once(model):
    model.check_in("ann", "c", id="1")
    model.add_friendship("ann", "cat")
    model.erase_user("ann")
    places = model.recommend("ann", HERE, visited="include")
    assert places.unknown_user
    assert places == model.recommend(None, HERE, visited="include")
    assert [friends(model, user) for user in ("ann", "bob", "cat", "idle")] == [[]] * 4
    assert "ann" not in model.trust()["user"]
    with pytest.raises(InputError, match="no venue"):
        model.recommend("ann", at="home")

    assert model.check_in_many([{"user": "ann", "venue": v, "id": v} for v in ("d", "home")]) == (2, 0, ["home"])
    assert visits(model, "ann") == {"d": "once"}


def test_someone_with_only_friends_can_be_erased(model):
    model.erase_user("idle")
    assert model.recommend("idle").unknown_user
    assert friends(model, "idle") == []


def test_threads_write_and_ask_at_once(model):
    def work(name):
        for number in range(15):
            model.add_venue(f"{name}{number}", HERE, category=f"{name}{number}")
            model.check_in("new", f"{name}{number}")
            seen.append(f"{name}{number}" in ids(model.recommend("new", HERE, visited="only", k=100)))

    seen, threads = [], [threading.Thread(target=work, args=(name,)) for name in "xyz"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == [True] * 45
