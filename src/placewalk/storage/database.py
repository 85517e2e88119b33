"""Connecting to SQLite or PostgreSQL, so that a commit is durable and no wait is endless."""

import re
import sqlite3
import time
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from placewalk.errors import InputError

WAIT_S = 10
_LIKE_A_URL = re.compile(r"://|password=|..:.*@")  # a mistyped one too, lest it become the name of a file
_SQLITE_PRAGMAS = ("synchronous = FULL", "secure_delete = ON")
_POSTGRES_CONNECTION = {"connect_timeout": 3, "tcp_user_timeout": WAIT_S * 1000, "keepalives_idle": WAIT_S}


def url_of(database: str | Path) -> sa.URL:
    """From a URL, or the path of an SQLite file. The message never repeats the text, which may hold a password."""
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
    """Fit for a log."""
    if url.drivername == "sqlite":
        return str(url.database)
    return str(sa.URL.create("postgresql", host=url.host, port=url.port, database=url.database))


def connect(url: sa.URL) -> sa.Engine:
    """Errors leave out a statement's values, which are personal."""
    if url.drivername != "sqlite":
        settings = {name: value for name, value in _POSTGRES_CONNECTION.items() if name not in url.query}
        return sa.create_engine(url, connect_args=settings, pool_pre_ping=True, hide_parameters=True)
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
    """When replicas switch a new file at once, SQLite refuses all but one without waiting for its timeout."""
    deadline = time.monotonic() + WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def lock_for_writing(connection: sa.Connection) -> None:
    """Begins a transaction that waits for every other writer's to end, so that writes commit in the order of their
    numbers and a reader that follows the numbers misses none. A writer that freezes loses its turn."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql(
            f"SET LOCAL lock_timeout = '{WAIT_S}s'; SET LOCAL idle_in_transaction_session_timeout = '{WAIT_S}s';"
            " SELECT pg_advisory_xact_lock(hashtext('placewalk'))"
        )


def flush_deleted(connection: sa.Connection) -> None:
    """SQLite zeroes deleted rows, but its write-ahead log still has them."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
