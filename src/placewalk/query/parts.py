"""The parts of a query. Each is declared here once, and its checks, flag, HTTP parameter and reference follow.

`placewalk --help` imports this file, so it must import nothing slow. `ranking/parts/` holds what the parts do.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from placewalk.query.inputs import id_text

LONGEST_LIST = 10_000
MOST_IDS = 100_000
MOST_WORDS = 100  # in a list of categories, of attributes, or of one attribute's values
MOST_COMPANIONS = 10
MOST_BOOSTS = 1_000
GREATEST_BOOST = 1_000
LONGEST_TEXT = 200
WHOLE_EARTH_M = 4e7

Texts = tuple[str, ...]
Box = tuple[float, float, float, float]


class Part(NamedTuple):
    """Declares one part of a query. Its type is the annotation that it stands beside."""

    default: Any
    description: str
    metavar: str | None = None  # for the command line, like the next two
    panel: str | None = None
    flags: tuple[str, ...] = ()
    read: Callable[[Any], Any] | None = None  # It turns what was given into the type, or raises a ValueError.
    check: Callable[[Any], None] | None = None  # It raises a ValueError for a bad value of the type.
    limits: Mapping[str, Any] = {}  # pydantic's, such as `ge` and `max_length`


def _part(default: Any, description: str, metavar: str | None = None, panel: str | None = None, **rest: Any) -> Any:
    named = {name: rest.pop(name) for name in ("flags", "read", "check") if name in rest}
    return Part(default, description, metavar, panel, limits=rest, **named)


def _list(description: str, metavar: str, panel: str, most: int, default: Any = (), **rest: Any) -> Any:
    return _part(default, description, metavar, panel, read=_as_texts, max_length=most, **rest)


def _as_texts(values: Any) -> Texts:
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


def _check_box(box: Box) -> None:
    south, west, north, east = box
    if not (-90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180):
        raise ValueError("it should be south, west, north and east in degrees, with south below north")


def _check_short(texts: Texts) -> None:
    if any(len(text) > LONGEST_TEXT for text in texts):
        raise ValueError(f"each should have at most {LONGEST_TEXT} characters")


def _check_factors(factors: dict[str, float]) -> None:
    if not all(1 / GREATEST_BOOST <= factor <= GREATEST_BOOST for factor in factors.values()):
        raise ValueError(f"each factor should be from {1 / GREATEST_BOOST} to {GREATEST_BOOST}")


def _check_conditions(where: dict[str, Any]) -> None:
    def is_number(value: Any) -> bool:
        return isinstance(value, int | float) and abs(value) < 1e300

    def is_value(value: Any) -> bool:
        return len(id_text(value)) <= LONGEST_TEXT if isinstance(value, str) else is_number(value)

    def is_condition(wanted: Any) -> bool:
        if isinstance(wanted, Mapping):
            return bool(wanted) and set(wanted) <= {"min", "max"} and all(map(is_number, wanted.values()))
        if isinstance(wanted, list | tuple):
            return len(wanted) <= MOST_WORDS and all(map(is_value, wanted))
        return is_value(wanted)

    if not all(map(is_condition, where.values())):
        raise ValueError(f"each attribute takes a short value, a list of up to {MOST_WORDS}, or a `min` and `max`")


_FILTERS, _RANKING = "Filters", "Ranking"


class SituationParts:
    """Declares the parts that differ between the queries of a batch, apart from the position."""

    user: str | None = _part(None, "Who asks. An unknown or absent user is answered as a newcomer", "ID", read=id_text)
    at: str | None = _part(
        None, "The venue that the person is in. It gives the position if none is given", "VENUE", read=id_text
    )
    time: str | None = _part(None, "When the person asks, such as 2024-05-03T18:30-04:00", "TIME")
    arrive: str | None = _part(None, "When the person will be there, if that is not now", "TIME")
    after: str | None = _part(None, "The cursor of the page before, which fixes the position and the times", "CURSOR")


class OptionParts:
    """Declares the parts that a whole batch shares, and that a model may have defaults for."""

    k: int = _part(10, "How many places", "N", flags=("-k", "--k"), ge=1, le=LONGEST_LIST)

    # Where to look
    radius_m: float = _part(
        2000.0,
        "Only venues this near the position, in metres (a flag also takes 2km or 1mi)",
        "DISTANCE",
        flags=("--radius",),
        gt=0,
    )
    bbox: Box | None = _part(
        None,
        "Only venues in this box of south, west, north and east, such as a map's viewport",
        "S,W,N,E",
        _FILTERS,
        read=_as_numbers,
        check=_check_box,
    )
    among: Texts | None = _list("Rank these venue ids and no others", "VENUES", _FILTERS, MOST_IDS, default=None)

    # What to leave out
    text: str | None = _part(
        None, "Search names, categories and attributes for these words", "WORDS", _FILTERS, max_length=LONGEST_TEXT
    )
    categories: Texts = _list(
        "Only venues of one of these categories, kinds or families",
        "NAMES",
        _FILTERS,
        MOST_WORDS,
        flags=("--category", "--categories"),
        check=_check_short,
    )
    exclude_categories: Texts = _list(
        "No venue of one of these categories, kinds or families",
        "NAMES",
        _FILTERS,
        MOST_WORDS,
        flags=("--exclude-category", "--exclude-categories"),
        check=_check_short,
    )
    where: dict[str, Any] = _part(
        {},
        'Only venues with these attributes, such as {"cuisine": ["ramen"], "price": {"max": 2}}',
        "JSON",
        _FILTERS,
        read=_as_object,
        check=_check_conditions,
        max_length=MOST_WORDS,
    )
    open: Literal["likely", "known", "any"] = _part(
        "likely",
        "Drop venues known to be shut (likely), keep only those known to be open (known), or keep all (any)",
        panel=_FILTERS,
    )
    visited: Literal["exclude", "include", "only"] = _part(
        "exclude", "What to do with the venues that the person has visited", panel=_FILTERS
    )
    dismissed: Literal["exclude", "include"] = _part(
        "exclude", "What to do with the venues that the person has dismissed", panel=_FILTERS
    )
    exclude: Texts = _list("Never these venue ids", "VENUES", _FILTERS, MOST_IDS)
    named_only: bool = _part(False, "No nameless venues", panel=_FILTERS)
    destinations_only: bool = _part(False, "No offices, homes, roads, stations and the like", panel=_FILTERS)

    # How to order the rest
    history: Texts = _list("Venue ids, each counted as one undated visit", "VENUES", _RANKING, MOST_IDS)
    companions: Texts = _list(
        "Friends who are coming too. Each place gets the score of the person who likes it least",
        "USERS",
        _RANKING,
        MOST_COMPANIONS,
    )
    boost: dict[str, float] = _part(
        {},
        'Multiply the scores of these venues, as in {"v17": 2}',
        "JSON",
        _RANKING,
        read=_as_object,
        check=_check_factors,
        max_length=MOST_BOOSTS,
    )
    surprise: float = _part(0.0, "From 0 to 1: how much to favour little-known places", "NUMBER", _RANKING, ge=0, le=1)
    distance_decay: float = _part(0.0, "Divide scores by (metres + 100) to this power", "POWER", _RANKING, ge=0, le=4)
    max_per_category: int | None = _part(
        None, "At most this many places of one category", "N", _RANKING, ge=1, le=LONGEST_LIST
    )
    fallback: bool = _part(True, "Fill up a short list with popular places nearby", panel=_RANKING)


# Giving the part on the left changes the defaults of others.
IMPLIED: dict[str, dict[str, Any]] = {
    "text": {"visited": "include", "dismissed": "include", "open": "any"},
    "among": {"visited": "include", "open": "any", "radius_m": WHOLE_EARTH_M},
    "bbox": {"radius_m": WHOLE_EARTH_M},
}

SITUATION_NAMES, OPTION_NAMES = tuple(SituationParts.__annotations__), tuple(OptionParts.__annotations__)
TYPES: dict[str, Any] = SituationParts.__annotations__ | OptionParts.__annotations__
PARTS: dict[str, Part] = {name: (vars(SituationParts) | vars(OptionParts))[name] for name in TYPES}
LISTS = frozenset(name for name, part in PARTS.items() if part.read is _as_texts)
