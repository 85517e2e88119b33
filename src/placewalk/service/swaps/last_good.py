"""The last good copy of a model file, which lies beside it, and the database that the two belong to.

The copy is only ever replaced by renaming. So workers can map it and share its memory, and a restart can go back to it.
"""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from placewalk.atomic import replacing
from placewalk.errors import InputError
from placewalk.live.events import UnknownEventType
from placewalk.model.binding import bind, store_for
from placewalk.model.file import binding_of, model_id, read_model, remembered_database
from placewalk.model.model import Model, open_model
from placewalk.regions.index import Index
from placewalk.storage.beside import store_beside
from placewalk.storage.errors import Unavailable
from placewalk.storage.store import EventStore


def last_good_path(path: Path) -> Path:
    """Returns where the last good copy of a model file is kept."""
    return path.with_name(f"{path.name}.last-good")


def keep_as_last_good(path: Path, expected_id: str) -> None:
    """Makes the file its own last good copy, which every service of that file then takes up without a check.

    Raises:
        InputError: The file is no longer the model with that id, or the copy cannot be written.
    """
    try:
        with replacing(last_good_path(path), mode=0o600) as draft:
            shutil.copyfile(path, draft)
            read_model(draft, mapped=True)  # The checksum shows if the file was overwritten during the copy.
            if model_id(draft) != expected_id:
                raise InputError(f"{path} was replaced meanwhile. Check the new file.")
    except OSError as error:
        raise InputError(f"Cannot copy {path} to {last_good_path(path)}: {error.strerror}. Check the disk.") from None


def open_database(path: Path, database: str | None, *, create: bool = True, afresh: bool = False) -> EventStore:
    """Opens a model file's database, which must be the one that it or its last good copy was served with.

    Raises:
        InputError: There is no sound model, or the database cannot be opened or is not the model's.
    """
    if path.is_dir():
        Index.read(path)
        return store_for(path.resolve(), database, create=create, afresh=afresh)
    last_good = last_good_path(path)
    if not path.exists() or not last_good.exists():
        read_model(path)  # A file that cannot be served must not be given a database.
    elif not binding_of(path):  # It is a new fit, or damaged.
        path, database = last_good, database or str(store_beside(path, remembered_database(last_good)))
    return store_for(path, database, create=create, afresh=afresh)


@contextmanager
def existing_store(path: Path, database: str | None) -> Iterator[EventStore]:
    """Yields the database of a model that has been served, for a command. Its failures become InputError."""
    with closing(open_database(path, database, create=False)) as store:
        try:
            yield store
        except (Unavailable, UnknownEventType) as error:
            raise InputError(f"Cannot use the database {store.name}: {error}. Check it, and try again.") from None


def open_served(path: Path, store: EventStore, mapped: bool = False) -> Model:
    """Opens a model that is to be brought up to date from the store, and refuses one that belongs to another."""
    model = open_model(path, database=False, mapped=mapped)
    if model.binding:
        bind(path, store)
    return model
