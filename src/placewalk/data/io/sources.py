"""Any source of a table, as batches of rows with a column for each role."""

import io
import json
import lzma
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import polars as pl

from placewalk.data.io import spreadsheets, sql
from placewalk.data.io.compression import Lines, check_growth, choose_part, chunks_of
from placewalk.data.io.delimited import read_delimited
from placewalk.data.io.headers import ColumnSpec, Header
from placewalk.errors import InputError

_BATCH_ROWS = 250_000
_DAMAGE = (EOFError, BadZipFile, zlib.error, lzma.LZMAError, pl.exceptions.PolarsError, pl.exceptions.PanicException)


class RawTable(NamedTuple):
    """Batches also have `line`, each row's number in the source, and may have `spilled`: too many cells."""

    form: str
    header: Header
    batches: Iterable[pl.DataFrame]
    unit: str = "row"  # what `line` counts
    lines: Lines | None = None


def label_of(source: Any, wanted: ColumnSpec) -> str:
    if isinstance(source, str | PathLike):
        return sql.without_password(fspath(source))
    return f"the {wanted.kind.name} frame"


@contextmanager
def opened(source: Any, wanted: ColumnSpec, part: str | None = None, query: str | None = None) -> Iterator[RawTable]:
    """Whatever goes wrong while the table is read becomes an InputError that names the source."""
    try:
        with ExitStack() as stack:
            yield _table(source, wanted, part, query, stack)
        return
    except InputError as error:
        problem = str(error)
    except UnicodeError:
        problem = f"it is not text in {wanted.encoding or 'UTF-8, UTF-16 or Windows-1252'}. Name its --encoding."
    except (OSError, *_DAMAGE) as error:
        if reason := getattr(error, "strerror", None):
            problem = f"{reason.lower()}. Check the path."
        else:
            detail = str(error).partition("\n")[0]
            problem = f"it is damaged or cut short ({detail!r:.120}). Download or export it again."
    raise InputError(f"Cannot read {label_of(source, wanted)}: {problem}")


def file_of(source: str | PathLike[str]) -> Path | None:
    """The file that a source is read from, unless that is a server."""
    address, _ = _split(fspath(source))
    return sql.file_of(address) if sql.is_url(address) else Path(address).expanduser()


def _split(source: str) -> tuple[str, str | None]:
    """The path or URL, and the part of it that is named after a #."""
    whole, mark, part = source.rpartition("#")
    if sql.is_url(source):
        is_part = re.fullmatch(r"[\w. -]+", part) is not None  # a password may hold a # too
    else:
        is_part = not Path(source).expanduser().exists() and Path(whole).expanduser().is_file()
    return (whole, part) if mark and is_part else (source, None)


def _table(source: Any, wanted: ColumnSpec, part: str | None, query: str | None, stack: ExitStack) -> RawTable:
    if not isinstance(source, str | PathLike):
        frame = as_polars(source)
        return _named("data frame", frame.columns, frame.iter_slices(_BATCH_ROWS), wanted, first_row=0)
    address, named = _split(fspath(source))
    part = part or named
    if sql.is_url(address):
        return _named("database", *stack.enter_context(sql.selecting(address, part, query, wanted.kind)), wanted)
    path = Path(address).expanduser()
    file = stack.enter_context(path.open("rb"))
    start = file.peek(16)
    if start.startswith(b"SQLite format 3"):
        return _named(
            "database", *stack.enter_context(sql.selecting(f"sqlite:///{path}", part, query, wanted.kind)), wanted
        )
    if query is not None:
        raise InputError("it is not a database, so it takes no --query. Leave that out.")
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return _sheet(path, part, wanted)
    if start.startswith((b"PK\3\4", b"PK\5\6")):
        archive = stack.enter_context(ZipFile(file))
        if spreadsheets.is_workbook(archive):
            spreadsheets.check_size(archive)
            return _sheet(path, part, wanted)
        return _unpacked(chunks_of(stack.enter_context(_member(archive, part, wanted)), file), wanted)
    if part is not None:
        raise InputError(f"it holds a single table, so there is no {part!r} to choose. Leave that out.")
    if start.startswith(b"PAR1") and file.seekable():
        return _parquet(path, path.stat().st_size, wanted)
    return _unpacked(chunks_of(file, file), wanted)


def as_polars(source: Any) -> pl.DataFrame:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame):
        if any(name is not None and name not in source.columns for name in source.index.names):
            source = source.reset_index()
        if not source.columns.is_unique:
            raise InputError("two of its columns have one name. Rename or remove one.")
        return pl.DataFrame([_from_pandas(column).alias(str(name)) for name, column in source.items()])
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source if isinstance(source, pl.DataFrame) else source.collect()
    if hasattr(source, "__arrow_c_stream__"):
        return pl.DataFrame(source)
    if isinstance(source, dict) or (isinstance(source, list) and all(isinstance(row, dict) for row in source)):
        return pl.DataFrame(source, strict=False, infer_schema_length=None)
    raise InputError(f"it is of type {type(source).__name__}. Give a path, a database URL or a data frame.")


