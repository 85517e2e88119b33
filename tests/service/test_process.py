"""Starting, stopping and being killed."""

import json
import threading
import time

import pytest

from placewalk.service.manager import ModelManager

from support.serving import BENCHMARK, running

FILES_AT_REST = ["village.placewalk", "village.placewalk.last-good", "village.placewalk.sqlite"]


@pytest.mark.slow
def test_kill_9_loses_and_doubles_nothing(path, database):
    outcome = BENCHMARK["survive_kills"](path, "a", 1, "--database", database)
    assert outcome.pop("acknowledged") > 30
    assert outcome == {"lost": 0, "doubled": 0, "torn": 0}


@pytest.mark.slow
def test_it_logs_json_without_positions_and_stops_cleanly(path):
    with running(path, "--log-reads") as service:
        service.client.get("/v1/recommendations?lat=12.3456&lon=0").raise_for_status()
        service.process.terminate()
        assert service.process.wait(30) == 0
        log = service.log_text()
    messages = [json.loads(line)["message"] for line in log.splitlines() if "Compiling" not in line]
    assert messages == ["Warming up", "Opened the model", "Ready", "Answered", "Stopped"]
    assert "12.3456" not in log
    assert sorted(file.name for file in path.parent.iterdir()) == FILES_AT_REST


def test_stopping_during_a_poll_leaves_the_database_in_one_file(path):
    manager, polling, finished = ModelManager(path), threading.Event(), threading.Event()
    last = manager.store.last

    def slow_poll():
        polling.set()
        time.sleep(0.3)
        number = last()
        finished.set()
        return number

    manager.store.last = slow_poll
    manager.start()
    assert polling.wait(30)
    manager.close()
    assert finished.wait(30)
    assert sorted(file.name for file in path.parent.iterdir()) == FILES_AT_REST
