"""Text files as people, Windows and spreadsheets save them."""

import csv
import io
import re

import pytest

from placewalk import InputError, load
from placewalk.data.io import compression
from placewalk.data.loading import read

from support.tables import CHECKINS, contents, left_out, saved

HEADER, *LINES = CHECKINS.splitlines()


def rewritten(edit=lambda row: row, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(map(edit, csv.reader(io.StringIO(CHECKINS))))
    return text.getvalue()


SAME = {
    "crlf": CHECKINS.replace("\n", "\r\n"),
    "cr": CHECKINS.replace("\n", "\r"),
    "mixed line ends": CHECKINS.replace("\n", "\r\n", 2),
    "one cr": CHECKINS.replace("Zoë\n", "Zoë\r", 1),
    "no last line end": CHECKINS.rstrip(),
    "blank lines": "\n" + CHECKINS.replace("Zoë\n", "Zoë\n\n   \n,,,,,\n"),
    "bom": CHECKINS.encode("utf-8-sig"),
    "utf-16": rewritten(delimiter="\t").encode("utf-16"),
    "windows-1252": CHECKINS.encode("cp1252"),
    "semicolons": rewritten(delimiter=";"),
    "bars": rewritten(delimiter="|"),
    "decimal commas": re.sub(r"(\d)\.(\d)", r"\1,\2", rewritten(delimiter=";")),
    "quoted decimal commas": re.sub(r"(\d)\.(\d)", r"\1,\2", rewritten(quoting=csv.QUOTE_ALL)),
    "typographic minus": CHECKINS.replace(",-7", ",−7"),
    "titles": "Check-ins of March, by user\nExported;today\n\n" + CHECKINS,
    "separator hint": "sep=;\n" + rewritten(delimiter=";"),
    "header in words": "\n".join([" User ID ,PLACE_ID,Check-in time,Latitude (deg),lng,Venue Name", *LINES]),
    "spaces after separators": re.sub(r",(?! )", ", ", CHECKINS),
    "spaces around cells": rewritten(lambda row: [f" {cell} " for cell in row]),
    "other order": rewritten(lambda row: row[::-1]),
    "trailing separator": CHECKINS.replace("\n", ",\n"),
    "index column": rewritten(lambda row: ["" if row[0] == "user" else "5", *row]),
    "total": CHECKINS + "Total,,,162.9,-296.0,\n",
    "two files joined": CHECKINS + HEADER,
}


@pytest.mark.parametrize("form", SAME)
def test_each_way_of_saving_gives_the_same_data(tmp_path, form):
    assert contents(load(saved(tmp_path, SAME[form]))) == contents(load(saved(tmp_path, CHECKINS)))


def test_ids_and_names_are_unchanged(tmp_path):
    dataset = load(saved(tmp_path, CHECKINS))
    assert dataset.user_ids.series.to_list() == ["1234567890123456789", "ana", "björn"]
    assert dict(dataset.tables().venues["venue", "name"].rows()) == {"007": "Café Zoë", "NA": "Joe's Pizza, Broadway"}


@pytest.mark.parametrize(
    ("cell", "name"), [('12" Pizza', '12" Pizza'), ('"Two\nlines"', "Two\nlines"), ('"Say ""hi"""', 'Say "hi"')]
)
def test_quotes_in_names(tmp_path, cell, name):
    dataset, account = read(saved(tmp_path, f"user,venue,name,lat,lon\na,v,{cell},1,2\nb,w,x,1,3\nc,,y,1,2\n"))
    assert dataset.venues.names[dataset.venues.ids.find("v")] == name
    assert left_out(account.checkins) == {"no venue": [4 + name.count("\n")]}


@pytest.mark.parametrize("later", ["x", '"x"'])
def test_a_lone_quote_swallows_no_rows(tmp_path, later):
    with pytest.raises(InputError, match="line 2 opens a quote"):
        load(saved(tmp_path, f'user,venue,lat,lon,name\na,v,1,2,"Joe\nb,w,1,3,{later}\n'))


def test_a_row_whose_cells_have_shifted_is_left_out(tmp_path):
    _, account = read(saved(tmp_path, "user,name,venue,lat,lon\na,x,v,1,2\nb,Pier, 17,5,1,2\nc,x,v,1,2\n"))
    assert left_out(account.checkins) == {"too many cells": [3]}


def test_first_bytes_that_look_packed_are_text(tmp_path):
    assert load(saved(tmp_path, "user,venue,lat,lon\nx^,v,1,2\n")).user_ids[0] == "x^"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("block_bytes", [64, 70, 76, 82])
def test_blocks_may_end_anywhere(tmp_path, monkeypatch, encoding, block_bytes):
    rows = [f'u{i},v{i},1,2,"{"a" if i < 6 else "é" * (i % 5)}\r\nb"' for i in range(20)]
    path = saved(tmp_path, "\r\n".join(["user,venue,lat,lon,name", *rows, "u,,1,2,x"]).encode(encoding))
    whole = load(path)
    monkeypatch.setattr(compression, "BLOCK_BYTES", block_bytes)
    dataset, account = read(path)
    assert contents(dataset) == contents(whole)
    assert left_out(account.checkins) == {"no venue": [42]}


def test_other_encodings_are_named(tmp_path, caplog):
    path = saved(tmp_path, "user,venue,lat,lon,name\na,v,1,2,Кафе\n".encode("cp1251"))
    assert load(path, encoding="cp1251").venues.names[0] == "Кафе"
    assert not caplog.text
    load(path)
    assert "read as Windows-1252" in caplog.text
    with pytest.raises(InputError, match="no encoding 'klingon'"):
        load(path, encoding="klingon")


@pytest.mark.parametrize(
    "text", ["a\tb\nb\tc\n", "a b\nb  c\n", "# Nodes: 3\na,b\nb,c", "source;target\na;b\nb;c", "user,friend\nb,a\nc,b"]
)
def test_friends_with_or_without_a_header(tmp_path, text):
    checkins = {"user": ["a", "b", "c"], "venue": ["v"] * 3, "lat": [1] * 3, "lon": [2] * 3}
    assert contents(load(checkins, saved(tmp_path, text)))[1] == [("a", "b", None), ("b", "c", None)]


def test_people_called_user1_and_user2_are_not_a_header(tmp_path):
    checkins = {"user": ["user1"], "venue": ["v"], "lat": [1], "lon": [2]}
    assert len(load(checkins, saved(tmp_path, "user1,user2\nuser1,user3\n")).friendships.one) == 2
