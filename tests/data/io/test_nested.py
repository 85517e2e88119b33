"""Nested check-ins, as databases and apps export them, give what the flat table would."""

import json

import pandas as pd
import polars as pl
import pytest

from placewalk import InputError, load
from placewalk.data.io import compression
from placewalk.data.io.formats import json_documents
from placewalk.data.loading import read

from support.exports import EXPECTED, NAMES, POSITIONS, VISITS, json_lines, point, read_file, venues_of, warnings_of
from support.tables import contents, left_out, saved


def rows(shape):
    return [shape(user, venue, time, *POSITIONS[venue]) for user, venue, time in VISITS]


def flat(user, venue, time, lat, lon):
    return {"user_id": user, "venue_id": venue, "time": time.isoformat(), "lat": lat, "lon": lon}


def api(user, venue, time, lat, lon):
    person = {"id": int(user), "name": "Ana", "location": {"lat": 1.5, "lng": 2.5}, "created_at": "2001-01-01"}
    place = {"id": venue, "name": NAMES[venue], "location": {"lat": lat, "lng": lon}}
    return {"id": 99, "user": person, "place": place, "created_at": time.isoformat()}


SHAPES = {
    "api": api,
    "mongo, relaxed": lambda user, venue, time, lat, lon: {
        "_id": {"$oid": "f" * 24},
        "userId": {"$oid": user},
        "venueId": {"$oid": venue},
        "createdAt": {"$date": time.isoformat()},
        "location": point(lat, lon),
    },
    "mongo, canonical": lambda user, venue, time, lat, lon: {
        "user": {"$numberInt" if venue == "a1" else "$numberLong": user},
        "venue": {"_id": {"$oid": venue}} if venue == "a1" else {"$oid": venue},
        "createdAt": {"$date": {"$numberLong": str(int(time.timestamp() * 1000))}},
        "loc": [{"$numberDouble": str(lon)}, {"$numberDouble": str(lat)}],
    },
    "firestore": lambda user, venue, time, lat, lon: {
        "uid": user,
        "placeId": venue,
        "timestamp": {"_seconds": int(time.timestamp()), "_nanoseconds": 0},
        "geopoint": {"_latitude": lat, "_longitude": lon},
    },
    "dynamodb": lambda *visit: {"Item": {key: {"S": str(value)} for key, value in flat(*visit).items()}},
    "elasticsearch": lambda *visit: {"_index": "visits", "_id": "x", "_source": flat(*visit)},
    "analytics": lambda user, venue, time, lat, lon: {
        "userId": user,
        "event_time": time.isoformat(),
        "context": {"location": {"latitude": lat, "longitude": lon}},
        "event_properties": {"place_id": venue},
    },
    "geojson": lambda user, venue, time, lat, lon: {
        "type": "Feature",
        "properties": {"user": user, "venue": venue, "time": time.isoformat()},
        "geometry": point(lat, lon),
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_row(tmp_path, shape):
    assert contents(read_file(tmp_path, json_lines(rows(SHAPES[shape])), "checkins").dataset)[0] == EXPECTED


def as_json_cells(rows):
    return pl.DataFrame([{key: json.dumps(v) if isinstance(v, dict) else v for key, v in row.items()} for row in rows])


CARRIERS = {
    "python rows": lambda rows, path: rows,
    "polars structs": lambda rows, path: pl.DataFrame(rows),
    "pandas objects": lambda rows, path: pd.DataFrame(rows),
    "parquet": lambda rows, path: pl.DataFrame(rows).write_parquet(path) or path,
    "csv with json cells": lambda rows, path: as_json_cells(rows).write_csv(path) or path,
    "csv from pandas": lambda rows, path: pd.DataFrame(rows).to_csv(path) or path,
    "csv with dotted names": lambda rows, path: pd.json_normalize(rows).to_csv(path) or path,
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_objects_are_flattened_in_any_format(tmp_path, carrier):
    dataset = load(CARRIERS[carrier](rows(api), tmp_path / "visits"))
    assert contents(dataset)[0] == EXPECTED
    assert venues_of(dataset, "name") == list(NAMES.values())


DOCUMENTS = {
    "under a key": lambda rows: json.dumps({"count": 3, "items": rows}),
    "indented": lambda rows: json.dumps({"results": rows, "next": None}, indent=2),
    "deep, beside others": lambda rows: json.dumps({"errors": [{"id": 1}], "response": {"page": {"data": rows}}}),
    "one after another": lambda rows: "\n".join(json.dumps(row, indent=1) for row in rows),
    "a page a line": lambda rows: json_lines({"next": 1, "data": {"items": page}} for page in (rows[:1], rows[1:], [])),
    "two lists": lambda rows: json.dumps(rows[:1]) + "\n" + json.dumps(rows[1:]),
    "under their ids": lambda rows: json.dumps({"checkins": {f"-N{i}": row for i, row in enumerate(rows)}}),
    "pandas' default": lambda rows: pd.DataFrame(rows).to_json(),
    "pandas' split": lambda rows: pd.DataFrame(rows).to_json(orient="split"),
    "pandas' table": lambda rows: pd.DataFrame(rows).to_json(orient="table"),
    "with NaN": lambda rows: json_lines(row | {"mood": float("nan")} for row in rows),
    "python's syntax": lambda rows: "".join(f"{row!r}\n" for row in rows),
}


@pytest.mark.parametrize("document", DOCUMENTS)
def test_rows_are_found_in_a_document(tmp_path, document):
    assert contents(read_file(tmp_path, DOCUMENTS[document](rows(flat)), "checkins").dataset)[0] == EXPECTED


def test_a_document_may_be_one_line_longer_than_a_block(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "BLOCK_BYTES", 32)
    monkeypatch.setattr(json_documents, "MAX_ROW_CHARACTERS", 400)
    content = json.dumps({"total": 1234567890123, "data": {"items": rows(api)}}, ensure_ascii=False)
    assert contents(read_file(tmp_path, content, "checkins").dataset)[0] == EXPECTED


def test_one_document_may_hold_several_tables(tmp_path):
    places = [{"id": venue, "name": name} for venue, name in NAMES.items()]
    path = saved(tmp_path, json.dumps({"march": rows(flat), "april": rows(flat)[:1], "places": places}), "dump.json")
    with pytest.raises(InputError, match="several keys: 'march', 'april'"):
        load(path)
    dataset = load(f"{path}#march", venues=path)
    assert (contents(dataset)[0], venues_of(dataset, "name")) == (EXPECTED, list(NAMES.values()))
    with pytest.raises(InputError, match="Did you mean 'april'"):
        load(path, table="apirl")


def test_dotted_names_choose_columns(tmp_path):
    content = json_lines(rows(lambda user, *rest: flat(0, *rest) | {"actor": {"id": user, "login": f"u{user}"}}))
    for name, users in [("actor.login", ["u7", "u8"]), ("actor", ["7", "8"])]:
        dataset = read_file(tmp_path, content, "checkins", columns={"user": name}).dataset
        assert dataset.user_ids.series.to_list() == users


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json_lines(rows(lambda *visit: flat(*visit) | {"user_id": {"login": "x"}})), "no user .*'user_id.login'"),
        (json.dumps({"items": rows(flat)})[:-30], "cut short in line 1"),
        (json.dumps(rows(flat), indent=1).replace('"b2"', "b2"), "line 11 is not JSON where it says 'b2"),
        (json.dumps({"items": [{"who": 1, "venue": 2}]}), "no user column. Its columns are 'who', 'venue'"),
        ('{"type": "FeatureCollection", "features": []}', "no features"),
        ('{"count": 0, "items": []}', "empty list"),
        ("[]", "empty list"),
        ("// exported\n" + json_lines(rows(flat)), "line 1 is not JSON where it says '// exported"),
        ('{"a":' * 40 + "1" + "}" * 40, "over 32 levels"),
        ('{"user": 1, "venue": ' + "[" * 100_000 + "]" * 100_000 + "}", "over 32 levels"),
        (json_lines(rows(flat)) + '{"user_id": ' + "[" * 5000 + "]" * 5000 + "}", "over 32 levels"),
        (json_lines([{f"key{number}": 1 for number in range(1001)}] * 2), "1,000 columns"),
        (json_lines([{"tags": {f"key{number}": 1 for number in range(20_001)}}] * 2), "20,000 different keys"),
        ('<?xml version="1.0"?><kml></kml>', "it is XML"),
    ],
    ids=range(14),
)
def test_a_refusal_gives_the_true_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"Cannot read the check-ins in .*export: .*{message}"):
        read_file(tmp_path, content, "checkins")


