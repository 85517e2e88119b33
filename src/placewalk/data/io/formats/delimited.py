"""Reads CSV, TSV and their relatives as batches of text cells."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import polars as pl

from placewalk.data.io.export import FORMULA
from placewalk.data.io.headers import HEAD_ROWS, ColumnSpec, Header, HeaderRow
from placewalk.data.io.schemas import QUERIES
from placewalk.data.io.tables import RawTable, by_role, header_from, needed_columns
from placewalk.errors import InputError

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}  # The first is preferred.
_SPARE_CELLS = 4  # So many cells are looked for past the last column.


def read_delimited(blocks: Iterator[bytes], spec: ColumnSpec) -> RawTable:
    """Returns the table in some blocks of whole lines, whatever its separator."""
    first = next(blocks, b"")
    lines = list(islice(_lines(first), HEAD_ROWS))
    if "\0" in "".join(lines[:1])[:100]:
        raise UnicodeError
    separator = max(SEPARATORS, key=lambda each: _merit(lines, each, spec))
    row = spec.find_header([_cells(line, separator) for line in lines])
    header = header_from(_head(lines[row.first_row :], separator, len(row.names)), row.names, spec, row)
    body = first[len("".join(lines[: row.first_row]).encode()) :]
    frames = _frames(chain([body], blocks), separator, row, header, spec)
    form = f"{SEPARATORS[separator]}-separated text"
    return RawTable(form, header, by_role(frames, header, spec), "line", has_header_row=row.first_row > 0)


def _head(lines: list[str], separator: str, width: int) -> pl.DataFrame:
    """Returns the first rows, whose cells help to tell what the columns hold."""
    rows = []
    with suppress(csv.Error):  # The fault is reported, with its line, when the rows are read.
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            rows.append((cells + [""] * width)[:width])
    return pl.DataFrame(rows, dict.fromkeys(map(str, range(width)), pl.String), orient="row")


def _cells(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _merit(head: list[str], separator: str, spec: ColumnSpec) -> tuple[int, bool, int]:
    """The best separator reveals a header, or else splits the most lines alike."""
    rows = [_cells(line, separator) for line in head]
    alike = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    likeness = max(map(spec.likeness, rows), default=0)
    if separator == " ":  # The words of a title or a name are not columns.
        return likeness if likeness > 1 and alike == sum(map(any, rows)) else 0, False, alike
    return likeness if likeness >= len(spec.schema.required) else 0, 2 * alike > sum(map(any, rows)), alike


def _frames(
    blocks: Iterator[bytes], separator: str, row: HeaderRow, header: Header, spec: ColumnSpec
) -> Iterator[pl.DataFrame]:
    """Yields the needed columns by their numbers, with `line` and `spilled`."""
    width, line = len(row.names), row.first_row + 1
    needed = needed_columns(header, spec)
    spares = [str(number) for number in range(width, width + _SPARE_CELLS)]
    used = list(map(int, needed + spares))
    # Weeplaces ends its rows with a category whose commas may be unquoted.
    category = header.roles.get("category")
    open_end = category.path[0] if category and category.path == (str(width - 1),) and separator == "," else None
    for block in blocks:
        # A query may be all empty cells, unlike a blank line.
        if spec.schema is QUERIES or not _is_regular(block, separator):
            cells, line = _parse_leniently(block, blocks, separator, used, line, keep_blank=width == 1)
        else:
            cells = _parse(block, separator, used, line)
            line += len(cells)
        if b"'" in block:
            cells = cells.with_columns(pl.col(needed).str.replace(f"^'({FORMULA})", "$1"))
        yield _with_spilled(cells, spares, open_end).drop(spares)


def _is_regular(block: bytes, separator: str) -> bool:
    """Returns whether each line is a row, and quotes only enclose whole cells. Polars misreads anything else."""
    if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
        return False
    if separator == " ":
        return b"  " not in block and b'"' not in block and b"\n " not in block and not block.startswith(b" ")
    if b'"' not in block:
        return True
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
    return bool(pl.Series([block.decode()]).str.contains(rf"\A(?:{cell}(?:{mark}|\r?\n))*\z").item())


def _parse(block: bytes, separator: str, used: list[int], line: int) -> pl.DataFrame:
    cells = pl.scan_csv(
        b"\n" + block,  # Otherwise polars might take the first bytes for those of a packed file.
        has_header=False,
        separator=separator,
        quote_char='"' if b'"' in block else None,
        schema={str(number): pl.String for number in range(used[-1] + 1)},
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )
    return cells.select(map(str, used)).collect().slice(1).with_row_index("line", line)


def _parse_leniently(
    block: bytes, later: Iterator[bytes], separator: str, used: list[int], line: int, keep_blank: bool
) -> tuple[pl.DataFrame, int]:
    """Returns the rows and the next line's number. It reads into the `later` blocks if a row goes on there."""
    waiting, take, rows = deque(_lines(block)), list[str](), []

    def feed() -> Iterator[str]:
        while waiting or (more := next(later, b"")):
            waiting.extend(() if waiting else _lines(more))
            take.append(waiting.popleft())
            yield take[-1]

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    try:
        while waiting:
            row = next(reader)
            if len(take) > 1 or (row and row[-1].endswith("\n")):  # A lone quote would swallow rows unnoticed.
                next(csv.reader(take, delimiter=separator, skipinitialspace=True, strict=True))
            if keep_blank or take[0].strip(" \r\n"):
                rows.append((line, *(row[number] if number < len(row) else None for number in used)))
            line += len(take)
            take.clear()
    except csv.Error:
        raise InputError(
            f"line {line:,} opens a quote that is not closed within {csv.field_size_limit():,} characters."
            ' Close it, and write a quote inside a cell as "".'
        ) from None
    schema = {"line": pl.UInt32, **dict.fromkeys(map(str, used), pl.String)}
    return pl.DataFrame(rows, schema, orient="row"), line


def _lines(block: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(block), "utf-8", newline="")


def _with_spilled(cells: pl.DataFrame, spares: list[str], open_end: str | None) -> pl.DataFrame:
    """Marks the rows that have too many cells, unless those belong to the last column, `open_end`."""
    surplus = [pl.col(name) for name in spares if cells[name].count()]
    if open_end and surplus:
        whole = pl.concat_str(open_end, *surplus, separator=",", ignore_nulls=True)
        return cells.with_columns(whole.str.strip_chars_end(","), spilled=False)
    is_filled = (cell.str.strip_chars().fill_null("") != "" for cell in surplus)
    return cells.with_columns(spilled=pl.any_horizontal(False, *is_filled))
