"""Real servers on loopback, in the test's own process."""

import socket
import threading
import time
from contextlib import closing, contextmanager, suppress

import httpx
import uvicorn

from placewalk.service.app import Settings, make_app
from placewalk.service.manager import ModelManager


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


@contextmanager
def serving(path, database=None, compare=(), *, warm=True, **settings):
    """Yields an HTTP client, with the service's `manager` as an attribute."""
    with socket.create_server(("127.0.0.1", 0)) as listener, closing(ModelManager(path, database, compare)) as manager:
        if warm:
            manager.start()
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
