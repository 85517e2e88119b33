"""From files and data frames to a Dataset."""

from os import PathLike
from typing import Any

import polars as pl

from placewalk.data.building import CHECKIN_COLUMNS, FRIEND_COLUMNS, VENUE_COLUMNS, build_dataset
from placewalk.data.dataset import Dataset
from placewalk.errors import InputError

_TIME = pl.Datetime("us", "UTC")
QUERY_COLUMNS = {"user": pl.String, "at": pl.String, "lat": pl.Float64, "lon": pl.Float64, "time": _TIME}


def load(checkins: Any, friends: Any = None, venues: Any = None, *, timezone: str | None = None) -> Dataset:
    """Reads check-ins, and optionally friendships and venues, from paths or data frames."""
    rows = _typed(_table(checkins, ["user", "time", "lat", "lon", "venue"]), CHECKIN_COLUMNS, timezone or "UTC")
    if "time" in rows.columns:
        rows = rows.filter(pl.col("time").is_null() | pl.struct(pl.all()).is_first_distinct())
    return build_dataset(
        rows,
        None if friends is None else _typed(_table(friends, ["user", "friend"]), FRIEND_COLUMNS, timezone or "UTC"),
        None if venues is None else _typed(_table(venues, []), VENUE_COLUMNS, None),
        timezone,
    )


def read_queries(source: Any, *, timezone: str | None = None) -> pl.DataFrame:
    """One row a query, with those of the columns user, at, lat, lon and time that the source has."""
    queries = _typed(_table(source, []), QUERY_COLUMNS, timezone)
    for axis, limit in (("lat", 90), ("lon", 180)):
        if axis in queries.columns and len(bad := (queries[axis].abs() > limit).arg_true()):
            raise InputError(f"Row {bad[0]} of the queries has a {axis} out of range. Give degrees up to ±{limit}.")
    return queries


def _table(source: Any, headerless: list[str]) -> pl.DataFrame:
    if not isinstance(source, str | PathLike):
        return pl.DataFrame(source)
    if ".csv" in str(source):
        return pl.read_csv(str(source), infer_schema=False, encoding="utf8-lossy")
    return pl.read_csv(str(source), separator="\t", has_header=False, new_columns=headerless, infer_schema=False)


def _typed(table: pl.DataFrame, columns: dict[str, Any], timezone: str | None) -> pl.DataFrame:
    if table.schema.get("time") == pl.String:
        table = table.with_columns(table["time"].str.to_datetime())
    if table.schema.get("time") == pl.Datetime and table["time"].dtype.time_zone is None:  # type: ignore[attr-defined]
        if timezone is None:
            raise InputError("The times have no zone. Add one, such as Z or +02:00.")
        table = table.with_columns(pl.col("time").dt.replace_time_zone(timezone))
    return table.select(pl.col(name).cast(dtype) for name, dtype in columns.items() if name in table.columns)
