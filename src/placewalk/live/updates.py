"""Passing writes on to a live method, so that no query sees half of one."""

import threading
from collections.abc import Iterable

from placewalk.methods.base import Method, State
from placewalk.methods.changes import Changes, VenueChange

_MOST_PENDING = 4096  # This bounds both the memory of pending writes and the delay of the next query.


class MethodUpdates:
    """Collects writes, and hands them to the method in one call before the next query is scored.

    Scoring happens inside `with updates:`. Any number of threads may be inside at once, and an update waits for them.
    For a method that is not live, all of this does nothing.
    """

    def __init__(self, method: Method, state: State) -> None:
        self._method, self._state, self._is_live = method, state, method.is_live
        self._pending = Changes()
        self._lock = threading.Lock()
        self._no_readers = threading.Condition(self._lock)
        self._readers = self._waiting = 0

    def set_venue(self, change: VenueChange) -> None:
        """Notes a new or changed venue. Call it before any query or check-in can name the venue."""
        if self._is_live:
            with self._lock:
                self._pending.venues.append(change)

    def add_checkin(self, user: int, venue: int, time: float) -> None:
        """Notes a check-in that neither the fit nor an earlier call has counted."""
        if self._is_live:
            with self._lock:
                self._pending.checkins.append((user, venue, time))
                if len(self._pending.checkins) >= _MOST_PENDING:
                    self._flush()

    def replace_checkins(self, user: int, remaining: Iterable[tuple[int, float]]) -> None:
        """Replaces all of a user's check-ins by (venue, time) pairs, oldest first, after an erasure or a removal."""
        if self._is_live:
            with self._lock:
                self._pending.checkins += [user, *((user, venue, time) for venue, time in remaining)]

    def __enter__(self) -> None:
        with self._lock:
            self._flush()
            self._readers += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._readers -= 1
            if self._waiting and not self._readers:
                self._no_readers.notify_all()

    def _flush(self) -> None:
        while self._pending.checkins or self._pending.venues:
            if self._readers:
                self._waiting += 1
                self._no_readers.wait()
                self._waiting -= 1
            else:
                changes, self._pending = self._pending, Changes()
                self._method.update(self._state, changes)
