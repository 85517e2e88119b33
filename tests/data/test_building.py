"""`build_dataset` and `subset`, against polars' own sorting and grouping."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from placewalk.arrays import row_numbers
from placewalk.data.building import FEEDBACK_COLUMNS, build_dataset, subset
from placewalk.data.sorting import factorize
from placewalk.data.standing import experience_of
from placewalk.data.summary import summarise
from placewalk.errors import InputError

from support.tables import contents, utc


@pytest.fixture(scope="module")
def rows():
    """Few distinct values, so that every tie has to be broken."""
    random, size = np.random.default_rng(0), 3000
    return pl.DataFrame(
        {
            "user": random.zipf(1.5, size).astype(str),
            "venue": random.integers(0, 200, size).astype(str),
            "time": pl.Series(random.integers(0, 5, size) * 10**6).replace(0, None).cast(pl.Datetime("us", "UTC")),
            "lat": random.integers(1, 4, size) / 1,
            "lon": random.integers(1, 4, size) / 1,
            "count": random.integers(1, 4, size, np.int32),
        }
    )


def test_checkins_are_sorted_by_every_column(rows):
    assert_frame_equal(build_dataset(rows).tables().checkins, rows.sort("user", "time", "venue", "lat", "lon", "count"))


def test_visits_visitors_and_medians(rows):
    dataset = build_dataset(rows)
    visits, venues = dataset.visits, dataset.venues
    users, places = dataset.user_ids.take(row_numbers(visits.offsets)), venues.ids.take(visits.venues)
    expected = rows.group_by("user", "venue").agg(
        pl.col("count").sum(), pl.col("time").max().dt.epoch("s").fill_null(0)
    )
    assert set(zip(users, places, visits.counts, np.nan_to_num(visits.last_times), strict=True)) == set(expected.rows())
    assert (dataset.visited_matrix() != dataset.visitors.matrix(dataset.user_count).T).nnz == 0
    expected = rows.group_by("venue").agg(pl.col("lat", "lon").median(), visitors=pl.col("user").n_unique())
    by_tie_rank = venues.table()[expected.columns][np.argsort(venues.tie_rank)]
    assert by_tie_rank.rows() == expected.sort("visitors", "venue", descending=[True, False]).rows()


def test_a_venue_on_the_date_line_stays_there():
    rows = pl.DataFrame({"user": "a", "venue": "v", "lat": 1.0, "lon": [179.0, -178.0]})
    assert build_dataset(rows).venues.lon.tolist() == [-179.5]


def test_a_subset_is_the_dataset_of_its_rows(rows):
    friends = pl.DataFrame({"user": "1", "friend": ["2", "3", "4", "idle"], "time": [1, None, 3, 1]})
    friends = friends.with_columns(pl.from_epoch("time").dt.replace_time_zone("UTC"))
    venues = pl.DataFrame({"venue": ["5", "unvisited"], "lat": 9.0, "lon": 9.0, "category": ["Bar", "Zoo"]})
    dataset = build_dataset(rows, friends, venues)
    checkins = dataset.tables().checkins
    kept = checkins["venue"].str.contains("5")
    expected = build_dataset(checkins.filter(kept), friends[:2], venues[:1])
    part = subset(dataset, kept.to_numpy(), until=3)
    assert contents(part) == contents(expected)
    assert part.venues.table().equals(expected.venues.table())


def test_ids_that_share_a_hash_stay_apart(monkeypatch):
    hashed = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda ids, seed: hashed(ids, seed) * min(seed, 1))
    assert factorize(pl.Series(["b", "a", "b", "c"]))[1].tolist() == [1, 0, 1, 2]


def test_a_new_city_has_venues_and_no_checkins():
    venues = pl.DataFrame({"venue": ["a", "b", "c"], "lat": 55.68, "lon": 12.57, "popularity": [None, 5.0, 9.0]})
    dataset = build_dataset(None, venues=venues)
    cold = dataset.cold_venues
    assert (dataset.user_count, dataset.venue_count, summarise(dataset)["north"]) == (0, 0, 55.68)
    assert cold.ids.take(np.argsort(cold.tie_rank)).to_list() == ["c", "b", "a"]
    assert cold.zones[cold.zone[0]] == "Europe/Copenhagen"
    with pytest.raises(InputError, match="no check-ins"):
        build_dataset(None)


def test_the_latest_feedback_is_kept_with_its_people_and_cut_with_the_checkins():
    checkins = pl.DataFrame({"user": ["ann", "bob"], "venue": "bar", "lat": 1.0, "lon": 1.0})
    venues = pl.DataFrame({"venue": "cold", "lat": 2.0, "lon": 2.0})
    rows = [
        ("ann", "bar", "rating", 2.0, utc(2024, 1, 2)),
        ("ann", "cold", "save", None, None),
        ("bob", "bar", "like", None, utc(2024, 1, 9)),
        ("lurker", "bar", "dismiss", None, None),
        ("ann", "bar", "rating", 5.0, utc(2024, 1, 1)),
        ("ann", "nowhere", "like", None, None),
    ]
    feedback = pl.DataFrame(rows, FEEDBACK_COLUMNS, orient="row")
    dataset = build_dataset(checkins, venues=venues, feedback=feedback)
    assert dataset.tables().feedback.rows() == rows[:4]
    assert (dataset.feedback.offsets.tolist(), dataset.inactive_user_ids[0]) == ([0, 2, 3, 4], "lurker")
    assert contents(build_dataset(checkins, venues=venues, feedback=feedback.reverse())) == contents(dataset)
    assert subset(dataset, np.ones(2, bool), until=utc(2024, 1, 5).timestamp()).tables().feedback.rows() == rows[:1]


def test_experience_is_the_fewer_of_venues_and_days(rows):
    dataset = build_dataset(rows.with_columns(pl.col("time") + pl.duration(days=pl.int_range(pl.len()) % 4)))
    days = pl.col("time").drop_nulls().dt.date().n_unique() + pl.col("time").null_count()
    expected = dataset.tables().checkins.group_by("user").agg(n=pl.min_horizontal(pl.col("venue").n_unique(), days))
    experience = experience_of(dataset.checkins, dataset.visits, dataset.venues.sensitive)
    assert experience.tolist() == expected.sort("user")["n"].to_list()
