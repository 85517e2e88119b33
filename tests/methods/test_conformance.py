"""What every method must do. See `support/conformance.py` for how one joins."""

import math
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset, subset
from placewalk.data.categories import matches
from placewalk.datasets.simulated import CENTRE
from placewalk.methods.registry import METHODS, method_class

from support import conformance
from support.conformance import ENTRIES, answers, fit, varied_queries
from support.tables import ids, scores

REGULAR = "u0001"
EVERYTHING = 1000
EVENING = "2024-03-01T19:00:00-05:00"
IMPERSONAL = {"plain", "visitors", "close", "busy_now", "open_until", "kind_for_hour", "undiscovered", "short_walk"}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=METHODS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def is_past(city):
    """The oldest three quarters of each user's check-ins."""
    offsets, user = city.checkins.offsets, city.checkins.user
    return np.arange(len(user)) - offsets[user] < 0.75 * np.diff(offsets)[user]


@pytest.fixture(scope="module")
def clinic(city):
    """A busy venue, which the venue table of `past` calls sensitive."""
    return city.venues.ids[int(np.argsort(city.venues.tie_rank)[10])]


@pytest.fixture(scope="module")
def past(city, is_past, clinic):
    checkins, friends, venues, _ = subset(city, is_past).tables()
    return build_dataset(checkins, friends, venues.with_columns(sensitive=pl.col("venue") == clinic))


@pytest.fixture(scope="module")
def model(name, past):
    return fit(name, past, threads=3)


@pytest.fixture
def changed(model):
    """A copy of the model to write to: a second world."""
    return pickle.loads(pickle.dumps(model))


@pytest.fixture(scope="module")
def ordinary(past):
    """The busiest ordinary venues."""
    busiest = np.argsort(past.venues.tie_rank)
    return past.venues.ids.take(busiest[~(past.venues.private | past.venues.sensitive)[busiest]][:30]).to_list()


@pytest.fixture(scope="module")
def friend(past):
    return past.user_ids[past.friends.row(past.user_ids.find(REGULAR))[0]]


@pytest.fixture(scope="module")
def another_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


def assert_well_formed(places, k=10):
    assert len(set(ids(places))) == len(places) <= k
    scored = [place.score for place in places if place.source != "fallback"]
    assert scored == sorted(scored, reverse=True)
    assert all(map(math.isfinite, scored))
    assert all(place.score is None for place in places[len(scored) :])
    assert all(place.reason for place in places)


def test_describes_itself(name):
    method = method_class(name)
    assert method().name == name
    assert method.__doc__
    assert all(field.description for field in method.model_fields.values())


def test_accuracy_is_above_the_floor(name, model, city, is_past):
    """Hits in the top 10 over a random list's. Ties are shuffled, or a constant score would pass as popularity."""
    checkins, visited = city.tables().checkins, ENTRIES[name].get("visited", "exclude")
    queries = checkins.filter(is_past).group_by("user").agg(pl.col("lat", "lon").median()).sort("user")
    future = checkins.filter(~is_past).join(queries.with_row_index("query"), "user")
    future = future.select(pl.col("query").cast(pl.Int64), "venue", hit=True).unique()
    everything = model.recommend_many(queries, k=EVERYTHING, radius_m=5000, visited=visited)
    everything = everything.join(future, ["query", "venue"], how="left").with_columns(pl.col("hit").fill_null(False))
    by_chance = everything.group_by("query").agg(pl.col("hit").mean() * pl.len().clip(upper_bound=10))["hit"].sum()
    own = everything.filter(pl.col("source") == name).sort("query", "venue").sample(fraction=1, shuffle=True, seed=0)
    hits = own.sort("score", descending=True, maintain_order=True).group_by("query").head(10)["hit"].sum()
    assert hits / by_chance >= ENTRIES[name]["floor"] >= 1.3


