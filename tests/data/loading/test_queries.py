import pandas as pd
import polars as pl
import pytest

from placewalk import InputError
from placewalk.data.loading.queries import read_queries

from support.tables import saved, utc


def test_a_well_typed_frame_is_used_as_it_is():
    frame = pl.DataFrame({"user": ["a", None], "lat": [1.0, None], "lon": [2.0, None]})
    assert read_queries(frame) is frame


def test_order_and_empty_queries_are_kept(tmp_path):
    path = saved(tmp_path, "User ID;Latitude;Longitude;note\n007;1,5;2;x\n\n;;;\nNA;;;\n")
    assert read_queries(path).rows() == [("007", 1.5, 2.0), (None, None, None), ("NA", None, None)]
    assert read_queries(saved(tmp_path, "user\na b\n\nc\n"))["user"].to_list() == ["a b", None, "c"]


def test_frames_of_other_types():
    assert read_queries(pl.DataFrame({"user": [7], "at": [None], "time": [None]})).rows() == [("7", None, None)]
    frame = pd.DataFrame({"user": [7, None], "lat": [1, None], "lon": [2, None], "time": ["2024-01-01 09:00", None]})
    assert read_queries(frame, timezone="Asia/Tokyo").rows() == [("7", 1, 2, utc(2024, 1, 1)), (None,) * 4]
    assert read_queries(pl.DataFrame(schema={"user": pl.Int64})).schema == {"user": pl.String}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"lat": [1.0, 95.0], "lon": [2.0, 2.0]}, "row 1 has a latitude out of range"),
        ({"lat": [1.0, float("nan")], "lon": [2.0, 2.0]}, "row 1 has a lat or lon that is not a number"),
        ({"lat": [1.0, None], "lon": [None, 2.0]}, "row 0 has only one of lat and lon"),
        ({"time": [None, "soon"]}, "row 1 has an unreadable time"),
        ({"time": [None, "2024-01-01 09:00"]}, "row 1 has a time with no zone"),
        ({"who": ["a"]}, "no user column"),
    ],
)
def test_a_bad_row_fails_all(columns, message):
    with pytest.raises(InputError, match=message):
        read_queries(pl.DataFrame(columns))


def test_a_bad_row_of_a_file_is_named_by_its_line_too(tmp_path):
    with pytest.raises(InputError, match=r"row 1 \(line 3 of the source\)"):
        read_queries(saved(tmp_path, "lat,lon\n1,2\nnorth,2\n"))


def test_short_utf8_is_not_taken_for_windows_1252(tmp_path):
    rows = ["ana,40.7363,−73.9922,2024-03-14 18:05:09", "björn,40.7469,−74.0082,2024-03-02 09:30:00"]
    path = saved(tmp_path, "\n".join(["user,lat,lon,time", *rows, "ana,40.712,−73.951,2024-04-25 23:59:59\n"]))
    assert read_queries(path, timezone="UTC").row(1)[:3] == ("björn", 40.7469, -74.0082)


def test_what_surrounds_a_table_does_not_become_queries(tmp_path):
    assert read_queries(saved(tmp_path, "user,lat,lon\nana,1,2\n,,\n,,\n")).rows() == [("ana", 1, 2)]
    with pytest.raises(InputError, match=r"line 2 .* units"):
        read_queries(saved(tmp_path, "user,lat,lon\n,-,-\nana,1,2\n"))
    with pytest.raises(InputError, match=r"line 4 .* code fence"):
        read_queries(saved(tmp_path, "```csv\nuser,lat,lon\nana,1,2\n```\n"))
