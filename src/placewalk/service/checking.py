"""Using the gate from outside a service: checking a file beforehand, and forcing one through."""

from pathlib import Path

from placewalk.errors import InputError
from placewalk.model.binding import bind
from placewalk.model.model import open_model
from placewalk.service.model_version import ModelVersion
from placewalk.service.policy import Policy
from placewalk.service.refitting import Refit
from placewalk.service.swaps import gate
from placewalk.service.swaps.last_good import existing_store, keep_as_last_good, open_served
from placewalk.storage.errors import MissingWrites


def check_files(new_path: Path, old_path: Path, database: str | None, allow_no_privacy: bool) -> list[gate.Check]:
    """Returns the gate's checks of one model file against another.

    With a `database`, both are brought up to date from it. Otherwise an SQLite file beside either gives its erasures.
    """
    new, old = (open_model(path, database=not database) for path in (new_path, old_path))
    if database:
        with existing_store(old_path, database) as store:
            ModelVersion(old, store, allow_gaps=True)
            ModelVersion(new, store)
    return [gate.check_privacy(new, allow_no_privacy), *gate.compare(new, old)]


def accept_file(path: Path, database: str | None, allow_no_privacy: bool) -> None:
    """Makes a file the last good model, whatever the gate says. If it lacks dropped check-ins, they are given up.

    Raises:
        InputError: The file is damaged, has privacy off, or belongs to another database.
    """
    with existing_store(path, database) as store:
        model = open_served(path, store)
        if problem := gate.check_privacy(model, allow_no_privacy).problem:
            raise InputError(f"{path} cannot be served. {problem}")
        try:
            store.resume(model.live)
        except MissingWrites:
            model = Refit(store, Policy(), allow_gaps=True).write(path, path)
        bind(path, store)
        keep_as_last_good(path, str(model.id))
