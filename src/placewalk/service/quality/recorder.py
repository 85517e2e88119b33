"""Collecting served lists in memory, so that no answer waits for the database."""

import threading
from collections import deque
from itertools import islice

from placewalk.live.events import now
from placewalk.ranking.places import Places
from placewalk.storage.errors import Unavailable
from placewalk.storage.lists import ListStore, ServedList
from placewalk.storage.store import EventStore

_MAX_WAITING = 50_000  # While the database is down, lists beyond this are forgotten.
_MAX_VENUES = 100


class ListRecorder:
    """Holds lists until `flush` stores them. Any thread may add one."""

    def __init__(self, store: EventStore, keep_s: float | None, experiment: str | None) -> None:
        self._lists, self._keep_s, self._experiment = ListStore(store), keep_s, experiment
        self._waiting = deque[ServedList](maxlen=_MAX_WAITING)
        self._flushing = threading.Lock()

    def add(self, id: str, model: str, variant: str | None, user: str | None, places: Places, first_rank: int) -> None:
        """Keeps a list, if measuring is on and it has a user whose visits could follow."""
        if user is None or not self._keep_s:
            return
        venues, time = [place.venue for place in islice(places, _MAX_VENUES)], now()
        experiment = self._experiment if variant else None
        self._waiting.append(
            ServedList(id, user, time, time + self._keep_s, model, experiment, variant, first_rank, len(venues), venues)
        )

    def flush(self) -> None:
        """Stores the waiting lists. They go on waiting if it raises `Unavailable`."""
        with self._flushing:
            lists = [self._waiting.popleft() for _ in range(len(self._waiting))]
            try:
                self._lists.add(lists)
            except Unavailable:
                self._waiting.extendleft(reversed(lists))
                raise
