import polars as pl
import pytest

from support.tables import HERE
from support.writes import SYDNEY, at, fitted, opinions, recording, venue_row, village, visits

DAY_S = 86_400


def north_of(model, venue, metres):
    row = venue_row(model, venue)
    return row["lat"] + metres / 111_195, row["lon"]


@pytest.mark.parametrize(("metres", "is_let_in"), [(190, True), (210, False), (None, False)])
def test_a_check_in_gives_access_at_the_refit_only_from_nearby(model, metres, is_let_in):
    assert model.check_in("bob", "home", near=metres and north_of(model, "home", metres)).unknown_venues == ["home"]
    assert "home" not in visits(model, "bob")
    assert ("home" in visits(model.refit().refit(), "bob")) == is_let_in


def test_a_visitor_needs_no_position(model):
    model.check_in("ann", "home")
    model.check_in("ann", "home", near=SYDNEY)
    assert visits(model, "ann")["home"] == visits(model.refit(), "ann")["home"] == 3


@pytest.mark.parametrize("is_added", [True, False])
def test_only_a_venues_first_check_in_is_believed(model, is_added):
    if is_added:
        model.add_venue("flat", HERE, category="Home")
    model.check_in("bob", "flat", near=None if is_added else HERE)
    model.check_in("cat", "flat", time=at(0))
    model.check_in("dan", "flat", near=SYDNEY)
    refitted = model.refit()
    assert [user for user in ("bob", "cat", "dan") if "flat" in visits(refitted, user)] == ["bob"]


def test_the_second_is_not_first_when_the_first_is_removed(model):
    model.add_venue("flat", HERE, category="Home")
    model.check_in("bob", "flat", id=1)
    model.check_in("cat", "flat")
    model.remove_check_in("bob", id=1)
    assert "flat" not in visits(model.refit().refit(), "cat")


def test_feedback_gives_no_access(model):
    assert model.feedback("bob", "home", "like").unknown_venues == ["home"]
    for each in (model, model.refit()):
        assert (opinions(each, "bob"), "home" in visits(each, "bob")) == ({}, False)


@pytest.mark.parametrize(
    ("users", "near", "becomes_public"), [("xyz", HERE, False), ("pqr", SYDNEY, False), ("pqr", None, True)]
)
def test_only_established_people_who_may_have_been_there_make_a_venue_public(users, near, becomes_public):
    regulars = [(user, venue, day * DAY_S) for user in "pqr" for day, venue in enumerate("abcdefghijkl")]
    cafes = pl.DataFrame({"venue": list("abcdefghijkl"), "lat": HERE[0], "lon": HERE[1], "category": "Cafe"})
    model = fitted(*regulars, venues=cafes)
    model.add_venue("unnamed", HERE)
    for user in ("bob", *users):
        model.check_in(user, "unnamed", near=near)
    assert model.live.catalogue.private[model.live.catalogue.find("unnamed")]
    assert ("unnamed" in visits(refitted := model.refit(), "p")) == becomes_public
    assert refitted.live.catalogue.private[refitted.live.catalogue.find("unnamed")] != becomes_public


def test_with_privacy_off_every_check_in_counts():
    model = village(privacy=False)
    model.check_in("bob", "home", near=SYDNEY)
    assert visits(model, "bob")["home"] == visits(model.refit(), "bob")["home"] == 1


def test_the_second_is_not_first_when_the_first_is_erased(model):
    log = recording(model)
    model.add_venue("flat", HERE, category="Home")
    for user, near in (("bob", None), ("cat", None), ("dan", HERE)):
        model.check_in(user, "flat", near=near)
    model.erase_user("bob")
    (restarted := village()).commit([event for event in log if (event.user, event.venue) != ("bob", "flat")])
    for each in (model.refit(), restarted.refit()):
        assert [user for user in ("cat", "dan") if "flat" in visits(each, user)] == ["dan"]


def test_a_stranger_is_not_first_at_a_home_that_is_erased_and_added_again(model):
    model.check_in("bob", "home")
    model.erase_user("ann")
    model.add_venue("home", HERE, category="Home")
    model.check_in("ann", "home")
    refitted = model.refit()
    assert [user for user in ("ann", "bob") if "home" in visits(refitted, user)] == ["ann"]


def test_a_stranger_is_not_first_at_a_home_whose_check_ins_were_removed(model, carried):
    model.remove_check_in("ann", "home")
    model = carried(model).refit()
    model.check_in("bob", "home", near=SYDNEY)
    model.check_in("ann", "home")
    refitted = model.refit()
    assert ("home" in visits(refitted, "bob"), "home" in visits(refitted, "ann")) == (False, True)
