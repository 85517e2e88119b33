"""The column orders of publishers' files that have no header."""

import re
from collections.abc import Sequence

from placewalk.data.io.columns import TableSchema

# A column is `role`, or `role=shape` where the role does not imply how its cells look. `_` is not used.
LAYOUTS = {
    "snap": {"checkins": "user time lat lon venue"},
    "tsmc": {"checkins": "user venue _ category lat lon offset time"},
    "foursquare": {"checkins": "user venue time offset", "venues": "venue lat lon category _"},
    "vldb": {"checkins": "user venue time=epoch", "venues": "venue lat lon"},
    "vldb-split": {"checkins": "user venue count", "venues": "venue lat lon"},
}
_PAIRS = "user friend"

_DEGREES = r"-?\d{1,3}([.,]\d+([eE]-?\d+)?)?"
_SHAPES = {
    "time": r"(?=.*\d[-/:]\d).{8,40}",
    "epoch": r"\d{9,13}([.,]\d+)?",
    "lat": _DEGREES,
    "lon": _DEGREES,
    "offset": r"[-+]?\d{1,3}",
    "count": r"\d{1,4}",
}


def layouts_of(kind: TableSchema) -> dict[str, list[str]]:
    if kind.name == "friends":
        return {"pairs": _PAIRS.split()}
    return {name: files[kind.name].split() for name, files in LAYOUTS.items() if kind.name in files}


def roles_in(columns: list[str]) -> dict[str, int]:
    return {column.partition("=")[0]: number for number, column in enumerate(columns) if column != "_"}


def fits(columns: list[str], row: Sequence[str]) -> bool:
    """
    >>> fits(["user", "venue", "time=epoch"], ["7", "9", "1287532527.0"]), fits(["user", "lat"], ["7", "north"])
    (True, False)
    """
    shapes = (_SHAPES.get(column.rpartition("=")[2], r"(?s).*") for column in columns)
    return len(row) == len(columns) and all(map(re.fullmatch, shapes, row))
