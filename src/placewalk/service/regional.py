"""Serving a folder of regions, and merging its recorded writes into it."""

import math
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from placewalk.errors import InputError
from placewalk.live.writes.base import Write
from placewalk.model.binding import bind, binding_to
from placewalk.model.file import FileReplaced, model_id
from placewalk.parallel.context import Context, Progress
from placewalk.regions.making.refitting import write_refit
from placewalk.regions.model import RegionalModel
from placewalk.service.manager import Choice, ModelManager
from placewalk.service.model_version import ModelVersion
from placewalk.service.policy import Policy
from placewalk.service.swaps import gate
from placewalk.service.swaps.last_good import existing_store
from placewalk.service.swaps.warming import warm
from placewalk.service.swaps.watched import Refusal, WatchedModel
from placewalk.service.workers import Peers
from placewalk.storage.errors import Unavailable

Result = TypeVar("Result")

_ROUTING_PARTS = {"after", "bbox", "among", "history", "companions"}


class WatchedRegions(WatchedModel):
    """Decides which version of a folder to serve. It keeps no last good copy, which would double the folder."""

    _seen_id: str | None = None

    def has_changed(self) -> bool:
        """Says whether the folder's index has been replaced."""
        return model_id(self.path) != self._seen_id

    def forget_files(self) -> None:
        """Makes the folder count as changed."""
        self._seen_id = None

    def best_version(self, serving: ModelVersion | None) -> ModelVersion:
        """Returns the folder's version with its busiest region warm, or else the one in service."""
        self._seen_id = model_id(self.path)
        try:
            model: Any = RegionalModel(self.path, open_regions=self._policy.open_regions)
            if problem := gate.check_privacy(model, self._policy.allow_no_privacy).problem:
                raise InputError(f"{self.path} cannot be served. {problem}")
            with self._peers.exclusively():
                bind(self.path, self._store)
            version = ModelVersion(model, self._store)
        except InputError as error:
            if serving is None:
                raise
            self.refusal = Refusal(time=datetime.now(UTC), reason=str(error))
            return serving
        version.cost_s[model.method.name] = math.inf  # Any query may open a region, so none runs on the event loop.
        warm([model.router.latest().model], version.opened)
        self.refusal = None
        return version


class RegionalManager(ModelManager):
    """Serves a folder. All its regions share one database, so a region that opens late misses no write."""

    watcher = WatchedRegions

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._swapping = threading.RLock()

    def choose(self, user: str | None, method: str | None, query: Any = None) -> Choice:
        """Returns the region that answers a request or, without one, the folder, which finds the region itself."""

        def chosen() -> Choice:
            choice: Any = super(RegionalManager, self).choose(user, method)
            if query is None:
                return choice
            near = None if query.lat is None else (query.lat, query.lon)
            parts = {name: getattr(query, name) for name in query.model_fields_set & _ROUTING_PARTS}
            return choice._replace(model=choice.model.router.model_for(user, near, query.at, parts))

        return self._with_present_files(chosen)

    def perform(self, write: type[Write], rows: Sequence[Any]) -> Any:
        """Checks writes against the regions that they concern, and records them."""
        return self._with_present_files(lambda: self.version.model.perform(write, rows, self.commit))  # type: ignore[call-arg]

    def _with_present_files(self, work: Callable[[], Result]) -> Result:
        """A refit deletes the old files at once, so a request that needs one cannot wait for the next poll."""
        try:
            return work()
        except FileReplaced:
            self._take_up(self.served, self.version)
        try:
            return work()
        except FileReplaced as error:
            raise Unavailable(str(error)) from None

    def _take_up(self, watched: WatchedModel, serving: ModelVersion | None) -> None:
        with self._swapping:
            if serving is None or watched.has_changed():
                super()._take_up(watched, serving and watched.version)

    def _settle_memory(self) -> None:
        """Does nothing, since a region that was hidden from the garbage collector could never be closed."""


def manager_for(
    path: Path, database: str | None, compare: Sequence[str], policy: Policy, peers: Peers | None = None
) -> ModelManager:
    """Returns the manager for a model file or a folder of regions."""
    return (RegionalManager if path.is_dir() else ModelManager)(path, database, compare, policy, peers)


def refit_folder(path: Path, out: Path, database: str | None, progress: Progress) -> dict[str, Any]:
    """Refits a served folder, while its service runs or not, and returns the description of the new one.

    Raises:
        InputError: The folder or the database cannot be used.
    """
    with existing_store(path, database) as store:
        old: Any = RegionalModel(path, open_regions=1)
        bind(path, store)
        position = ModelVersion(old, store).last
        context = Context(progress=progress)
        write_refit(old.router, out, context, binding_to(store), lambda ledger: store.checkpoint(ledger, position))
        if old.router.log.has_erasures:
            store.vacuum()
    return RegionalModel(out).describe()
