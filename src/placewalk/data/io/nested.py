"""Flattens nested data, so that `user: {id: 7}` is a column named `user.id`.

An object may be a polars struct or map, or text: JSON, a Python dictionary, or PostgreSQL's hstore.
"""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl

from placewalk.errors import InputError

MAX_DEPTH = 32
MAX_NESTED_COLUMNS = 20_000  # A city in OpenStreetMap has a few thousand distinct tags.
TOO_DEEP = f"its data is nested over {MAX_DEPTH} levels deep, which is the limit. Export it as a flat table."
OBJECT_START = r"""^\s*\{\s*(?:\}|"(?:[^"\\]|\\.)*"\s*:|u?'[^']*'\s*:)"""

_SAMPLE_CELLS = 20
_SAMPLE_CHARACTERS = 300
_HSTORE_START = r'^"[^"]*"=>'

KeyPath = tuple[str, ...]


class Column(NamedTuple):
    """Describes a column of the source, or a key of the objects in one."""

    name: str  # The keys are joined by dots.
    path: KeyPath  # The source column's number as text, and then the keys.
    sample: Sequence[str] = ()  # Its first few cells that are not empty.
    is_object: bool = False


def text_of(value: Any) -> str | None:
    """Returns a Python value as the text of a cell: bytes in hexadecimal, and lists and objects as JSON.

    >>> [text_of(value) for value in (7.0, b"\\x01", {"a": [1]}, None)]
    ['7', '01', '{"a": [1]}', None]
    """
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=_listed)
    return text_of(value.tolist()) if getattr(value, "ndim", 0) else str(value)


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else text_of(value)


def as_text(cells: pl.Series) -> pl.Series:
    """Returns a column of any type as text, in the forms that `text_of` gives."""
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if isinstance(cells.dtype, pl.Map):
        return pl.Series(cells.name, map(text_of, cells.to_list()), pl.String)
    if not cells.dtype.is_nested():
        return cells.cast(pl.String)
    wrapped = cells.to_frame("x").to_struct().struct.json_encode()
    encoded = wrapped.str.strip_prefix('{"x":').str.strip_suffix("}")
    return encoded.set(cells.is_null(), None).alias(cells.name)


_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def parsed(text: str) -> Any:
    """Returns the value that a text spells in JSON or in Python's syntax, or None if it spells none."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except ValueError:
        pass
    # Python warns of unknown escapes, and its parser reports deep nesting as a lack of memory.
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.literal_eval(text.strip())
    return None


def columns_of(cells: pl.Series, name: str, path: KeyPath) -> Iterator[Column]:
    """Yields a column, and then the columns of the keys within it."""
    _check_depth(path)
    cells = stored(cells)
    filled = cells.drop_nulls()
    if cells.dtype == pl.Struct:
        yield Column(name, path, _sample(filled.head(_SAMPLE_CELLS).to_list()), is_object=True)
        for field in fields_of(cells):
            yield from columns_of(field, _joined(name, field.name), (*path, field.name))
        return
    if cells.dtype == pl.String:
        filled = filled.filter(filled != "")
    values = filled.head(_SAMPLE_CELLS).to_list()
    if isinstance(cells.dtype, pl.Map):
        values = filled.to_list()
    elif any(isinstance(value, str) and re.match(rf"{OBJECT_START}|{_HSTORE_START}", value) for value in values):
        objects = _object_texts(filled).drop_nulls()
        values = [value for value in map(parsed, objects) if isinstance(value, dict)] or values
    for count, column in enumerate(_columns_in(values, name, path)):
        if count > MAX_NESTED_COLUMNS:
            raise InputError(f"its objects have over {MAX_NESTED_COLUMNS:,} different keys, which is the limit.")
        yield column


def columns_in_rows(rows: Iterable[Any]) -> list[Column]:
    """Returns the columns of some rows that are Python dictionaries."""
    return list(_columns_in(list(rows), "", ("0",)))[1:]


def _columns_in(values: list[Any], name: str, path: KeyPath) -> Iterator[Column]:
    _check_depth(path)
    members: dict[str, list[Any]] = defaultdict(list)
    for value in values:
        if isinstance(value, dict):
            for key, member in value.items():
                members[key].append(member)
    filled = [value for value in values if value is not None and value != ""]
    # A whole row of JSON has no name, and no use for a sample.
    sample = _sample(filled) if name else []
    yield Column(name, path, sample, is_object=bool(members))
    for key, member_values in members.items():
        if isinstance(key, str):
            yield from _columns_in(member_values, _joined(name, key), (*path, key))


def _sample(values: list[Any]) -> list[str]:
    """Returns the first values as text. A long one keeps its start and its end, which are what tell its form."""
    texts, half = (text_of(value) or "" for value in values[:_SAMPLE_CELLS]), _SAMPLE_CHARACTERS // 2
    return [text if len(text) <= _SAMPLE_CHARACTERS else text[:half] + text[-half:] for text in texts]


def _joined(name: str, key: str) -> str:
    return f"{name}.{key}" if name else key


def _check_depth(path: KeyPath) -> None:
    if len(path) > MAX_DEPTH + 1:
        raise InputError(TOO_DEEP)


def fields_of(structs: pl.Series) -> pl.DataFrame:
    """Returns a column for each field of some structs, even one whose name polars would take for a pattern."""
    return structs.to_frame("struct").unnest("struct")


def stored(cells: pl.Series) -> pl.Series:
    """Returns the plain values of an extension type, such as GeoArrow's."""
    return cells.ext.storage() if isinstance(cells.dtype, pl.BaseExtension) else cells


