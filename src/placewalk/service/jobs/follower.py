"""Recording the new rows of an app's tables as writes."""

import logging
import threading
from contextlib import suppress
from itertools import islice

import sqlalchemy as sa

from placewalk.errors import InputError
from placewalk.live.events import now
from placewalk.service.following import rows
from placewalk.service.following.table_watch import Rows, TableWatch
from placewalk.service.following.tables import READ_TIME_LABEL, FollowedTables, without_cells
from placewalk.service.manager import FOLLOW_JOB, ModelManager
from placewalk.service.telemetry import fields
from placewalk.storage.jobs import JobStore

log = logging.getLogger("placewalk.service")

_PAUSE_FACTOR = 4  # Pausing this many times as long as a look took bounds the load on the app's database.
_LONGEST_PAUSE_S = 30.0
_BATCH = 1_000
_READ_ONLY = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}


class Follower:
    """Reads the tables while this replica holds the lease.

    Raises:
        InputError: The database answers, but a table is missing or lacks a column.
    """

    def __init__(
        self, manager: ModelManager, tables: FollowedTables, stopping: threading.Event, interval_s: float
    ) -> None:
        self._manager, self._tables, self._stopping, self._interval_s = manager, tables, stopping, interval_s
        self._engine = sa.create_engine(tables.url, poolclass=sa.NullPool)
        self._jobs = JobStore(manager.store)
        self._problem: str | None = None
        self._look_started = 0.0
        self._compared = "", 0.0  # These are the id of the model that rows were last compared with, and when it opened.
        with suppress(sa.exc.OperationalError), self._engine.connect():  # An outage must not keep the service down.
            self._check_columns()

    def step(self) -> None:
        """Follows the tables until the service stops, something fails, or a model must be compared with them afresh."""
        if self._manager.why_not_ready:
            return
        with self._jobs.lease(FOLLOW_JOB) as lost:
            if lost is None:
                return
            try:
                self._follow(lost)
            except (InputError, sa.exc.SQLAlchemyError) as error:
                problem = without_cells(getattr(error, "orig", error)).partition("\n")[0]
                if problem != self._problem:
                    log.error("Cannot read the followed tables", extra=fields(cause=problem))
                self._problem = problem
                if isinstance(error, InputError):  # The tables may have been read whole, only to be refused.
                    self._pause()

    def _follow(self, lost: threading.Event) -> None:
        """Compares the whole tables with the model, and then looks for changes."""
        self._look_started = now()
        self._compared = self._manager.version.id, self._manager.version.opened.timestamp()
        watches = [TableWatch(self._tables, kind, self._manager.live.dataset.timezone) for kind in self._tables.tables]
        with self._engine.connect() as connection:
            while not lost.is_set() and self._holds_skipped_rows():
                self._look_started = now()
                for watch in watches:
                    connection.exec_driver_sql(_READ_ONLY[connection.dialect.name])
                    self._record(watch.look(connection, self._manager.live.dataset))
                    watch.advance()
                self._jobs.save(FOLLOW_JOB, self._look_started)
                if self._problem:
                    log.info("The followed tables are back")
                self._problem = None
                if self._pause():
                    return

    def _holds_skipped_rows(self) -> bool:
        """Says whether the served model surely holds the rows that went unrecorded because an earlier model held them.

        After a swap it does only if it was refitted from the tables since that earlier model came into service.
        """
        version, (model_id, since) = self._manager.version, self._compared
        if version.id == model_id:
            return True
        self._compared = version.id, version.opened.timestamp()
        return version.model.labels.get(READ_TIME_LABEL, 0) > since

    def _pause(self) -> bool:
        """Waits in proportion to the last look, and says whether the service is stopping."""
        pause_s = min(_PAUSE_FACTOR * (now() - self._look_started), _LONGEST_PAUSE_S)
        return self._stopping.wait(max(pause_s, self._interval_s))

    def _record(self, tables: Rows) -> None:
        manager, counters = self._manager, self._manager.metrics.followed_rows
        for kind, table in tables.items():
            if kind == "venues":
                events = rows.venue_events(table, manager.live, manager.store)
            else:
                events = (rows.checkin_events if kind == "checkins" else rows.feedback_events)(table, manager.live)
            while batch := list(islice(events, _BATCH)):
                if usable := list(filter(None, batch)):
                    counters["recorded"].inc(manager.commit(usable))
                counters["unusable"].inc(len(batch) - len(usable))

    def _check_columns(self) -> None:
        for kind, name in self._tables.tables.items():
            with self._tables.reader(kind, None).batches() as (table, _, _):
                roles = table.header.roles
            if kind == "checkins" and not roles.keys() & {"time", "date"}:
                raise InputError(
                    f"Cannot follow {name}: it has no time column, by which a check-in is known from another."
                    " Name it with --column time=NAME."
                )
