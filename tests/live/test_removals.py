import pytest

from placewalk import InputError

from support.writes import at, fitted, recording, visits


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
