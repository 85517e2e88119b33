"""The tables of the report, as text that HTML, Markdown and LaTeX share."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from placewalk.data.dataset import Dataset, datetimes
from placewalk.evaluation.metrics import FORMULAS
from placewalk.evaluation.results import Results
from placewalk.evaluation.significance import LEVEL_MARGIN, pair_count
from placewalk.evaluation.verdict import FORMS, TASKS

_ABSENT = "–"
_LONGEST_UNWRAPPED = 22  # LaTeX would let a longer name push the last column off the page.
_LATEX = {"–": "--", "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
_LATEX |= {sign: "\\" + sign for sign in "&%$#_{}"}


class Cell(NamedTuple):
    """Holds a cell's text, and whether it is the best of its column."""

    text: str
    best: bool = False


class ReportTable(NamedTuple):
    """Holds a table as text, by column."""

    caption: str
    columns: dict[str, list[Cell]]  # the first holds names, and the others numbers

    def rows(self) -> Iterator[tuple[Cell, ...]]:
        """Yields the cells of each row."""
        return zip(*self.columns.values(), strict=True)

    def markdown(self) -> str:
        """Returns the table as Markdown, with its text escaped."""

        def plain(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", text)

        lines = [list(map(plain, self.columns)), [":--", *["--:"] * (len(self.columns) - 1)]]
        lines += [[f"**{plain(text)}**" if best else plain(text) for text, best in row] for row in self.rows()]
        return "\n".join([plain(self.caption), "", *(f"| {' | '.join(line)} |" for line in lines), ""])

    def latex(self) -> str:
        """Returns the table as LaTeX, for the package booktabs."""

        def typeset(cell: Cell) -> str:
            text = cell.text.translate(escapes)
            if len(cell.text) > _LONGEST_UNWRAPPED:
                return rf"\parbox[t]{{10em}}{{\raggedright {text}\strut}}"
            return rf"\textbf{{{text}}}" if cell.best else text

        def line(cells: Iterable[Cell]) -> str:
            return " & ".join(map(typeset, cells)) + r" \\"

        escapes = str.maketrans(_LATEX)
        opening = [
            r"\begin{table*}",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{self.caption.translate(escapes)}}}",
        ]
        opening += [rf"\begin{{tabular}}{{l{'r' * (len(self.columns) - 1)}}}", r"\toprule"]
        body = [line(map(Cell, self.columns)), r"\midrule", *map(line, self.rows())]
        return "\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""])


def data_table(found: Results) -> ReportTable:
    """Returns the size and time span of the data and of its training part."""

    def facts(data: Dataset) -> list[Cell]:
        counts = data.checkin_count, data.user_count, data.venue_count, len(data.friendships.one)
        times = datetimes(data.checkins.time).drop_nulls().sort()
        span = [f"{times[end]:%Y-%m-%d}" if len(times) else _ABSENT for end in (0, -1)]
        density = len(data.visits.venues) / data.user_count / data.venue_count
        return list(map(Cell, [*(f"{count:,}" for count in counts), f"{100 * density:.3g}", *span]))

    parts = {"All": found.sources.data, "Training": found.runner.splits[0].train}
    titles = "Check-ins", "Users", "Venues", "Friendships", "Density (%)", "From", "To"
    columns = dict(zip(titles, map(list, zip(*map(facts, parts.values()), strict=True)), strict=True))
    fold = " Training is that of the first fold." * (len(found.runner.splits) > 1)
    return ReportTable(f"The data.{fold}", {"Part": list(map(Cell, parts)), **columns})


def case_table(found: Results) -> ReportTable:
    """Returns the numbers of cases and users in each task."""
    counts = found.case_counts
    columns = {name.capitalize(): _cells(counts[name], "{:,}") for name in ("cases", "answers", "users", "newcomers")}
    heaviest = {"Ten heaviest users' cases (%)": _cells(100 * counts["heaviest_share"], "{:.1f}")}
    return ReportTable("The cases.", {"Task": [Cell(TASKS[task]) for task in counts["task"]], **columns, **heaviest})


def task_tables(found: Results, task: str) -> Iterator[ReportTable]:
    """Yields the tables of one task, the first of which is that of accuracy."""
    tables = _TaskTables(found, task)
    yield tables.accuracy()
    if len(found.methods) > 1:
        yield tables.comparisons()
    if len(found.config.forms) > 1:
        yield tables.by_form()
    if not found.config.cuts_in_time:
        yield tables.other_readings()
    yield tables.lists_and_cost()
    if len(found.sweep_points):
        yield tables.sweeps()


def all_tables(found: Results) -> list[ReportTable]:
    """Returns every table of the report."""
    return [data_table(found), case_table(found), *(table for t in found.tasks for table in task_tables(found, t))]


