"""What a caller can learn of other people. Each promise is tested by comparing two worlds."""

import random
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset
from placewalk.datasets.simulated import CENTRE
from placewalk.methods.base import Vectors
from placewalk.methods.training_data import needs_refit

from support.tables import HERE, contents, dataset_of, ids, scores

SHOPS = [{"venue": f"s{number}", "category": "Food:Cafe"} for number in range(8)]


def regulars(count, prefix="p"):
    """People who have each been to five of the shops, which makes them established."""
    rng = random.Random(prefix)
    return {f"{prefix}{number}": " ".join(shop["venue"] for shop in rng.sample(SHOPS, 5)) for number in range(count)}


@pytest.fixture
def model():
    return placewalk.fit(
        dataset_of({"ann": "bar home", "bob": "bar", "cat": "bar"}, venues=[{"venue": "x"}]), "tlorw", popular_share=1
    )


def test_standing_at_a_strangers_home_fails_as_an_unknown_id_does(model):
    for venue in ("home", "x", "nowhere"):
        with pytest.raises(placewalk.InputError, match=f"^There is no venue '{venue}' to stand at"):
            model.recommend("bob", at=venue)
    assert ids(model.recommend("ann", at="home", visited="include")) == ["bar"]


def test_a_history_grants_no_access(model):
    assert ids(model.recommend("bob", history=["home", "x"], visited="only")) == ["bar"]


def test_locals_and_the_subgraph_hide_homes(model):
    assert model.locals(HERE).filter(role="popular")["id"].to_list() == ["bar"]
    assert model.subgraph("bob", HERE)["venue"].to_list() == ["bar"]
    assert model.subgraph("ann", HERE)["venue"].to_list() == ["bar", "home"]


def test_errors_say_nothing_of_a_private_venues_category():
    def error(venues):
        with pytest.raises(placewalk.InputError) as failure:
            placewalk.fit(dataset_of({"ann": "s0"}, venues=SHOPS + venues), "nearby").recommend(categories="shelter")
        return str(failure.value)

    assert error([{"venue": "refuge", "category": "Shelter", "public": False}]) == error([])


@pytest.mark.parametrize("query", [{"text": "secret"}, {"among": ["flat"]}, {"where": {"price": 9}}])
def test_no_part_of_a_query_finds_a_strangers_home(query):
    model = placewalk.fit(dataset_of({"ann": "s0"}, venues=SHOPS), "nearby")
    model.add_venue("flat", HERE, name="Secret", attributes={"price": 9}, public=False)
    assert model.recommend("ann", boost={"flat": 1000}, **query) == []
    model.add_venue("flat", HERE, public=True)
    assert ids(model.recommend("ann", **query)) == ["flat"]


class Spy(placewalk.Method):
    """Notes what it is given."""

    def fit(self, dataset, context):
        return {}

    def score_query(self, state, query):
        SEEN.append((state.dataset, query))


class SpyWithVectors(Spy):
    def vectors(self, state):
        return Vectors(np.ones((state.dataset.user_count, 1)), np.ones((state.dataset.venue_count, 1)))


SEEN = []


def seen_by(method, dataset, user=None, **query):
    placewalk.fit(dataset, method).recommend(user, **query)
    known, asked = SEEN.pop()
    return known, {known.venues.ids[venue] for venue in [*asked.visited, asked.at] if venue >= 0}


@pytest.fixture(scope="module")
def two_cities(city):
    """In the second, the most active people have also been to a clinic, and to one more place in the last day."""
    checkins, friends, venues, _ = city.tables()
    clinic = pl.DataFrame(
        {"venue": ["clinic"], "lat": [CENTRE[0]], "lon": [CENTRE[1]], "category": ["Doctor's Office"]}
    )
    venues = pl.concat([venues, clinic], how="diagonal")
    people, latest = checkins["user"].value_counts(sort=True)["user"][:20], checkins["time"].max()
    busiest = checkins["venue"].value_counts(sort=True)["venue"][0]
    extra = [
        pl.DataFrame({"user": people, "venue": venue, "time": latest - timedelta(hours=hours_ago)})
        for venue, hours_ago in (("clinic", 500), (busiest, 5))
    ]
    more = pl.concat([checkins, *extra], how="diagonal")
    return build_dataset(checkins, friends, venues), build_dataset(more, friends, venues)


@pytest.mark.parametrize("method", [Spy, SpyWithVectors])
def test_a_method_learns_nothing_from_sensitive_and_last_day_visits(two_cities, method):
    one, other = (seen_by(method, dataset)[0] for dataset in two_cities)
    assert contents(one) == contents(other)
    assert one.checkin_count > two_cities[0].checkin_count / 2


