import numpy as np
import polars as pl
import pytest

from placewalk.data.building import build_dataset
from placewalk.data.dataset import seconds
from placewalk.data.hours import OPEN, SHUT, Timetable
from placewalk.data.moves import moves
from placewalk.datasets.simulated import CENTRE, TIMEZONE, simulate_city
from placewalk.datasets.simulated_details import simulate_feedback
from placewalk.errors import InputError
from placewalk.geo import distance_m

TINY = {"users": 150, "venues": 200, "days": 60}


@pytest.fixture(scope="module")
def tables():
    return simulate_city()


def test_sizes(tables):
    assert 45_000 < len(tables.checkins) < 55_000
    assert 3000 < len(simulate_city(**TINY).checkins) < 5000


@pytest.mark.parametrize(("users", "venues", "days"), [(12, 20, 10), (1, 10, 1), (3, 10, 400)])
@pytest.mark.parametrize("seed", range(5))
def test_small_cities_make_datasets(users, venues, days, seed):
    tables = simulate_city(users, venues, days, seed)
    dataset = build_dataset(*tables)
    assert (dataset.user_count, len(tables.venues)) == (users, venues)
    assert dataset.dated
    assert (dataset.checkins.time % 1 == 0).all()


def test_the_seed_decides_the_city():
    first, again, other = (simulate_city(**TINY, seed=seed) for seed in (1, 1, 2))
    assert all(map(pl.DataFrame.equals, first, again))
    assert not any(map(pl.DataFrame.equals, first, other))


def test_venues_have_distinct_names_and_surround_the_centre(tables):
    assert tables.venues["name"].is_unique().all()
    metres = distance_m(*CENTRE, tables.venues["lat"].to_numpy(), tables.venues["lon"].to_numpy())
    assert 3000 < metres.max() < 4000
    assert (metres < 1000).sum() > 250


def test_the_first_user_is_a_regular_and_others_are_loners_or_late(tables):
    people = tables.checkins.group_by("user").agg(pl.len(), pl.col("time").min()).sort("user")
    assert people["user"][0] == "u0001"
    assert people["len"][0] > 4 * people["len"].median()
    assert (tables.friends["user"] == "u0001").sum() >= 5
    assert 100 < len(people) - pl.concat(tables.friends.get_columns()).n_unique() < 300
    assert ((people["time"] - people["time"].min()).dt.total_days() > 120).sum() > 50


def test_homes_are_visited_by_one_person_and_their_friends(tables):
    visits = tables.checkins.join(tables.venues.filter(category="Home (private)"), "venue", how="semi")
    friends = set(tables.friends.rows())
    assert visits["venue"].n_unique() > 10
    for visitors in visits.group_by("venue").agg(pl.col("user").unique())["user"].to_list():
        hosts = (f"u{number:04}" for number in range(1, 1201))
        assert any(
            all(guest == host or tuple(sorted((host, guest))) in friends for guest in visitors) for host in hosts
        )


def test_categories_keep_their_hours_and_days(tables):
    local = pl.col("time").dt.convert_time_zone(TIMEZONE)
    rhythms = (
        tables.checkins.join(tables.venues, "venue")
        .group_by("category")
        .agg(hour=local.dt.hour().median(), weekend=(local.dt.weekday() > 5).mean())
        .rows_by_key("category", named=True, unique=True)
    )
    assert 8 <= rhythms["Food:Coffee Shop"]["hour"] <= 11
    assert rhythms["Nightlife:Bar"]["hour"] >= 20
    assert rhythms["Travel:Subway"]["weekend"] < 0.2 < 0.4 < rhythms["Food:Brunch Spot"]["weekend"]


def test_people_make_outings_return_and_crowd_a_few_venues(tables):
    dataset = build_dataset(*tables)
    assert 0.35 < len(moves(dataset.checkins)) / len(tables.checkins) < 0.6
    assert 0.4 < len(dataset.visits.venues) / len(tables.checkins) < 0.75
    visits = np.sort(np.bincount(dataset.checkins.venue))
    assert visits[-len(visits) // 10 :].sum() > 0.4 * visits.sum()


@pytest.mark.parametrize("signal", ["popularity", "geography", "taste", "friendship"])
def test_each_signal_alone_finds_hidden_venues_in_a_tiny_city(signal):
    tables = simulate_city(**TINY)
    dataset = build_dataset(*tables)
    visited = dataset.visited_matrix().toarray() > 0
    hidden = visited & (np.random.default_rng(0).random(visited.shape) < 0.25)
    known = (visited & ~hidden).astype(float)
    lat, lon, category = (dataset.venues.table()[column].to_numpy() for column in ("lat", "lon", "category"))
    scores = {
        "popularity": np.ones((len(known), len(known))) @ known,
        "geography": known @ np.exp(-distance_m(lat[:, None], lon[:, None], lat, lon) / 500),
        "taste": known @ (category[:, None] == category),
        "friendship": dataset.friends.matrix(dataset.user_count) @ known,
    }[signal]
    top = np.argsort(np.where(known, np.inf, -scores), kind="stable")[:, :10]
    by_chance = (hidden.sum(axis=1) / (known == 0).sum(axis=1)).mean()
    assert np.take_along_axis(hidden, top, axis=1).mean() > 1.5 * by_chance


@pytest.mark.parametrize(
    ("name", "value"), [("users", 0), ("users", 10**9), ("users", True), ("venues", 9), ("days", 1.5), ("seed", -1)]
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(InputError, match=f"{name}={value}.*whole number"):
        simulate_city(**{name: value})


def test_nobody_checks_in_at_a_shut_venue_though_many_shut(tables):
    dataset = build_dataset(*tables)
    timetable, checkins = Timetable([dataset.venues]), dataset.checkins
    states = timetable.at(checkins.venue, checkins.time).state
    assert not (states == SHUT).any()
    assert (states == OPEN).mean() > 0.8
    assert (timetable.at(checkins.venue, checkins.time + 12 * 3600).state == SHUT).mean() > 0.6


def test_a_few_venues_are_sensitive_and_only_homes_are_private(tables):
    venues = build_dataset(*tables).venues
    categories = venues.table()["category"]
    assert set(categories.filter(venues.sensitive)) == {"Nightlife:Gay Bar", "Community:Church", "Health:Clinic"}
    assert set(categories.filter(venues.private)) == {"Home (private)"}
    assert venues.sensitive.mean() < 0.02


def test_people_rate_where_they_have_been_and_dismiss_where_they_have_not(tables):
    feedback = simulate_feedback(tables.checkins)
    assert feedback.equals(simulate_feedback(tables.checkins))
    assert set(feedback.join(tables.checkins, ["user", "venue"], how="semi")["kind"]) == {"rating", "like"}
    assert set(feedback.join(tables.checkins, ["user", "venue"], how="anti")["kind"]) == {"save", "dismiss"}
    kept = build_dataset(*tables, feedback=feedback).feedback
    assert len(kept.user) == len(feedback)
    assert kept.time.max() <= seconds(tables.checkins["time"]).max()
