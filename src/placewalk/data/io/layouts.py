"""What publishers' files leave unsaid: the order of columns that have no header, and whose export a file is."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from placewalk.data.io.nested import Column
from placewalk.data.io.schemas import TableSchema

# A column is `role`, or `role=shape` where the role does not imply how its cells look. `_` is not used.
LAYOUTS = {
    "snap": {"checkins": "user time lat lon venue"},
    "tsmc": {"checkins": "user venue _ category lat lon offset time"},
    "foursquare": {"checkins": "user venue time offset", "venues": "venue lat lon category _"},
    "vldb": {"checkins": "user venue time=epoch", "venues": "venue lat lon"},
    "vldb-split": {"checkins": "user venue count", "venues": "venue lat lon"},
}
_PAIRS = "user friend"


class PersonalExport(NamedTuple):
    """Describes an app's export of one person's visits."""

    app: str
    in_utc: bool = False  # Its times are in UTC, though they name no zone and have an offset beside them.
    has_journeys: bool = False  # Its rows with no venue are the journeys between visits.


# An export of one person's visits has no user column. It is known by having a column that matches each pattern.
_EXPORTS = {
    PersonalExport("Google Timeline", has_journeys=True): [
        r"(visit|activity)\.topCandidate|placeVisit|activitySegment"
    ],
    PersonalExport("Swarm", in_utc=True): [r"createdAt$", r"venue\.id$", r"timeZoneOffset$"],
}

_DEGREES = r"-?\d{1,3}([.,]\d+([eE]-?\d+)?)?"
_SHAPES = {
    "time": r"(?=.*\d[-/:]\d).{8,40}",
    "epoch": r"\d{9,13}([.,]\d+)?",
    "lat": _DEGREES,
    "lon": _DEGREES,
    "offset": r"[-+]?\d{1,3}",
    "count": r"\d{1,4}",
}


def layouts_of(schema: TableSchema) -> dict[str, list[str]]:
    """Returns the columns of this kind of table in each layout that has it."""
    if schema.name == "friends":
        return {"pairs": _PAIRS.split()}
    return {name: files[schema.name].split() for name, files in LAYOUTS.items() if schema.name in files}


def roles_in(columns: list[str]) -> dict[str, int]:
    """Returns the number of each role's column in a layout."""
    return {column.partition("=")[0]: number for number, column in enumerate(columns) if column != "_"}


def fits(columns: list[str], row: Sequence[str]) -> bool:
    """Returns whether a row's cells look as a layout's columns should.

    >>> fits(["user", "venue", "time=epoch"], ["7", "9", "1287532527.0"]), fits(["user", "lat"], ["7", "north"])
    (True, False)
    """
    shapes = (_SHAPES.get(column.rpartition("=")[2], r"(?s).*") for column in columns)
    return len(row) == len(columns) and all(map(re.fullmatch, shapes, row))


def personal_export(columns: Sequence[Column]) -> PersonalExport | None:
    """Returns the kind of personal export that has these columns, if there is one."""
    for export, patterns in _EXPORTS.items():
        if all(any(re.match(pattern, column.name) for column in columns) for pattern in patterns):
            return export
    return None
