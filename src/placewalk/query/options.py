"""The parts of a query. Each is declared here once, and its flag, its HTTP parameter and its reference follow.

The command line imports this file, so it must import nothing slow. `ranking/parts/` holds what the parts do.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from placewalk.errors import validating
from placewalk.query.inputs import id_text

LONGEST_LIST = 10_000
MOST_IDS = 100_000
MOST_WORDS = 100  # in a list of categories, of attributes, or of one attribute's values
MOST_COMPANIONS = 10
MOST_BOOSTS = 1_000
LONGEST_TEXT = 200
WHOLE_EARTH_M = 4e7


@dataclass(frozen=True)
class Flag:
    """Says how the command line shows a part, where its name is not enough."""

    metavar: str | None = None
    names: tuple[str, ...] = ()
    panel: str | None = "Filters"


def _as_texts(values: Any) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return tuple(map(id_text, values)) if several else (id_text(values),)


def _as_numbers(given: Any) -> Any:
    return given.split(",") if isinstance(given, str) else given


def _as_object(given: Any) -> Any:
    """Reads JSON text, which is how a flag or a URL holds an object."""
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except (ValueError, RecursionError):
            raise ValueError("it should be a JSON object") from None
    return {id_text(key): value for key, value in given.items()} if isinstance(given, Mapping) else given


def _is_plain(value: Any) -> bool:
    return id_text(value) == value if isinstance(value, str) else isinstance(value, Real) and abs(value) < 1e300


def _is_condition(wanted: Any) -> bool:
    if isinstance(wanted, Mapping):
        bounds_are_numbers = all(_is_plain(bound) and not isinstance(bound, str) for bound in wanted.values())
        return bool(wanted) and set(wanted) <= {"min", "max"} and bounds_are_numbers
    if isinstance(wanted, list | tuple):
        return len(wanted) <= MOST_WORDS and all(map(_is_plain, wanted))
    return _is_plain(wanted)


_TEXTS, _OBJECT = BeforeValidator(_as_texts), BeforeValidator(_as_object)
Ids = Annotated[tuple[str, ...], _TEXTS, Field(max_length=MOST_IDS)]
Words = Annotated[tuple[Annotated[str, Field(max_length=LONGEST_TEXT)], ...], _TEXTS, Field(max_length=MOST_WORDS)]
Box = Annotated[tuple[float, float, float, float], BeforeValidator(_as_numbers)]
Conditions = Annotated[dict[str, Any], _OBJECT, Field(max_length=MOST_WORDS)]
Factors = Annotated[dict[str, Annotated[float, Field(ge=1e-3, le=1e3)]], _OBJECT, Field(max_length=MOST_BOOSTS)]
Id = Annotated[str, BeforeValidator(id_text)]


class Situation(BaseModel):
    """Holds the parts that differ between the queries of a batch, apart from the position."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    user: Annotated[Id | None, Flag("ID", panel=None)] = Field(
        None, description="Who asks. An unknown or absent user is answered as a newcomer"
    )
    at: Annotated[Id | None, Flag("VENUE", panel=None)] = Field(
        None, description="The venue that the person stands in. It gives the position if there is no other"
    )
    time: Annotated[str | None, Flag("TIME", panel=None)] = Field(
        None, description="When the person asks, such as 2024-05-03T18:30-04:00"
    )
    arrive: Annotated[str | None, Flag("TIME", panel=None)] = Field(
        None, description="When the person will be there, if that is not now"
    )
    after: Annotated[str | None, Flag("CURSOR", panel=None)] = Field(
        None, description="The cursor of the page before, which fixes the position and the times"
    )