class _TaskTables:
    def __init__(self, found: Results, task: str) -> None:
        self.found, self.task, self.config = found, task, found.config
        self.summary = found.summary.filter(task=task)
        self.asked = f", {FORMS[self.config.main_form]}" if self.config.cuts_in_time else ""

    def accuracy(self) -> ReportTable:
        config, deciding = self.config, self.found.deciding
        if config.protocol == "next":
            columns = {deciding: self._column(config.metric)} | self._accuracy_at_each_k(config.main_form)
            caption = "accuracy (%). Acc@k is the share of cases whose answer is among the first k."
        else:
            columns = self._columns(config.metric, "precision", "recall", "f", "ndcg", "mrr", "hit_rate")
            columns |= {
                "Known users": percents(self.summary["known"]),
                "Newcomers": percents(self.summary["newcomers"]),
            }
            caption = f"accuracy at {config.k} (%). Known users and newcomers are by {deciding}."
        spread = f" ± is the standard deviation over {len(config.seeds)} seeds." * (len(config.seeds) > 1)
        return self._table(f"{self.asked}: {caption}{spread}", columns)

    def comparisons(self) -> ReportTable:
        first = self.found.methods[0]
        rows = self.found.comparisons.filter(task=self.task, form=self.config.main_form, method=first)
        rows = rows.sort("difference", maintain_order=True)
        caption = (
            f"{TASKS[self.task]}{self.asked}: {first} against each rival, in points of {self.found.deciding}. The"
            " interval and p come from one paired t-test over users. Both have Bonferroni's correction for the pairs"
            f" of methods, which number {pair_count(len(self.found.methods))}. Level means that the interval holds 0"
            f" and stays within {LEVEL_MARGIN:.0%} of the higher figure."
        )
        ends = zip(*(_cells(100 * rows[end], "{:+.2f}") for end in ("low", "high")), strict=True)
        columns = {
            "Rival": _cells(rows["rival"], "{}"),
            "Difference": _cells(100 * rows["difference"], "{:+.2f}"),
            "95% interval": [low if low.text == _ABSENT else Cell(f"{low.text} to {high.text}") for low, high in ends],
            "Gain (%)": _cells(100 * rows["gain"], "{:+.1f}"),
            "t": _cells(rows["t"], "{:.2f}"),
            "p": _p_values(rows["p_corrected"]),
            "Outcome": _cells(rows["outcome"].replace("unclear", "too few users"), "{}"),
        }
        if self.config.protocol == "vicinity":
            caption += " The test over cut-offs is Cantürk's (2021), on F. It is uncorrected, and overstates, since"
            caption += " cut-offs are not independent."
            columns |= {"t, cut-offs": _cells(rows["t_cutoffs"], "{:.2f}"), "p, cut-offs": _p_values(rows["p_cutoffs"])}
        return ReportTable(caption, columns)

    def by_form(self) -> ReportTable:
        config = self.config
        if config.protocol == "next":
            columns = {self.found.deciding: self._column(config.metric, config.forms[1])}
            columns |= self._accuracy_at_each_k(config.forms[1])
            return self._table(f", {FORMS[config.forms[1]]}: accuracy (%).", columns)
        caption = f": {self.found.deciding} (%) by form of query. A phone gives a position about 100 m off and no"
        caption += " venue; an anonymous query names no user."
        return self._table(caption, {form.capitalize(): self._column(config.metric, form) for form in config.forms})

    def other_readings(self) -> ReportTable:
        caption = f": other readings at {self.config.k} (%). Pooled recall is all hits over all answers; precision by"
        caption += " length divides by the length of the list, not by k."
        return self._table(caption, self._columns("recall_pooled", "f_pooled", "precision_listed", "f_listed"))

    def lists_and_cost(self) -> ReportTable:
        columns = self._columns(
            "relevancy", "unexpectedness", "serendipity", "coverage", "fallback_share", "distance_m"
        )
        columns["Fit (s)"] = _cells(self.summary["fit_s"], "{:,.2f}")
        columns["Query (ms)"] = _cells(self.summary["query_ms"], "{:.3f}")
        return self._table(f"{self.asked}: the lists at {self.config.k} (%), and their cost.", columns)

    def sweeps(self) -> ReportTable:
        points = self.found.sweep_points.filter(task=self.task)
        columns = {"Point": _cells(points["method"], "{}"), self.found.deciding: percents(points["value"])}
        return ReportTable(f"{TASKS[self.task]}{self.asked}: each point of the sweeps (%).", columns)

    def _table(self, caption: str, columns: dict[str, list[Cell]]) -> ReportTable:
        return ReportTable(TASKS[self.task] + caption, {"Method": _cells(self.summary["method"], "{}")} | columns)

    def _accuracy_at_each_k(self, form: str) -> dict[str, list[Cell]]:
        columns = {f"Acc@{k}": self._column("hit_rate", form, k) for k in self.config.cutoffs}
        return columns | {f"MRR@{self.config.cutoffs[-1]}": self._column("mrr", form, self.config.cutoffs[-1])}

    def _columns(self, *metrics: str) -> dict[str, list[Cell]]:
        return {self.config.title_of(metric): self._column(metric) for metric in metrics}

    def _column(self, metric: str, form: str | None = None, k: int | None = None) -> list[Cell]:
        config = self.config
        chosen = self.found.figures.filter(
            task=self.task, metric=metric, form=form or config.main_form, k=k or config.k
        )
        rows = self.summary.select("method").join(chosen, "method", "left", maintain_order="left")
        if metric == "distance_m":
            return _cells(rows["value"], "{:,.0f}")
        cells = percents(rows["value"], marked=metric in FORMULAS)
        if metric != config.metric or len(config.seeds) == 1:
            return cells
        return [Cell(f"{text} ± {100 * sd:.2f}", best) for (text, best), sd in zip(cells, rows["sd"], strict=True)]


def _cells(values: pl.Series, pattern: str) -> list[Cell]:
    values = values.fill_nan(None) if values.dtype.is_float() else values
    return [Cell(_ABSENT if value is None else pattern.format(value)) for value in values]


def percents(values: pl.Series, marked: bool = True) -> list[Cell]:
    """Returns shares as cells in percent. If `marked`, all that tie for the highest are the best."""
    cells = _cells(100 * values, "{:.2f}")
    best = cells[values.arg_max() or 0].text if marked and values.max() else None
    return [Cell(text, text == best) for text, _ in cells]


def _p_values(values: pl.Series) -> list[Cell]:
    cells = zip(values.fill_null(1), _cells(values, "{:.3f}"), strict=True)
    return [Cell("< 0.001") if p < 0.001 else cell for p, cell in cells]
