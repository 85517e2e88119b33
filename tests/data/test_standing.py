from datetime import timedelta

import polars as pl

from placewalk.data.building import build_dataset

from support.writes import START

CAFES = [f"cafe{number}" for number in range(14)]
VENUES = pl.DataFrame(
    {"venue": [*CAFES, "clinic", "flat"], "category": ["Cafe"] * 14 + ["Hospital", None], "lat": 1.0, "lon": 1.0}
)


def world(*visits):
    """Four regulars, two of whom know a flat, and these (user, venue, day) besides."""
    rows = [(f"u{user}", cafe, day) for user in range(4) for day, cafe in enumerate(CAFES)]
    rows += [("u0", "flat", 0), ("u1", "flat", 0), *visits]
    dated = [(user, venue, START + timedelta(days=day)) for user, venue, day in rows]
    return build_dataset(pl.DataFrame(dated, ["user", "venue", "time"], orient="row"), venues=VENUES)


def outcome(dataset):
    venues = dataset.venues
    return dataset.user_ids.series.filter(dataset.established).to_list(), venues.private[venues.ids.find("flat")]


def test_a_sensitive_visit_adds_neither_a_venue_nor_a_day():
    two_venues = [("ann", "flat", 0), ("ann", "cafe0", 1), ("ann", "cafe0", 2)]
    two_days = [("ann", "flat", 0), ("ann", "cafe0", 1), ("ann", "cafe1", 1)]
    for past in (two_venues, two_days):
        assert outcome(world(*past, ("ann", "clinic", 5))) == outcome(world(*past)) == (["u0", "u1", "u2", "u3"], True)
        assert outcome(world(*past, ("ann", "cafe5", 5))) == (["ann", "u0", "u1", "u2", "u3"], False)


def test_sensitive_visits_alone_establish_nobody():
    dataset = build_dataset(pl.DataFrame({"user": ["ann", "bob"], "venue": "clinic"}), venues=VENUES)
    assert not dataset.established.any()
