"""What is probably a misreading is used, pointed out or refused, and never passed over."""

from datetime import UTC, datetime, timedelta

import pytest

from placewalk import InputError, load
from placewalk.data.loading import read

from support.exports import catalogue, venues_of, warnings_of
from support.tables import left_out

VISITS = {"user": list("abc"), "venue": list("uvw"), "lat": [1, 1, 1], "lon": [2, 2, 2]}


@pytest.mark.parametrize("name", ["event_timestamp", "occurredAt", "start_time", "Check-in At"])
def test_usual_names_of_times_are_used(name):
    assert load(VISITS | {name: ["2024-03-14 18:05:09 UTC"] * 3}).dated


@pytest.mark.parametrize("name", ["POI_catname", "spot_categories", "venue_type", "fclass"])
def test_usual_names_of_categories_are_used(name):
    assert venues_of(load(VISITS | {name: ["Bar"] * 3}), "category") == ["Bar"] * 3


@pytest.mark.parametrize(
    ("name", "cells", "content"),
    [
        ("zeitpunkt", ["14.03.2024 18:05"] * 3, "times"),
        ("logged", ["Thu Mar 14 18:05:09 +0000 2024"] * 3, "times"),
        ("server_ts", [1710439509123] * 3, "times"),
        ("yelp_category_l2", ["Zorbing"] * 3, "categories"),
        ("type", ["Coffee Shop", "Home (private)", "Bar"], "categories"),
        ("date_closed", [None, None, "2024"], "closures"),
        ("state", ["open", "open", "closed"], "closures"),
        ("phone", [1710439509] * 3, None),
        ("category_id", ["4bf58dd8d48988d1e0931735"] * 3, None),
        ("street", ["Park Avenue", "Church Street", "Market Street"], None),
    ],
)
def test_an_ignored_column_is_named_if_it_holds_what_the_data_lacks(name, cells, content):
    warnings = warnings_of(read(VISITS | {name: cells}).account)
    assert f"{name!r} seems to hold {content}" in warnings if content else not warnings


def test_nothing_is_said_of_what_the_data_has_or_the_user_turned_off():
    assert not warnings_of(read(VISITS | {"time": ["2024-03-14"] * 3, "updated": ["2024-03-15"] * 3}).account)
    assert not warnings_of(read(VISITS | {"time": ["2024-03-14"] * 3}, columns={"time": None}).account)
    assert "'shut_down' seems to hold closures" in warnings_of(catalogue({"shut_down": [True]}).account)


@pytest.mark.parametrize("cell", ["1.68667E+12", "1,68667E+12", "1.69E+09", "1.686665e+15", "2.02306E+13"])
def test_rounded_times_are_refused(cell):
    with pytest.raises(InputError, match="column 'ts', a spreadsheet has rounded the times"):
        load(VISITS | {"ts": [cell] * 3})


def test_times_with_all_their_digits_are_read_and_rounded_digits_pointed_out():
    assert load(VISITS | {"ts": ["1.686665109E+12", "1.686665169E+12", "1.7E+12"]}).checkins.time[0] == 1686665109
    assert "probably rounded" in warnings_of(read(VISITS | {"ts": [1.68667e12, 1.68677e12, 1.68687e12]}).account)


def test_rows_from_the_future_are_left_out():
    times = [datetime.now(UTC) + timedelta(hours=hours) for hours in (-1, 14, 48)]
    friends = {"user": list("aaa"), "friend": list("bcd"), "since": times}
    dataset, report = read(VISITS | {"time": times}, friends)
    assert left_out(report.checkins) == left_out(report.friends) == {"time in the future": [2]}
    assert dataset.checkin_count == 2
    with pytest.raises(InputError, match=r"in the future: 3 .* 'time' holds '2199-01-01'"):
        load(VISITS | {"time": ["2199-01-01"] * 3})
