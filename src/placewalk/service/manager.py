"""Keeping one worker's models in step with the database and with the model files."""

import gc
import logging
import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import getpid
from pathlib import Path
from typing import Any, NamedTuple

from placewalk.errors import InputError, suggest
from placewalk.live.events import Event, UnknownEventType, now
from placewalk.live.operations import LiveWrites
from placewalk.live.overlay import Overlay
from placewalk.methods.registry import method_class
from placewalk.model.model import Model
from placewalk.ranking.places import Places
from placewalk.service.model_version import ModelVersion
from placewalk.service.policy import Policy
from placewalk.service.quality.experiment import CONTROL
from placewalk.service.quality.recorder import ListRecorder
from placewalk.service.quality.reports import EXPERIMENT_JOB
from placewalk.service.swaps.last_good import open_database
from placewalk.service.swaps.watched import WatchedModel
from placewalk.service.telemetry import Metrics, answer_kind, fields
from placewalk.service.workers import Peers
from placewalk.storage.database import WAIT_S
from placewalk.storage.errors import MissingWrites, Unavailable
from placewalk.storage.jobs import JobStore

log = logging.getLogger("placewalk.service")

FOLLOW_JOB = "follow"
_POLL_S = 0.2
_PROBE_AFTER_S = 5.0
_STARTING = "The service is starting."


class Choice(NamedTuple):
    """Names the model that answers one query."""

    model: Model
    method: str
    model_id: str
    variant: str | None


