import csv
import errno
import io
import os
import sys

import polars as pl
import pytest

from placewalk import InputError
from placewalk.cli.app import main
from placewalk.cli.console import showing_notes
from placewalk.cli.output import check_output, show
from placewalk.data.io.export import write_parts
from placewalk.data.loading.queries import read_queries

from support.tables import CHECKINS, saved

IDS = [
    "007",
    "NA",
    "1234567890123456789",
    "=1+1",
    "-abc",
    "+1",
    "@a",
    "@SUM(A1)",
    "'a",
    "'=1",
    "''=1",
    "'-abc",
    'a,"b"',
]


def test_ids_come_back_from_a_csv_that_holds_no_formula(tmp_path):
    write_parts([pl.DataFrame({"user": IDS, "rank": 1})], path := tmp_path / "answers.csv")
    assert not any(row[0].startswith(("=", "@SUM")) for row in csv.reader(path.read_text("utf-8-sig").splitlines()))
    assert read_queries(path)["user"].to_list() == IDS


def test_escapes_and_markup_are_printed_as_text(capsys):
    show(pl.DataFrame({"name": ["\x1b[31m[bold]Joe[/bold]"]}))
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert "[bold]Joe[/bold]" in printed


def test_a_name_that_the_terminal_cannot_show_is_escaped(monkeypatch):
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    with showing_notes():
        show(pl.DataFrame({"name": ["Zoë"]}))
    assert terminal.buffer.getvalue().split() == [b"name", rb"Zo\xeb"]


def test_on_a_full_disk_fit_ends_in_one_message_and_keeps_the_old_model(tmp_path, monkeypatch, capsys):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    checkins, out = saved(tmp_path, CHECKINS), saved(tmp_path, "old", "model")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(SystemExit, match="2"):
        main(["fit", str(checkins), "--method", "popular", "--out", str(out)])
    assert capsys.readouterr().err.endswith(f"Error: Cannot write {out}: No space left on device. Free some space.\n")
    assert (sorted(tmp_path.iterdir()), out.read_text()) == ([checkins, out], "old")


@pytest.mark.parametrize("source", ["{}", "{}#visits", "~/app.db", "sqlite:///{}", "sqlite:///{}?timeout=5#visits"])
def test_an_input_is_not_overwritten_however_it_is_named(tmp_path, monkeypatch, source):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("app.db", "other.db"):
        (tmp_path / name).touch()
    inputs = None, "postgresql:///city", source.format(tmp_path / "app.db")
    check_output(tmp_path / "other.db", *inputs)
    with pytest.raises(InputError, match="one of the inputs"):
        check_output(tmp_path / "app.db", *inputs)
