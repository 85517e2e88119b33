from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset

from support.tables import HERE, dataset_of
from support.writes import CAFES, SYDNEY, at, fitted, friends, opinions, recording, venue_row, village, visits


def test_an_erased_user_is_a_newcomer_and_nobodys_friend(model, carried):
    model.check_in("ann", "c", id="1")
    model.feedback("ann", "c", "like")
    model.add_friendship("ann", "cat")
    model.erase_user("ann")
    for each in (model, carried(model)):
        assert (each.live.index_of("ann"), opinions(each, "ann")) == (-1, {})
        assert [friends(each, user) for user in ("ann", "bob", "cat", "idle")] == [[]] * 4
        assert each.check_in_many([{"user": "ann", "venue": v, "id": 1 + (v == "d")} for v in ("d", "home")]) == (
            2,
            0,
            ["home"],
        )
        assert visits(each, "ann") == {"d": 1}


def test_someone_with_only_friends_can_be_erased(model):
    model.erase_user("idle")
    assert (model.live.index_of("idle"), friends(model, "idle")) == (-1, [])


def test_a_saved_file_has_no_trace_of_the_person_or_their_homes(tmp_path):
    venues = pl.concat([CAFES, CAFES[:1].with_columns(venue=pl.lit("first-flat"), category=pl.lit("Home"))])
    model = fitted(("ann-marie", "first-flat", 0), friends=[("ann-marie", "bob")], venues=venues)
    model.add_venue("second-flat", HERE, name="The Burrow", category="Home")
    model.check_in_many([{"user": "ann-marie", "venue": venue} for venue in ("second-flat", "unknown-place")])
    model.feedback("ann-marie", "b", "save")
    secrets = (b"ann-marie", b"first-flat", b"second-flat", b"Burrow", b"unknown-place")
    model.save(path := tmp_path / "city.placewalk")
    assert all(secret in path.read_bytes() for secret in secrets)
    for each in (model, placewalk.open_model(path)):
        each.erase_user("ann-marie")
        each.save(path)
        assert [secret for secret in secrets if secret in path.read_bytes()] == []


def test_what_is_dated_before_an_erasure_is_dropped_after_it(model, carried):
    model.erase_user("bob")
    for each in (model, carried(model)):
        assert each.check_in("bob", "a", time=at(0), id="late") == (0, 1, [])
        assert each.feedback("bob", "a", "like", time=at(0)) == (0, 1, [])
        assert each.live.index_of("bob") == -1
        assert each.check_in("bob", "a").recorded == 1


def test_a_fast_clock_neither_escapes_an_erasure_nor_voids_a_return(carried):
    model, soon = fitted(), datetime.now(UTC) + timedelta(hours=1)
    model.check_in("ann", "a", time=soon)
    model = model.refit()
    model.erase_user("ann")
    model = carried(model)
    model.check_in("ann", "a", time=soon)
    model.check_in("ann", "b")
    assert visits(model, "ann") == visits(model.refit(), "ann") == {"b": 1}


def test_a_row_from_the_far_future_is_erased_and_does_not_date_the_erasure():
    model = fitted(("ann", "a", 80 * 365 * 86_400))
    model.erase_user("ann")
    model.check_in("ann", "b", time=datetime.now(UTC) + timedelta(minutes=5))
    assert visits(model.refit(), "ann") == {"b": 1}


def test_a_nightly_fit_keeps_only_what_is_later_than_the_erasure():
    log = recording(served := fitted())
    served.erase_user("ann")
    later = (datetime.now(UTC) - at(0)).total_seconds() + 1
    said = pl.DataFrame({"user": "ann", "venue": list("abc"), "kind": "like", "time": [at(0), None, at(later)]})
    nightly = fitted(("ann", "a", 0), ("ann", "b", later), friends=[("ann", "bob")], feedback=said)
    nightly.commit(log)
    for each in (nightly, nightly.refit()):
        assert (visits(each, "ann"), friends(each, "ann"), friends(each, "bob")) == ({"b": 1}, [], [])
        assert opinions(each, "ann") == {("c", "like"): None}


@pytest.mark.parametrize("anns_rows", [{"ann": "a home"}, {}], ids=["still in the table", "deleted from it"])
def test_a_nightly_fit_brings_back_no_home(model, anns_rows):
    log = recording(model)
    model.erase_user("ann")
    venues = [{"venue": "a", "category": "Cafe"}, {"venue": "home", "category": "Home"}]
    nightly = placewalk.fit(dataset_of({"bob": "a"} | anns_rows, venues=venues), "nearby")
    nightly.commit(log)
    assert nightly.live.catalogue.find("home") == -1
    refitted = nightly.refit()
    assert venue_row(refitted, "home") is None
    assert refitted.live.catalogue.is_forgotten("home")


