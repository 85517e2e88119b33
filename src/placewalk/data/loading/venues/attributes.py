"""Gathers the columns that are kept as a venue's attributes into one JSON object."""

import json
import re
from functools import partial
from typing import Any

import polars as pl

from placewalk.data.io.nested import parsed
from placewalk.data.loading.cells import ABSENT, mapped

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")  # With a zero in front it is a code, and stays text.
_PRICE_SIGNS = re.compile(r"([$€£¥₹])\1{0,4}")
_WORDS = {"true": True, "false": False}


def attributes_of(rows: pl.DataFrame) -> pl.Series | None:
    """Returns each row's attributes as the text of a JSON object, or None if the rows have no such column."""
    roles = [role for role in rows.columns if role.startswith("attribute")]
    members = [mapped(rows[role], partial(_members, role.partition(".")[2] or role)) for role in sorted(roles)]
    if not members:
        return None
    joined = pl.concat_str(members, separator=", ", ignore_nulls=True).replace("", None)
    return pl.select(attributes="{" + joined + "}").to_series()


def _members(name: str, text: str) -> str | None:
    """Returns what one cell adds to the object, without the braces. A cell that is an object adds each of its keys."""
    value = attribute_value(name, text)
    members = value if isinstance(value, dict) else {name: value}
    known = {str(key): each for key, each in members.items() if each not in (None, [])}
    return json.dumps(known, ensure_ascii=False, default=str)[1:-1] or None


def attribute_value(name: str, written: Any) -> Any:
    """Returns a cell as a number, a truth value, a text, a list or an object.

    >>> [attribute_value("price", cell) for cell in ("2", "$$$", "u'free'", "ramen;sushi", "False", "None")]
    [2, 3, 'free', ['ramen', 'sushi'], False, None]
    """
    if isinstance(written, dict):
        return {key: attribute_value(str(key), each) for key, each in written.items()}
    if isinstance(written, list | tuple | set):
        return [each for each in (attribute_value(name, member) for member in written) if each is not None]
    if not isinstance(written, str):
        return written
    text = written.strip()
    if re.match(r"[\[{]|u?'.*'$", text) and (value := parsed(text)) is not None:
        return value if isinstance(value, str) else attribute_value(name, value)
    if re.fullmatch(r"\{[^{}:]*\}", text):  # PostgreSQL writes an array so.
        return attribute_value(name, [member.strip('"') for member in text[1:-1].split(",")])
    if text.casefold() in ABSENT:
        return None
    if _NUMBER.fullmatch(text):
        return int(number) if (number := float(text)).is_integer() else number
    if "price" in name.casefold() and _PRICE_SIGNS.fullmatch(text):
        return len(text)
    if name.startswith(("cuisine", "diet")) and re.search("[;,|]", text):
        return attribute_value(name, re.split("[;,|]", text))
    return (
        attribute_value(name, text.split(";"))
        if re.fullmatch(r"[\w-]+(;[\w-]+)+", text)
        else _WORDS.get(text.casefold(), text)
    )
