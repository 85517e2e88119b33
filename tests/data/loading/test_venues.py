"""The venue table: catalogues with no check-ins, the choice of the id, and each detail's stored form."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from placewalk import InputError, load
from placewalk.data.hours import OPEN, SHUT, Timetable
from placewalk.data.loading import read
from placewalk.data.loading.categories import category_text
from placewalk.data.loading.venues.hours import hours_text

from support.exports import catalogue, features, json_lines, read_file, venues_of, warnings_of
from support.tables import left_out, saved, utc


def test_a_catalogue_needs_no_checkins(tmp_path):
    path = saved(tmp_path, "id,name,lat,lon\na,A,1,2\nb,B,1,3\nc,C,,\n")
    dataset, report = read(venues=path)
    assert (dataset.user_count, len(dataset.cold_venues), left_out(report.venues)) == (0, 2, {"no position": [4]})
    assert len(load(saved(tmp_path, "user,venue\n", "empty.csv"), venues=path).cold_venues) == 2
    with pytest.raises(InputError, match=r"seems to be a table of venues\. Give it as --venues"):
        load(path)
    with pytest.raises(InputError, match="no check-ins to cut"):
        load(venues=path, since="2024-01-01")


def test_the_real_catalogue_of_copenhagen(real_data):
    dataset, report = read(venues=real_data / "osm-copenhagen" / "venues.geojson")
    venues = dataset.tables().venues
    assert (len(venues), venues["category"].count(), venues["hours"].count()) == (2669, 2669, 1324)
    assert "25 venues have opening hours that cannot be read" in warnings_of(report)


@pytest.mark.parametrize(
    "written",
    [
        '["Wine Bar", "Home"]',
        "['Wine Bar', 'Home']",
        "[u'Wine Bar', u'Home']",
        "['Wine Bar' 'Home']",
        "array(['Wine Bar', 'Home'], dtype=object)",
        "('Wine Bar', 'Home')",
        'c("Wine Bar", "Home")',
        '{"Wine Bar",Home}',
        "{Wine Bar,Home,NULL}",
        "[Wine Bar, Home]",
        "(2:Wine Bar,Home)",
        "Wine Bar;Home",
        "Wine Bar | Home | Wine Bar",
        '[{"alias": "wine", "title": "Wine Bar"}, {"id": 4, "name": "Home"}]',
        "{'primary': Wine Bar, 'alternate': [Home]}",
        "{'primary': 'Wine Bar', 'alternate': array(['Home'], dtype=object)}",
        ["Wine Bar", None, "point_of_interest", "Home"],
    ],
    ids=str,
)
def test_each_way_of_writing_a_list_of_categories(written):
    assert category_text(written) == "Wine Bar; Home"


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("Food > Cafe, Coffee, and Tea > Café", "Food:Cafe, Coffee, and Tea:Café"),
        ("Food>Ramen; Nightlife » Bar", "Food:Ramen; Nightlife:Bar"),
        ('[["Food", "Ramen"], ["Bar"]]', "Food:Ramen; Bar"),
        ("""["Men's Store" "Doctor's Office"]""", "Men's Store; Doctor's Office"),
        ("Home (private)", "Home (private)"),
        ("[]", None),
    ],
)
def test_paths_and_labels(written, stored):
    assert category_text(written) == stored


def test_several_category_columns_make_one_category():
    both = {"category": ["Bar", None], "subcategory": ["Pub", "Gym"], "categories": [["Home", "Bar > Pub"], []]}
    assert venues_of(catalogue(both).dataset, "category") == ["Bar:Pub; Home", "Gym"]


def test_a_home_in_a_list_is_private_in_any_type_of_column():
    lists = [["Bar", "Local"], ["Local", "Home (private)"]]
    visits = [{"user": user, "venue": venue} for user in "abcde" for venue in "vw"]
    table = {"id": ["v", "w"], "lat": [1.0, 1.0], "lon": [2.0, 2.0]}
    for venues in [
        pl.DataFrame(table | {"categories": lists}),
        pl.DataFrame(table | {"categories": [[{"id": 1, "name": name} for name in each] for each in lists]}),
        pd.DataFrame(table | {"category": list(map(np.array, lists))}),
        table | {"categories": list(map(", ".join, lists))},
    ]:
        dataset = load(visits, venues=venues)
        assert venues_of(dataset, "category") == list(map("; ".join, lists))
        assert dataset.venues.ids.series.filter(dataset.venues.private).to_list() == ["w"]


TAGS = [
    ({"amenity": "cafe", "building": "apartments"}, "cafe"),
    ({"amenity": "bar;restaurant", "tourism": "hotel"}, "bar; restaurant; hotel"),
    ({"shop": "yes"}, "shop"),
    ({"shop": "frame"}, "shop:frame"),
    ({"office": "lawyer"}, "office:lawyer"),
    ({"building": "detached"}, "building:detached"),
    ({"building": "yes"}, None),
    ({"amenity": "bar", "lgbtq": "primary"}, "bar; lgbtq"),
]


@pytest.mark.parametrize("write", [json.dumps, lambda tags: ", ".join(f'"{k}"=>"{v}"' for k, v in tags.items())])
def test_openstreetmap_tags_as_json_or_hstore(write):
    dataset = catalogue({"tags": [write(tags) for tags, _ in TAGS]}).dataset
    assert venues_of(dataset, "category") == [category for _, category in TAGS]


@pytest.mark.parametrize(
    ("column", "closed", "open"),
    [
        ("date_closed", ["2024-02-19", "03/04/2021", "2019", "1600000000"], [None, "NULL", "2199-01-01", "9999-12-31"]),
        ("closed_at", ["2024-02-19 10:00:00+01"], ["22:00", "0000-00-00 00:00:00"]),
        ("operating_status", ["permanently_closed", "temporarily_closed"], ["open", None]),
        ("businessStatus", ["CLOSED_PERMANENTLY"], ["OPERATIONAL"]),
        ("status", ["Inactive", "Out of business"], ["active", "enclosed", "Closed now"]),
        ("permanently_closed", ["TRUE"], ["false", None]),
        ("is_active", ["0"], ["1", None]),
        ("disused:amenity", ["pub"], [None]),
    ],
)
def test_each_way_of_saying_closed(column, closed, open):
    assert venues_of(catalogue({column: closed + open}).dataset, "closed") == [True] * len(closed) + [False] * len(open)


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ({"Tuesday": "7:30-0:0", "Monday": "0:0-0:0"}, "Mo 00:00-24:00, Tu 07:30-24:00"),
        ("{'Monday': {'close': '17:00', 'open': '08:00'}}", "Mo 08:00-17:00"),
        (["Monday 11:00-21:00"], "Mo 11:00-21:00"),
        (["Monday: Closed", "Friday: 11:30 AM – 2:00 PM, 5:00 – 10:00 PM"], "Fr 11:30-14:00,17:00-22:00"),
        ([["Sunday", "Open 24 hours"], ["Saturday", "8AM–12PM"]], "Sa 08:00-12:00, Su 00:00-24:00"),
        ({"Mon": [["8:00", "22:00"]], "Tue": []}, "Mo 08:00-22:00"),
        ({"Monday": None}, None),
        ("Mo–Fr\xa008:00–18:00", "Mo-Fr 08:00-18:00"),
    ],
)
def test_hours_by_day(written, stored):
    assert hours_text(written) == stored


def test_a_night_that_runs_into_the_next_listed_day_stays_open(tmp_path):
    row = {
        "business_id": "v",
        "latitude": 51.5,
        "longitude": -0.1,
        "hours": {"Monday": "18:0-2:0", "Tuesday": "18:0-2:0"},
    }
    for source in (saved(tmp_path, json_lines([row])), pl.DataFrame([row]), pd.json_normalize([row])):
        times = np.array([utc(2024, 1, 2, hour).timestamp() for hour in (1, 3)])
        assert Timetable([load(venues=source).cold_venues]).at(np.zeros(2, int), times).state.tolist() == [OPEN, SHUT]


def test_unreadable_hours_are_unknown_and_counted():
    dataset, report = catalogue({"opening_hours": ["24/7", "ask Jo", {"Monday": "late"}, "N/A", None]})
    assert venues_of(dataset, "hours") == ["24/7", None, None, None, None]
    assert "2 venues have opening hours that cannot be read, the first in row 1" in warnings_of(report)


def test_popularity_and_sensitive():
    dataset = catalogue(
        {"review_count": ["1,200", "7", "-1", "many"], "is_sensitive": ["yes", "no", None, None]}
    ).dataset
    assert venues_of(dataset, "popularity", "sensitive") == [(1200, True), (7, False), (None, None), (None, None)]


def test_unreadable_popularity_is_counted():
    dataset, report = catalogue({"popularity": ["1.25E+03", "0.125", "many", "n/a"]})
    assert venues_of(dataset, "popularity") == [1250, 0.125, None, None]
    assert "1 venues have a popularity that cannot be read, the first in row 2" in warnings_of(report)


def test_only_usual_and_named_attributes_are_kept():
    columns = {
        "Cuisine": ["ramen;sushi"],
        "price": ["$$"],
        "diet:vegan": ["yes"],
        "owner_phone": ["0123"],
        "attributes": [{"OutdoorSeating": "True", "DoorCode": 'a"b'}],
    }

    def kept(**options):
        return json.loads(venues_of(catalogue(columns, **options).dataset, "attributes")[0] or "{}")

    usual = {"cuisine": ["ramen", "sushi"], "price": 2, "diet:vegan": "yes", "outdoor_seating": True}
    assert kept() == usual
    assert kept(attributes=["owner_phone", "DoorCode"]) == usual | {"owner_phone": "0123", "DoorCode": 'a"b'}
    assert kept(attributes=["attributes"]) == usual | {"OutdoorSeating": True, "DoorCode": 'a"b'}
    assert kept(columns={"venues.attributes": None}) == {}
    with pytest.raises(InputError, match="no column 'terrace' to keep"):
        kept(attributes="terrace")


TABLE = {"name": ["A", "B", "C"], "lat": [40.1, 40.2, 40.3], "lon": [-74.0] * 3}
VISITS = {"user": ["u"] * 3, "venue_id": [1, 2, 3]}


@pytest.mark.parametrize(
    ("ids", "visits"),
    [
        ({"id": [1, 2, 3], "business_id": [3, 1, 2]}, {"lat": TABLE["lat"], "lon": TABLE["lon"]}),
        ({"id": [3, 1, 2], "place_id": [1, 2, 3]}, {"lat": TABLE["lat"], "lon": TABLE["lon"]}),
        ({"id": [1, 2, 3], "business_id": [3, 1, 2]}, {"venue_name": TABLE["name"]}),
        ({"id": [1, 2, 3], "business_id": [2, 2, 1]}, {}),
        ({"id": [0, 1, 2], "venue_id": [1, 2, 3]}, {}),
        ({"id": [1, 2, 3], "location": ["Soho", "Soho", "Noho"]}, {}),
        ({"_id": ["x", "y", "z"], "id": [1, 2, 3], "place_id": [1, 2, 3]}, {}),
    ],
)
def test_the_column_that_matches_the_checkins_is_the_id(ids, visits):
    dataset, report = read(VISITS | visits, venues=ids | TABLE)
    assert venues_of(dataset, "venue", "name") == [("1", "A"), ("2", "B"), ("3", "C")]
    assert [role for _, role in report.venues.columns].count("venue") == 1
    assert not warnings_of(report)


def test_an_unclear_id_is_pointed_out():
    venues = {"id": [1, 2, 3], "business_id": [3, 1, 2]} | TABLE
    with pytest.raises(InputError, match=r"both 'id' and 'business_id' .* --column venues.venue=NAME"):
        load(VISITS, venues=venues)
    assert venues_of(load(VISITS, venues=venues, columns={"venues.venue": "business_id"}), "name") == ["B", "C", "A"]
    for checkins in (None, {"user": ["u"], "business_id": [1]}):
        assert "both 'id' and 'business_id'" in warnings_of(read(checkins, venues=venues).account)


def test_a_feature_s_own_id_may_be_a_mere_row_number(tmp_path):
    rows = [row | {"id": number} for number, row in enumerate(features(lambda venue: {"id": venue}))]
    dataset = read_file(tmp_path, json.dumps({"features": rows}), checkins={"user": ["u"], "venue": ["b2"]}).dataset
    assert dataset.venues.lat.tolist() == [40.7335]
