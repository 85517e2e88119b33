"""How long an itinerary is, and what its stops are."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from placewalk.discovery.parts import MOST_MINUTES, MOST_STOPS
from placewalk.query.parts import LONGEST_TEXT


def _as_kinds(given: Any) -> Any:
    """Reads "any" or nothing as None, which a flag or a URL cannot hold."""
    kinds = given.split(",") if isinstance(given, str) else given
    if not isinstance(kinds, list | tuple):
        return kinds
    return [None if isinstance(kind, str) and kind.strip().lower() in ("", "any") else kind for kind in kinds]


def _not_a_flag(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError("it should be a number")
    return given


_Kind = Annotated[str, Field(max_length=LONGEST_TEXT)] | None
_NUMBER = BeforeValidator(_not_a_flag)


class Shape(BaseModel):
    """Says how long an itinerary is, and what its stops are. At least one part must be given."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    stops: Annotated[int | None, _NUMBER] = Field(None, ge=1, le=MOST_STOPS, description="Exactly so many stops")
    minutes: Annotated[float | None, _NUMBER] = Field(
        None, gt=0, le=MOST_MINUTES, description="Walks and stays fit in this. Alone, it is filled with stops"
    )
    kinds: Annotated[tuple[_Kind, ...] | None, BeforeValidator(_as_kinds)] = Field(
        None, min_length=1, max_length=MOST_STOPS, description="A category for each stop in order, or `any`"
    )

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if self.stops is None and self.minutes is None and self.kinds is None:
            raise ValueError("give stops, minutes or kinds")
        if self.stops and self.kinds and self.stops != len(self.kinds):
            raise ValueError(f"stops is {self.stops}, but kinds has {len(self.kinds)}; give a kind for each stop")
        return self

    @property
    def slots(self) -> tuple[str | None, ...] | None:
        """Returns the kind wanted of each stop, or None if the number of stops is free."""
        return self.kinds or ((None,) * self.stops if self.stops else None)
