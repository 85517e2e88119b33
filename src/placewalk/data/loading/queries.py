"""Reads a table of queries. Unlike check-ins, none may be left out: a bad row fails them all."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from placewalk.data.building import with_columns
from placewalk.data.dataset import INSTANT
from placewalk.data.io.headers import ColumnSpec
from placewalk.data.io.roles import POSITION_ROLES
from placewalk.data.io.schemas import QUERIES
from placewalk.data.io.sources import opened
from placewalk.data.loading.reading import typed_batches
from placewalk.data.loading.times import TimeReader
from placewalk.errors import InputError

QUERY_COLUMNS = {"user": pl.String, "at": pl.String, "lat": pl.Float64, "lon": pl.Float64, "time": INSTANT}

_COLUMNS = QUERY_COLUMNS | {"arrive": INSTANT}
_CHECKED = {"line": pl.UInt32, **_COLUMNS, **dict.fromkeys(["spilled", "bad_time", "empty"], pl.Boolean)}
_COLUMNS_OF_ROLE = {"date": ["time"]} | {role: ["lat", "lon"] for role in POSITION_ROLES}
_LAT, _LON = pl.col("lat"), pl.col("lon")
_FAULTS = {
    "has too many cells. Put quotes around cells that hold the separator.": pl.col("spilled"),
    "has a lat or lon that is not a number. Give degrees, or leave both empty.": _LAT.is_nan() | _LON.is_nan(),
    "has only one of lat and lon. Give both or neither.": _LAT.is_null() != _LON.is_null(),
    "has a latitude out of range. Give degrees from -90 to 90; are lat and lon swapped?": _LAT.abs() > 90,
    "has a longitude out of range. Give degrees from -180 to 180.": _LON.abs() > 180,
    "has an unreadable time. Write it like 2010-10-19T23:55:27Z.": pl.col("bad_time"),
    "is a code fence, not a query. Remove it.": pl.coalesce("user", "at") == "```",
}


def read_queries(source: Any, **options: Any) -> pl.DataFrame:
    """Returns all of `queries_in_parts` as one table."""
    parts = list(queries_in_parts(source, **options))
    return parts[0] if len(parts) == 1 else pl.concat(parts)


def queries_in_parts(
    source: Any,
    *,
    timezone: str | None = None,
    date_order: str | None = None,
    columns: Mapping[str, str | int | None] | None = None,
    encoding: str | None = None,
) -> Iterator[pl.DataFrame]:
    """Yields one or more tables of queries, in order, with those of user, at, lat, lon, time and arrive that it has.

    A time with no zone is in `timezone`, and is refused if there is none. Rows are numbered from 0, as in the answers.
    """
    if isinstance(source, pl.DataFrame) and not columns and _is_ready(source):
        yield source
        return
    with opened(source, ColumnSpec(QUERIES, columns or {}, encoding=encoding)) as table:
        given = {name for role in table.header.roles for name in _COLUMNS_OF_ROLE.get(role, [role])}
        names, first_row = [name for name in _COLUMNS if name in given], 0
        times = TimeReader(timezone, date_order, table.unit)
        parts = (with_columns(_with_arrival(rows, times), _CHECKED) for _, rows in typed_batches(table, times))
        for rows in filter(len, _trimmed(parts, table.unit) if table.has_header_row else parts):
            _check(rows, first_row, table.unit)
            yield rows.select(names)
            first_row += len(rows)
    if not first_row:
        yield with_columns(None, _CHECKED).select(names)


def _with_arrival(rows: pl.DataFrame, times: TimeReader) -> pl.DataFrame:
    if "arrive" not in rows.columns:
        return rows
    arrive, is_unreadable = times.read(rows.drop("time").rename({"arrive": "time"}))
    return rows.with_columns(arrive=arrive, bad_time=pl.col("bad_time") | is_unreadable)


def _trimmed(parts: Iterator[pl.DataFrame], unit: str) -> Iterator[pl.DataFrame]:
    """Text and sheets often end in empty rows, which are not queries. One at the start would renumber them all."""
    waiting, begun = list[pl.DataFrame](), False
    for rows in parts:
        if rows["empty"].all():
            waiting.append(rows)
            continue
        end = (~rows["empty"]).arg_true()[-1] + 1
        rows, rest = pl.concat([*waiting, rows[:end]]), rows[end:]
        if not begun and rows["empty"][0]:
            raise InputError(f"{unit} {rows['line'][0]} asks nothing, like a row of units under the header. Remove it.")
        yield rows
        waiting, begun = [rest], True


def _check(rows: pl.DataFrame, first_row: int, unit: str) -> None:
    for fault, applies in _FAULTS.items():
        if len(found := rows.select(applies).to_series().arg_true()):
            row, line = first_row + found[0], rows["line"][found[0]]
            raise InputError(f"row {row}{f' ({unit} {line} of the source)' * (line != row)} {fault}")


def _is_ready(frame: pl.DataFrame) -> bool:
    """Returns whether it can be used as it is. This is asked for every batch of queries, so it builds no expression."""
    schema = frame.schema
    if any(name not in _COLUMNS or dtype != _COLUMNS[name] for name, dtype in schema.items()):
        return False
    if "lat" not in schema or "lon" not in schema:
        return "lat" not in schema and "lon" not in schema
    lat, lon = frame["lat"], frame["lon"]
    in_range = (abs(lat.to_numpy()) <= 90) & (abs(lon.to_numpy()) <= 180)
    return bool(len(frame) - in_range.sum() == lat.null_count() == lon.null_count())