def test_an_object_never_becomes_an_id():
    table = pl.DataFrame([flat("7", "a1", VISITS[0][2], 1, 2)] * 30 + [flat('{"id": 7}', "a1", VISITS[0][2], 1, 2)])
    with pytest.raises(InputError, match=r"column 'user_id', .* is an object"):
        load(table)


def test_ids_as_mongo_writes_them_in_csv():
    assert load([flat(f"ObjectId({'a' * 24})", "a1", VISITS[0][2], 1, 2)]).user_ids[0] == "a" * 24


def test_friends_as_a_list_of_objects():
    friends = [{"user": {"id": 7}, "friends": [{"id": 8, "name": "Bo Li"}, {"id": 9, "name": "Al"}]}]
    assert [pair[:2] for pair in contents(load(rows(flat), friends))[1]] == [("7", "8"), ("7", "9")]


def android(_, venue, time, lat, lon):
    candidate = {"placeId": venue, "placeLocation": {"latLng": f"{lat}°, {lon}°"}}
    return {"startTime": time.isoformat(), "endTime": "2024-04-01T00:00Z", "visit": {"topCandidate": candidate}}


def iphone(_, venue, time, lat, lon):
    candidate = {"placeID": venue, "placeLocation": f"geo:{lat},{lon}"}
    return {"startTime": time.isoformat(), "visit": {"topCandidate": candidate}}


