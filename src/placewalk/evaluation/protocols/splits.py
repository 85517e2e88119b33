"""Splits: training data, and cases, which are queries with their right answers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import pair_keys
from placewalk.data.building import subset, with_columns
from placewalk.data.dataset import INSTANT, Dataset
from placewalk.data.loading.filters import busy
from placewalk.data.moves import PHONE_ERROR_M
from placewalk.errors import InputError
from placewalk.evaluation.config import EvaluationConfig
from placewalk.evaluation.protocols.cuts import Partition, cuts_of
from placewalk.evaluation.protocols.stream import Stream
from placewalk.geo import jittered, points

VISITED = {"any": "include", "new": "exclude"}

_QUERY = {"user": pl.String, "at": pl.String, "lat": pl.Float64, "lon": pl.Float64, "time": INSTANT}
_LIVE_QUERY = {"arrive": INSTANT, "recorded": pl.Int64}
_ANSWER = {"answer": pl.String, "is_relevant": pl.Boolean, "seen_since": pl.Boolean}
_FIRST_VALIDATION_CASE = 10**9  # so that lists for one part cannot be scored against the other
_NO_MOVES = "nobody moves between two nearby venues in the newest fifth of the check-ins. Try vicinity or holdout"
_NO_CASES = {
    "replay": _NO_MOVES,
    "stream": _NO_MOVES,
    "next": "no user and venue known from training end a run of check-ins under a day apart. Try holdout",
    "vicinity": "nobody has three check-ins within 2 km, and others left to learn from. Try holdout",
    "holdout": "nobody has three check-ins. Give more data, or a test file of your own",
}


class Cases(NamedTuple):
    """Holds the cases of one task, with their queries in one form.

    The table has `case`, the query (`user`, `at`, `lat`, `lon`, `time`), its `answers`, those that are `relevant`,
    and the user's `history` and `friends` in training. A live protocol adds `arrive`, and the number of the stream's
    check-ins that are `recorded` before the query.
    """

    task: str
    form: str
    table: pl.DataFrame

    def queries(self) -> pl.DataFrame:
        """Returns what a method is told of each case."""
        queries = self.table.select(name for name in (*_QUERY, "arrive") if name in self.table.columns)
        return queries.with_columns(user=pl.lit(None, pl.String)) if self.form == "anonymous" else queries

    def labelled(self, table: pl.DataFrame) -> pl.DataFrame:
        """Returns the table with this task and form as its first columns."""
        return table.select(pl.lit(self.task).alias("task"), pl.lit(self.form).alias("form"), pl.all())


class Split(NamedTuple):
    """Holds one fold's training data and cases."""

    fold: int
    train: Dataset
    cases: list[Cases]  # a task with no case is left out
    stream: Stream | None  # only under a live protocol
    has_revisits: bool  # among the answers
    notes: list[str]  # what was left out

    def venue_ids(self) -> pl.Series:
        """Returns every venue that may be listed: those of training, and then those that the stream adds."""
        added = [] if self.stream is None else [self.stream.venues["venue"]]
        return pl.concat([self.train.venues.ids.series, *added])


def make_splits(data: Dataset, config: EvaluationConfig, test: Dataset | None = None) -> list[Split]:
    """Returns a split for each fold that has a case. With a ready-made `test`, all of `data` is for training."""
    for dataset in (data, data if test is None else test):
        if not isinstance(dataset, Dataset):
            raise InputError(f"An evaluation takes a Dataset, not a {type(dataset).__name__}. Use placewalk.load.")
        if not dataset.user_count:
            raise InputError("An evaluation needs check-ins, and the data has only venues. Give check-ins too.")
    splits = [_split(fold, cut, config) for fold, cut in enumerate(cuts_of(data, config, test))]
    if any(split.cases for split in splits):
        return [split for split in splits if split.cases]
    if any(split.has_revisits for split in splits):
        raise InputError("Every answer is a venue that its user had visited, so the task new has no case. Try any.")
    raise InputError(f"The protocol {config.protocol} finds no {config.part} case: {_NO_CASES[config.protocol]}.")


