"""Positions that are written in one column: WKT, WKB, PostGIS's and GeoPackage's forms of them, GeoJSON, or a pair."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from placewalk.data.io.nested import MAX_DEPTH, TOO_DEEP, as_text, parsed
from placewalk.errors import InputError

_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_FORMS = {
    "wkt": r"(?i)^\s*(?:SRID=\d+;\s*)?(?:MULTI)?(?:POINT|LINESTRING|POLYGON|GEOMETRYCOLLECTION)\s*[ZM]*\s*(?:\(|EMPTY)",
    "hex": r"(?i)^(?:\\x|0x)?(?:01[0-9a-f]{3}[0-37b]00[02468ace]0|00[02468ace]000[0-9a-f]{4}|475000)[0-9a-f]{8,}$",
    "geojson": r"""(?s)^\s*\{.*["'](?:(?:coordinates|geometries)["']\s*:|(?:Multi)?(?:Polygon|LineString)["'])""",
    "object": r"""(?s)^\s*\{.*["']_?lat(?:itude)?["']\s*:""",
}
_PAIR = (
    rf"(?i)^\s*(?:geo:|[(\[{{])?[\s\"']*(?P<first>{_NUMBER})[\s°\"']*(?P<first_side>[NSEW])?(?:\s*[,;]\s*|\s+)"
    rf"[\"']?(?P<second>{_NUMBER})[\s°\"']*(?P<second_side>[NSEW])?(?:\s*,\s*{_NUMBER})?\s*(?:[)\]}}]|;u=.*)?\s*$"
)
_LONGEST_PAIR = 100
_OBJECT_KEYS = "lat|latitude", "lon|lng|long|longitude"

# Degrees in these EPSG systems lie within a few hundred metres of WGS 84's, and mostly within one. 0 is "not stated".
_GEOGRAPHIC = {0, 6318, 6668, 6706, 7844, *range(4000, 5000)} - {*range(4399, 4463), 4647, 4839}

_LARGE_CELL = 8192  # A shorter cell cannot be nested deeply enough to overflow the stack of GEOS.
_MAX_COLLECTIONS = 1000
_COLLECTION_TYPES = [kind + dimensions for kind in range(4, 13) for dimensions in (0, 1000, 2000, 3000)]
_COLLECTION_HEADER = {
    1: re.compile(b"|".join(b"\1" + re.escape(kind.to_bytes(2, "little")) for kind in _COLLECTION_TYPES)),
    0: re.compile(b"|".join(b"\0..\0?" + re.escape(kind.to_bytes(2, "big")) for kind in _COLLECTION_TYPES), re.DOTALL),
}

_LAT, _LON = pl.col("lat"), pl.col("lon")
# These two hold of positions that make more sense with latitude and longitude the other way round.
IMPOSSIBLE_LATITUDE = _LAT.abs().is_between(90, 180, closed="right") & (_LON.abs() <= 90)
ANTARCTIC = _LAT.is_between(-88, -66) & _LON.is_between(-45, 60)  # The eastern Americas end up there.


def are_geometries(sample: Sequence[str]) -> bool:
    """Returns whether most of some cells are geometries."""
    patterns = [_FORMS[form] for form in ("wkt", "hex", "geojson")]
    found = sum(len(cell) > 9 and any(re.match(pattern, cell) for pattern in patterns) for cell in sample)
    return 2 * found > len(sample)


def are_positions(sample: Sequence[str]) -> bool:
    """Returns whether most of some cells are positions in any form.

    >>> are_positions(["40.7, -73.9"]), are_positions(["POINT (1 2)"]), are_positions(["12 34", "Soho"])
    (True, True, False)
    """
    pairs = sum("." in cell and len(cell) < _LONGEST_PAIR and bool(re.match(_PAIR, cell)) for cell in sample)
    found = pairs + sum(bool(re.match(_FORMS["object"], cell)) for cell in sample)
    return 2 * found > len(sample) or are_geometries(sample)


def are_surely_positions(sample: Sequence[str]) -> bool:
    """Returns whether some cells are geometries, or pairs so precise that no other kind of column would hold them."""
    is_precise = all(len(re.findall(r"\d\.\d{3}", cell)) >= 2 for cell in sample)
    return are_geometries(sample) or (is_precise and are_positions(sample))


def seem_swapped(sample: Sequence[str]) -> bool:
    """Returns whether some pairs are evidently in the other order than `positions` takes them to be."""
    return bool(
        positions(pl.Series(sample)).select((IMPOSSIBLE_LATITUDE.mean() > 0.1) | (ANTARCTIC.mean() > 0.9)).item()
    )


def positions(cells: pl.Series, order: str | None = None) -> pl.DataFrame:
    """Returns `lat` and `lon`: null where a cell is empty, and NaN where it is unreadable.

    A line or polygon lies at a point of its own. Unless `order` is "latlon" or "lonlat", geometries and lists in square
    brackets have the longitude first, as in GeoJSON, and other pairs have the latitude first.

    >>> positions(pl.Series(["POINT (-73.9 40.7)", "40.7° N, 73.9° W", "[-73.9, 40.7]", None])).rows()
    [(40.7, -73.9), (40.7, -73.9), (40.7, -73.9), (None, None)]
    """
    found = np.full((len(cells), 2), np.nan)
    if cells.dtype == pl.Binary:
        found, is_empty = _points(_from_wkb(cells), order), cells.is_null()
    else:
        cells = as_text(cells).str.strip_chars()
        is_empty = cells.fill_null("").str.contains(r"(?i)^(|null|none|nan?|n/a|\\n|\[\]|\{\}|\w+ empty)$")
        unread = ~is_empty
        for form, pattern in (_FORMS | {"pair": _PAIR}).items():
            if unread.any() and (is_form := unread & cells.str.contains(pattern)).any():
                found[is_form.to_numpy()] = _read(form, cells.filter(is_form), order)
                unread &= ~is_form
    frame = pl.DataFrame(found, ["lat", "lon"], orient="row")
    return frame.select(pl.when(~is_empty).then(pl.col("lat", "lon")))


def _read(form: str, cells: pl.Series, order: str | None) -> np.ndarray:
    import shapely  # It is slow to import, and most files have no geometries.

    if form == "pair":
        return _pairs(cells, order)
    if form == "object":
        members = (cells.str.extract(rf"""["']_?(?:{key})["']\s*:\s*["']?({_NUMBER})""") for key in _OBJECT_KEYS)
        return np.column_stack([each.cast(pl.Float64) for each in members])
    if form == "hex":
        return _points(_from_wkb(cells.str.replace(r"^(\\|0)[xX]", "").str.decode("hex", strict=False)), order)
    _check_brackets(cells)
    for name in cells.str.extract(r"(?i)(?:^SRID=|EPSG:+)(\d+)").drop_nulls().unique():
        check_reference_system(name)
    if form == "wkt":
        return _points(shapely.from_wkt(cells.str.replace(r"^\w+=\d+;", "").to_numpy(), on_invalid="ignore"), order)
    as_json = cells.str.replace_many({"'": '"', "(": "[", ")": "]"})
    as_json = as_json.str.replace_all(f'"({_NUMBER})"', "$1")  # Some exporters put the degrees in quotes.
    return _points(shapely.from_geojson(as_json.to_numpy(), on_invalid="ignore"), order)


def _pairs(cells: pl.Series, order: str | None) -> np.ndarray:
    def signed(number: str) -> pl.Expr:
        degrees = pl.col(number).cast(pl.Float64, strict=False)
        return pl.when(pl.col(f"{number}_side").str.contains("[SWsw]")).then(-degrees.abs()).otherwise(degrees)

    lon_first = pl.lit(order == "lonlat") if order else pl.lit(cells.str.starts_with("["))
    lon_first = pl.col("first_side").str.contains("[EWew]").fill_null(lon_first)
    first, second = signed("first"), signed("second")
    parts = cells.str.extract_groups(_PAIR).struct.unnest()
    lat = pl.when(lon_first).then(second).otherwise(first)
    lon = pl.when(lon_first).then(first).otherwise(second)
    return parts.select(lat=lat, lon=lon).to_numpy()


def _from_wkb(cells: pl.Series) -> np.ndarray:
    import shapely

    if cells.bin.starts_with(b"GP").any():
        cells = pl.Series([cell and _without_geopackage_header(cell) for cell in cells], dtype=pl.Binary)
    for cell in cells.filter(cells.bin.size() > _LARGE_CELL):
        if len(_COLLECTION_HEADER[bool(cell[0])].findall(cell)) > _MAX_COLLECTIONS:
            raise InputError(TOO_DEEP)
    shapes = shapely.from_wkb(cells.to_numpy(), on_invalid="ignore")
    for srid in np.unique(shapely.get_srid(shapes)):
        check_reference_system(max(srid, 0))
    return shapes


def _without_geopackage_header(cell: bytes) -> bytes:
    """The header holds flags, the reference system and a bounding box, whose length the flags give."""
    if not cell.startswith(b"GP") or len(cell) < 8:
        return cell
    flags = cell[3]
    check_reference_system(max(int.from_bytes(cell[4:8], "little" if flags & 1 else "big", signed=True), 0))
    box_bytes = {1: 32, 2: 48, 3: 48, 4: 64}.get(flags >> 1 & 7, 0)
    return cell[8 + box_bytes :]


def _check_brackets(cells: pl.Series) -> None:
    large = cells.filter(cells.str.len_bytes() > _LARGE_CELL)
    for brackets in large.str.replace_all(r'"(?:[^"\\]|\\.)*"|[^()\[\]{}"]+|"', ""):
        if max(accumulate(1 if bracket in "([{" else -1 for bracket in brackets), default=0) > MAX_DEPTH:
            raise InputError(TOO_DEEP)


def _points(shapes: np.ndarray, order: str | None) -> np.ndarray:
    """Returns the latitude and longitude of a point in each shape. A polygon's centre might lie outside it."""
    import shapely

    with np.errstate(invalid="ignore"):
        is_extended = shapely.get_type_id(shapes) > shapely.GeometryType.POINT
        try:
            shapes[is_extended] = shapely.point_on_surface(shapes[is_extended])
        except shapely.errors.GEOSException as error:
            raise InputError(f"one of its shapes has no point inside it ({error}). Export points.") from None
        x_and_y = shapely.bounds(shapes)[:, :2]
    return x_and_y if order == "latlon" else x_and_y[:, ::-1]


def check_reference_system(system: Any) -> None:
    """Refuses positions that are not in degrees. The system is an EPSG code, a name that ends in one, or PROJJSON."""
    if isinstance(system, str) and system.startswith("{"):
        system = parsed(system)
    if isinstance(system, dict) and "type" in system and "name" in system:
        if "Projected" not in f"{system['type']}{system.get('source_crs')}{system.get('components')}":
            return
        code = system["id"] if isinstance(system.get("id"), dict) else {}
        name = f"{system['name']!s:.60}" + (f" ({code.get('authority')}:{code.get('code')})" if code else "")
    else:
        text = str(system)
        codes = re.findall(r"(?i)(?:^|EPSG\W+(?:[\d.]+[:/])?|wkid\W+|srid\W+)(\d+)\b", text)
        if "CRS84" in text or not codes or int(codes[-1]) in _GEOGRAPHIC:
            return
        name = f"EPSG:{codes[-1]}"
    raise InputError(
        f"its positions are in the reference system {name}, and not in degrees of latitude and longitude."
        " Convert them to EPSG:4326, as with ST_Transform, to_crs or ogr2ogr -t_srs."
    )
