"""From what a caller asks, in ids and degrees, to queries in the model's numbers."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Links
from placewalk.data.dataset import seconds
from placewalk.data.times import INSTANT
from placewalk.errors import InputError
from placewalk.kernels.compiling import kernel
from placewalk.kernels.search import locate
from placewalk.model.catalogue import Catalogue
from placewalk.model.live import Live
from placewalk.model.options import id_text
from placewalk.query.assembly import NOBODY, Asker, Askers, Queries
from placewalk.query.eligibility import PRIVATE


def position_of(near: Any) -> tuple[float, float]:
    try:
        lat, lon = () if isinstance(near, str | bytes) else map(float, near)  # type: ignore[misc]
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"A position is a pair of numbers, (latitude, longitude), not {near!r:.80}.") from None
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError(
            f"({lat}, {lon}) is not on Earth. Give the latitude, from -90 to 90, then the longitude, from -180 to 180."
        )
    return lat, lon


def seconds_of(time: datetime | str, timezone: str | None) -> float:
    try:
        moment = time if isinstance(time, datetime) else datetime.fromisoformat(time)
    except (TypeError, ValueError):
        raise InputError(f"Cannot read the time {time!r:.80}. Write it like 2010-10-19T18:30:00-04:00.") from None
    if moment.tzinfo is None:
        if timezone is None:
            raise InputError(
                f"The time {time} has no zone. Add one, such as Z or -04:00, or load the data with a timezone."
            )
        moment = moment.replace(tzinfo=ZoneInfo(timezone))
    return moment.timestamp()


def one_query(
    live: Live, catalogue: Catalogue, user: Any, near: Any, at: Any, time: Any, history: Sequence[str]
) -> Queries:
    user_id = None if user is None else id_text(user)
    lat, lon = (math.nan, math.nan) if near is None else position_of(near)
    queries = _with_askers(
        live,
        catalogue,
        [user_id],
        history,
        np.array([-1 if user_id is None else live.dataset.user_ids.find(user_id)], np.int32),
        np.array([-1 if at is None else catalogue.find(id_text(at))], np.int32),
        np.array([lat]),
        np.array([lon]),
        np.array([math.nan if time is None else seconds_of(time, live.dataset.timezone)]),
    )
    if at is not None and math.isnan(queries.lat[0]):
        raise InputError(_unknown_venue(at))
    return queries


def many_queries(
    live: Live, catalogue: Catalogue, table: pl.DataFrame, history: Sequence[str], first_row: int = 0
) -> Queries:
    """From a table that `read_queries` has checked, which begins at `first_row` of its source."""

    def column(name: str, dtype: Any) -> pl.Series:
        return table[name] if name in table.columns else pl.repeat(None, len(table), dtype=dtype, eager=True)

    user, at = column("user", pl.String), column("at", pl.String)
    queries = _with_askers(
        live,
        catalogue,
        user.to_list(),
        history,
        live.dataset.user_ids.find_all(user),
        catalogue.find_all(at),
        np.array(column("lat", pl.Float64)),
        np.array(column("lon", pl.Float64)),
        seconds(column("time", INSTANT)),
    )
    for row in np.flatnonzero(at.is_not_null().to_numpy() & np.isnan(queries.lat))[:1].tolist():
        raise InputError(f"Query {first_row + row} (counting from 0): {_unknown_venue(at[row])}")
    return queries


def _unknown_venue(venue: Any) -> str:
    return f"There is no venue {venue!r:.80} to stand at. Check the id, or give a position too."


def _with_askers(
    live: Live,
    catalogue: Catalogue,
    user_ids: Sequence[str | None],
    history: Sequence[str],
    user: Indices,
    at: Indices,
    lat: Floats,
    lon: Floats,
    time: Floats,
) -> Queries:
    """Brings in what is known of each asker beyond the fit, and applies the privacy rule to the venues they name."""
    edited: list[Asker] = []
    edited_row = np.empty(len(user), np.int32)
    past = catalogue.find_all(history) if history else None
    seen: dict[str | None, tuple[int, int]] = {}
    for q, user_id in enumerate(user_ids):
        if user_id not in seen:
            number, asker = (-1, None) if user_id is None else live.asker(user_id, int(user[q]))
            if past is not None:
                asker = _with_history(asker or Asker.fitted(live.dataset, number), past, catalogue)
            seen[user_id] = number, len(edited) if asker else -1
            if asker:
                edited.append(asker)
        user[q], edited_row[q] = seen[user_id]
    _stand_at(live.dataset.visitors, catalogue.flags, catalogue.lat, catalogue.lon, user, at, lat, lon)
    return Queries(user, at, lat, lon, time, edited_row, Askers.of(edited) if edited else NOBODY)


def _with_history(asker: Asker, past: Indices, catalogue: Catalogue) -> Asker:
    past = past[past >= 0]
    past = past[(catalogue.flags[past] & PRIVATE == 0) | np.isin(past, asker.venues)]
    return asker.with_visits(past, np.ones(len(past), np.int32), np.full(len(past), np.nan))


@kernel
def _stand_at(
    visitors: Links,
    flags: np.ndarray,
    venue_lat: Floats,
    venue_lon: Floats,
    user: Indices,
    at: Indices,
    lat: Floats,
    lon: Floats,
) -> None:
    """Makes a stranger's private venue an unknown one, and gives a query with no position that of its venue."""
    offsets = visitors.offsets
    for q in range(len(at)):
        venue = at[q]
        if venue < 0:
            continue
        is_visitor = (
            venue < len(offsets) - 1 and locate(visitors.targets, offsets[venue], offsets[venue + 1], user[q]) >= 0
        )
        if flags[venue] & PRIVATE and not is_visitor:
            at[q] = -1
        elif math.isnan(lat[q]):
            lat[q], lon[q] = venue_lat[venue], venue_lon[venue]
