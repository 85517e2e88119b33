"""The part `open`, and each place's closing time."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from placewalk.arrays import Floats
from placewalk.data.hours import OPEN, SHUT
from placewalk.live.catalogue import Catalogue
from placewalk.query.options import Options
from placewalk.ranking.parts.base import Draft, Step, Tables

_TONIGHT_S = 20 * 3600  # "Open until 02:00" would mislead if that were further off.


def opening_step(options: Options, tables: Tables) -> Step | None:
    """Returns the step for `open`. A query with no time loses nothing to it."""
    timetable = tables.model.live.catalogue.timetable
    if options.open == "any" or (options.open == "likely" and not timetable.any_hours):
        return None

    def keep_open(draft: Draft) -> None:
        block = draft.block
        times = visit_times(block.time, block.arrive)
        if np.isnan(times).all():
            return
        times = times.repeat(np.diff(block.offsets))
        state = timetable.at(block.venues, times).state
        block.eligible[:] &= (state != SHUT) if options.open == "likely" else (state == OPEN) | np.isnan(times)

    return keep_open


def visit_times(time: Floats, arrive: Floats) -> Floats:
    """Returns when each person will be there."""
    return np.where(np.isnan(arrive), time, arrive)


def fill_closing_times(catalogue: Catalogue, queries: np.ndarray, lists: np.ndarray, extents: np.ndarray) -> None:
    """Sets `open_until` and `closing_minute` for the listed places that are known to be open."""
    rows, columns = np.nonzero(np.arange(lists.shape[1]) < extents["length"][:, None])
    venues, times = lists["venue"][rows, columns], visit_times(queries["time"], queries["arrive"])[rows]
    state, until = catalogue.timetable.at(venues, times)
    until[(state != OPEN) | np.isinf(until)] = np.nan
    lists["open_until"][rows, columns] = until
    soon = np.flatnonzero(until - times < _TONIGHT_S)
    closings = (local_time(catalogue, *each) for each in zip(venues[soon].tolist(), until[soon].tolist(), strict=True))
    lists["closing_minute"][rows[soon], columns[soon]] = [60 * closing.hour + closing.minute for closing in closings]


def local_time(catalogue: Catalogue, venue: int, time_s: float) -> datetime:
    """Returns a time in the venue's own zone."""
    return _in_zone(time_s, catalogue.zones[catalogue.zone[venue]])


@lru_cache(maxsize=4096)
def _in_zone(time_s: float, zone: str) -> datetime:
    return datetime.fromtimestamp(time_s, ZoneInfo(zone))
