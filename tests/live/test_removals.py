import polars as pl
import pytest

import placewalk
from placewalk import InputError
from placewalk.data.building import build_dataset

from support.writes import CAFES, at, fitted, recording, visits


def test_a_check_in_is_removed_by_its_id_before_or_after_it_is_fitted(model, carried):
    model.check_in_many([{"user": "zoe", "venue": "a", "id": number} for number in range(3)])
    assert model.remove_check_in("zoe", id=0)
    model = carried(model)
    assert [model.remove_check_in("zoe", id=number) for number in (0, 1, 1, 7)] == [False, True, False, False]
    assert not model.remove_check_in("bob", id=2)
    for each in (model, carried(model)):
        assert each.check_in_many([{"user": "zoe", "venue": "a", "id": number} for number in range(3)]).recorded == 0
        assert visits(each, "zoe") == {"a": 1}


def test_a_fitted_check_in_is_removed_by_venue_and_time(carried):
    model = fitted(("ann", "a", 0), ("ann", "a", 30), ("ann", "b", 30))
    assert not model.remove_check_in("ann", "a", time=at(91))
    assert [model.remove_check_in("ann", "a", time=at(25)) for _ in range(2)] == [True, False]
    for each in (model, carried(model)):
        each.check_in("ann", "a", time=at(30), id="sent late")
        assert each.refit().dataset.tables().checkins.filter(user="ann", venue="a")["time"].to_list() == [at(0)]


def test_someone_may_check_in_again_after_undoing_it(model):
    model.check_in("zoe", "a", id=1)
    model.remove_check_in("zoe", id=1)
    model.check_in("zoe", "a", id=2)
    assert visits(model, "zoe") == visits(model.refit(), "zoe") == {"a": 1}


@pytest.mark.parametrize("table", [[0, 30], [30]], ids=["still in the table", "deleted from it"])
@pytest.mark.parametrize("were_dropped", [False, True])
def test_a_nightly_fit_brings_back_no_removed_check_in(table, were_dropped):
    log = recording(model := fitted())
    model.check_in_many([{"user": "ann", "venue": "a", "time": at(s), "id": s} for s in (0, 30, 500)])
    model.remove_check_in("ann", id=0)
    nightly = fitted(*(("ann", "a", seconds) for seconds in (*table, 500)))
    nightly.commit([log[0], log[-1]] if were_dropped and 0 in table else log)
    assert visits(nightly, "ann") == {"a": 2}


def test_undated_check_ins_are_removed_by_venue_alone(model):
    model.check_in("ann", "a")
    assert model.remove_check_in("ann", "a")
    assert visits(model, "ann")["a"] == visits(model.refit(), "ann")["a"] == 1
    assert not model.remove_check_in("ann", "e")
    with pytest.raises(InputError, match="Give the time"):
        model.remove_check_in("ann", "a")


def test_removing_the_only_visit_to_a_home_ends_the_access(model):
    model.check_in("ann", "home")
    model.remove_check_in("ann", "home")
    assert "home" not in visits(model, "ann")


@pytest.mark.parametrize("named", [{}, {"id": 1, "venue": "a"}, {"id": 1, "time": at(0)}, {"time": at(0)}])
def test_a_check_in_is_named_one_way(model, named):
    with pytest.raises(InputError, match="either by its id"):
        model.remove_check_in("ann", **named)


def summed(times, shape):
    """A model of ann's visits to one venue, from a table that has lost their own times."""
    rows = {
        "undated": [{}] * len(times),
        "undated count": [{"count": len(times)}],
        "count": [{"count": len(times), "time": at(max(times))}],
    }[shape]
    table = pl.DataFrame([{"user": "ann", "venue": "a"} | row for row in rows])
    return placewalk.fit(build_dataset(table, venues=CAFES), "nearby")


SHAPES = pytest.mark.parametrize("shape", ["undated", "undated count", "count"])
TIMES = [0, 1000, 2000, 3000]


@SHAPES
@pytest.mark.parametrize("table", [TIMES, TIMES[1:], TIMES[2:]], ids=["still there", "one deleted", "both deleted"])
@pytest.mark.parametrize("was_fitted", [True, False])
def test_a_table_without_the_times_brings_back_no_removed_check_in_and_loses_no_other(shape, table, was_fitted):
    log = recording(model := fitted(*(("ann", "a", seconds) for seconds in TIMES if was_fitted)))
    model.check_in_many([{"user": "ann", "venue": "a", "time": at(seconds)} for seconds in TIMES if not was_fitted])
    assert all(model.remove_check_in("ann", "a", time=at(seconds)) for seconds in TIMES[:2])
    nightly = summed(table, shape)
    nightly.commit(log)
    refitted = nightly.refit()
    refitted.commit(log)
    assert visits(nightly, "ann") == visits(refitted, "ann") == {"a": 2}


def test_an_undated_table_brings_back_no_venue_whose_only_visit_was_removed():
    log = recording(model := fitted(("ann", "a", 0)))
    model.remove_check_in("ann", "a", time=at(0))
    nightly = summed([0], "undated")
    nightly.commit(log)
    assert visits(nightly, "ann") == {}


@SHAPES
def test_a_removal_that_found_nothing_takes_nothing_from_a_count(shape):
    log = recording(model := fitted(*(("ann", "a", seconds) for seconds in TIMES)))
    assert not model.remove_check_in("ann", "a", time=at(500))
    nightly = summed(TIMES, shape)
    nightly.commit(log)
    assert visits(nightly, "ann") == {"a": 4}


@SHAPES
def test_one_of_the_visits_in_a_count_is_removed_by_its_time(shape):
    model = summed(TIMES, shape)
    assert [model.remove_check_in("ann", "a", time=at(s)) for s in (3000, 0, 0, 1000)] == [True, True, False, True]
    assert visits(model, "ann") == {"a": 1}
