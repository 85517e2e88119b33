"""Positions in one column, and the catalogues that hold them."""

import json
import sqlite3
import struct
from contextlib import closing

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
import sqlalchemy as sql

from placewalk import InputError, load
from placewalk.data.io import compression
from placewalk.data.io.export import write_parts
from placewalk.data.io.geometry import positions
from placewalk.data.loading import read
from placewalk.data.loading.queries import read_queries

from support.exports import (
    EXPECTED,
    NAMES,
    POSITIONS,
    UNPLACED,
    features,
    json_lines,
    point,
    read_file,
    venues_of,
    warnings_of,
)
from support.tables import contents, saved

PLACES = list(POSITIONS.values())
HORSESHOE = shapely.Polygon([(10, 50), (13, 50), (13, 53), (12, 53), (12, 51), (11, 51), (11, 53), (10, 53)])


def ewkb(lat, lon, srid=4326, **options):
    return shapely.to_wkb(shapely.set_srid(shapely.Point(lon, lat), srid), include_srid=True, **options)


FORMS = {
    ("geometry", "wkt"): lambda lat, lon: f"POINT ({lon} {lat})",
    ("WKT", "with height"): lambda lat, lon: f"Point Z({lon} {lat} 12)",
    ("latlng", "ewkt"): lambda lat, lon: f"SRID=4326;POINT({lon} {lat})",
    ("any_name", "multipoint"): lambda lat, lon: f"MULTIPOINT (({lon} {lat}))",
    ("geom", "ewkb"): lambda lat, lon: ewkb(lat, lon, hex=True),
    ("way", "big-endian bytea"): lambda lat, lon: "\\x" + ewkb(lat, lon, byte_order=0).hex(),
    ("location", "geojson"): lambda lat, lon: json.dumps(point(lat, lon)),
    ("location", "python's geojson"): lambda lat, lon: repr(point(lat, lon)),
    ("location", "geojson with text"): lambda lat, lon: json.dumps(point(str(lat), str(lon))),
    ("location", "object"): lambda lat, lon: json.dumps({"lng": lon, "lat": lat}),
    ("location", "pair"): lambda lat, lon: f"{lat},{lon}",
    ("Location 1", "round brackets"): lambda lat, lon: f"({lat}, {lon})",
    ("position", "postgresql's point"): lambda lat, lon: f"({lon},{lat})",
    ("coordinates", "list"): lambda lat, lon: f"[{lon}, {lat}]",
    ("coordinates", "list, evidently the other way"): lambda lat, lon: f"[{lat}, {lon}]",
    ("gps", "compass"): lambda lat, lon: f"{lat}° N, {-lon}° W",
    ("lat_lon", "spaces"): lambda lat, lon: f"{lat} {lon}",
}


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form[1])
def test_each_form_of_position(tmp_path, form):
    table = UNPLACED.with_columns(pl.Series(form[0], [FORMS[form](*place) for place in PLACES]))
    assert contents(load(saved(tmp_path, table.write_csv())))[0] == EXPECTED


@pytest.mark.parametrize("encode", [shapely.to_wkt, shapely.to_wkb, shapely.to_geojson])
def test_a_polygon_lies_at_a_point_inside_it(encode):
    assert not HORSESHOE.contains(HORSESHOE.centroid)
    lat, lon = positions(pl.Series([encode(HORSESHOE)])).row(0)
    assert HORSESHOE.contains(shapely.Point(lon, lat))


def test_where_the_order_is_not_evident_a_name_or_the_user_decides():
    def oslo(name, cell, **options):
        dataset, report = read(venues={"id": ["v"], name: [cell]}, **options)
        return venues_of(dataset, "lat"), "latlon=" in warnings_of(report)

    assert (
        oslo("coords", "59.9, 10.7") == oslo("lng_lat", "10.7, 59.9") == oslo("latLng", [59.9, 10.7]) == ([59.9], False)
    )
    assert oslo("coords", [10.7, 59.9]) == ([59.9], True)
    assert oslo("coords", [59.9, 10.7], columns={"venues.latlon": "coords"}) == ([59.9], False)


