"""Each part of a query is declared once, and shows wherever a user may look for it."""

import re
from pathlib import Path

import typer.main

import placewalk
from placewalk.cli.app import app
from placewalk.methods.reasons import Reason
from placewalk.query.parts import PARTS
from placewalk.ranking.wording import WORDS


def test_each_part_has_a_flag_and_a_line_in_the_docstring():
    flags = {parameter.name for parameter in typer.main.get_command(app).commands["recommend"].params}
    assert flags > PARTS.keys()
    assert set(re.findall(r"^ +(\w+): \w", placewalk.Model.recommend.__doc__, re.MULTILINE)) > PARTS.keys()


def test_the_manual_has_a_row_for_each_part_field_and_reason():
    manual = (Path(__file__).parents[2] / "docs" / "asking.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\| ([^|]*)", manual, re.MULTILINE))
    assert WORDS.keys() == set(Reason)
    expected = {*PARTS, *placewalk.Place._fields, *(reason.name.lower() for reason in Reason)}
    assert expected - set(re.findall(r"`(\w+)`", first_cells)) == set()
