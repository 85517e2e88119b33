"""The role graph, and how each method walks on it."""

from itertools import pairwise

import numpy as np
import pytest

import placewalk
from placewalk.graph.roles import EL, FL, LU, UE, UF, UL, UT
from placewalk.graph.walks import empty_walks
from placewalk.methods.embeddings.deepwalk import DeepWalk
from placewalk.methods.embeddings.just import JUST
from placewalk.methods.embeddings.metapath2vec import Metapath2Vec
from placewalk.parallel.context import Context

from support.tables import dataset_of


def pairs(one, other):
    return set(zip(one.ravel().tolist(), other.ravel().tolist(), strict=True))


@pytest.fixture(scope="module")
def edges(city):
    return [pairs(*relation) for relation in DeepWalk().role_edges(city, Context())]


@pytest.fixture(scope="module")
def ring():
    """Everyone has a venue and two friends."""
    return dataset_of({str(n): f"a v{n}" for n in range(6)}, [(str(n), str((n + 1) % 6)) for n in range(6)])


def test_a_user_is_linked_to_the_guides_of_every_position_but_not_to_themself():
    visits = {"ann": "a a a x x x", "eve": "a b c", "zoe": "x y z"}
    dataset = dataset_of(visits, venues=[{"venue": venue, "lat": 45.0} for venue in "xyz"])
    edges = DeepWalk(trusted_share=1).role_edges(dataset, Context())
    assert pairs(*edges[UE]) == {(0, 1), (0, 2)}
    assert pairs(*edges[UT]) == {(0, 1), (0, 2), (1, 0), (2, 0)}
    assert pairs(*edges[UL]) == pairs(*edges[EL]) == pairs(*edges[LU][::-1])


def test_settings_of_a_walk_on_a_subgraph_are_refused(city):
    with pytest.raises(placewalk.InputError, match="no deepwalk parameter 'social'"):
        placewalk.fit(city, "deepwalk", social=0.5)


def test_too_many_walks_are_refused():
    with pytest.raises(placewalk.InputError, match="Lower walks or walk_length"):
        empty_walks(2001, 1000, 1000)


def test_deepwalk_starts_everywhere_and_follows_any_edge_either_way(city, edges):
    method = DeepWalk(walks=20)
    graph = method.plain_graph(city, Context())
    walks = method.walk(graph, Context(threads=3))
    undirected = {edge for relation in (UL, UF, UT, UE) for pair in edges[relation] for edge in (pair, pair[::-1])}
    assert pairs(walks[:, :-1], walks[:, 1:]) == undirected
    assert np.bincount(walks[:, 0]).tolist() == [20] * (city.user_count + city.venue_count)
    assert np.array_equal(walks, method.walk(graph, Context(threads=1)))


def test_metapath2vec_goes_from_user_to_friend_to_venue_and_back(city, edges):
    method = Metapath2Vec()
    by_visits, by_friends, *_ = method.walk(method.role_graph(city, Context()), city.user_count, Context())
    for place, (one, other) in enumerate(pairwise(by_friends.T)):
        assert pairs(one[other >= 0], other[other >= 0]) <= edges[(UF, FL, LU)[place % 3]]
    assert set(by_friends[:, 0]) == set(np.flatnonzero(np.diff(city.friends.offsets))) < set(by_visits[:, 0])
    last = by_friends[np.arange(len(by_friends)), (by_friends >= 0).sum(axis=1) - 1][by_friends[:, -1] < 0]
    assert len(last)
    assert not np.diff(city.friends.offsets)[last].any()


def just_meets_people(ring, stay):
    method = JUST(stay=stay, walks=1000, walk_length=8, experts=False, trusted=False)
    is_person = method.walk(method.role_graph(ring, Context()), ring.user_count, Context()) < ring.user_count
    return is_person[is_person[:, 0]]


def test_just_never_stays_at_0_and_never_leaves_at_1(ring):
    is_person = just_meets_people(ring, 0)
    assert not (is_person[:, :-2] & is_person[:, 1:-1] & is_person[:, 2:]).any()  # a user and a friend, at most
    assert is_person[:, 1].mean() == pytest.approx(0.5, abs=0.03)
    assert just_meets_people(ring, 1).all()


def test_just_stays_less_the_longer_it_has(ring):
    stay_then_person, jump_to_friend_then_stay = 0.5 * (0.25 + 0.75 / 2), 0.25 * 0.5
    three_people = just_meets_people(ring, 0.5)[:, :3].all(axis=1).mean()
    assert three_people == pytest.approx(stay_then_person + jump_to_friend_then_stay, abs=0.02)
