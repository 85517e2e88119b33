"""Refitting on a schedule, in another process."""

import logging
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path

from placewalk.errors import InputError
from placewalk.live.events import now
from placewalk.service.following.tables import without_cells
from placewalk.service.manager import ModelManager
from placewalk.service.policy import Policy
from placewalk.service.refitting import refit_file
from placewalk.service.telemetry import fields, log_json_lines
from placewalk.service.workers import PROCESSES, cause_of_exit, stop_processes, stop_with_parent
from placewalk.storage.jobs import JobStore

log = logging.getLogger("placewalk.service")

_RETRY_S = 15 * 60.0
_POLL_S = 0.2


class ScheduledRefit:
    """Refits the model file whenever it has grown old.

    The file's age survives restarts, and replicas that share the file see each other's refits in it.
    """

    def __init__(self, manager: ModelManager, every_s: float, stopping: threading.Event) -> None:
        self._manager, self._every_s, self._stopping = manager, every_s, stopping
        self._jobs = JobStore(manager.store)
        self._not_before = 0.0

    def step(self) -> None:
        """Runs a refit to its end, if one is due and no other replica is running one."""
        if not self._is_due():
            return
        with self._jobs.lease("refit") as lost:
            if lost is not None and self._is_due():
                self._refit(lost)

    def _is_due(self) -> bool:
        path = self._manager.path
        return now() >= self._not_before and path.exists() and now() - path.stat().st_mtime >= self._every_s

    def _refit(self, lost: threading.Event) -> None:
        manager, started = self._manager, now()
        errors, sender = PROCESSES.Pipe(duplex=False)
        process = PROCESSES.Process(target=_refit, args=(manager.path, manager.database, manager.policy, sender))
        with sender:
            process.start()
        log.info("Refitting", extra=fields(pid=process.pid))
        while process.is_alive() and not lost.is_set() and not self._stopping.is_set():
            process.join(_POLL_S)
        stop_processes([process])
        cause = cause_of_exit(process, errors)
        if process.exitcode == 0:
            manager.metrics.refits["done"].inc()
            log.info("Refitted", extra=fields(seconds=round(now() - started, 1)))
        elif not self._stopping.is_set():
            self._not_before = now() + min(self._every_s, _RETRY_S)
            manager.metrics.refits["failed"].inc()
            log.error("The refit failed, and will be tried again", extra=fields(cause=cause))


def _refit(path: Path, database: str | None, policy: Policy, errors: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the service too, which then stops this process.
    stop_with_parent()
    log_json_lines()
    os.nice(19)  # The refit gets only the processor time that answering leaves.
    try:
        refit_file(path, path, database, policy=policy, compare_weights=True)
    except InputError as error:
        errors.send(without_cells(error))
        sys.exit(2)
