from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import placewalk
from placewalk.data.building import build_dataset

from support.tables import HERE, dataset_of
from support.writes import CAFES, START, SYDNEY, at, fitted, friends, opinions, recording, venue_row, village, visits


def test_a_refit_is_a_fit_of_the_changed_tables():
    model = fitted(("ann", "a", 0), ("cat", "b", 0), friends=[("ann", "bob"), ("cat", "bob"), ("idle", "bob")])
    model.labels["city"] = "here"
    model.add_venue("new", (1, 2), name="Loaf", category="Bakery")
    model.add_venue("b", (3, 4), name="Renamed")
    model.check_in_many([{"user": "dan", "venue": venue} for venue in ("new", "a", "c")])
    model.check_in("dan", "found", near=(5, 6))
    model.add_friendship("dan", "bob")
    model.remove_friendship("bob", "cat")
    model.feedback("eve", "c", "rating", 4)
    model.close_venue("a")
    model.erase_user("ann")
    model.erase_user("idle")

    refitted = model.refit()
    checkins, friendships, venues, feedback = refitted.dataset.tables()
    assert sorted(checkins.select("user", "venue").rows()) == [
        ("bob", "a"), ("cat", "b"), ("dan", "a"), ("dan", "c"), ("dan", "found"), ("dan", "new")
    ]  # fmt: skip
    assert friendships.select("user", "friend").rows() == [("bob", "dan")]
    assert feedback.drop("time").rows() == [("eve", "c", "rating", 4)]
    assert venues.filter(venue="b").select("name", "category", "lat").row(0) == ("Renamed", "Cafe", 3)
    assert venues.filter("closed")["venue"].to_list() == ["a"]
    assert venue_row(refitted, "found")["lat"] == 5
    assert (refitted.describe(), refitted.labels) == (model.describe(), model.labels)


def test_what_waits_for_a_venue_goes_on_waiting(model, carried):
    model.check_in("bob", "soon", id=1)
    model.feedback("bob", "soon", "rating", 2)
    model.close_venue("shut")
    model = carried(carried(model))
    assert model.check_in("bob", "soon", id=1).duplicates == 1
    model.add_venue("soon", HERE, category="Bar")
    assert visits(model, "bob")["soon"] == 1
    assert opinions(model, "bob") == {("soon", "rating"): 2}
    model.check_in("bob", "shut", near=HERE)
    assert venue_row(model.refit(), "shut")["closed"]


def test_check_ins_that_cannot_be_placed_are_reported(model, caplog):
    model.check_in("zoe", "nowhere")
    assert "zoe" not in model.refit().dataset.user_ids.series
    assert "Left out 1 check-ins" in caplog.text


def test_a_retry_counts_once_in_whatever_the_model_becomes(model, carried):
    def send(model):
        return model.check_in("zoe", "a", id=1).recorded, model.feedback("zoe", "a", "like", id=1).recorded

    assert send(model) == (1, 1)
    model.remove_feedback("zoe", "a", "like")
    for _ in range(2):
        model = carried(model)
        assert send(model) == (0, 0)
        model.check_in("zoe", "b")
    assert (visits(model, "zoe"), opinions(model, "zoe")) == ({"a": 1, "b": 2}, {})


@pytest.mark.parametrize(("recorded", "expected"), [([0], 1), ([-60], 1), ([61], 2), ([0, 1], 2), ([3, 500], 2)])
def test_a_check_in_that_the_model_holds_counts_once(recorded, expected):
    model = fitted(("ann", "a", 0))
    for seconds in recorded:
        model.check_in("ann", "a", time=at(seconds))
    assert visits(model, "ann") == {"a": expected}


def test_a_row_from_the_apps_table_is_the_fitted_one_only_at_the_very_time():
    source, model = fitted(), fitted(("ann", "a", 0))
    log = recording(source)
    source.check_in_many([{"user": "ann", "venue": "a", "time": at(seconds)} for seconds in (30, 0)])
    for event in log:
        model.commit([event._replace(followed=True)])
        assert visits(model, "ann") == {"a": 2}


