"""What an evaluation found, as tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import polars as pl

from placewalk.errors import InputError, suggest
from placewalk.evaluation.config import EvaluationConfig
from placewalk.evaluation.entries import MethodSpec, Sweep, word
from placewalk.evaluation.runner.cache import DataFingerprint
from placewalk.evaluation.runner.runner import Runner
from placewalk.evaluation.runner.scoring import GROUPS, group_numbers
from placewalk.evaluation.significance import Comparison, compare, paired_t
from placewalk.evaluation.verdict import FORMS, TASKS, against_rivals, headline, listed

_HEAVIEST = 10
_FIGURE = ("method", "task", "k", "metric", "value")


@dataclass(eq=False, repr=False)
class Results:
    """Holds what `evaluate` found, as polars frames. They are of the first form of query unless they name one."""

    sources: DataFingerprint
    runner: Runner
    entries: list[MethodSpec]
    sweeps: list[Sweep]
    notes: list[str]

    @property
    def config(self) -> EvaluationConfig:
        """Returns the settings of the evaluation."""
        return self.runner.config

    @property
    def failures(self) -> dict[str, str]:
        """Returns the cause, for each method that failed."""
        return self.runner.failures

    @cached_property
    def methods(self) -> list[str]:
        """Returns the labels of the methods that finished, without the points of sweeps."""
        return [entry.label for entry in self.entries if entry.label in self.runner.scores]

    @cached_property
    def tasks(self) -> list[str]:
        """Returns the tasks that have a case."""
        return [task for task in self.config.tasks if task in self.case_table["task"]]

    @property
    def deciding(self) -> str:
        """Returns the name of the deciding figure, such as "NDCG@10"."""
        return f"{self.config.title_of(self.config.metric)}@{self.config.k}"

    @cached_property
    def figures(self) -> pl.DataFrame:
        """Returns every metric in every form, with `sd`, its standard deviation over seeds."""
        points = [point.label for sweep in self.sweeps for point in sweep.points().values()]
        return self._gathered("metrics", self.methods + [label for label in points if label in self.runner.scores])

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """Returns the table of method, task, k, metric and value."""
        return self.figures.filter(form=self.config.main_form).select(_FIGURE)

    def value(self, method: str, task: str, metric: str | None = None, k: int | None = None) -> float:
        """Returns one figure, in the first form of query.

        Args:
            method: The label of a method, or of a point of a sweep.
            task: "any" or "new".
            metric: A metric's name; by default, the one that decides.
            k: One of the cut-offs; by default, the one that decides.

        Returns:
            The figure, which is a share from 0 to 1 for all metrics but `distance_m`.

        Raises:
            InputError: The evaluation has no such method, task, metric or cut-off.
        """
        found = self.metrics
        chosen = {"method": method, "task": task, "k": k or self.config.k, "metric": metric or self.config.metric}
        for column, wanted in chosen.items():
            if wanted not in (known := found[column].unique(maintain_order=True).to_list()):
                raise InputError(
                    f"There is no figure with {column} {wanted!r}. {suggest(str(wanted), map(str, known))}"
                )
            found = found.filter(pl.col(column) == wanted)
        return found["value"].item()

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Returns each method's timings, and its deciding figure for everyone, known users and newcomers."""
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
        """Returns each method's seconds a fit and milliseconds a query."""
        rows = [(label, self.runner.scores[label].fit_s, self.runner.scores[label].query_ms) for label in self.methods]
        return pl.DataFrame(rows, {"method": pl.String, "fit_s": pl.Float64, "query_ms": pl.Float64}, orient="row")

    @cached_property
    def slices(self) -> pl.DataFrame:
        """Returns the metrics of known users and newcomers, by number of friends, and by length of history."""
        sliced = self._gathered("slices", self.methods)
        return sliced.join(self.slice_sizes, ["task", "slice", "group"], maintain_order="left")

    @cached_property
    def slice_sizes(self) -> pl.DataFrame:
        """Returns the numbers of cases and users in each group of each slice."""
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
        """Returns each case's query and answers, in every task and form."""
        return pl.concat(
            cases.labelled(cases.table).select(pl.lit(split.fold).alias("fold"), pl.all())
            for split in self.runner.splits
            for cases in split.cases
        )

    @cached_property
    def case_counts(self) -> pl.DataFrame:
        """Returns each task's cases, users and newcomers, and the ten heaviest users' share of the cases."""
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
        """Returns a row for each method, seed and case, with the `ranks` at which the method listed answers."""
        keys = ["method", "seed", "fold", "task", "form", "case"]
        ranks = self._gathered("hits", self.methods).group_by(keys).agg(ranks="rank")
        runs = pl.DataFrame(
            [(label, seed) for label in self.methods for seed in self.config.seeds], keys[:2], orient="row"
        )
        asked = runs.join(self.case_table, how="cross", maintain_order="left_right")
        return asked.join(ranks, keys, how="left", maintain_order="left").with_columns(pl.col("ranks").fill_null([]))

    @cached_property
    def comparisons(self) -> pl.DataFrame:
        """Compares the first method and the best one with all others, by the deciding figure, in each task and form."""
        rows = []
        for task, form in product(self.tasks, self.config.forms):
            by_user = {label: self.runner.scores[label].by_user[task, form] for label in self.methods}
            subjects = dict.fromkeys([self.methods[0], self._best(task, form)])
            for found in compare(by_user, self.config.metric, list(subjects)):
                rows.append((task, form, *found, *self._test_over_cutoffs(task, found.method, found.rival)))
        schema = {"task": str, "form": str, **Comparison.__annotations__, "t_cutoffs": float, "p_cutoffs": float}
        table = pl.DataFrame(rows, schema, orient="row").fill_nan(None)
        return table.with_columns(
            gain=pl.when(pl.col("rival_value") > 0).then(pl.col("difference") / pl.col("rival_value"))
        )

    @cached_property
    def findings(self) -> dict[str, list[str]]:
        """Returns the sentences of each task's verdict. Every figure in them is in the report's tables too."""
        return {task: list(self._findings(task)) for task in self.tasks}

    @property
    def verdict(self) -> list[str]:
        """Returns a paragraph for each task: who won, and how the first method did against those asked for."""
        return [" ".join(sentences) for sentences in self.findings.values()]

    def _findings(self, task: str) -> Iterator[str]:
        form, *other_forms = self.config.forms
        comparisons = self.comparisons.filter(task=task, form=form)
        figures = {label: self.runner.figure(label, task) for label in self.methods}
        asked = f", {FORMS[form]}" if self.config.cuts_in_time else ""
        yield f"{TASKS[task]}{asked}: {headline(figures, comparisons, self.deciding)}"
        asked_for = [entry.label for entry in self.entries if entry.is_asked_for]
        yield from against_rivals(comparisons.filter(method=self.methods[0]), asked_for)
        for other in other_forms:
            figures_there = {label: self.runner.figure(label, task, other) for label in self.methods}
            found = headline(figures_there, self.comparisons.filter(task=task, form=other), self.deciding)
            yield f"{FORMS[other].capitalize()}, {found}"
        for sweep in self.sweeps:
            yield from self._better_points(sweep, task, figures)

    def _better_points(self, sweep: Sweep, task: str, figures: dict[str, float]) -> Iterator[str]:
        points = sweep.points()
        best = [points[at].label for at in self.runner.best_points(sweep, task)]
        value = self.runner.figure(best[0], task) if best else 0
        if round(100 * value, 2) > round(100 * figures.get(sweep.base.label, 0), 2):
            passed = "every method above" if value > max(figures.values()) else sweep.base.label
            yield (
                f"The sweep reaches {value:.2%} at {listed(best, most=2)}, which is higher than {passed}. That was"
                " picked on these same cases, so it is not tested."
            )

    def _best(self, task: str, form: str) -> str:
        return max(self.methods, key=lambda label: self.runner.figure(label, task, form))

    @cached_property
    def sweep_points(self) -> pl.DataFrame:
        """Returns the deciding figure at each point of each sweep."""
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
        """Runs Cantürk's test. It is the weaker one: F at one cut-off is far from independent of F at the next."""
        if self.config.protocol != "vicinity":
            return None, None
        f = self.metrics.filter(task=task, metric="f")
        ours, theirs = (f.filter(method=label)["value"].to_numpy() for label in (method, rival))
        test = paired_t(ours - theirs)
        return test.t, test.p

    def __repr__(self) -> str:
        with pl.Config(
            tbl_rows=-1, tbl_cols=-1, tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True, float_precision=4
        ):
            return "\n".join([str(self.summary), *self.verdict, *self.notes])
