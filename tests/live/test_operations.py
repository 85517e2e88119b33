import threading
import tracemalloc
from datetime import UTC, datetime, timedelta

import pandas as pd
import polars as pl
import pytest

import placewalk
from placewalk import InputError
from placewalk.live.events import Event
from placewalk.live.writes.replay import WRITE_TYPES

from support.tables import HERE, ids
from support.writes import friends, visits


def test_a_check_in_counts_in_the_next_query(model):
    assert "c" in ids(model.recommend("ann", HERE))
    assert model.check_in("ann", "c") == (1, 0, [])
    model.check_in("ann", "a")
    assert "c" not in ids(model.recommend("ann", HERE))
    assert visits(model, "ann") == {"a": 3, "b": 1, "c": 1, "home": 1}
    assert model.recommend_many(pl.DataFrame({"user": ["ann"]}))["venue"].to_list() == ids(model.recommend("ann"))


def test_a_newcomer_is_known_after_a_check_in(model):
    assert model.recommend(7).unknown_user
    model.check_in(7, "a")
    assert not model.recommend(7).unknown_user
    assert visits(model, "7") == {"a": 1}


def test_retries_count_once_for_each_user(model):
    batch = [{"user": "new", "venue": "a", "id": 1}] * 2 + [{"user": "other", "venue": "a", "id": "1"}]
    assert model.check_in_many(batch) == (2, 1, [])
    assert model.check_in_many(batch) == (0, 3, [])
    assert [model.check_in("new", "b", time="2020-01-01T00:00Z").recorded for _ in range(2)] == [1, 0]
    assert visits(model, "new") == {"a": 1, "b": 1}


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_check_ins_from_a_data_frame(model, frame):
    model.check_in_many(frame({"user": [1, 1], "venue": ["a", "b"], "time": [datetime(2020, 1, 1, tzinfo=UTC), None]}))
    assert visits(model, "1") == {"a": 1, "b": 1}


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"time": "yesterday"}, "Cannot read the time"),
        ({"time": "2020-01-01T00:00"}, "no zone"),
        ({"time": datetime.now(UTC) + timedelta(days=2)}, "between 1970 and now"),
        ({"lat": 1}, "both lat and lon"),
        ({"lat": 91, "lon": 0}, "lat"),
        ({"lat": 0, "lon": 0}, "no position"),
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
    assert visits(model, "ann")["home"] == 2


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
    assert visits(model, "bob")["new"] == 1
    assert model.add_venue("far", (1, 1), category="Park")
    assert ("new", "Loaf") in [(place.venue, place.name) for place in model.recommend("ann", HERE)]
    assert ids(model.recommend(near=HERE, categories="bakery")) == ["new"]
    assert "new" not in ids(model.recommend("bob", HERE))
    model.add_venue("new", HERE, name="Crust", category="Food:Bakery")
    assert [place.name for place in model.recommend(categories="bakery")] == ["Crust"]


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


def test_a_closed_venue_is_gone_until_it_is_added_again(model):
    for venue in ("a", "soon"):
        model.close_venue(venue)
    model.add_venue("new", HERE, public=True)
    assert set(ids(model.recommend("ann", visited="include"))) == {*"bcde", "home", "new"}
    for venue in ("a", "soon"):
        model.add_venue(venue, HERE, public=True)
    assert {"a", "soon"} < set(ids(model.recommend()))


def test_an_erased_user_is_answered_as_a_stranger(model):
    model.check_in("ann", "c")
    model.erase_user("ann")
    places = model.recommend("ann", HERE, visited="include")
    assert places.unknown_user
    assert places == model.recommend(None, HERE, visited="include")
    assert "ann" not in model.trust()["user"]
    with pytest.raises(InputError, match="no venue"):
        model.recommend("ann", at="home")


def test_a_dismissed_venue_is_not_suggested_until_the_dismissal_is_removed(model, carried):
    model.feedback("ann", "c", "dismiss")
    model = carried(model)
    assert "c" not in ids(model.recommend("ann", HERE))
    model.remove_feedback("ann", "c", "dismiss")
    assert "c" in ids(model.recommend("ann", HERE))


def test_threads_write_and_ask_at_once(model):
    def work(name):
        for number in range(15):
            model.add_venue(f"{name}{number}", HERE, category=f"{name}{number}", public=True)
            model.check_in("new", f"{name}{number}")
            seen.append(f"{name}{number}" in ids(model.recommend("new", HERE, visited="only", k=100)))

    seen, threads = [], [threading.Thread(target=work, args=(name,)) for name in "xyz"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == [True] * 45


@pytest.mark.parametrize("form", [pl.DataFrame, pl.LazyFrame])
def test_a_frame_may_be_lazy_and_have_nan_for_no_position(model, form):
    checkins = form({"user": "zed", "venue": ["a", "b"], "lat": [40.0, float("nan")], "lon": [-74.0, float("nan")]})
    assert model.check_in_many(checkins).recorded == 2


def test_true_is_not_taken_for_a_rating_of_one(model):
    with pytest.raises(InputError, match="value"):
        model.feedback("ann", "a", "rating", True)


@pytest.mark.parametrize("write", [write for write in WRITE_TYPES.values() if "POST" in (write.route or "")])
def test_the_example_in_the_reference_is_accepted(model, write):
    model.perform(write, write.model_json_schema()["examples"])
    assert model.live.is_changed


def test_a_recorded_check_in_holds_little_memory(model):
    events = [Event("check_in", 1e9 + n, f"u{n % 20}", "a", id=str(n), recorded=2e9) for n in range(5000)]
    model.commit(events[:1])
    tracemalloc.start()
    model.commit(events)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held / len(events) < 120


def test_a_changed_model_can_replace_the_file_that_it_saved(model, tmp_path):
    model.save(path := tmp_path / "city.placewalk")
    for venue in "ab":
        model.check_in("zoe", venue)
        model.save(path, replacing_id=model.id)
    assert visits(placewalk.open_model(path), "zoe") == {"a": 1, "b": 1}