def takeout(_, venue, time, lat, lon):
    location = {"latitudeE7": round(lat * 1e7), "longitudeE7": round(lon * 1e7), "placeId": venue}
    return {"placeVisit": {"location": location, "duration": {"startTimestamp": time.isoformat()}}}


def swarm(_, venue, time, lat, lon):
    visit = {"id": "x", "createdAt": f"{time:%Y-%m-%d %H:%M:%S}.000000", "type": "checkin", "timeZoneOffset": -300}
    return visit | {"lat": lat, "lng": lon, "venue": {"id": venue, "name": NAMES[venue]}}


WALK = {"startTime": "2024-03-01T08:00Z", "activity": {"start": {"latLng": "1.5°, 2.5°"}, "topCandidate": {"type": 1}}}
DRIVE = {"activitySegment": {"startLocation": {"latitudeE7": 1, "longitudeE7": 2, "placeId": "road"}}}
EXPORTS = {
    "android": {"semanticSegments": [WALK] * 300 + rows(android), "rawSignals": [{"position": {"LatLng": "1.5, 2.5"}}]},
    "iphone": [WALK] * 5 + rows(iphone),
    "takeout": {"timelineObjects": [DRIVE] * 5 + rows(takeout)},
    "swarm": {"count": 3, "items": rows(swarm)},
}


@pytest.mark.parametrize("app", EXPORTS)
def test_one_persons_export_is_one_user(tmp_path, app):
    dataset, report = read(saved(tmp_path, json.dumps(EXPORTS[app], indent=1)))
    assert contents(dataset)[0] == [("me", *visit[1:]) for visit in EXPECTED]
    assert not left_out(report.checkins)
    assert "one person's" in warnings_of(report)


def test_an_export_may_begin_with_blocks_of_journeys(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "BLOCK_BYTES", 256)
    paths = [{"startTime": "2024-03-01T08:00Z", "timelinePath": [{"point": "1.5°, 2.5°"}]}] * 12
    content = json.dumps({"semanticSegments": paths + rows(android)})
    assert load(saved(tmp_path, content)).checkin_count == 3


def test_raw_location_history_is_said_to_be_that(tmp_path):
    content = json.dumps({"locations": [{"latitudeE7": 407312000, "longitudeE7": -739921000, "timestamp": "2024"}]})
    with pytest.raises(InputError, match="location history, and names no places"):
        load(saved(tmp_path, content))
