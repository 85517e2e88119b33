"""One model file in service: its model, those fitted beside it, and how far they have read the log."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from placewalk.errors import InputError
from placewalk.live.events import Event, EventType
from placewalk.live.overlay import Overlay
from placewalk.model.model import Model, fit, open_model
from placewalk.storage.store import EventBatch, EventStore


def open_copy(path: Path) -> Model:
    """A model maps its file, so one that was overwritten in place, as `cp` does, would crash the service."""
    if not path.is_file():
        return open_model(path)  # for its message
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy = Path(folder, path.name)
        try:
            return open_model(shutil.copyfile(path, copy))
        except OSError as error:
            raise InputError(f"Cannot copy {path} to {folder}: {error.strerror}. Check both.") from None
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from None


class ModelVersion:
    def __init__(self, model: Model, compare: Sequence[str] = ()) -> None:
        self.model, self.last = model, 0
        self.opened = datetime.now(UTC)
        self.models = {model.method.name: model}
        for name in map(str.casefold, compare):
            if name not in self.models:
                self.models[name] = fit(
                    model.dataset, name, seed=model.state.seed, privacy=model.privacy, defaults=model.defaults
                )
        self.cost_s = defaultdict[str, float](float)  # of an ordinary query, lately

    def apply(self, page: EventBatch) -> None:
        for model in self.models.values():
            model.commit(page.writes)
        self.last = page.last

    def catch_up(self, store: EventStore) -> None:
        while (page := store.read(self.last)).writes:
            self.apply(page)

    def warm(self) -> None:
        """Asks each kind of query once, so that no request waits for a kernel to compile."""
        dataset = self.model.dataset
        user, venue, near = dataset.user_ids[0], dataset.venues.ids[0], (dataset.venues.lat[0], dataset.venues.lon[0])
        for model in self.models.values():
            model.recommend(user, near, at=venue, time=self.opened, history=[venue], surprise=0.5, k=1000)
            model.recommend(user)
        self.model.subgraph(user, near)
        # A throwaway overlay, for the kernels that a write needs.
        live = Overlay(dataset, self.model.privacy, None)
        live.apply([Event(EventType.CHECK_IN, 0.0, user, venue)])
        live.profile(user, 0)
