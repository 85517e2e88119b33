"""Reads JSON: an object a line, a list of rows, GeoJSON, or rows that lie under a key of a larger document.

Each row is passed on as one cell of text, whose keys are then flattened like those of any other object.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import polars as pl

from placewalk.data.io import compression
from placewalk.data.io.formats.json_documents import EMPTY, RECORD_SEPARATOR, Scanner, is_page, rows_in_documents
from placewalk.data.io.headers import ColumnSpec, Header, MissingColumnError
from placewalk.data.io.nested import OBJECT_START, parsed
from placewalk.data.io.tables import RawTable, by_role, header_from
from placewalk.errors import InputError

_HEAD_BLOCKS = 8
# MongoDB wraps a value in an object that names its type, and the type may differ from row to row.
_TYPED_VALUE = r'\{\s*"\$(?:oid|date|uuid|number(?:Int|Long|Double|Decimal))"\s*:\s*("[^"]*"|-?\d+)\s*\}'


def is_json(start: bytes) -> bool:
    """Returns whether a text begins as JSON rows or a JSON document do."""
    start = re.sub(rb"\A(?:(?:#|//|```).*\n)+", b"", start[:10_000])  # Such a line is then refused for what it is.
    return re.match(rb"""[\s\x1e]*(\[\s*)?\{\s*["'}]|\s*\[\s*\]\s*$""", start) is not None


def read_json(chunks: Iterator[bytes], part: str | None, spec: ColumnSpec) -> RawTable:
    """Returns the table in some chunks of UTF-8. `part` names the key that holds the rows."""
    first = next(chunks)
    chunks = chain([first], chunks)
    if part is None and _has_a_row_a_line(first, spec):
        form, unit, frames = "JSON Lines", "line", _line_frames(compression.whole_lines(chunks))
    else:
        key, rows = rows_in_documents(Scanner(chunks), part, spec)
        form, unit, frames = f"JSON, under {key!r}" if key else "JSON", "row", _row_frames(rows)
    header, head = _header_in(frames, spec)
    return RawTable(form, header, by_role(chain(head, frames), header, spec), unit)


def _header_in(frames: Iterator[pl.DataFrame], spec: ColumnSpec) -> tuple[Header, list[pl.DataFrame]]:
    """Returns the header of the first frame that has one, and the frames that were read to find it.

    Rows may be of several kinds, and a long run of others, such as the journeys of a timeline, may come first.
    """
    head, refusal = [], None
    for frame in islice(frames, _HEAD_BLOCKS):
        head.append(frame)
        try:
            return header_from(frame, [""], spec), head
        except MissingColumnError as error:
            refusal = refusal or error
    raise refusal or InputError(EMPTY)


def _has_a_row_a_line(start: bytes, spec: ColumnSpec) -> bool:
    line, _, rest = start.lstrip(b" \t\r\n\x1e").partition(b"\n")
    # A single line is read as a document, unless it is in Python's syntax, which only rows may be.
    first = parsed(line.decode()) if rest.strip() or line.startswith(b"{'") else None
    return isinstance(first, dict) and not is_page(first, spec)


def _line_frames(blocks: Iterable[bytes]) -> Iterator[pl.DataFrame]:
    line = 1
    for block in blocks:
        texts = pl.Series(block[:-1].split(b"\n"), dtype=pl.Binary).cast(pl.String)
        frame = _frame(texts.str.strip_chars(f" \t\r{RECORD_SEPARATOR}"), line).filter(pl.col("0") != "")
        unusual = frame.filter(~frame["0"].str.starts_with('{"'))
        if len(broken := unusual.filter(~unusual["0"].str.contains(OBJECT_START))):
            number, text = broken.row(0)
            raise InputError(f"line {number:,} is not JSON: {text!r:.60}. JSON Lines has one whole object a line.")
        yield frame
        line += len(texts)


def _row_frames(rows: Iterable[str]) -> Iterator[pl.DataFrame]:
    batch, size, first_row = list[str](), 0, 1
    for row in rows:
        batch.append(row)
        size += len(row)
        if size > compression.BLOCK_BYTES:
            yield _frame(pl.Series(batch), first_row)
            batch, size, first_row = [], 0, first_row + len(batch)
    if batch:
        yield _frame(pl.Series(batch), first_row)


def _frame(texts: pl.Series, first_line: int) -> pl.DataFrame:
    if texts.str.contains('"$', literal=True).any():
        texts = texts.str.replace_all(_TYPED_VALUE, "$1").str.replace_all(
            _TYPED_VALUE, "$1"
        )  # A date is wrapped twice.
    return texts.to_frame("0").with_row_index("line", first_line)