def test_x_and_y_are_taken_as_a_gis_writes_them_if_nothing_else_is_a_position():
    dataset, report = read(venues={"id": ["v"], "X": [10.7], "Y": [59.9]})
    assert (venues_of(dataset, "lat"), "'Y' is read as the latitude" in warnings_of(report)) == ([59.9], True)
    assert venues_of(load(venues={"id": ["v"], "X": [5e5], "Y": [6e6], "wkt": ["POINT (1 2)"]}), "lat") == [2]


def test_bad_positions_are_counted_or_shown():
    cells = ["POINT (1 2)"] * 4 + ["POINT (1", "POINT EMPTY", "0101000000ff"]
    report = read(venues={"id": list("abcdefg"), "geometry": cells}).account
    assert report.venues.left_out["no position"].first_lines == [4, 5, 6]
    for cell, message in [
        ("POINT (-8236000 4973000)", r"'geometry' holds 'POINT \(-8236000 4973000\)'.* projected"),
        ("POINT (35.7 139.7)", r"swapped.*'geometry' gives the latitude 139.7.*venues.latlon="),
        ("somewhere", "unused ones are 'geometry'"),
    ]:
        with pytest.raises(InputError, match=message):
            load(venues={"id": ["v"], "geometry": [cell]})


@pytest.mark.parametrize(
    "cell",
    [
        "GEOMETRYCOLLECTION(" * 50_000 + "POINT(1 2)" + ")" * 50_000,
        b"\1\7\0\0\0\1\0\0\0" * 50_000 + shapely.Point(1, 2).wkb,
        b"\0\0\0\0\7\0\0\0\1" * 50_000 + shapely.Point(1, 2).wkb,
        '{"type":"GeometryCollection","geometries":[' * 50_000 + "]}" * 50_000,
    ],
    ids=["wkt", "wkb", "big-endian wkb", "geojson"],
)
def test_a_geometry_nested_deeply_enough_to_crash_geos_is_refused(cell):
    with pytest.raises(InputError, match="nested"):
        positions(pl.Series([cell]))


GEOJSON = {
    "collection": lambda rows: json.dumps({"type": "FeatureCollection", "features": rows}),
    "indented, with a crs": lambda rows: json.dumps({"crs": crs("OGC:1.3:CRS84"), "features": rows}, indent=2),
    "lines": json_lines,
    "sequence": lambda rows: "".join(f"\x1e{json.dumps(row)}\n" for row in rows),
    "indented sequence": lambda rows: "".join(f"\x1e{json.dumps(row, indent=1)}\n" for row in rows),
    "list": json.dumps,
    "two collections": lambda rows: json_lines({"features": part} for part in (rows[:1], rows[1:])),
}


def crs(name):
    return {"type": "name", "properties": {"name": f"urn:ogc:def:crs:{name}"}}


@pytest.mark.parametrize("form", GEOJSON)
def test_each_form_of_geojson(tmp_path, form):
    dataset = read_file(tmp_path, GEOJSON[form](features())).dataset
    assert venues_of(dataset, "venue", "name", "lat", "lon") == [(v, NAMES[v], *POSITIONS[v]) for v in NAMES]


def test_geojson_of_mixed_shapes_and_one_feature_alone(tmp_path):
    rows = features()
    rows[1]["geometry"], rows[2]["geometry"] = shapely.geometry.mapping(HORSESHOE), None
    dataset, report = read_file(tmp_path, json.dumps({"features": rows}))
    assert (venues_of(dataset, "venue"), report.venues.left_out["no position"].first_lines) == (["a1", "b2"], [3])
    assert venues_of(read_file(tmp_path, json.dumps(rows[0])).dataset, "name") == [NAMES["a1"]]


def test_our_own_geojson_is_read_back(tmp_path):
    table = load(venues=features()).tables().venues
    write_parts([table], path := tmp_path / "venues.geojson")
    assert load(venues=path).tables().venues.equals(table)


