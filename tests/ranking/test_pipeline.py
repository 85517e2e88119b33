from collections import Counter
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import placewalk
from placewalk import InputError
from placewalk.datasets.simulated import CENTRE

from support.tables import HERE, dataset_of, ids


class Noise(placewalk.Method):
    """A user's own method, with many ties, negative scores and gaps."""

    salt: int = placewalk.parameter(0, "Changes the scores")

    def fit(self, dataset, context):
        return {"scores": np.random.default_rng(self.salt).choice([-2, 0, 1, 3, np.nan], dataset.venue_count)}

    def score_query(self, state, query):
        return state["scores"][query.venues]


class Clock(placewalk.Method):
    def score_query(self, state, query):
        return np.full(len(query.venues), query.time % 86_400 / 3600)


def fit(visits, method="popular", venues=None, friends=(), **settings):
    return placewalk.fit(dataset_of(visits, friends, venues), method, **{"privacy": False} | settings)


@given(st.integers(0, 99), st.integers(1, 200), st.sampled_from([None, 1, 3]))
def test_a_list_equals_a_plain_sort(city, salt, k, cap):
    model = placewalk.fit(city, Noise(salt=salt), privacy=False)
    venues = city.venues.table().with_columns(score=model.state["scores"]).fill_nan(None)
    venues = venues.sort("score", "visitors", "venue", descending=[True, True, False], nulls_last=True)
    expected, used = [], Counter()
    for venue, category in pl.concat([venues.drop("score"), city.cold_venues.table().sort("venue")])[
        "venue", "category"
    ].rows():
        used[category] += 1
        expected += [venue] * (used[category] <= (cap or 1000))
    assert ids(model.recommend(k=k, max_per_category=cap)) == expected[:k]


def test_an_option_is_not_taken_for_an_equal_one_of_another_type():
    model = fit({"ann": "1 2"})
    assert ids(model.recommend(exclude=1)) == ["2"]
    with pytest.raises(InputError, match="text or an integer"):
        model.recommend(exclude=1.0)


def test_ties_go_to_more_visitors_and_then_to_the_first_bytes():
    model = fit({"ann": "é a B 10 9", "bob": "é"}, "favourites")
    assert ids(model.recommend("ann", visited="only")) == ["é", "10", "9", "B", "a"]


def test_the_fallback_follows_nearby_and_ends_with_unvisited_venues():
    model = fit({"ann": "d", "bob": "b c", "cat": "c"}, "favourites", [{"venue": "a"}, {"venue": "z"}])
    places = model.recommend("ann", HERE, visited="include")
    assert [(p.venue, p.source, p.score) for p in places] == [("d", "favourites", 1)] + [
        (v, "fallback", None) for v in "cbaz"
    ]
    assert ids(model.recommend("ann", HERE, visited="include", fallback=False)) == ["d"]
    assert ids(model.recommend("ann", at="a", history=["z"], exclude=["b"])) == ["c"]


def test_a_closed_venue_is_never_listed():
    assert ids(fit({"ann": "a b"}, venues=[{"venue": "a", "closed": True}]).recommend("ann", visited="include")) == [
        "b"
    ]


def test_the_venue_one_stands_in_gives_the_position_and_is_not_listed():
    model = fit({"ann": "a b c d"}, "nearest")
    assert ids(model.recommend(at="d", radius_m=250)) == ["c", "b"]
    assert ids(model.recommend(at="d", near=HERE)) == ["a", "b", "c"]
    assert ids(model.recommend(at="nowhere", near=HERE, k=1)) == ["a"]


def test_each_entry_of_a_history_is_one_visit():
    places = fit({"ann": "a", "bob": "b"}, "favourites").recommend("ann", history=["b", "b", "?"], visited="only")
    assert [(place.venue, place.score) for place in places] == [("b", 2), ("a", 1)]


def test_integers_are_ids_but_007_is_not_7():
    model = fit({"7": "1", "007": "2"}, "favourites")
    assert ids(model.recommend(np.int64(7), visited="only")) == ["1"]
    assert ids(model.recommend("007", visited="only", history=[1], exclude=2)) == ["1"]


def test_categories_match_any_segment_whatever_its_case():
    venues = [
        {"venue": "a", "category": "Food:Café"},
        {"venue": "b", "category": "Food:Bar"},
        {"venue": "c", "name": "C"},
    ]
    model = fit({"ann": "a b c"}, venues=venues)
    assert ids(model.recommend(categories="CAFÉ")) == ["a"]
    assert ids(model.recommend(categories=["food"], exclude_categories=["café"])) == ["b"]
    assert ids(model.recommend(exclude_categories=["food"])) == ids(model.recommend(named_only=True)) == ["c"]


def test_a_time_with_no_zone_is_in_the_zone_of_the_data():
    checkins = pl.DataFrame({"user": ["ann"], "venue": ["a"], "lat": [1.0], "lon": [1.0]})
    model = placewalk.fit(placewalk.load(checkins, timezone="Asia/Tokyo"), Clock, privacy=False)
    times = ["2024-01-01T12:00", "2024-01-01T03:00Z", datetime(2024, 1, 1, 3, tzinfo=UTC)]
    assert [model.recommend(time=time)[0].score for time in times] == [3, 3, 3]


