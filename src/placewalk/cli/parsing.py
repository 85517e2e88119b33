"""Values as people type them, and the options that several commands share."""

import csv
import inspect
import io
import json
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import typer

from placewalk.errors import InputError
from placewalk.query.parts import LISTS, PARTS, TYPES

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="What `placewalk fit` wrote.", show_default=False)]
NearOption = Annotated[str | None, typer.Option(metavar="LAT,LON", help="The position. Without one: anywhere.")]
RadiusOption = Annotated[
    str | None, typer.Option("--radius", metavar="DISTANCE", help="Such as 500m, 2km or 1mi.", show_default="2km")
]

_METRES = {"": 1.0, "m": 1.0, "km": 1000.0, "mi": 1609.344, "ft": 0.3048}


def position(text: str | None) -> tuple[float, float] | None:
    """Returns a latitude and a longitude.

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
    """Returns a distance in metres.

    >>> metres("1.5 km"), metres("500")
    (1500.0, 500.0)
    """
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(-?(?:\d+\.?\d*|\.\d+)(?:e\d+)?)\s*(m|km|mi|ft|)\s*", text.lower())):
        raise InputError(f"Cannot read the radius {text!r}. Write a number of metres, or add a unit: 500m, 2km, 1mi.")
    return float(match[1]) * _METRES[match[2]]


def settings(pairs: list[str] | None) -> dict[str, Any]:
    """Returns KEY=VALUE pairs as a dict. A value is read as JSON if it can be, and is text otherwise.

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


def listed(values: list[str]) -> list[str]:
    """Returns the items of a flag that is repeated or comma-separated. Double quotes keep a comma, as in CSV.

    >>> listed(["a, b", '"c,d"'])
    ['a', 'b', 'c,d']
    """
    lines = io.StringIO("\n".join(values), newline="")
    return [item for row in csv.reader(lines, skipinitialspace=True) for item in row]


Command = Callable[..., None]


def takes_query_parts(*names: str) -> Callable[[Command], Command]:
    """Returns a decorator that gives a command a flag for each of these parts of a query, or for all if none is named.

    The flags take the place of the command's parameter `parts`, which receives those given, as a model takes them.
    """
    names = names or tuple(PARTS)

    def decorate(command: Command) -> Command:
        parameters: list[inspect.Parameter] = []
        for own in inspect.signature(command, eval_str=True).parameters.values():
            parameters += map(_flag_for, names) if own.name == "parts" else [own.replace(kind=own.KEYWORD_ONLY)]

        @wraps(command)
        def with_parts(**given: Any) -> None:
            typed = {name: value for name in names if (value := given.pop(name)) is not None}
            command(parts={name: _read(name, value) for name, value in typed.items()}, **given)

        with_parts.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_parts.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_parts

    return decorate


def _flag_for(name: str) -> inspect.Parameter:
    """The flag is None when absent, so that a model's own default can apply."""
    part, declared = PARTS[name], TYPES[name]
    typed_as: Any = list[str] if name in LISTS else str
    if (declared in (bool, int, int | None, float) or get_origin(declared) is Literal) and not name.endswith("_m"):
        typed_as = declared
    shown_default = "on" if part.default is True else f"{part.default:g}" if declared is float else part.default
    option = typer.Option(
        *part.flags,
        help=f"{part.description}.",
        metavar=part.metavar,
        rich_help_panel=part.panel,
        show_default=str(shown_default) if part.default else False,
    )
    annotation = Annotated[typed_as | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _read(name: str, typed: Any) -> Any:
    return listed(typed) if name in LISTS else metres(typed) if name.endswith("_m") else typed
