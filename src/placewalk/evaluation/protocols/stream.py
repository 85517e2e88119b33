"""What happens after the cut of a live protocol, as the writes that an app would send."""

import json
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from placewalk.data.dataset import Dataset, datetimes
from placewalk.data.venues import VENUE_SCHEMA
from placewalk.model.model import Model


class Stream(NamedTuple):
    """Holds the later check-ins in time order. A venue or friendship comes with the check-in that its `row` names."""

    checkins: pl.DataFrame  # user, venue, time
    venues: pl.DataFrame  # row, and the venue table's columns
    friendships: pl.DataFrame  # row, user, friend

    @classmethod
    def after(cls, train: Dataset, data: Dataset, later: np.ndarray) -> Self:
        """Builds the stream of the rows `later` of `data`, for a model that was fitted on `train`."""
        checkins = pl.DataFrame(
            {
                "user": data.user_ids.series.gather(data.checkins.user[later]),
                "venue": data.venues.ids.series.gather(data.checkins.venue[later]),
                "time": datetimes(data.checkins.time[later]),
            }
        )
        return cls(checkins, _new_venues(train, data, later), _new_friendships(train, data, later))


class Recorder:
    """Tells a model of a stream, up to a point that only moves forward."""

    def __init__(self, stream: Stream, model: Model) -> None:
        self._model = model
        self._checkins = stream.checkins.rows(named=True)
        # The next write is the last of its list.
        self._venues = stream.venues.reverse().rows(named=True)
        self._friendships = stream.friendships.reverse().rows(named=True)
        self._recorded = 0

    def record_first(self, count: int) -> None:
        """Records those of the first `count` check-ins that are not yet, with their new venues and friendships."""
        if count == self._recorded:
            return
        if venues := _due(self._venues, count):
            self._model.add_venues([row | {"attributes": json.loads(row["attributes"] or "null")} for row in venues])
        self._model.check_in_many(self._checkins[self._recorded : count])
        for pair in _due(self._friendships, count):
            self._model.add_friendship(**pair)
        self._recorded = count


def _due(waiting: list[dict], count: int) -> list[dict]:
    """Takes the writes that belong to the first `count` check-ins off the end of the list."""
    due = []
    while waiting and waiting[-1]["row"] < count:
        due.append({name: value for name, value in waiting.pop().items() if name != "row"})
    return due


def _new_venues(train: Dataset, data: Dataset, later: np.ndarray) -> pl.DataFrame:
    """Returns the venues that training lacks. One with no position in the table is placed by its first check-in."""
    venues, rows = np.unique(data.checkins.venue[later], return_index=True)
    table = data.venues.table()[venues].with_columns(
        row=rows,
        lat=pl.when("pinned").then("lat").otherwise(pl.Series(data.checkins.lat[later[rows]])),
        lon=pl.when("pinned").then("lon").otherwise(pl.Series(data.checkins.lon[later[rows]])),
    )
    is_new = train.venues.ids.find_all(table["venue"]) < 0
    return table.filter(is_new).select("row", *VENUE_SCHEMA).drop("closed").sort("row")


def _new_friendships(train: Dataset, data: Dataset, later: np.ndarray) -> pl.DataFrame:
    """Returns the friendships that training lacks. Each waits for its date, and until both people have checked in."""
    never, times = len(later), data.checkins.time[later]
    joined = np.full(data.user_count + len(data.inactive_user_ids), never)
    np.minimum.at(joined, data.checkins.user[later], np.arange(len(later)))
    joined[data.user_ids.find_all(train.user_ids.series)] = -1
    one, other, since = data.friendships
    dated = np.where(since >= times[0], np.searchsorted(times, since), -1)
    rows = np.maximum.reduce([joined[one], joined[other], dated])
    is_new, ids = (rows >= 0) & (rows < never), data.user_ids.series
    table = pl.DataFrame({"row": rows[is_new], "user": ids.gather(one[is_new]), "friend": ids.gather(other[is_new])})
    return table.sort("row", maintain_order=True)