class ModelManager(LiveWrites):
    """Serves the best version of each model file, and makes a model's write operations durable.

    A write reaches the models only by way of the log, so every worker and replica applies the same writes in the same
    order. The constructor does what can fail quickly, and `start` does the rest.
    """

    watcher = WatchedModel

    def __init__(
        self,
        path: Path,
        database: str | None = None,
        compare: Sequence[str] = (),
        policy: Policy | None = None,
        peers: Peers | None = None,
    ) -> None:
        for name in compare:
            method_class(name)
        self.path, self.database = path, database
        self.policy, self.peers = policy or Policy(), peers or Peers()
        self.peers.own.pid = getpid()
        self.metrics = Metrics(self.peers)

        experiment = self.policy.experiment
        variants = experiment.variants if experiment else ()
        files = {variant.name: variant.file for variant in variants if variant.file}
        methods = [*compare, *(variant.method for variant in variants if variant.method)]
        self.store = open_database(path, database, afresh=self.policy.start_afresh)
        self.served = self.watcher(path, methods, self.store, self.policy, self.peers)
        self.variants = {
            name: WatchedModel(file, (), self.store, self.policy, self.peers) for name, file in files.items()
        }
        self.watched = [self.served, *self.variants.values()]
        self._jobs = JobStore(self.store)
        self.lists = ListRecorder(self.store, self.policy.keep_lists_s, experiment.id if experiment else None)

        self.why_not_ready: str | None = _STARTING
        self.followed_until = now()  # The followed tables' rows up to this time have been recorded.
        self._database_is_up, self._failed_write_time = True, 0.0
        self._write_lock, self._stopping = threading.Lock(), threading.Event()
        self._log_follower = repeating(self._follow_log, _POLL_S, self._stopping)
        self._file_follower = repeating(self._follow_files, _POLL_S, self._stopping)

    @property
    def version(self) -> ModelVersion:
        """Returns the version of the main model file that is in service."""
        return self.served.version

    @property
    def live(self) -> Overlay:  # type: ignore[override]
        """Returns the main model's overlay, against which writes are checked."""
        return self.served.version.model.live

    @property
    def takes_writes(self) -> bool:
        """Says whether the database answers, and recorded each worker's latest write."""
        return self._database_is_up and not any(state.cannot_write for state in self.peers.states)

    @property
    def is_behind(self) -> bool:
        """Says whether another worker has applied a write that this one could fetch and has not."""
        return self.peers.last_write() > self.served.version.last and self._database_is_up

    def start(self) -> None:
        """Opens and warms the models, and returns once they are ready.

        Raises:
            InputError: A model cannot be served, or the database cannot be read.
        """
        try:
            for watched in self.watched:
                if self.policy.start_afresh:
                    watched.start_afresh()
                self._take_up(watched, None)
            if self.policy.experiment:
                self._jobs.save(EXPERIMENT_JOB, self.policy.experiment.model_dump(mode="json"))
        except Unavailable as error:
            raise InputError(f"Cannot read the database {self.store.name}: {error}. Check it.") from None
        except UnknownEventType as error:
            raise InputError(str(error)) from None
        self._settle_memory()
        self.why_not_ready = None
        self._log_follower.start()
        self._file_follower.start()

    def close(self) -> None:
        """Waits for a poll in hand, whose connection would outlive the store, but not for a new model's long fit."""
        self._stopping.set()
        if self._log_follower.is_alive():
            self._log_follower.join(WAIT_S)
        for watched in self.watched:
            watched.close()
        with suppress(Unavailable):
            self.lists.flush()
        self.store.close()

    def choose(self, user: str | None, method: str | None, query: Any = None) -> Choice:
        """Returns the model that answers a user. Naming a method, or no user, keeps a query out of the experiment.

        The request, `query`, matters only to a folder of regions.
        """
        version, side = self.served.version, None
        if self.policy.experiment and user is not None and method is None:
            side = CONTROL
            if variant := self.policy.experiment.assign(user):
                side, method = variant.name, variant.method
                version = self.variants[side].version if variant.file else version
        method = method or version.model.method.name
        if (model := version.models.get(method)) is None:
            raise InputError(
                f"The service has no method {method!r:.80}; --compare adds one. {suggest(method, version.models)}"
            )
        return Choice(model, method, version.id, side)

    def observe(self, choice: Choice, user: str | None, places: Places, first_rank: int = 1) -> dict[str, Any]:
        """Counts an answer, keeps it if measuring is on, and returns the fields that identify it."""
        answer_id = secrets.token_hex(16)
        self.metrics.answers[answer_kind(places)].inc()
        self.lists.add(answer_id, choice.model_id, choice.variant, user, places, first_rank)
        return {"id": answer_id, "model": choice.model_id, "variant": choice.variant}

    def commit(self, events: Sequence[Event]) -> int:
        """Records the events, applies them with any earlier ones of other workers, and counts those that were no retry.

        Raises:
            Unavailable: The events may or may not have been recorded.
        """
        if not self._database_is_up or not self._write_lock.acquire(timeout=WAIT_S):
            raise Unavailable("it does not answer")
        try:
            batch, count = self.store.append(events, self.version.last)
            self.version.apply(batch)
            for watched in self.variants.values():
                watched.version.catch_up(self.store)
        except (UnknownEventType, MissingWrites) as error:
            self._stop_serving(error)
            raise Unavailable(str(error)) from None
        except Unavailable as error:
            log.error("A write failed", extra=fields(cause=error))
            self.peers.own.cannot_write, self._failed_write_time = True, now()
            raise
        else:
            self.peers.own.last_write = self.version.last
            self.peers.own.cannot_write &= not events
            return count
        finally:
            self._write_lock.release()

    def catch_up_with_peers(self) -> None:
        """Applies the writes that other workers have applied, unless the database does not answer."""
        if self.is_behind:
            with suppress(Unavailable):
                self._catch_up()

    def _catch_up(self) -> None:
        with self._write_lock:
            try:
                for watched in reversed(self.watched):  # The main version comes last, as `is_behind` reads it.
                    watched.version.catch_up(self.store)
            except (UnknownEventType, MissingWrites) as error:
                self._stop_serving(error)

    def _stop_serving(self, cause: Exception) -> None:
        """Refuses all queries, since the write that cannot be applied might be an erasure."""
        if not self.why_not_ready:
            log.error("Stopped serving, as a write cannot be applied", extra=fields(cause=cause))
        self.why_not_ready = f"This replica has stopped serving. {cause}"

    def _take_up(self, watched: WatchedModel, serving: ModelVersion | None) -> None:
        """Puts the file's best version into service."""
        earlier, version = watched.refusal, watched.best_version(serving)
        if version is not serving:
            with self._write_lock:
                version.catch_up(self.store)
                watched.version = version
                self.peers.own.last_write = version.last
            details = fields(file=watched.path, id=version.id, methods=list(version.models))
            log.info("Opened the model", extra=details)
        if watched.refusal and watched.refusal is not earlier and self.peers.is_first:
            self.metrics.refused_files.inc()
            details = fields(file=watched.path, cause=watched.refusal.reason)
            log.error("Refused the model file, so the last good one goes on", extra=details)

    def _follow_files(self) -> None:
        """Waits while the database is down, since a new model must learn of the erasures first."""
        for watched in self.watched:
            if self._database_is_up and watched.has_changed():
                try:
                    self._take_up(watched, watched.version)
                except Unavailable:
                    watched.forget_files()
                self._stopping.wait(_POLL_S)  # Requests in flight still hold the old version.
                self._settle_memory()

    def _settle_memory(self) -> None:
        """Frees a replaced model, which has cycles, and hides all that is left from the garbage collector.

        That is mostly the libraries' objects, and walking them would stop every request for a tenth of a second.
        """
        gc.unfreeze()
        gc.collect()
        gc.freeze()

    def _follow_log(self) -> None:
        try:
            self._poll_database()
        except Unavailable as error:
            if self._database_is_up:
                log.error("The database is down: reads go on, writes are refused", extra=fields(cause=error))
            self._database_is_up = False
            return
        if not self._database_is_up:
            log.info("The database is back")
        self._database_is_up = True
        with suppress(Unavailable):  # A full disk fails these, and reads go on all the same.
            self.lists.flush()
            self._probe_writes()

    def _poll_database(self) -> None:
        versions = {watched: (watched.version, watched.version.last) for watched in self.watched}
        last = self.store.last()
        for watched, (version, applied) in versions.items():
            if last < applied and not version.is_stale:  # The database was restored from a backup.
                version.is_stale = True
                watched.forget_files()
        if any(last > applied for _, applied in versions.values()):
            self._catch_up()
        elif self.why_not_ready:  # A newer model has brought the writes that the old one lacked.
            self.why_not_ready = None
        if self.policy.follow:
            self.followed_until = self._jobs.state(FOLLOW_JOB) or self.followed_until

    def _probe_writes(self) -> None:
        """Finds out whether writes work again after a failure, even if none is sent."""
        if self.peers.own.cannot_write and now() > self._failed_write_time + _PROBE_AFTER_S:
            self._failed_write_time = now()
            self._jobs.probe()
            self.peers.own.cannot_write = False
            log.info("The database takes writes again")


def repeating(step: Callable[[], None], interval_s: float, stopping: threading.Event) -> threading.Thread:
    """Returns a thread, not yet started, that runs the step with pauses between until `stopping` is set."""

    def repeat() -> None:
        while not stopping.wait(interval_s):
            try:
                step()
            except Unavailable:
                pass  # The manager's own poll reports it, once.
            except Exception:
                log.exception("A background step failed")

    return threading.Thread(target=repeat, daemon=True)
