"""An answer: a list of places."""

from typing import Any, NamedTuple

import polars as pl

from placewalk.terminal import aligned

FALLBACK = "fallback"


class Place(NamedTuple):
    venue: str
    name: str | None
    category: str | None
    lat: float
    lon: float
    distance_m: float | None  # None with no position
    score: float | None  # None from the fallback
    reason: str
    source: str  # the method's name, or "fallback"


_NUMBERS = {"lat", "lon", "distance_m", "score"}
_SCHEMA = {field: pl.Float64 if field in _NUMBERS else pl.String for field in Place._fields}


class Places(list[Place]):
    """Best first."""

    unknown_user = False  # a user was named, and answered as a newcomer

    def to_polars(self) -> pl.DataFrame:
        return pl.DataFrame(list(map(tuple, self)), _SCHEMA, orient="row").with_row_index("rank", 1)

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.to_polars().to_dict(as_series=False))

    def __repr__(self) -> str:
        rows = [("", "venue", "name", "distance", "reason")]
        for rank, place in enumerate(self, 1):
            distance = "" if place.distance_m is None else f"{place.distance_m:,.0f} m"
            rows.append((str(rank), place.venue, place.name or "", distance, place.reason))
        return "\n".join(aligned(rows, right={0, 3})) if self else "No places."
