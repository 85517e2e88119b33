"""Opening hours: whether venues are open at a time, and until when.

The `opening_hours` library reads OpenStreetMap's syntax. Each distinct text becomes a row of the minutes at which
its state changes, when it is first needed, and a kernel answers from those rows. A text that names only weekdays and
times has one row for good. One that names dates, holidays or the sun has a row for each week that is asked about.
"""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from opening_hours import OpeningHours, State, validate

from placewalk.arrays import Floats, Indices
from placewalk.data.venues import Venues
from placewalk.data.zones import ZoneOffsets, utc_offset_s, zone_name
from placewalk.kernels.compiling import kernel

SHUT, UNKNOWN, OPEN = 0, 1, 2
LONGEST_TEXT = 1000  # OpenStreetMap allows 255 characters.

_STATES = {str(State.CLOSED): SHUT, str(State.UNKNOWN): UNKNOWN, str(State.OPEN): OPEN}
_FIRST_MONDAY = datetime(1970, 1, 5)  # noqa: DTZ001 (local time)
_FIRST_MONDAY_S, _WEEK_S = 4 * 86_400, 7 * 86_400
_LAST_WEEK = 52 * 200
_CHANGES = 64  # A row covers its week and the next, or as many changes as fit.
_NO_CHANGE = np.iinfo(np.int16).max
_EVERY_WEEK, _NO_WEEK = -1, -2
_NO_HOURS, _UNREAD = -1, -2
_WEEKLY_PARTS = re.compile(r'Mo|Tu|We|Th|Fr|Sa|Su|\d\d?:\d\d|24/7|off|closed|open|unknown|"[^"]*"|[-+,;|\s]')


class Opening(NamedTuple):
    """Gives the state of each venue that was asked about, and when it ends."""

    state: np.ndarray  # SHUT, UNKNOWN or OPEN
    # In seconds since 1970, or infinity if not within a week. For OPEN it is when the venue is no longer known to be
    # open; for UNKNOWN, when it is known to be shut; for SHUT, when it may open.
    until: Floats


class _Schedule(NamedTuple):
    """Identifies the venues that open and shut together."""

    text: str
    zone: str
    position: tuple[float, float] | None  # None unless the text depends on the date, and so on country and sun


class _WeekRows(NamedTuple):
    """Holds the row that is loaded for each schedule."""

    zone: Indices
    week: Indices  # counted from 1970, or _EVERY_WEEK or _NO_WEEK
    minutes: np.ndarray  # (schedules, _CHANGES): local minutes since that week's Monday
    states: np.ndarray  # the state that begins at each of those minutes


def is_readable(text: str) -> bool:
    """Returns whether a text is opening hours in OpenStreetMap's syntax.

    >>> is_readable("Mo-Fr 08:00-18:00; PH off"), is_readable("ask at the bar")
    (True, False)
    """
    return 0 < len(text) <= LONGEST_TEXT and validate(text)


