"""The tables of the database, and the steps that bring an older one up to date."""

import uuid
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from placewalk.storage.rows import SCHEMA_VERSION, VERSION_1_COLUMNS, event_of_version_1, row_of

PAGE = 10_000  # rows that are read at once
_NUMBER = sa.BigInteger().with_variant(sa.Integer, "sqlite")

# An erasure deletes the person's rows from every table here that has a column `user_id`.
TABLES = sa.MetaData()
SCHEMA = sa.Table("placewalk_schema", TABLES, sa.Column("version", sa.Integer, nullable=False))
# It holds the database's identity, and how far check-ins have been dropped.
STATE = sa.Table(
    "placewalk_state",
    TABLES,
    sa.Column("identity", sa.Text, nullable=False),
    sa.Column("dropped_through", _NUMBER, nullable=False),
    sa.Column("samples", sa.JSON, nullable=False),  # the numbers of the check-ins that were kept in their stead
)
EVENTS = sa.Table(
    "placewalk_events",
    TABLES,
    sa.Column("number", _NUMBER, primary_key=True, autoincrement=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("user_id", sa.Text, key="user"),
    sa.Column("venue_id", sa.Text, key="venue"),
    sa.Column("lat", sa.Double),
    sa.Column("lon", sa.Double),
    sa.Column("friend_id", sa.Text, key="friend"),
    sa.Column("retry_id", sa.Text, key="id"),
    sa.Column("details", sa.Text),  # JSON
    sa.Column("recorded", sa.Double, nullable=False),
    sa.Column("followed", sa.Boolean, nullable=False),
    sa.UniqueConstraint("user", "type", "id"),
)
for _column, _where in ((EVENTS.c.friend, EVENTS.c.friend.is_not(None)), (EVENTS.c.venue, EVENTS.c.user.is_(None))):
    sa.Index(f"placewalk_events_{_column.key}", _column, sqlite_where=_where, postgresql_where=_where)
# Each refit leaves a token here. A database restored from an earlier backup lacks it, and so is replayed whole.
CHECKPOINTS = sa.Table("placewalk_checkpoints", TABLES, sa.Column("token", sa.Text, primary_key=True))

JOBS = sa.Table(
    "placewalk_jobs",
    TABLES,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("holder", sa.Text),
    sa.Column("expires", sa.Double),
    sa.Column("state", sa.JSON),
)
LISTS = sa.Table(
    "placewalk_lists",
    TABLES,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("user_id", sa.Text, key="user", nullable=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("expires", sa.Double, nullable=False, index=True),
    sa.Column("model", sa.Text),
    sa.Column("experiment", sa.Text),
    sa.Column("variant", sa.Text),
    sa.Column("first_rank", sa.Integer),
    sa.Column("length", sa.Integer),
    sa.Column("venues", sa.JSON),
    sa.Column("checkin_rank", sa.Integer),
    sa.Column("save_rank", sa.Integer),
    sa.Index("placewalk_lists_user", "user", "time"),
)


def personal_columns() -> list[sa.Column]:
    """Returns every column that names a person."""
    columns = (column for table in TABLES.tables.values() for column in table.columns)
    return [column for column in columns if column.name in ("user_id", "friend_id")]


def version_of(connection: sa.Connection) -> int | None:
    """Returns the schema's version, or None if placewalk has never used this database."""
    return connection.scalar(sa.select(SCHEMA.c.version)) if sa.inspect(connection).has_table(SCHEMA.name) else None


def bring_up_to_date(connection: sa.Connection, version: int | None) -> None:
    """Makes the missing tables and migrates the old ones. The caller holds the write lock, and commits."""
    TABLES.create_all(connection)
    if version == SCHEMA_VERSION:
        return
    for step in _STEPS[version - 1 :] if version else ():
        step(connection)
    if connection.scalar(sa.select(STATE.c.identity)) is None:
        connection.execute(STATE.insert().values(identity=uuid.uuid4().hex, dropped_through=0, samples=[]))
    connection.execute(SCHEMA.delete())
    connection.execute(SCHEMA.insert().values(version=SCHEMA_VERSION))


def _from_version_1(connection: sa.Connection) -> None:
    """Moves the writes to a new table. A replica of the old release then fails, and so cannot skip a new type."""
    old: Any = sa.table("placewalk_writes", *map(sa.column, VERSION_1_COLUMNS.split(", ")))
    last = 0
    while rows := connection.execute(old.select().where(old.c.number > last).order_by("number").limit(PAGE)).all():
        connection.execute(EVENTS.insert(), [row_of(event_of_version_1(row), row.number) for row in rows])
        last = rows[-1].number
    connection.exec_driver_sql("DROP TABLE placewalk_writes")


# Step n turns version n + 1 into version n + 2.
_STEPS: list[Callable[[sa.Connection], None]] = [_from_version_1]