def test_a_shared_home_stays_until_its_last_visitor_is_erased(model):
    row = venue_row(model, "home")
    model.check_in("bob", "home", near=(row["lat"], row["lon"]))
    model.check_in("cat", "home", near=SYDNEY)
    model.erase_user("ann")
    assert "home" in visits(model.refit(), "bob")
    model.erase_user("bob")
    assert venue_row(model.refit(), "home")["name"] is None  # All that is left is what cat sent.


def test_a_home_can_be_added_afresh():
    model = village()
    model.erase_user("ann")
    model.add_venue("home", SYDNEY, category="Bar")
    row = venue_row(model.refit(), "home")
    assert (row["name"], row["lat"], model.live.catalogue.is_forgotten("home")) == (None, SYDNEY[0], False)


def test_a_dataset_may_lose_everyone():
    model = placewalk.fit(build_dataset(pl.DataFrame({"user": ["ann"], "venue": "a"}), venues=CAFES), "nearby")
    model.erase_user("ann")
    assert len(model.refit().dataset.cold_venues) == 3


def test_feedback_from_a_fast_clock_does_not_escape_an_erasure(carried):
    model, soon = fitted(), datetime.now(UTC) + timedelta(hours=3)
    model.feedback("ann", "a", "like", time=soon)
    model = carried(model)
    model.erase_user("ann")
    assert model.feedback("ann", "a", "like", time=soon).recorded == 0
    assert opinions(model, "ann") == opinions(model.refit(), "ann") == {}


def test_a_friendship_from_a_fast_clock_does_not_escape_an_erasure():
    checkins = pl.DataFrame({"user": ["ann", "bob"], "venue": "a", "time": at(0)})
    pair = pl.DataFrame({"user": ["ann"], "friend": "bob", "time": datetime.now(UTC) + timedelta(hours=3)})
    model = placewalk.fit(build_dataset(checkins, pair, CAFES), "nearby")
    model.erase_user("ann")
    assert not model.live.are_friends("ann", "bob")
    assert model.refit().live.people.find("ann") == -1


def test_a_home_is_erased_though_its_check_ins_were_removed_first(model):
    model.add_venue("flat", HERE, category="Home")
    model.check_in("ann", "flat", id="1")
    assert model.remove_check_in("ann", id="1")
    assert model.remove_check_in("ann", "home")
    model.erase_user("ann")
    refitted = model.refit()
    assert venue_row(refitted, "home") is venue_row(refitted, "flat") is None


def test_a_stranger_who_removes_a_check_in_takes_no_home_with_them(model):
    model.remove_check_in("ann", "home")
    model.check_in("bob", "home", id="1")
    model.remove_check_in("bob", id="1")
    model.erase_user("bob")
    assert venue_row(model.refit(), "home") is not None


def test_a_second_erasure_spares_a_new_venue_that_has_the_id_of_the_old_home(model):
    model.erase_user("ann")
    model.add_venue("home", HERE, category="Cafe")
    model.erase_user("ann")
    assert venue_row(model.refit(), "home")["category"] == "Cafe"


def test_a_model_of_another_method_does_not_bring_the_person_back(model):
    model.erase_user("ann")
    other = model.fit_another("popular")
    assert other.recommend("ann").unknown_user
    assert venue_row(other, "home") is None


def test_a_home_is_erased_though_its_check_ins_were_removed_before_an_earlier_refit(model, carried):
    model.add_venue("flat", HERE, category="Home")
    model.check_in("ann", "flat", id="1")
    model.remove_check_in("ann", id="1")
    model.remove_check_in("ann", "home")
    model = carried(carried(model).refit())
    model.erase_user("bob")
    assert None not in (venue_row(model.refit(), "home"), venue_row(model.refit(), "flat"))
    model.erase_user("ann")
    refitted = model.refit()
    assert venue_row(refitted, "home") is venue_row(refitted, "flat") is None
    assert refitted.live.ledger.former_visitors == {}


def test_a_home_is_erased_though_the_nightly_table_has_lost_its_removed_check_ins(model):
    log = recording(model)
    model.remove_check_in("ann", "home")
    venues = [{"venue": "a", "category": "Cafe"}, {"venue": "home", "category": "Home"}]
    nightly = placewalk.fit(dataset_of({"ann": "a"}, venues=venues), "nearby")
    nightly.commit(log)
    nightly.erase_user("ann")
    assert venue_row(nightly.refit(), "home") is None
