"""From an entry's lists to its figures: for everyone, for slices of the users, and for each user."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import CSR, Floats, pair_keys
from placewalk.evaluation.config import EvaluationConfig
from placewalk.evaluation.metrics import METRICS, Listed, tally, value_of
from placewalk.evaluation.protocols.splits import Cases, Split
from placewalk.evaluation.runner.jobs import RankedLists

# Each slice reads a column of the cases, and each of its groups starts at a value. The friends' are Cantürk's.
SLICES = {
    "users": ("history", {"newcomers": 0, "known": 1}),
    "friends": ("friends", {"0": 0, "1": 1, "2-3": 2, "4-6": 4, "7-10": 7, "11+": 11}),
    "history": ("history", {"0": 0, "1-4": 1, "5-19": 5, "20-99": 20, "100+": 100}),
}
GROUPS = [(name, group) for name, (_, groups) in SLICES.items() for group in groups]

Question = tuple[str, str]  # a task and a form


class Trial(NamedTuple):
    """Holds an entry's lists for one fold and seed."""

    fold: int
    seed: int
    outcome: RankedLists


class MethodScores(NamedTuple):
    """Holds all the figures of one entry."""

    metrics: pl.DataFrame  # task, form, k, metric, value, sd
    slices: pl.DataFrame  # task, slice, group, k, metric, value; in the main form
    by_user: dict[Question, Floats]  # users by MetricSums, at the deciding k
    hits: pl.DataFrame  # fold, seed, task, form, case, rank
    empty_lists: dict[str, int]  # by task, in the main form and with the first seed
    fit_s: float | None
    query_ms: float | None


def group_numbers(table: pl.DataFrame) -> np.ndarray:
    """Returns, for each slice and case, the case's place in GROUPS."""
    numbers, first = [], 0
    for column, starts in SLICES.values():
        numbers.append(first + np.digitize(table[column].to_numpy(), list(starts.values())) - 1)
        first += len(starts)
    return np.array(numbers)


class _AnswerKey:
    """Holds all that marking one set of cases needs, prepared once for every entry."""

    def __init__(self, cases: Cases, split: Split, users: pl.Enum, config: EvaluationConfig) -> None:
        self.cases = cases
        table, rows, venue_ids = cases.table, np.arange(len(cases.table)), split.venue_ids()
        self.answer_counts = table["answers"].list.len().to_numpy().astype(np.int64)
        self.answers, self.relevant = (_pair_keys(table[name], venue_ids) for name in ("answers", "relevant"))
        self.unexpected = np.ones(len(venue_ids), np.bool_)  # An added venue had no visitor in training.
        self.unexpected[: split.train.venue_count] = split.train.venues.little_known()

        user = table["user"].cast(users).to_physical().to_numpy()
        self.weights = 1 / np.bincount(user)[user] if config.asks_moves else np.ones(len(user))
        groups = np.vstack([np.full(len(rows), len(GROUPS)), group_numbers(table)])  # the last group is everyone
        self.groups = CSR.between(groups.ravel(), np.tile(rows, len(groups)), len(GROUPS) + 1).matrix(len(rows))
        self.users = CSR.between(user, rows, len(users.categories)).matrix(len(rows))

    def mark(self, lists: pl.DataFrame) -> Listed:
        row, rank, venue = (lists[name].to_numpy() for name in ("row", "rank", "venue"))
        pairs = pl.Series(pair_keys(row, venue))
        is_answer, is_relevant = (pairs.is_in(keys).to_numpy() for keys in (self.answers, self.relevant))
        facts = (lists[name].to_numpy() for name in ("from_fallback", "distance_m"))
        return Listed(row, rank, is_answer, is_relevant, self.unexpected[venue], *facts)


def _pair_keys(venues_by_case: pl.Series, venue_ids: pl.Series) -> pl.Series:
    """Returns the keys of all (row, venue) pairs as one list, without the venues that cannot be listed."""
    pairs = venues_by_case.rename("venue").to_frame().with_row_index("row").explode("venue")
    pairs = pairs.with_columns(pl.col("venue").cast(pl.Enum(venue_ids), strict=False).to_physical()).drop_nulls()
    return pl.Series(pair_keys(*(column.cast(pl.Int32).to_numpy() for column in pairs))).implode()