def test_a_key_that_first_appears_late_in_the_file_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "BLOCK_BYTES", 256)
    late = {"building": "house", "date_closed": "2020-01-01", "note": "x"}
    content = json.dumps({"features": features(lambda venue: late if venue == "c3" else {"amenity": "a" * 300})})
    dataset = read_file(tmp_path, content, attributes=["note"]).dataset
    assert venues_of(dataset, "category", "closed", "attributes")[2] == ("building:house", True, '{"note": "x"}')


def test_overpass_json(tmp_path):
    node = {"type": "node", "id": 1, "lat": 55.6, "lon": 12.5, "tags": {"amenity": "cafe", "name": "A"}}
    way = {"type": "way", "id": 2, "center": {"lat": 55.7, "lon": 12.6}, "nodes": [5], "tags": {"leisure": "park"}}
    dataset = read_file(tmp_path, json.dumps({"version": 0.6, "elements": [node, way]})).dataset
    assert venues_of(dataset, "venue", "lat", "category") == [("1", 55.6, "cafe"), ("2", 55.7, "park")]


def overture(path, system=None, rows=slice(None)):
    table = {
        "id": list(NAMES),
        "geometry": [shapely.Point(lon, lat).wkb for lat, lon in PLACES],
        "bbox": [{"xmin": lon, "xmax": lon, "ymin": lat, "ymax": lat} for lat, lon in PLACES],
        "names": pa.array(
            [{"primary": name, "common": [("de", "x")]} for name in NAMES.values()],
            pa.struct({"primary": pa.string(), "common": pa.map_(pa.string(), pa.string())}),
        ),
        "categories": [{"primary": "cafe", "alternate": ["bakery"]}, None, {"primary": "home", "alternate": None}],
        "brand": [{"names": {"primary": "Zoë"}}, None, None],
        "sources": [[{"dataset": "meta", "record_id": "1"}]] * 3,
        "operating_status": ["open", "permanently_closed", None],
    }
    geo = {"primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB"} | (system or {})}}
    pq.write_table(pa.table(table)[rows].replace_schema_metadata({"geo": json.dumps(geo)}), path)
    return path


def test_overture_as_a_folder_of_parts(tmp_path):
    overture(tmp_path / "part-0.zstd.parquet", {"crs": {"type": "GeographicCRS", "name": "WGS 84"}}, slice(2))
    overture(tmp_path / "part-1.zstd.parquet", rows=slice(2, 3))
    assert venues_of(load(venues=tmp_path), "name", "lat", "category", "closed", "attributes") == [
        (NAMES["a1"], PLACES[0][0], "cafe; bakery", False, '{"brand": "Zoë"}'),
        (NAMES["b2"], PLACES[1][0], None, True, None),
        (NAMES["c3"], PLACES[2][0], "home", False, None),
    ]


@pytest.mark.parametrize("checkins", [None, UNPLACED], ids=["alone", "with check-ins"])
@pytest.mark.parametrize("dropped", [[], ["bbox"]], ids=["by bbox", "by geometry"])
def test_a_catalogue_is_cut_to_an_area(tmp_path, checkins, dropped):
    pl.read_parquet(overture(tmp_path / "all")).drop(dropped).write_parquet(path := tmp_path / "places")
    dataset, report = read(checkins, venues=path, bbox=(40.73, -74, 40.732, -73))
    assert (venues_of(dataset, "venue"), report.venues.rows_read, report.venues.rows_cut) == (["a1"], 3, 2)
    assert checkins is None or (report.checkins.rows_cut, report.checkins.left_out) == (2, {})
    with pytest.raises(InputError, match=r"within paris|Within paris"):
        read(checkins, venues=path, city="paris")


def test_tags_in_a_map_and_points_in_geoarrow(tmp_path):
    tags = pa.array([[("shop", "bakery"), ("name", "A")]], pa.map_(pa.string(), pa.string()))
    pq.write_table(
        pa.table({"osm_id": [1], "tags": tags, "geometry": [{"x": 12.5, "y": 55.6}]}), path := tmp_path / "osm"
    )
    assert venues_of(load(venues=path), "name", "category", "lat") == [("A", "bakery", 55.6)]


