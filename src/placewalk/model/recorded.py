"""Recorded check-ins, at 32 bytes each, and which of them a model already holds."""

import math
from array import array
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Mask
from placewalk.kernels.compiling import kernel
from placewalk.model.catalogue import Catalogue
from placewalk.model.records import Write

SAME_VISIT_S = 60.0  # an app's own table and the service may stamp one check-in by different clocks


class Rows(NamedTuple):
    """One person's check-ins."""

    venue: Indices  # the catalogue's number, or -1
    named: Indices  # into `Recorded.venue_ids`
    time: Floats
    lat: Floats
    lon: Floats


class Recorded:
    """Not for two threads at once."""

    def __init__(self) -> None:
        self.by_user: dict[str, array] = {}  # flat rows of (named, time, lat, lon)
        self.venue_ids: list[str] = []
        self._named: dict[str, int] = {}
        self._numbers = array("i")

    def add(self, write: Write, catalogue: Catalogue) -> None:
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

    def of(self, user_id: str) -> Rows:
        named, time, lat, lon = np.array(self.by_user.get(user_id, ()), float).reshape(-1, 4).T
        named = named.astype(np.int32)
        return Rows(np.frombuffer(self._numbers, np.int32)[named], named, time, lat, lon)


def not_held(rows: Rows, held_venues: Indices, held_times: Floats) -> Rows:
    """The rows left when each held check-in stands for at most one, at its venue and within SAME_VISIT_S.

    As many as possible are paired. So after a refit has added those that were left, none is left: each counts once
    with no note of what was folded in, and the same holds for an older model or one fitted from other tables.
    """
    order, held = np.lexsort((rows.time, rows.venue)), np.lexsort((held_times, held_venues))
    left = order[_unpaired(rows.venue[order], rows.time[order], held_venues[held], held_times[held])]
    return Rows._make(column[left] for column in rows)


@kernel(fastmath=False)
def _unpaired(venues: Indices, times: Floats, held_venues: Indices, held_times: Floats) -> Mask:
    """Both sides are sorted by venue and time, so the earliest partner is the best. An undated one is none."""
    unpaired, h = np.ones(len(venues), np.bool_), 0
    for i in range(len(venues)):
        while h < len(held_venues) and (
            held_venues[h] < venues[i] or (held_venues[h] == venues[i] and held_times[h] < times[i] - SAME_VISIT_S)
        ):
            h += 1
        if h < len(held_venues) and held_venues[h] == venues[i] and held_times[h] <= times[i] + SAME_VISIT_S:
            unpaired[i] = False
            h += 1
    return unpaired
