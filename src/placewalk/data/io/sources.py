"""Opens any source of a table, whose format is known by its content."""

import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from os import PathLike, fspath
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import polars as pl

from placewalk.data.io.compression import Utf8Text, check_growth, choose_part, chunks_of, whole_lines
from placewalk.data.io.formats import spreadsheets, sql
from placewalk.data.io.formats.delimited import read_delimited
from placewalk.data.io.formats.frames import read_frame
from placewalk.data.io.formats.json_rows import is_json, read_json
from placewalk.data.io.formats.parquet import Area, parts_in, read_parquet
from placewalk.data.io.headers import ColumnSpec
from placewalk.data.io.nested import TOO_DEEP
from placewalk.data.io.tables import RawTable, table_of
from placewalk.errors import InputError

_DAMAGE = (EOFError, BadZipFile, zlib.error, lzma.LZMAError, pl.exceptions.PolarsError, pl.exceptions.PanicException)
# People bring these formats too. Saying what they are is more use than saying that they are not text.
_UNREAD_FORMATS = {
    rb"\0\0\x27\x0a": "a shapefile",
    rb"fgb\x03": "FlatGeobuf",
    rb"\0\0\0.\n\tOSMHeader": "OpenStreetMap's PBF",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|kml|gpx|osm)\b": "XML (such as KML, GPX or OpenStreetMap's)",
}
_CONVERT = "which is not read. Convert it to GeoJSON or CSV, as with ogr2ogr or osmium export."


def label_of(source: Any, spec: ColumnSpec) -> str:
    """Returns what to call a source in a message or a report, with no password in it."""
    if isinstance(source, str | PathLike):
        return sql.without_password(fspath(source))
    return f"the {spec.schema.name} frame"


@contextmanager
def naming_source(source: Any, spec: ColumnSpec) -> Iterator[None]:
    """Turns whatever goes wrong while a table is read into an InputError that names the table and its source."""
    error_class = InputError
    try:
        yield
        return
    except InputError as error:
        error_class, problem = type(error), str(error)
    except UnicodeError:
        problem = f"it is not text in {spec.encoding or 'UTF-8, UTF-16 or Windows-1252'}. Name its --encoding."
    except RecursionError:
        problem = TOO_DEEP
    except (OSError, *_DAMAGE) as error:
        if reason := getattr(error, "strerror", None):
            problem = f"{reason.lower()}. Check the path."
        else:
            detail = str(error).partition("\n")[0]
            problem = f"it is damaged or cut short ({detail!r:.120}). Download or export it again."
    table = f"the {spec.schema.title} in " if isinstance(source, str | PathLike) else ""
    raise error_class(f"Cannot read {table}{label_of(source, spec)}: {problem}")


@contextmanager
def opened(source: Any, spec: ColumnSpec) -> Iterator[RawTable]:
    """Yields the table of a source, and names the source in any error that is raised meanwhile."""
    with naming_source(source, spec), ExitStack() as stack:
        yield open_table(source, spec, stack)


def file_of(source: str | PathLike[str]) -> Path | None:
    """Returns the file that a source is read from, or None if it is read from a server."""
    address, _ = _split(fspath(source))
    return sql.file_of(address) if sql.is_url(address) else Path(address).expanduser()


def _split(source: str) -> tuple[str, str | None]:
    """Returns the path or URL, and the part of it that is named after a #."""
    whole, mark, part = source.rpartition("#")
    if sql.is_url(source):
        is_part = re.fullmatch(r"[\w. -]+", part) is not None  # A password may hold a # too.
    else:
        is_part = not Path(source).expanduser().exists() and Path(whole).expanduser().is_file()
    return (whole, part) if mark and is_part else (source, None)


def open_table(
    source: Any,
    spec: ColumnSpec,
    stack: ExitStack,
    part: str | None = None,
    query: str | None = None,
    area: Area | None = None,
) -> RawTable:
    """Returns the table of a path, a database URL or a data frame. It can be read until `stack` is closed."""
    if not isinstance(source, str | PathLike):
        return read_frame(source, spec)
    address, named = _split(fspath(source))
    part = part or named

    def from_database(url: str) -> RawTable:
        names, frames = stack.enter_context(sql.selecting(url, part, query, spec.schema))
        return table_of("database", names, frames, spec)

    if sql.is_url(address):
        return from_database(address)
    path = Path(address).expanduser()
    if path.is_dir() and query is None and (parts := parts_in(path)):
        return read_parquet(parts, spec, area)
    file = stack.enter_context(path.open("rb"))
    start = file.peek(16)
    if start.startswith(b"SQLite format 3"):
        return from_database(f"sqlite:///{path}")
    if query is not None:
        raise InputError("it is not a database, so it takes no --query. Leave that out.")
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return spreadsheets.read_workbook(path, part, spec)
    if start.startswith((b"PK\3\4", b"PK\5\6")):
        archive = stack.enter_context(ZipFile(file))
        if spreadsheets.is_workbook(archive):
            spreadsheets.check_size(archive)
            return spreadsheets.read_workbook(path, part, spec)
        member = stack.enter_context(_member(archive, part, spec))
        return _from_chunks(chunks_of(member, file), None, spec)
    if start.startswith(b"PAR1") and file.seekable():
        _check_no_part(part)
        return read_parquet([path], spec, area)
    return _from_chunks(chunks_of(file, file), part, spec)


def _check_no_part(part: str | None) -> None:
    if part is not None:
        raise InputError(f"it holds a single table, so there is no {part!r} to choose. Leave that out.")


def _member(archive: ZipFile, part: str | None, spec: ColumnSpec) -> Any:
    clutter = r"(?i)/$|(^|/)(\.|__MACOSX)|read_?me|licen[cs]e|\.(pdf|dbf|shx|prj|cpg)$"
    names = [name for name in archive.namelist() if not re.search(clutter, name)]
    member = archive.getinfo(choose_part(names, part, spec.schema, "file"))
    check_growth(member.file_size, member.compress_size)
    try:
        return archive.open(member)
    except RuntimeError:
        raise InputError("it is locked with a password, or packed by an unusual method. Unpack it first.") from None


def _from_chunks(chunks: Iterator[bytes], part: str | None, spec: ColumnSpec) -> RawTable:
    first = next(chunks, b"")
    if first.startswith(b"PAR1"):
        _check_no_part(part)
        return read_parquet(b"".join(chain([first], chunks)), spec)
    if first.startswith(b"PK\3\4") or first[257:263] in (b"ustar\0", b"ustar "):
        raise InputError("it is a tar archive, or an archive inside another. Unpack it first.")
    for magic, name in _UNREAD_FORMATS.items():
        if re.match(magic, first, re.DOTALL):
            raise InputError(f"it is {name}, {_CONVERT}")
    text = Utf8Text(chain([first], chunks), spec.encoding)
    decoded = iter(text)
    first = next(decoded, b"")
    if is_json(first):
        return read_json(chain([first], decoded), part, spec)._replace(text=text)
    _check_no_part(part)
    return read_delimited(whole_lines(chain([first], decoded)), spec)._replace(text=text)
