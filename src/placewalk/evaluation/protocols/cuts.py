"""Each protocol's rule for which check-ins are trained on and which are answers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import Indices, Mask, offsets_of, pair_keys, row_numbers
from placewalk.clustering import cluster_checkins
from placewalk.data.building import subset
from placewalk.data.dataset import Dataset, datetimes
from placewalk.data.feedback import Feedback
from placewalk.data.moves import moves
from placewalk.errors import InputError
from placewalk.evaluation.config import EvaluationConfig

HELD_OUT = 0.2
TRAJECTORY_GAP_S = 24 * 3600  # A longer pause starts a new trajectory.


class Partition(NamedTuple):
    """Divides `source` into training data and answers."""

    source: Dataset
    train: Dataset
    answers: pl.DataFrame  # a row for each answer of each case, with the case's number and query
    later: np.ndarray | None = None  # the rows of `source` that a live protocol records, in time order


def cuts_of(data: Dataset, config: EvaluationConfig, test: Dataset | None) -> list[Partition]:
    """Returns a cut for each fold that has a case. With a ready-made `test`, all of `data` is for training."""
    if config.protocol == "next":
        return list(_trajectory_ends(data, config))
    cut = _later_moves if config.asks_moves else _newest
    if config.part == "test":
        return list(cut(data, config)) if test is None else [_ready_made(data, test)]
    trains = [data] if test is not None else [outer.train for outer in cut(data, config)]
    return [inner for train in trains for inner in cut(train, config.model_copy(update={"folds": 1}))]


def _later_moves(data: Dataset, config: EvaluationConfig) -> Iterator[Partition]:
    """Trains on the oldest check-ins, and asks from the start of each later move for its end."""
    checkins = data.checkins
    cut = _time_after(1 - HELD_OUT, data, config)
    is_later = checkins.time >= cut
    starts = moves(checkins)
    starts = starts[is_later[starts]]
    if len(starts) and not is_later.all():
        answers = _following(data, starts).with_columns(
            at=data.venues.ids.series.gather(checkins.venue[starts]), lat=checkins.lat[starts], lon=checkins.lon[starts]
        )
        whole = Partition(data, _training_part(data, is_later, cut), answers)
        yield _with_log(whole, starts, is_later) if config.is_live else whole


def _trajectory_ends(data: Dataset, config: EvaluationConfig) -> Iterator[Partition]:
    """Cuts 80/10/10 in time, and asks for the last check-in of each trajectory in the validation or the test part."""
    checkins = data.checkins
    cut, middle = (_time_after(share, data, config) for share in (1 - HELD_OUT, 1 - HELD_OUT / 2))
    begin, end = (middle, np.inf) if config.part == "test" else (cut, middle)
    in_part = (checkins.time >= begin) & (checkins.time < end)
    continues = (np.diff(checkins.user) == 0) & (np.diff(checkins.time) <= TRAJECTORY_GAP_S)
    continues &= in_part[:-1] & in_part[1:]
    starts = np.flatnonzero(continues & ~np.append(continues[1:], False))
    is_later = checkins.time >= cut
    if len(starts) and not is_later.all():
        answers = _following(data, starts).with_columns(arrive=datetimes(checkins.time[starts + 1]))
        whole = Partition(data, _training_part(data, is_later, cut), answers)
        yield _with_log(whole, starts, is_later & (checkins.time < end))


def _training_part(data: Dataset, held_out: Mask, cut: float | None = None) -> Dataset:
    """Returns the data without the held-out check-ins, and without the feedback that would give them away.

    A user's rating of a venue tells that they go there, so it stays only if it is dated before a cut in time.
    """
    checkins, feedback = data.checkins, data.feedback
    held_pairs = pair_keys(checkins.user[held_out], checkins.venue[held_out])
    kept = ~np.isin(pair_keys(feedback.user, feedback.venue), held_pairs)
    if cut is not None:
        kept |= feedback.time < cut
    offsets = offsets_of(np.bincount(feedback.user[kept], minlength=len(feedback.offsets) - 1))
    feedback = Feedback._make([offsets, *(column[kept] for column in feedback[1:])])
    return subset(replace(data, feedback=feedback), ~held_out, until=cut)


def _time_after(share: float, data: Dataset, config: EvaluationConfig) -> float:
    """Returns the time of the first check-in after the oldest `share` of the dated ones."""
    if not data.mostly_dated:
        raise InputError(
            f"The protocol {config.protocol} needs times on most check-ins. Use the protocol vicinity or holdout."
        )
    times = np.sort(data.checkins.time[~np.isnan(data.checkins.time)])
    return float(times[int(share * len(times))])


def _following(data: Dataset, starts: np.ndarray) -> pl.DataFrame:
    """Returns a case for each of these check-ins, asked at its time, whose answer is the user's next check-in."""
    return _answers(data, starts + 1, np.arange(len(starts))).with_columns(time=datetimes(data.checkins.time[starts]))


