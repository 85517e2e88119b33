"""Training queries with their answers, from replaying the data's own past.

Signals come from a snapshot and answers from after it: a signal that had seen its answer would teach nothing.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import CSR, Floats, Indices, Mask
from placewalk.data.building import subset
from placewalk.data.dataset import Dataset
from placewalk.data.moves import LONGEST_GAP_S, PHONE_ERROR_M, moves
from placewalk.geo import jittered, points
from placewalk.methods.blend.shortlist import ANYWHERE, AREA, NEXT_STOP
from placewalk.methods.blend.signals.clock import tells_order
from placewalk.query.assembly import Queries

_CUTS = (0.4, 0.52, 0.62, 0.71, 0.79, 0.86, 0.93)  # shares of the check-ins, in time order
_HORIZON = 0.25
_FOLDS = 6
_PLENTY = 1_000_000  # with more check-ins than this, two snapshots hold enough examples
_FAIRNESS = 0.6  # each of a user's n queries weighs n ** -_FAIRNESS
_DISTRICT_M = 6000.0

# Real moves are few, so two stand-ins teach alongside them. The network is told which is which.
STAND_INS = 2
_REAL, _BACKWARDS, _DAYS_APART = range(STAND_INS + 1)


class Lesson(NamedTuple):
    """Queries of one occasion, in the numbers of a snapshot."""

    occasion: int
    queries: Queries
    answers: CSR
    weights: Floats
    stand_in: int = _REAL


class Split(NamedTuple):
    """Which check-ins make a snapshot, and which its future. A row that stands for several may be in both."""

    past_counts: Indices
    is_future: Mask
    at_one_time: bool


def splits(dataset: Dataset, seed: int) -> list[Split]:
    """Several cuts in time, and one before each person's own latest check-ins. With no order, chance decides."""
    (offsets, user, _, time, *_, counts), found = dataset.checkins, []
    plenty = len(time) > _PLENTY
    if tells_order(dataset):
        for cut in _CUTS[3::2] if plenty else _CUTS:
            start, stop = np.nanquantile(time, [cut, min(cut + _HORIZON, 1)], method="lower")
            found.append(Split(counts * ~(time >= start), (time >= start) & (time <= stop), True))
        is_latest = offsets[user + 1] - np.arange(len(user)) <= np.diff(offsets)[user] / _FOLDS + 0.5
        found.append(Split(counts * ~is_latest, is_latest, False))
    else:
        rng = np.random.default_rng(seed)
        fold = rng.integers(_FOLDS, size=len(time))
        for number in range(2 if plenty else 4):
            # Where a row counts all of a person's visits to a venue, only a part of it can stand for a return.
            later = np.where(fold == number, counts, rng.binomial(counts - 1, 1 / _FOLDS)).astype(np.int32)
            found.append(Split(counts - later, later > 0, False))
    return [split for split in found if split.past_counts.any() and split.is_future.any()]


