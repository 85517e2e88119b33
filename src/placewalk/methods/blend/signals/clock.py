"""What the data's times can tell, and times as the signals measure them."""

import math

import numpy as np

from placewalk.arrays import Floats
from placewalk.data.dataset import Dataset
from placewalk.data.moves import moves
from placewalk.kernels.compiling import kernel

DAY_S = 86_400.0
_MIDNIGHTS = 4  # the times of day, in UTC, that bare dates can have in a region's zones


def tells_order(dataset: Dataset) -> bool:
    """Not if returns are mostly hidden in counts, as when a row is all of a person's visits with the latest's time."""
    rows = len(dataset.checkins.time)
    return dataset.mostly_dated and dataset.checkin_count - rows <= rows - len(dataset.visits.venues)


def tells_hours(dataset: Dataset) -> bool:
    """Not if the times are mostly bare dates, which share a few times of day and make no moves."""
    if not tells_order(dataset):
        return False
    time = dataset.checkins.time[~np.isnan(dataset.checkins.time)]
    commonest = np.sort(np.unique(time % DAY_S, return_counts=True)[1])[-_MIDNIGHTS:]
    return bool(commonest.sum() < len(time) / 2 or len(moves(dataset.checkins)) > len(time) / 10)


def end_of(dataset: Dataset) -> float:
    """Ages are measured from here, so that a model does not fade as it waits for its queries. NaN with no times.

    It is not the very last time, which one mistyped year would move.
    """
    time = dataset.checkins.time[~np.isnan(dataset.checkins.time)]
    return float(np.quantile(time, 0.999, method="lower")) if len(time) else math.nan


def days_before(end: float, times: Floats) -> Floats:
    """What has no time is as old as the oldest."""
    days = np.maximum(end - times, 0) / DAY_S
    return np.nan_to_num(days, nan=np.nanmax(days, initial=0))


@kernel
def solar_hours(time: Floats, lon: Floats) -> Floats:
    """Hours since a Monday midnight by the sun: local enough anywhere, with no table of zones."""
    return time / 3600 + lon / 15 + 72