def _with_log(cut: Partition, starts: np.ndarray, in_log: Mask) -> Partition:
    """Adds the check-ins to record, how many are `recorded` when each case is asked, and if they hold its answer."""
    times, visits = cut.source.checkins.time, cut.source.visit_numbers()
    later = np.flatnonzero(in_log)
    later = later[np.argsort(times[later], kind="stable")]
    place = np.full(len(times), len(later))
    place[later] = np.arange(len(later))
    first_place = np.full(visits.max() + 1, len(later))
    np.minimum.at(first_place, visits, place)
    recorded = place[starts] + 1
    answers = cut.answers.with_columns(recorded=recorded, seen_since=first_place[visits[starts + 1]] < recorded)
    return cut._replace(answers=answers, later=later)


def _newest(data: Dataset, config: EvaluationConfig) -> Iterator[Partition]:
    """Holds out the newest part of each group: a cluster under `vicinity`, and a user under `holdout`."""
    checkins, clusters = data.checkins, None
    if config.protocol == "vicinity":
        clusters = cluster_checkins(checkins.offsets, checkins.lat, checkins.lon, checkins.counts)
    group = clusters.of_checkin if clusters else checkins.user
    rng = np.random.default_rng(config.split_seed)
    order = np.arange(len(group)) if data.mostly_dated else rng.permutation(len(group))
    for held in _held_out(group, order, config.folds, at_least=1 if clusters else 0):
        if held.any() and not held.all():
            answers = _answers(data, np.flatnonzero(held), group[held])
            if clusters:
                answers = answers.with_columns(lat=clusters.lat[group[held]], lon=clusters.lon[group[held]])
            yield Partition(data, _training_part(data, held), answers)


def _held_out(group: Indices, order: np.ndarray, folds: int, at_least: int) -> Iterator[Mask]:
    """Yields the rows that each fold holds out, the newest first. Group -1 always trains."""
    age, size = pl.DataFrame({"group": group, "order": order}).select(
        age=pl.col("order").rank("ordinal", descending=True).over("group"), size=pl.len().over("group")
    )
    share = HELD_OUT if folds == 1 else 1 / folds
    ends = [np.maximum(np.floor(size.to_numpy() * share * fold + 0.5), at_least) for fold in range(1, folds + 1)]
    for start, end in zip([0, *ends], ends, strict=False):
        yield (group >= 0) & (age.to_numpy() > start) & (age.to_numpy() <= end)


def _ready_made(train: Dataset, test: Dataset) -> Partition:
    everything = np.ones(len(train.checkins.user), np.bool_)
    answers = _answers(test, np.arange(len(test.checkins.user)), test.checkins.user)
    return Partition(train, subset(train, everything), answers)


def _answers(data: Dataset, rows: np.ndarray, case: np.ndarray) -> pl.DataFrame:
    """Returns these check-ins as answers. One is relevant if its user goes there more than to their average venue."""
    visits = data.visits
    visitor = row_numbers(visits.offsets)
    is_relevant = visits.counts * np.diff(visits.offsets)[visitor] > np.bincount(visitor, visits.counts)[visitor]
    return pl.DataFrame(
        {
            "case": case.astype(np.int64),
            "user": data.user_ids.series.gather(data.checkins.user[rows]),
            "answer": data.venues.ids.series.gather(data.checkins.venue[rows]),
            "is_relevant": is_relevant[data.visit_numbers()[rows]],
        }
    )
