"""The SQLite database that lies beside a model file. It is read with the standard library alone."""

import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from placewalk.errors import InputError
from placewalk.live.events import Event
from placewalk.live.ledger import Ledger
from placewalk.live.writes.people import EraseUser
from placewalk.live.writes.replay import WRITE_TYPES
from placewalk.live.writes.venues import CloseVenue
from placewalk.storage.errors import unknown_schema
from placewalk.storage.rows import COLUMNS, SCHEMA_VERSION, VERSION_1_COLUMNS, event_of, event_of_version_1

_SUFFIX = ".sqlite"


def database_beside(model_path: Path, remembered: str | None) -> Path | None:
    """Returns the model's own database file, or else the `remembered` one in its folder, if either exists."""
    paths = (_own(model_path), model_path.with_name(remembered or _own(model_path).name))
    return next((path for path in paths if path.exists()), None)


def store_beside(model_path: Path, remembered: str | None) -> Path:
    """Returns the path of a model's default database, which may not exist yet.

    Raises:
        InputError: If it would be a new one while a neighbour holds erasures or closures, since this model may be a
            new name for that one.
    """
    if existing := database_beside(model_path, remembered):
        return existing
    for neighbour in sorted(model_path.parent.glob(f"*{model_path.suffix}{_SUFFIX}") if model_path.suffix else ()):
        if _holds_markers(neighbour):
            raise InputError(
                f"{neighbour} holds erasures or closures, which a new database would forget. If {model_path.name}"
                f" serves the same people, pass --database {neighbour}."
                f" If not, pass --database {_own(model_path)} once."
            )
    return _own(model_path)


def withdrawals_in(path: Path, ledger: Ledger) -> list[Event]:
    """Returns the events that may take something out of sight, and that a model with this ledger does not hold.

    Raises:
        InputError: If the file cannot be read, since the model might then show what was erased.
    """
    skipped = [name for name, write in WRITE_TYPES.items() if not write.withdraws]
    try:
        with closing(_reader(path)) as connection:
            connection.execute("BEGIN")  # A replica may migrate the file between two statements.
            return _events(connection, path, ledger, skipped)
    except sqlite3.Error as error:
        raise InputError(
            f"Cannot read {path}: {error}. It may hold erasures, so the model beside it is not opened."
        ) from None


def _own(model_path: Path) -> Path:
    return model_path.with_name(model_path.name + _SUFFIX)


def _reader(path: Path) -> sqlite3.Connection:
    """Opens the file without writing. With no write-ahead log nobody has it open, and its folder may be read-only."""
    is_in_use = path.resolve().with_name(f"{path.resolve().name}-wal").exists()
    return sqlite3.connect(f"{path.resolve().as_uri()}?{'mode=ro' if is_in_use else 'immutable=1'}", uri=True)


def _events(connection: sqlite3.Connection, path: Path, ledger: Ledger, skipped: Collection[str]) -> list[Event]:
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'placewalk_schema'").fetchone():
        return []
    [version] = connection.execute("SELECT version FROM placewalk_schema").fetchone()
    marks = ", ".join("?" * len(skipped))
    if version == 1:
        query = f"SELECT {VERSION_1_COLUMNS} FROM placewalk_writes WHERE kind NOT IN ({marks}) ORDER BY number"
        return list(map(event_of_version_1, connection.execute(query, tuple(skipped))))
    if version != SCHEMA_VERSION:
        raise unknown_schema(str(path), version, SCHEMA_VERSION)
    is_known = connection.execute("SELECT 1 FROM placewalk_checkpoints WHERE token = ?", [ledger.checkpoint]).fetchone()
    query = f"SELECT {COLUMNS} FROM placewalk_events WHERE number > ? AND type NOT IN ({marks}) ORDER BY number"
    return list(map(event_of, connection.execute(query, [ledger.position if is_known else 0, *skipped])))


def _holds_markers(path: Path) -> bool:
    with suppress(InputError):
        return any(event.type in (EraseUser.type, CloseVenue.type) for event in withdrawals_in(path, Ledger()))
    return False
