"""What a person brings to a region from elsewhere: their latest ordinary places, and their friends.

A carried venue is closed in that region, so that no list there can hold it. It is also declared public, since the few
visitors that the region knows of would otherwise make it look like somebody's home.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from placewalk.data.building import with_columns
from placewalk.data.dataset import INSTANT
from placewalk.data.venues import VENUE_SCHEMA
from placewalk.live.events import Event, digest
from placewalk.live.writes.checkins import CheckIn
from placewalk.live.writes.people import Friendship
from placewalk.live.writes.venues import NewVenue

MOST_VENUES = 64  # for each person
# A row is either a person's latest check-in at a venue, or one of their friends.
TASTE_COLUMNS = {
    **{"key": pl.Int64, "user": pl.String, "time": INSTANT, "friend": pl.String, "venue": pl.String},
    **{"lat": pl.Float64, "lon": pl.Float64, "name": pl.String, "category": pl.String, "visits": pl.Int32},
}
_CARRIED = {"public": True, "sensitive": False, "closed": True}
_ROW_GROUP = 8192  # One person's rows are found by reading one group.


def latest(visits: pl.DataFrame) -> pl.DataFrame:
    """Returns each person's latest visits or, where they have no time, the most repeated ones."""
    ordered = visits.sort("key", "time", "visits", "venue", descending=[False, True, True, False], nulls_last=True)
    return ordered.filter(pl.int_range(pl.len()).over("key") < MOST_VENUES)


def carried_venues(visits: pl.DataFrame) -> pl.DataFrame:
    """Returns the rows of a region's venue table for the visits that are carried there."""
    return with_columns(visits.select("venue", "name", "category", **_CARRIED).unique("venue"), VENUE_SCHEMA)


def write_taste(rows: pl.DataFrame, parts: Path, number: int) -> None:
    """Writes one of the files, which holds the people of one range of digests."""
    rows.sort("key", maintain_order=True).write_parquet(_path(parts, number), row_group_size=_ROW_GROUP)


def read_taste(parts: Path, starts: Sequence[int], users: Iterable[str]) -> pl.DataFrame:
    """Returns the rows of at least one person, the oldest first."""
    keys = sorted(map(digest, users))
    files = [_path(parts, number) for number in sorted({bisect_right(starts, key) - 1 for key in keys})]
    rows = pl.scan_parquet(files, glob=False, hive_partitioning=False)
    rows = rows.filter(pl.col("key").is_between(keys[0], keys[-1]), pl.col("key").is_in(keys))
    return rows.collect().sort("time", "user", "venue", "friend")


def as_events(rows: pl.DataFrame) -> Iterator[Event]:
    """Yields the writes that carry some rows to a region that is open already."""
    columns = ("user", pl.col("time").dt.epoch("us") / 1e6, "friend", "venue", "lat", "lon", "name", "category")
    for user, time, friend, venue, lat, lon, name, category in rows.select(columns).iter_rows():
        if friend is not None:
            yield Event(Friendship.type, math.nan if time is None else time, user, friend=friend)
        else:
            details = {"name": name, "category": category, **_CARRIED}
            yield Event(NewVenue.type, 0.0, None, venue, lat, lon, details=details)
            yield Event(CheckIn.type, math.nan if time is None else time, user, venue)


def _path(parts: Path, number: int) -> Path:
    return parts / f"taste-{number:04}.parquet"