def _object_texts(cells: pl.Series) -> pl.Series:
    """Returns the cells that hold an object, with hstore turned into JSON. The other cells become null."""
    if cells.str.starts_with('{"').all():
        return cells
    if (is_hstore := cells.str.contains(_HSTORE_START)).any():
        members = cells.str.replace_many({'"=>"': '":"', '"=>NULL': '":null'})
        cells = ("{" + members + "}").zip_with(is_hstore.fill_null(False), cells)
    return cells.set(~cells.str.contains(OBJECT_START).fill_null(True), None)


def extract(frame: pl.DataFrame, paths: Iterable[KeyPath]) -> dict[KeyPath, pl.Series]:
    """Returns the cells at each path. The frame also has `line`, by which a broken cell is named."""
    return _extract(frame, set(paths), frame["line"])


def _extract(frame: pl.DataFrame, paths: set[KeyPath], lines: pl.Series) -> dict[KeyPath, pl.Series]:
    found: dict[KeyPath, pl.Series] = {}
    for key in {path[0] for path in paths}:
        cells = stored(frame[key])
        found[(key,)] = cells
        if inner := {path[1:] for path in paths if path[0] == key and len(path) > 1}:
            found |= {(key, *path): each for path, each in _members(cells, inner, lines).items()}
    return found


def _members(cells: pl.Series, paths: set[KeyPath], lines: pl.Series) -> dict[KeyPath, pl.Series]:
    if cells.dtype == pl.Struct:
        return _extract(fields_of(cells), paths, lines)
    if isinstance(cells.dtype, pl.Map):
        values = cells.to_frame("map").select(pl.col("map").map.get(key).alias(key) for key in {p[0] for p in paths})
        return _extract(values, paths, lines)
    texts = _object_texts(cells.cast(pl.String))
    if not any(path[:length] in paths for path in paths for length in range(1, len(path))):
        with suppress(pl.exceptions.PolarsError):
            return _extract(_decoded(texts, paths), paths, lines)
    # Polars takes only strict JSON in which a key holds an object either always or never.
    objects = [_object_in(text, line) for text, line in zip(texts, lines, strict=True)]
    return {path: pl.Series([text_of(_at(each, path)) for each in objects], dtype=pl.String) for path in paths}


def _decoded(texts: pl.Series, paths: set[KeyPath]) -> pl.DataFrame:
    one_a_line = texts.fill_null("{}").str.replace_all("\n", " ", literal=True).str.join("\n")
    return pl.read_ndjson(b"\n" + one_a_line.cast(pl.Binary).item(), schema=_schema(paths))


def _schema(paths: set[KeyPath]) -> dict[str, Any]:
    """Returns structs whose leaves are all text, so that no id is read as a number."""
    inner = {key: {path[1:] for path in paths if path[0] == key and len(path) > 1} for key, *_ in paths}
    return {key: pl.Struct(_schema(rest)) if rest else pl.String for key, rest in inner.items()}


def _object_in(text: str | None, line: int) -> Any:
    value = None if text is None else parsed(text)
    if text is not None and value is None:
        raise InputError(f"line {line:,} is not JSON where it says {text!r:.60}. Mend it, or export the file again.")
    return value


def _at(value: Any, path: KeyPath) -> Any:
    for depth, key in enumerate(path):
        if not isinstance(value, dict):
            # Some rows refer to a user or venue by its id, where others hold the whole object.
            return value if path[depth:] in (("id",), ("_id",)) else None
        value = value.get(key)
    return value
