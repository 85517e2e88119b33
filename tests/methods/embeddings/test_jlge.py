import polars as pl
import pytest

import placewalk
from placewalk.methods.embeddings.jlge import JLGE
from placewalk.parallel.context import Context

from support.tables import scores


@pytest.fixture(scope="module")
def dataset():
    """On a line, b is twice as far from a as c is; x and y are together, far away."""
    lat = {"a": 40.0, "b": 40.002, "c": 39.999, "x": 45.0, "y": 45.0}
    rows = [("ann", "a", "01-01"), ("ann", "a", "01-15"), ("ann", "a", "01-31"), ("ann", "b", "02-01")]
    rows += [("bob", "a", "02-02"), ("bob", "c", "02-03"), ("cy", "x", "02-04"), ("cy", "y", "02-05")]
    checkins = [{"user": u, "venue": v, "time": f"2024-{day}T12:00:00Z", "lat": lat[v], "lon": 1} for u, v, day in rows]
    return placewalk.load(pl.DataFrame(checkins), pl.DataFrame({"user": "ann", "friend": ["bob", "cy"]}))


@pytest.mark.parametrize(
    ("graph", "source", "expected"),
    [
        ("user-venue", "ann", {"a": 0.75, "b": 0.25}),
        ("user-month", "ann", {"January": 0.75, "February": 0.25}),
        ("user-user", "ann", {"bob": 0.5, "cy": 0.5}),
        ("venue-user", "a", {"ann": 0.75, "bob": 0.25}),
        ("venue-month", "b", {"February": 1}),
        ("venue-venue", "a", {"b": 1 / 3, "c": 2 / 3}),
        ("venue-venue", "x", {"y": 1}),
    ],
)
def test_weights(dataset, graph, source, expected):
    names = [*dataset.user_ids.series, *dataset.venues.ids.series, "January", "February"]
    edges = zip(*JLGE().graphs(dataset, Context())[graph], strict=True)
    assert {names[other]: weight for one, other, weight in edges if names[one] == source} == pytest.approx(expected)


def test_a_month_counts_only_if_it_was_seen(dataset):
    model = placewalk.fit(dataset, "jlge", samples=5000, month_weight=2, privacy=False)
    timeless, january, unseen = (
        scores(model.recommend("bob", time=time)) for time in (None, "2024-01-20T00:00Z", "2025-01-20T00:00Z")
    )
    b = model.state["venues"][dataset.venues.ids.find("b")]
    assert timeless["b"] == pytest.approx(model.state["users"][1] @ b, abs=1e-5)
    assert january["b"] == pytest.approx(timeless["b"] + 2 * model.state["periods"][0] @ b, abs=1e-5)
    assert unseen == timeless
