"""The durable log of writes. It belongs to no one model: each replays the part that it does not hold."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from placewalk.errors import InputError
from placewalk.live.events import Event, digest, now
from placewalk.live.ledger import Ledger
from placewalk.live.overlay import Overlay
from placewalk.live.people import Erasure
from placewalk.live.writes.people import EraseUser, ForgetVenue
from placewalk.live.writes.replay import write_type
from placewalk.storage import dropping
from placewalk.storage.database import connect, flush_deleted, lock_for_writing, name_of, rebuild_if_small, url_of
from placewalk.storage.errors import MissingWrites, NeverServed, Unavailable, unknown_schema
from placewalk.storage.rows import SCHEMA_VERSION, event_of, row_of
from placewalk.storage.schema import (
    CHECKPOINTS,
    EVENTS,
    PAGE,
    STATE,
    bring_up_to_date,
    personal_columns,
    version_of,
)

WEEK_S = 7 * 86_400.0
_READ_PAGE = 250  # Larger batches of events live long enough to set off Python's full garbage collections.
_ERASURE_WAIT_S = 0.5  # for other readers of an SQLite file, so that erased rows are as a rule gone before the answer

_LAST = sa.select(sa.func.coalesce(sa.func.max(EVENTS.c.number), 0))
_AFTER = EVENTS.select().where(EVENTS.c.number > sa.bindparam("after")).order_by(EVENTS.c.number)
_DROPPED = sa.select(STATE.c.dropped_through)
_LAST_AND_DROPPED = sa.select(_LAST.scalar_subquery(), STATE.c.dropped_through)
_VENUES = (
    sa.select(EVENTS.c.venue)
    .where(EVENTS.c.user.is_(None), EVENTS.c.venue.is_not(None))
    .group_by(EVENTS.c.venue)
    .having(sa.func.max(EVENTS.c.number) <= sa.bindparam("through"))
)
_ERASURES = sa.select(EVENTS.c.user, EVENTS.c.time, EVENTS.c.recorded).where(
    EVENTS.c.user.in_(sa.bindparam("users", expanding=True)), EVENTS.c.type == EraseUser.type
)


class EventBatch(NamedTuple):
    """Holds consecutive events of the log."""

    writes: list[Event]
    last: int  # the number to read on from


class EventStore:
    """Keeps events in SQLite or PostgreSQL, numbered in the order in which they were committed.

    Every call raises Unavailable if the database does not answer.
    """

    def __init__(self, database: str | Path, *, create: bool = True) -> None:
        """Opens a database by its URL or path, and migrates it if it is old.

        Raises:
            InputError: If it cannot be opened, is of a newer schema, or has no log while `create` is false.
        """
        url = url_of(database)
        self.name, self.is_file = name_of(url), url.drivername == "sqlite"
        if not create and self.is_file and not Path(self.name).exists():
            raise self._never_served()
        self._may_hold_erased_rows = True  # The last process may have died before it could overwrite them.
        self._checked_drop = 0  # The drops up to this number are known to have taken nothing that the reader lacks.
        try:
            self._engine = connect(url)
            self.identity = self._open(create)
        except (Unavailable, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"Cannot open the database {self.name}: {cause}. Check it, or name another.") from None
        self._insert = (
            (sqlite if self.is_file else postgresql)
            .insert(EVENTS)
            .on_conflict_do_nothing(index_elements=[EVENTS.c.user, EVENTS.c.type, EVENTS.c.id])
        )

    def resume(self, live: Overlay, *, allow_gaps: bool = False) -> int:
        """Returns the number after which a model that was just opened must read the log.

        Raises:
            MissingWrites: If check-ins that the model lacks were dropped, unless `allow_gaps` is true.
        """
        with self.connection() as connection:
            is_known = connection.scalar(CHECKPOINTS.select().where(CHECKPOINTS.c.token == live.ledger.checkpoint))
            position, state = live.ledger.position if is_known else 0, connection.execute(STATE.select()).one()
            is_in_doubt = position < state.dropped_through and not allow_gaps
            if is_in_doubt and (is_known or not dropping.holds_samples(connection, live, state.samples)):
                raise self._missing_writes()
        self._checked_drop = state.dropped_through
        return position

    def read(self, after: int) -> EventBatch:
        """Returns the next events numbered above `after`, and none at the end.

        Raises:
            MissingWrites: If some of them were dropped since `resume`.
        """
        with self.connection() as connection:
            rows = connection.execute(_AFTER.limit(_READ_PAGE), {"after": after}).all()
            self._check_drop(connection.execute(_DROPPED).scalar_one(), after)
        return self._batch(rows, after)

    def append(self, events: Sequence[Event], after: int) -> tuple[EventBatch, int]:
        """Commits all or none. Returns every event numbered above `after`, and how many of the given ones were kept.

        Retries are not kept, nor is what an earlier erasure covers. An erasure deletes every earlier row that names
        the person, and stays as a marker.
        """
        with self.connection() as connection:
            if events:
                lock_for_writing(connection)
            last, dropped_through = connection.execute(_LAST_AND_DROPPED).one()
            if last < after:
                raise Unavailable("the database has gone back to an earlier state")
            self._check_drop(dropped_through, after)
            rows = []
            for number, event in enumerate(_not_erased(connection, events), last + 1):
                rows.append(row_of(event._replace(venue=None) if event.type == ForgetVenue.type else event, number))
            if rows:
                connection.execute(self._insert, rows)
                _delete_erased(connection, events, last)
            found = connection.execute(_AFTER, {"after": after}).all()
            connection.commit()
            batch = self._batch(found, after)
            if _any_erasure(events):
                rebuild_if_small(connection)
                self._flush(connection, _ERASURE_WAIT_S)
        return batch, sum(row.number > last for row in found) if events else 0

    def last(self) -> int:
        """Returns the highest number, which never falls. Polling it also overwrites erased rows as soon as can be."""
        with self.connection() as connection:
            self._flush(connection)
            return connection.execute(_LAST).scalar_one()

    def checkpoint(self, ledger: Ledger, position: int) -> Ledger:
        """Returns a refitted model's ledger, marked as holding this log's events up to `position`.

        It also deletes the details of any erased person's home that only this model has recognised as one.
        """
        token = uuid.uuid4().hex
        with self.connection() as connection:
            connection.execute(CHECKPOINTS.insert().values(token=token))
            connection.commit()
            venue_ids = connection.scalars(_VENUES, {"through": position}).all() if ledger.forgotten_venues else ()
        if homes := [venue_id for venue_id in venue_ids if digest(venue_id) in ledger.forgotten_venues]:
            self.append([ForgetVenue.marker(home, now()) for home in homes], self.last())
        return replace(ledger, position=position, checkpoint=token)

    def drop_checkins(self, live: Overlay, keep_s: float = WEEK_S, *, followed_only: bool = False) -> int:
        """Deletes the check-ins that a refitted model holds, but for a sample, and returns how many.

        Args:
            live: The overlay of a model that was refitted from this database.
            keep_s: Check-ins recorded within so many seconds stay, so that any model knows their retries.
            followed_only: Whether to keep all check-ins but those read from the app's own tables.

        Raises:
            InputError: If the model was not refitted from this database.
        """
        with self.connection() as connection:
            if not connection.scalar(CHECKPOINTS.select().where(CHECKPOINTS.c.token == live.ledger.checkpoint)):
                raise InputError(f"The model was not refitted from {self.name}, so nothing is dropped. Refit it first.")
            return dropping.drop_held(connection, live.ledger, keep_s, followed_only)

    def dropped_through(self) -> int:
        """Returns the highest number of a check-in that was dropped, or 0."""
        with self.connection() as connection:
            return connection.execute(_DROPPED).scalar_one()

    def vacuum(self) -> None:
        """Clears out the dead space in which deleted rows may linger."""
        tables = ", ".join(sorted({column.table.name for column in personal_columns()}))
        with self.connection() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql("VACUUM" if self.is_file else f"VACUUM {tables}")
            self._may_hold_erased_rows = True
            self._flush(connection, _ERASURE_WAIT_S)

    def close(self) -> None:
        """Closes the idle connections."""
        if self.is_file and self._may_hold_erased_rows:
            with suppress(Unavailable), self.connection() as connection:
                self._flush(connection)
        self._engine.dispose()

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        """Yields a connection, whose failures become Unavailable."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.SQLAlchemyError as error:
            # Only the first line is kept, since PostgreSQL's further ones may quote a row.
            raise Unavailable(str(getattr(error, "orig", error)).partition("\n")[0]) from None

    def _open(self, create: bool) -> str:
        """Returns the database's identity."""
        try:
            with self.connection() as connection:
                lock_for_writing(connection, patiently=True)  # Replicas may start together, and one may be migrating.
                if (version := version_of(connection)) is None and not create:
                    raise self._never_served()
                if version is not None and version > SCHEMA_VERSION:
                    raise unknown_schema(self.name, version, SCHEMA_VERSION)
                bring_up_to_date(connection, version)
                identity = connection.execute(sa.select(STATE.c.identity)).scalar_one()
                connection.commit()
                self._flush(connection)
        except BaseException:
            self._engine.dispose()
            raise
        return identity

    def _batch(self, rows: Sequence[sa.Row], after: int) -> EventBatch:
        events = [event_of(row[1:]) for row in rows]
        if _any_erasure(events):
            self._may_hold_erased_rows = True
        return EventBatch(events, rows[-1].number if rows else after)

    def _flush(self, connection: sa.Connection, wait_s: float = 0.0) -> None:
        if self._may_hold_erased_rows:
            self._may_hold_erased_rows = False  # It is cleared first, so that another thread's erasure is not missed.
            if not flush_deleted(connection, wait_s):
                self._may_hold_erased_rows = True

    def _check_drop(self, dropped_through: int, after: int) -> None:
        if dropped_through > max(after, self._checked_drop):
            raise self._missing_writes()

    def _missing_writes(self) -> MissingWrites:
        return MissingWrites(
            f"The model lacks check-ins that were dropped from the database {self.name}. Serve the latest refit,"
            " or a model fitted from tables that hold them."
        )

    def _never_served(self) -> NeverServed:
        return NeverServed(f"No writes are recorded in {self.name}. Pass the --database that the service was given.")


