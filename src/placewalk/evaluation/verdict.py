"""The comparisons in plain words."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from placewalk.evaluation.significance import LEVEL

TASKS = {"any": "Any place", "new": "New places"}
_ASKED = {"exact": "", "phone": ", asked as a phone asks", "anonymous": ", asked anonymously"}
_RULE = "nearby"


def verdict(comparisons: pl.DataFrame, first: str, deciding: str) -> Iterator[str]:
    """For each task, the best method against the next, and the `first` method against the rule."""
    for (task, form), rows in comparisons.group_by("task", "form", maintain_order=True):
        top = rows.sort("value", "rival_value", descending=True, maintain_order=True).row(0, named=True)
        lead = "is best, ahead of" if _is_clear(top) else "is level with"
        sentences = [f"{TASKS[task]}{_ASKED[form]}: {top['method']} {lead} {top['rival']}, {_margin(top, deciding)}."]
        for row in rows.filter(method=first, rival=_RULE).iter_rows(named=True):
            if {first, _RULE} != {top["method"], top["rival"]}:
                outcome = ("beats" if row["difference"] > 0 else "loses to") if _is_clear(row) else "is level with"
                sentences.append(f"{first} {outcome} the rule {_RULE}, {_margin(row, deciding)}.")
        yield " ".join(sentences)


def _is_clear(row: dict[str, Any]) -> bool:
    return row["p_holm"] < LEVEL and not row["low"] <= 0 <= row["high"]


def _margin(row: dict[str, Any], deciding: str) -> str:
    gain = "" if row["gain"] is None else f"{row['gain']:+.0%}; "
    return (
        f"with {deciding} {row['value']:.2%} against {row['rival_value']:.2%} ({gain}95% interval of the difference"
        f" {100 * row['low']:+.2f} to {100 * row['high']:+.2f} points, {p_words(row['p_holm'])})"
    )


def p_words(p: float) -> str:
    """
    >>> p_words(0.0004), p_words(0.0312)
    ('p < 0.001', 'p = 0.031')
    """
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p <= 1 else "too few users for a test"
