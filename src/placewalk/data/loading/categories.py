"""Turns categories, however they are written, into the stored text: `:` within a path and `; ` between labels."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

import polars as pl

from placewalk.data.categories import TRAITS, kind_of
from placewalk.data.io.nested import Column, parsed
from placewalk.data.io.schemas import OSM_KEYS, plain
from placewalk.data.loading.cells import mapped

_STEP = re.compile(r"\s*(?:-?>+|[›»→])\s*")
_LIST = re.compile(r"""(?s)\s*(?:\[.*\]|\{.*\}|c?\(\s*["'].*\)|array\(.*\)|\(\d+:.*\))\s*""")
# This finds the members of lists that are not JSON: PostgreSQL's {A,"B c"}, NumPy's ['A' 'B'] and DuckDB's [A, B].
_MEMBER = re.compile(
    r"""dtype=[^,)]*|\b(?:array|c)\(|u?(?P<quote>["'])(?P<quoted>(?:\\.|(?!(?P=quote))[^\\])*)(?P=quote)(?P<key>\s*:)?"""
    r"""|(?P<bare>[^\s,\[\]{}()"'][^,\[\]{}]*)"""
)
_NAME_KEYS = ("name", "title", "label", "category_name", "category", "primary", "main", "alias", "slug")
_SAYS_NOTHING = {"null", "none", "nan", "point_of_interest", "establishment"}  # Google files everything under these.
_MAX_CHARACTERS = 2000
_NOT_KINDS = ("building", "lgbtq", "gay", "access", "disused:amenity", "disused:shop")


def categories_of(rows: pl.DataFrame, roles: Mapping[str, Column]) -> pl.Series:
    """Returns each row's category, from its category columns or else from its OpenStreetMap tags."""

    def texts(role: str) -> pl.Series:
        # In a column with a plural name, such as Yelp's, a comma divides labels. Elsewhere it may be part of one.
        has_several = re.search(r"(ies|types|labels|names)$", plain(roles[role].name)) is not None
        return mapped(rows[role], partial(_from_text, commas=has_several))

    found = {role: texts(role) for role in ("category", "subcategory", "other_categories") if role in rows.columns}
    path = _joined([found[role] for role in ("category", "subcategory") if role in found], ":")
    labels = [path, found.get("other_categories"), None if "category" in found else _from_tags(rows)]
    labels = [each for each in labels if each is not None]
    if (joined := _joined(labels, "; ")) is None:
        return pl.repeat(None, len(rows), dtype=pl.String, eager=True).alias("category")
    if len(labels) > 1:  # One column may repeat a label of another.
        joined = mapped(joined, lambda text: "; ".join(dict.fromkeys(text.split("; "))))
    return joined.alias("category")


def _joined(parts: list[Any], separator: str) -> pl.Series | None:
    if len(parts) < 2:
        return parts[0] if parts else None
    return pl.select(pl.concat_str(parts, separator=separator, ignore_nulls=True).replace("", None)).to_series()


def category_text(value: Any, commas: bool = False) -> str | None:
    """Returns the stored form of a category: a text, a list, an object with a name, or any of those written as text.

    >>> category_text("Food > Ramen"), category_text("['Bar', 'Pub']"), category_text([{"name": "Park"}])
    ('Food:Ramen', 'Bar; Pub', 'Park')
    """
    labels = (label for label in _labels(value, commas) if label and label.casefold() not in _SAYS_NOTHING)
    return "; ".join(dict.fromkeys(labels)) or None


@lru_cache(maxsize=1 << 14)
def _from_text(text: str, commas: bool) -> str | None:
    return category_text(text, commas)


def _labels(value: Any, commas: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _labels(next((value[key] for key in _NAME_KEYS if value.get(key)), None))
        yield from _labels(value.get("alternate"))
    elif isinstance(value, list | tuple | set):
        for member in sorted(value, key=str) if isinstance(value, set) else value:
            # A list within a list is a path.
            yield from [":".join(_labels(member))] if isinstance(member, list) else _labels(member)
    elif isinstance(value, str) and _LIST.fullmatch(value):
        yield from _labels(_members(value))
    elif value is not None:
        text = str(value)[:_MAX_CHARACTERS].replace("&gt;", ">").replace("&amp;", "&")
        is_path = _STEP.search(text) or ":" in text
        for label in re.split(r"[;|,\n]" if commas and not is_path else r"[;|\n]", text):
            yield _STEP.sub(":", label).strip(" \t\r:")


def _members(text: str) -> Any:
    """Returns the list or object that a text spells."""
    if counted := re.fullmatch(r"(?s)\s*\(\d+:(.*)\)\s*", text):  # GDAL writes a list as (2:A,B).
        return counted[1].split(",")
    is_numpy = re.search(r"""['"]\s+['"]""", text) and text.lstrip().startswith("[") and "', " not in text
    if not is_numpy and (value := parsed(text)) is not None and not isinstance(value, str):
        return value
    members = (found for found in _MEMBER.finditer(text[:_MAX_CHARACTERS]) if not found["key"])
    return [re.sub(r"\\(.)", r"\1", found["quoted"] or found["bare"] or "") for found in members]


def _from_tags(rows: pl.DataFrame) -> pl.Series | None:
    tags = {key: rows[f"tag.{key}"] for key in OSM_KEYS if f"tag.{key}" in rows.columns}
    labels = {key: mapped(values, partial(_tag_label, key)) for key, values in tags.items()}
    kinds = _joined([labels[key] for key in labels if key not in _NOT_KINDS], "; ")
    if "building" in labels:  # A café in a block of flats is a café, so the building counts only if nothing else does.
        kinds = labels["building"] if kinds is None else kinds.fill_null(labels["building"])
    return _joined([each for each in (kinds, labels.get("lgbtq"), labels.get("gay")) if each is not None], "; ")


def _tag_label(key: str, text: str) -> str | None:
    """Returns a tag's values, with the key before each that says too little alone, as in `shop:frame`."""
    if key in ("lgbtq", "gay"):
        return "lgbtq" if text in ("yes", "primary", "only") else None
    if key == "building" and text == "yes":
        return None
    if text in ("no", "false", "true", "vacant") or (
        key != "amenity" and not text[0].islower()
    ):  # An app's column might say "Tower A".
        return None
    return category_text([_tag_path(key, value.strip()) for value in text.split(";")])


def _tag_path(key: str, value: str) -> str:
    if value == "yes":
        return key
    kind = kind_of(value)
    stands_alone = key == "amenity" or (key in ("shop", "tourism", "leisure") and kind and TRAITS[kind].public)
    return value if stands_alone else f"{key}:{value}"
