"""The charts of the report. Each panel is an SVG of its own, so that the page can stack them on a phone."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib import rc_context
from matplotlib.figure import Figure

from placewalk.evaluation.entries import Sweep, word
from placewalk.evaluation.report.drawing import (
    CHARACTER_INCHES,
    COLOURS,
    GREY,
    MARKERS,
    STYLE,
    figure_of,
    heat_map,
    inline_svg,
    label_evenly,
)
from placewalk.evaluation.results import Results
from placewalk.evaluation.verdict import TASKS, listed

_OTHERS = {"color": GREY, "marker": ".", "linewidth": 0.7, "zorder": 1.5}


class Chart(NamedTuple):
    """Holds some panels with their caption and legend."""

    caption: str
    panels: list[str]  # SVG
    legend: dict[str, str]  # an SVG sample of each line, by its label


def draw_all(found: Results) -> dict[str, list[Chart]]:
    """Returns the charts of each task."""
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, with its own fonts.
        looks = _looks(found)
        legend = {label: _sample(look) for label, look in looks.items() if look is not _OTHERS}
        if len(legend) < len(looks):
            legend[f"{len(looks) - len(legend)} more, in the tables"] = _sample(_OTHERS)
        return {task: list(_Charts(found, task, looks, legend).all()) for task in found.tasks}


def _looks(found: Results) -> dict[str, dict[str, Any]]:
    """Gives the first method and the strongest others a colour and a marker of their own. The rest are grey."""
    strongest = found.summary.group_by("method", maintain_order=True).agg(pl.col("value").mean())
    strongest = strongest.sort("value", descending=True, maintain_order=True)
    chosen = list(dict.fromkeys([found.methods[0], *strongest["method"]]))[: len(COLOURS)]
    own = zip(sorted(chosen, key=found.methods.index), COLOURS, MARKERS, strict=False)
    looks = {label: {"color": colour, "marker": marker} for label, colour, marker in own}
    return {label: looks.get(label, _OTHERS) for label in found.methods}


def _sample(look: dict[str, Any]) -> str:
    figure = Figure((0.3, 0.14))
    panel = figure.add_axes((0, 0, 1, 1))
    panel.plot([0, 0, 0], markevery=[1], **look)
    panel.set_axis_off()
    return inline_svg(figure)


class _Charts:
    def __init__(self, found: Results, task: str, looks: dict[str, dict[str, Any]], legend: dict[str, str]) -> None:
        self.found, self.task, self.looks, self.legend = found, task, looks, legend
        self.config = found.config
        self.metrics = found.metrics.filter(task=task).with_columns(pl.col("value") * 100)

    def all(self) -> Iterator[Chart]:
        for sweep in self.found.sweeps:
            if self.found.runner.best_points(sweep):
                yield self._sweep(sweep)
        yield from (self._against_k(), self._slices(), self._trade_offs())

    def _against_k(self) -> Chart:
        metrics = ("hit_rate", "ndcg", "mrr") if self.config.cuts_in_time else ("precision", "recall", "f")
        ticks, panels = list(map(str, self.config.cutoffs)), []
        for metric in metrics:
            lines = [
                (self.metrics.filter(method=label, metric=metric)["value"], look) for label, look in self.looks.items()
            ]
            panels.append(_lines(ticks, lines, "k", f"{self.config.title_of(metric)}@k (%)"))
        return self._chart("accuracy against the length of the list.", panels, self.legend)

    def _slices(self) -> Chart:
        rows, panels = self.found.slices.filter(task=self.task, k=self.config.k, metric=self.config.metric), []
        for name, title in {"history": "Check-ins", "friends": "Friends"}.items():
            part = rows.filter(slice=name)
            lines = [(100 * part.filter(method=label)["value"], look) for label, look in self.looks.items()]
            groups = part["group"].unique(maintain_order=True).to_list()
            panels.append(_lines(groups, lines, f"{title} in training", self._title()))
        sizes = self.found.slice_sizes.filter(task=self.task, slice="friends")
        figure, (panel,) = figure_of(1)
        panel.bar_label(panel.bar(sizes["group"].to_list(), sizes["users"], color=GREY), fmt="{:,.0f}")
        panel.set(xlabel="Friends in training", ylabel="Users with a case", yticks=[], ymargin=0.1)
        return self._chart("accuracy by length of history and by number of friends.", [*panels, figure], self.legend)

    def _trade_offs(self) -> Chart:
        panels = [self._scatter(self._values(self.found.methods, "unexpectedness"), self._title("unexpectedness"))]
        panels[0].axes[0].set_xlim(left=0)
        if len(timed := self.found.timings["query_ms"].drop_nulls().to_numpy()):
            panels.append(self._scatter(self.found.timings["query_ms"].to_numpy(), "Time a query (ms)"))
            ends = 10 ** np.floor(np.log10(timed.min())), 10 ** np.ceil(np.log10(timed.max()))
            (panel,) = panels[-1].axes
            panel.set(xscale="log", xlim=ends)
            panel.xaxis.set_major_formatter("{x:g}")
            panel.xaxis.set_minor_formatter("")
        return self._chart("accuracy against the share of little-known places, and against speed.", panels, self.legend)

    def _scatter(self, across: np.ndarray, title: str) -> Figure:
        figure, (panel,) = figure_of(1)
        for x, y, look in zip(across, self._values(self.found.methods), self.looks.values(), strict=True):
            panel.plot(x, y, **look, markersize=7, clip_on=bool(np.isnan(x)))
        panel.set(xlabel=title, ylabel=self._title(), ylim=(0, None))
        return figure

    def _sweep(self, sweep: Sweep) -> Chart:
        labels, names = [point.label for point in sweep.points().values()], list(sweep.grid)
        ticks = [list(map(word, values)) for values in sweep.grid.values()]
        caption = f"{sweep.base.label} over {' and '.join(names)}. {self._best_of(sweep)}"
        if len(names) == 2:
            grid = self._values(labels).reshape(len(ticks[0]), -1)
            return self._chart(caption, [_grid(grid, names, ticks, self._title())], {})
        metrics = [self.config.metric, *(["unexpectedness", "serendipity"] if names == ["surprise"] else [])]
        look = {"color": COLOURS[0], "marker": MARKERS[0]}
        panels = [
            _lines(ticks[0], [(self._values(labels, metric), look)], names[0], self._title(metric))
            for metric in dict.fromkeys(metrics)
        ]
        return self._chart(caption, panels, {})

    def _best_of(self, sweep: Sweep) -> str:
        points, best = sweep.points(), self.found.runner.best_points(sweep, self.task)
        if len(best) == len(points) > 1:
            return "All points score the same."
        labels = listed([points[at].label for at in best], most=3)
        words = (
            f"The highest point is {labels}." if len(best) == 1 else f"{len(best)} points tie for highest: {labels}."
        )
        if edges := list(sweep.beyond(best)):
            words += f" That is on an edge of the grid of {listed(edges)}, so a better value may lie beyond."
        return words

    def _title(self, metric: str | None = None) -> str:
        return f"{self.config.title_of(metric or self.config.metric)}@{self.config.k} (%)"

    def _values(self, labels: list[str], metric: str | None = None) -> np.ndarray:
        """Returns each label's figure, and NaN for one that failed."""
        rows = self.metrics.filter(k=self.config.k, metric=metric or self.config.metric)
        by_label = dict(rows["method", "value"].rows())
        return np.array([by_label.get(label, np.nan) for label in labels])

    def _chart(self, caption: str, panels: list[Figure], legend: dict[str, str]) -> Chart:
        return Chart(f"{TASKS[self.task]}: {caption}", list(map(inline_svg, panels)), legend)


