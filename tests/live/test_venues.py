from datetime import UTC, datetime
from functools import reduce

import numpy as np
import polars as pl
import pytest

from placewalk import InputError
from placewalk.data.hours import OPEN, SHUT
from placewalk.query.eligibility import CLOSED, PRIVATE, SENSITIVE

from support.tables import HERE
from support.writes import CAFES, SYDNEY, fitted, recording, venue_row, visits

DETAILS = {"name": "Loaf", "category": "Food:Bakery", "hours": "Mo-Fr 08:00-18:00", "popularity": 12}


def flags(model, venue):
    return model.live.catalogue.flags[model.live.catalogue.find(venue)]


@pytest.mark.parametrize("venue", ["new", "a"])
def test_all_details_count_at_once_and_stay(model, carried, venue):
    assert model.add_venue(venue, HERE, **DETAILS, attributes={"price": 2, "cuisine": ["rye"]})
    assert model.add_venue(venue, HERE, sensitive=True)
    monday_noon, sunday_noon = (datetime(2024, 5, day, 16, tzinfo=UTC).timestamp() for day in (6, 5))
    for each in (model, carried(model)):
        catalogue = each.live.catalogue
        index = catalogue.find(venue)
        assert catalogue.listing(index)[:3] == (venue, "Loaf", "Food:Bakery")
        assert catalogue.categories[catalogue.category[index]] == "Food:Bakery"
        assert (catalogue.popularity[index], catalogue.flags[index]) == (12, SENSITIVE)
        assert catalogue.zones[catalogue.zone[index]] == "America/New_York"
        assert catalogue.attributes(index) == '{"cuisine":["rye"],"price":2}'
        opening = catalogue.timetable.at(np.array([index] * 2), np.array([monday_noon, sunday_noon]))
        assert opening.state.tolist() == [OPEN, SHUT]


def test_details_are_read_as_load_reads_them(model):
    written = {"category": ["Food > Ramen", "Bar"], "hours": {"Monday": "7:0-20:0"}, "attributes": '{"price": "$$"}'}
    model.add_venue("new", HERE, name=" ", **written)
    row = venue_row(model.refit(), "new")
    assert [row[name] for name in ("name", *written)] == [None, "Food:Ramen; Bar", "Mo 07:00-20:00", '{"price":2}']


def test_indices_never_change_however_many_are_added(model):
    catalogue, known = model.live.catalogue, len(model.live.catalogue)
    table = pl.DataFrame({"venue": [f"v{i}" for i in range(300)], "lat": np.linspace(1, 2, 300), "lon": 3})
    assert model.add_venues(table.with_columns(category=pl.lit("Bar"))) == (True, [])
    model.add_venue("v7", SYDNEY)
    model.add_venue("b", SYDNEY, name="Renamed")
    wanted = ["v299", "a", "nowhere", "v7", "b", "v299"]
    indices = catalogue.find_all(wanted)
    assert indices.tolist() == list(map(catalogue.find, wanted))
    assert (len(catalogue), indices[0], catalogue.lat[indices[3]]) == (known + 300, known + 299, SYDNEY[0])
    assert catalogue.lat[indices[4]] != SYDNEY[0] == venue_row(model.refit(), "b")["lat"]
    indices = indices[indices >= 0]
    assert catalogue.listings(indices).rows() == list(map(catalogue.listing, indices.tolist()))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"lat": 0, "lon": 0}, "no position"),
        ({"hours": "ask at the bar"}, "OpenStreetMap"),
        ({"popularity": -1}, "popularity"),
        ({"attributes": {"menu": "x" * 5000}}, "4,096 bytes"),
        ({"attributes": {"price": float("nan")}}, "attributes"),
        ({"attributes": ["price"]}, "attributes"),
        ({"attributes": reduce(lambda inner, _: {"a": inner}, range(600), {})}, "attributes"),
        ({"nmae": "Loaf"}, "Did you mean 'name'"),
    ],
)
def test_one_bad_venue_fails_the_batch(model, bad, message):
    good = {"venue": "new", "lat": 1, "lon": 2}
    with pytest.raises(InputError, match=f"Venue 1 .*{message}"):
        model.add_venues([good, good | bad])
    assert not model.live.is_changed


def test_the_privacy_rule_holds_for_added_venues(model, caplog):
    assert not model.add_venue("flat", HERE, category="Home (private)")
    assert "public set to true" in caplog.text
    rows = [{"venue": "bare"}, {"venue": "stall", "public": True}, {"venue": "club", "category": "Gay Bar"}]
    assert model.add_venues([row | {"lat": 1, "lon": 2} for row in rows]) == (False, ["bare"])
    model.add_venue("home", HERE, public=True)
    guards = [flags(model, venue) & (PRIVATE | SENSITIVE) for venue in ("flat", "bare", "stall", "club", "home")]
    assert guards == [PRIVATE, PRIVATE, 0, SENSITIVE, PRIVATE]


def test_a_new_name_does_not_make_a_venue_public(model, carried):
    model.add_venue("club", HERE, category="Cafe", public=False)
    model = carried(model)
    assert not model.add_venue("club", HERE, name="Renamed")
    assert flags(model.refit(), "club") & PRIVATE


@pytest.mark.parametrize("details", [{"public": False}, {"category": "Residence"}])
def test_a_fitted_venue_can_be_made_private_at_once(model, details):
    model.check_in("eve", "a")
    assert not model.add_venue("a", HERE, **details)
    assert ("a" in visits(model, "eve"), "a" in visits(model, "ann")) == (False, True)
    assert model.add_venue("a", HERE, public=True)
    assert visits(model, "eve")["a"] == 1


def test_a_closed_venue_opens_when_it_is_added_again(model, carried):
    for venue in ("a", "soon"):
        model.close_venue(venue)
    model = carried(model)
    assert flags(model, "a") & CLOSED
    for venue in ("a", "soon"):
        model.add_venue(venue, HERE, public=True)
    assert not any(flags(each, venue) & CLOSED for each in (model, carried(model)) for venue in ("a", "soon"))


def test_the_apps_own_table_wins_where_it_has_changed_since_a_write():
    def table(**columns):
        return CAFES.with_columns(**{name: pl.lit(value) for name, value in columns.items()})

    log = recording(served := fitted(venues=table(name="Old")))
    served.add_venue("a", SYDNEY, name="First", category="Bar", popularity=5)
    served.add_venue("a", SYDNEY, name="Second")
    served.add_venue("b", HERE, public=False)

    def after_a_nightly_fit(**columns):
        (nightly := fitted(venues=table(**columns))).commit(log)
        assert flags(nightly, "b") & PRIVATE
        row = venue_row(nightly.refit(), "a")
        return [row[column] for column in ("name", "category", "popularity", "lat", "closed")]

    assert after_a_nightly_fit(name="Old") == ["Second", "Bar", 5, SYDNEY[0], False]
    assert after_a_nightly_fit(name="Newer", lat=41.0, closed=True, public=True) == ["Newer", "Bar", 5, 41, True]


def test_hidden_venues_are_reported_with_a_running_total_and_no_flood(model, caplog):
    for number in range(120):
        model.add_venue(f"flat{number}", HERE, category="Home")
    model.add_venues([{"venue": f"bare{number}", "lat": 1, "lon": 2} for number in range(900)])
    assert [message.split()[0] for message in caplog.messages] == ["The", "10", "100", "1,020"]
