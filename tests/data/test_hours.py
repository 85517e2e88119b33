"""The Timetable and the zones' offsets, against the libraries that they stand for."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from opening_hours import OpeningHours, State

from placewalk.data.building import build_dataset
from placewalk.data.hours import OPEN, SHUT, UNKNOWN, Timetable, is_readable
from placewalk.data.zones import ZoneOffsets, utc_offset_s, zone_name

COPENHAGEN, NEW_YORK = (55.68, 12.57), (40.74, -73.99)


def venues_with(texts, lat=COPENHAGEN[0], lon=COPENHAGEN[1]):
    table = pl.DataFrame({"hours": texts, "lat": lat, "lon": lon}, schema_overrides={"hours": pl.String})
    return build_dataset(None, venues=table.with_row_index("venue")).cold_venues


def moment(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("hours", "time", "state", "until"),
    [
        ("Mo-Fr 08:00-18:00", "2024-05-03T08:00+02:00", OPEN, "2024-05-03T18:00+02:00"),
        ("Mo-Fr 08:00-18:00", "2024-05-03T18:00+02:00", SHUT, "2024-05-06T08:00+02:00"),
        ("Mo-Fr 08:00-18:00", "2024-01-05T07:30+01:00", SHUT, "2024-01-05T08:00+01:00"),
        ("Su 20:00-02:00", "2024-05-05T23:00+02:00", OPEN, "2024-05-06T02:00+02:00"),
        ("Su 20:00-02:00", "2024-05-06T01:00+02:00", OPEN, "2024-05-06T02:00+02:00"),
        ("Sa 20:00-05:00", "2024-03-30T23:00+01:00", OPEN, "2024-03-31T05:00+02:00"),
        ("10:00-17:00; PH off", "2024-12-25T12:00+01:00", SHUT, "2024-12-27T10:00+01:00"),
        ("Jun-Aug 10:00-17:00", "2024-07-01T12:00+02:00", OPEN, "2024-07-01T17:00+02:00"),
        ("Jun-Aug 10:00-17:00", "2024-01-01T12:00+01:00", SHUT, None),
        ("10:00-12:00 unknown", "2024-05-03T11:00+02:00", UNKNOWN, "2024-05-03T12:00+02:00"),
        ("24/7", "2024-05-03T03:00+02:00", OPEN, None),
        ("ask at the bar", "2024-05-03T03:00+02:00", UNKNOWN, None),
        (None, "2024-05-03T03:00+02:00", UNKNOWN, None),
    ],
)
def test_hand_worked_cases(hours, time, state, until):
    opening = Timetable([venues_with([hours])]).at(np.array([0]), moment(time))
    assert (opening.state[0], opening.until[0]) == (state, moment(until) if until else np.inf)


@pytest.mark.parametrize("time", [np.nan, np.inf, -1e12, 1e15])
def test_an_absent_or_absurd_time_is_unknown(time):
    assert Timetable([venues_with(["PH off"])]).at(np.array([0]), time).state.tolist() == [UNKNOWN]


def test_changed_and_added_venues_keep_their_own_zones():
    timetable = Timetable([venues_with(["08:00-12:00"]), venues_with(["08:00-12:00", "24/7"])])
    timetable.set(2, None, *COPENHAGEN)
    timetable.set(4, "08:00-12:00", *NEW_YORK)
    states = timetable.at(np.arange(12), moment("2024-05-03T09:00+02:00")).state
    assert states.tolist() == [OPEN, OPEN, UNKNOWN, UNKNOWN, SHUT] + [UNKNOWN] * 7


def test_real_hours_at_many_times_agree_with_the_library(real_data):
    features = json.loads((real_data / "osm-copenhagen" / "venues.geojson").read_text("utf-8"))["features"]
    texts = {feature["properties"].get("opening_hours", "") for feature in features}
    venues = venues_with(sorted(filter(is_readable, texts)))
    assert len(venues) > 1100
    asked = np.repeat(np.arange(len(venues)), 5)
    times = np.random.default_rng(0).integers(moment("2024-01-01T00:00Z"), moment("2025-01-01T00:00Z"), len(asked))
    expected = [
        OpeningHours(venues.hours[venue], coords=COPENHAGEN).state(datetime.fromtimestamp(time, ZoneInfo("UTC")))[0]
        for venue, time in zip(asked, times, strict=True)
    ]
    states = Timetable([venues]).at(asked, times).state
    assert [(State.CLOSED, State.UNKNOWN, State.OPEN)[state] for state in states] == expected


def test_offsets_agree_with_zoneinfo():
    names = [zone_name(*NEW_YORK), "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Kathmandu", zone_name(0, -140)]
    offsets = ZoneOffsets.of(names)
    change = moment("2024-03-10T07:00Z")
    for time in [change - 1, change, *np.random.default_rng(0).uniform(0, 4e9, 300)]:
        expected = [datetime.fromtimestamp(time, ZoneInfo(name)).utcoffset().total_seconds() for name in names]
        assert [utc_offset_s(offsets, zone, time) for zone in range(len(names))] == expected
