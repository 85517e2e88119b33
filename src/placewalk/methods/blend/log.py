"""A dataset's check-ins as a log: in the order in which they happened, with only what their times can tell."""

from typing import NamedTuple, Self

import numpy as np

from placewalk.data.dataset import Dataset
from placewalk.data.moves import moves
from placewalk.data.standing import DAY_S
from placewalk.methods.blend.replay import ENTRY

_MIDNIGHTS = 4  # Bare dates have at most this many times of day in UTC, across a region's zones.


class Log(NamedTuple):
    """Holds the entries that `replay` takes, and whether their times tell the time of day."""

    entries: np.ndarray
    has_time_of_day: bool

    @classmethod
    def of(cls, dataset: Dataset, seed: int) -> Self:
        """Returns the log of a dataset. Check-ins with no usable time come first, in a seeded order."""
        checkins, has_order = dataset.checkins, _has_order(dataset)
        time = checkins.time if has_order else np.full(len(checkins.time), np.nan)
        undated = np.isnan(time)
        order = np.argsort(
            np.where(undated, -1e12 * (1 + np.random.default_rng(seed).random(len(time))), time), stable=True
        )
        entries = np.empty(len(order), ENTRY)
        for field, column in zip(
            ENTRY.names or (), (time, checkins.user, checkins.venue, checkins.counts), strict=True
        ):
            entries[field] = column[order]
        return cls(entries, has_order and _has_time_of_day(dataset))


def _has_order(dataset: Dataset) -> bool:
    """Says whether the times give the order of visits. They do not if a row sums up a person's visits to a venue."""
    rows = len(dataset.checkins.time)
    hidden_returns, listed_returns = dataset.checkin_count - rows, rows - len(dataset.visits.venues)
    return rows == 0 or (dataset.mostly_dated and hidden_returns <= listed_returns)


def _has_time_of_day(dataset: Dataset) -> bool:
    """Says whether the times are more than bare dates, which share a few times of day and make no moves."""
    time = dataset.checkins.time[~np.isnan(dataset.checkins.time)]
    at_midnights = np.sort(np.bincount((time % DAY_S).astype(np.int32)))[-_MIDNIGHTS:].sum()
    return bool(at_midnights <= len(time) / 2 or len(moves(dataset.checkins)) > len(time) / 10)