def _any_erasure(events: Sequence[Event]) -> bool:
    return any(event.type in (EraseUser.type, ForgetVenue.type) for event in events)


def _not_erased(connection: sa.Connection, events: Sequence[Event]) -> list[Event]:
    """Leaves out the events that an earlier erasure covers."""
    users, erasures = list({event.user for event in events if write_type(event).is_dated}), {}
    for start in range(0, len(users), PAGE):
        for user, until, recorded in connection.execute(_ERASURES, {"users": users[start : start + PAGE]}):
            erasures[user] = Erasure(until, recorded)
    return [
        event
        for event in events
        if not (event.user in erasures and write_type(event).is_dated and erasures[event.user].covers(event))
    ]


def _delete_erased(connection: sa.Connection, events: Sequence[Event], last: int) -> None:
    """Deletes the rows up to `last` that name an erased person, and the details of their homes."""
    for event in events:
        if event.type == EraseUser.type:
            for column in personal_columns():
                is_earlier = EVENTS.c.number <= last if column.table is EVENTS else sa.true()
                connection.execute(column.table.delete().where(column == event.user, is_earlier))
        elif event.type == ForgetVenue.type:
            connection.execute(EVENTS.delete().where(EVENTS.c.venue == event.venue, EVENTS.c.user.is_(None)))
