"""From clean tables to a Dataset."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Links, Mask, offsets_of, row_numbers
from placewalk.data.dataset import Checkins, Dataset, Friendships, Visits, datetimes, seconds
from placewalk.data.texts import Ids
from placewalk.data.venues import Venues
from placewalk.errors import InputError
from placewalk.geo import curve_order

_TIME = pl.Datetime("us", "UTC")
_POSITION = {"lat": pl.Float64, "lon": pl.Float64}
CHECKIN_COLUMNS = {"user": pl.String, "venue": pl.String, "time": _TIME, **_POSITION, "count": pl.Int32}
FRIEND_COLUMNS = {"user": pl.String, "friend": pl.String, "time": _TIME}
VENUE_COLUMNS = {
    "venue": pl.String,
    **_POSITION,
    "name": pl.String,
    "category": pl.String,
    "public": pl.Boolean,
    "closed": pl.Boolean,
}


def build_dataset(
    checkins: pl.DataFrame,
    friends: pl.DataFrame | None = None,
    venues: pl.DataFrame | None = None,
    timezone: str | None = None,
) -> Dataset:
    """Takes tables that are already clean; optional columns may be missing. The order of rows changes nothing."""
    if checkins.is_empty():
        raise InputError("There are no check-ins to learn from. Give at least one.")
    (user_ids, users), (venue_ids, places) = (_ranked(checkins[role]) for role in ("user", "venue"))
    rows = with_columns(checkins.with_columns(users, places), CHECKIN_COLUMNS | {"user": pl.Int32, "venue": pl.Int32})
    rows = rows.with_columns(pl.col("count").fill_null(1)).sort("user", "time", "venue", "lat", "lon", "count")

    listed = with_columns(venues, VENUE_COLUMNS).with_columns(pinned=pl.col("lat").is_not_null())
    visited = _visited_venues(rows, venue_ids, listed)
    along_curve = curve_order(visited["lat"].to_numpy(), visited["lon"].to_numpy())
    visited = visited[along_curve]
    unvisited = listed.filter("pinned").join(visited, "venue", how="anti").with_columns(visitors=0).sort("venue")
    unvisited = unvisited[curve_order(unvisited["lat"].to_numpy(), unvisited["lon"].to_numpy())]
    categories = Ids.of(pl.concat([visited["category"], unvisited["category"]]).drop_nulls().unique().sort())

    user = rows["user"].to_numpy(writable=True)
    venue = np.argsort(along_curve).astype(np.int32)[rows["venue"].to_numpy()]
    if rows["lat"].has_nulls() or rows["lon"].has_nulls():
        rows = rows.with_columns(pl.col(axis).fill_null(visited[axis].gather(venue)) for axis in _POSITION)
    lat, lon = (rows[axis].to_numpy(writable=True) for axis in _POSITION)
    time, counts = seconds(rows["time"]), rows["count"].to_numpy(writable=True)
    visits = sum_visits(user, venue, counts, time, len(user_ids))
    idle_ids, friendships = _friendships(with_columns(friends, FRIEND_COLUMNS), user_ids)
    user_friends, idle_friends = _friend_links(friendships, len(user_ids), len(idle_ids))
    return Dataset(
        user_ids=Ids.of(user_ids),
        venues=Venues.of(visited, categories),
        checkins=Checkins(offsets_of(np.bincount(user)), user, venue, time, lat, lon, counts),
        visits=visits,
        visitors=Links.between(visits.venues, row_numbers(visits.offsets), len(visited)),
        friends=user_friends,
        friendships=friendships,
        idle_ids=Ids.of(idle_ids),
        idle_friends=idle_friends,
        unvisited=Venues.of(unvisited, categories),
        timezone=timezone,
    )


def subset(dataset: Dataset, kept: Mask, until: float | None = None) -> Dataset:
    """The Dataset as if only the `kept` check-ins had happened, and only the friendships dated before `until`.

    Users and venues left with no check-in vanish from the other tables too, where they would foretell the future.
    """
    checkins, friends, venues = dataset.tables()
    checkins = checkins.filter(kept)
    users = checkins["user"].unique().implode()
    friends = friends.filter(pl.col("user").is_in(users), pl.col("friend").is_in(users))
    if until is not None:
        friends = friends.filter((pl.col("time") < datetimes(np.array([until], float)).item()).fill_null(True))
    return build_dataset(checkins, friends, venues.join(checkins, "venue", how="semi"), dataset.timezone)


def sum_visits(user: Indices, venue: Indices, counts: Indices, time: Floats, user_count: int) -> Visits:
    """One entry for each (user, venue) among check-ins in any order."""
    pairs = user.astype(np.int64) << 32 | venue
    order = np.argsort(pairs)
    starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    totals = np.add.reduceat(counts[order], starts, dtype=np.int64)
    return Visits(
        offsets_of(np.bincount(user[order[starts]], minlength=user_count)),
        venue[order[starts]].astype(np.int32),
        np.minimum(totals, np.iinfo(np.int32).max).astype(np.int32),
        np.fmax.reduceat(time[order], starts),
    )


def with_columns(table: pl.DataFrame | None, columns: Mapping[str, Any]) -> pl.DataFrame:
    """Exactly these columns; one that the table lacks is null."""
    if table is None:
        return pl.DataFrame(schema=dict(columns))
    missing = (pl.lit(None).alias(name) for name in columns if name not in table.columns)
    return table.with_columns(missing).select(pl.col(name).cast(dtype) for name, dtype in columns.items())


def _ranked(ids: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct ids in byte order, and each row's number among them. Only the distinct ones are handled as text."""
    if ids.dtype != pl.Categorical:
        ids = ids.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    codes = ids.to_physical().to_numpy()
    used = np.flatnonzero(np.bincount(codes))
    distinct = pl.Series(ids.name, used, pl.UInt32).cat.to(ids.dtype).cast(pl.String)
    order, numbers = distinct.arg_sort(), np.empty(used[-1] + 1, np.int32)
    numbers[used[order.to_numpy()]] = np.arange(len(used))
    return distinct.gather(order), pl.Series(ids.name, numbers[codes])


