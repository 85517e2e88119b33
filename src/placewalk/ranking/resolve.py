"""From what a caller asks, in ids and degrees, to queries in the model's numbers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from placewalk.arrays import CSR, Floats, Indices
from placewalk.data.dataset import INSTANT, seconds
from placewalk.errors import InputError
from placewalk.kernels.compiling import kernel
from placewalk.kernels.search import find_sorted
from placewalk.live.catalogue import Catalogue
from placewalk.live.overlay import Overlay
from placewalk.query.assembly import NOBODY, Queries
from placewalk.query.eligibility import PRIVATE
from placewalk.query.inputs import id_text, position_of, seconds_of
from placewalk.query.profiles import UserProfile, UserProfiles


def one_query(
    live: Overlay,
    catalogue: Catalogue,
    user: Any,
    near: Any,
    at: Any,
    time: Any,
    history: Sequence[str],
    arrive: Any = None,
) -> Queries:
    user_id = None if user is None else id_text(user)
    lat, lon = (math.nan, math.nan) if near is None else position_of(near)
    queries = _with_profiles(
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
    return queries if arrive is None else queries._replace(arrive=np.array([seconds_of(arrive, live.dataset.timezone)]))


def many_queries(
    live: Overlay, catalogue: Catalogue, table: pl.DataFrame, history: Sequence[str], first_row: int = 0
) -> Queries:
    """From a table that `read_queries` has checked, which begins at `first_row` of its source."""

    def column(name: str, dtype: Any) -> pl.Series:
        return table[name] if name in table.columns else pl.repeat(None, len(table), dtype=dtype, eager=True)

    user, at = column("user", pl.String), column("at", pl.String)
    queries = _with_profiles(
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
    return queries._replace(arrive=seconds(column("arrive", INSTANT)))


def _unknown_venue(venue: Any) -> str:
    return f"There is no venue {venue!r:.80} to stand at. Check the id, or give a position too."


def _with_profiles(
    live: Overlay,
    catalogue: Catalogue,
    user_ids: Sequence[str | None],
    history: Sequence[str],
    user: Indices,
    at: Indices,
    lat: Floats,
    lon: Floats,
    time: Floats,
) -> Queries:
    """Brings in what is known of each user beyond the fit, and applies the privacy rule to the venues they name."""
    overrides: list[UserProfile] = []
    override_row = np.empty(len(user), np.int32)
    past = catalogue.find_all(history) if history else None
    seen: dict[str | None, tuple[int, int]] = {}
    for q, user_id in enumerate(user_ids):
        if user_id not in seen:
            number, profile = (-1, None) if user_id is None else live.profile(user_id, int(user[q]))
            if past is not None:
                profile = _with_history(profile or UserProfile.fitted(live.dataset, number), past, catalogue)
            seen[user_id] = number, len(overrides) if profile else -1
            if profile:
                overrides.append(profile)
        user[q], override_row[q] = seen[user_id]
    _resolve_at(live.dataset.visitors, catalogue.flags, catalogue.lat, catalogue.lon, user, at, lat, lon)
    return Queries(user, at, lat, lon, time, override_row, UserProfiles.of(overrides) if overrides else NOBODY)


def _with_history(profile: UserProfile, past: Indices, catalogue: Catalogue) -> UserProfile:
    past = past[past >= 0]
    past = past[(catalogue.flags[past] & PRIVATE == 0) | np.isin(past, profile.venues)]
    return profile.with_visits(past, np.ones(len(past), np.int32), np.full(len(past), np.nan))


@kernel
def _resolve_at(
    visitors: CSR,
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
            venue < len(offsets) - 1 and find_sorted(visitors.targets, offsets[venue], offsets[venue + 1], user[q]) >= 0
        )
        if flags[venue] & PRIVATE and not is_visitor:
            at[q] = -1
        elif math.isnan(lat[q]):
            lat[q], lon[q] = venue_lat[venue], venue_lon[venue]
