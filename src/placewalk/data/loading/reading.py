"""Reads one table as batches of typed cells, and reports what became of its columns and rows."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from placewalk.data.dataset import INSTANT
from placewalk.data.io import geometry
from placewalk.data.io.headers import ColumnSpec, Header
from placewalk.data.io.nested import as_text
from placewalk.data.io.roles import POSITION_ROLES, is_within
from placewalk.data.io.schemas import plain
from placewalk.data.io.sources import label_of, naming_source, open_table
from placewalk.data.io.tables import ONLY_USER, RawTable
from placewalk.data.loading import cells
from placewalk.data.loading.filters import Box
from placewalk.data.loading.report import TableReport
from placewalk.data.loading.times import TimeReader, parsed_if_common
from placewalk.errors import InputError
from placewalk.parallel.threads import core_count, in_threads

_LAT, _LON = pl.col("lat"), pl.col("lon")
OUT_OF_RANGE = (_LAT.abs() > 90) | (_LON.abs() > 180)
WRONG_POSITION = {"position (0, 0)": (_LAT == 0) & (_LON == 0), "position out of range": OUT_OF_RANGE}

# A local time that was read as UTC may lie up to 14 hours ahead, so only what lies further ahead is surely wrong.
_CLOCK_TOLERANCE = timedelta(days=1)

# Each role's cells are read by one of these. Those of any other role are text, in which NA and the like mean nothing.
_READERS: dict[str, Callable[[pl.Series], pl.Series]] = {
    **dict.fromkeys(["user", "venue", "friend", "at"], cells.ids),
    **dict.fromkeys(["name", "friends"], cells.texts),
    **dict.fromkeys(["category", "subcategory", "other_categories", "attribute", "attributes"], cells.nested_texts),
    **dict.fromkeys(["public", "private", "sensitive", "closed", "open"], cells.flags),
    **dict.fromkeys(["lat", "lon", "rating", "value"], cells.numbers),
    **dict.fromkeys(["time", "date", "offset", "arrive", *POSITION_ROLES], lambda column: column),
    "count": cells.counts,
    "popularity": cells.amounts,
}

# For each cause of leaving rows out: the roles whose cells a refusal shows, and the cure that it gives.
_POSITIONS = ("lat", "lon", *POSITION_ROLES)
_CAUSES = {
    "no user": (("user", "friend"), ""),
    "no venue": (("venue",), ""),
    "position": (_POSITIONS, ""),
    "no position": (_POSITIONS, "Give lat and lon columns, or --venues with the positions of these venue ids."),
    "position (0, 0)": (_POSITIONS, "Export the real positions, or leave them empty."),
    "position out of range": (
        _POSITIONS,
        "Give degrees, not the metres of a projected reference system: latitude up to ±90 and longitude up to ±180.",
    ),
    "unreadable time": (("date", "time"), "Write times like 2010-10-19T23:55:27Z, or read it without them: {time}"),
    "time in the future": (("date", "time"), "Check the times, and this machine's clock."),
    "unreadable count": (("count",), "Write whole numbers from 1 up, or read it without them: {count}"),
    "unknown kind": (("kind",), "Write dismiss, save, like or rating."),
    "unreadable rating": (("value",), "Give ratings from 1 to 5."),
    "too many cells": ((), "Put quotes around cells that hold the separator."),
}


def wrong_times() -> dict[str, pl.Expr]:
    """Returns the causes for which a row is left out because of its time."""
    return {
        "unreadable time": pl.col("bad_time"),
        "time in the future": pl.col("time") > datetime.now(UTC) + _CLOCK_TOLERANCE,
    }


def typed_batches(table: RawTable, times: TimeReader, threads: int = 1) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Yields each batch as it was written, and with each role's cells as its type.

    The typed one has `lat` and `lon` for a position in any form, and also `time`, `bad_time`, `spilled` and `empty`.
    """
    header = table.header

    def typed(batch: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        roles = [role for role in batch.columns if role in header.roles]
        rows = batch.with_columns(_typed(batch[role], header) for role in roles)
        if "time" in roles and "date" not in roles:
            rows = rows.with_columns(parsed_if_common(rows["time"]))
        return batch, _with_position(rows).rechunk()

    # `times` learns as it goes, so it takes the batches in order, and not in the threads.
    for written, rows in in_threads(typed, table.batches, threads):
        time, bad_time = pl.lit(None, INSTANT), pl.lit(False)
        if column := header.roles.get("time") or header.roles.get("date"):
            in_utc = "utc" in plain(column.name) or bool(header.export and header.export.in_utc)
            with _naming_column(column.name):
                time, bad_time = map(pl.lit, times.read(rows, in_utc))
        rows = rows.with_columns(time=time, bad_time=bad_time, spilled=rows.get_column("spilled", default=False))
        is_filled = pl.exclude("line", "count", "date", "offset", "bad_time", "spilled").is_not_null()
        yield written, rows.with_columns(empty=~pl.any_horizontal(is_filled, "bad_time", "spilled"))


@contextmanager
def _naming_column(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"in its column {name!r:.60}, {error}") from None


def _typed(column: pl.Series, header: Header) -> pl.Series:
    role, name = column.name, header.roles[column.name].name
    with _naming_column(name):
        typed = _READERS.get(role.partition(".")[0], cells.nested_values)(column).alias(role)
        if role in POSITION_ROLES:
            return geometry.positions(column, None if role == "position" else role).to_struct(role)
    # Google writes degrees as whole ten-millionths.
    return typed / 1e7 if role in ("lat", "lon") and plain(name).endswith("e7") else typed


def _with_position(rows: pl.DataFrame) -> pl.DataFrame:
    for role in set(POSITION_ROLES) & set(rows.columns):
        own = {axis: [axis] if axis in rows.columns else [] for axis in ("lat", "lon")}
        rows = rows.with_columns(pl.coalesce(*own[axis], pl.col(role).struct[axis]) for axis in own).drop(role)
    return rows


@dataclass
class TableReader:
    """Reads one source as one kind of table."""

    source: Any
    spec: ColumnSpec
    times: TimeReader
    part: str | None = None
    query: str | None = None
    header: Header = field(init=False)
    _head: pl.DataFrame | None = field(init=False, default=None)  # The first batch, as it was written.

    @contextmanager
    def batches(self, box: Box | None = None) -> Iterator[tuple[RawTable, TableReport, Iterator[pl.DataFrame]]]:
        """Yields the table, its report, and its typed rows, which are counted as read.

        Raises:
            InputError: The source cannot be read, or the caller has left out most of its rows.
        """
        with naming_source(self.source, self.spec), ExitStack() as stack:
            table = open_table(self.source, self.spec, stack, self.part, self.query, box)
            self.header = table.header
            report = TableReport(self.spec.schema.name, label_of(self.source, self.spec), _form(table), table.unit)
            yield table, report, self._counted(table, report)
            report.columns = _columns_and_roles(table.header)
            if 2 * report.rows_left_out > report.rows_read:
                raise InputError(self._refusal(report))
        if table.text and table.text.encoding == "cp1252" and not self.spec.encoding:
            report.warnings.append("read as Windows-1252 (Latin-1). If names look wrong, give its --encoding.")
        if table.header.export:
            report.warnings.append(
                f"it is one person's {table.header.export.app} export, read as the user {ONLY_USER!r}."
            )
        pairs = table.header.roles.get("position")
        if pairs and pairs.sample and re.match(r"\[[^\[]*$", pairs.sample[0]) and not _is_geojson(pairs.name, table):
            report.warnings.append(
                f"its column {pairs.name!r} is read as [longitude, latitude]. If it is the other way round, give"
                f" {self.spec.option_for('latlon')}{pairs.name}."
            )

    def _counted(self, table: RawTable, report: TableReport) -> Iterator[pl.DataFrame]:
        for written, rows in typed_batches(table, self.times, min(core_count(), 4)):
            self._head = written if self._head is None else self._head
            if rows["empty"].any():
                rows = rows.filter(~pl.col("empty"))
            if "friends" in rows.columns and "friend" not in rows.columns:  # Each listed friend counts as a row.
                rows = rows.with_columns(friend=cells.id_lists(rows["friends"])).drop("friends")
                rows = rows.explode("friend").drop_nulls("friend")
            report.rows_read += len(rows)
            yield report.leave_out(rows, {"too many cells": pl.col("spilled")})

    def example(self, cause: str, line: int) -> str:
        """Returns a sentence that shows the cells for which a row was left out, if it is among the first rows."""
        roles = [role for role in _CAUSES.get(cause, ((), ""))[0] if role in self.header.roles]
        if self._head is None or (row := self._head.filter(pl.col("line") == line)).is_empty():
            return ""
        values = {self.header.roles[role].name: as_text(row[role])[0] for role in roles if role in row.columns}
        shown = (f"{name!r:.60} " + (f"holds {value!r:.80}" if value else "is empty") for name, value in values.items())
        return f" In the first of them, the column {' and '.join(shown)}." if values else ""

    def _refusal(self, report: TableReport) -> str:
        cause = max(report.left_out, key=lambda cause: report.left_out[cause].rows)
        cure = _CAUSES.get(cause, ((), ""))[1] or "Check which column is which, and name them with --column."
        cure = cure.format(time=self.spec.option_for("time"), count=self.spec.option_for("count"))
        example = self.example(cause, report.left_out[cause].first_lines[0])
        if cause == "no position" and not example:
            example = self._unplaced(report.left_out[cause].first_lines[0])
        if cause == "no position" and report.table == "venues":
            cure = f"Name its positions with {self.spec.option_for('lat')}NAME and {self.spec.option_for('lon')}NAME."
        counts = f"{report.rows_left_out:,} of its {report.rows_read:,} rows cannot be used"
        return f"{counts}: {report.causes()}.{example} {cure}"

    def _unplaced(self, line: int) -> str:
        ignored = [f"{name!r:.40}" for name, role in _columns_and_roles(self.header) if role is None]
        others = f" It has no column of positions; the unused ones are {', '.join(ignored[:20])}." if ignored else ""
        return self.example("no venue", line) + others


def _is_geojson(name: str, table: RawTable) -> bool:
    """Returns whether coordinates have a `type` beside them, and so are surely in GeoJSON's order."""
    return any(column.name == name.replace("coordinates", "type") != name for column in table.header.columns)


def _form(table: RawTable) -> str:
    return table.form + (f", in the layout {table.header.layout}" if table.header.layout else "")


def _columns_and_roles(header: Header) -> list[tuple[str, str | None]]:
    """Returns each column's name and role. An object is listed either whole or by its keys."""
    roles = {column.path: role.partition(".")[0] for role, column in reversed(header.roles.items())}
    whole = [column for column in header.roles.values() if column.is_object]
    shown = (
        column
        for column in header.columns
        if column.path in roles or not (column.is_object or any(is_within(column, each) for each in whole))
    )
    return [(column.name, roles.get(column.path)) for column in shown]


class SwapDetector:
    """Counts the positions that would make more sense with latitude and longitude the other way round."""

    def __init__(self, spec: ColumnSpec) -> None:
        self._spec = spec
        self._counts = np.zeros(3, np.int64)
        self._example = ""

    def see(self, rows: pl.DataFrame) -> None:
        """Counts the positions of a batch."""
        signs = {"impossible": geometry.IMPOSSIBLE_LATITUDE, "antarctic": geometry.ANTARCTIC}
        self._counts += rows.select(all=_LAT.count(), **{name: sign.sum() for name, sign in signs.items()}).row(0)
        if not self._example and self._counts[1:].any():
            self._example = str(rows.filter(pl.any_horizontal(signs.values()))["lat"][0])

    def check(self, header: Header) -> None:
        """Refuses the table if its positions are evidently swapped."""
        placed, impossible, antarctic = self._counts
        is_stated = bool(self._spec.chosen().keys() & {"lat", "latlon", "lonlat"})
        if impossible > min(placed / 2, max(placed / 10, 20)):
            sign = f"{impossible:,} latitudes are out of range, beyond ±90"
        elif antarctic > 0.9 * placed and not is_stated:
            sign = "the positions lie in Antarctica"
        else:
            return
        role = next(role for role in _POSITIONS if role in header.roles)
        options = [
            f"{self._spec.option_for(each)}…" for each in (("lat", "lon") if role == "lat" else POSITION_ROLES[1:])
        ]
        raise InputError(
            f"latitude and longitude seem to be swapped: {sign}. Its column {header.roles[role].name!r:.60} gives the"
            f" latitude {self._example}. Say which is which with {(' ' if role == 'lat' else ' or ').join(options)}"
        )
