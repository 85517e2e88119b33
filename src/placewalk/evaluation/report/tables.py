"""The tables of the report, as text that HTML, Markdown and LaTeX share."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from placewalk.data.dataset import Dataset, datetimes
from placewalk.evaluation.metrics import FORMULAS, TITLES
from placewalk.evaluation.results import Results
from placewalk.evaluation.verdict import TASKS

_ABSENT = "–"
_LATEX = {"–": "--", "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
_LATEX |= {sign: "\\" + sign for sign in "&%$#_{}"}


class Cell(NamedTuple):
    text: str
    best: bool = False


class Table(NamedTuple):
    caption: str
    columns: dict[str, list[Cell]]  # the first holds names, and the others numbers

    def rows(self) -> Iterator[tuple[Cell, ...]]:
        return zip(*self.columns.values(), strict=True)

    def markdown(self) -> str:
        def plain(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", text)

        lines = [list(map(plain, self.columns)), [":--", *["--:"] * (len(self.columns) - 1)]]
        lines += [[f"**{plain(text)}**" if best else plain(text) for text, best in row] for row in self.rows()]
        return "\n".join([plain(self.caption), "", *(f"| {' | '.join(line)} |" for line in lines), ""])

    def latex(self) -> str:
        """For the package booktabs."""

        def line(cells: Iterator[Cell] | tuple[Cell, ...]) -> str:
            texts = ((text.translate(escapes), best) for text, best in cells)
            return " & ".join(rf"\textbf{{{text}}}" if best else text for text, best in texts) + r" \\"

        escapes = str.maketrans(_LATEX)
        opening = [r"\begin{table*}", r"\centering\small", rf"\caption{{{self.caption.translate(escapes)}}}"]
        opening += [rf"\begin{{tabular}}{{l{'r' * (len(self.columns) - 1)}}}", r"\toprule"]
        body = [line(map(Cell, self.columns)), r"\midrule", *map(line, self.rows())]
        return "\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""])


def data_table(found: Results) -> Table:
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
    return Table(f"The data.{fold}", {"Part": list(map(Cell, parts)), **columns})


def case_table(found: Results) -> Table:
    counts = found.case_counts
    columns = {name.capitalize(): _cells(counts[name], "{:,}") for name in ("cases", "answers", "users", "newcomers")}
    heaviest = {"Ten heaviest users' cases (%)": _cells(100 * counts["heaviest_share"], "{:.1f}")}
    return Table("The cases.", {"Task": [Cell(TASKS[task]) for task in counts["task"]], **columns, **heaviest})


def task_tables(found: Results, task: str) -> Iterator[Table]:
    config, summary = found.config, found.summary.filter(task=task)
    names, figures = {"Method": _cells(summary["method"], "{}")}, found.figures.filter(task=task, k=config.k)

    def column(metric: str, form: str = config.main_form) -> list[Cell]:
        chosen = figures.filter(metric=metric, form=form)
        rows = summary.select("method").join(chosen, "method", "left", maintain_order="left")
        if metric == "distance_m":
            return _cells(rows["value"], "{:,.0f}")
        cells = percents(rows["value"], marked=metric in FORMULAS)
        if metric != config.metric or len(config.seeds) == 1:
            return cells
        return [Cell(f"{text} ± {100 * sd:.2f}", best) for (text, best), sd in zip(cells, rows["sd"], strict=True)]

    accuracy = dict.fromkeys([config.metric, "precision", "recall", "f", "ndcg", "mrr", "hit_rate"])
    columns = {TITLES[metric]: column(metric) for metric in accuracy}
    columns |= {"Known users": percents(summary["known"]), "Newcomers": percents(summary["newcomers"])}
    spread = f" ± is the standard deviation over {len(config.seeds)} seeds." * (len(config.seeds) > 1)
    caption = f"{TASKS[task]}: accuracy at {config.k} (%). Known users and newcomers are by {found.deciding}.{spread}"
    yield Table(caption, names | columns)

    if config.protocol != "replay":
        readings = ("recall_pooled", "f_pooled", "precision_listed", "f_listed")
        caption = f"{TASKS[task]}: other readings at {config.k} (%). Pooled recall is all hits over all answers;"
        caption += " precision by length divides by the length of the list, not by k."
        yield Table(caption, names | {TITLES[metric]: column(metric) for metric in readings})
    elif len(config.forms) > 1:
        caption = f"{TASKS[task]}: {found.deciding} (%) by form of query. A phone gives a position about 100 m off"
        caption += " and no venue; an anonymous query names no user."
        yield Table(caption, names | {form.capitalize(): column(config.metric, form) for form in config.forms})

    beyond = ["unexpectedness", "serendipity", "coverage", "fallback_share", "distance_m"]
    columns = {TITLES[metric]: column(metric) for metric in beyond}
    columns |= {"Fit (s)": _cells(summary["fit_s"], "{:,.2f}"), "Query (ms)": _cells(summary["query_ms"], "{:.3f}")}
    yield Table(f"{TASKS[task]}: the lists at {config.k} (%), and their cost.", names | columns)

    compared = found.comparisons.filter(task=task, form=config.main_form, method=found.methods[0])
    if len(compared):
        yield _comparison_table(found, task, compared.sort("difference", maintain_order=True))


def all_tables(found: Results) -> list[Table]:
    return [data_table(found), case_table(found), *(table for t in found.tasks for table in task_tables(found, t))]


def _comparison_table(found: Results, task: str, rows: pl.DataFrame) -> Table:
    caption = f"{TASKS[task]}: {found.methods[0]} against each rival, in points of {found.deciding}. The interval"
    caption += " is a bootstrap over users, and p is that of a paired t-test over users, Holm-corrected."
    columns = {
        "Rival": _cells(rows["rival"], "{}"),
        "Difference": _cells(100 * rows["difference"], "{:+.2f}"),
        "95% interval": [Cell(f"{100 * low:+.2f} to {100 * high:+.2f}") for low, high in rows["low", "high"].rows()],
        "Gain (%)": _cells(100 * rows["gain"], "{:+.1f}"),
        "t": _cells(rows["t"], "{:.2f}"),
        "p": _p_values(rows["p_holm"]),
    }
    if found.config.protocol == "vicinity":
        caption += " The test over cut-offs is Cantürk's (2021), on F. It is the weaker: cut-offs are not independent."
        columns |= {"t, cut-offs": _cells(rows["t_cutoffs"], "{:.2f}"), "p, cut-offs": _p_values(rows["p_cutoffs"])}
    return Table(caption, columns)


def _cells(values: pl.Series, pattern: str) -> list[Cell]:
    values = values.fill_nan(None) if values.dtype.is_float() else values
    return [Cell(_ABSENT if value is None else pattern.format(value)) for value in values]


def percents(values: pl.Series, marked: bool = True) -> list[Cell]:
    cells = _cells(100 * values, "{:.2f}")
    best = cells[values.arg_max() or 0].text if marked and values.max() else None
    return [Cell(text, text == best) for text, _ in cells]


def _p_values(values: pl.Series) -> list[Cell]:
    return [Cell("< 0.001") if cell.text == "0.000" else cell for cell in _cells(values, "{:.3f}")]