class Snapshot:
    def __init__(self, dataset: Dataset, split: Split, rng: np.random.Generator) -> None:
        past_counts, is_future, self._at_one_time = split
        self._checkins = checkins = dataset.checkins
        is_past, thinned = past_counts > 0, replace(dataset, checkins=checkins._replace(counts=past_counts))
        self.past = subset(thinned, is_past, checkins.time[is_future].min() if self._at_one_time else None)
        # By check-in of the whole dataset: the numbers in the snapshot, or -1
        self._user = self.past.user_ids.find_all(dataset.user_ids.series)[checkins.user]
        self._venue = self.past.venues.ids.find_all(dataset.venues.ids.series)[checkins.venue]
        self._is_past, self._is_future, self._rng = is_past, is_future, rng

    def lessons(self, budget: float, tells_hours: bool) -> Iterator[Lesson]:
        """About `budget` queries at most, in every form that users ask in."""
        if not (self._at_one_time and tells_hours):
            yield self._outlooks(AREA, 0.5 * budget)
            yield self._outlooks(ANYWHERE, 0.5 * budget)
            return
        checkins, time = self._checkins, self._checkins.time
        starts, slow = moves(checkins), moves(checkins, LONGEST_GAP_S, 28 * LONGEST_GAP_S)
        gaps_s = time[starts + 1] - time[starts] if len(starts) else np.array([3600.0])

        def shortly_before(rows: np.ndarray) -> Floats:
            return time[rows] - self._rng.choice(gaps_s, len(rows))

        yield self._steps(NEXT_STOP, starts, starts + 1, time[starts], 0.42 * budget)
        yield self._steps(NEXT_STOP, starts + 1, starts, shortly_before(starts), 0.22 * budget, _BACKWARDS)
        yield self._steps(NEXT_STOP, slow, slow + 1, shortly_before(slow + 1), 0.14 * budget, _DAYS_APART)
        yield self._steps(AREA, starts, starts + 1, time[starts], 0.06 * budget)
        yield self._outlooks(AREA, 0.1 * budget)
        yield self._outlooks(ANYWHERE, 0.06 * budget)

    def _steps(
        self, occasion: int, starts: np.ndarray, ends: np.ndarray, time: Floats, most: float, stand_in: int = _REAL
    ) -> Lesson:
        """Asked at one check-in and answered by another: from a known venue, as a phone asks, or with no time."""
        checkins, rng = self._checkins, self._rng
        usable = np.flatnonzero(self._is_future[starts] & self._is_future[ends] & (self._venue[ends] >= 0))
        chosen, weights = _fair_sample(checkins.user[starts[usable]], most, rng)
        starts, ends, time = (column[usable[chosen]] for column in (starts, ends, time))
        form = rng.random(len(starts))
        by_phone, timeless = (form < 0.35) | (occasion == AREA), (form > 0.95) | (occasion == AREA)
        error_m = PHONE_ERROR_M * by_phone * rng.choice([0.2, 1, 1, 1.5], len(starts))
        position = jittered(points(checkins.lat[starts], checkins.lon[starts]), error_m, rng)
        at, time = np.where(by_phone, -1, self._venue[starts]), np.where(timeless, np.nan, time)
        answers = CSR(np.arange(len(ends) + 1), self._venue[ends])
        return Lesson(
            occasion, self._queries(starts, at, *position, time), answers, weights * (0.5 if stand_in else 1), stand_in
        )

    def _outlooks(self, occasion: int, most: float) -> Lesson:
        """One query a person, or a person and a district, answered by all their later venues there."""
        checkins, rng, placed = self._checkins, self._rng, occasion == AREA
        later = np.flatnonzero(self._is_future & (self._venue >= 0))
        people = np.unique(checkins.user[later])
        people = rng.choice(people, min(len(people), int(most)), replace=False)
        rows = np.flatnonzero(np.isin(checkins.user, people) & (self._is_past | self._is_future))
        xyz = points(checkins.lat[rows], checkins.lon[rows])
        cells = pl.DataFrame(np.floor(xyz / _DISTRICT_M + rng.random(3)) * placed, ["x", "y", "z"], orient="row")
        group = (
            cells.select(pl.struct(pl.Series("user", checkins.user[rows]), pl.all()).rank("dense"))
            .to_series()
            .to_numpy()
        )

        answering = np.flatnonzero(np.isin(rows, later))
        groups, first = np.unique(group[answering], return_index=True)
        chosen, weights = _fair_sample(checkins.user[rows[answering[first]]], most, rng)
        groups, asking = groups[chosen], rows[answering[first[chosen]]]
        answering = answering[np.isin(group[answering], groups)]
        answers = CSR.between(np.searchsorted(groups, group[answering]), self._venue[rows[answering]], len(groups))
        nothing = np.full(len(groups), np.nan)
        position = nothing, nothing
        if placed and len(groups):
            sizes = np.bincount(group)[groups]
            centres = np.column_stack([np.bincount(group, axis)[groups] / sizes for axis in xyz.T])
            position = jittered(centres, 600 / np.sqrt(sizes), rng)  # the centre of few check-ins gives them away
        return Lesson(occasion, self._queries(asking, np.full(len(groups), -1), *position, nothing), answers, weights)

    def _queries(self, rows: np.ndarray, at: np.ndarray, lat: Floats, lon: Floats, time: Floats) -> Queries:
        return Queries(self._user[rows], at.astype(np.int32), lat, lon, time, np.full(len(rows), -1, np.int32))


def _fair_sample(user: np.ndarray, most: float, rng: np.random.Generator) -> tuple[np.ndarray, Floats]:
    """About `most` of the entries at most, and their weights, such that no user dominates."""
    weights = np.bincount(user)[user] ** -_FAIRNESS
    chance = np.minimum(weights * min(most / max(weights.sum(), 1), 6), 1)
    chosen = np.flatnonzero(rng.random(len(user)) < chance)
    return chosen, weights[chosen] / chance[chosen]
