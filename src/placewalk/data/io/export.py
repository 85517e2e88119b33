"""Writes tables to files, in parts, so that they may be larger than memory."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from placewalk.atomic import replacing
from placewalk.errors import InputError

FILE_FORMATS = ("csv", "tsv", "json", "jsonl", "geojson", "parquet")
_ID_COLUMNS = ("user", "venue", "id", "at", "friend")
# Text that begins so is guarded with an apostrophe, which reading takes off. Its own apostrophes then survive.
FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_PLAIN_ID = r"^[+\-@][\w.\-]*$"  # An id such as -5 can call nothing, and programs need it unchanged.


def format_of(path: str | PathLike[str]) -> str:
    """Returns the format that a file's name ends in."""
    if (ending := Path(path).suffix.lower().lstrip(".")) not in FILE_FORMATS:
        raise InputError(f"Cannot tell which format to write to {path}. End its name in .{', .'.join(FILE_FORMATS)}.")
    return ending


def write_parts(parts: Iterable[pl.DataFrame], path: str | PathLike[str]) -> None:
    """Writes one or more parts of a table as one file, all or nothing, in the format that its name ends in."""
    format = format_of(path)
    with replacing(path) as draft:
        if format != "parquet":
            with draft.open("w", encoding="utf-8", newline="") as file:
                file.writelines(as_text(parts, format))
            return
        with TemporaryDirectory(dir=draft.parent) as folder:
            pieces: list[Path] = []
            for part in parts:
                pieces.append(Path(folder, f"{len(pieces)}.arrow"))
                part.write_ipc(pieces[-1], compression="lz4")
            pl.scan_ipc(pieces, glob=False).sink_parquet(draft)


def as_text(parts: Iterable[pl.DataFrame], format: str) -> Iterator[str]:
    """Yields the parts of a table as pieces of one CSV, TSV, JSON, JSON Lines or GeoJSON text."""
    if format in ("csv", "tsv"):
        for number, part in enumerate(parts):
            yield spreadsheet_safe(part).write_csv(
                separator="," if format == "csv" else "\t", include_header=not number
            )
    elif format == "jsonl":
        yield from (part.write_ndjson() for part in parts)
    else:
        yield '{"type":"FeatureCollection","features":[' if format == "geojson" else "["
        for number, part in enumerate(filter(len, parts)):
            yield "," * bool(number) + (features(part) if format == "geojson" else part).write_json()[1:-1]
        yield "]}\n" if format == "geojson" else "]\n"


def spreadsheet_safe(table: pl.DataFrame) -> pl.DataFrame:
    """Puts an apostrophe before text that a spreadsheet would run as a formula.

    >>> spreadsheet_safe(pl.DataFrame({"venue": ["-5", "=1+1"], "name": ["=A1", "Café"]})).rows()
    [('-5', "'=A1"), ("'=1+1", 'Café')]
    """

    def guarded(name: str) -> pl.Expr:
        text = pl.col(name)
        is_formula = text.str.contains(f"^{FORMULA}") & ~(text.str.contains(_PLAIN_ID) & (name in _ID_COLUMNS))
        return pl.when(is_formula).then("'" + text).otherwise(text).alias(name)

    return table.with_columns(guarded(name) for name, dtype in table.schema.items() if dtype == pl.String)


def features(table: pl.DataFrame) -> pl.DataFrame:
    """Returns a GeoJSON feature for each row: a point, with the other columns as its properties."""
    if not {"lat", "lon"} <= set(table.columns):
        raise InputError("This result has no positions, so it cannot be GeoJSON. Choose table, json or csv.")
    point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat"))
    return table.select(type=pl.lit("Feature"), geometry=point, properties=pl.struct(pl.exclude("lat", "lon")))
