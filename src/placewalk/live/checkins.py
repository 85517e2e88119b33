"""The check-ins of a live model: those recorded since the fit, and what is left of the fitted ones."""

import math
from array import array
from collections import defaultdict
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Mask
from placewalk.data.dataset import Dataset
from placewalk.kernels.compiling import kernel
from placewalk.live.events import SAME_VISIT_S, Event
from placewalk.live.ledger import Ledger
from placewalk.query.profiles import UserProfile

LATER = "later"  # In a check-in's details: it was not its venue's first.
_SAME_TIME_S = 1e-3
_MOST_VISITS = np.iinfo(np.int32).max
_ROW = np.dtype(
    [
        ("time", "f8"),
        ("lat", "f8"),
        ("lon", "f8"),
        ("key", "i8"),
        ("user", "i4"),
        ("venue", "i4"),  # in the catalogue, or -1
        ("venue_id", "i4"),  # in `RecordedCheckins.venue_ids`
        ("fitted_row", "i4"),  # the fitted check-in that stands for this one, or -1
        ("counted", "i4"),  # its place, from 1, in the order in which check-ins began to count; 0 if it does not
        ("is_void", "?"),
        ("is_later", "?"),  # The venue had a check-in before it, though that may have been erased since.
    ],
    align=True,
)


class History(NamedTuple):
    """Holds one person's check-ins."""

    venue: Indices
    time: Floats
    counts: Indices


class FittedCheckins:
    """Tracks which of a dataset's check-ins are void, and which already stand for a recorded one."""

    def __init__(self, dataset: Dataset, ledger: Ledger) -> None:
        self._rows, self._ledger = dataset.checkins, ledger
        self.counts = self._rows.counts  # what remains of each row; copied at the first change
        self.changed_users: set[int] = set()

    def rows_of(self, user: int) -> slice:
        """Returns the person's rows of `dataset.checkins`."""
        offsets = self._rows.offsets
        return slice(offsets[user], offsets[user + 1]) if 0 <= user < len(offsets) - 1 else slice(0, 0)

    def of(self, user: int) -> History:
        """Returns the person's fitted check-ins that are not void."""
        own = self.rows_of(user)
        kept = self.counts[own] > 0
        return History(self._rows.venue[own][kept], self._rows.time[own][kept], self.counts[own][kept])

    def partner_of(self, event: Event, user: int, venue: int) -> int:
        """Returns the fitted check-in that is the same visit as a recorded one and stands for no other, or -1.

        It has the same user and venue, within SAME_VISIT_S, or at the very time if both come from the app's table.
        A row with a count stands for so many visits up to its time, and a row with no time for any that was recorded
        before the fit.
        """
        latest, has_counts, has_undated = self._summary
        may_be_undated = has_undated and event.recorded < self._ledger.fitted_at
        if venue < 0 or not (may_be_undated or event.time <= latest + SAME_VISIT_S):
            return -1
        own = self.rows_of(user)
        columns = (self._rows.venue[own], self._rows.time[own], self.counts[own], self._claims[own])
        row = _same_visit(*columns, venue, event.time, _SAME_TIME_S if event.followed else SAME_VISIT_S)
        if row < 0 and (has_counts or may_be_undated):
            row = _summary_row(*columns, venue, event.time, may_be_undated)
        return own.start + row if row >= 0 else -1

    def claim(self, row: int) -> None:
        """Notes that a row stands for one more recorded check-in."""
        self._claims[row] += 1

    def unclaim(self, row: int) -> None:
        """Notes that a row stands for one recorded check-in fewer."""
        self._claims[row] = max(self._claims[row] - 1, 0)

    def remove_one(self, row: int) -> None:
        """Voids one of the visits that a row stands for."""
        self._begin_change(int(self._rows.user[row]))
        self.counts[row] = max(self.counts[row] - 1, 0)

    def remove_all(self, user: int, chosen: Mask) -> None:
        """Voids the chosen ones of a person's rows."""
        if chosen.any():
            self._begin_change(user)
            self.counts[self.rows_of(user)][chosen] = 0

    def release(self, user: int) -> None:
        """Notes that none of the person's rows stands for a recorded check-in any more."""
        self._claims[self.rows_of(user)] = 0

    def warm(self) -> None:
        """Loads the kernels that `partner_of` needs."""
        columns = (self._rows.venue[:0], self._rows.time[:0], self.counts[:0], self._claims[:0])
        _same_visit(*columns, 0, self._summary[0], 0.0)
        _summary_row(*columns, 0, 0.0, False)

    def _begin_change(self, user: int) -> None:
        if not self.changed_users:
            self.counts = self.counts.copy()
        self.changed_users.add(user)

    @cached_property
    def _claims(self) -> Indices:
        rows = self._ledger.rows
        return np.bincount(rows[rows >= 0], minlength=len(self.counts)).astype(np.int32)

    @cached_property
    def _summary(self) -> tuple[float, bool, bool]:
        """The latest time, whether any row has a count, and whether any has no time."""
        time = self._rows.time
        latest = float(np.fmax.reduce(time, initial=-math.inf))
        return latest, bool((self._rows.counts > 1).any()), bool(np.isnan(time).any())