class Options(BaseModel):
    """Holds the parts of a query that a whole batch shares."""

    model_config = Situation.model_config

    # Where to look
    radius_m: Annotated[float, Flag("DISTANCE", ("--radius",), None)] = Field(
        2000.0, gt=0, description="Only venues under this distance from the position, in metres"
    )
    bbox: Annotated[Box | None, Flag("S,W,N,E")] = Field(
        None, description="Only venues in this box of south, west, north and east, such as a map's viewport"
    )
    among: Annotated[Ids | None, Flag("VENUES")] = Field(None, description="Rank these venue ids and no others")

    # What to leave out
    text: Annotated[str | None, Flag("WORDS")] = Field(
        None, max_length=LONGEST_TEXT, description="Search names, categories and attributes for these words"
    )
    categories: Annotated[Words, Flag("NAMES", ("--category", "--categories"))] = Field(
        (), description="Only venues of one of these categories, kinds or families"
    )
    exclude_categories: Annotated[Words, Flag("NAMES", ("--exclude-category", "--exclude-categories"))] = Field(
        (), description="No venue of one of these categories, kinds or families"
    )
    where: Annotated[Conditions, Flag("JSON")] = Field(
        {}, description='Only venues with these attributes, such as {"cuisine": ["ramen"], "price": {"max": 2}}'
    )
    open: Annotated[Literal["likely", "known", "any"], Flag()] = Field(
        "likely", description="`likely` drops venues known to be shut, and `known` keeps only those known to be open"
    )
    visited: Annotated[Literal["exclude", "include", "only"], Flag()] = Field(
        "exclude", description="What to do with the venues that the person has visited"
    )
    dismissed: Annotated[Literal["exclude", "include"], Flag()] = Field(
        "exclude", description="What to do with the venues that the person has dismissed"
    )
    exclude: Annotated[Ids, Flag("VENUES")] = Field((), description="Never these venue ids")
    named_only: Annotated[bool, Flag()] = Field(False, description="No nameless venues")
    destinations_only: Annotated[bool, Flag()] = Field(
        False, description="No offices, homes, roads, stations and the like"
    )

    # How to order the rest
    history: Annotated[Ids, Flag("VENUES", panel="Ranking")] = Field(
        (), description="Venue ids, each counted as one undated visit"
    )
    companions: Annotated[Ids, Flag("USERS", panel="Ranking")] = Field(
        (), max_length=MOST_COMPANIONS, description="Friends who are coming. The list suits the least pleased"
    )
    boost: Annotated[Factors, Flag("JSON", panel="Ranking")] = Field(
        {}, description='Multiply the scores of these venues, as in {"v17": 2}'
    )
    surprise: Annotated[float, Flag("NUMBER", panel="Ranking")] = Field(
        0.0, ge=0, le=1, description="From 0 to 1: how much to favour little-known places"
    )
    distance_decay: Annotated[float, Flag("POWER", panel="Ranking")] = Field(
        0.0, ge=0, le=4, description="Divide scores by (metres + 100) to this power"
    )
    max_per_category: Annotated[int | None, Flag("N", panel="Ranking")] = Field(
        None, ge=1, le=LONGEST_LIST, description="At most so many places of one category"
    )
    fallback: Annotated[bool, Flag(panel="Ranking")] = Field(True, description="Fill a short list by the `nearby` rule")

    # How much to return
    k: Annotated[int, Flag("N", ("-k", "--k"), None)] = Field(10, ge=1, le=LONGEST_LIST, description="How many places")

    @field_validator("bbox")
    @classmethod
    def _check_box(cls, box: Box | None) -> Box | None:
        if box is not None:
            south, west, north, east = box
            if not (-90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180):
                raise ValueError("it should be south, west, north and east in degrees, with south below north")
        return box

    @field_validator("where")
    @classmethod
    def _check_conditions(cls, where: Conditions) -> Conditions:
        if not all(map(_is_condition, where.values())):
            raise ValueError(f"each attribute takes a value, a list of up to {MOST_WORDS}, or a `min` and `max`")
        return where


PARTS = Situation.model_fields | Options.model_fields
LISTS = frozenset({"among", *(name for name, part in PARTS.items() if part.default == ())})  # those that take several
# Giving the part on the left changes the defaults of others.
IMPLIED: dict[str, dict[str, Any]] = {
    "text": {"visited": "include", "dismissed": "include", "open": "any"},
    "among": {"visited": "include", "open": "any", "radius_m": WHOLE_EARTH_M},
    "bbox": {"radius_m": WHOLE_EARTH_M},
}


def options_of(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Options:
    """Returns the checked options. Those given come first, then those that they imply, then a model's `defaults`.

    None means absent, and so does blank text, which is what a cleared search box sends.
    """
    present = {name: value for name, value in given.items() if value is not None}
    if isinstance(text := present.get("text"), str) and not text.strip():
        del present["text"]
    values = dict(defaults)
    for name in IMPLIED.keys() & present:
        values |= IMPLIED[name]
    try:
        return Options(**values | present)
    except ValidationError:
        with validating("option", Options.model_fields):
            raise


Function = TypeVar("Function", bound=Callable)


def describe_options(function: Function) -> Function:
    """Writes a line for each part of a query into the function's docstring, where it says {parts}."""
    if function.__doc__:
        before, _, after = function.__doc__.partition("{parts}")
        indent = before[before.rindex("\n") :]
        function.__doc__ = before + indent.join(f"{name}: {part.description}." for name, part in PARTS.items()) + after
    return function
