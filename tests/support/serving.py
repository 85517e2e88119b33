"""Real servers on loopback, in the test's own process or in their own."""

import runpy
import socket
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import uvicorn

from placewalk.cli.app import main
from placewalk.model.file import model_id
from placewalk.service.app import Settings, make_app
from placewalk.service.jobs.runner import Jobs
from placewalk.service.policy import Policy
from placewalk.service.regional import manager_for

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "service.py"))
running = BENCHMARK["running"]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


@contextmanager
def serving(path, database=None, compare=(), *, warm=True, policy=None, **settings):
    """Yields an HTTP client, with the service's `manager` as an attribute. `policy` is a dict of options."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        closing(manager_for(path, database, compare, Policy(**policy or {}))) as manager,
        closing(Jobs(manager, interval_s=0.1)) as jobs,
    ):
        if warm:
            manager.start()
            jobs.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(
            uvicorn.Config(make_app(manager, Settings(**settings)), log_config=None, access_log=False)
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False) as client:
                client.manager = manager
                yield client
        finally:
            server.should_exit = True
            thread.join()


def take_up(client, change_the_file):
    """Returns once the service serves what is in its file after the change."""
    change_the_file()
    manager = client.manager
    eventually(lambda: manager.version.id == model_id(manager.path) or manager.served.refusal)
    assert manager.served.refusal is None


def command(*arguments):
    """Runs the command line in this process, and returns its exit status."""
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, arguments)))
    return ending.value.code


def metric(client, name):
    lines = (line.rpartition(" ") for line in client.get("/metrics").text.splitlines())
    return next(float(value) for key, _, value in lines if key == f"placewalk_{name}")


def listed(client, **query):
    response = client.get("/v1/recommendations", params=query).raise_for_status()
    return [place["venue"] for place in response.json()["places"]]


def visits(client, user):
    found = client.get("/v1/map/visits", params={"user": user}).json()["visits"]
    return {visit["venue"]: visit["checkins"] for visit in found}


class Relay:
    """Passes connections on to a port, unless it is cut."""

    def __init__(self, host, port):
        self._target, self._open, self._is_cut = (host, port), [], False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._is_cut = True
        while self._open:
            _hang_up(self._open.pop())

    def mend(self):
        self._is_cut = False

    def close(self):
        _hang_up(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if self._is_cut:
                    _hang_up(near)
                    continue
                self._open += [near, far := socket.create_connection(self._target)]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=_pump, args=ends, daemon=True).start()


def _pump(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)


def _hang_up(connection):
    with suppress(OSError), connection:
        connection.shutdown(socket.SHUT_RDWR)
