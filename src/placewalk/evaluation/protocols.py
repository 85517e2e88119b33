"""Protocols: each turns a Dataset into training data and cases, which are queries with their right answers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import Indices, Mask, pair_keys
from placewalk.clustering import cluster_checkins
from placewalk.data.building import subset, with_columns
from placewalk.data.dataset import Dataset, datetimes
from placewalk.data.loading.filters import busy
from placewalk.data.loading.queries import QUERY_COLUMNS
from placewalk.data.moves import PHONE_ERROR_M, moves
from placewalk.errors import InputError
from placewalk.evaluation.config import EvaluationConfig
from placewalk.geo import jittered, points

HELD_OUT = 0.2
VISITED = {"any": "include", "new": "exclude"}

_FIRST_VALIDATION_CASE = 10**9  # so that lists for one part cannot be scored against the other
_NO_CASES = {
    "replay": "nobody moves between two nearby venues in the newest fifth of the check-ins. Try vicinity or holdout",
    "vicinity": "nobody has three check-ins within 2 km, and others left to learn from. Try holdout",
    "holdout": "nobody has three check-ins. Give more data, or a test file of your own",
}


class Cases(NamedTuple):
    """The cases of one task, with their queries in one form."""

    task: str
    form: str
    table: pl.DataFrame  # case, user, at, lat, lon, time, answers; and the user's history and friends in training

    def queries(self) -> pl.DataFrame:
        queries = self.table.select(*QUERY_COLUMNS)
        return queries.with_columns(user=pl.lit(None, pl.String)) if self.form == "anonymous" else queries

    def labelled(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.select(pl.lit(self.task).alias("task"), pl.lit(self.form).alias("form"), pl.all())


class Split(NamedTuple):
    fold: int
    train: Dataset
    cases: list[Cases]  # a task with no case is left out
    has_revisits: bool  # among the answers


# Training data, and a row for each answer of each case, with the case's number and query
Cut = tuple[Dataset, pl.DataFrame]


def make_splits(data: Dataset, config: EvaluationConfig, test: Dataset | None = None) -> list[Split]:
    """One for each fold. With a ready-made `test`, all of `data` is for training."""
    for dataset in (data, data if test is None else test):
        if not isinstance(dataset, Dataset):
            raise InputError(f"An evaluation takes a Dataset, not a {type(dataset).__name__}. Use placewalk.load.")
    if config.part == "validation":
        known = [data] if test is not None else [train for train, _ in _cuts(data, config)]
        cuts = [cut for train in known for cut in _cuts(train, config.model_copy(update={"folds": 1}))]
    else:
        cuts = list(_cuts(data, config)) if test is None else [_ready_made(data, test)]
    cuts = [(_busy_part(train, config), answers) for train, answers in cuts]
    splits = [_split(fold, train, answers, config) for fold, (train, answers) in enumerate(cuts)]
    if not splits:
        raise InputError(f"The protocol {config.protocol} finds no {config.part} case: {_NO_CASES[config.protocol]}.")
    if not any(split.cases for split in splits):
        raise InputError("Every answer is a venue that its user had visited, so the task new has no case. Try any.")
    return [split for split in splits if split.cases]


def _cuts(data: Dataset, config: EvaluationConfig) -> Iterator[Cut]:
    return _replay(data) if config.protocol == "replay" else _newest(data, config)


def _replay(data: Dataset) -> Iterator[Cut]:
    if not data.mostly_dated:
        raise InputError("The protocol replay needs times on most check-ins. Use the protocol vicinity or holdout.")
    checkins = data.checkins
    times = np.sort(checkins.time[~np.isnan(checkins.time)])
    cut = float(times[int((1 - HELD_OUT) * len(times))])
    past, rows = ~(checkins.time >= cut), moves(checkins)
    rows = rows[~past[rows]]
    if len(rows) and past.any():
        answers = _answers(data, rows + 1, np.arange(len(rows))).with_columns(
            at=data.venues.ids.series.gather(checkins.venue[rows]),
            lat=checkins.lat[rows],
            lon=checkins.lon[rows],
            time=datetimes(checkins.time[rows]),
        )
        yield subset(data, past, until=cut), answers


def _newest(data: Dataset, config: EvaluationConfig) -> Iterator[Cut]:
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
            yield subset(data, ~held), answers


def _held_out(group: Indices, order: np.ndarray, folds: int, at_least: int) -> Iterator[Mask]:
    """The rows that each fold holds out, the newest first. Group -1 always trains."""
    age, size = pl.DataFrame({"group": group, "order": order}).select(
        age=pl.col("order").rank("ordinal", descending=True).over("group"), size=pl.len().over("group")
    )
    share = HELD_OUT if folds == 1 else 1 / folds
    ends = [np.maximum(np.floor(size.to_numpy() * share * fold + 0.5), at_least) for fold in range(1, folds + 1)]
    for start, end in zip([0, *ends], ends, strict=False):
        yield (group >= 0) & (age.to_numpy() > start) & (age.to_numpy() <= end)


def _ready_made(train: Dataset, test: Dataset) -> Cut:
    everything = np.ones(len(train.checkins.user), np.bool_)
    return subset(train, everything), _answers(test, np.arange(len(test.checkins.user)), test.checkins.user)


def _busy_part(train: Dataset, config: EvaluationConfig) -> Dataset:
    """Users and venues below the minimum counts become unknown; their cases stay."""
    checkins, kept = train.checkins, np.zeros(len(train.checkins.user), np.bool_)
    rows = pl.DataFrame({"user": checkins.user, "venue": checkins.venue, "count": checkins.counts}).with_row_index()
    kept[busy(rows, {"user": config.min_user_checkins, "venue": config.min_venue_checkins})["index"].to_numpy()] = True
    if not kept.any():
        raise InputError("The minimum counts leave no check-in to train on. Lower them.")
    return train if kept.all() else subset(train, kept)


def _answers(data: Dataset, rows: np.ndarray, case: np.ndarray) -> pl.DataFrame:
    user, venue = data.checkins.user[rows], data.checkins.venue[rows]
    ids = {"user": data.user_ids.series.gather(user), "answer": data.venues.ids.series.gather(venue)}
    return pl.DataFrame({"case": case.astype(np.int64), **ids})


def _split(fold: int, train: Dataset, answers: pl.DataFrame, config: EvaluationConfig) -> Split:
    answers = with_columns(answers, {"case": pl.Int64, **QUERY_COLUMNS, "answer": pl.String})
    if config.part == "validation":
        answers = answers.with_columns(pl.col("case") + _FIRST_VALIDATION_CASE)
    user = train.user_ids.find_all(answers["user"])
    venue = train.venues.ids.find_all(answers["answer"])
    visited = pair_keys(*train.visits.links.pairs())
    history = np.bincount(train.checkins.user, train.checkins.counts).astype(np.int64)
    table = (
        answers.with_columns(
            is_new=~pl.Series(pair_keys(user, venue)).is_in(pl.Series(visited).implode()),
            history=np.append(history, 0)[user],  # a newcomer is number -1
            friends=np.append(np.diff(train.friends.offsets), 0)[user],
        )
        .unique(["case", "answer"])
        .sort("case", "answer")
        .group_by("case", maintain_order=True)
        .agg(pl.col(*QUERY_COLUMNS, "history", "friends").first(), any="answer", new=pl.col("answer").filter("is_new"))
    )
    return Split(fold, train, list(_cases(table, config)), (table["any"] != table["new"]).any())


def _cases(table: pl.DataFrame, config: EvaluationConfig) -> Iterator[Cases]:
    for form in config.forms:
        asked = _as_a_phone_asks(table, config.split_seed) if form == "phone" else table
        for task in config.tasks:
            kept = asked.with_columns(answers=task).drop(*VISITED).filter(pl.col("answers").list.len() > 0)
            if len(kept):
                yield Cases(task, form, kept)


def _as_a_phone_asks(table: pl.DataFrame, seed: int) -> pl.DataFrame:
    """A rough position and no venue."""
    xyz = points(table["lat"].to_numpy(), table["lon"].to_numpy())
    lat, lon = jittered(xyz, PHONE_ERROR_M, np.random.default_rng(seed))
    return table.with_columns(lat=lat, lon=lon, at=pl.lit(None, pl.String))