def test_they_do_count_without_privacy_and_toward_the_venues_own_crowd(two_cities):
    assert ids(placewalk.fit(two_cities[1], "tlorw", privacy=False).recommend(among="clinic")) == ["clinic"]
    places = placewalk.fit(two_cities[1], "popular").recommend(among="clinic")
    assert (places[0].score, places[0].reason) == (20, "20 people have been here")


def test_arrays_that_were_learned_from_everything_are_learned_again(two_cities):
    guarded, unguarded = (placewalk.fit(two_cities[1], "rp3beta", privacy=privacy) for privacy in (True, False))
    assert needs_refit(guarded.method, unguarded.state.arrays, privacy=True)
    assert not needs_refit(guarded.method, guarded.state.arrays, privacy=True)


@pytest.mark.parametrize(("others", "fakes", "is_evidence"), [(2, 0, False), (2, 5, False), (3, 0, True)])
def test_a_venue_is_evidence_only_with_three_other_established_visitors(others, fakes, is_evidence):
    visits = regulars(12) | {f"fake{number}": "den" for number in range(fakes)}
    for number in range(others):
        visits[f"p{number}"] += " den"
    venues = [*SHOPS, {"venue": "den", "category": "Pub"}]
    for query in ({"history": "den"}, {"at": "den"}):
        assert ("den" in seen_by(Spy, dataset_of(visits, venues=venues), **query)[1]) == is_evidence
    with_own_visit = dataset_of(visits | {"p11": visits["p11"] + " den"}, venues=venues)
    assert ("den" in seen_by(Spy, with_own_visit, "p11")[1]) == is_evidence
    assert (seen_by(SpyWithVectors, with_own_visit)[0].venues.ids.find("den") >= 0) == is_evidence


@pytest.mark.parametrize(
    ("been", "not_been", "fakes", "code"),
    [(3, 1, 0, "friends"), (3, 0, 0, "visitors"), (3, 0, 1, "visitors"), (2, 2, 2, "visitors")],
)
def test_a_reason_never_tells_which_friends(been, not_been, fakes, code):
    went = {user: f"{seen} den" for user, seen in (regulars(been, "went") | regulars(3, "stranger")).items()}
    visits = went | regulars(not_been, "stayed") | {f"fake{number}": "den" for number in range(fakes)} | regulars(1)
    friends = [("p0", user) for user in visits if user.startswith(("went", "stayed", "fake"))]
    model = placewalk.fit(dataset_of(visits, friends, [*SHOPS, {"venue": "den", "category": "Pub"}]), "popular")
    assert model.recommend("p0", among="den")[0].reason_code == code
    assert model.subgraph("p0").filter(venue="den")["friends"].drop_nulls().to_list() == [3] * (code == "friends")


def test_a_companions_private_sensitive_and_last_day_visits_count_for_nothing():
    venues = [*SHOPS, {"venue": "church", "category": "Church"}, {"venue": "home", "category": "Home (private)"}]

    def asked(their_visits, *checkins):
        visits = {"ann": "s0 s1 church home", "bob": their_visits}
        model = placewalk.fit(dataset_of(visits, [("ann", "bob")], venues), "favourites")
        for venue, day in (("s7", 9), *checkins):
            model.check_in("bob", venue, time=f"2024-01-0{day}T12:00Z")
        return scores(model.recommend("ann", visited="only", companions="bob"))

    assert asked("s0") == asked("s0 church church home") == asked("s0", ("s1", 9)) != asked("s0", ("s1", 7))


def test_locals_names_nobody_where_fewer_than_ten_established_people_have_been():
    def named(visits):
        return (
            placewalk.fit(dataset_of(visits, venues=SHOPS), "nearby").locals(HERE).filter(pl.col("role") != "popular")
        )

    assert len(named(regulars(10)))
    assert not len(named(regulars(9) | {f"fake{number}": "s0" for number in range(5)}))


def test_private_and_sensitive_venues_play_no_part_in_locals():
    venues = [*SHOPS, {"venue": "church", "category": "Church"}, {"venue": "home", "category": "Home (private)"}]
    visits = regulars(30)
    more = {user: f"{seen} church home" if user < "p2" else seen for user, seen in visits.items()}
    one, other = (placewalk.fit(dataset_of(world, venues=venues), "nearby") for world in (visits, more))
    assert one.locals(HERE).equals(other.locals(HERE))
    assert other.locals(other.recommend("p0", among="home")[0][3:5], radius_m=1).is_empty()
