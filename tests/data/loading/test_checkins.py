"""The rules for rows, and the account of them."""

import logging

import polars as pl
import pytest

from placewalk import InputError, load
from placewalk.data.loading import read

from support.tables import CHECKINS, contents, left_out, saved

PLACED = "user,venue,lat,lon\na,v,1,2\nb,v,1,2\n"


def test_each_unusable_row_is_counted_by_cause_and_line(tmp_path, caplog):
    good = "".join(f"a,v,2024-01-0{day},1,2,1\n" for day in range(1, 10))
    bad = [",v,,1,2,", "a,,,1,2,", "a,v,,north,2,", "a,v,,0,0,", "a,v,,95,2,", "a,v,soon,1,2,", "a,v,,1,2,-1"]
    path = saved(tmp_path, "user,venue,time,lat,lon,count\n" + "\n".join(bad) + "\n" + good + "a,v,2024-01-01,1,2,1")
    account = read(path).account.checkins
    assert left_out(account) == {
        "no user": [2],
        "no venue": [3],
        "no position": [4],
        "position (0, 0)": [5],
        "position out of range": [6],
        "unreadable time": [7],
        "unreadable count": [8],
        "exact duplicate": [18],
    }
    assert (account.rows_read, account.rows_kept, len(load(path).checkins.user)) == (17, 9, 9)
    assert [record.levelname for record in caplog.records] == ["WARNING"]
    assert "17 rows read, 9 kept, 8 left out: no user: 1 (line 2)" in caplog.text


def test_a_clean_file_is_told_as_information(tmp_path, caplog):
    caplog.set_level(logging.INFO, "placewalk")
    load(saved(tmp_path, "user,venue,lat,lon,mood\na,v,1,2,fine\n"))
    assert caplog.records[0].levelname == "INFO"
    assert caplog.messages[0].endswith("1 rows read, 1 kept. Ignored columns: 'mood'.")


def test_undated_repeats_are_visits(tmp_path):
    assert load(saved(tmp_path, PLACED + "a,v,1,2\n")).visits.counts.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("user,venue,lat,lon\n", "no check-ins"),
        ("user,venue\na,v\n", "no position: 1 .*--venues"),
        ("user,lat,lon\na,1,2\n", "no venue column"),
        ("user,venue,lat\na,v,2\n", "only one of lat and lon"),
        ("user,User,venue,lat,lon\na,b,v,1,2\n", "two columns named"),
        ("user,venue,lat,lon,time\na,v,1,2,soon\n", "1 of its 1 rows .* unreadable time"),
        ("user,venue,lat,lon\na,v,139.7,35.7\n", "swapped"),
        ("user,venue,lat,lon\na,v,-73.9,40.7\n", "swapped"),
        ("user,venue,lat,lon\n1.23457E+18,v,1,2\n", "spreadsheet has rounded its user ids"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"checkins.csv: .*{message}"):
        load(saved(tmp_path, text))


def test_what_is_not_a_file(tmp_path):
    for source, message in [
        (tmp_path / "absent.csv", "no such file"),
        (tmp_path, "is a directory"),
        ("https://127.0.0.1/checkins.csv", "Download it first"),
        (None, "Give a path"),
    ]:
        with pytest.raises(InputError, match=message):
            load(source)


def test_antarctica_is_believed_once_the_columns_are_named(tmp_path):
    path = saved(tmp_path, "user,venue,lat,lon\na,v,-70.8,11.8\n")
    assert load(path, columns={"lat": "lat", "lon": "lon"}).venues.lat.tolist() == [-70.8]


def test_the_venue_table_places_venues_and_the_median_places_the_rest(tmp_path):
    checkins = saved(tmp_path, "user,venue,lat,lon\na,v,,\na,v,5,5\na,w,1,1\nb,w,2,8\nc,w,9,3\n")
    venues = saved(tmp_path, "id,lat,lon,is_private,is_open\nv,7,7,no,1\nw,0,0,TRUE,0\n", "venues.csv")
    dataset, account = read(checkins, venues=venues)
    table = dataset.venues.table().sort("venue")
    assert table["lat", "lon", "public", "closed"].rows() == [(7, 7, True, False), (2, 3, False, True)]
    assert account.checkins.rows_kept == 5
    assert "the first in line 3" in account.venues.warnings[0]


@pytest.mark.parametrize("step", [1, -1])
def test_private_and_closed_win_where_a_venue_is_listed_twice(tmp_path, step):
    venues = pl.DataFrame({"venue": ["v", "v"], "public": [True, False], "closed": [True, False], "name": [None, "V"]})
    dataset = load(saved(tmp_path, PLACED), venues=venues[::step])
    assert dataset.tables().venues["venue", "name", "public", "closed"].rows() == [("v", "V", False, True)]


def test_a_doubtful_flag_is_refused(tmp_path):
    with pytest.raises(InputError, match="column 'public', 'maybe' is neither"):
        load(saved(tmp_path, PLACED), venues={"venue": ["v"], "public": ["maybe"]})


