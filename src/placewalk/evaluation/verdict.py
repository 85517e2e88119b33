"""The comparisons in plain words."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from placewalk.evaluation.entries import BASELINES

TASKS = {"any": "Any place", "new": "New places"}
FORMS = {
    "exact": "asked from a known venue",
    "phone": "asked as a phone asks",
    "anonymous": "asked anonymously",
    "open": "not told when the next check-in comes",
    "timed": "told when the next check-in comes",
}

_OUTCOMES = {
    "ahead": "{method} beats {rival}",
    "behind": "{method} loses to {rival}",
    "level": "{method} is level with {rival}",
    "unclear": "There are too few users to tell {method} from {rival}",
}
_MOST_SENTENCES = 3  # More rivals than this are listed by outcome, without their figures.


def headline(figures: dict[str, float], comparisons: pl.DataFrame, deciding: str) -> str:
    """Names the method with the highest figure. It is called best only if it is clearly ahead of every other."""
    top = max(figures, key=figures.__getitem__)
    if len(figures) == 1:
        return f"{top} has {deciding} {figures[top]:.2%}."
    if not figures[top]:
        return f"every method has {deciding} {0:.2%}."
    close = comparisons.filter(pl.col("outcome") != "ahead", method=top).sort("difference", maintain_order=True)
    if close.is_empty():
        return f"{top} is best, with {deciding} {figures[top]:.2%}."
    rivals = listed(close["rival"].to_list(), "or", most=2)
    return f"{top} has the highest {deciding}, {figures[top]:.2%}, but is not clearly ahead of {rivals}."


def against_rivals(comparisons: pl.DataFrame, asked_for: Sequence[str]) -> Iterator[str]:
    """Words one method's comparisons with each other that was asked for, and with the strongest simple rule."""
    named = comparisons.filter(pl.col("rival").is_in(asked_for))
    if len(named) <= _MOST_SENTENCES:
        yield from map(_sentence, named.iter_rows(named=True))
    else:
        for (method, outcome), rows in named.group_by("method", "outcome", maintain_order=True):
            yield _OUTCOMES[outcome].format(method=method, rival=listed(rows["rival"].to_list(), most=len(rows))) + "."
    rules = comparisons.filter(pl.col("rival").is_in(BASELINES)).sort("rival_value", descending=True)
    for row in rules.head(1).iter_rows(named=True):
        if row["rival"] not in asked_for:
            yield _sentence(row | {"rival": f"the rule {row['rival']}"})


def _sentence(row: dict[str, Any]) -> str:
    figures = f"{row['value']:.2%} against {row['rival_value']:.2%}"
    if row["low"] is not None:
        interval = f"95% interval {100 * row['low']:+.2f} to {100 * row['high']:+.2f}"
        figures += f" ({100 * row['difference']:+.2f} points, {interval}, {p_words(row['p_corrected'])})"
    return f"{_OUTCOMES[row['outcome']].format(**row)}: {figures}."


def listed(names: Sequence[str], conjunction: str = "and", most: int = 12) -> str:
    """Joins names as a sentence does, and counts those past the `most`.

    >>> listed(["a"]), listed(["a", "b", "c"], "or"), listed(["a", "b", "c", "d"], most=2)
    ('a', 'a, b or c', 'a, b and 2 more')
    """
    *first, last = names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most} more"]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def p_words(p: float) -> str:
    """Words a p-value as the tables show it.

    >>> p_words(0.0004), p_words(0.0312)
    ('p < 0.001', 'p = 0.031')
    """
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