@pytest.mark.parametrize(("seconds", "total"), [([-300, -200, 0], 3), ([-300, -200, -100, 0], 4), ([-300, 500], 4)])
def test_a_row_with_a_count_stands_for_as_many_recorded_check_ins(seconds, total):
    table = pl.DataFrame({"user": ["ann"], "venue": "a", "time": START, "count": 3})
    model = placewalk.fit(placewalk.load(table, venues=CAFES), "nearby")
    log = recording(model)
    model.check_in_many([{"user": "ann", "venue": "a", "time": at(second)} for second in seconds])
    (refitted := model.refit()).commit(log)
    assert visits(model, "ann") == visits(refitted, "ann") == {"a": total}


def test_an_undated_nightly_fit_holds_what_was_recorded_before_it(model):
    log = recording(model)
    model.check_in("dan", "c")
    model.check_in("dan", "c", time=START)
    assert visits(model, "dan") == {"c": 3}

    nightly = placewalk.fit(dataset_of({"dan": "c c c"}, venues=[{"venue": "c", "category": "Cafe"}]), "nearby")
    nightly.commit(log)
    assert visits(nightly, "dan") == {"c": 3}
    nightly.check_in("dan", "c", time=at(1))
    assert visits(nightly, "dan") == visits(nightly.refit(), "dan") == {"c": 4}


def test_a_check_in_never_moves_a_known_venue():
    table = pl.DataFrame({"user": ["ann"], "venue": "a", "lat": HERE[0], "lon": HERE[1], "category": "Cafe"})
    model = placewalk.fit(placewalk.load(table), "nearby")
    for user, near in enumerate([SYDNEY, SYDNEY, (HERE[0] + 0.001, HERE[1])]):
        model.check_in(user, "a", near=near)
    row = venue_row(model.refit(), "a")
    assert (row["lat"], row["lon"], row["visitors"]) == (*HERE, 4)


USERS, VENUES = st.sampled_from(["ann", "bob", "new"]), st.sampled_from(["a", "b", "later"])
TIMES, IDS = st.integers(0, 4).map(lambda step: at(40 * step)), st.sampled_from(["1", "2", None])


def call(name, *arguments, **named):
    return st.tuples(st.just(name), st.tuples(*arguments), st.fixed_dictionaries(named))


CALLS = st.lists(
    st.one_of(
        call("check_in", USERS, VENUES, time=TIMES, id=IDS),
        call("check_in", USERS, VENUES, id=IDS),
        call("remove_check_in", USERS, id=st.sampled_from("12")),
        call("remove_check_in", USERS, VENUES, time=TIMES),
        call("feedback", USERS, VENUES, st.just("rating"), st.integers(1, 5), id=IDS),
        call("remove_feedback", USERS, VENUES, st.just("rating")),
        call("add_venue", st.just("later"), st.just(HERE), category=st.just("Bar")),
        call("add_friendship", st.just("ann"), st.sampled_from(["bob", "new"])),
        call("remove_friendship", st.just("ann"), st.sampled_from(["bob", "new"])),
        call("erase_user", USERS),
    ),
    min_size=4,
    max_size=12,
)


@pytest.mark.slow
@given(early=CALLS, late=CALLS)
def test_a_refit_between_writes_changes_nothing_and_neither_does_a_replay(early, late):
    def state(model):
        people = ("ann", "bob", "new")
        pairs = [model.live.are_friends("ann", other) for other in people]
        return [(visits(model, user), opinions(model, user)) for user in people], pairs

    def base():
        return fitted(("ann", "a", 0), ("ann", "b", 80), friends=[("ann", "bob")])

    model, replica = base(), base()
    log = recording(model)
    for name, arguments, named in early:
        getattr(model, name)(*arguments, **named)
    refitted, position = model.refit(), len(log)
    assert state(refitted) == state(model)
    for name, arguments, named in late:
        getattr(model, name)(*arguments, **named)
    refitted.commit(log[position:])
    replica.commit(log)
    assert state(refitted) == state(replica) == state(model)


def test_a_city_with_no_check_ins_can_be_fitted_and_written_to(carried):
    model = placewalk.fit(build_dataset(None, venues=CAFES), "nearby")
    model.check_in("ann", "a", time=datetime.now(UTC))
    model.add_friendship("ann", "bob")
    model = carried(model)
    assert (visits(model, "ann"), friends(model, "bob")) == ({"a": 1}, ["ann"])
    model.erase_user("ann")
    assert model.refit().dataset.user_count == 0


def test_another_method_has_the_same_memory():
    model = village()
    model.check_in("zoe", "a", id=1)
    other = model.refit().fit_another("popular")
    assert (other.method.name, other.check_in("zoe", "a", id=1).duplicates) == ("popular", 1)
