"""How long people stay at venues, and how long they take to walk between them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import Floats
from placewalk.data.categories import TRAITS, KindTraits, kind_of
from placewalk.data.moves import moves
from placewalk.geo import distance_m
from placewalk.methods.base import State

DETOUR = 1.3  # A walk along streets is so much longer than the straight line.
WALK_M_A_MINUTE = 80.0

_LONGEST_FACTOR = 3  # A gap of over three usual stays probably hides a stop with no check-in.
_PRIOR_PEOPLE = 10  # So many people's gaps weigh as much as what was assumed before them.
_LEAST_PEOPLE = 5  # The stay at a venue must not tell how long one person stayed.
_UNKNOWN_KIND = KindTraits(family="", stay_minutes=45)


class Stays(NamedTuple):
    """Holds the usual stay in minutes for each kind, and for the venues that enough people have moved on from."""

    by_kind: dict[str | None, float]
    by_venue: dict[int, float]

    def minutes(self, venues: list[int], kinds: list[str | None]) -> Floats:
        """Returns the stay at each venue, to the nearest five minutes."""
        stays = [self.by_venue.get(venue, self.by_kind[kind]) for venue, kind in zip(venues, kinds, strict=True)]
        return np.maximum(5 * np.round(np.array(stays) / 5), 5)


def learned_stays(state: State) -> Stays:
    """Returns stays that start from each kind's default and move toward the gaps between check-ins, less the walk."""
    defaults = {kind: float(traits.stay_minutes) for kind, traits in (TRAITS | {None: _UNKNOWN_KIND}).items()}
    gaps = _gaps(state).with_columns(usual=pl.col("kind").replace_strict(defaults, return_dtype=pl.Float64))
    gaps = gaps.filter(pl.col("minutes") <= _LONGEST_FACTOR * pl.col("usual"))
    by_kind = defaults | _moved_toward(gaps, "kind")
    gaps = gaps.with_columns(usual=pl.col("kind").replace_strict(by_kind, return_dtype=pl.Float64))
    return Stays(by_kind, _moved_toward(gaps, "venue"))


def _gaps(state: State) -> pl.DataFrame:
    """Returns the minutes spent before each move that an established user made from an ordinary venue."""
    dataset = state.dataset
    checkins, venues = dataset.checkins, dataset.venues
    rows = moves(checkins)
    rows = rows[dataset.established[checkins.user[rows]] & ~(venues.private | venues.sensitive)[checkins.venue[rows]]]
    hop_m = distance_m(checkins.lat[rows], checkins.lon[rows], checkins.lat[rows + 1], checkins.lon[rows + 1])
    minutes = (checkins.time[rows + 1] - checkins.time[rows]) / 60 - hop_m * DETOUR / WALK_M_A_MINUTE
    distinct, which = np.unique(checkins.venue[rows], return_inverse=True)
    kinds = list(map(kind_of, venues.category_names(distinct), venues.names.take(distinct)))
    columns = {"user": checkins.user[rows], "venue": distinct[which], "minutes": np.maximum(minutes, 5)}
    return pl.DataFrame(columns).with_columns(kind=pl.Series(kinds, dtype=pl.String).gather(which))


def _moved_toward(gaps: pl.DataFrame, key: str) -> dict:
    """Returns, by key, a weighted mean of the usual stay and the median gap. Each person counts once."""
    by_person = gaps.group_by(key, "user").agg(pl.col("minutes").median(), pl.col("usual").first())
    weight = pl.len() / (pl.len() + _PRIOR_PEOPLE)
    stay = weight * pl.col("minutes").median() + (1 - weight) * pl.col("usual").first()
    found = by_person.group_by(key).agg(stay=stay, people=pl.len()).filter(pl.col("people") >= _LEAST_PEOPLE)
    return dict(found.select(key, "stay").iter_rows())