def _from_pandas(column: Any) -> pl.Series:
    """Unlike polars' own conversion, this needs no pyarrow and takes columns of mixed types."""
    if getattr(column.dtype, "tz", None):
        return _from_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if (values := column.to_numpy()).dtype.kind in "biuf" and values.dtype == column.dtype:
        return pl.Series(values, nan_to_null=True)
    if column.dtype.kind == "f":
        return _from_pandas(column.astype(float))
    return pl.Series(column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String)


def _named(
    form: str, names: list[str], frames: Iterable[pl.DataFrame], wanted: ColumnSpec, first_row: int = 1
) -> RawTable:
    header = wanted.among(names)
    return RawTable(form, header, _by_role(frames, header, first_row))


def _by_role(frames: Iterable[pl.DataFrame], header: Header, line: int) -> Iterator[pl.DataFrame]:
    for frame in frames:
        columns = [frame.to_series(number).alias(role) for role, number in header.roles.items()]
        yield pl.DataFrame(columns).with_row_index("line", line)
        line += len(frame)


def _sheet(path: Path, part: str | None, wanted: ColumnSpec) -> RawTable:
    sheet, header, cells = spreadsheets.read_workbook(path, part, wanted)
    return RawTable(f"sheet {sheet!r}", header, _by_role([cells] if len(cells) else [], header, header.first_row + 1))


def _member(archive: ZipFile, part: str | None, wanted: ColumnSpec) -> Any:
    clutter = r"(?i)/$|(^|/)(\.|__MACOSX)|read_?me|licen[cs]e|\.pdf$"
    names = [name for name in archive.namelist() if not re.search(clutter, name)]
    member = archive.getinfo(choose_part(names, part, wanted.kind, "file"))
    check_growth(member.file_size, member.compress_size)
    try:
        return archive.open(member)
    except RuntimeError:
        raise InputError("it is locked with a password, or packed by an unusual method. Unpack it first.") from None


def _parquet(content: Path | bytes, size: int, wanted: ColumnSpec) -> RawTable:
    rows = pl.scan_parquet(content, glob=False, hive_partitioning=False)
    header = wanted.among(rows.collect_schema().names())
    check_growth(8 * rows.select(pl.len()).collect().item(), size)
    used = rows.select(pl.nth(number).alias(role) for role, number in header.roles.items())
    return RawTable("Parquet", header, used.with_row_index("line", 1).collect_batches(chunk_size=_BATCH_ROWS))


def _unpacked(chunks: Iterator[bytes], wanted: ColumnSpec) -> RawTable:
    first = next(chunks, b"")
    if first.startswith(b"PAR1"):
        content = b"".join(chain([first], chunks))
        return _parquet(content, len(content), wanted)
    if first.startswith(b"PK\3\4") or first[257:263] in (b"ustar\0", b"ustar "):
        raise InputError("it is a tar archive, or an archive inside another. Unpack it first.")
    lines = Lines(chain([first], chunks), wanted.encoding)
    blocks = iter(lines)
    first = next(blocks, b"")
    if re.match(rb'\s*\[\s*\{\s*"', first):
        return _json_lines(_one_object_a_line(b"".join(chain([first], blocks))), iter(()), wanted)._replace(unit="row")
    if re.match(rb'\s*\{\s*"', first):
        return _json_lines(first, blocks, wanted)._replace(lines=lines)
    separator, header, batches = read_delimited(chain([first], blocks), wanted)
    return RawTable(f"{separator}-separated text", header, batches, "line", lines)


def _one_object_a_line(array: bytes) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in _json(array, 1)).encode()


def _json(text: bytes, line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(f"line {line:,} is not JSON. Mend it; JSON Lines has one whole object a line.") from None


def _objects(block: bytes, first_line: int) -> Iterator[Any]:
    return (_json(text.strip(), line) for line, text in enumerate(io.BytesIO(block), first_line) if text.strip())


def _json_lines(first: bytes, blocks: Iterator[bytes], wanted: ColumnSpec) -> RawTable:
    """The keys are those of the first block."""
    header = wanted.among(list({key: None for row in _objects(first, 1) if isinstance(row, dict) for key in row}))
    keys = {role: header.names[number] for role, number in header.roles.items()}

    def batches() -> Iterator[pl.DataFrame]:
        line = 1
        for block in chain([first], blocks):
            texts = pl.Series(block[:-1].split(b"\n"), dtype=pl.Binary).cast(pl.String)
            numbers = (texts.str.strip_chars() != "").arg_true() + line
            try:
                rows = pl.read_ndjson(b"\n" + block, schema=dict.fromkeys(keys.values(), pl.String))
            except pl.exceptions.PolarsError:
                list(_objects(block, line))  # names the line
                raise
            yield rows.select(line=numbers, **{role: rows[key] for role, key in keys.items()})
            line += len(texts)

    return RawTable("JSON", header, batches(), "line")
