"""Every form of a table gives the same Dataset, and anything else an InputError."""

import bz2
import gzip
import io
import lzma
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing, suppress

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from placewalk import InputError, load
from placewalk.data.building import build_dataset
from placewalk.data.loading import read

from support.tables import CHECKINS, contents, left_out, saved, utc


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def parquet(table):
    table.write_parquet(content := io.BytesIO())
    return content.getvalue()


def workbook(**sheets):
    options = {"strings_to_formulas": False, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm"}
    with xlsxwriter.Workbook(content := io.BytesIO(), options | {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def sqlite(table):
    with closing(sqlite3.connect(":memory:")) as connection:
        table.cast({"time": pl.String}).to_pandas().to_sql("visits", connection, index=False)
        return connection.serialize()


FILES = {
    "csv": lambda table: table.write_csv().encode(),
    "german csv": lambda table: table.write_csv(separator=";", decimal_comma=True, include_bom=True).encode(),
    "utf-16 tsv": lambda table: table.write_csv(separator="\t", line_terminator="\r\n").encode("utf-16"),
    "gzip": lambda table: gzip.compress(table.write_csv().encode()),
    "bzip2": lambda table: bz2.compress(table.write_ndjson().encode()),
    "xz": lambda table: lzma.compress(table.write_csv().encode()),
    "zip": lambda table: zipped(**{"README.txt": "hello", "__MACOSX/._a": "", "a": parquet(table)}),
    "json lines": lambda table: table.write_ndjson().encode(),
    "json": lambda table: table.write_json().encode(),
    "parquet": parquet,
    "xlsx": lambda table: workbook(Sheet1=[table.columns, *table.rows()]),
    "sqlite": sqlite,
}
FRAMES = [lambda table: table, pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]

odd_ids = st.sampled_from(["007", "7", "NA", "null", "1e5", "1.0", "true", "9223372036854775807", "user", "=1+1", "#1"])
ids = odd_ids | st.text('ab1 ,;"\té東', min_size=1, max_size=4).filter(lambda text: text == text.strip())
moments = st.integers(1e9, 1.7e9).map(lambda second: pd.Timestamp(second, unit="s", tz="UTC").to_pydatetime())
degrees = st.integers(1, 60_000_000).map(lambda micro: micro / 1e6)
rows = st.tuples(ids, ids, moments, degrees, degrees.map(float.__neg__), st.integers(1, 5000))
tables = st.lists(rows, min_size=1, max_size=5, unique=True).map(
    lambda rows: pl.DataFrame(rows, ["user", "venue", "time", "lat", "lon", "count"], orient="row")
)


@pytest.mark.slow
@settings(max_examples=12)
@given(tables)
def test_any_table_in_any_form_is_the_same_dataset(tmp_path_factory, table):
    folder, expected = tmp_path_factory.mktemp("forms"), contents(build_dataset(table))
    for name, write in FILES.items():
        assert contents(load(saved(folder, write(table), name))) == expected, name
    for convert in FRAMES:
        assert contents(load(convert(table))) == expected


SAMPLE = pl.read_csv(CHECKINS.encode(), infer_schema=False)
WHOLE_FILES = [write(SAMPLE) for write in FILES.values()]
PIECES = [
    b"user",
    b"venue",
    b"lat",
    b"lon",
    b"time",
    b"friends",
    b"geometry",
    b"[",
    b'{"',
    b'":',
    b"}",
    *(bytes([b]) for b in b',;"\n\r 1\0\xe9'),
]


@st.composite
def damaged_files(draw):
    content = draw(st.sampled_from(WHOLE_FILES))
    start = int(draw(st.floats(0, 1)) * len(content))
    return content[:start] + draw(st.binary(max_size=4)) + content[start + draw(st.sampled_from([0, 1, 4, 10**6])) :]


@pytest.mark.slow
@settings(max_examples=150)
@given(st.binary() | damaged_files() | st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join))
def test_any_bytes_give_a_dataset_or_an_input_error(tmp_path_factory, content):
    path = saved(tmp_path_factory.getbasetemp(), content, "bytes")
    for sources in [(path,), (SAMPLE, path), (SAMPLE, None, path)]:
        with suppress(InputError):
            assert load(*sources).user_count


def test_a_workbook_as_people_keep_one(tmp_path):
    header = ["User", "Place", "Date", "Time", "Lat", "Lon"]
    visit = [utc(2024, 3, 14).date(), utc(2024, 3, 14, 18, 5).time(), 40.6438845363, -73.9]
    rows = [[], ["Our check-ins"], [], header, [42, 7, *visit], [], ["ana", 8, *visit], [None, 8, *visit]]
    path = saved(tmp_path, workbook(Notes=[["hello"]], March=rows, People=[["user", "friend"], [42, "ana"]]), "a.xlsx")
    dataset, account = read(path, path)
    checkins, friends = contents(dataset)[:2]
    assert checkins[0] == ("42", "7", utc(2024, 3, 14, 18, 5), 40.6438845363, -73.9, 1)
    assert (friends, left_out(account.checkins)) == ([("42", "ana", None)], {"no user": [8]})
    with pytest.raises(InputError, match="no sheet 'Marc'"):
        load(f"{path}#Marc")


def test_one_archive_may_hold_all_three_tables(tmp_path):
    members = {"city/checkins.csv": CHECKINS, "city/friends.csv": "ana,björn", "city/venues.csv": "venue,public\nNA,1"}
    path = saved(tmp_path, zipped(**members), "city.zip")
    assert [table.rows_kept for table in read(path, path, path).account.tables()] == [4, 1, 1]


def test_pandas_as_people_have_it():
    frame = pd.DataFrame({"user": [1.0, 2.0, None], "venue": [7, "v", "v"], "lat": [1, 1, 1], "lon": [2, 2, 2]})
    dataset, account = read(frame.set_index("user"))
    assert [row[:2] for row in contents(dataset)[0]] == [("1", "7"), ("2", "v")]
    assert left_out(account.checkins) == {"no user": [2]}
    with pytest.raises(InputError, match="lost digits"):
        load(frame.assign(user=1234567890123456789.0))


def test_json_lines_are_counted_and_named(tmp_path):
    good = '{"user": 12345678901234567890, "venue": "v", "lat": 1, "lon": "2"}\n'
    dataset, account = read(saved(tmp_path, good + '\n{"venue": "v"}\n' + good))
    assert (dataset.user_ids[0], left_out(account.checkins)) == ("12345678901234567890", {"no user": [3]})
    with pytest.raises(InputError, match="line 2 is not JSON"):
        load(saved(tmp_path, good + good[:20]))


def test_a_download_that_was_cut_short_is_refused(tmp_path):
    with pytest.raises(InputError, match="cut short"):
        load(saved(tmp_path, gzip.compress(CHECKINS.encode())[:-9]))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory in Linux's unit")
def test_files_past_a_limit_are_refused_in_little_memory(tmp_path):
    megabyte = (b"a,v,1,2," + b"x" * 1015 + b"\n") * 1024
    with xlsxwriter.Workbook(tmp_path / "cells") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "user")
        sheet.write("XFD1048576", "stray")
    saved(tmp_path, gzip.compress(b"user,venue,lat,lon,x\n") + gzip.compress(megabyte) * 4000, "gzip")
    saved(tmp_path, zipped(a=megabyte * 40), "zip")
    saved(tmp_path, "user,venue" + ",x" * 5000, "columns")
    with (tmp_path / "line").open("wb") as sparse:
        sparse.write(b"user,venue,lat,lon\n")
        sparse.truncate(4 << 30)
    program = """
import pathlib, sys, placewalk
for name in sys.argv[1:]:
    try:
        placewalk.load(name)
    except placewalk.InputError as error:
        print(error)
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    limits = {"cells": "20,000,000 cells", "gzip": "100 times", "zip": "100 times", "columns": "1,000", "line": "4 MiB"}
    paths = [tmp_path / name for name in limits]
    *messages, peak_kb = subprocess.check_output([sys.executable, "-c", program, *paths], text=True).splitlines()
    assert all(limit in message for limit, message in zip(limits.values(), messages, strict=True)), messages
    assert int(peak_kb) < 500_000
