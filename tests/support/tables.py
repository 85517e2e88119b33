"""Tiny datasets written by hand."""

import polars as pl

import placewalk

HERE = (40.742, -73.989)


def dataset_of(visits, friends=(), venues=None):
    """From {"ann": "a a b"} and optional venue rows. Venues with no position lie 100 m apart, north of HERE."""
    rows = [(user, venue) for user, visited in visits.items() for venue in visited.split()]
    given = {row["venue"]: row for row in venues or []}
    ids = sorted({venue for _, venue in rows} | set(given))
    table = [{"venue": v, "lat": HERE[0] + 0.0009 * i, "lon": HERE[1]} | given.get(v, {}) for i, v in enumerate(ids)]
    return placewalk.load(
        pl.DataFrame(rows, ["user", "venue"], orient="row"),
        pl.DataFrame(list(friends), ["user", "friend"], orient="row") if friends else None,
        pl.DataFrame(table, infer_schema_length=None),
    )


def ids(places):
    return [place.venue for place in places]


def scores(places):
    return {place.venue: place.score for place in places}