class ListScorer:
    """Marks lists against the answers of the splits."""

    def __init__(self, splits: list[Split], config: EvaluationConfig) -> None:
        self.config = config
        users = pl.Enum(pl.concat(cases.table["user"] for split in splits for cases in split.cases).unique().sort())
        self.keys = {s.fold: [_AnswerKey(cases, s, users, config) for cases in s.cases] for s in splits}

    def score(self, trials: list[Trial]) -> MethodScores:
        """Scores one entry. Folds and seeds are pooled, and `sd` is the spread of the seeds' separate figures."""
        config, hits = self.config, []
        by_group: dict[Question, dict[int, Any]] = defaultdict(lambda: defaultdict(float))
        by_user: dict[Question, Any] = defaultdict(float)
        coverage: dict[Question, dict[int, list]] = defaultdict(lambda: defaultdict(list))
        empty_lists: dict[str, int] = defaultdict(int)
        for fold, seed, outcome in trials:
            for number, key in enumerate(self.keys[fold]):
                task, form, table = key.cases
                lists = outcome.lists.filter(cases=number)
                if (form, seed) == (config.main_form, config.seeds[0]):
                    empty_lists[task] += len(table) - lists["row"].n_unique()
                listed = key.mark(lists)
                tallies = tally(listed, key.answer_counts, config.cutoffs)
                tallies *= key.weights[:, None, None]
                sums = key.groups @ tallies.reshape(len(tallies), -1)
                by_group[task, form][seed] += sums.reshape(-1, *tallies.shape[1:])
                by_user[task, form] += key.users @ tallies[:, config.cutoffs.index(config.k)]
                coverage[task, form][seed].append(_coverage(lists, len(key.unexpected), config.cutoffs))
                found = {"case": table["case"][listed.case[listed.is_answer]], "rank": listed.rank[listed.is_answer]}
                hits.append(
                    key.cases.labelled(pl.DataFrame(found)).with_columns(fold=fold, seed=pl.lit(seed, pl.Int64))
                )

        metrics, slices = [], []
        for (task, form), by_seed in by_group.items():
            sums = np.array(list(by_seed.values()))
            covered = np.array([np.mean(by_fold, axis=0) for by_fold in coverage[task, form].values()])
            metrics += [(task, form, *row) for row in self._overall(sums[:, -1], covered)]
            if form == config.main_form:
                slices += [(task, *row) for row in self._sliced(sums.sum(axis=0))]
        figure = {"k": pl.Int64, "metric": pl.String, "value": pl.Float64}
        timings = pl.DataFrame([trial.outcome[1:] for trial in trials], orient="row").cast(pl.Float64).mean().row(0)
        return MethodScores(
            _frame(metrics, {"task": pl.String, "form": pl.String, **figure, "sd": pl.Float64}),
            _frame(slices, {"task": pl.String, "slice": pl.String, "group": pl.String, **figure}),
            {question: sums[sums[:, 0] > 0] for question, sums in by_user.items()},
            pl.concat(hits),
            dict(empty_lists),
            *timings,
        )

    def _overall(self, by_seed: Floats, coverage: Floats) -> Iterator[tuple]:
        figures = {name: (value_of(name, by_seed.sum(axis=0)), value_of(name, by_seed)) for name in METRICS}
        for name, (values, separate) in (figures | {"coverage": (coverage.mean(axis=0), coverage)}).items():
            spreads = separate.std(axis=0, ddof=1).tolist() if len(separate) > 1 else [None] * len(values)
            for k, value, spread in zip(self.config.cutoffs, values.tolist(), spreads, strict=True):
                yield k, name, value, spread

    def _sliced(self, by_group: Floats) -> Iterator[tuple]:
        for name in METRICS:
            for group, values in zip(GROUPS, value_of(name, by_group).tolist(), strict=False):
                for k, value in zip(self.config.cutoffs, values, strict=True):
                    yield *group, k, name, value


def _coverage(lists: pl.DataFrame, venue_count: int, cutoffs: tuple[int, ...]) -> Floats:
    """Returns the share of the venues that are among anyone's first k."""
    best_rank = np.full(venue_count, cutoffs[-1] + 1, np.int16)
    np.minimum.at(best_rank, lists["venue"].to_numpy(), lists["rank"].to_numpy())
    return (best_rank[:, None] <= np.array(cutoffs)).mean(axis=0)


def _frame(rows: list[tuple], schema: dict[str, Any]) -> pl.DataFrame:
    """Returns the rows without the figures that are undefined, such as the distance of a list with no position."""
    return pl.DataFrame(rows, schema, orient="row").filter(pl.col("value").is_not_nan())
