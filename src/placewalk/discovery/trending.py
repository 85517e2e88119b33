"""Trending places: those that more people came to in the last few hours than usually do at that time of day."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Mask, pair_keys
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.data.standing import DAY_S, experience_in, experience_of, least_experience
from placewalk.data.zones import ZoneOffsets, utc_offset_s
from placewalk.discovery.lookup import eligible, given_options, listed
from placewalk.discovery.parts import FILTERS
from placewalk.live.overlay import Overlay
from placewalk.methods.base import State
from placewalk.query.eligibility import PRIVATE, SENSITIVE
from placewalk.query.inputs import seconds_of
from placewalk.ranking.plan import Planner

WINDOW_S = 3 * 3600
_DAYS = 28  # What is usual comes from so many days before.
_LEAST_RATIO = 2  # A venue trends with at least twice its usual crowd.
_FLOOR = 0.25  # It is added to the usual crowd, so that a venue with no past is not infinitely surprising.


def trending(planner: Planner, user_id: str | None, near: Any, time: Any, options: dict[str, Any]) -> pl.DataFrame:
    """Returns the venues that pass the filters and are trending, the most surprising crowd first."""
    model, live = planner.model, planner.model.live
    plan = planner.plan({"visited": "include"} | given_options("trending places", options, (*FILTERS, "k")))
    if time is None and np.isfinite(live.latest_time):
        time = datetime.fromtimestamp(live.latest_time, UTC)
    now_s = -np.inf if time is None else seconds_of(time, model.dataset.timezone)
    venues, distance_m = eligible(plan, user_id, near, time)
    counted = np.zeros(len(live.catalogue), bool)
    counted[venues] = live.catalogue.flags[venues] & (PRIVATE | SENSITIVE) == 0

    found, people, usual = _crowds(model.state, live, counted, now_s)
    expected = usual + _FLOOR
    # This is the log of how much likelier the crowd is at its own Poisson rate than at the usual one.
    surprise = people * np.log(people / expected) - (people - expected)
    rising = np.flatnonzero(people >= _LEAST_RATIO * expected)
    best = rising[np.argsort(-surprise[rising], kind="stable")[: plan.options.k]]
    distance_m = distance_m[np.searchsorted(venues, found[best])]
    return listed(model, found[best], distance_m, time, people=people[best], usual=usual[best].round(1))


def _crowds(state: State, live: Overlay, counted: Mask, now_s: float) -> tuple[Indices, np.ndarray, Floats]:
    """Returns the counted venues that enough people have just come to, how many came, and how many usually do."""
    log = _Arrivals(state, live, counted)
    venues, people = np.unique(log.arrivals(now_s), return_counts=True)
    venues, people = venues[people >= SMALLEST_GROUP], people[people >= SMALLEST_GROUP]
    counted[:] = False
    counted[venues] = True

    total, weight = np.zeros(len(venues)), np.zeros(len(venues))
    for zone in np.unique(live.catalogue.zone[venues]):
        offsets, in_zone = ZoneOffsets.of([live.catalogue.zones[zone]]), live.catalogue.zone[venues] == zone
        for day in range(1, _DAYS + 1):
            then_s = now_s - day * DAY_S
            then_s += utc_offset_s(offsets, 0, now_s) - utc_offset_s(offsets, 0, then_s)
            if then_s < log.first_s:
                break
            day_weight = 6 if day % 7 == 0 else 1  # The same day of the week counts as much as the other six.
            earlier = np.bincount(np.searchsorted(venues, log.arrivals(then_s)), minlength=len(venues))
            total += in_zone * day_weight * earlier
            weight += in_zone * day_weight
    return venues, people, total / np.maximum(weight, 1)


class _Arrivals:
    """Finds the established people who came to the counted venues in a window of time, fitted or live."""

    def __init__(self, state: State, live: Overlay, counted: Mask) -> None:
        self._live, self._counted = live, counted
        self._order, self._times = state.derived(_in_time_order)
        with live.lock:
            rows = live.recorded.rows
            rows = rows[rows["counted"] > 0]
        rows = rows[self._is_not_sensitive(rows["venue"])]
        first_fitted_s = self._times[0] if len(self._times) else np.inf
        self.first_s = min(first_fitted_s, rows["time"].min(initial=np.inf))
        self._least = state.derived(_least_experience) if state.dataset.user_count else _least_among(rows)
        rows = rows[rows["venue"] < len(counted)]
        self._recorded = rows[counted[rows["venue"]]]
        self._is_established: dict[int, bool] = {}

    def arrivals(self, end_s: float) -> Indices:
        """Returns a venue for each distinct person who came to it in the window that ends then."""
        checkins, recorded = self._live.dataset.checkins, self._recorded
        rows = self._order[slice(*np.searchsorted(self._times, [end_s - WINDOW_S, end_s], "right"))]
        rows = rows[self._counted[checkins.venue[rows]] & (self._live.fitted.counts[rows] > 0)]
        recorded = recorded[(recorded["time"] > end_s - WINDOW_S) & (recorded["time"] <= end_s)]
        recorded = recorded[self._counted[recorded["venue"]]]
        keys = pair_keys(checkins.venue[rows], checkins.user[rows]), pair_keys(recorded["venue"], recorded["user"])
        venue, user = np.divmod(np.unique(np.concatenate(keys)), 1 << 32)
        return venue[np.fromiter(map(self._established, user.tolist()), bool, len(user))].astype(np.int32)

    def _established(self, user: int) -> bool:
        """Someone whom a write has touched is judged by their check-ins as they now stand."""
        live = self._live
        if not live.privacy:
            return True
        if user not in live.recorded.by_user and user not in live.fitted.changed_users:
            return user < live.dataset.user_count and bool(live.dataset.established[user])
        if user not in self._is_established:
            venues, times, _ = live.checkins_of(live.user_id(user))
            kept = self._is_not_sensitive(venues)
            self._is_established[user] = experience_in(venues[kept], times[kept]) >= self._least
        return self._is_established[user]

    def _is_not_sensitive(self, venues: Indices) -> Mask:
        return self._live.catalogue.flags[venues] & SENSITIVE == 0


def _in_time_order(state: State) -> tuple[Indices, Floats]:
    """Returns the dated rows of the check-ins, oldest first, and their times."""
    times = state.dataset.checkins.time
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))].astype(np.int32)
    return order, times[order]


def _least_experience(state: State) -> float:
    dataset = state.dataset
    return least_experience(experience_of(dataset.checkins, dataset.visits, dataset.venues.sensitive))


def _least_among(recorded: np.ndarray) -> float:
    """Returns the experience that makes one established in a new city, which has only live check-ins to judge by."""
    rows = pl.DataFrame({"user": recorded["user"], "venue": recorded["venue"], "day": recorded["time"] // DAY_S})
    people = rows.group_by("user").agg(experience=pl.min_horizontal(pl.col("venue", "day").n_unique()))
    return least_experience(people["experience"].to_numpy().astype(np.float64))
