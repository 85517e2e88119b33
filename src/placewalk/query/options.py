"""The parts of a query that a whole batch shares."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from placewalk.errors import validating
from placewalk.query.inputs import id_text

LONGEST_LIST = 10_000
MOST_IDS = 100_000


def _texts(values: Any) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return tuple(map(id_text, values)) if several else (id_text(values),)


TextList = Annotated[tuple[str, ...], BeforeValidator(_texts), Field(max_length=MOST_IDS)]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    k: int = Field(10, ge=1, le=LONGEST_LIST, description="How many places")
    radius_m: float = Field(2000.0, gt=0, description="Only venues under this distance from the position")
    history: TextList = Field((), description="Venue ids, each counted as one undated visit")
    visited: Literal["exclude", "include", "only"] = Field("exclude", description="What to do with visited venues")
    categories: TextList = Field((), description="Only venues with one of these in their category's path")
    exclude_categories: TextList = Field((), description="No venue with one of these in its category's path")
    exclude: TextList = Field((), description="Never these venue ids")
    named_only: bool = Field(False, description="No nameless venues")
    max_per_category: int | None = Field(None, ge=1, le=LONGEST_LIST, description="At most so many of one category")
    surprise: float = Field(0.0, ge=0, le=1, description="From 0 to 1: how much to favour little-known places")
    distance_decay: float = Field(0.0, ge=0, le=4, description="Divide scores by (metres + 100) to this power")
    fallback: bool = Field(True, description="Fill a short list by the `nearby` rule")


# An app asks with the same few options again and again.
_PLAIN, _remembered = {bool, int, float, str}, lru_cache(maxsize=64, typed=True)(Options)


def options_of(defaults: dict[str, Any], given: dict[str, Any]) -> Options:
    """None means absent."""
    values = defaults | {name: value for name, value in given.items() if value is not None}
    try:
        return (_remembered if _PLAIN.issuperset(map(type, values.values())) else Options)(**values)
    except ValidationError:
        with validating("option", Options.model_fields):
            raise
