"""Connecting to SQLite or PostgreSQL, so that a commit is durable and no wait is endless."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from placewalk.errors import InputError

WAIT_S = 10
_LIKE_A_URL = re.compile(r"://|password=|..:.*@")  # a mistyped one too, lest it become the name of a file
_SQLITE_PRAGMAS = ("synchronous = FULL", "secure_delete = ON")
_MIGRATION_WAIT_S = 600
_SMALL_FILE_BYTES = 2 << 20
_POSTGRES_CONNECTION = {"connect_timeout": 3, "tcp_user_timeout": WAIT_S * 1000, "keepalives_idle": WAIT_S}


def url_of(database: str | Path) -> sa.URL:
    """Reads a URL, or the path of an SQLite file. An error never repeats the text, which may hold a password."""
    if not _LIKE_A_URL.search(str(database)):
        return sa.URL.create("sqlite", database=str(database))
    try:
        url = sa.make_url(str(database))
        if url.get_backend_name() in ("postgres", "postgresql") and "@" not in (url.host or ""):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return sa.URL.create("sqlite", database=url.database)
    except (sa.exc.ArgumentError, ValueError):
        pass
    raise InputError(
        "Cannot use that database. Give the path of an SQLite file, or postgresql://USER:PASSWORD@HOST/NAME"
        " with any @ in the password written as %40."
    )


def name_of(url: sa.URL) -> str:
    """Returns a name for the database that holds no password."""
    if url.drivername == "sqlite":
        return str(url.database)
    return str(sa.URL.create("postgresql", host=url.host, port=url.port, database=url.database))


def connect(url: sa.URL) -> sa.Engine:
    """Returns an engine, whose errors leave out a statement's values, since they are personal."""
    if url.drivername != "sqlite":
        settings = {name: value for name, value in _POSTGRES_CONNECTION.items() if name not in url.query}
        return sa.create_engine(
            url,
            # A pooler such as PgBouncer may run the next transaction where a prepared statement does not exist.
            connect_args=settings | {"prepare_threshold": None},
            # Under a stricter level, a writer that has waited for its turn would not see the writes before it.
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            hide_parameters=True,
        )
    if not (file := Path(str(url.database))).exists():
        file.touch(0o600)
    engine = sa.create_engine(url, connect_args={"timeout": WAIT_S}, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        _write_ahead(connection)
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _write_ahead(connection: sqlite3.Connection) -> None:
    """Turns on the write-ahead log. When replicas do so at once, SQLite refuses all but one without waiting."""
    deadline = time.monotonic() + WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def lock_for_writing(connection: sa.Connection, *, patiently: bool = False) -> None:
    """Begins a transaction that waits for every other writer's to end.

    So writes commit in the order of their numbers, and a reader that follows the numbers misses none. A writer that
    freezes loses its turn. With `patiently`, the wait is long enough for another replica's migration.
    """
    wait_s = _MIGRATION_WAIT_S if patiently else WAIT_S
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(
            f"SET LOCAL lock_timeout = '{wait_s}s'; SET LOCAL idle_in_transaction_session_timeout = '{WAIT_S}s';"
            " SELECT pg_advisory_xact_lock(hashtext('placewalk'))"
        )
        return
    with _waiting(connection, wait_s) if patiently else nullcontext():
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def rebuild_if_small(connection: sa.Connection) -> None:
    """Rebuilds an SQLite file if that takes only a moment. A larger one waits for the next refit's vacuum.

    SQLite zeroes a deleted row, but not the stray copy that it may have left when it moved the row between pages.
    """
    if connection.dialect.name == "sqlite":
        size = connection.exec_driver_sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        if size.scalar_one() <= _SMALL_FILE_BYTES:
            with suppress(sa.exc.OperationalError):
                connection.exec_driver_sql("VACUUM")


def flush_deleted(connection: sa.Connection, wait_s: float) -> bool:
    """Empties SQLite's write-ahead log, which still has deleted rows. Returns False if it must be tried again.

    That is so while a reader, such as a backup, has an older state open, and while the disk is full.
    """
    if connection.dialect.name != "sqlite":
        return True
    with suppress(sa.exc.OperationalError), _waiting(connection, wait_s):
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar_one()
    return False


@contextmanager
def _waiting(connection: sa.Connection, wait_s: float) -> Iterator[None]:
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {wait_s * 1000:.0f}").close()
    try:
        yield
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_S * 1000}").close()
