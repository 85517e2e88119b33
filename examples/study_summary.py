"""What `study.py` found, across datasets: one page of tables, and a chart for each question."""

import json
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib import rc_context
from matplotlib.figure import Figure

from placewalk.evaluation.metrics import TITLES
from placewalk.evaluation.report.drawing import COLOURS, MARKERS, STYLE, figure_of, heat_map
from placewalk.evaluation.report.tables import Cell, ReportTable, percents
from placewalk.evaluation.verdict import TASKS


def summarise(out: Path) -> None:
    """Writes `summary.md` and its charts, from all the reports that the folder holds."""
    sections = []
    for part in sorted({path.parent.name for path in out.glob("*/*/manifest.json")}):
        settings = json.loads(min(out.glob(f"*/{part}/manifest.json")).read_text(encoding="utf-8"))["settings"]
        sections += [f"## {settings['title']}\n", *(table.markdown() for table in _tables(out, part, settings))]
        if part in _CHARTS:
            table, draw = _CHARTS[part]
            if len(rows := gathered(out, part, table).with_columns(pl.col("value") * 100)):
                with rc_context(STYLE):
                    draw(rows).savefig(out / f"{part}.svg", metadata={"Date": None, "Creator": None})
                sections.append(f"![{settings['title']}]({part}.svg)\n")
    out.mkdir(parents=True, exist_ok=True)
    (out / "summary.md").write_text("\n".join(["# Summary\n", *sections]), encoding="utf-8")


def gathered(out: Path, part: str, table: str) -> pl.DataFrame:
    """Returns one of the part's tables, for all datasets."""
    frames = []
    for path in sorted(out.glob(f"*/{part}/{table}.csv")):
        rows = pl.read_csv(path, infer_schema=False, glob=False)
        frames.append(rows.with_columns(pl.col("^(k|value)$").cast(pl.Float64), dataset=pl.lit(path.parts[-3])))
    return pl.concat(frames)


def _tables(out: Path, part: str, settings: dict[str, Any]) -> Iterator[ReportTable]:
    figures, k, metric = gathered(out, part, "metrics"), settings["k"], settings["metric"]
    yield from _by_task(figures, metric, k)
    if settings["protocol"] == "vicinity":
        yield from _by_task(figures, "recall_pooled", k)
    if settings["protocol"] == "holdout":
        yield from _by_task(figures, "serendipity", k)
        yield from _by_task(figures, "relevancy", k)
    if settings["protocol"] == "replay":  # most methods have no list for a newcomer
        yield from _by_task(gathered(out, part, "slices").filter(group="known"), metric, k, ", known users")


def _by_task(figures: pl.DataFrame, metric: str, k: int, whose: str = "") -> Iterator[ReportTable]:
    for rows in figures.filter(metric=metric, k=k).partition_by("task"):
        methods, *datasets = rows.pivot("dataset", index="method", values="value")
        columns = {"Method": list(map(Cell, methods))} | {each.name: percents(each) for each in datasets}
        yield ReportTable(f"{TASKS[rows['task'][0]]}{whose}: {TITLES[metric]}@{k} (%).", columns)


def _by_dataset(figures: pl.DataFrame, height: float = 2.6) -> tuple[Figure, list[tuple[Any, pl.DataFrame]]]:
    parts = figures.partition_by("dataset")
    figure, panels = figure_of(len(parts), width=max(2.3 * len(parts), 5), height=height)
    for panel, rows in zip(panels, parts, strict=True):
        panel.set_title(rows["dataset"][0])
    return figure, list(zip(panels, parts, strict=True))


def _lines(rows: pl.DataFrame, x: str, line: str, xlabel: str, ylabel: str) -> Figure:
    figure, panels = _by_dataset(rows)
    looks = list(zip(rows[line].unique(maintain_order=True), cycle(COLOURS), cycle(MARKERS), strict=False))
    for panel, part in panels:
        for label, colour, marker in looks:
            points = part.filter(pl.col(line) == label)
            panel.plot(points[x].to_list(), points["value"], color=colour, marker=marker, label=label)
        panel.set_xlabel(xlabel)
    figure.axes[0].set_ylabel(ylabel)
    figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=len(looks), frameon=False)
    return figure


def _friends(slices: pl.DataFrame) -> Figure:
    rows = slices.filter(~pl.col("method").str.ends_with("filled"), task="any", slice="friends", k=5, metric="f")
    return _lines(rows, "group", "method", "Friends", "TLoRW's F@5 (%), any place")


def _window(points: pl.DataFrame) -> Figure:
    rows = points.filter(task="new").with_columns(line=pl.format("{} dimensions", "second_at"))
    return _lines(rows, "at", "line", "Window", "SgWalk's F@5 (%), new places")


def _shares(points: pl.DataFrame) -> Figure:
    figure, panels = _by_dataset(points.filter(task="any"), height=2.4)
    for panel, rows in panels:
        grid = rows.pivot("second_at", index="at", values="value")
        heat_map(panel, grid.drop("at").to_numpy(), grid["at"].to_list(), grid.columns[1:])
        panel.set_xlabel("Share of trusted users")
    figure.axes[0].set_ylabel("Share of experts")
    figure.suptitle("TLoRW's recall@5 (%), any place", fontsize=10)
    return figure


def _surprise(metrics: pl.DataFrame) -> Figure:
    wide = metrics.filter(k=10).pivot("metric", index=["dataset", "method"], values="value")
    figure, panels = _by_dataset(wide)
    for panel, rows in panels:
        swept = rows.filter(pl.col("method").str.contains("surprise="))
        panel.plot(swept["serendipity"], swept["f"], color=COLOURS[0], marker="o", label="blend, surprise 0 to 1")
        for method, colour, marker in zip(_THESIS_B, COLOURS[1:], MARKERS[1:], strict=False):
            point = rows.filter(method=method)
            panel.plot(point["serendipity"], point["f"], marker, color=colour, label=method, clip_on=point.is_empty())
        panel.set(xlabel="Serendipity@10 (%)", xlim=(0, None), ylim=(0, None))
    figure.axes[0].set_ylabel("F@10 (%), new places")
    figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=6, frameon=False)
    return figure


_THESIS_B = "serendipity", "lfbca", "lrt", "mgmpfm", "lore"
# For each part: the table that its chart reads, and the chart
_CHARTS: dict[str, tuple[str, Callable[[pl.DataFrame], Figure]]] = {
    "tlorw-variants": ("slices", _friends),
    "shares": ("sweeps", _shares),
    "window": ("sweeps", _window),
    "serendipity": ("metrics", _surprise),
}
