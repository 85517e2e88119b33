from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import placewalk
from placewalk.live.events import Event, EventType

from support.tables import HERE, ids

START = datetime(2020, 1, 1, tzinfo=UTC)
VENUES = pl.DataFrame({"venue": list("abc"), "lat": HERE[0], "lon": HERE[1], "category": "Cafe"})


def fitted(*checkins, friends=()):
    """From (user, venue, seconds after START)."""
    rows = [(user, venue, START + timedelta(seconds=s)) for user, venue, s in (("bob", "a", 0), *checkins)]
    pairs = pl.DataFrame(list(friends), ["user", "friend"], orient="row") if friends else None
    return placewalk.fit(
        placewalk.load(pl.DataFrame(rows, ["user", "venue", "time"], orient="row"), pairs, VENUES), "nearby"
    )


def write(kind, seconds, *fields, **named):
    return Event(kind, START.timestamp() + seconds, *fields, **named)


def count(model, user):
    number = model.dataset.user_ids.find(user)
    profile = model.live.profile(user, number)[1]
    return int(profile.counts.sum())


def test_a_refit_is_a_fit_of_the_changed_tables():
    model = fitted(("ann", "a", 0), ("cat", "b", 0), friends=[("ann", "bob"), ("cat", "bob"), ("idle", "bob")])
    model.labels["city"] = "here"
    model.add_venue("new", (1, 2), name="Loaf", category="Bakery")
    model.add_venue("b", (3, 4), name="Renamed")
    model.check_in_many([{"user": "dan", "venue": venue} for venue in ("new", "a", "c")])
    model.check_in("dan", "found", near=(5, 6))
    model.add_friendship("dan", "bob")
    model.remove_friendship("bob", "cat")
    model.close_venue("a")
    model.erase_user("ann")
    model.erase_user("idle")

    refitted = model.refit()
    checkins, friends, venues = refitted.dataset.tables()[:3]
    assert sorted(checkins.select("user", "venue").rows()) == [
        ("bob", "a"), ("cat", "b"), ("dan", "a"), ("dan", "c"), ("dan", "found"), ("dan", "new")
    ]  # fmt: skip
    assert friends.select("user", "friend").rows() == [("bob", "dan")]
    assert venues.filter(venue="b").select("name", "category", "lat").row(0) == ("Renamed", "Cafe", 3)
    assert set(ids(refitted.recommend())) == {"b", "c", "new"}
    assert ids(refitted.recommend("dan", (5, 6), visited="only")) == ["found"]
    assert (refitted.describe(), refitted.labels) == (model.describe(), model.labels)


def test_check_ins_that_cannot_be_placed_are_reported(caplog):
    model = fitted()
    model.check_in("ann", "nowhere")
    assert model.refit().dataset.user_count == 1
    assert "Left out 1 check-ins" in caplog.text


def test_a_saved_file_has_the_writes_and_no_trace_of_an_erased_user(tmp_path):
    model, path = fitted(("ann-marie", "b", 0), friends=[("ann-marie", "bob")]), tmp_path / "city.placewalk"
    model.save(path)
    assert b"ann-marie" in path.read_bytes()
    model.check_in("bob", "c")
    model.erase_user("ann-marie")
    model.save(path)
    assert b"ann-marie" not in path.read_bytes()
    assert set(ids(placewalk.open_model(path).recommend("bob", visited="only"))) == {"a", "c"}


@pytest.mark.parametrize(("recorded", "expected"), [([0], 1), ([-60], 1), ([61], 2), ([0, 1], 2), ([3, 500], 2)])
def test_a_check_in_that_the_model_holds_counts_once(recorded, expected):
    model = fitted(("ann", "a", 0))
    model.commit([write(EventType.CHECK_IN, seconds, "ann", "a") for seconds in recorded])
    assert count(model, "ann") == expected


VISITS = st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 200)), min_size=1, max_size=6)


@given(held=VISITS, early=VISITS, late=VISITS)
def test_a_refit_between_writes_changes_no_count(held, early, late):
    early, late = ([write(EventType.CHECK_IN, s, "ann", venue) for venue, s in part] for part in (early, late))
    model = fitted(*(("ann", *visit) for visit in held))
    model.commit(early)
    refitted = model.refit()
    refitted.commit(early)
    assert count(refitted, "ann") == count(model, "ann") == refitted.dataset.checkins.counts.sum() - 1
    for each in (model, refitted):
        each.commit(late)
    assert count(refitted, "ann") == count(model, "ann")


@pytest.mark.parametrize("still_held", [[], [("ann", "a", 0)]])
def test_an_erased_user_who_came_back_keeps_only_what_is_later(still_held):
    model = fitted(*still_held, ("ann", "b", 2000), ("ann", "c", 3000), friends=[("ann", "bob")])
    log = [write(EventType.ERASE_USER, 1000, "ann"), write(EventType.CHECK_IN, 2000, "ann", "b")]
    for _ in range(2):
        model.commit(log)
        assert set(ids(model.recommend("ann", visited="only"))) == {"b", "c"}
        assert count(model, "ann") == 2
        assert len(model.live.profile("ann", model.dataset.user_ids.find("ann"))[1].friends) == 0
        model = model.refit()
        assert model.dataset.tables().friends.is_empty()
    model.commit(log)
    assert "ann" in model.trust()["user"]


def test_erasure_covers_a_check_in_from_a_clock_that_runs_ahead():
    model = fitted()
    model.check_in("ann", "a", time=datetime.now(UTC) + timedelta(hours=1))
    model = model.refit()
    model.erase_user("ann")
    assert model.recommend("ann").unknown_user
    assert model.refit().dataset.user_count == 1


@pytest.mark.parametrize(("seconds", "total"), [([-300, -200, 0], 3), ([-300, -200, -100, 0], 4), ([-300, 500], 4)])
def test_a_row_with_a_count_stands_for_as_many_recorded_check_ins(seconds, total):
    table = pl.DataFrame({"user": ["ann"], "venue": "a", "time": START, "count": 3})
    model = placewalk.fit(placewalk.load(table, venues=VENUES), "nearby")
    writes = [write(EventType.CHECK_IN, second, "ann", "a") for second in seconds]
    model.commit(writes)
    assert count(model, "ann") == total
    (refitted := model.refit()).commit(writes)
    assert count(refitted, "ann") == total
