"""Finding which rows of an SQLite or PostgreSQL table may have been added or changed, without writing to it.

An id or a time cannot serve as a cursor, since a transaction that took an earlier one may commit later. So each
database is asked in its own terms, and a row may be selected more than once, but never not at all.
"""

from typing import Any, NamedTuple

import sqlalchemy as sa

_TRANSACTION_IDS = 2**32  # A row holds the low 32 bits of the id of the transaction that wrote it.


class Selection(NamedTuple):
    """Says what to read now, and what to pass as `previous` once that has been recorded."""

    query: str | None  # It is None if nothing has changed.
    position: Any


def select_changes(connection: sa.Connection, table: str, previous: Any, only_new_rows: bool) -> Selection:
    """Returns a query for every row that was committed since the `previous` position, or for all rows if that is None.

    Args:
        connection: The same one at each call, since SQLite counts changes by connection.
        table: The name of a table or view, perhaps with its schema.
        previous: The position that the last call gave.
        only_new_rows: Whether rows that were changed in place may be left out, if that is quicker.
    """
    quoted = ".".join(map(connection.dialect.identifier_preparer.quote_identifier, table.split(".")))
    if connection.dialect.name == "sqlite":
        return _sqlite_changes(connection, quoted, previous, only_new_rows)
    return _postgresql_changes(connection, quoted, previous)


def _postgresql_changes(connection: sa.Connection, table: str, previous: str | None) -> Selection:
    """Selects the rows written by the oldest transaction that was open last time, or by any later one."""
    snapshot = connection.scalar(sa.text("SELECT pg_current_snapshot()::text"))
    if snapshot == previous:
        return Selection(None, snapshot)
    kind = sa.text("SELECT relkind IN ('r', 'p') FROM pg_class WHERE oid = to_regclass(:table)")
    if previous is None or not connection.scalar(kind, {"table": table}):  # A view's rows name no transaction.
        return Selection(f"SELECT * FROM {table}", snapshot)
    oldest_open = int(previous.partition(":")[0]) % _TRANSACTION_IDS
    return Selection(f"SELECT * FROM {table} WHERE age(xmin) <= age('{oldest_open}'::xid)", snapshot)


class _Prefix(NamedTuple):
    """Summarises an SQLite table's rows up to a row id, so that a row that is later put among them shows."""

    last_rowid: int
    summary: tuple


def _sqlite_changes(
    connection: sa.Connection, table: str, previous: tuple[int, _Prefix | None] | None, only_new_rows: bool
) -> Selection:
    """Selects the rows after the last one that was seen, provided that those before it are still the same."""
    version = connection.exec_driver_sql("PRAGMA data_version").scalar_one()
    old_version, old = previous or (None, None)
    if version == old_version:
        return Selection(None, previous)
    # The new summary comes first, so that a row that is committed between the two shows in one of them.
    new = _prefix(connection, table) if only_new_rows else None
    if old and new and _prefix(connection, table, old.last_rowid) == old:
        return Selection(f"SELECT * FROM {table} WHERE rowid > {old.last_rowid}", (version, new))
    return Selection(f"SELECT * FROM {table}", (version, new))


def _prefix(connection: sa.Connection, table: str, last_rowid: int | None = None) -> _Prefix | None:
    """Returns None for a view or a table without row ids, and for an empty table."""
    run = connection.exec_driver_sql
    try:
        if last_rowid is None and (last_rowid := run(f"SELECT max(rowid) FROM {table}").scalar_one()) is None:
            return None
    except sa.exc.OperationalError:
        return None
    # The last row is part of the summary, as SQLite gives its id to the next row if it is deleted.
    last_row = run(f"SELECT * FROM {table} WHERE rowid = {last_rowid}").first()
    totals = run(f"SELECT count(*), sum(rowid % 1000003) FROM {table} WHERE rowid <= {last_rowid}").one()
    return _Prefix(last_rowid, (last_row, totals))
