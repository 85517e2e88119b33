"""Reads Parquet and GeoParquet: one file, or a folder of parts as Overture and Foursquare publish them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from pathlib import Path

import polars as pl

from placewalk.data.io.compression import check_growth
from placewalk.data.io.formats.frames import BATCH_ROWS, check_geoarrow
from placewalk.data.io.geometry import check_reference_system
from placewalk.data.io.headers import ColumnSpec, Header
from placewalk.data.io.nested import Column, fields_of, parsed, stored
from placewalk.data.io.schemas import VENUES
from placewalk.data.io.tables import RawTable, by_role, header_from, needed_columns

_HEAD_ROWS = 1000
_LONG_CELL_BYTES = 1024

Area = tuple[float, float, float, float]  # South, west, north, east.


def parts_in(folder: Path) -> list[Path]:
    """Returns the Parquet files in a folder and its subfolders."""
    return sorted(path for path in folder.rglob("*.*parquet") if path.is_file() and not path.name.startswith("."))


def read_parquet(content: list[Path] | bytes, spec: ColumnSpec, area: Area | None = None) -> RawTable:
    """Returns the table. Of a venue table, rows that lie outside `area` may be passed over without being decoded."""
    rows = pl.scan_parquet(content, glob=False, hive_partitioning=False)
    schema = rows.collect_schema()
    size = len(content) if isinstance(content, bytes) else sum(path.stat().st_size for path in content)
    check_growth(8 * rows.select(pl.len()).collect().item(), size)
    rows = rows.select(pl.nth(number).alias(str(number)) for number in range(len(schema)))
    [head] = _within_limit([rows.head(_HEAD_ROWS).collect()], size)
    header = header_from(head, schema.names(), spec)
    needed = needed_columns(header, spec)
    _check_reference_systems(content, pl.Schema({name: schema[name] for name in _names(schema, needed)}))

    rows, outside = rows.with_row_index("line", 1), None
    if area and spec.schema is VENUES and (bounds := _bounds(rows, header)):
        is_outside = _is_outside(area, *bounds)
        ids = {role: _cells(column) for role, column in header.roles.items() if role.partition(".")[0] == "venue"}
        if all(_dtype(rows, header.roles[role]) is not None for role in ids):
            outside = rows.filter(is_outside).select(**ids)
            rows = rows.filter(~is_outside | pl.any_horizontal(each.is_null() for each in bounds))
    frames = rows.select("line", *needed).collect_batches(chunk_size=BATCH_ROWS)
    return RawTable("Parquet", header, by_role(_within_limit(frames, size), header, spec), outside=outside)


def _within_limit(frames: Iterable[pl.DataFrame], file_bytes: int) -> Iterator[pl.DataFrame]:
    """Yields the frames while they keep to the limit of growth. Parquet stores a long cell once for all its rows."""
    unpacked_bytes = 0
    for frame in frames:
        unpacked_bytes += sum(map(_long_cell_bytes, frame))
        check_growth(unpacked_bytes, file_bytes)
        yield frame


def _long_cell_bytes(cells: pl.Series) -> int:
    cells = stored(cells)
    if cells.dtype == pl.Struct:
        return sum(map(_long_cell_bytes, fields_of(cells)))
    if cells.dtype == pl.List:
        return _long_cell_bytes(cells.explode())
    if cells.dtype not in (pl.String, pl.Binary):
        return 0
    sizes = cells.cast(pl.Binary).bin.size()
    return int(sizes.filter(sizes > _LONG_CELL_BYTES).cast(pl.Int64).sum())


def _names(schema: pl.Schema, numbers: Sequence[str]) -> list[str]:
    return [schema.names()[int(number)] for number in numbers]


def _check_reference_systems(content: list[Path] | bytes, used: pl.Schema) -> None:
    check_geoarrow(used)
    metadata = pl.read_parquet_metadata(content if isinstance(content, bytes) else content[0])
    geo = parsed(metadata.get("geo", ""))
    if isinstance(geo, dict) and isinstance(columns := geo.get("columns"), dict):
        for name in used.keys() & columns.keys():
            check_reference_system(columns[name].get("crs") if isinstance(columns[name], dict) else None)


def _cells(column: Column) -> pl.Expr:
    return reduce(lambda parent, key: parent.struct.field(key), column.path[1:], pl.col(column.path[0]))


def _dtype(rows: pl.LazyFrame, column: Column) -> pl.DataType | None:
    """Returns a column's type, or None if it lies within JSON text or a map."""
    dtype = rows.collect_schema()[column.path[0]]
    for key in column.path[1:]:
        if not isinstance(dtype, pl.Struct):
            return None
        dtype = dtype.to_schema()[key]  # type: ignore[assignment]
    return dtype


def _bounds(rows: pl.LazyFrame, header: Header) -> list[pl.Expr]:
    """Returns each row's south, west, north and east, if the file has them as numbers."""
    by_name = {column.name: column for column in header.columns}
    point = [header.roles.get(axis) for axis in ("lat", "lon")] * 2
    box = [by_name.get(f"bbox.{edge}") for edge in ("ymin", "xmin", "ymax", "xmax")]
    columns = point if "lat" in header.roles else box
    numbers = [column for column in columns if column and _dtype(rows, column) in (pl.Float64, pl.Float32)]
    return list(map(_cells, numbers)) if len(numbers) == 4 else []


def _is_outside(area: Area, south: pl.Expr, west: pl.Expr, north: pl.Expr, east: pl.Expr) -> pl.Expr:
    """A row with an impossible position is not outside, since it is reported and may be placed by its check-ins."""
    area_south, area_west, area_north, area_east = area
    too_west, too_east = east < area_west, west > area_east
    beside = too_west | too_east if area_west <= area_east else too_west & too_east
    is_possible = south.is_between(-90, 90) & west.is_between(-180, 180) & ((south != 0) | (west != 0))
    return ((north < area_south) | (south > area_north) | beside) & is_possible
