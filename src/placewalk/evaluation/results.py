"""What an evaluation found, as tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from placewalk.errors import InputError, suggest
from placewalk.evaluation.config import EvaluationConfig
from placewalk.evaluation.entries import MethodSpec, Sweep, word
from placewalk.evaluation.metrics import TITLES
from placewalk.evaluation.runner.cache import DataFingerprint
from placewalk.evaluation.runner.runner import Runner
from placewalk.evaluation.runner.scoring import GROUPS, group_numbers
from placewalk.evaluation.significance import Comparison, compare, paired_t
from placewalk.evaluation.verdict import verdict

_HEAVIEST = 10
_FIGURE = ("method", "task", "k", "metric", "value")


@dataclass(eq=False, repr=False)
class Results:
    """Made by `evaluate`. The tables are polars frames; they are of the first form of query unless they name one."""

    sources: DataFingerprint
    runner: Runner
    entries: list[MethodSpec]
    sweeps: list[Sweep]
    notes: list[str]

    @property
    def config(self) -> EvaluationConfig:
        return self.runner.config

    @property
    def failures(self) -> dict[str, str]:
        """The cause, for each method that failed."""
        return self.runner.failures

    @cached_property
    def methods(self) -> list[str]:
        """The labels of the methods that finished, without the points of sweeps."""
        return [entry.label for entry in self.entries if entry.label in self.runner.scores]

    @cached_property
    def tasks(self) -> list[str]:
        return [task for task in self.config.tasks if task in self.case_table["task"]]

    @property
    def deciding(self) -> str:
        """Such as "NDCG@10"."""
        return f"{TITLES[self.config.metric]}@{self.config.k}"

    @cached_property
    def figures(self) -> pl.DataFrame:
        """Every metric in every form, with `sd`, its standard deviation over seeds."""
        points = [point.label for sweep in self.sweeps for point in sweep.points().values()]
        return self._gathered("metrics", self.methods + [label for label in points if label in self.runner.scores])

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """method, task, k, metric, value."""
        return self.figures.filter(form=self.config.main_form).select(_FIGURE)

    def value(self, method: str, task: str, metric: str | None = None, k: int | None = None) -> float:
        """One figure; by default, the one that decides."""
        found = self.metrics
        for column, wanted in zip(
            _FIGURE, (method, task, k or self.config.k, metric or self.config.metric), strict=False
        ):
            if wanted not in (known := found[column].unique(maintain_order=True).to_list()):
                raise InputError(
                    f"There is no figure with {column} {wanted!r}. {suggest(str(wanted), map(str, known))}"
                )
            found = found.filter(pl.col(column) == wanted)
        return found["value"].item()

    @cached_property
    def summary(self) -> pl.DataFrame:
        """The deciding figure of each method and task: for everyone, known users and newcomers; and timings."""
        deciding = {"k": self.config.k, "metric": self.config.metric}
        table = self.figures.filter(pl.col("method").is_in(self.methods), form=self.config.main_form, **deciding)
        for group in ("known", "newcomers"):
            part = self.slices.filter(slice="users", group=group, **deciding)
            part = part.select("method", "task", pl.col("value").alias(group))
            table = table.join(part, ["method", "task"], how="left", maintain_order="left")
        table = table.drop("form").join(self.timings, "method", maintain_order="left")
        return table.sort("task", "value", descending=[False, True], maintain_order=True)

    @cached_property
    def timings(self) -> pl.DataFrame:
        """Seconds a fit, and milliseconds a query in a batch."""
        rows = [(label, self.runner.scores[label].fit_s, self.runner.scores[label].query_ms) for label in self.methods]
        return pl.DataFrame(rows, {"method": pl.String, "fit_s": pl.Float64, "query_ms": pl.Float64}, orient="row")

    @cached_property
    def slices(self) -> pl.DataFrame:
        """The metrics of known users and newcomers, by number of friends, and by length of history."""
        sliced = self._gathered("slices", self.methods)
        return sliced.join(self.slice_sizes, ["task", "slice", "group"], maintain_order="left")

    @cached_property
    def slice_sizes(self) -> pl.DataFrame:
        rows = []
        for task in self.tasks:
            table = self.case_table.filter(task=task, form=self.config.main_form)
            numbers = group_numbers(table)
            for number, group in enumerate(GROUPS):
                users = table["user"].filter((numbers == number).any(axis=0))
                rows.append((task, *group, len(users), users.n_unique()))
        return pl.DataFrame(rows, ["task", "slice", "group", "cases", "users"], orient="row")

    @cached_property
    def case_table(self) -> pl.DataFrame:
        """Each case's query and answers, in every task and form."""
        return pl.concat(
            cases.labelled(cases.table).select(pl.lit(split.fold).alias("fold"), pl.all())
            for split in self.runner.splits
            for cases in split.cases
        )

    @cached_property
    def case_counts(self) -> pl.DataFrame:
        """For each task: its cases, users and newcomers, and the ten heaviest users' share of the cases."""
        user = pl.col("user")
        return (
            self.case_table.filter(form=self.config.main_form)
            .group_by("task", maintain_order=True)
            .agg(
                cases=pl.len(),
                users=user.n_unique(),
                newcomers=user.filter(pl.col("history") == 0).n_unique(),
                answers=pl.col("answers").list.len().sum(),
                heaviest_share=user.unique_counts().top_k(_HEAVIEST).sum() / pl.len(),
            )
        )

    @property
    def cases(self) -> pl.DataFrame:
        """A row for each method, seed and case, with the `ranks` at which the method listed answers."""
        keys = ["method", "seed", "fold", "task", "form", "case"]
        ranks = self._gathered("hits", self.methods).group_by(keys).agg(ranks="rank")
        runs = pl.DataFrame(
            [(label, seed) for label in self.methods for seed in self.config.seeds], keys[:2], orient="row"
        )
        asked = runs.join(self.case_table, how="cross", maintain_order="left_right")
        return asked.join(ranks, keys, how="left", maintain_order="left").with_columns(pl.col("ranks").fill_null([]))

    @cached_property
    def comparisons(self) -> pl.DataFrame:
        """The first method and the best one, each against all others, by the deciding figure."""
        config, rows = self.config, []
        for task in self.tasks:
            for form in dict.fromkeys([config.main_form, config.verdict_form]):
                by_user = {label: self.runner.scores[label].by_user[task, form] for label in self.methods}
                best = max(self.methods, key=lambda label: self.runner.figure(label, task, form))
                for found in compare(
                    by_user, config.metric, [*dict.fromkeys([self.methods[0], best])], config.split_seed
                ):
                    rows.append((task, form, *found, *self._test_over_cutoffs(task, found.method, found.rival)))
        schema = {"task": str, "form": str, **Comparison.__annotations__, "t_cutoffs": float, "p_cutoffs": float}
        table = pl.DataFrame(rows, schema, orient="row")
        return table.with_columns(
            gain=pl.when(pl.col("rival_value") > 0).then(pl.col("difference") / pl.col("rival_value"))
        )

    @cached_property
    def verdict(self) -> list[str]:
        """Who won each task, by how much, and with what interval."""
        return list(verdict(self.comparisons.filter(form=self.config.verdict_form), self.methods[0], self.deciding))

    @cached_property
    def sweep_points(self) -> pl.DataFrame:
        """The deciding figure at each point of each sweep."""
        schema = dict.fromkeys(["sweep", "method", "task", "setting", "at", "second_setting", "second_at"], pl.String)
        return pl.DataFrame(list(self._sweep_rows()), schema | {"value": pl.Float64}, orient="row")

    def _sweep_rows(self) -> Iterator[tuple]:
        for sweep in self.sweeps:
            for values, point in sweep.points().items():
                where = [part for name, at in zip(sweep.grid, values, strict=True) for part in (name, word(at))]
                for task in self.tasks if point.label in self.runner.scores else ():
                    yield (
                        sweep.base.label,
                        point.label,
                        task,
                        *[*where, None, None][:4],
                        self.runner.figure(point.label, task),
                    )

    def _gathered(self, table: str, labels: list[str]) -> pl.DataFrame:
        scores = self.runner.scores
        return pl.concat(
            getattr(scores[label], table).select(pl.lit(label).alias("method"), pl.all()) for label in labels
        )

    def _test_over_cutoffs(self, task: str, method: str, rival: str) -> tuple[float | None, float | None]:
        """Cantürk's test. It is the weaker one: F at one cut-off is far from independent of F at the next."""
        if self.config.protocol != "vicinity":
            return None, None
        f = self.metrics.filter(task=task, metric="f")
        return paired_t(np.subtract(*(f.filter(method=label)["value"].to_numpy() for label in (method, rival))))

    def __repr__(self) -> str:
        with pl.Config(
            tbl_rows=-1, tbl_cols=-1, tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True, float_precision=4
        ):
            return "\n".join([str(self.summary), *self.verdict])
