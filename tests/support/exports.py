"""Three made-up venues and visits to them, for tests that write them as other programs do."""

import json

import polars as pl

from placewalk.data.loading import read

from support.tables import saved, utc

POSITIONS = {"a1": (40.7312, -73.9921), "b2": (40.7335, -73.9894), "c3": (40.7298, -73.9957)}
NAMES = {"a1": "Café Zoë", "b2": 'The "Back\\Slash"', "c3": "Casa Ines"}
VISITS = [("7", "a1", utc(2024, 3, 1, 9, 5, 9)), ("7", "b2", utc(2024, 3, 2, 19, 1)), ("8", "c3", utc(2024, 3, 3, 8))]
EXPECTED = [(user, venue, time, *POSITIONS[venue], 1) for user, venue, time in VISITS]
UNPLACED = pl.DataFrame(VISITS, ["user", "venue", "time"], orient="row")


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def features(properties=lambda venue: {"name": NAMES[venue]}):
    return [
        {"type": "Feature", "id": venue, "properties": properties(venue), "geometry": point(lat, lon)}
        for venue, (lat, lon) in POSITIONS.items()
    ]


def point(lat, lon):
    return {"type": "Point", "coordinates": [lon, lat]}


def venues_of(dataset, *columns):
    """Returns some columns of the venues, in the order of their ids."""
    rows = dataset.tables().venues.sort("venue").select(columns).rows()
    return [row[0] for row in rows] if len(columns) == 1 else rows


def catalogue(columns, /, **options):
    """Reads a venue table that has these columns, besides ids and positions."""
    count = len(next(iter(columns.values())))
    table = {"id": [f"v{number:02}" for number in range(count)], "lat": [40.7] * count, "lon": [-74.0] * count}
    return read(venues=table | columns, **options)


def read_file(folder, content, table="venues", **options):
    return read(**{table: saved(folder, content, "export")}, **options)


def warnings_of(report):
    return " ".join(warning for table in report.tables() for warning in table.warnings)
