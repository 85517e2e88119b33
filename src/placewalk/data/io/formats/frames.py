"""Reads tables that are already in memory: polars, pandas and Arrow frames, and Python's lists and dictionaries."""

import sys
from typing import Any

import polars as pl

from placewalk.data.io.geometry import check_reference_system
from placewalk.data.io.headers import ColumnSpec
from placewalk.data.io.nested import parsed, text_of
from placewalk.data.io.tables import RawTable, table_of
from placewalk.errors import InputError

BATCH_ROWS = 250_000


def read_frame(source: Any, spec: ColumnSpec) -> RawTable:
    """Returns the table of a data frame. Its rows are numbered from 0."""
    frame = _as_polars(source)
    check_geoarrow(frame.schema)
    return table_of("data frame", frame.columns, frame.iter_slices(BATCH_ROWS), spec, first_line=0)


def check_geoarrow(schema: pl.Schema) -> None:
    """Refuses a GeoArrow column whose reference system is projected."""
    for dtype in schema.values():
        if isinstance(dtype, pl.BaseExtension) and isinstance(metadata := parsed(dtype.ext_metadata() or ""), dict):
            check_reference_system(metadata.get("crs"))


def _as_polars(source: Any) -> pl.DataFrame:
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
    if isinstance(source, dict) and source.get("type") == "FeatureCollection":
        check_reference_system(source.get("crs"))
        source = source.get("features")
    if isinstance(source, dict):
        columns = {
            name: list(map(_flat, cells)) if isinstance(cells, list) else cells for name, cells in source.items()
        }
        return pl.DataFrame(columns, strict=False)
    if isinstance(source, list) and all(isinstance(row, dict) for row in source):
        rows = [{name: _flat(cell) for name, cell in row.items()} for row in source]
        return pl.DataFrame(rows, strict=False, infer_schema_length=None)
    raise InputError(f"it is of type {type(source).__name__}. Give a path, a database URL or a data frame.")


def _flat(cell: Any) -> Any:
    """Nested values become JSON, since polars needs those of one column to have one shape."""
    return text_of(cell) if isinstance(cell, dict | list | tuple) or hasattr(cell, "wkt") else cell


def _from_pandas(column: Any) -> pl.Series:
    """Unlike polars' own conversion, this needs no pyarrow and takes columns of mixed types."""
    if crs := getattr(column.array, "crs", None):  # GeoPandas keeps it there.
        check_reference_system(crs.to_json_dict())
    if getattr(column.dtype, "tz", None):
        return _from_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if (values := column.to_numpy()).dtype.kind in "biuf" and values.dtype == column.dtype:
        return pl.Series(values, nan_to_null=True)
    if column.dtype.kind == "f":
        return _from_pandas(column.astype(float))
    if column.dtype in (object, "geometry"):
        column = column.astype(object).map(text_of, na_action="ignore")
    return pl.Series(column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String)
