"""Decides which column plays which role, from the columns' names and, where a name is not enough, their cells.

Most roles have one column. Those that may have several have a key for each: `venue.<name>` for another column that
could be the id, `tag.<key>` for OpenStreetMap's tags, `hours.<day>`, and `attribute.<name>`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from placewalk.data.io import geometry
from placewalk.data.io.nested import Column
from placewalk.data.io.schemas import CHECKINS, OSM_KEYS, USUAL_ATTRIBUTES, VENUE_WORDS, VENUES, TableSchema, plain

POSITION_ROLES = ("position", "latlon", "lonlat")
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

# These keys only wrap what is in them, so `properties.name` is the name.
WRAPPER = re.compile(
    r"(?i)properties|(other_|all_)?tags|attributes|fields|data|_source|node|item|payload|record|doc"
    r"|check_?in|(place)?visit|topCandidate|duration"
)
# These last keys stand for their whole object, so `names.primary` is the name too.
_MAIN_MEMBER = re.compile(r"\$\w+|primary|main|text|value|_?seconds|iso|S|N|BOOL")
# What lies under these keys is about something other than the venue or the visit.
_ELSEWHERE = re.compile(
    r"user|author|owner|createdby|person|customer|member|home|viewport|bounds|bbox|activity|parking|parent|city"
)
_GEOMETRY = re.compile(r"(?i)geom|wk[tb]")
_OBJECT_ROLES = {*POSITION_ROLES, "hours", "attributes"}
_COUNTED_ROLES = {"popularity", "rating"}


@lru_cache(maxsize=1 << 14)
def _aliases(name: str) -> tuple[str, str, str]:
    """Returns a column's name in plain spelling: whole, without the keys that only wrap, and by its last key alone."""
    keys = name[:200].strip().split(".")
    while len(keys) > 1 and _MAIN_MEMBER.fullmatch(keys[-1]):
        keys.pop()
    unwrapped = [key for key in keys[:-1] if not WRAPPER.fullmatch(key)] + keys[-1:]
    return plain(name[:200]), plain(".".join(unwrapped)), plain(keys[-1])


def knows_any(names: Sequence[str], schema: TableSchema) -> bool:
    """Returns whether any of some names could be that of a role."""
    return any(not schema.spellings.keys().isdisjoint(_aliases(name)) for name in names)


def _known_by_last_key(role: str, column: Column) -> bool:
    """Returns whether a key keeps its meaning under unknown keys, as `lat` does and `name` or `id` does not."""
    parents = plain(column.name.rpartition(".")[0])
    is_specific_id = re.fullmatch(r"\w{3,}id", _aliases(column.name)[2]) is not None
    if role == "user":
        return is_specific_id and not any(word in parents for word in VENUE_WORDS)
    is_specific = role in ("lat", "lon", "position") or (role == "venue" and is_specific_id)
    return is_specific and not _ELSEWHERE.search(parents)


def _suits(role: str, column: Column) -> bool:
    """Returns False where the cells show that a column's name means something else."""
    if role == "position":
        return geometry.are_positions(column.sample) or (not column.sample and bool(_GEOMETRY.search(column.name)))
    if column.is_object:
        return role in _OBJECT_ROLES
    if role in ("venue", "at") and _aliases(column.name)[2] in ("location", "place"):
        return not geometry.are_positions(column.sample)
    if role in _COUNTED_ROLES and column.sample:
        return any(re.fullmatch(r"\s*\d[\d.,'\seE+-]*", cell) for cell in column.sample)
    return True


def candidates(columns: Sequence[Column], schema: TableSchema) -> dict[str, list[Column]]:
    """Returns the columns that could play each role, the likeliest first."""
    ranked = []
    for number, column in enumerate(columns):
        for tier, alias in enumerate(_aliases(column.name)):
            for role, rank in schema.spellings.get(alias, ()):
                if (tier < 2 or _known_by_last_key(role, column)) and _suits(role, column):
                    ranked.append((tier == 2, rank, tier, len(column.path), number, role))
    found: dict[str, dict[int, Column]] = {}
    for *_, number, role in sorted(ranked):
        found.setdefault(role, {})[number] = columns[number]
    return {role: list(found[role].values()) for role in schema.roles if role in found}


def named(columns: Sequence[Column], name: str) -> Column | None:
    """Returns the column that the user means by a name, which may be spelt otherwise or leave out wrapping keys."""
    exact = (column for column in columns if column.name.strip() == name)
    alike = (column for tier in (0, 1) for column in columns if _aliases(column.name)[tier] == plain(name) != "")
    return next(exact, None) or next(alike, None)


def recognise(columns: Sequence[Column], schema: TableSchema, chosen: Mapping[str, str]) -> dict[str, Column]:
    """Returns the column of each role. `chosen` has the user's names or numbers, and empty text for no column."""
    roles = {role: column for role, choice in chosen.items() if (column := _chosen(columns, role, choice))}
    free = [column for column in columns if column not in roles.values()]
    found = candidates(free, schema)
    roles |= {role: each[0] for role, each in found.items() if role not in chosen}
    if "category" in chosen and "other_categories" not in chosen:
        roles.pop("other_categories", None)
    if "lat" in roles and "lon" in found and "lon" not in chosen:
        roles["lon"] = next((each for each in found["lon"] if _parent(each) == _parent(roles["lat"])), roles["lon"])
    if "other_categories" in roles and roles["other_categories"] == roles.get("category"):
        del roles["other_categories"]
    if schema is VENUES and "venue" not in chosen:
        roles |= {f"venue.{column.name}": column for column in found.get("venue", [])[1:]}
    return roles


