"""The answer to one query: a list of places."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, NamedTuple, NoReturn

import polars as pl
from pydantic import Field

from placewalk.data.dataset import INSTANT
from placewalk.terminal import aligned

FALLBACK = "fallback"


class FrozenDict(dict[str, Any]):
    """Refuses every change, so that places can share it and be hashed."""

    def _refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise TypeError("A place's details cannot be changed. Copy them with dict().")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))

    def __reduce__(self) -> tuple:
        return type(self), (dict(self),)


def _means(description: str) -> Any:
    return Field(description=description)


# The descriptions of the fields are also those of the HTTP reference.
class Place(NamedTuple):
    """A place is one venue of a list."""

    venue: Annotated[str, _means("The venue's id")]
    name: Annotated[str | None, _means("Its name, if it has one")]
    category: Annotated[str | None, _means("Its category, if it has one")]
    lat: Annotated[float, _means("Its latitude, in degrees")]
    lon: Annotated[float, _means("Its longitude, in degrees")]
    distance_m: Annotated[float | None, _means("Metres from the query's position; null if the query has none")]
    score: Annotated[float | None, _means("The method's score, comparable only within a list; null from the fallback")]
    reason: Annotated[str, _means("Why it is listed, in English")]
    source: Annotated[str, _means("The method's name, or `fallback`")]
    reason_code: Annotated[str, _means("The kind of reason, for wording it in another language")]
    reason_values: Annotated[dict[str, Any], _means("What the reason states, such as a number of people")]
    attributes: Annotated[dict[str, Any], _means("The venue's attributes, such as its cuisine")]
    open_until: Annotated[datetime | None, _means("When it shuts, in its own zone; null unless it is known to be open")]
    promoted: Annotated[bool, _means("Whether `boost` lifted it")]


# In a data frame, which may be written as CSV, each object is JSON text.
OBJECT_COLUMNS = ("reason_values", "attributes")
_TYPES = dict.fromkeys(("lat", "lon", "distance_m", "score"), pl.Float64) | {
    "open_until": INSTANT,
    "promoted": pl.Boolean,
}
PLACE_SCHEMA: dict[str, Any] = {field: _TYPES.get(field, pl.String) for field in Place._fields}


def json_text(details: dict[str, Any]) -> str | None:
    """Returns an object as it stands in a data frame, where an empty one is null."""
    return json.dumps(details, ensure_ascii=False, separators=(",", ":")) if details else None


class Places(list[Place]):
    """Holds a list of places, best first.

    Attributes:
        unknown_user: Whether a user was named, and answered as a newcomer.
        first_rank: The rank of the first place, which is above 1 on a later page.
    """

    unknown_user = False
    first_rank = 1
    _cursor: str | Callable[[], str] | None = None  # Most callers never ask for it, so it is made on demand.

    @property
    def cursor(self) -> str | None:
        """The value of `after` that gives the next page, or None if there is no more."""
        if callable(self._cursor):
            self._cursor = self._cursor()
        return self._cursor

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_cursor": self.cursor}

    def to_polars(self) -> pl.DataFrame:
        """Returns a row for each place, with its `rank`. Objects are JSON text, and `open_until` is in UTC."""
        columns: dict[str, Any] = {field: [getattr(place, field) for place in self] for field in Place._fields}
        columns |= {field: list(map(json_text, columns[field])) for field in OBJECT_COLUMNS}
        return pl.DataFrame(columns, PLACE_SCHEMA).with_row_index("rank", self.first_rank)

    def to_pandas(self) -> Any:
        """Returns what `to_polars` does, as a pandas data frame."""
        import pandas

        return pandas.DataFrame(self.to_polars().to_dict(as_series=False))

    def __repr__(self) -> str:
        rows = [("", "venue", "name", "distance", "reason")]
        for rank, place in enumerate(self, self.first_rank):
            distance = "" if place.distance_m is None else f"{place.distance_m:,.0f} m"
            reason = place.reason + " (promoted)" * place.promoted
            rows.append((str(rank), place.venue, place.name or "", distance, reason))
        return "\n".join(aligned(rows, right={0, 3})) if self else "No places."
