"""Remembering what answers show of a venue and of a reason, since the same few are shown again and again."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from placewalk.ranking.fitted import Fitted
from placewalk.ranking.paging import id_hash
from placewalk.ranking.places import FrozenDict
from placewalk.ranking.wording import wording_of

_MOST_REMEMBERED = 1 << 15


class _Memo(dict[int, Any]):
    """Works out a missing value and keeps it. It is quicker than `lru_cache`, since it keeps no order."""

    def __init__(self, work_out: Callable[[int], Any]) -> None:
        self._work_out = work_out

    def __missing__(self, key: int) -> Any:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        value = self[key] = self._work_out(key)
        return value


class CardTable:
    """Holds the details of the venues and reasons that were shown lately.

    Attributes:
        venues: By a venue's index, its id, name, category, latitude, longitude and attributes.
        hashes: By a venue's index, the hash of its id.
        reasons: By `number << 32 | code`, a reason's text, code and values.
    """

    def __init__(self, model: Fitted) -> None:
        self._catalogue = model.live.catalogue
        self._changes_seen, self._last_read = len(self._catalogue.changed), -1
        self._forgotten_seen = len(self._catalogue.forgotten)
        self._start_afresh()
        if (count := len(self._catalogue)) < _MOST_REMEMBERED:  # One city's venues are read far sooner all at once.
            self.venues.update(zip(range(count), map(self._venue, range(count)), strict=True))

    def refresh(self) -> None:
        """Forgets everything if a remembered venue may have changed. Adding a venue changes none."""
        if len(self._catalogue.forgotten) != self._forgotten_seen:  # An erased person's home must leave memory too.
            self._forgotten_seen = len(self._catalogue.forgotten)
            self._start_afresh()
        if changed := self._catalogue.changed[self._changes_seen :]:
            self._changes_seen += len(changed)
            if min(changed) <= self._last_read:
                self._start_afresh()

    def _start_afresh(self) -> None:
        # A thread that is still working out an old value then stores it where nobody looks any more.
        self.venues, self.reasons = _Memo(self._venue), _Memo(self._reason)
        self.hashes = _Memo(lambda venue: id_hash(self.venues[venue][0]))

    def _venue(self, venue: int) -> tuple:
        self._last_read = max(self._last_read, venue)
        return *self._catalogue.listing(venue), parsed_attributes(self._catalogue.attributes(venue))

    def _reason(self, key: int) -> tuple:
        number, code = divmod(key, 1 << 32)
        return tuple(wording_of(code, number, self.venues))  # Python unpacks a plain tuple faster than a named one.


@lru_cache(maxsize=1 << 14)
def parsed_attributes(attributes: str | None) -> FrozenDict:
    """Returns the object that a venue's JSON text holds, which is empty if there is none."""
    return FrozenDict(json.loads(attributes or "{}"))