def _lines(ticks: list[str], lines: Sequence[tuple[Any, dict[str, Any]]], xlabel: str, ylabel: str) -> Figure:
    """Draws each line of values, in its look, over evenly spaced ticks."""
    figure, (panel,) = figure_of(1)
    for values, look in lines:
        panel.plot(np.asarray(values), clip_on=False, **look)
    label_evenly(panel, ticks)
    highest = max(np.nanmax(np.asarray(values)) for values, _ in lines)
    panel.set(xlabel=xlabel, ylabel=ylabel, ylim=(0, 1.08 * highest or 1))
    return figure


def _grid(values: np.ndarray, names: list[str], ticks: list[list[str]], title: str) -> Figure:
    """Draws a heat map that grows with its cells. The setting with more values goes down the page."""
    if len(ticks[1]) > len(ticks[0]):
        values, names, ticks = values.T, names[::-1], ticks[::-1]
    row_label, column_label = (CHARACTER_INCHES * max(map(len, labels)) for labels in ticks)
    width = 0.5 + row_label + len(ticks[1]) * max(column_label + 0.1, 0.52)
    figure, (panel,) = figure_of(1, max(width, 2.4), max(0.8 + 0.28 * len(ticks[0]), 1.8))
    heat_map(panel, values, *ticks)
    panel.set(ylabel=names[0], xlabel=names[1], title=title)
    return figure
