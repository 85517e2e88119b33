"""Leases and saved state for background jobs, so that one replica at a time does each."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from placewalk.live.events import now
from placewalk.storage.database import lock_for_writing
from placewalk.storage.errors import Unavailable
from placewalk.storage.schema import JOBS
from placewalk.storage.store import EventStore

LEASE_S = 10.0
_PROBE_BYTES = 64 << 10


class JobStore:
    """Keeps one row for each job. Every operation raises `Unavailable` if the database does not answer."""

    def __init__(self, store: EventStore) -> None:
        self._store, self._holder = store, secrets.token_hex(8)

    def state(self, job: str) -> Any:
        """Returns what was last saved for the job, or None."""
        with self._store.connection() as connection:
            return connection.scalar(sa.select(JOBS.c.state).where(JOBS.c.name == job))

    def save(self, job: str, state: Any) -> None:
        """Saves any JSON for the job."""
        self._update(job, sa.true(), state=state)

    def probe(self) -> None:
        """Tests whether the database takes writes, with one too large for the last free page of a full disk."""
        self.save("probe", secrets.token_urlsafe(_PROBE_BYTES))
        self.save("probe", None)

    @contextmanager
    def lease(self, job: str) -> Iterator[threading.Event | None]:
        """Holds the job's lease for the length of the block, and yields None at once if another replica has it.

        Otherwise it yields an event that is set if the lease is lost. That of a killed replica runs out by itself.
        """
        if not self._take(job):
            yield None
            return
        lost, finished = threading.Event(), threading.Event()
        renewing = threading.Thread(target=self._renew, args=(job, lost, finished), daemon=True)
        renewing.start()
        try:
            yield lost
        finally:
            finished.set()
            renewing.join()
            with suppress(Unavailable):
                self._update(job, JOBS.c.holder == self._holder, holder=None)

    def _take(self, job: str) -> bool:
        is_free = JOBS.c.holder.is_(None) | (JOBS.c.holder == self._holder) | (JOBS.c.expires < now())
        return self._update(job, is_free, holder=self._holder, expires=now() + LEASE_S)

    def _renew(self, job: str, lost: threading.Event, finished: threading.Event) -> None:
        while not finished.wait(LEASE_S / 5) and not lost.is_set():
            with suppress(Unavailable):  # While the database is down, no other replica can take the lease either.
                if not self._take(job):
                    lost.set()

    def _update(self, job: str, condition: sa.ColumnElement[bool], **values: Any) -> bool:
        """Changes the job's row if the condition holds, and says whether it did."""
        is_job = JOBS.c.name == job
        with self._store.connection() as connection:
            lock_for_writing(connection)
            if not connection.scalar(sa.select(sa.exists().where(is_job))):
                connection.execute(JOBS.insert().values(name=job))
            changed = connection.execute(JOBS.update().where(is_job, condition).values(values)).rowcount
            connection.commit()
        return changed > 0
