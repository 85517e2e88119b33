"""Several worker processes on one port: what they share, and the supervisor that keeps them running."""

import copy
import ctypes
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from tempfile import TemporaryDirectory
from time import monotonic

from placewalk.errors import InputError
from placewalk.service import limits

log = logging.getLogger("placewalk.service")

# A forked child would inherit locks that the threads of polars and numba hold.
PROCESSES = multiprocessing.get_context("spawn")
_POLL_S = 0.1
_RETRY_S = 5.0


class WorkerState(ctypes.Structure):
    """Lies in shared memory. Only its own worker writes it while that lives, so it needs no lock."""

    _fields_ = (
        ("pid", ctypes.c_int64),
        ("last_write", ctypes.c_int64),
        ("is_listening", ctypes.c_bool),
        ("cannot_write", ctypes.c_bool),
    )


class Peers:
    """Gives a worker its view of all the workers of its service. A lone process is a service of one."""

    def __init__(self, count: int = 1, folder: str | None = None) -> None:
        self.states = PROCESSES.RawArray(WorkerState, count)
        self.number = 0
        self.folder = folder  # It holds the workers' metrics, if there are several.

    @property
    def own(self) -> WorkerState:
        """Returns this worker's state."""
        return self.states[self.number]

    @property
    def is_first(self) -> bool:
        """Says whether this is the worker that does what only one should, such as the background jobs."""
        return self.number == 0

    def last_write(self) -> int:
        """Returns the number of the last write that any worker has applied."""
        return max(state.last_write for state in self.states)

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Keeps the other workers out of this block. The system releases the lock if its holder is killed."""
        if self.folder is None:
            yield
            return
        import fcntl  # Windows lacks it, and can run only a lone process.

        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


Serve = Callable[[Peers, bool], None]  # The flag says that no other worker has listened yet.


def supervise(count: int, serve: Serve, when_ready: Callable[[], object]) -> None:
    """Runs `serve` in `count` processes, and replaces any that dies, until SIGINT or SIGTERM.

    Raises:
        InputError: The first worker could not start.
    """
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with TemporaryDirectory(prefix="placewalk-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder  # The workers' metrics library reads it when imported.
        peers = Peers(count, folder)
        workers = [_Worker(peers, number, serve) for number in range(count)]
        try:
            workers[0].start_first(stopping)
            is_announced = False
            while not stopping.wait(_POLL_S):
                for worker in workers:
                    worker.keep_running()
                if not is_announced and all(state.is_listening for state in peers.states):
                    is_announced = True
                    when_ready()
        finally:
            stop_processes([worker.process for worker in workers if worker.process])


def stop_processes(processes: list[BaseProcess]) -> None:
    """Lets the processes finish what they have in hand, and kills any that takes too long."""
    for process in processes:
        process.terminate()
    deadline = monotonic() + 2 * limits.WRITE_WAIT_S
    for process in processes:
        process.join(max(deadline - monotonic(), 0))
        process.kill()
        process.join()


def cause_of_exit(process: BaseProcess, errors: Connection) -> str:
    """Returns the message that a dead process sent as its last act, or else its status. It closes the pipe."""
    with errors:
        try:
            return errors.recv()
        except EOFError:
            return f"The process ended with the status {process.exitcode}."


def stop_with_parent() -> None:
    """Makes this child process receive SIGTERM when its parent dies, even by SIGKILL."""

    def watch(parent: BaseProcess) -> None:
        wait([parent.sentinel])
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, args=(multiprocessing.parent_process(),), daemon=True).start()


class _Worker:
    """Is the supervisor's handle on one place among the workers."""

    def __init__(self, peers: Peers, number: int, serve: Serve) -> None:
        self._peers, self._serve = copy.copy(peers), serve
        self._peers.number = number
        self._not_before = 0.0
        self.process: BaseProcess | None = None

    def start_first(self, stopping: threading.Event) -> None:
        """Waits until the worker is warm, so that kernels compile once and a bad setting is reported once."""
        process = self._start(is_first=True)
        while not self._peers.own.is_listening and not stopping.wait(_POLL_S):
            if not process.is_alive():
                raise InputError(cause_of_exit(process, self._errors))

    def keep_running(self) -> None:
        """Starts the process if it is not running. One that died before it was warm is retried after a pause."""
        state = self._peers.own
        if self.process and not self.process.is_alive():
            fields = {"worker": self._peers.number, "cause": cause_of_exit(self.process, self._errors)}
            log.error("A worker died, and will be replaced", extra={"fields": fields})
            self._not_before = monotonic() + (0 if state.is_listening else _RETRY_S)
            self.process, state.is_listening, state.cannot_write = None, False, False
        if not self.process and monotonic() >= self._not_before:
            self._start(is_first=False)

    def _start(self, is_first: bool) -> BaseProcess:
        self._errors, sender = PROCESSES.Pipe(duplex=False)
        self.process = PROCESSES.Process(target=_work, args=(self._serve, self._peers, is_first, sender))
        with sender:
            self.process.start()
        return self.process


def _work(serve: Serve, peers: Peers, is_first: bool, errors: Connection) -> None:
    stop_with_parent()
    try:
        serve(peers, is_first)
    except InputError as error:
        errors.send(str(error))
