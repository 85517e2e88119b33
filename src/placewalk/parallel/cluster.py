"""A pool on Dask. What the jobs share travels once to each worker, and no shared disk is assumed."""

import logging
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from uuid import uuid4

import cloudpickle
from distributed import Client, Future, KilledWorker, SchedulerPlugin, WorkerPlugin, get_worker
from distributed.comm import CommClosedError

import placewalk
from placewalk.errors import InputError

log = logging.getLogger("placewalk")

_PATIENCE_S = 4
_SAME_INSTALL = "Install the same placewalk on the scheduler and every worker."
_unpacking = threading.Lock()


class _Broadcast(WorkerPlugin):
    """Carries what the jobs share. Unlike scattered data, a plugin outlives a worker and reaches later ones."""

    def __init__(self, shared: Any) -> None:
        self.version = placewalk.__version__
        self.packed: bytes | None = cloudpickle.dumps(shared, protocol=5)

    def unpacked(self) -> Any:
        """Returns the shared value. A job unpickles it, since `setup` would stop the worker's heartbeat."""
        if self.version != placewalk.__version__:
            raise InputError(f"A worker has placewalk {placewalk.__version__}, not {self.version}. {_SAME_INSTALL}")
        with _unpacking:
            if self.packed is not None:
                self.shared, self.packed = pickle.loads(self.packed), None
        return self.shared


class _Cleanup(SchedulerPlugin):
    """Takes the shared value, which is personal data, off the cluster if its client dies."""

    def __init__(self, name: str, owner: str) -> None:
        self.name, self.owner = name, owner

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.owner:
            scheduler.remove_plugin(self.name)
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


@contextmanager
def cluster_pool(cluster: Any, shared: Any, large_jobs: bool) -> Iterator[Callable[[Callable, Iterable], Iterator]]:
    """Sends `shared` to the cluster's workers, yields a `Pool` that runs jobs there, and then removes it."""
    name = f"placewalk-{uuid4().hex}"
    with _connected(cluster) as client:
        try:
            with _worded(client):
                client.register_plugin(_Cleanup(name, client.id), name)
                client.register_plugin(_Broadcast(shared), name)
            yield partial(_in_order, client, name, large_jobs)
        finally:
            if client.status == "running":
                for unregister in (client.unregister_worker_plugin, client.unregister_scheduler_plugin):
                    with suppress(OSError, ValueError):  # the scheduler has gone, or never had it
                        unregister(name)


@contextmanager
def _connected(cluster: Any) -> Iterator[Client]:
    """Yields a connected client. A caller's own client is left open."""
    if isinstance(cluster, Client):
        if cluster.status != "running":
            raise InputError("The Dask client is closed. Give one that is connected, or a scheduler's address.")
        yield cluster
        return
    if not isinstance(cluster, str) or not cluster.strip():
        raise InputError(f"A cluster is an address such as tcp://HOST:8786 or a Dask Client, not {cluster!r:.80}.")
    try:
        client = Client(cluster, timeout=_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError):
        raise InputError(
            f"No Dask scheduler answers at {cluster!r:.80}. Give the address that `dask scheduler` printed,"
            " such as tcp://HOST:8786."
        ) from None
    with client:
        yield client


def _in_order(client: Client, name: str, large_jobs: bool, work: Callable, jobs: Iterable) -> Iterator:
    """The scheduler repeats a job whose worker died, and each result is taken once, so none is lost or doubled."""
    running: deque[Future] = deque()
    room = 0
    try:
        for job in jobs:
            with _worded(client):
                # Pickled here, since Dask would search the job for tasks and rebuild its containers.
                running.append(client.submit(_run, name, cloudpickle.dumps((work, job)), pure=False))
                if len(running) > room:
                    threads = client.nthreads()  # Workers come and go.
                    room = len(threads) if large_jobs else 4 * max(sum(threads.values()), 1)
            while len(running) > room:
                yield _result(client, running.popleft())
        while running:
            yield _result(client, running.popleft())
    finally:
        for future in running:
            future.release()


def _run(name: str, task: bytes) -> Any:
    """Bad input is handed back, not raised: the worker would log it, with the ids that it names."""
    broadcast: Any = get_worker().plugins[name]
    try:
        shared = broadcast.unpacked()
        work, job = pickle.loads(task)
        return work(shared, job)
    except InputError as error:
        return error


def _result(client: Client, future: Future) -> Any:
    has_warned = False
    with _worded(client):
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=_PATIENCE_S)
            if not future.done() and not has_warned and not client.nthreads():
                log.warning("The cluster has no workers. Waiting for one: start it with `dask worker ADDRESS`.")
                has_warned = True
        result = future.result()
    if isinstance(result, InputError):
        raise result
    return result


@contextmanager
def _worded(client: Client) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(f"The cluster cannot import what the work needs ({error}). {_SAME_INSTALL}") from None
    except KilledWorker:
        raise InputError("Every worker that tried one of the jobs died. Give the workers more memory.") from None
    except Exception as error:
        # A client that has lost its scheduler raises one error or another, by how long it has tried to reconnect.
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise InputError("The Dask scheduler went away or was restarted. Start it, and run this again.") from None
