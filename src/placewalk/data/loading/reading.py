"""Reads one table as batches of typed cells, and reports what became of its columns and rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from placewalk.data.dataset import INSTANT
from placewalk.data.io import geometry
from placewalk.data.io.headers import ColumnSpec, Header
from placewalk.data.io.roles import POSITION_ROLES, is_within
from placewalk.data.io.schemas import TableSchema, plain
from placewalk.data.io.sources import label_of, naming_source, open_table
from placewalk.data.io.tables import RawTable
from placewalk.data.loading import cells
from placewalk.data.loading.diagnostics import messages
from placewalk.data.loading.diagnostics.report import TableReport
from placewalk.data.loading.filters import Box
from placewalk.data.loading.times import TimeReader, parsed_if_common
from placewalk.errors import InputError
from placewalk.parallel.threads import core_count, in_threads

# Each role's cells are read by one of these. Those of any other role are text, in which NA and the like mean nothing.
_READERS: dict[str, Callable[[pl.Series], pl.Series]] = {
    **dict.fromkeys(["user", "venue", "friend", "at"], cells.ids),
    **dict.fromkeys(["name", "friends"], cells.texts),
    **dict.fromkeys(["category", "subcategory", "other_categories", "attribute", "attributes"], cells.nested_texts),
    **dict.fromkeys(["public", "private", "sensitive", "closed", "open"], cells.flags),
    **dict.fromkeys(["lat", "lon", "rating", "value"], cells.numbers),
    **dict.fromkeys(["time", "date", "offset", "arrive", *POSITION_ROLES], lambda column: column),
    "kind": cells.values,
    "count": cells.counts,
    "popularity": cells.amounts,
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
                raise InputError(messages.refusal(report, table.header, self._head, self.spec))
        report.warnings += messages.assumptions(table, self.spec)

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
        return messages.example(self.header, self._head, cause, line)


def _form(table: RawTable) -> str:
    return table.form + (f", in the layout {table.header.layout}" if table.header.layout else "")


def _role_name(role: str) -> str:
    name = role.partition(".")[0]
    return "category" if name == "tag" else name


def _columns_and_roles(header: Header) -> list[tuple[str, str | None]]:
    """Returns each column's name and role. An object is listed either whole or by its keys."""
    roles = {column.path: _role_name(role) for role, column in reversed(header.roles.items())}
    whole = [column for column in header.roles.values() if column.is_object]
    shown = (
        column
        for column in header.columns
        if column.path in roles or not (column.is_object or any(is_within(column, each) for each in whole))
    )
    return [(column.name, roles.get(column.path)) for column in shown]


@dataclass(frozen=True)
class ReadingOptions:
    """Holds the options of `load` that say how to read its sources."""

    timezone: str | None = None
    date_order: str | None = None
    columns: Mapping[str, str | int | None] | None = None
    attributes: str | Sequence[str] = ()
    layout: str | None = None
    encoding: str | None = None
    table: str | None = None
    query: str | None = None

    @property
    def attribute_names(self) -> list[str]:
        """The attributes as a list, whether they were given as one or as text with commas."""
        given = self.attributes
        return [name.strip() for name in (given.split(",") if isinstance(given, str) else given or ())]

    def check(self, has_venues: bool) -> None:
        """Raises an InputError if the options contradict each other or the sources."""
        if self.table is not None and self.query is not None:
            raise InputError("A table and a query were both given. Give one of them.")
        if self.attribute_names and not has_venues:
            raise InputError("Attributes are columns of the venue table, and there is none. Give it as --venues.")

    def times(self) -> TimeReader:
        """Returns a new reader of times, since each learns the form of the column that it reads."""
        return TimeReader(self.timezone or "UTC", self.date_order)

    def reader(self, source: Any, schema: TableSchema, is_main: bool = False) -> TableReader:
        """Returns the reader of one source. Only the main one takes `table` and `query`."""
        spec = ColumnSpec(schema, self.columns or {}, self.layout, self.encoding, self.attribute_names)
        return TableReader(source, spec, self.times(), *((self.table, self.query) if is_main else ()))
