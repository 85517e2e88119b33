"""Recorded check-ins, at 32 bytes each, and which of them a model already holds."""

import math
from array import array
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Mask
from placewalk.kernels.compiling import kernel
from placewalk.live.catalogue import Catalogue
from placewalk.live.events import Event

SAME_VISIT_S = 60.0  # an app's own table and the service may stamp one check-in by different clocks


class CheckinRows(NamedTuple):
    """One person's check-ins."""

    venue: Indices  # the catalogue's number, or -1
    named: Indices  # into `LiveCheckins.venue_ids`
    time: Floats
    lat: Floats
    lon: Floats


class LiveCheckins:
    """Not for two threads at once."""

    def __init__(self) -> None:
        self.by_user: dict[str, array] = {}  # flat rows of (named, time, lat, lon)
        self.venue_ids: list[str] = []
        self._named: dict[str, int] = {}
        self._numbers = array("i")

    def add(self, write: Event, catalogue: Catalogue) -> None:
        if (named := self._named.get(write.venue)) is None:
            named = self._named[write.venue] = len(self.venue_ids)
            self.venue_ids.append(write.venue)
            self._numbers.append(catalogue.find(write.venue))
        if (rows := self.by_user.get(write.user)) is None:
            rows = self.by_user[write.user] = array("d")
        lat, lon = write.lat, write.lon
        rows.extend((named, write.time, math.nan if lat is None else lat, math.nan if lon is None else lon))

    def renumber(self, venue_id: str, number: int) -> bool:
        """Notes a venue's new place in the catalogue. Says whether any check-in named it."""
        if (named := self._named.get(venue_id)) is not None:
            self._numbers[named] = number
        return named is not None

    def of(self, user_id: str) -> CheckinRows:
        named, time, lat, lon = np.array(self.by_user.get(user_id, ()), float).reshape(-1, 4).T
        named = named.astype(np.int32)
        return CheckinRows(np.frombuffer(self._numbers, np.int32)[named], named, time, lat, lon)


class FittedCheckins(NamedTuple):
    """One person's fitted check-ins."""

    venue: Indices
    time: Floats
    counts: Indices


def drop_already_fitted(rows: CheckinRows, held: FittedCheckins) -> CheckinRows:
    """The rows left when each held check-in stands for at most one, at its venue and within SAME_VISIT_S.

    As many as possible are paired. So after a refit has added those that were left, none is left: each counts once
    with no note of what was folded in, and the same holds for an older model or one fitted from other tables.
    One that counts several visits is taken for the last of them, and also stands for so many earlier ones.
    """
    left, order = np.lexsort((rows.time, rows.venue)), np.lexsort((held.time, held.venue))
    venues, times, counts = held.venue[order], held.time[order], held.counts[order]
    for room, earlier_s in ((np.ones_like(counts), SAME_VISIT_S), (counts - 1, math.inf)):
        left = left[_unpaired(rows.venue[left], rows.time[left], FittedCheckins(venues, times, room), earlier_s)]
    return CheckinRows._make(column[left] for column in rows)


@kernel(fastmath=False)
def _unpaired(venues: Indices, times: Floats, held: FittedCheckins, earlier_s: float) -> Mask:
    """Both sides are sorted by venue and time, so the earliest partner is the best. Uses up `held.counts`."""
    unpaired, h, (held_venues, held_times, room) = np.ones(len(venues), np.bool_), 0, held
    for i in range(len(venues)):
        while h < len(room) and (
            held_venues[h] < venues[i]
            or (held_venues[h] == venues[i] and (room[h] == 0 or held_times[h] < times[i] - SAME_VISIT_S))
        ):
            h += 1
        if h < len(room) and held_venues[h] == venues[i] and held_times[h] <= times[i] + earlier_s:  # never if undated
            unpaired[i] = False
            room[h] -= 1
    return unpaired