@pytest.mark.parametrize("user", [REGULAR, "stranger", None])
@pytest.mark.parametrize("near", [CENTRE, None])
def test_anyone_anywhere_gets_a_full_list(model, user, near):
    places = model.recommend(user, near, radius_m=4000)
    assert_well_formed(places)
    assert len(places) == 10
    assert places.unknown_user == (user == "stranger")


def test_an_empty_vicinity_gives_an_empty_list(model):
    assert model.recommend(REGULAR, (-60, 100)) == []


def test_works_with_no_friends_times_or_venue_table(name, past):
    bare = build_dataset(past.tables().checkins.drop("time"))
    if method_class(name).needs_times:
        with pytest.raises(placewalk.InputError, match="needs a time"):
            fit(name, bare)
        bare = build_dataset(past.tables().checkins)
    model = fit(name, bare, privacy=False)
    assert_well_formed(model.recommend(REGULAR, CENTRE, time="2024-06-01T12:00:00Z"))
    assert len(model.recommend_many(varied_queries(past), visited="include", fallback=False))


def test_works_with_one_user_and_one_venue(name, past):
    lonely = build_dataset(past.tables().checkins.head(1))
    model, user, venue = fit(name, lonely), lonely.user_ids[0], lonely.venues.ids[0]
    assert_well_formed(model.recommend(user, visited="include"))
    assert ids(model.recommend(user, visited="include")) == [venue]
    assert model.recommend(user) == model.recommend("stranger") == []


@pytest.mark.parametrize("near", [CENTRE, None])
def test_a_filter_removes_venues_and_changes_no_score(model, past, near):
    def ask(**options):
        return model.recommend(REGULAR, near, **{"k": EVERYTHING, "visited": "include", "fallback": False} | options)

    everything = ask()
    own = set(past.tables().checkins.filter(user=REGULAR)["venue"])
    filters = [
        ({"visited": "exclude"}, lambda place: place.venue not in own),
        ({"visited": "only"}, lambda place: place.venue in own),
        ({"categories": ["FOOD"]}, lambda place: matches(place.category, "food")),
        ({"exclude_categories": ["food"]}, lambda place: not matches(place.category, "food")),
        ({"exclude": ids(everything[:3])}, lambda place: place not in everything[:3]),
        ({"named_only": True}, lambda place: place.name),
        ({"max_per_category": 1}, lambda place: place == next(p for p in everything if p.category == place.category)),
        ({"k": 3}, lambda place: place in everything[:3]),
    ]
    for options, keeps in filters:
        found, expected = scores(ask(**options)), scores(filter(keeps, everything))
        if model.method.is_live:  # It shortlists among the eligible, so a filter may change its scores.
            assert len(found) == len(expected), options
            assert "max_per_category" in options or "k" in options or found.keys() == expected.keys(), options
        else:
            assert list(found.items()) == list(expected.items()), options


def test_a_home_is_an_unknown_id_to_strangers(model, past):
    home = int(np.flatnonzero(past.venues.private)[0])
    home_id, near = past.venues.ids[home], (past.venues.lat[home], past.venues.lon[home])
    stranger = past.user_ids[np.setdiff1d(np.arange(past.user_count), past.visitors.row(home))[0]]
    for user in (stranger, None):
        plain = model.recommend(user, near, k=EVERYTHING, visited="include")
        assert home_id not in ids(plain)
        assert model.recommend(user, near, k=EVERYTHING, visited="include", at=home_id, history=[home_id]) == plain


def test_a_sensitive_venue_is_listed_with_no_personal_reason(model, past, clinic):
    visitor = past.user_ids[past.visitors.row(past.venues.ids.find(clinic))[0]]
    for user in (visitor, REGULAR, None):
        places = model.recommend(user, k=EVERYTHING, visited="include")
        assert {place.reason_code for place in places if place.venue == clinic} & IMPERSONAL
        assert clinic not in [place.reason_values.get("venue") for place in places]


