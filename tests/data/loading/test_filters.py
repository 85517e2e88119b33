import polars as pl
import pytest

from placewalk import InputError, load
from placewalk.data.io import compression
from placewalk.data.loading import read

from support.tables import contents, saved

VISITS = pl.DataFrame(
    [
        ("a", "v", "2024-01-01", 40.7, -74.0),
        ("a", "v", "2024-02-01", 40.7, -74.0),
        ("b", "v", "2024-03-01", 40.7, -74.0),
        ("b", "w", "2024-04-01", 40.8, -73.9),
        ("c", "fiji", "2024-05-01", -16.8, 179.9),
        ("c", "samoa", "2024-06-01", -13.8, -171.8),
    ],
    ["user", "venue", "time", "lat", "lon"],
    orient="row",
)


def venues_of(dataset):
    return sorted(dataset.tables().venues["venue"])


def test_cuts_apply_in_turn_with_counts_after_each():
    friends = {"user": ["a", "a"], "friend": ["b", "c"]}
    dataset, account = read(VISITS, friends, city="New York", since="2024-02-01", until="2024-04-01")
    assert [cut[1:] for cut in account.cuts] == [(2, 4, 2, 2), (1, 3, 2, 2), (1, 2, 2, 1)]
    assert (account.checkins.rows_read, account.checkins.rows_cut, account.checkins.rows_kept) == (6, 4, 2)
    assert contents(dataset)[1] == [("a", "b", None)]


def test_a_box_may_span_the_date_line():
    assert venues_of(load(VISITS, bbox="-20,170,0,-170")) == ["fiji", "samoa"]


def test_the_venue_tables_position_decides_what_is_inside():
    venues = {"venue": ["w", "fiji", "new", "far"], "lat": [10, 40.6, 40.6, 10], "lon": [10, -74, -74, 10]}
    assert venues_of(load(VISITS, venues=venues, city="nyc")) == ["fiji", "new", "v"]


def test_least_counts_hold_together():
    """Cutting w leaves b with one check-in. The venues that were cut do not return as unvisited ones."""
    dataset = load(VISITS, venues=VISITS["venue", "lat", "lon"], min_user_checkins=2, min_venue_checkins=2)
    assert (dataset.user_ids.series.to_list(), venues_of(dataset)) == (["a"], ["v"])


def test_a_friendship_made_later_is_cut_too():
    friends = {"user": ["a"], "friend": ["b"], "since": ["2024-05-01"]}
    assert [len(load(VISITS, friends, until=until).friendships.one) for until in ("2024-04-01", "2025-01-01")] == [0, 1]


def test_a_city_is_cut_block_by_block(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "BLOCK_BYTES", 64)
    assert contents(load(saved(tmp_path, VISITS.write_csv()), city="nyc")) == contents(load(VISITS[:4]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"city": "tokio"}, "Did you mean 'tokyo'"),
        ({"city": "paris"}, "Within paris: no check-ins are left"),
        ({"bbox": "1,2,3"}, "south,west,north,east"),
        ({"bbox": (3, 2, 1, 4)}, "south,west,north,east"),
        ({"since": "yesterday"}, "Cannot cut at the time 'yesterday'"),
        ({"until": "2024-01-01", "columns": {"time": None}}, "no times"),
        ({"min_user_checkins": -1}, "whole number"),
    ],
)
def test_bad_cuts(options, message):
    with pytest.raises(InputError, match=message):
        load(VISITS, **options)
