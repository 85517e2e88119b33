"""The durable log of writes. It is no one model's: every model that is opened replays all of it."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from placewalk.errors import InputError
from placewalk.live.events import Event, EventType
from placewalk.storage.database import connect, flush_deleted, lock_for_writing, name_of, url_of

SCHEMA_VERSION = 1
_PAGE = 10_000
_SUFFIX = ".sqlite"

_tables = sa.MetaData()
SCHEMA = sa.Table("placewalk_schema", _tables, sa.Column("version", sa.Integer, nullable=False))
WRITES = sa.Table(
    "placewalk_writes",
    _tables,
    sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("user_id", sa.Text, key="user"),
    sa.Column("venue_id", sa.Text, key="venue"),
    sa.Column("lat", sa.Double),
    sa.Column("lon", sa.Double),
    sa.Column("friend_id", sa.Text, key="friend"),
    sa.Column("name", sa.Text),
    sa.Column("category", sa.Text),
    sa.Column("public", sa.Boolean),
    sa.Column("retry_id", sa.Text, key="id"),
    sa.UniqueConstraint("user", "id"),
)
_IS_FRIENDSHIP = WRITES.c.friend.is_not(None)
sa.Index("placewalk_writes_friend", WRITES.c.friend, sqlite_where=_IS_FRIENDSHIP, postgresql_where=_IS_FRIENDSHIP)

_LAST = sa.select(sa.func.coalesce(sa.func.max(WRITES.c.number), 0))
# Without the retry id: the database has dropped the retries, so a model need not remember it.
_REPLAY = sa.select(WRITES.c.number, *(WRITES.c[field] for field in Event._fields[:-1])).order_by(WRITES.c.number)


class Unavailable(Exception):
    """Try again later."""


class EventBatch(NamedTuple):
    writes: list[Event]
    last: int  # the number to read on from


class EventStore:
    def __init__(self, database: str | Path, *, create: bool = True) -> None:
        url = url_of(database)
        self.name = name_of(url)
        if not create and url.drivername == "sqlite" and not Path(self.name).exists():
            raise self._never_served()
        try:
            self._engine = connect(url)
            self._check_schema(create)
        except (Unavailable, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"Cannot open the database {self.name}: {cause}. Check it, or name another.") from None
        dialect = sqlite if url.drivername == "sqlite" else postgresql
        self._insert = dialect.insert(WRITES).on_conflict_do_nothing(index_elements=[WRITES.c.user, WRITES.c.id])

    def append(self, writes: Sequence[Event], after: int) -> tuple[EventBatch, int]:
        """Commits all or none. Returns every write numbered above `after`, and how many of these were no retry.

        An erasure deletes all earlier writes that name the person, and stays as a marker.
        """
        erased = [write.user for write in writes if write.kind == EventType.ERASE_USER]
        with self._connection() as connection:
            lock_for_writing(connection)
            if (last := connection.execute(_LAST).scalar_one()) < after:
                raise Unavailable("the database has gone back to an earlier state")
            if erased:
                connection.execute(WRITES.delete().where(WRITES.c.user.in_(erased) | WRITES.c.friend.in_(erased)))
            if writes:
                rows = [write._asdict() | {"number": number} for number, write in enumerate(writes, last + 1)]
                connection.execute(self._insert, rows)
            found = connection.execute(_REPLAY.where(WRITES.c.number > after)).all()
            connection.commit()
            if erased:
                flush_deleted(connection)
        return _page(found, after), sum(row[0] > last for row in found)

    def read(self, after: int) -> EventBatch:
        """The next writes numbered above `after`; none at the end."""
        with self._connection() as connection:
            return _page(connection.execute(_REPLAY.where(WRITES.c.number > after).limit(_PAGE)).all(), after)

    def last(self) -> int:
        """It never falls, since an erasure's marker is numbered above all that it deletes."""
        with self._connection() as connection:
            return connection.execute(_LAST).scalar_one()

    def has_markers(self) -> bool:
        with self._connection() as connection:
            markers = sa.exists().where(WRITES.c.kind.in_([EventType.ERASE_USER, EventType.CLOSE_VENUE]))
            return connection.execute(sa.select(markers)).scalar_one()

    def vacuum(self) -> None:
        """Clears out the dead space in which deleted rows may linger."""
        with self._connection() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql("VACUUM" if connection.dialect.name == "sqlite" else f"VACUUM {WRITES.name}")
            flush_deleted(connection)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.SQLAlchemyError as error:
            # Only the first line: PostgreSQL's further ones may quote a row.
            raise Unavailable(str(getattr(error, "orig", error)).partition("\n")[0]) from None

    def _never_served(self) -> InputError:
        return InputError(f"No writes are recorded in {self.name}. Pass the --database that the service was given.")

    def _check_schema(self, create: bool) -> None:
        with self._connection() as connection:
            lock_for_writing(connection)  # replicas may start together
            exists = sa.inspect(connection).has_table(SCHEMA.name)
            if create and not exists:
                _tables.create_all(connection)
                connection.execute(SCHEMA.insert().values(version=SCHEMA_VERSION))
            version = connection.scalar(sa.select(SCHEMA.c.version)) if create or exists else None
            connection.commit()
        if version != SCHEMA_VERSION:
            self.close()
            if version is None:
                raise self._never_served()
            raise InputError(
                f"The database {self.name} has schema version {version}, and this placewalk knows version"
                f" {SCHEMA_VERSION}. It was written by a newer release: upgrade placewalk."
            )


def _page(rows: Sequence[sa.Row], after: int) -> EventBatch:
    return EventBatch([Event(*row[1:]) for row in rows], rows[-1][0] if rows else after)


def store_beside(model_path: Path, remembered: str | None) -> Path:
    """The default database: the model's own, or else the `remembered` one from which it was refitted.

    A new one is refused while a neighbour holds erasures or closures, since this model may be a new name for that one.
    """
    own = model_path.with_name(model_path.name + _SUFFIX)
    for path in (own, model_path.with_name(remembered or own.name)):
        if path.exists():
            return path
    for neighbour in sorted(model_path.parent.glob(f"*{model_path.suffix}{_SUFFIX}") if model_path.suffix else ()):
        if _holds_markers(neighbour):
            raise InputError(
                f"{neighbour} holds erasures or closures, which a new database would forget. If {model_path.name}"
                f" serves the same people, pass --database {neighbour}. If not, pass --database {own} once."
            )
    return own


def _holds_markers(path: Path) -> bool:
    with suppress(InputError, Unavailable), closing(EventStore(path)) as store:
        return store.has_markers()
    return False