def test_names_come_from_the_venue_table_and_then_from_checkins(tmp_path):
    dataset = load(saved(tmp_path, CHECKINS), venues={"venue": ["007", "NA"], "name": ["Zoë's", None]})
    assert dict(dataset.tables().venues["venue", "name"].rows()) == {"007": "Zoë's", "NA": "Joe's Pizza, Broadway"}


def test_peoples_names_do_not_become_venues_names(tmp_path):
    dataset, account = read(saved(tmp_path, "user,name,venue,lat,lon\n1,Ana,v,1,2\n1,Ana,w,1,2\n2,Bo,v,1,2\n"))
    assert dataset.venues.names.series.to_list() == [None, None]
    assert ("name", None) in account.checkins.columns


def test_friendships(tmp_path, caplog):
    checkins = saved(tmp_path, PLACED)
    dataset, account = read(checkins, saved(tmp_path, "a,b\nb,a\na,a\nb,z\nb,\n", "friends.csv"))
    assert contents(dataset)[1] == [("a", "b", None), ("b", "z", None)]
    assert left_out(account.friends) == {"repeated pair": [2], "self-friendship": [3], "no user": [5]}
    load(checkins, {"one": ["a", "b"], "other": ["b", "a"]})
    assert not caplog.text
    load(checkins, {"one": ["A"], "other": ["B"]})
    assert "no friend id matches any user" in caplog.text


def test_the_timezone_is_kept_and_a_utc_column_is_in_utc():
    rows = {"user": ["a"], "venue": ["v"], "lat": [1], "lon": [2]}
    local = load(rows | {"time": ["1970-01-02 09:00"]}, timezone="Asia/Tokyo")
    in_utc = load(rows | {"utc_time": ["1970-01-02 00:00"]}, timezone="Asia/Tokyo")
    assert (local.timezone, local.checkins.time[0], in_utc.checkins.time[0]) == ("Asia/Tokyo", 86_400, 86_400)


def test_columns_can_be_ignored_and_named_in_any_table(tmp_path):
    columns = {"time": None, "venues.name": "title"}
    dataset = load(saved(tmp_path, CHECKINS), venues={"id": ["007"], "title": ["Bond"]}, columns=columns)
    assert not dataset.dated
    assert dataset.venues.names[dataset.venues.ids.find("007")] == "Bond"
    for wrong, message in [({"usr": "x"}, "Did you mean 'user'"), ({"user": "x"}, "no column 'x'")]:
        with pytest.raises(InputError, match=message):
            load(saved(tmp_path, CHECKINS), columns=wrong)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "counts", "duplicates"),
    [
        ("gowalla-nyc", (138_957, 7_115, 21_509, 15_692), 6),
        ("foursquare-nyc", (104_991, 3_754, 3_626, 12_098), 25),
        ("weeplaces-nyc", (68_465, 2_989, 1_554, 9_211), 0),
        ("brightkite-nyc", (34_710, 1_820, 348, 3_330), 0),
        ("brightkite-na", (758_391, 18_810, 8_066, 75_803), 0),
    ],
)
def test_real_cities(real_data, folder, counts, duplicates):
    files = (next((real_data / folder).glob(f"{name}.*"), None) for name in ("checkins", "friends", "venues"))
    dataset, account = read(*files)
    assert (account.checkins.rows_read, dataset.user_count, dataset.venue_count, len(dataset.friendships.one)) == counts
    assert len(dataset.checkins.user) == counts[0] - duplicates


@pytest.mark.slow
def test_a_real_split(real_data):
    folder = real_data / "gowalla-split"
    files = [folder / f"{part}.csv.gz" for part in ("train", "tune", "test")]
    rows = pl.concat(load(file, venues=folder / "venues.csv").tables().checkins for file in files)
    dataset = load(rows, folder / "friends.csv")
    counts = dataset.checkins.counts.sum(), dataset.user_count, dataset.venue_count, len(dataset.friendships.one)
    assert counts == (620_683 - 27, 5_628, 31_803 - 1, 46_001)  # one venue lies at (0, 0)


def test_a_venue_table_of_mostly_unreadable_positions_is_refused(tmp_path):
    venues = saved(tmp_path, "venue,lat,lon\nu,1,2\nv,1,(2)\nw,1,2-\n", "venues.csv")
    with pytest.raises(InputError, match=r"2 of its 3 positions are unreadable .* line 3"):
        load(saved(tmp_path, PLACED), venues=venues)


@pytest.mark.parametrize(
    ("row", "options", "warning"),
    [
        ("1,2,2024-03-14 18:05", {}, "give --timezone"),
        ("1,2,2024-03-14 18:05", {"timezone": "UTC"}, None),
        ("1,2,2024-03-14T18:05Z", {}, None),
        ("1,2,2024-03-14", {}, None),
        ("1.0,2,2024-03-14", {}, "user ids end in .0"),
    ],
)
def test_what_is_likely_a_slip_is_pointed_out(tmp_path, row, options, warning):
    warnings = read(saved(tmp_path, f"user,venue,time,lat,lon\n{row},40,-74\n"), **options).account.checkins.warnings
    assert [warning in each for each in warnings] == ([True] if warning else [])
