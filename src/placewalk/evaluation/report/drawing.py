"""The look that all charts share, and the marks that need care to stay legible."""

import math
from collections.abc import Sequence
from io import StringIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure

INK = "#1a1a1a"  # In a page it becomes the colour of the text, so that a chart follows a dark theme.
COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK  # Okabe and Ito's
MARKERS = "osD^vPX"
GREY = "#9aa5b1"
STYLE: Any = {
    **dict.fromkeys(["axes.edgecolor", "axes.labelcolor", "text.color", "xtick.color", "ytick.color"], INK),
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
    "text.parse_math": False,  # A label with dollar signs is text.
    "xtick.major.pad": 5,
}

PANEL_INCHES = 2.9  # It fits a phone's screen with no shrinking.
CHARACTER_INCHES = 0.08
_AXIS_INCHES = 2.3


def figure_of(count: int, width: float = PANEL_INCHES, height: float = 2.4) -> tuple[Figure, Any]:
    """Returns a figure of that size in inches, and its row of `count` panels."""
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False)[0]


def label_evenly(panel: Any, labels: Sequence[str]) -> None:
    """Labels the x positions 0, 1, 2 and so on, skipping some where neighbours would touch."""
    widths = CHARACTER_INCHES * np.array([len(label) for label in labels])
    needed = (widths[1:] + widths[:-1]).max(initial=0) / 2 + CHARACTER_INCHES / 2
    every = math.ceil(needed * len(labels) / _AXIS_INCHES)
    panel.set_xticks(range(0, len(labels), every), labels[::every])
    panel.set_xlim(-0.5, len(labels) - 0.5)


def heat_map(panel: Any, values: np.ndarray, rows: list[str], columns: list[str]) -> None:
    """Draws the values as labelled cells. All that tie for the highest, as printed, are bold."""
    mesh, highest = panel.pcolormesh(values, cmap="Blues", edgecolors="white"), f"{np.nanmax(values):.2f}"
    for (row, column), value in np.ndenumerate(values):
        text, colour = f"{value:.2f}", "white" if mesh.norm(value) > 0.6 else "black"
        if np.isnan(value):
            text, colour = "–", INK
        weight = "bold" if text == highest else "normal"
        panel.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, weight=weight)
    panel.set_xticks(np.arange(len(columns)) + 0.5, columns)
    panel.set_yticks(np.arange(len(rows)) + 0.5, rows)
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)


def inline_svg(figure: Figure) -> str:
    """Returns the figure as an element of a page, with no background and with the page's colour of text."""
    file = StringIO()
    figure.savefig(file, format="svg", transparent=True, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    svg = file.getvalue()
    return svg[svg.index("<svg") :].replace(f": {INK}", ": currentColor")
