"""A model file that is watched, and the version of it that is in service."""

import logging
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from placewalk.errors import InputError
from placewalk.model.binding import bind
from placewalk.model.file import binding_of, model_id, read_model
from placewalk.service.model_version import ModelVersion
from placewalk.service.policy import Policy
from placewalk.service.swaps import gate
from placewalk.service.swaps.last_good import keep_as_last_good, last_good_path, open_served
from placewalk.service.swaps.warming import warm
from placewalk.service.telemetry import fields
from placewalk.service.workers import Peers
from placewalk.storage.errors import Unavailable
from placewalk.storage.store import EventStore

log = logging.getLogger("placewalk.service")

Stamp = tuple[int, ...]


class Refusal(BaseModel):
    """Says when and why a model file was refused."""

    time: datetime
    reason: str


class WatchedModel:
    """Decides which version of one model file to serve: the file if it is good, or else the last good copy."""

    version: ModelVersion  # It is replaced whole, so that a request in flight keeps a consistent one.

    def __init__(self, path: Path, methods: Sequence[str], store: EventStore, policy: Policy, peers: Peers) -> None:
        self.path, self._last_good = path, last_good_path(path)
        self._methods, self._store, self._policy, self._peers = methods, store, policy, peers
        self._seen: dict[Path, Stamp] = {}
        self._settling: tuple[Stamp, ...] = ()
        self._writing, self._is_closed = threading.Lock(), False
        self.refusal: Refusal | None = None

    def start_afresh(self) -> None:
        """Gives the file to this database, and drops a last good copy that belongs to another."""
        bind(self.path, self._store, afresh=True)
        if (binding := binding_of(self._last_good)) and binding.identity != self._store.identity:
            self._last_good.unlink(missing_ok=True)

    def close(self) -> None:
        """Waits for a file that is being written and lets no other begin, so that stopping leaves no draft."""
        with self._writing:
            self._is_closed = True

    def has_changed(self) -> bool:
        """Says whether either file has changed, and has then been still since the last call."""
        stamps = {file: _stamp(file) for file in (self.path, self._last_good)}
        before, self._settling = self._settling, tuple(stamps.values())
        return stamps != self._seen and self._settling == before

    def forget_files(self) -> None:
        """Makes both files count as changed."""
        self._seen = {}

    def best_version(self, serving: ModelVersion | None) -> ModelVersion:
        """Returns a warm version to serve, which may be the one in service, and sets or clears `refusal`.

        Raises:
            InputError: The file is bad, and there is no version to go back to.
            Unavailable: The database does not answer.
        """
        good = self._last_good_version(serving)
        with self._peers.exclusively():  # One worker judges a new file, and the others then find it as the last good.
            good = self._last_good_version(good)
            self._seen[self.path] = _stamp(self.path)
            try:
                good, self.refusal = self._admitted(good), None
            except Unavailable:
                raise
            except Exception as error:
                if good is None:
                    raise
                self.refusal = Refusal(time=datetime.now(UTC), reason=str(error))
        return good

    def _last_good_version(self, serving: ModelVersion | None) -> ModelVersion | None:
        """Returns the last good copy if it is new since the last look, and otherwise the version in service."""
        stamp = _stamp(self._last_good)
        if stamp == self._seen.get(self._last_good):
            return serving
        self._seen[self._last_good] = stamp
        try:
            if not stamp or _is_current(serving, self._last_good):
                return serving
            version = self._opened(self._last_good, mapped=True)
        except InputError as error:
            log.error("Cannot use the last good copy", extra=fields(cause=error))
            return serving
        warm([*version.models.values()], version.opened)
        return version

    def _admitted(self, good: ModelVersion | None) -> ModelVersion:
        """Returns the file's version, after making it the last good one. It raises an error if the file is bad."""
        if good and _is_current(good, self.path):
            read_model(self.path)  # A truncated copy has the same header, so only its checksum gives it away.
            self._keep(good)
            return good
        version = self._opened(self.path, mapped=False)
        if good and self._policy.gate and (problems := gate.problems_of(gate.compare(version.model, good.model))):
            raise InputError(f"{problems} If that is intended, run: placewalk accept {self.path}")
        warm([*version.models.values()], version.opened)
        self._keep(version, replace=True)
        return version

    def _keep(self, version: ModelVersion, replace: bool = False) -> None:
        """Marks the file with the database, and copies it unless the last good copy is the same model."""
        with self._writing:
            if self._is_closed:
                return
            bind(self.path, self._store)
            try:
                if replace or model_id(self._last_good) != version.id:
                    keep_as_last_good(self.path, version.id)
            except InputError as error:
                log.warning("No last good copy was kept, so a restart cannot go back to it", extra=fields(cause=error))

    def _opened(self, file: Path, mapped: bool) -> ModelVersion:
        model = open_served(file, self._store, mapped)
        if problem := gate.check_privacy(model, self._policy.allow_no_privacy).problem:
            raise InputError(f"{file} cannot be served. {problem}")
        return ModelVersion(model, self._store, self._methods)


def _is_current(version: ModelVersion | None, file: Path) -> bool:
    return version is not None and not version.is_stale and version.id == model_id(file)


def _stamp(file: Path) -> Stamp:
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns
