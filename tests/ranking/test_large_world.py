"""A query with no position in a world that counts as large, which here is eight towns of 40 venues."""

import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.query import surroundings
from placewalk.ranking import plan

from support.tables import ids, scores

EVERYTHING = {"k": 1000, "visited": "include", "fallback": False}
FAMOUS = {"7-0", "7-1"}


def town(number):
    return {f"{number}-{venue}" for venue in range(40)}


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(plan, "LARGE_WORLD", 300)
    monkeypatch.setattr(plan, "FAMOUS_COUNT", 2)
    venues = [(f"{t}-{v}", 40 + v / 1000, 5.0 * t + 1, "Cafe") for t in range(8) for v in range(40)]
    venues[80] = ("2-0", 40.0, 11.0, "Church")
    visits = [(f"local-{t}-{i}", f"{t}-{v}") for t in range(8) for i in range(4) for v in range(40)]
    visits += [(f"fan-{i}", venue) for i in range(9) for venue in FAMOUS]
    visits += [("ann", "0-1"), ("ann", "0-1"), ("ann", "1-1"), ("ann", "2-0")]
    data = placewalk.load(
        pl.DataFrame(visits, ["user", "venue"], orient="row").group_by("user", "venue").len("count"),
        friends=pl.DataFrame({"user": ["new"], "friend": ["local-4-0"]}),
        venues=pl.DataFrame(venues, ["venue", "lat", "lon", "category"], orient="row"),
    )
    return placewalk.fit(data, lessons=0)


def considered(model, *who, **options):
    return set(ids(model.recommend(*who, **EVERYTHING | options)))


def test_a_person_gets_their_own_towns_and_the_famous_places(model):
    found = considered(model, "ann")
    assert found >= town(0) | town(1) | FAMOUS | {"2-0"}
    assert not found & (town(4) | town(5))


def test_a_sensitive_visit_brings_in_no_town(model):
    assert "2-39" not in considered(model, "ann")


def test_history_a_live_check_in_and_a_save_count(model):
    assert considered(model) == FAMOUS
    assert considered(model, history=["5-3"]) >= town(5)
    model.check_in("ann", "4-3")
    model.feedback("ann", "6-20", "save")
    assert considered(model, "ann") >= town(4) | {"6-20"}


def test_a_search_and_a_newcomer_with_friends_get_the_whole_world(model):
    assert len(considered(model, "new")) == len(considered(model, "ann", text="cafe")) + 1 == 320
    assert considered(model, "ann", among=["5-5"]) == {"5-5"}


def test_circles_shrink_to_keep_the_limit(model, monkeypatch):
    monkeypatch.setattr(surroundings, "_MOST_VENUES", 70)
    found = considered(model, "ann")
    assert found >= {"0-2", "1-2"}
    assert len(found) <= 70 + len(FAMOUS) + 1


def test_a_batch_of_both_kinds_equals_single_queries(model):
    queries = [("ann", None), ("ann", (40.0, 21.0)), ("local-3-0", (40.0, 6.0)), (None, None), ("local-5-1", None)]
    table = pl.DataFrame([(u, *(near or (None, None))) for u, near in queries], ["user", "lat", "lon"], orient="row")
    answers = model.recommend_many(table, visited="include")
    for row, query in enumerate(queries):
        single, answer = scores(model.recommend(*query, visited="include")), answers.filter(query=row)
        assert list(single) == answer["venue"].to_list()
        assert np.array_equal(list(single.values()), answer["score"])
