"""Small tables written by hand, and ways to compare what comes of them."""

from datetime import UTC, datetime

import polars as pl

import placewalk

HERE = (40.742, -73.989)
CHECKINS = """\
user,venue,time,lat,lon,name
ana,007,2024-03-14 18:05:09,40.7363,-73.9922,Café Zoë
ana,NA,2024-03-02 09:30:00,40.7469,-74.0082,"Joe's Pizza, Broadway"
björn,NA,2024-04-25 23:59:59,40.7469,-74.0082,"Joe's Pizza, Broadway"
1234567890123456789,007,2024-12-31 12:00:00,40.7363,-73.9922,Café Zoë
"""


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def saved(folder, content, name="checkins.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def contents(dataset):
    """Everything that a Dataset was built from, as plain lists."""
    return [table.rows() for table in dataset.tables()]


def left_out(table_account):
    return {cause: each.first_lines for cause, each in table_account.left_out.items()}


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
