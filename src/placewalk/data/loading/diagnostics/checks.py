"""The checks of positions and times that several tables share."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from placewalk.data.io import geometry
from placewalk.data.io.headers import ColumnSpec, Header
from placewalk.data.io.roles import POSITION_ROLES
from placewalk.errors import InputError

_LAT, _LON = pl.col("lat"), pl.col("lon")
OUT_OF_RANGE = (_LAT.abs() > 90) | (_LON.abs() > 180)
WRONG_POSITION = {"position (0, 0)": (_LAT == 0) & (_LON == 0), "position out of range": OUT_OF_RANGE}

# A local time that was read as UTC may lie up to 14 hours ahead, so only what lies further ahead is surely wrong.
_CLOCK_TOLERANCE = timedelta(days=1)


def wrong_times() -> dict[str, pl.Expr]:
    """Returns the causes for which a row is left out because of its time."""
    return {
        "unreadable time": pl.col("bad_time"),
        "time in the future": pl.col("time") > datetime.now(UTC) + _CLOCK_TOLERANCE,
    }


class SwapDetector:
    """Counts the positions that would make more sense with latitude and longitude the other way round."""

    def __init__(self, spec: ColumnSpec) -> None:
        self._spec = spec
        self._counts = np.zeros(3, np.int64)
        self._example = ""

    def see(self, rows: pl.DataFrame) -> None:
        """Counts the positions of a batch."""
        signs = {"impossible": geometry.IMPOSSIBLE_LATITUDE, "antarctic": geometry.ANTARCTIC}
        self._counts += rows.select(all=_LAT.count(), **{name: sign.sum() for name, sign in signs.items()}).row(0)
        if not self._example and self._counts[1:].any():
            self._example = str(rows.filter(pl.any_horizontal(signs.values()))["lat"][0])

    def check(self, header: Header) -> None:
        """Refuses the table if its positions are evidently swapped."""
        placed, impossible, antarctic = self._counts
        is_stated = bool(self._spec.chosen().keys() & {"lat", "latlon", "lonlat"})
        if impossible > min(placed / 2, max(placed / 10, 20)):
            sign = f"{impossible:,} latitudes are out of range, beyond ±90"
        elif antarctic > 0.9 * placed and not is_stated:
            sign = "the positions lie in Antarctica"
        else:
            return
        role = next(role for role in ("lat", *POSITION_ROLES) if role in header.roles)
        options = [
            f"{self._spec.option_for(each)}…" for each in (("lat", "lon") if role == "lat" else POSITION_ROLES[1:])
        ]
        raise InputError(
            f"latitude and longitude seem to be swapped: {sign}. Its column {header.roles[role].name!r:.60} gives the"
            f" latitude {self._example}. Say which is which with {(' ' if role == 'lat' else ' or ').join(options)}"
        )
