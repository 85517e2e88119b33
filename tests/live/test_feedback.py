from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from placewalk import InputError

from support.tables import HERE
from support.writes import at, fitted, opinions, recording, visits


def ratings(model):
    live = model.live
    by_venue = live.ratings.items()
    return {
        (live.catalogue.listing(v)[0], live.user_id(u)): value for v, given in by_venue for u, value in given.items()
    }


def table(value, time):
    return pl.DataFrame({"user": ["ann"], "venue": "a", "kind": "rating", "value": value, "time": time})


def test_the_latest_of_each_kind_counts_and_is_no_visit(model, carried):
    for kind in ("dismiss", "save", "like"):
        assert model.feedback("zoe", "a", kind, id="order-81") == (1, 0, [])
    model.feedback("zoe", "a", "rating", 2)
    model.feedback("zoe", "a", "rating", 5)
    model.feedback("zoe", "a", "rating", 1, time=at(0))
    model = carried(model)
    model.remove_feedback("zoe", "a", "dismiss")
    model.remove_feedback("nobody", "nowhere", "dismiss")
    for each in (model, carried(model)):
        assert opinions(each, "zoe") == {("a", "save"): None, ("a", "like"): None, ("a", "rating"): 5}
        assert (ratings(each), visits(each, "zoe")) == ({("a", "zoe"): 5}, {})


def test_a_fast_clock_does_not_outrank_the_next_rating(model):
    model.feedback("zoe", "a", "rating", 1, time=datetime.now(UTC) + timedelta(hours=1))
    model.feedback("zoe", "a", "rating", 5)
    assert opinions(model, "zoe") == {("a", "rating"): 5}


def test_ratings_follow_new_venues_removals_and_erasures():
    model = fitted(feedback=table(3, at(0)))
    for user in ("bob", "cat"):
        model.feedback(user, "new", "rating", 4)
    assert ratings(model) == {("a", "ann"): 3}
    model.add_venue("new", HERE, category="Bar")
    model.remove_feedback("bob", "new", "rating")
    model.erase_user("ann")
    assert ratings(model) == ratings(model.refit()) == {("new", "cat"): 4}


@pytest.mark.parametrize(("when", "expected"), [("before", 5), ("after", 2), ("undated", 2)])
def test_against_a_nightly_table_the_later_word_wins(when, expected):
    log = recording(served := fitted())
    served.feedback("ann", "a", "rating", 5)
    nightly = fitted(feedback=table(2, {"before": at(0), "after": datetime.now(UTC), "undated": None}[when]))
    nightly.commit(log)
    assert opinions(nightly, "ann") == {("a", "rating"): expected}


@pytest.mark.parametrize("time", [at(0), None])
def test_a_nightly_fit_brings_back_no_removed_feedback(time):
    log = recording(served := fitted())
    served.remove_feedback("ann", "a", "rating")
    (nightly := fitted(feedback=table(2, time))).commit(log)
    assert opinions(nightly, "ann") == opinions(nightly.refit(), "ann") == {}


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [("love", None, "'dismiss'"), ("like", 1, "no value"), ("rating", None, "1 to 5"), ("rating", 6, "1 to 5")],
)
def test_bad_feedback_is_refused(model, kind, value, message):
    with pytest.raises(InputError, match=message):
        model.feedback("zoe", "a", kind, value)
    assert not model.live.is_changed
