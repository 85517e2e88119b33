"""An answer: a list of places."""

import re
from typing import Any, NamedTuple

import polars as pl

FALLBACK = "fallback"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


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
            rows.append((str(rank), printable(place.venue), printable(place.name or ""), distance, place.reason))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        layout = "{:>%d}  {:<%d}  {:<%d}  {:>%d}  {}" % tuple(widths[:4])  # noqa: UP031
        return "\n".join(layout.format(*row) for row in rows) if self else "No places."


def printable(text: str) -> str:
    r"""With the characters that would steer a terminal spelt out.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
