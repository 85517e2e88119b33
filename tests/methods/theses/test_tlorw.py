import math

import networkx as nx
import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.datasets.simulated import CENTRE
from placewalk.geo import distance_m

from support.tables import HERE, dataset_of, ids, scores


@pytest.fixture(scope="module")
def five():
    """Five users and five venues, of which e is outside the vicinity."""
    visits = {"ann": "a b", "bob": "b c e", "cat": "a b d", "dan": "a c", "eve": "a d"}
    venues = [{"venue": v, "lat": lat} for v, lat in zip("abcde", [40.742, 40.745, 40.748, 40.751, 40.8], strict=True)]
    return dataset_of(visits, [("ann", "bob")], venues)


def walk(dataset, user="ann", **parameters):
    model = placewalk.fit(dataset, "tlorw", privacy=False, **{"restart": 0.05} | parameters)
    return scores(model.recommend(user, HERE, visited="include", fallback=False))


class TestWorkedExample:
    def test_trust(self, five):
        table = placewalk.fit(five, "tlorw").trust()
        assert table["user"].to_list() == ["ann", "bob", "cat", "dan", "eve"]
        assert list(table["objectivity"]) == pytest.approx([0.6761, 1.4218, 0.7737, 0.8933, 0.8030], abs=1e-4)
        assert list(table["consistency"]) == pytest.approx([0.9016, 1.9295, 0.5309, 0.0770, 0.4199], abs=1e-4)
        assert list(table["trust"]) == pytest.approx([0.2887, 0.1268, 0.3703, 0.4808, 0.3965], abs=1e-4)

    def test_locals(self, five):
        table = placewalk.fit(five, "popular", privacy=False).locals(HERE)
        assert table.select("role", "id").rows() == [("expert", "cat"), ("trusted", "dan"), ("popular", "a")]
        assert list(table["score"]) == pytest.approx([0.6192, 0.4808, 0.7113], abs=1e-4)

    def test_scores(self, five):
        assert walk(five) == pytest.approx({"a": 0.5085, "b": 0.3373, "c": 0.1542}, abs=1e-4)

    def test_new_places_end_with_the_fallback(self, five):
        places = placewalk.fit(five, "tlorw", privacy=False, restart=0.05).recommend("ann", HERE)
        assert [(place.venue, place.source) for place in places] == [("c", "tlorw"), ("d", "fallback")]

    def test_a_newcomer_is_served_by_the_locals(self, five):
        assert walk(five, "zoe") == pytest.approx({"a": 1})
        assert walk(five, "zoe", experts=False, trusted=False) == {}

    def test_a_long_simulation_nears_the_limit(self, five):
        assert walk(five, steps=400_000) == pytest.approx(walk(five), abs=0.01)
        assert walk(five, steps=1000) == walk(five, steps=1000) != walk(five, steps=1000, seed=1)
        assert all(round(1000 * share, 3).is_integer() for share in walk(five, steps=1000).values())

    def test_equal_edges(self, five):
        """With restart 1 the score is the start. Ann's five edges: a, b, bob (b, c), cat (a) and dan (a)."""
        assert walk(five, start="edges", restart=1) == pytest.approx({"a": 0.6, "b": 0.3, "c": 0.1})


def test_users_who_are_all_alike_are_all_trusted():
    assert placewalk.fit(dataset_of({"ann": "a", "bob": "a"}), "tlorw").trust()["trust"].to_list() == [0.5, 0.5]


def test_ties_among_locals_go_to_the_first_id():
    model = placewalk.fit(dataset_of(dict.fromkeys("cab", "z y")), "tlorw", privacy=False)
    assert model.locals(HERE)["id"].to_list() == ["a", "a", "y"]


def test_friends_count_before_the_first_check_in():
    dataset = dataset_of({"ann": "a", "bob": "b"}, [("new", "bob")])
    assert list(walk(dataset, "new", experts=False, trusted=False)) == ["b"]


@pytest.mark.parametrize("near", [CENTRE, None])
@pytest.mark.parametrize(("experts", "trusted"), [(False, False), (True, False), (False, True), (True, True)])
def test_each_variant_equals_networkx(city, near, experts, trusted):
    model = placewalk.fit(
        city, "tlorw", privacy=False, experts=experts, trusted=trusted, hits_tolerance=1e-12, restart=0.05
    )
    checkins, friendships, venues, _ = city.tables()
    if near:
        inside = venues.filter(distance_m(*near, venues["lat"].to_numpy(), venues["lon"].to_numpy()) < 2000)
        checkins = checkins.join(inside, "venue", how="semi")
    visits = nx.DiGraph(checkins.select("user", "venue").rows())
    people, places = set(checkins["user"]), set(checkins["venue"])
    expertise, popularity = nx.hits(visits)

    def top(score, among):
        return set(sorted(among, key=lambda thing: (-round(score[thing], 12), thing))[: math.ceil(len(among) / 20)])

    trust = dict(model.trust().select("user", "trust").rows())
    guides = (top(expertise, people) if experts else set()) | (top(trust, people) if trusted else set())
    close, popular = {"u0001", *nx.Graph(friendships.select("user", "friend").rows())["u0001"]}, top(popularity, places)
    graph = nx.Graph((u, v) for u, v in visits.edges if u in close or (u in guides and v in popular))
    others, start, steps = people & set(graph) - {"u0001"}, dict.fromkeys(places & set(graph), 0.0), nx.DiGraph()
    for person in people & set(graph):
        for venue in graph[person]:
            start[venue] += (0.9 if person == "u0001" else 0.1 / len(others)) / graph.degree[person]
            for other in graph[person]:
                weight = steps.get_edge_data(venue, other, {"weight": 0})["weight"] + 1 / graph.degree[person]
                steps.add_edge(venue, other, weight=weight)
    expected = nx.pagerank(steps, 0.95, start, max_iter=1000, tol=1e-12)

    found = scores(model.recommend("u0001", near, k=1000, visited="include", fallback=False))
    assert found == pytest.approx(expected, rel=2e-3)


def test_the_subgraph_layer_hides_small_groups():
    visits = {"ann": "a", "f1": "b c", "f2": "b", "f3": "b"}
    model = placewalk.fit(dataset_of(visits, [("ann", f) for f in ("f1", "f2", "f3")]), "tlorw", privacy=False)
    assert model.subgraph("ann", HERE).select("venue", "own", "friends").rows() == [("a", True, None), ("b", False, 3)]


@pytest.mark.slow
def test_real_check_ins_give_ten_explained_places(real_data):
    folder = real_data / "gowalla-nyc"
    dataset = placewalk.load(folder / "checkins.tsv.gz", folder / "friends.tsv", folder / "venues.csv")
    places = placewalk.fit(dataset, "tlorw").recommend(0, HERE)
    checkins, friendships, *_ = dataset.tables()
    friends = pl.concat([friendships.filter(user="0")["friend"], friendships.filter(friend="0")["user"]])
    went = checkins.filter(pl.col("user").is_in(friends.implode()), venue=places[0].venue)["user"].n_unique()
    assert len(places) == 10
    assert not np.isin(ids(places), checkins.filter(user="0")["venue"].to_numpy()).any()
    assert places[0].reason == f"{went} of your friends have been"