def _numbered(column: str, ids: pl.Series) -> pl.Expr:
    return pl.col(column).cast(pl.Enum(ids)).to_physical().cast(pl.Int32)


def _visited_venues(rows: pl.DataFrame, venue_ids: pl.Series, listed: pl.DataFrame) -> pl.DataFrame:
    """In id order. A venue that the table does not place lies at the median of its check-ins."""
    lon = pl.col("lon")
    seen = rows.group_by("venue").agg(
        visitors=pl.col("user").n_unique(),
        median_lat=pl.col("lat").median(),
        median_lon=lon.median(),
        straddles=lon.max() - lon.min() > 180,
    )
    across_date_line = (
        rows.join(seen.filter("straddles"), "venue", how="semi")
        .group_by("venue")
        .agg(median_lon=((lon % 360).median() + 180) % 360 - 180)
    )
    seen = seen.update(across_date_line, on="venue").sort("venue").with_columns(venue=venue_ids)
    return seen.join(listed, "venue", how="left", maintain_order="left").with_columns(
        pl.col("lat").fill_null(pl.col("median_lat")),
        lon.fill_null(pl.col("median_lon")),
        pl.col("pinned").fill_null(False),
    )


def _friendships(friends: pl.DataFrame, user_ids: pl.Series) -> tuple[pl.Series, Friendships]:
    friends = friends.filter(pl.col("user") != pl.col("friend"))
    people = pl.concat([friends["user"], friends["friend"]]).unique()
    idle_ids = people.filter(~people.is_in(user_ids.implode())).sort()
    ends = [_numbered(end, pl.concat([user_ids, idle_ids])) for end in ("user", "friend")]
    pairs = (
        friends.select("time", one=pl.min_horizontal(ends), other=pl.max_horizontal(ends))
        .group_by("one", "other")
        .agg(pl.col("time").min())
        .sort("one", "other")
    )
    one, other = (pairs[end].to_numpy(writable=True) for end in ("one", "other"))
    return idle_ids, Friendships(one, other, seconds(pairs["time"]))


def _friend_links(friendships: Friendships, user_count: int, idle_count: int) -> tuple[Links, Links]:
    """Each user's friends among the users, and each idle person's."""
    person, friend = np.r_[friendships.one, friendships.other], np.r_[friendships.other, friendships.one]
    of_users, of_idle = ((friend < user_count) & side for side in (person < user_count, person >= user_count))
    return (
        Links.between(person[of_users], friend[of_users], user_count),
        Links.between(person[of_idle] - user_count, friend[of_idle], idle_count),
    )
