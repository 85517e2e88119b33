"""Values as people type them, and the options that several commands share."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from placewalk.errors import InputError

ModelArgument = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file made by `placewalk fit`.", show_default=False)
]
NearOption = Annotated[str | None, typer.Option(metavar="LAT,LON", help="The position. Without one: anywhere.")]
RadiusOption = Annotated[
    str | None, typer.Option("--radius", metavar="DISTANCE", help="Such as 500m, 2km or 1mi.", show_default="2km")
]

_METRES = {"": 1.0, "m": 1.0, "km": 1000.0, "mi": 1609.344, "ft": 0.3048}


def position(text: str | None) -> tuple[float, float] | None:
    """
    >>> position("40.742, -73.989")
    (40.742, -73.989)
    """
    if text is None:
        return None
    try:
        lat, lon = map(float, text.split(","))
    except ValueError:
        raise InputError(f"Cannot read the position {text!r}. Write it as LAT,LON, such as 40.742,-73.989.") from None
    return lat, lon


def metres(text: str | None) -> float | None:
    """
    >>> metres("1.5 km"), metres("500")
    (1500.0, 500.0)
    """
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(-?(?:\d+\.?\d*|\.\d+)(?:e\d+)?)\s*(m|km|mi|ft|)\s*", text.lower())):
        raise InputError(f"Cannot read the radius {text!r}. Write a number of metres, or add a unit: 500m, 2km, 1mi.")
    return float(match[1]) * _METRES[match[2]]


def settings(pairs: list[str] | None) -> dict[str, Any]:
    """A value is read as JSON if it can be, and is text otherwise.

    >>> settings(["restart=0.1", "start=edges"])
    {'restart': 0.1, 'start': 'edges'}
    """
    values = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"Cannot read the setting {pair!r}. Write it as KEY=VALUE.")
        try:
            values[key.strip()] = json.loads(value)
        except ValueError:
            values[key.strip()] = value
    return values
