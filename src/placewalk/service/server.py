"""Running the service, in one process or several, until it is told to stop."""

import gc
import logging
import signal
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import uvicorn

from placewalk.errors import InputError
from placewalk.service import limits
from placewalk.service.app import Settings, make_app
from placewalk.service.jobs.runner import Jobs
from placewalk.service.manager import ModelManager
from placewalk.service.middleware import is_loopback
from placewalk.service.policy import Policy
from placewalk.service.regional import manager_for
from placewalk.service.telemetry import fields, log_json_lines
from placewalk.service.workers import Peers, supervise

log = logging.getLogger("placewalk.service")

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's 700 would search a large answer's objects again and again.


@dataclass(frozen=True)
class Service:
    """Holds everything that `placewalk serve` was told, which is all that a worker process needs."""

    path: Path
    host: str
    port: int
    database: str | None = field(repr=False)  # A URL may hold a password.
    compare: Sequence[str]
    policy: Policy
    settings: Settings

    @property
    def url(self) -> str:
        """Returns the address of the map."""
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def run(service: Service, workers: int = 1, when_ready: Callable[[str], object] = lambda url: None) -> None:
    """Serves until SIGINT or SIGTERM, then finishes the requests in hand and returns.

    Raises:
        InputError: The service cannot start.
    """
    if not service.settings.api_key and not is_loopback(service.host):
        raise InputError(
            f"On {service.host!r} other machines could read anyone's history."
            " Set PLACEWALK_API_KEY to a long random secret."
        )

    def announce() -> None:
        log.info("Ready", extra=fields(url=service.url))
        when_ready(service.url)

    with _bound(service) as listener:
        service = replace(service, port=listener.getsockname()[1])
        if workers == 1:
            _serve(service, Peers(), listener, announce)
        else:
            # Each worker listens on a socket of its own, and the system shares out the connections. This one only
            # holds the port. It was bound without sharing, so that a second service on the port is an error.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            log_json_lines()
            supervise(workers, partial(_serve_as_worker, service), announce)
    log.info("Stopped")


def _serve_as_worker(service: Service, peers: Peers, is_first: bool) -> None:
    """Runs one of several workers. All but the first take no connection until they are warm."""
    if not is_first:
        service = replace(service, policy=replace(service.policy, start_afresh=False))
    with _bound(service, is_shared=True) as listener:
        _serve(service, peers, listener, lambda: None, answers_while_warming=is_first)


def _serve(
    service: Service,
    peers: Peers,
    listener: socket.socket,
    when_ready: Callable[[], None],
    answers_while_warming: bool = True,
) -> None:
    """Runs this process's server, model manager and background jobs."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    manager = manager_for(service.path, service.database, service.compare, service.policy, peers)
    with ExitStack() as handlers, closing(manager), closing(Jobs(manager)) as jobs:
        server = uvicorn.Server(_config(service, manager))
        failures: list[Exception] = []
        may_listen = threading.Event()

        def stop(*_: object) -> None:
            server.should_exit = True
            may_listen.set()

        def warm_up() -> None:
            try:
                manager.start()
                jobs.start()
                listener.listen(limits.CONNECTIONS)
            except Exception as error:
                failures.append(error)
                stop()
            else:
                may_listen.set()
                peers.own.is_listening = True
                when_ready()

        log_json_lines()
        log.info("Warming up", extra=fields(url=service.url, database=manager.store.name))
        # A query lets go of the interpreter in every kernel, and by default waits 5 ms for it when a write has it.
        sys.setswitchinterval(0.0003)
        for number in (signal.SIGINT, signal.SIGTERM):
            handlers.callback(signal.signal, number, signal.signal(number, stop))
        threading.Thread(target=warm_up, daemon=True).start()
        if answers_while_warming:
            listener.listen(limits.CONNECTIONS)
        else:
            may_listen.wait()
        if not server.should_exit:
            server.run([listener])
    if failures:
        raise failures[0]


def _config(service: Service, manager: ModelManager) -> uvicorn.Config:
    return uvicorn.Config(
        make_app(manager, service.settings),
        log_config=None,
        access_log=False,  # It would hold positions.
        server_header=False,
        proxy_headers=False,
        ws="none",
        limit_concurrency=limits.CONNECTIONS,
        timeout_graceful_shutdown=int(limits.WRITE_WAIT_S) + 1,
    )


def _bound(service: Service, is_shared: bool = False) -> socket.socket:
    """Returns a socket that holds the service's port, but is not listening yet."""
    bound = socket.socket(socket.AF_INET6 if ":" in service.host else socket.AF_INET)
    try:
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # A restart need not wait for old connections.
        if is_shared:
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        bound.bind((service.host, service.port))
    except OSError as error:
        bound.close()
        raise InputError(
            f"Cannot listen on {service.host}:{service.port}: {error.strerror}. Choose another --port or --host."
        ) from None
    return bound
