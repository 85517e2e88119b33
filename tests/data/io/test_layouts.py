"""Each publisher's layout, in rows made up for the test."""

import gzip
import json
import zipfile

import pytest

from placewalk import InputError, load
from placewalk.data.loading import read

from support.tables import contents, left_out, saved, utc

TIME = utc(2012, 4, 3, 18, 0, 9)
VISIT = ("7", "4a", TIME, 40.7, -73.9, 1)
WORDY = "Tue Apr 03 18:00:09 +0000 2012"


def tabbed(*rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def category(dataset):
    return dataset.tables().venues["category"].item()


def test_snap_with_brightkites_flaws(tmp_path):
    good = [(7, f"2012-04-0{day}T18:00:09Z", 40.7, -73.9, "4a") for day in (6, 5, 4, 3)]
    flawed = [(8, "2012-04-03T18:00:09Z", 0.0, 0.0, "00"), (8, "2012-04-03T18:00:09Z", 405.7, 9, "e"), (9,)]
    dataset, account = read(saved(tmp_path, gzip.compress(tabbed(*flawed[::-1], *good).encode()), "loc.txt.gz"))
    assert contents(dataset)[0][0] == VISIT
    assert left_out(account.checkins) == {"no venue": [1], "position out of range": [2], "position (0, 0)": [3]}


def test_tsmc_archive_and_its_csv_copy(tmp_path):
    row = (7, "4a", "4bf5", "Café", 40.7, -73.9, -240, WORDY)
    with zipfile.ZipFile(path := tmp_path / "dataset_tsmc2014.zip", "w") as archive:
        for name in ("NYC", "TKY", "readme"):
            archive.writestr(f"dataset_tsmc2014/dataset_TSMC2014_{name}.txt", tabbed(row).encode("latin-1"))
    with pytest.raises(InputError, match=r"several files: .*NYC.*TKY.txt'\. Name one"):
        load(path)
    header = "userId,venueId,venueCategoryId,venueCategory,latitude,longitude,timezoneOffset,utcTimestamp\n"
    for source in (f"{path}#dataset_TSMC2014_NYC.txt", saved(tmp_path, header + ",".join(map(str, row)))):
        dataset = load(source)
        assert (contents(dataset)[0], category(dataset)) == ([VISIT], "Café")


def test_foursquare_global(tmp_path):
    rows = [(7, "4a", WORDY, -240), (7, "4a", "Tue Apr 03 18:00:09 +0000 201", -240), (8, "5b", WORDY, 540)]
    venues = tabbed(("4a", 40.7, -73.9, "Home (private)", "US"), ("5b", 35.7, 139.7, "Ramen", "JP"))
    dataset, account = read(saved(tmp_path, tabbed(*rows)), None, saved(tmp_path, venues, "pois.txt"), city="nyc")
    assert (contents(dataset)[0], dataset.venues.private.tolist()) == ([VISIT], [True])
    assert (left_out(account.checkins), account.checkins.rows_cut) == ({"unreadable time": [2]}, 1)


@pytest.mark.parametrize("quote", ['"', ""])
def test_weeplaces(tmp_path, quote):
    path = "Home, Work, Others:Corporate / Office"
    rows = f"7,4a,2012-04-03T18:00:09,40.7,-73.9,,{quote}{path}{quote}\n7,,2012-04-03T19:00:09,40.7,-73.9,NY,Food\n"
    checkins = saved(tmp_path, "userid,placeid,datetime,lat,lon,city,category\n" + rows)
    dataset = load(checkins, saved(tmp_path, "userid1,userid2\n7,8\n", "friends.csv"))
    assert (contents(dataset)[:2], category(dataset)) == ([[VISIT], [("7", "8", None)]], path)


def test_yelp(tmp_path):
    review = {"review_id": "r", "user_id": "7", "business_id": "4a", "text": "ok\n", "date": "2012-04-03 18:00:09"}
    business = {"business_id": "4a", "name": "Luca", "latitude": 40.7, "longitude": -73.9, "is_open": 0}
    business |= {"attributes": {"WiFi": "free"}, "categories": "Pizza, Restaurants"}
    users = [{"user_id": "7", "name": "A", "friends": "8, -9"}, {"user_id": "6", "name": "B", "friends": "None"}]
    files = [saved(tmp_path, json_lines(*rows), f"{i}.json") for i, rows in enumerate(([review], users, [business]))]
    dataset = load(*files)
    assert contents(dataset)[:2] == [[VISIT], [("7", "-9", None), ("7", "8", None)]]
    details = dataset.tables().venues["lat", "name", "category", "closed", "attributes"]
    assert details.rows() == [(40.7, "Luca", "Pizza; Restaurants", True, '{"wifi": "free"}')]
    with pytest.raises(InputError, match=r"names no users\. Give its reviews"):
        load(saved(tmp_path, json_lines({"business_id": "4a", "date": "2012-04-03 18:00:09, 2012-04-04 18:00:09"})))


def test_recbole(tmp_path):
    inter = tabbed(
        ("user_id:token", "item_id:token", "timestamp:float", "num_repeat:float"), (7, "4a", 1333476009.0, 3.0)
    )
    item = tabbed(("item_id:token", "latitude:float", "longitude:float"), ("4a", 40.7, -73.9))
    net = tabbed(("source_id:token", "target_id:token"), (7, 8))
    dataset = load(saved(tmp_path, inter, "x.inter"), saved(tmp_path, net, "x.net"), saved(tmp_path, item, "x.item"))
    assert contents(dataset)[:2] == [[(*VISIT[:5], 3)], [("7", "8", None)]]


@pytest.mark.parametrize(("last", "visit"), [(1333476009.0, VISIT), (12, ("7", "4a", None, 40.7, -73.9, 12))])
def test_vldb(tmp_path, last, visit):
    venues = saved(tmp_path, "4a\t40.7\t-73.9\r\n", "coos.txt")
    assert contents(load(saved(tmp_path, f"7\t4a\t{last}\r\n"), venues=venues))[0] == [visit]


def test_a_doubtful_layout_must_be_named(tmp_path):
    checkins, venues = saved(tmp_path, "7\t4a\t41002\n"), saved(tmp_path, "4a\t40.7\t-73.9\n", "coos.txt")
    with pytest.raises(InputError, match="--layout"):
        load(checkins, venues=venues)
    assert load(checkins, venues=venues, layout="vldb-split").checkins.counts.tolist() == [41002]
    with pytest.raises(InputError, match="Did you mean 'snap'"):
        load(checkins, layout="snapp")


def test_an_unknown_header_is_not_taken_for_a_layout(tmp_path):
    path = saved(tmp_path, "where,when,y,x,who\n" + "4a,2012-04-03T18:00:09Z,40.7,-73.9,7\n" * 3)
    with pytest.raises(InputError, match=r"no user column\. Its columns are 'where', 'when'.*--column user=NAME"):
        load(path)
    columns = {"user": "who", "venue": "Where", "time": "when", "lat": "y", "lon": "x"}
    assert contents(load(path, columns=columns))[0] == [VISIT]


def test_columns_by_number(tmp_path):
    columns = {"venue": 1, "user": 2, "lon": 3, "lat": 4, "time": 5}
    assert contents(load(saved(tmp_path, "4a,7,-73.9,40.7,1333476009\n"), columns=columns))[0] == [VISIT]
