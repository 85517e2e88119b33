"""Several workers with their background jobs, as real processes on PostgreSQL, killed in the middle of their work."""

import json
import os
import signal
from contextlib import closing, suppress

import httpx
import psutil
import pytest

from placewalk.model.file import model_id

from support.app_tables import AppTables
from support.serving import eventually, listed, metric, running, visits

pytestmark = pytest.mark.slow


def logged(service, message):
    lines = (json.loads(line) for line in service.log_text().splitlines() if line.endswith("}"))
    return [line for line in lines if line["message"].startswith(message)]


def workers_of(service):
    children = psutil.Process(service.process.pid).children()
    return [child for child in children if "--multiprocessing-fork" in child.cmdline()]


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_workers_show_each_write_at_once_and_a_dead_one_is_replaced(path, postgres_url):
    def write_and_read(users):
        for user in users:
            client.post("/v1/checkins", json={"user": user, "venue": "a"}).raise_for_status()
            assert listed(client, user=user, visited="only") == ["a"]

    with running(path, "--workers", "2", "--database", postgres_url) as service:
        client = service.client
        client.headers["Connection"] = "close"  # So each request goes to a worker that is chosen afresh.
        workers = workers_of(service)
        write_and_read(f"u{number}" for number in range(30))
        assert all(worker.net_connections() for worker in workers)
        assert metric(client, 'answers_total{kind="ranked"}') + metric(client, 'answers_total{kind="fallback"}') == 30

        workers[0].kill()
        eventually(lambda: logged(service, "A worker died"))
        write_and_read(f"v{number}" for number in range(10))
        eventually(lambda: metric(client, "workers") == 2)
        assert all(visits(client, f"u{number}") == {"a": 1} for number in range(30))
        assert client.get("/v1/quality").json()["answers"] == 40

        workers = workers_of(service)
        service.process.kill()
        eventually(lambda: not any(map(is_running, workers)))


def test_kills_while_following_and_refitting_lose_and_double_nothing(postgres_url, tmp_path):
    def write(client):
        """Adds one check-in to the app's table, and sends another until it is acknowledged."""
        nonlocal count
        count += 1
        app.check_in("zoe", "a")
        eventually(lambda: is_acknowledged(client))

    def is_acknowledged(client):
        with suppress(httpx.TransportError):
            return client.post("/v1/checkins", json={"user": "yan", "venue": "b", "id": count}).is_success

    def assert_all_count_once(client):
        eventually(lambda: visits(client, "zoe").get("a", 0) >= count)
        assert (visits(client, "zoe"), visits(client, "yan")) == ({"a": count}, {"b": count})

    count = 0
    with closing(AppTables(postgres_url, tmp_path / "app.placewalk")) as app:
        options = ("--database", postgres_url, "--follow", f"{postgres_url}#checkins", "--refit-every", "1s")
        with running(app.model, *options, "--measure", "1h") as service:
            write(service.client)
            eventually(lambda: logged(service, "Refitting"))
            os.kill(logged(service, "Refitting")[0]["pid"], signal.SIGKILL)
            write(service.client)
            eventually(lambda: len(logged(service, "Refitting")) > 1)
            assert metric(service.client, 'refits_total{result="failed"}') == 1
            write(service.client)
            service.kill()
        app.run("UPDATE placewalk_jobs SET expires = 0")  # The dead service's leases would run out in ten seconds.
        with running(app.model, *options) as service:
            first = model_id(app.model)
            write(service.client)
            assert_all_count_once(service.client)
            eventually(lambda: service.client.get("/v1/model").json()["id"] != first)
            write(service.client)
            assert_all_count_once(service.client)
            eventually(lambda: len(logged(service, "Refitting")) > 1)
            children = psutil.Process(service.process.pid).children()
            service.process.terminate()
            assert service.process.wait(60) == 0
            eventually(lambda: not any(map(is_running, children)))
    assert sorted(file.name for file in tmp_path.iterdir()) == ["app.placewalk", "app.placewalk.last-good"]