class Timetable:
    """Answers for the hours of many venues at once. Any number of threads may ask."""

    def __init__(self, tables: Sequence[Venues]) -> None:
        """Indexes the venues of the tables one after another, as a catalogue does. It reads no text yet."""
        self._tables = tables
        has_hours = np.concatenate([np.diff(table.hours.offsets) > 0 for table in tables])
        self.any_hours = bool(has_hours.any())
        self._schedule_of = np.where(has_hours, _UNREAD, _NO_HOURS).astype(np.int32)
        self._schedules: list[_Schedule] = []
        self._indices: dict[_Schedule, int] = {}
        self._zones: dict[str, int] = {}
        self._offsets = ZoneOffsets.of([])
        empty = np.empty(0, np.int32)
        self._rows = _WeekRows(empty, empty, np.empty((0, _CHANGES), np.int16), np.empty((0, _CHANGES), np.int8))
        self._lock = Lock()

    def set(self, venue: int, text: str | None, lat: float, lon: float) -> None:
        """Gives a venue new hours, or none. Its index may lie past the tables' end."""
        with self._lock:
            self._schedule_of = _grown(self._schedule_of, venue + 1, _NO_HOURS)
            self._schedule_of[venue] = self._index_of(text, lat, lon) if text else _NO_HOURS
            self.any_hours |= bool(text)

    def at(self, venues: np.ndarray, time_s: float | Floats) -> Opening:
        """Returns the venues' states at one time, or each at its own. With no hours, or at NaN, it is UNKNOWN."""
        opening = Opening(np.full(len(venues), UNKNOWN, np.int8), np.full(len(venues), np.inf))
        if not self.any_hours or not len(venues):
            return opening
        times = np.broadcast_to(time_s, len(venues)).astype(np.float64)
        with self._lock:
            schedules = self._schedules_of(venues)
            waiting = np.flatnonzero((schedules >= 0) & np.isfinite(times))
            while len(waiting):
                waiting, weeks = _look_up(self._rows, self._offsets, schedules, times, waiting, opening)
                for schedule, week in dict(zip(schedules[waiting].tolist(), weeks.tolist(), strict=True)).items():
                    self._load(schedule, week)
        return opening

    def _schedules_of(self, venues: np.ndarray) -> Indices:
        self._schedule_of = _grown(self._schedule_of, int(venues.max()) + 1, _NO_HOURS)
        for venue in set(venues[self._schedule_of[venues] == _UNREAD].tolist()):
            self._schedule_of[venue] = self._index_of(*self._details(venue))
        return self._schedule_of[venues]

    def _details(self, venue: int) -> tuple[str, float, float]:
        for table in self._tables:
            if venue < len(table.hours):
                break
            venue -= len(table.hours)
        return table.hours[venue], float(table.lat[venue]), float(table.lon[venue])

    def _index_of(self, text: str, lat: float, lon: float) -> int:
        is_weekly = not _WEEKLY_PARTS.sub("", text)
        schedule = _Schedule(text, zone_name(lat, lon), None if is_weekly else (round(lat, 2), round(lon, 2)))
        if schedule not in self._indices:
            self._indices[schedule] = self._add(schedule) if is_readable(text) else _NO_HOURS
        return self._indices[schedule]

    def _add(self, schedule: _Schedule) -> int:
        if schedule.zone not in self._zones:
            self._zones[schedule.zone] = len(self._zones)
            self._offsets = ZoneOffsets.of(self._zones)
        index = len(self._schedules)
        self._schedules.append(schedule)
        self._rows = _WeekRows._make(_grown(column, index + 1, _NO_WEEK) for column in self._rows)
        self._rows.zone[index] = self._zones[schedule.zone]
        return index

    def _load(self, index: int, week: int) -> None:
        text, _, position = self._schedules[index]
        self._rows.minutes[index], self._rows.states[index] = _row(text, position, week if position else 0)
        self._rows.week[index] = week if position else _EVERY_WEEK


def _grown(array: np.ndarray, length: int, fill: int) -> np.ndarray:
    if length <= len(array):
        return array
    return np.concatenate([array, np.full((max(length, len(array)), *array.shape[1:]), fill, array.dtype)])


@lru_cache(maxsize=1 << 12)
def _parsed(text: str, position: tuple[float, float] | None) -> Any:
    return OpeningHours(text, coords=position)


@lru_cache(maxsize=1 << 15)
def _row(text: str, position: tuple[float, float] | None, week: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the minutes at which the state changes during a week and the next, and the state from each."""
    monday = _FIRST_MONDAY + timedelta(weeks=week)
    minutes, states = np.full(_CHANGES, _NO_CHANGE, np.int16), np.full(_CHANGES, UNKNOWN, np.int8)
    intervals = _parsed(text, position).intervals(monday, monday + timedelta(weeks=2))
    for change, (start, _, state, _) in zip(range(_CHANGES), intervals, strict=False):
        minutes[change] = (start.replace(tzinfo=None) - monday) // timedelta(minutes=1)
        states[change] = _STATES[str(state)]
    states[-1] = UNKNOWN  # In a full row, nothing is known of what follows.
    return minutes, states


@kernel
def _look_up(
    rows: _WeekRows, zones: ZoneOffsets, schedules: Indices, times: Floats, waiting: np.ndarray, opening: Opening
) -> tuple[np.ndarray, Indices]:
    """Answers the waiting entries whose rows are loaded, and returns the others with the weeks that they need."""
    left, weeks, count = np.empty_like(waiting), np.empty(len(waiting), np.int32), 0
    for entry in waiting:
        row, time_s = schedules[entry], times[entry]
        ahead_s = utc_offset_s(zones, rows.zone[row], time_s)
        week = np.floor((time_s + ahead_s - _FIRST_MONDAY_S) / _WEEK_S)
        if not 0 <= week <= _LAST_WEEK:
            continue
        if rows.week[row] != week and rows.week[row] != _EVERY_WEEK:
            left[count], weeks[count] = entry, week
            count += 1
            continue
        monday_s, change = _FIRST_MONDAY_S + week * _WEEK_S, 0
        while change + 1 < _CHANGES and monday_s + 60.0 * rows.minutes[row, change + 1] <= time_s + ahead_s:
            change += 1
        state = opening.state[entry] = rows.states[row, change]
        for later in range(change + 1, _CHANGES):
            if rows.minutes[row, later] == _NO_CHANGE:
                break
            if rows.states[row, later] == SHUT if state == UNKNOWN else rows.states[row, later] != state:
                local_s = monday_s + 60.0 * rows.minutes[row, later]
                opening.until[entry] = local_s - utc_offset_s(zones, rows.zone[row], local_s - ahead_s)
                break
    return left[:count], weeks[:count]