def _split(fold: int, cut: Partition, config: EvaluationConfig) -> Split:
    train, notes = _busy_part(cut.train, config), []
    if train is not cut.train:
        users, venues = cut.train.user_count - train.user_count, cut.train.venue_count - train.venue_count
        notes.append(f"The minimum counts dropped {users:,} users and {venues:,} venues from training.")

    query = _QUERY | (_LIVE_QUERY if config.is_live else {})
    answers = _with_facts(with_columns(cut.answers, {"case": pl.Int64, **query, **_ANSWER}), train)
    if config.part == "validation":
        answers = answers.with_columns(pl.col("case") + _FIRST_VALIDATION_CASE)
    if config.protocol == "next" and (unknown := (~answers["is_known"]).sum()):
        notes.append(
            f"As is usual for this benchmark, {unknown:,} of {len(answers):,} trajectories are left out, since training"
            " has not seen their user or their last venue."
        )
        answers = answers.filter("is_known")

    answer = pl.col("answer")
    table = (
        answers.unique(["case", "answer"])
        .sort("case", "answer")
        .group_by("case", maintain_order=True)
        .agg(
            pl.col(*query, "history", "friends").first(),
            any=answer,
            new=answer.filter("is_new"),
            relevant=answer.filter("is_relevant"),
        )
    )
    stream = None if cut.later is None else Stream.after(train, cut.source, cut.later)
    return Split(fold, train, list(_cases(table, config)), stream, not answers["is_new"].all(), notes)


def _busy_part(train: Dataset, config: EvaluationConfig) -> Dataset:
    """Drops the users and venues below the minimum counts, which become unknown. Their cases stay."""
    checkins = train.checkins
    rows = pl.DataFrame({"user": checkins.user, "venue": checkins.venue, "count": checkins.counts}).with_row_index()
    kept = np.zeros(len(rows), np.bool_)
    kept[busy(rows, {"user": config.min_user_checkins, "venue": config.min_venue_checkins})["index"].to_numpy()] = True
    if not kept.any():
        raise InputError("The minimum counts leave no check-in to train on. Lower them.")
    return train if kept.all() else subset(train, kept)


def _with_facts(answers: pl.DataFrame, train: Dataset) -> pl.DataFrame:
    """Adds what training knows of each answer's user and venue."""
    user = train.user_ids.find_all(answers["user"])
    venue = train.venues.ids.find_all(answers["answer"])
    visited = pl.Series(pair_keys(user, venue)).is_in(pl.Series(pair_keys(*train.visits.links.pairs())).implode())
    history = np.bincount(train.checkins.user, train.checkins.counts).astype(np.int64)
    return answers.with_columns(
        is_new=~visited & ~answers["seen_since"].fill_null(False),
        is_known=(user >= 0) & (venue >= 0),
        history=np.append(history, 0)[user],  # A newcomer has the index -1.
        friends=np.append(np.diff(train.friends.offsets), 0)[user],
    )


def _cases(table: pl.DataFrame, config: EvaluationConfig) -> Iterator[Cases]:
    for form in config.forms:
        asked = _as_a_phone_asks(table, config) if form == "phone" else table
        if form == "open":
            asked = asked.with_columns(arrive=pl.lit(None, INSTANT))
        for task in config.tasks:
            kept = asked.with_columns(answers=task).drop(*VISITED).filter(pl.col("answers").list.len() > 0)
            if len(kept):
                yield Cases(task, form, kept)


def _as_a_phone_asks(table: pl.DataFrame, config: EvaluationConfig) -> pl.DataFrame:
    """Gives each query a rough position and no venue. In a stream, it comes before the check-in at that venue."""
    xyz = points(table["lat"].to_numpy(), table["lon"].to_numpy())
    lat, lon = jittered(xyz, PHONE_ERROR_M, np.random.default_rng(config.split_seed))
    table = table.with_columns(lat=lat, lon=lon, at=pl.lit(None, pl.String))
    return table.with_columns(pl.col("recorded") - 1) if config.is_live else table
