"""Finds the rows of a JSON document, and reads them one at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from placewalk.data.io.compression import choose_part
from placewalk.data.io.geometry import check_reference_system
from placewalk.data.io.headers import ColumnSpec
from placewalk.data.io.nested import MAX_DEPTH, TOO_DEEP, columns_in_rows, parsed
from placewalk.data.io.roles import recognise
from placewalk.errors import InputError

MAX_ROW_CHARACTERS = 16 << 20  # The outline of a national park takes a few million.
RECORD_SEPARATOR = "\x1e"  # It begins each line of a GeoJSON sequence (RFC 8142).
EMPTY = "it holds an empty list. Check that it was saved or exported whole."

_SPACE = re.compile(rf"[\s{RECORD_SEPARATOR}]*")
_DECODER = json.JSONDecoder(strict=False)
_SAMPLE_ROWS = 1000
_SEARCHED_DEPTH = 5


class Scanner:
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

    def is_whole(self) -> bool:
        """Returns whether the next value ends within what has been read so far."""
        try:
            _DECODER.raw_decode(self._text, self._at)
        except (ValueError, RecursionError):
            return False
        return True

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
        if len(self._text) - self._at > MAX_ROW_CHARACTERS:
            raise InputError(
                f"one of its rows is over {MAX_ROW_CHARACTERS >> 20} MiB long, which is the limit. Is it a table?"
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


class _Text(str):
    """Holds a member of a list as its JSON, which takes a fraction of the memory that its value would."""

    __slots__ = ()


def _value_of(member: Any) -> Any:
    return parsed(member) if isinstance(member, _Text) else member


def _json_of(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ", ".join(map(_json_of, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)}: {_json_of(member)}" for key, member in value.items()) + "}"
    return str(value) if isinstance(value, _Text) else json.dumps(value)


def rows_in_documents(scanner: Scanner, part: str | None, spec: ColumnSpec) -> tuple[str, Iterable[str]]:
    """Returns the key that holds the rows, and the JSON of each. Documents that follow the first are read alike."""
    if scanner.peek() == "[":
        if part is not None:
            raise InputError(f"it holds a single list, so there is no {part!r} to choose. Leave that out.")
        return "", _in_lists(scanner)
    key, document = part or "features", dict[str, Any]()
    streamed = _read_object(scanner, document, key)
    if first := next(streamed, None):
        return key, chain([first], streamed, _in_later_documents(scanner, key))
    if document.get("features") == []:
        raise InputError("it has no features. Check the area or the filter that it was exported with.")
    tables = dict(_tables_in(document, ""))
    if part is not None:
        key = choose_part(list(tables), part, spec.schema, "key")
    else:
        key = "" if scanner.peek() and not is_page(document, spec) else _likeliest(tables, document, spec)
    rows = [document] if not key and scanner.peek() else tables.get(key, [document])
    return key, chain(map(_json_of, rows), _in_later_documents(scanner, key))


def is_page(document: dict[str, Any], spec: ColumnSpec) -> bool:
    """Returns whether an object is no row itself, but holds rows, as a page of an API's answer does."""
    if _merit([document], spec)[0]:
        return False
    return any(_merit(rows, spec)[0] for key, rows in _tables_in(document, "") if key)


def _in_lists(scanner: Scanner) -> Iterator[str]:
    while scanner.peek():
        yield from (scanner.value()[1] for _ in scanner.members("[]"))


def _in_later_documents(scanner: Scanner, key: str) -> Iterator[str]:
    while scanner.peek():
        if not key:
            yield scanner.value()[1]
            continue
        document: dict[str, Any] = {}
        yield from _read_object(scanner, document, key)
        yield from map(_json_of, dict(_tables_in(document, "")).get(key, []))


def _read_object(scanner: Scanner, document: dict[str, Any], streamed: str | None, depth: int = 0) -> Iterator[str]:
    """Yields the rows under the key `streamed` of the next object, and puts its other members in `document`."""
    if depth > MAX_DEPTH:
        raise InputError(TOO_DEEP)
    for _ in scanner.members("{}"):
        key = str(scanner.value()[0])
        scanner.expect(":")
        if scanner.peek() == "[" and key == streamed:
            document[key] = []
            yield from (scanner.value()[1] for _ in scanner.members("[]"))
        elif scanner.peek() == "[":
            document[key] = [_Text(scanner.value()[1]) for _ in scanner.members("[]")]
        elif scanner.peek() == "{" and not scanner.is_whole():
            document[key] = {}
            yield from _read_object(scanner, document[key], None, depth + 1)
        else:
            document[key] = scanner.value()[0]
        if key in ("crs", "spatialReference"):
            check_reference_system(document[key])


def _tables_in(value: Any, key: str) -> Iterator[tuple[str, list[Any]]]:
    """Yields everything within a value that could be rows, each with its dotted key."""
    if isinstance(value, list) and value and isinstance(_value_of(value[0]), dict):
        yield key, value
    if not isinstance(value, dict) or not value or key.count(".") >= _SEARCHED_DEPTH:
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


def _merit(rows: list[Any], spec: ColumnSpec) -> tuple[bool, int, int]:
    """Returns whether some rows fill every role that the table needs, how many they miss, and how many they fill."""
    spread = rows[:: 1 + len(rows) // _SAMPLE_ROWS]
    roles = recognise(columns_in_rows(map(_value_of, spread)), spec.schema, spec.chosen())
    return not spec.lacking(roles), -len(spec.lacking(roles)), len(roles)


def _likeliest(tables: dict[str, list[Any]], document: dict[str, Any], spec: ColumnSpec) -> str:
    """Returns the key of the rows that suit the table best, or empty text if the document itself is the one row."""
    merits = {key: _merit(rows, spec) for key, rows in tables.items()}
    if named := [key for key in tables if merits[key][0] and re.search(spec.schema.part_names, key, re.IGNORECASE)]:
        return choose_part(named, None, spec.schema, "key")
    if "" not in tables:
        merits[""] = _merit([document], spec)
    if not tables and not merits[""][0] and [] in document.values():
        raise InputError(EMPTY)
    greatest = max(merits.values())
    best = [key for key in merits if merits[key] == greatest]
    return choose_part(best, None, spec.schema, "key") if greatest[0] and "" not in best else best[0]
