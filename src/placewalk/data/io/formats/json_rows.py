"""Reads JSON: an object a line, a list of rows, GeoJSON, or rows that lie under a key of a larger document.

Each row is passed on as one cell of text, whose keys are then flattened like those of any other object.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import polars as pl

from placewalk.data.io import compression
from placewalk.data.io.compression import choose_part
from placewalk.data.io.geometry import check_reference_system
from placewalk.data.io.headers import ColumnSpec
from placewalk.data.io.nested import OBJECT_START, TOO_DEEP, columns_in_rows, parsed
from placewalk.data.io.roles import recognise
from placewalk.data.io.tables import RawTable, by_role, header_from
from placewalk.errors import InputError

MAX_VALUE_CHARACTERS = 32 << 20  # Only lists at the top of a document are read piece by piece.

_RECORD_SEPARATOR = "\x1e"  # It begins each line of a GeoJSON sequence (RFC 8142).
_SPACE = re.compile(rf"[\s{_RECORD_SEPARATOR}]*")
_DECODER = json.JSONDecoder(strict=False)
# MongoDB wraps a value in an object that names its type, and the type may differ from row to row.
_TYPED_VALUE = r'\{\s*"\$(?:oid|date|uuid|number(?:Int|Long|Double|Decimal))"\s*:\s*("[^"]*"|-?\d+)\s*\}'
_SAMPLE_ROWS = 200


def is_json(start: bytes) -> bool:
    """Returns whether a text begins as JSON rows or a JSON document do."""
    return re.match(rb"""[\s\x1e]*(\[\s*)?\{\s*["'}]|\s*\[\s*\]\s*$""", start) is not None


def read_json(chunks: Iterator[bytes], part: str | None, spec: ColumnSpec) -> RawTable:
    """Returns the table in some chunks of UTF-8. `part` names the key that holds the rows."""
    first = next(chunks)
    chunks = chain([first], chunks)
    if part is None and _has_an_object_a_line(first):
        form, unit, frames = "JSON Lines", "line", _line_frames(compression.whole_lines(chunks))
    else:
        key, rows = _rows_in_document(_Scanner(chunks), part, spec)
        form, unit, frames = f"JSON, under {key!r}" if key else "JSON", "row", _row_frames(rows)
    head = next(frames, None)
    if head is None:
        raise InputError("it holds an empty list. Check that it was saved or exported whole.")
    header = header_from(head, [""], spec)
    return RawTable(form, header, by_role(chain([head], frames), header, spec), unit)


def _has_an_object_a_line(start: bytes) -> bool:
    first, second, *_ = [*start.lstrip(b" \t\r\n\x1e").split(b"\n", 1), b""]
    is_python = first.startswith(b"{'")
    return (is_python or bool(second.strip())) and isinstance(parsed(first.decode()), dict)


def _line_frames(blocks: Iterable[bytes]) -> Iterator[pl.DataFrame]:
    line = 1
    for block in blocks:
        texts = pl.Series(block[:-1].split(b"\n"), dtype=pl.Binary).cast(pl.String)
        frame = _frame(texts.str.strip_chars(f" \t\r{_RECORD_SEPARATOR}"), line).filter(pl.col("0") != "")
        if len(broken := frame.filter(~pl.col("0").str.contains(OBJECT_START))):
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


class _Scanner:
    """Reads JSON values one at a time, so that a long list is never held whole."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._text, self._at, self._line = chunks, "", 0, 1

    def peek(self) -> str:
        """Returns the next character that is not a space, or empty text at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def value(self) -> tuple[Any, str]:
        """Returns the next value, and its text."""
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise InputError(TOO_DEEP) from None
            except ValueError as error:
                position = getattr(error, "pos", self._at)
                may_go_on = "Unterminated" in str(error) or position > len(self._text) - 16
                if may_go_on and self._read_more():
                    continue
                raise self._broken(len(self._text) if "Unterminated" in str(error) else position) from None
            if end < len(self._text) - 2 or not self._read_more():  # A number may go on in the next chunk.
                text, self._at = self._text[self._at : end], end
                return value, text

    def expect(self, character: str) -> None:
        """Passes over a character that must come next."""
        if self.peek() != character:
            raise self._broken(self._at)
        self._at += 1

    def members(self, brackets: str) -> Iterator[None]:
        """Yields before each member of the list or object that comes next. The caller reads the member."""
        self.expect(brackets[0])
        while self.peek() != brackets[1]:
            yield
            if self.peek() != brackets[1]:
                self.expect(",")
        self._at += 1

    def _read_more(self) -> bool:
        if len(self._text) - self._at > MAX_VALUE_CHARACTERS:
            raise InputError(
                f"one of its values is over {MAX_VALUE_CHARACTERS >> 20} MiB long, which is the limit."
                " Save the rows as JSON Lines, or as a list at the top of the file."
            )
        if (chunk := next(self._chunks, None)) is None:
            return False
        self._line += self._text.count("\n", 0, self._at)
        self._text, self._at = self._text[self._at :] + chunk.decode(), 0
        return True

    def _broken(self, position: int) -> InputError:
        line = self._line + self._text.count("\n", 0, position)
        if not (rest := self._text[position : position + 40].strip()):
            return InputError(f"its JSON is cut short in line {line:,}. Download or export it again.")
        return InputError(f"line {line:,} is not JSON where it says {rest!r}. Mend it, or export the file again.")


def _rows_in_document(scanner: _Scanner, part: str | None, spec: ColumnSpec) -> tuple[str, Iterable[str]]:
    """Returns the key that holds the rows, and the text of each. Several documents in a row are each read alike."""
    if scanner.peek() == "[":
        if part is not None:
            raise InputError(f"it holds a single list, so there is no {part!r} to choose. Leave that out.")
        return "", _lists(scanner)
    document: dict[str, Any] = {}
    members = _members(scanner, document, streamed=part or "features")
    if found := next(members, None):
        return part or "features", chain([found], members, _later_features(scanner, part or "features"))
    if scanner.peek():
        return "", chain([_dumped(document)], _values(scanner))
    tables = dict(_tables_in(document, ""))
    key = _choose(tables, document, part, spec)
    rows = tables.get(key, [document])
    return key, (row.text if isinstance(row, _Row) else _dumped(row) for row in rows)


class _Row:
    """Holds a member of a list as its text, which takes a fraction of the memory that its value would."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


def _value_of(row: Any) -> Any:
    return parsed(row.text) if isinstance(row, _Row) else row


def _dumped(value: Any) -> str:
    return json.dumps(value, default=_value_of)


def _lists(scanner: _Scanner) -> Iterator[str]:
    while scanner.peek():
        yield from (scanner.value()[1] for _ in scanner.members("[]"))


def _values(scanner: _Scanner) -> Iterator[str]:
    while scanner.peek():
        yield scanner.value()[1]


def _members(scanner: _Scanner, document: dict[str, Any], streamed: str) -> Iterator[str]:
    """Yields the rows under the key `streamed` of the next object, and puts its other members in `document`."""
    for _ in scanner.members("{}"):
        key = str(scanner.value()[0])
        scanner.expect(":")
        if scanner.peek() != "[":
            document[key] = scanner.value()[0]
        elif key == streamed:
            document[key] = []
            yield from (scanner.value()[1] for _ in scanner.members("[]"))
        else:
            document[key] = [_Row(scanner.value()[1]) for _ in scanner.members("[]")]
        if key in ("crs", "spatialReference"):
            check_reference_system(document[key])


def _later_features(scanner: _Scanner, key: str) -> Iterator[str]:
    while scanner.peek():
        yield from _members(scanner, {}, key)


def _tables_in(value: Any, key: str) -> Iterator[tuple[str, list[Any]]]:
    """Yields everything within a value that could be rows, each with its dotted key."""
    if isinstance(value, list) and value and isinstance(_value_of(value[0]), dict):
        yield key, value
    if not isinstance(value, dict) or not value or key.count(".") > 4:
        return
    members = list(value.values())
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        names = [str(_value_of(name)) for name in value["columns"]]
        cells = (row for row in map(_value_of, value["data"]) if isinstance(row, list))
        yield key, [dict(zip(names, row, strict=False)) for row in cells]
    elif len(members) > 1 and all(isinstance(member, dict) and member for member in members):
        if all(name.isdecimal() for name in members[0]):  # By default, pandas writes an object for each column.
            yield key, [{name: column.get(row) for name, column in value.items()} for row in members[0]]
            return
        if members[0].keys() & members[1].keys():  # Firebase keeps each row under its id.
            yield key, [{"id": name} | member for name, member in value.items()]
    for name, member in value.items():
        yield from _tables_in(member, f"{key}.{name}" if key else name)


def _choose(tables: dict[str, list[Any]], document: dict[str, Any], part: str | None, spec: ColumnSpec) -> str:
    """Returns the key of the rows that suit the table best, or empty text if the document itself is the one row."""
    if part is not None:
        return choose_part(list(tables), part, spec.schema, "key")
    if "features" in document and not document["features"]:
        raise InputError("it has no features. Check the area or the filter that it was exported with.")

    def merit(rows: list[Any]) -> tuple[bool, int]:
        roles = recognise(columns_in_rows(map(_value_of, rows[:_SAMPLE_ROWS])), spec.schema, spec.chosen())
        return not spec.lacking(roles), len(roles)

    merits = {key: merit(rows) for key, rows in tables.items()}
    whole = [key for key in tables if merits[key][0]]
    by_name = [key for key in whole if re.search(spec.schema.part_names, key, re.IGNORECASE)]
    if by_name:
        return choose_part(by_name, None, spec.schema, "key")
    if "" not in tables:
        merits[""] = merit([{key: member for key, member in document.items() if not isinstance(member, list)}])
    best = [key for key in merits if merits[key] == max(merits.values())]
    return choose_part(best, None, spec.schema, "key") if "" not in best and merits[best[0]][0] else best[0]