@pytest.mark.parametrize("method", ["nearby", "tlorw", Noise])
def test_surprise_brings_little_known_places_with_any_method(city, method):
    model, little_known = placewalk.fit(city, method), set(city.venues.ids.series.filter(city.venues.little_known()))
    counts = [len(little_known & set(ids(model.recommend("u0001", CENTRE, surprise=s)))) for s in (0, 0.4, 1)]
    assert counts == sorted(counts)
    assert counts[0] < counts[2]


def test_distance_decay_turns_popular_into_nearby(city):
    weighted = placewalk.fit(city, "popular").recommend(near=CENTRE, distance_decay=1)
    assert ids(weighted) == ids(placewalk.fit(city, "nearby").recommend(near=CENTRE))


def test_reasons_are_true_and_name_no_group_under_three():
    visits = {"ann": "a a", "f1": "b c d", "f2": "b c d", "f3": "b", "x": "c"}
    model = fit(visits, friends=[("ann", friend) for friend in ("f1", "f2", "f3")])
    assert {place.venue: place.reason for place in model.recommend("ann", visited="include")} == {
        "a": "you have been here twice",
        "b": "3 of your friends have been",
        "c": "3 people have been here",
        "d": "a little-known place",
    }


def test_a_model_keeps_its_defaults(tmp_path):
    fit({"ann": "a b c"}, defaults={"k": 1, "visited": "include"}).save(tmp_path / "m")
    model = placewalk.open_model(tmp_path / "m")
    assert [len(model.recommend("ann", **options)) for options in ({}, {"k": None}, {"k": 2})] == [1, 1, 2]


def test_places_print_as_a_table_and_convert():
    places = fit({"ann": "a"}, venues=[{"venue": "a", "name": "Caf\x1b[2Jé"}]).recommend(near=HERE)
    assert str(places).splitlines()[1].split()[:5] == ["1", "a", r"Caf\x1b[2Jé", "0", "m"]
    assert places.to_polars()["rank", "venue"].rows() == [(1, "a")]
    assert places.to_pandas()["venue"].tolist() == ["a"]


def test_a_batch_has_no_rows_for_a_query_with_no_answer():
    model, queries = (
        fit({"ann": "a b"}),
        pl.DataFrame({"user": ["ann", None], "lat": [None, HERE[0]], "lon": [None, HERE[1]]}),
    )
    assert model.recommend_many(queries)["query", "rank", "venue"].rows() == [(1, 1, "a"), (1, 2, "b")]
    assert model.recommend_many(queries.clear()).schema == model.recommend_many(queries).schema


def test_a_batch_of_many_blocks_equals_its_parts(city):
    model, users = placewalk.fit(city, "nearby"), pl.DataFrame({"user": city.user_ids.series})
    once, many = model.recommend_many(users), model.recommend_many(pl.concat([users] * 120), threads=2)
    assert many.drop("query").equals(pl.concat([once.drop("query")] * 120))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"near": (95, 0)}, "latitude, from -90 to 90"),
        ({"near": (float("nan"), 0)}, "not on Earth"),
        ({"near": "12"}, "pair of numbers"),
        ({"k": 0}, "k cannot be 0"),
        ({"k": 10**9}, "10000"),
        ({"radius_m": "far"}, "radius_m cannot be 'far'"),
        ({"radius_m": float("nan")}, "radius_m"),
        ({"visited": "sometimes"}, "'exclude', 'include' or 'only'"),
        ({"radius": 5}, "Did you mean 'radius_m'"),
        ({"at": "nowhere"}, "no venue 'nowhere'"),
        ({"categories": ["food"]}, "No venue has the category 'food'"),
        ({"time": "2024-01-01T12:00"}, "has no zone"),
        ({"time": "noon"}, "Cannot read the time"),
        ({"user": 1.5}, "text or an integer"),
        ({"surprise": 2}, "surprise"),
    ],
)
def test_a_bad_query_names_its_cause(query, message):
    with pytest.raises(InputError, match=message):
        fit({"ann": "a"}).recommend(**query)


def test_a_bad_query_fails_the_batch_by_row():
    with pytest.raises(InputError, match=r"Query 1 .*'nowhere'"):
        fit({"ann": "a"}).recommend_many(pl.DataFrame({"at": ["a", "nowhere"]}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "tlrow"}, "Did you mean 'tlorw'"),
        ({"method": "tlorw", "restrat": 0.1}, "Did you mean 'restart'"),
        ({"method": "tlorw", "restart": 2}, "restart cannot be 2"),
        ({"seed": -1}, "seed"),
        ({"threads": 0}, "threads"),
        ({"defaults": {"categories": "food"}}, "category"),
    ],
)
def test_a_bad_fit_names_its_cause(settings, message):
    with pytest.raises(InputError, match=message):
        fit({"ann": "a"}, **settings)
