"""Running the service until it is told to stop."""

import logging
import signal
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import uvicorn

from placewalk.errors import InputError
from placewalk.service import limits
from placewalk.service.app import Settings, make_app
from placewalk.service.manager import ModelManager
from placewalk.service.middleware import is_loopback
from placewalk.service.telemetry import log_json_lines

log = logging.getLogger("placewalk.service")


def run(
    path: Path,
    host: str,
    port: int,
    database: str | None,
    compare: Sequence[str],
    settings: Settings,
    when_ready: Callable[[str], object] = lambda url: None,
) -> None:
    """Answers the probes while it warms up. On SIGINT or SIGTERM it finishes the requests in hand, and returns."""
    if not settings.api_key and not is_loopback(host):
        raise InputError(
            f"On {host!r} other machines could read anyone's history. Set PLACEWALK_API_KEY to a long random secret."
        )
    with _listen(host, port) as listener, closing(ModelManager(path, database, compare)) as manager:
        config = uvicorn.Config(
            make_app(manager, settings),
            log_config=None,
            access_log=False,  # it would hold positions
            server_header=False,
            proxy_headers=False,
            ws="none",
            limit_concurrency=limits.CONNECTIONS,
            timeout_graceful_shutdown=int(limits.WRITE_WAIT_S) + 1,
        )
        server, failures = uvicorn.Server(config), []
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"

        def stop(*_: object) -> None:
            server.should_exit = True

        def warm_up() -> None:
            try:
                manager.start()
            except Exception as error:
                failures.append(error)
                stop()
            else:
                log.info("Ready", extra={"fields": {"url": url}})
                when_ready(url)

        log_json_lines()
        log.info("Warming up", extra={"fields": {"url": url, "database": manager.store.name}})
        # A query lets go of the interpreter in every kernel, and by default waits 5 ms for it when a write has it.
        sys.setswitchinterval(0.0003)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        threading.Thread(target=warm_up, daemon=True).start()
        server.run([listener])
    if failures:
        raise failures[0]
    log.info("Stopped")


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None
