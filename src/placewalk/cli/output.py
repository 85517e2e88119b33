"""Prints results as tables, JSON, CSV and GeoJSON. Users' text stays text in each."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from placewalk.errors import InputError
from placewalk.terminal import aligned

if TYPE_CHECKING:
    import polars as pl


class Format(StrEnum):
    """Names the forms in which a result can be printed."""

    table = "table"
    json = "json"
    csv = "csv"
    geojson = "geojson"


PlainFormatOption = Annotated[Literal["table", "json"], typer.Option("--format", help="How to print the result.")]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]


def show(frame: "pl.DataFrame", format: Format | str = Format.table) -> None:
    """Prints a table to standard output. All forms but the one for people are in UTF-8."""
    from placewalk.data.io.export import as_text

    if format == Format.table:
        numbers = {i for i, dtype in enumerate(frame.dtypes) if dtype.is_numeric()}
        rows = [list(map(_cell, frame.columns, row)) for row in frame.iter_rows()]
        print(*aligned([frame.columns, *rows], numbers), sep="\n")
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write("".join(as_text([frame], format)).encode())


def check_output(out: Path, *inputs: Path | str | None) -> None:
    """Refuses, before the work starts, an output that could not be written or that would replace an input."""
    from placewalk.data.io.sources import file_of

    for file in map(file_of, filter(None, inputs)):
        if file and out.exists() and file.exists() and out.samefile(file):
            raise InputError(f"{out} is one of the inputs, and would be overwritten. Choose another --out.")
    if out.is_dir() or not out.resolve().parent.is_dir():
        raise InputError(f"Cannot write {out}. Name a file in a folder that exists.")


def _cell(column: str, value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if column.endswith("_m"):
        return f"{value:,.0f}"
    return f"{value:.5f}" if column in ("lat", "lon") else f"{value:.4g}"
