"""Tying a served model to its database, so that it cannot be served again without that database's erasures."""

import logging
from contextlib import suppress
from pathlib import Path

from placewalk.errors import InputError
from placewalk.model.file import Binding, FileReplaced, binding_of, remembered_database, write_binding
from placewalk.storage.beside import store_beside
from placewalk.storage.errors import NeverServed
from placewalk.storage.store import EventStore

log = logging.getLogger("placewalk")


def store_for(path: Path, database: str | None = None, *, create: bool = True, afresh: bool = False) -> EventStore:
    """Opens the database for a model file: the one named, or else the SQLite file beside it.

    Args:
        path: The model file, of which only the header is read.
        database: A URL, or the path of an SQLite file.
        create: Whether a database that has no log yet may be given one.
        afresh: Whether to accept another database than the one with which the model has been served.

    Raises:
        InputError: If the database cannot be opened, or is not the model's. Then nothing is created.
    """
    binding = None if afresh else binding_of(path)
    chosen = database or store_beside(path, remembered_database(path))
    try:
        store = EventStore(chosen, create=create and binding is None)
    except NeverServed:
        if binding is None:
            raise
        raise _not_its_own(path, binding) from None
    if binding and binding.identity != store.identity:
        store.close()
        raise _not_its_own(path, binding)
    return store


def bind(path: Path, store: EventStore, *, afresh: bool = False) -> None:
    """Notes the database in a model's file, so that its copies know it too. It never overwrites a newer model.

    Raises:
        InputError: If the model has been served with another database, unless `afresh` is true.
    """
    binding = binding_of(path)
    if binding and binding.identity == store.identity:
        return
    if binding and not afresh:
        raise _not_its_own(path, binding)
    try:
        with suppress(FileReplaced):
            write_binding(path, binding_to(store))
    except InputError as error:
        log.warning(f"The model cannot note its database, so always serve it with {store.name}. {error}")


def binding_to(store: EventStore) -> Binding:
    """Returns the binding for a model that is served with this store."""
    return Binding(store.identity, str(Path(store.name).resolve()) if store.is_file else store.name)


def _not_its_own(path: Path, binding: Binding) -> InputError:
    return InputError(
        f"{path} has been served with the database {binding.name}, whose erasures another would forget."
        " Pass that one as --database, or --start-afresh if it is gone for good."
    )
