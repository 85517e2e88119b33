"""The table that every format is read into: a header, and batches with a column for each role."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import polars as pl

from placewalk.data.io.compression import Utf8Text
from placewalk.data.io.headers import ColumnSpec, Header, HeaderRow, check_width
from placewalk.data.io.nested import Column, columns_of, extract
from placewalk.data.io.roles import WRAPPER
from placewalk.data.io.schemas import VENUES

ONLY_USER = "me"  # The id of the person in an export that names nobody.
_SAMPLE_ROWS = 20_000


class RawTable(NamedTuple):
    """Holds a table as it is being read.

    Each batch also has `line`, the row's number in the source, and may have `spilled`, for a row of too many cells.
    """

    form: str
    header: Header
    batches: Iterable[pl.DataFrame]
    unit: str = "row"  # What `line` counts.
    text: Utf8Text | None = None
    has_header_row: bool = False
    outside: pl.LazyFrame | None = None  # The ids of rows that were passed over, as they lie outside the area.


def numbered(frame: pl.DataFrame) -> pl.DataFrame:
    """Returns a frame whose columns are named by their numbers, as the paths of a header expect."""
    return pl.DataFrame([cells.alias(str(number)) for number, cells in enumerate(frame)])


def header_from(head: pl.DataFrame, names: Sequence[str], spec: ColumnSpec, row: HeaderRow | None = None) -> Header:
    """Returns the header of a table, given its first rows with numbered columns, and the columns' names."""
    check_width(len(names))
    columns: list[Column] = []
    for number, name in enumerate(names):
        cells = head.get_column(str(number), default=pl.Series(dtype=pl.String))
        # The unnamed column of a JSON source holds whole rows, any of which may bring a key.
        columns += columns_of(cells.head(_SAMPLE_ROWS) if name else cells, name, (str(number),))
    check_width(sum("." not in column.name for column in columns) - 1)
    return spec.header_of(columns, row)


def needed_columns(header: Header, spec: ColumnSpec) -> list[str]:
    """Returns the numbers of the source's columns that have to be read."""
    columns = [*header.roles.values(), *_open_ended(header, spec)]
    return sorted({column.path[0] for column in columns}, key=int)


def _open_ended(header: Header, spec: ColumnSpec) -> list[Column]:
    """Returns the columns whose later cells may have new keys, such as the `date_closed` of the first closed venue."""
    outermost = (column for column in header.columns if len(column.path) == 1) if spec.schema is VENUES else ()
    return [column for column in outermost if not column.name or WRAPPER.fullmatch(column.name)]


def by_role(frames: Iterable[pl.DataFrame], header: Header, spec: ColumnSpec) -> Iterator[pl.DataFrame]:
    """Yields batches with a column for each role, from frames of `line` and numbered columns."""
    open_ended = _open_ended(header, spec)
    for frame in filter(len, frames):
        for column in open_ended:
            spec.extend(header, list(columns_of(frame[column.path[0]], column.name, column.path)))
        cells = extract(frame, (column.path for column in header.roles.values()))
        batch = frame.select(name for name in ("line", "spilled") if name in frame.columns)
        batch = batch.hstack([cells[column.path].alias(role) for role, column in header.roles.items()])
        if header.export and header.export.has_journeys:
            batch = batch.drop_nulls("venue")
        yield batch.with_columns(user=pl.lit(ONLY_USER)) if header.export else batch


def table_of(
    form: str, names: Sequence[str], frames: Iterable[pl.DataFrame], spec: ColumnSpec, first_line: int = 1
) -> RawTable:
    """Returns the table of some frames that have all of the source's columns, in the order of `names`."""

    def counted(frames: Iterable[pl.DataFrame], line: int) -> Iterator[pl.DataFrame]:
        for frame in frames:
            yield numbered(frame).with_row_index("line", line)
            line += len(frame)

    batches = counted(frames, first_line)
    head = next(batches, pl.DataFrame())
    header = header_from(head, names, spec)
    return RawTable(form, header, by_role(chain([head], batches), header, spec))
