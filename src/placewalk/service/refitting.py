"""Folding the recorded writes into a new model file."""

from contextlib import closing
from pathlib import Path

from placewalk.errors import InputError
from placewalk.model.model import Model, open_model
from placewalk.parallel.context import Progress, no_progress
from placewalk.service.model_version import ModelVersion
from placewalk.storage.store import EventStore, Unavailable, store_beside

_LABEL = "database"  # the name of the SQLite file beside it that a model was refitted from


def store_of(model: Model, path: Path, database: str | None, *, create: bool = True) -> EventStore:
    return EventStore(database or store_beside(path, model.labels.get(_LABEL)), create=create)


def refit_file(path: Path, out: Path, database: str | None = None, progress: Progress = no_progress) -> Model:
    """The log keeps what was folded in, so a service may run meanwhile, and may go back to an older file."""
    version = ModelVersion(open_model(path))
    with closing(store_of(version.model, path, database, create=False)) as store:
        if out.resolve() == Path(store.name).resolve():
            raise InputError(f"{out} is the database of writes, and would be overwritten. Choose another --out.")
        try:
            version.catch_up(store)
            if version.model.live.erasures:
                store.vacuum()
        except Unavailable as error:
            raise InputError(f"Cannot read the database {store.name}: {error}. Check it, and refit again.") from None
    model = version.model.refit(progress=progress)
    if not database:
        model.labels[_LABEL] = Path(store.name).name
    model.save(out)
    return model