def test_a_projected_reference_system_is_refused_by_name(tmp_path):
    system = {"type": "ProjectedCRS", "name": "WGS 84 / Pseudo-Mercator", "id": {"authority": "EPSG", "code": 3857}}
    metadata = {"ARROW:extension:name": "geoarrow.wkb", "ARROW:extension:metadata": json.dumps({"crs": system})}
    schema = pa.schema([("id", pa.string()), pa.field("geometry", pa.binary(), metadata=metadata)])
    for source in [
        overture(tmp_path / "places", {"crs": system}),
        pa.table([["v"], [shapely.Point(1, 2).wkb]], schema=schema),
        saved(tmp_path, json.dumps({"features": features(), "crs": crs("EPSG::3857")}), "geojson"),
        {"id": ["v"], "geom": [ewkb(1, 2, 3857, hex=True)]},
        {"id": ["v"], "geom": ["SRID=3857;POINT(1 2)"]},
    ]:
        with pytest.raises(InputError, match=r"reference system .*EPSG:3857"):
            load(venues=source)


def test_the_limits_of_size_and_nesting_hold_for_parquet(tmp_path):
    outline, deep = shapely.Point(1, 2).buffer(1, quad_segs=1000).wkb, {"a": 1}
    for _ in range(40):
        deep = {"a": deep}
    repeated = pl.DataFrame({"id": range(3000)}).with_columns(geometry=pl.lit(outline))
    for table, message in [(repeated, "100 times its size"), (pl.DataFrame([{"id": 1, "a": deep}]), "32 levels")]:
        table.write_parquet(path := tmp_path / "places")
        with pytest.raises(InputError, match=message):
            load(venues=path)


def test_a_geopackage(tmp_path):
    blob = b"GP\0\3" + struct.pack("<i4d", 4326, 0, 0, 0, 0) + shapely.Point(12.5, 55.6).wkb
    with closing(sqlite3.connect(path := tmp_path / "city.gpkg")) as connection, connection:
        connection.executescript("CREATE TABLE gpkg_contents (a); CREATE TABLE cafes (fid INTEGER, geom POINT)")
        connection.execute("INSERT INTO cafes VALUES (1, ?)", [blob])
    assert venues_of(load(venues=path), "venue", "lat", "lon") == [("1", 55.6, 12.5)]


def test_postgresql_columns_of_geometry_arrays_and_json(postgres_url):
    engine = sql.create_engine(postgres_url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sql.NullPool)
    with engine.begin() as connection:
        has_postgis = connection.exec_driver_sql("SELECT 1 FROM pg_available_extensions WHERE name = 'postgis'").first()
        if has_postgis:
            connection.exec_driver_sql("CREATE EXTENSION postgis")
        # PostGIS sends a geometry as EWKB in hexadecimal, so a text column stands in where it is not installed.
        for number, kind in enumerate(["bytea", *(["geometry", "geography"] if has_postgis else ["text"])]):
            cell = "\\x" * (kind == "bytea") + ewkb(55.6, 12.5, hex=True)
            connection.exec_driver_sql(
                f"CREATE TABLE t{number} AS SELECT 1 AS id, '{cell}'::{kind} AS geom, ARRAY['Bar', 'Wine, Beer']"
                """ AS categories, '{"name": "A", "hours": {"Monday": "9:0-17:0"}}'::jsonb AS tags"""
            )
    for table in ["t0", "t1", "t2"][: number + 1]:
        dataset = load(venues=postgres_url, table=table)
        assert venues_of(dataset, "lat", "category", "name", "hours") == [
            (55.6, "Bar; Wine, Beer", "A", "Mo 09:00-17:00")
        ]


def test_queries_may_have_a_position_in_one_column_and_an_arrival():
    queries = read_queries({"user": ["a"], "location": ["40.7, -73.9"], "arrival": ["2024-03-01T09:05:09Z"]})
    assert queries.to_dicts() == [{"user": "a", "lat": 40.7, "lon": -73.9, "arrive": EXPECTED[0][2]}]
