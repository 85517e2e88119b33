"""The figures of the report, as SVG."""

import warnings
from collections.abc import Iterator
from io import StringIO
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib import rc_context
from matplotlib.figure import Figure

from placewalk.evaluation.entries import Sweep, word
from placewalk.evaluation.metrics import TITLES
from placewalk.evaluation.results import Results
from placewalk.evaluation.verdict import TASKS

COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"  # Okabe and Ito's
MARKERS = "osD^vPX*"  # one more than the colours, so that 56 methods all look different
STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 9,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "placewalk",
    "text.parse_math": False,  # a label with dollar signs is text
}


class Chart(NamedTuple):
    caption: str
    svg: str


def draw_all(found: Results) -> dict[str, list[Chart]]:
    """By task."""
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        return {task: list(_Charts(found, task).all()) for task in found.tasks}


class _Charts:
    def __init__(self, found: Results, task: str) -> None:
        self.found, self.task, self.k, self.deciding = found, task, found.config.k, f"{found.deciding} (%)"
        self.metrics = found.metrics.filter(task=task).with_columns(pl.col("value") * 100)
        looks = zip(found.methods, cycle(COLOURS), cycle(MARKERS), strict=False)
        self.looks = {label: {"color": colour, "marker": marker, "clip_on": False} for label, colour, marker in looks}

    def all(self) -> Iterator[Chart]:
        for sweep in self.found.sweeps:
            if self.found.runner.best_point(sweep):
                yield self._sweep(sweep)
        yield from (self._against_k(), self._slices(), self._trade_offs())

    def _against_k(self) -> Chart:
        figure, panels = figure_of(3)
        for panel, metric in zip(panels, ("precision", "recall", "f"), strict=True):
            for label, look in self.looks.items():
                rows = self.metrics.filter(method=label, metric=metric)
                panel.plot(rows["k"], rows["value"], **look)
            panel.set(xlabel="k", ylabel=f"{TITLES[metric]} (%)", xticks=self.found.config.cutoffs, ylim=(0, None))
        return self._chart(figure, "precision, recall and F against the length of the list.")

    def _slices(self) -> Chart:
        found, (figure, panels) = self.found, figure_of(3)
        rows = found.slices.filter(task=self.task, k=self.k, metric=found.config.metric)
        for panel, name, title in zip(panels, ("history", "friends"), ("Check-ins", "Friends"), strict=False):
            for label, look in self.looks.items():
                line = rows.filter(method=label, slice=name)
                panel.plot(line["group"].to_list(), 100 * line["value"], **look)
            panel.set(xlabel=f"{title} in training", ylabel=self.deciding, ylim=(0, None))
        sizes = found.slice_sizes.filter(task=self.task, slice="friends")
        panels[2].bar_label(panels[2].bar(sizes["group"].to_list(), sizes["users"], color="#9aa5b1"), fmt="{:,.0f}")
        panels[2].set(xlabel="Friends in training", ylabel="Users with a case")
        return self._chart(figure, "accuracy by length of history and by number of friends.")

    def _trade_offs(self) -> Chart:
        figure, (speed, surprise) = figure_of(2)
        for label, query_ms in self.found.timings["method", "query_ms"].rows():
            look = self.looks[label] | {"markersize": 7, "linestyle": ""}
            speed.plot([query_ms or np.nan], self._values([label]), **look)
            surprise.plot(self._values([label], "unexpectedness"), self._values([label]), **look)
        if self.found.timings["query_ms"].count():
            speed.set_xscale("log")
            speed.xaxis.set_major_formatter("{x:g}")
            speed.xaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
        speed.set(xlabel="Time a query, in a batch (ms)", ylabel=self.deciding, ylim=(0, None))
        surprise.set(xlabel=f"Unexpectedness@{self.k} (%)", ylabel=self.deciding, ylim=(0, None))
        return self._chart(figure, "accuracy against speed, and against the share of little-known places.")

    def _sweep(self, sweep: Sweep) -> Chart:
        labels, names = [point.label for point in sweep.points().values()], list(sweep.grid)
        ticks = [list(map(word, values)) for values in sweep.grid.values()]
        best = self.found.runner.best_point(sweep, self.task) or ()
        caption = f"{sweep.base.label} over {' and '.join(names)}. The best point is {sweep.points()[best].label}."
        caption += "".join(f" It lies on an edge of the grid of {name}." for name in sweep.beyond(best))
        values, look = self._values(labels), self.looks.get(sweep.base.label, {})
        if names == ["surprise"]:
            figure, panels = figure_of(2)
            for panel, metric in zip(panels, ("unexpectedness", "serendipity"), strict=True):
                panel.plot(across := self._values(labels, metric), values, **look)
                for tick, lift, *spot in zip(ticks[0], cycle([-11, 5]), across, values, strict=False):
                    panel.annotate(tick, spot, (0, lift), textcoords="offset points", ha="center", fontsize=8)
                panel.set(xlabel=f"{TITLES[metric]}@{self.k} (%)", ylabel=self.deciding, ylim=(0, None))
            caption = f"what {sweep.base.label} trades for little-known places. Each point bears its surprise."
            return self._chart(figure, caption, legend=False)
        figure, (panel,) = figure_of(1, width=6, height=3.6)
        if len(names) == 1:
            panel.plot(ticks[0], values, **look)
            panel.set(xlabel=names[0], ylabel=self.deciding)
        else:
            heat_map(panel, values.reshape(len(ticks[0]), -1), *ticks)
            panel.set(ylabel=names[0], xlabel=names[1], title=self.deciding)
        return self._chart(figure, caption, legend=False)

    def _values(self, labels: list[str], metric: str | None = None) -> np.ndarray:
        """NaN for one that failed."""
        rows = self.metrics.filter(k=self.k, metric=metric or self.found.config.metric)
        by_label = dict(rows["method", "value"].rows())
        return np.array([by_label.get(label, np.nan) for label in labels])

    def _chart(self, figure: Figure, caption: str, legend: bool = True) -> Chart:
        if legend:
            across = min(max(110 // (max(map(len, self.looks)) + 8), 1), len(self.looks))
            figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(self.looks) // across))
            figure.legend(figure.axes[0].lines, self.looks, loc="outside lower center", ncols=across, frameon=False)
        svg = StringIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
        return Chart(f"{TASKS[self.task]}: {caption}", svg.getvalue()[svg.getvalue().index("<svg") :])


def figure_of(count: int, width: float = 9, height: float = 2.7) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False)[0]


def heat_map(panel: Any, values: np.ndarray, rows: list[str], columns: list[str]) -> None:
    mesh = panel.pcolormesh(values, cmap="Blues", edgecolors="white")
    for (row, column), value in np.ndenumerate(values):
        weight = "bold" if value == np.nanmax(values) else "normal"
        text, colour = "–" if np.isnan(value) else f"{value:.2f}", "white" if mesh.norm(value) > 0.6 else "black"
        panel.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, weight=weight)
    panel.set_xticks(np.arange(len(columns)) + 0.5, columns)
    panel.set_yticks(np.arange(len(rows)) + 0.5, rows)
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