def test_a_sensitive_visit_changes_nothing_else_for_anyone(model, changed, clinic, ordinary, friend):
    changed.check_in(REGULAR, clinic, time="2024-02-01T12:00:00Z")
    changed.feedback(REGULAR, clinic, "like")
    for query in ({"user": REGULAR}, {"user": friend}, {"user": friend, "companions": REGULAR}):
        query |= {"near": CENTRE, "time": EVENING, "among": ordinary, "k": EVERYTHING, "fallback": False}
        expected = scores(model.recommend(**query))
        assert scores(changed.recommend(**query)) == pytest.approx(expected, rel=1e-3)
        assert scores(model.recommend(**query, history=clinic)) == pytest.approx(expected, rel=1e-3)


def test_a_venue_with_one_visitor_tells_nothing_of_who_that_is(changed, past, ordinary):
    is_lonely = (np.bincount(past.checkins.venue) == 1) & ~past.venues.private
    lonely = past.venues.table().filter(is_lonely).row(0, named=True)
    changed.add_venue("double", (lonely["lat"], lonely["lon"]), name=lonely["name"], category=lonely["category"])
    changed.check_in(REGULAR, "double", time=past.tables().checkins.filter(venue=lonely["venue"])["time"].max())
    for part, surprise in (("history", 0), ("history", 1), ("at", 0)):
        query = {"near": CENTRE, "among": ordinary, "k": EVERYTHING, "surprise": surprise, "fallback": False}
        one, other = (scores(changed.recommend(**query, **{part: venue})) for venue in (lonely["venue"], "double"))
        assert one == pytest.approx(other, rel=1e-3), part


def test_where_a_companion_has_just_been_does_not_show(model, changed, past, ordinary, friend):
    latest = past.tables().checkins["time"].max()
    for world, user in ((changed, friend), (other := pickle.loads(pickle.dumps(model)), "stranger")):
        world.check_in(user, ordinary[0], time=latest)
    query = {"user": REGULAR, "near": CENTRE, "time": latest, "among": ordinary[1:], "companions": friend}
    query |= {"k": EVERYTHING, "fallback": False}
    assert scores(changed.recommend(**query)) == pytest.approx(scores(other.recommend(**query)), rel=0.02)


def test_writes_count_in_the_next_list(changed):
    def listed(user):
        places = changed.recommend(user, CENTRE, k=EVERYTHING)
        assert_well_formed(places, EVERYTHING)
        return ids(places)

    visited, closed, dismissed = listed(REGULAR)[:3]
    changed.check_in(REGULAR, visited)
    changed.close_venue(closed)
    changed.feedback(REGULAR, dismissed, "dismiss")
    changed.add_venue("loaf", CENTRE, name="Loaf", category="Food:Bakery")
    changed.check_in("newcomer", "loaf")
    changed.add_friendship("newcomer", REGULAR)
    assert {visited, closed, dismissed, "loaf"}.intersection(listed(REGULAR)) == {"loaf"}
    assert {visited, closed, dismissed, "loaf"}.intersection(listed("newcomer")) == {visited, dismissed}
    changed.erase_user(REGULAR)
    assert changed.recommend(REGULAR, CENTRE) == changed.recommend(None, CENTRE)


def test_history_counts_as_visited(model):
    history = ids(model.recommend(None, CENTRE, k=3))
    places = model.recommend(None, CENTRE, history=history)
    assert_well_formed(places)
    assert not set(history) & set(ids(places))


def test_a_batch_equals_single_queries(model, past):
    batch = model.recommend_many(varied_queries(past), reasons=True)
    for number, (user, lat, lon, at, time) in enumerate(varied_queries(past).iter_rows()):
        places = model.recommend(user, None if lat is None else (lat, lon), at=at, time=time)
        assert_well_formed(places)
        assert at not in ids(places)
        assert batch.filter(query=number).drop("query").rows() == places.to_polars().rows()


def test_lists_survive_saving_shuffling_and_other_threads(name, model, another_process, tmp_path):
    model.save(path := tmp_path / "city.placewalk")
    expected = answers(model, threads=3)
    assert another_process.submit(conformance.answers_when_opened, path).result() == expected
    assert another_process.submit(conformance.answers_when_shuffled, name, path).result() == expected
