"""Keeps the served models in step with the database and with the model file."""

import gc
import logging
import secrets
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from placewalk.errors import InputError, suggest
from placewalk.live.events import Event
from placewalk.live.operations import LiveWrites
from placewalk.live.overlay import Overlay
from placewalk.methods.registry import method_class
from placewalk.model.model import Model
from placewalk.ranking.places import Places
from placewalk.service.model_version import ModelVersion, open_copy
from placewalk.service.refitting import store_of
from placewalk.storage.database import WAIT_S
from placewalk.storage.store import Unavailable

log = logging.getLogger("placewalk.service")

_POLL_S = 0.2


class Choice(NamedTuple):
    """Names the model that answers one query."""

    model: Model
    method: str
    model_id: str
    variant: str | None


class ModelManager(LiveWrites):
    """Has a model's write operations, made durable. A write reaches the models only by way of the log, so every
    replica applies the same writes in the same order."""

    version: ModelVersion  # replaced whole, so that a request in flight keeps a consistent one

    def __init__(self, path: Path, database: str | None = None, compare: Sequence[str] = ()) -> None:
        """Does what can fail quickly. `start` does the rest."""
        for name in compare:
            method_class(name)
        self.path, self._compare = path, compare
        self._stamp = self._file_stamp()
        self._first: Model | None = open_copy(path)
        self.store = store_of(self._first, path, database)
        self.is_ready, self.database_is_up, self.refused_files = False, True, 0
        self._write_lock, self._stopping = threading.Lock(), threading.Event()
        self._log_follower, self._file_follower = (
            threading.Thread(target=self._repeat, args=(step,), daemon=True)
            for step in (self._follow_log, self._follow_file)
        )

    @property
    def live(self) -> Overlay:  # type: ignore[override]
        return self.version.model.live

    def start(self) -> None:
        """Returns once ready."""
        model, self._first = self._first, None
        assert model is not None
        try:
            self._swap_in(model)
        except Unavailable as error:
            raise InputError(f"Cannot read the database {self.store.name}: {error}. Check it.") from None
        _settle_memory()
        self._log_follower.start()
        self._file_follower.start()
        self.is_ready = True

    def close(self) -> None:
        """Waits for a poll in hand, whose connection would outlive the store, but not for a new model's long fit."""
        self._stopping.set()
        if self._log_follower.is_alive():
            self._log_follower.join(WAIT_S)
        self.store.close()

    def commit(self, writes: Sequence[Event]) -> int:
        if not self.database_is_up or not self._write_lock.acquire(timeout=WAIT_S):
            raise Unavailable("it does not answer")
        try:
            page, count = self.store.append(writes, self.version.last)
            self.version.apply(page)
        finally:
            self._write_lock.release()
        return count

    def choose(self, user: str | None, method: str | None) -> Choice:
        """Returns the model that answers a user, who may ask for a method by name."""
        version = self.version
        method = method or version.model.method.name
        if (model := version.models.get(method)) is None:
            raise InputError(
                f"The service has no method {method!r:.80}; --compare adds one. {suggest(method, version.models)}"
            )
        return Choice(model, method, version.opened.isoformat(), None)

    def observe(self, choice: Choice, user: str | None, places: Places, first_rank: int = 1) -> dict[str, Any]:
        """Returns the fields that identify an answer."""
        return {"id": secrets.token_hex(16), "model": choice.model_id, "variant": choice.variant}

    def _swap_in(self, model: Model) -> None:
        version = ModelVersion(model, self._compare)
        version.catch_up(self.store)
        version.warm()
        with self._write_lock:
            version.catch_up(self.store)
            self.version = version
        log.info("Opened the model", extra={"fields": {"file": str(self.path), "methods": list(version.models)}})

    def _follow_log(self) -> None:
        try:
            applied, last = self.version.last, self.store.last()
            if last > applied:
                with self._write_lock:
                    self.version.catch_up(self.store)
            elif last < applied:  # restored from a backup: replay it from the start
                self._stamp = None
        except Unavailable as error:
            if self.database_is_up:
                log.error("The database is down: reads go on, writes are refused", extra={"fields": {"cause": error}})
            self.database_is_up = False
        else:
            if not self.database_is_up:
                log.info("The database is back")
            self.database_is_up = True

    def _follow_file(self) -> None:
        """With the database down it waits, since the new model must learn of the erasures first."""
        stamp = self._file_stamp()
        if stamp == self._stamp or not self.database_is_up or self._stopping.wait(_POLL_S):
            return
        if stamp != self._file_stamp():  # still being written
            return
        self._stamp = stamp
        try:
            self._swap_in(open_copy(self.path))
        except Unavailable:
            self._stamp = None
        except Exception as error:
            self.refused_files += 1
            log.error("Kept the old model, as the new file is bad", extra={"fields": {"cause": error}})
        self._stopping.wait(_POLL_S)  # for the requests in flight
        _settle_memory()

    def _file_stamp(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self._stopping.wait(_POLL_S):
            try:
                step()
            except Exception:
                log.exception("A background step failed")


def _settle_memory() -> None:
    """Frees a replaced model, which has cycles. Then hides all that is left, mostly the libraries' objects, from the
    collector, which would otherwise stop every request for a tenth of a second to walk them."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
