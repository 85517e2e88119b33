"""Feedback: what people say of venues, as opposed to where they go. Its kinds are declared here, once."""

from typing import NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Offsets, offsets_of
from placewalk.errors import InputError, suggest


class FeedbackKind(NamedTuple):
    """Says what one kind of feedback means. Sentiment runs from -1 (against) to 1 (for)."""

    sentiment: float = 0.0
    hides: bool = False  # The venue is never suggested to that person.
    scale: tuple[float, float] | None = None  # The lowest and highest value, if it takes one; these set the sentiment.


# A model file stores a kind by its position here, so a new kind goes last.
FEEDBACK_KINDS = {
    "dismiss": FeedbackKind(sentiment=-0.5, hides=True),
    "save": FeedbackKind(sentiment=0.5),
    "like": FeedbackKind(sentiment=1.0),
    "rating": FeedbackKind(scale=(1, 5)),
}
FEEDBACK_CODES = {name: code for code, name in enumerate(FEEDBACK_KINDS)}


class Feedback(NamedTuple):
    """Holds the latest entry for each user, venue and kind, sorted in that order.

    Users are indexed as the dataset's users and then its inactive users; venues as its venues and then its cold ones.
    """

    offsets: Offsets  # by user
    user: Indices
    venue: Indices
    kind: Indices  # one of FEEDBACK_CODES
    value: Floats  # NaN unless the kind takes a value
    time: Floats  # seconds since 1970 in UTC, or NaN

    @classmethod
    def of(cls, rows: pl.DataFrame, user_count: int) -> "Feedback":
        """Returns the table for rows in any order, whose columns are these fields."""
        key = ("user", "venue", "kind")
        in_order = rows.fill_nan(None).sort(*key, "time", "value")
        latest = in_order.unique(key, keep="last", maintain_order=True)
        user, venue, kind = (latest[name].cast(pl.Int32).to_numpy(writable=True) for name in key)
        value, time = (latest[name].cast(pl.Float64).to_numpy(writable=True) for name in ("value", "time"))
        return cls(offsets_of(np.bincount(user, minlength=user_count)), user, venue, kind, value, time)


def check_feedback(kind: str, value: float | None) -> None:
    """Raises an InputError unless the kind is known, and has a value exactly if it takes one."""
    if kind not in FEEDBACK_KINDS:
        raise InputError(f"There is no kind of feedback {kind!r:.80}. {suggest(str(kind), FEEDBACK_KINDS)}")
    scale = FEEDBACK_KINDS[kind].scale
    if scale is None and value is not None:
        raise InputError(f"Feedback of the kind {kind!r} takes no value.")
    if scale is not None and not (value is not None and scale[0] <= value <= scale[1]):
        raise InputError(f"A {kind} needs a value from {scale[0]:g} to {scale[1]:g}, not {value!r:.80}.")


def sentiments(kind: Indices, value: Floats) -> Floats:
    """Returns each entry's sentiment, from -1 to 1.

    >>> sentiments(np.array([0, 2, 3, 3]), np.array([np.nan, np.nan, 1, 4])).tolist()
    [-0.5, 1.0, -1.0, 0.5]
    """
    result = np.zeros(len(kind))
    for code, meaning in enumerate(FEEDBACK_KINDS.values()):
        rows = kind == code
        result[rows] = np.interp(value[rows], meaning.scale, (-1, 1)) if meaning.scale else meaning.sentiment
    return result
