"""Decides which of a venue table's columns holds the ids that the check-ins use."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from placewalk.data.io.schemas import plain
from placewalk.errors import InputError

_SAME_PLACE_DEGREES = 0.002  # This is about 200 m.
_ROW_NUMBERS = ("fid", "gid", "objectid")  # A GIS adds these.
_CLEAR_LEAD = 0.9  # A column that does less than this share as well as the best is out.


class _Fit(NamedTuple):
    """Says how well one column of ids fits the check-ins. Each figure is a share, and more is better."""

    found: float  # Of the check-ins' venues, so many are in the column.
    agreeing: float  # So many are also at the same position or, with no positions, have the same name.
    distinct: float  # Of the column's own cells, so many differ.


def choose_id(
    venues: pl.DataFrame,
    elsewhere: Mapping[str, pl.Series],
    names: Mapping[str, str],
    checkins: pl.DataFrame | None,
    checkin_column: str,
) -> tuple[str, str | None]:
    """Returns the role that holds the ids, and a warning if another column might.

    Args:
        venues: The table's rows, with a column for each role in `names`.
        elsewhere: For each role, the sorted hashes of the ids that were cut for lying outside the area.
        names: The source's name for each role that could be the id, the likeliest first.
        checkins: The first of the check-ins, if there are any.
        checkin_column: The name of their venue column.

    Raises:
        InputError: Two different columns fit the check-ins equally well.
    """
    if len(names) == 1:
        return next(iter(names)), None
    visited = None if checkins is None else checkins.drop_nulls("venue").unique("venue", keep="first")
    fits = {role: _fit_of(venues, role, elsewhere[role], visited) for role in names}
    roles = _among_the_best(list(names), {role: each.found for role, each in fits.items()}, 0.5)
    for figure in ("agreeing", "found", "distinct"):
        roles = _among_the_best(roles, {role: getattr(fits[role], figure) for role in roles}, _CLEAR_LEAD)
    for figure in ("found", "distinct"):
        roles = [role for role in roles if getattr(fits[role], figure) == 1] or roles
    rivals = [role for role in roles[1:] if not venues[role].equals(venues[roles[0]])]
    if not rivals:
        return roles[0], None

    both = f"{names[roles[0]]!r} and {names[rivals[0]]!r}"
    cure = "Say which with --column venues.venue=NAME."
    if not fits[roles[0]].found:
        is_plain = plain(names[roles[0]]) in ("venue", "venueid") or plain(names[rivals[0]]) in _ROW_NUMBERS
        return roles[0], None if is_plain else f"both {both} could be the id, and the first was taken. {cure}"
    if namesake := next((role for role in roles if plain(names[role]) == plain(checkin_column)), None):
        return namesake, f"both {both} match the check-ins. {names[namesake]!r} was taken, for its name. {cure}"
    example = visited["venue"].min()  # type: ignore[index]
    raise InputError(
        f"the ids in its column {checkin_column!r}, such as {example!r:.40}, match both {both} of the venue"
        f" table. {cure}"
    )


def _among_the_best(roles: list[str], merits: Mapping[str, float], share: float) -> list[str]:
    return [role for role in roles if merits[role] >= share * max(merits.values())]


def _fit_of(venues: pl.DataFrame, role: str, elsewhere: pl.Series, visited: pl.DataFrame | None) -> _Fit:
    distinct = venues[role].drop_nulls().n_unique() / max(len(venues), 1)
    if visited is None or visited.is_empty():
        return _Fit(0, 0, distinct)
    listed = venues.select("lat", "lon", "name", venue=role).join(visited, "venue", suffix="_visited")
    listed = listed.unique("venue", keep="first")
    is_found = visited["venue"].is_in(listed["venue"].implode()) | is_among(visited["venue"], elsewhere)
    agrees = pl.lit(False)
    if "lat" in visited.columns and listed["lat"].count():
        gaps = ((pl.col(axis) - pl.col(f"{axis}_visited")).abs() for axis in ("lat", "lon"))
        # Nearer is better, since all of a small town's venues may lie within a few hundred metres.
        agrees = (1 - pl.max_horizontal(gaps).fill_nan(None) / _SAME_PLACE_DEGREES).clip(0)
    elif "name" in visited.columns:
        agrees = pl.col("name") == pl.col("name_visited")
    agreeing = listed.select(agrees.cast(pl.Float64).sum()).item()
    return _Fit(int(is_found.sum()) / len(visited), agreeing / len(visited), distinct)


def is_among(ids: pl.Series, hashes: pl.Series) -> pl.Series:
    """Returns whether each id's hash is one of some sorted hashes."""
    if hashes.is_empty():
        return pl.repeat(False, len(ids), eager=True)
    wanted = ids.hash()
    return hashes.gather(hashes.search_sorted(wanted).clip(0, len(hashes) - 1)) == wanted