@kernel(allocates=False, fastmath=False)
def _same_visit(
    venues: Indices, times: Floats, counts: Indices, claims: Indices, venue: int, time: float, within_s: float
) -> int:
    """Prefers a row with the very same time, and then the earliest, which leaves the most for later check-ins."""
    low, high = 0, len(times)
    while low < high:  # Rows with no time come first.
        middle = (low + high) // 2
        low, high = (low, middle) if times[middle] >= time - within_s else (middle + 1, high)
    earliest = -1
    for row in range(low, len(times)):
        if times[row] > time + within_s:
            break
        if venues[row] == venue and claims[row] < counts[row]:
            if abs(times[row] - time) < _SAME_TIME_S:
                return row
            earliest = row if earliest < 0 else earliest
    return earliest


@kernel(allocates=False, fastmath=False)
def _summary_row(
    venues: Indices, times: Floats, counts: Indices, claims: Indices, venue: int, time: float, undated_too: bool
) -> int:
    for row in range(len(times) - 1, -1, -1):
        covers = undated_too if math.isnan(times[row]) else counts[row] > 1 and times[row] >= time
        if covers and venues[row] == venue and claims[row] < counts[row]:
            return row
    return -1


class RecordedCheckins:
    """Holds the check-ins recorded since the fit, as rows in the order of the log."""

    def __init__(self) -> None:
        self._rows, self._length = np.empty(64, _ROW), 0
        self.by_user: defaultdict[int, array] = defaultdict(partial(array, "i"))
        self.by_venue_id: dict[str, array] = {}
        self.venue_ids: list[str] = []
        self._places: dict[str, int] = {}  # in `venue_ids`

    @property
    def rows(self) -> np.ndarray:
        """A writable view of all the rows."""
        return self._rows[: self._length]

    def append(self, event: Event, user: int, venue: int, fitted_row: int, counted: int) -> None:
        """Adds a row for a check-in."""
        if self._length == len(self._rows):
            self._rows = np.concatenate([self._rows, np.empty(self._length // 4, _ROW)])
        lat, lon = (math.nan, math.nan) if event.lat is None else (event.lat, event.lon)
        if (place := self._places.get(event.venue)) is None:
            place = self._places[event.venue] = len(self.venue_ids)
            self.venue_ids.append(event.venue)
            self.by_venue_id[event.venue] = array("i")
        indices, is_later = (user, venue, place, fitted_row, counted), bool(event.details and event.details.get(LATER))
        self._rows[self._length] = (event.time, lat, lon, event.key, *indices, False, is_later)
        self.by_user[user].append(self._length)
        self.by_venue_id[event.venue].append(self._length)
        self._length += 1

    def of_user(self, user: int) -> Indices:
        """Returns the person's rows that are not void."""
        return self._standing(self.by_user.get(user, ()))

    def at_venue(self, venue_id: str) -> Indices:
        """Returns the venue's rows that are not void."""
        return self._standing(self.by_venue_id.get(venue_id, ()))

    def venue_id_of(self, row: int) -> str:
        """Returns the id of a row's venue."""
        return self.venue_ids[self._rows["venue_id"][row]]

    def first_visitor(self, venue_id: str) -> int:
        """Returns who made the venue's first recorded check-in, even if they have removed it, or -1."""
        for row in self.by_venue_id.get(venue_id, ()):
            if not self._rows["is_later"][row]:
                return int(self._rows["user"][row])
        return -1

    def remove(self, row: int) -> None:
        """Voids a row."""
        self._rows["is_void"][row], self._rows["counted"][row] = True, 0

    def erase(self, user: int) -> None:
        """Overwrites the person's rows."""
        rows = np.array(self.by_user.pop(user, ()), np.int32)
        self._rows[rows] = (math.nan, math.nan, math.nan, 0, -1, -1, -1, -1, 0, True, True)

    def _standing(self, rows: array | tuple) -> Indices:
        indices = np.array(rows, np.int32)
        return indices[~self._rows["is_void"][indices]]


def with_checkins(profile: UserProfile, rows: np.ndarray) -> UserProfile:
    """Returns the profile with those of some recorded rows that count."""
    venues, counts, last_times = _merged_visits(profile.venues, profile.counts, profile.last_times, rows)
    return UserProfile(venues, counts, last_times, profile.friends)


@kernel(fastmath=False)
def _merged_visits(venues: Indices, counts: Indices, last_times: Floats, rows: np.ndarray) -> tuple:
    """Merges the rows into visits that are in ascending order, in one pass over both."""
    rows = rows[rows["counted"] > 0]
    order = np.argsort(rows["venue"])
    room = len(venues) + len(rows)
    all_venues, all_counts, all_times = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
    old = new = found = 0
    for _ in range(room):
        if new == len(rows) or (old < len(venues) and venues[old] <= rows[order[new]]["venue"]):
            venue, count, time = venues[old], counts[old], last_times[old]
            old += 1
        else:
            venue, count, time = rows[order[new]]["venue"], np.int32(1), rows[order[new]]["time"]
            new += 1
        if found and all_venues[found - 1] == venue:
            all_counts[found - 1] += all_counts[found - 1] < _MOST_VISITS
            all_times[found - 1] = np.fmax(all_times[found - 1], time)
        else:
            all_venues[found], all_counts[found], all_times[found] = venue, count, time
            found += 1
    return all_venues[:found], all_counts[:found], all_times[:found]