def _parent(column: Column) -> str:
    return column.name.rpartition(".")[0]


def _chosen(columns: Sequence[Column], role: str, choice: str) -> Column | None:
    if choice.isdecimal():
        return next((column for column in columns if column.path == (str(int(choice) - 1),)), None)
    column = named(columns, choice)
    if column and column.is_object and role not in _OBJECT_ROLES:
        within = [each for each in columns if is_within(each, column) and not each.is_object]
        return named(within, choice) or named(within, f"{choice}.id") or column
    return column


def is_within(column: Column, parent: Column) -> bool:
    """Returns whether a column is a key, at any depth, of the objects in another."""
    return len(column.path) > len(parent.path) and column.path[: len(parent.path)] == parent.path


def settle_position(
    roles: dict[str, Column], columns: Sequence[Column], chosen: Mapping[str, str]
) -> dict[str, Column]:
    """Returns the roles with one source of positions, and with the order of a column of pairs decided."""
    others = {role: column for role, column in roles.items() if role not in ("lat", "lon", *POSITION_ROLES)}
    if stated := next((role for role in POSITION_ROLES if chosen.get(role) and role in roles), None):
        role, column = stated, roles[stated]
    elif "position" in chosen:
        return roles
    elif "lat" in roles and "lon" in roles:
        # Overpass gives a node its lat and lon, and a way its center.
        fills_gaps = "position" in roles and (roles["position"].name == "center" or not roles["lat"].sample)
        return roles if fills_gaps else {role: column for role, column in roles.items() if role != "position"}
    else:
        unused = [each for each in columns if each not in roles.values() and _is_of_venue(each)]
        by_content = (each for each in unused if geometry.are_surely_positions(each.sample))
        if not (found := roles.get("position") or next(by_content, None)):
            return _x_and_y(unused, chosen) | roles
        role, column = "position", found
    return others | {_order_of(column) if role == "position" else role: column}


def _x_and_y(columns: Sequence[Column], chosen: Mapping[str, str]) -> dict[str, Column]:
    """Returns the columns X and Y as longitude and latitude, as a GIS writes them, if they hold degrees."""
    axes = {role: column for role, name in (("lon", "x"), ("lat", "y")) if (column := named(columns, name))}
    are_degrees = all(re.fullmatch(r"-?\d{1,3}([.,]\d+)?", cell) for each in axes.values() for cell in each.sample)
    return axes if len(axes) == 2 and are_degrees and not chosen.keys() & axes.keys() else {}


def _is_of_venue(column: Column) -> bool:
    return not _ELSEWHERE.search(plain(column.name))


def _order_of(column: Column) -> str:
    """Returns the role that says in which order a column holds its pairs, or "position" for the usual order."""
    if not column.sample or geometry.are_geometries(column.sample):
        return "position"
    if said := re.search(r"(lat)(?:itude)?(?:lon|lng)|(?:lon|lng)\w*lat", plain(column.name)):
        return "latlon" if said[1] else "lonlat"
    if geometry.seem_swapped(column.sample):
        return "latlon" if column.sample[0].lstrip().startswith("[") else "lonlat"
    return "position"


def details(
    roles: Mapping[str, Column],
    columns: Sequence[Column],
    schema: TableSchema,
    chosen: Mapping[str, str],
    attributes: Sequence[str],
) -> Iterator[tuple[str, Column]]:
    """Yields the roles of the columns that each hold a part of a venue's category, hours or attributes."""
    by_alias = {_aliases(column.name)[1]: column for column in reversed(columns) if not column.is_object}
    if schema in (CHECKINS, VENUES) and "category" not in roles and "category" not in chosen:
        yield from ((f"tag.{key}", by_alias[plain(key)]) for key in OSM_KEYS if plain(key) in by_alias)
    if schema is not VENUES:
        return
    if "hours" not in chosen and not (roles.get("hours") and roles["hours"].sample):
        for day in DAYS:
            names = (f"{hours}{name}" for hours in VENUES.roles["hours"] for name in (day, day[:3]))
            if column := next(filter(None, map(by_alias.get, names)), None):
                yield f"hours.{day}", column
    asked = {name: column for name in attributes if (column := named(columns, name))}
    yield from ((f"attribute.{name}", column) for name, column in asked.items())
    for name, spellings in USUAL_ATTRIBUTES.items() if "attributes" not in chosen else ():
        column = next(filter(None, map(by_alias.get, spellings)), None)
        if column and name not in asked:
            # A name such as `diet:vegan` is kept as it is, and one such as `RestaurantsPriceRange2` is not.
            own_name = ".".join(key for key in column.name.split(".") if not WRAPPER.fullmatch(key))
            yield f"attribute.{own_name if re.fullmatch('[a-z_:]+', own_name) else name}", column
