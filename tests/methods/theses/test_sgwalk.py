from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.methods.theses.sgwalk import SgWalk
from placewalk.parallel.context import Context

from support.tables import dataset_of, ids, scores


@pytest.fixture(scope="module")
def village():
    """Everyone has been to p, the one popular venue, and eve is the expert. The venue z is far away."""
    visits = {"ann": "a a a z", "bob": "b p", "eve": "p q r s", "joe": "p q"}
    return dataset_of(visits, [("ann", "bob")], [{"venue": "z", "lat": 45.0}])


def walks_of_ann(village, **parameters):
    names = np.array([*village.user_ids.series, *village.venues.ids.series])
    walks = names[SgWalk(walks=1000, walk_length=7, **parameters).walk(village, Context())]
    return walks[walks[:, 0] == "ann"]


def steps(walks):
    return {tuple(sorted(pair)) for walk in walks.tolist() for pair in pairwise(walk)}


@pytest.mark.parametrize(
    ("variant", "guides"),
    [
        ({"experts": False, "trusted": False}, []),
        ({"trusted": False}, ["eve"]),
        ({"experts": False, "trusted_share": 1}, ["eve", "joe"]),
    ],
)
def test_walks_cover_the_subgraph_and_nothing_else(village, variant, guides):
    friends_only = {("a", "ann"), ("ann", "bob"), ("b", "bob"), ("bob", "p")}
    guided = {edge for guide in guides for edge in [("ann", guide), (guide, "p")]}
    assert steps(walks_of_ann(village, **variant)) == friends_only | guided


@pytest.mark.parametrize(("parameters", "share"), [({}, 0.1), ({"social": 0.7}, 0.7), ({"start": "edges"}, 2 / 3)])
def test_a_share_of_walks_leave_by_a_linked_person_and_then_all_alternate(village, parameters, share):
    is_person = np.char.str_len(walks_of_ann(village, trusted=False, **parameters)) > 1
    assert is_person[:, 1].mean() == pytest.approx(share, abs=0.04)
    assert (is_person[:, 2:] != is_person[:, 1:-1]).all()


def test_what_no_walk_touched_has_no_score(village):
    model = placewalk.fit(village, "sgwalk", privacy=False)
    assert set(ids(model.recommend("ann", visited="include", fallback=False))) == set("abpqrs")
    assert model.recommend("stranger", fallback=False) == []


@pytest.mark.parametrize("venue_table", ["input", "output"])
def test_the_score_is_the_product_plus_the_prior(village, venue_table):
    method, context = SgWalk(venue_table=venue_table, prior=0.5, dimensions=8), Context()
    walks = method.walk(village, context)
    embedding = method.embed(walks, village.user_count + village.venue_count, context)
    node = village.user_count + village.venues.ids.find("p")
    product = embedding.inputs[0] @ getattr(embedding, f"{venue_table}s")[node]
    found = scores(placewalk.fit(village, method, privacy=False).recommend("ann"))
    assert found["p"] == pytest.approx(product + 0.5 * np.log((walks == node).sum()), abs=1e-4)


def test_a_position_with_nothing_around_it_gives_no_walk():
    checkins = pl.DataFrame({"user": "ann", "venue": ["a", "b", "b"], "lat": [40.0, 40.01, 40.01], "lon": 0.0})
    model = placewalk.fit(placewalk.load(checkins), "sgwalk", vicinity_m=10)
    assert model.recommend("ann", visited="include", fallback=False) == []
