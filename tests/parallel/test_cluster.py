"""A real scheduler and workers, each its own process, on loopback."""

import json
import os
import runpy
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl
import pytest
from distributed import Client
from polars.testing import assert_frame_equal

import placewalk
from placewalk import InputError
from placewalk.cli.app import main
from placewalk.methods.blend.method import Blend
from placewalk.parallel.pool import pool_sharing

from support.batches import queries_of, with_live_writes
from support.world import simulated_world

pytestmark = pytest.mark.slow

K = 400  # makes parts of 50 queries
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}  # or the scheduler calls a dead worker for 30 s


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def start(self, workers):
        note = self.folder / "scheduler.json"
        self.scheduler = self._dask("scheduler", "--port", "0", "--scheduler-file", note)
        wait_until(lambda: note.exists() and note.read_text().endswith("}"))
        self.address = json.loads(note.read_text())["address"]
        self.client = self.enter_context(Client(self.address, set_as_default=False))
        self.workers = [self.add_worker() for _ in range(workers)]
        wait_until(lambda: len(self.client.nthreads()) == workers)
        return self

    def add_worker(self):
        return self._dask("worker", self.address, "--no-nanny", "--nthreads", "1", "--local-directory", self.folder)

    def holds_nothing(self):
        held = self.client.run(lambda dask_worker: [*dask_worker.plugins, *dask_worker.data])
        held[""] = self.client.run_on_scheduler(lambda dask_scheduler: [*dask_scheduler.worker_plugins])
        return not any(name.startswith(("placewalk", "_run")) for names in held.values() for name in names)

    def _dask(self, *arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
        process = self.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, env=os.environ | IMPATIENT))
        self.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster.start(workers=2)


@pytest.fixture(scope="module")
def model(city):
    return with_live_writes(placewalk.fit(city, "tlorw"))


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(map(str, arguments)))
    return stopped.value.code


def test_the_lists_are_the_local_ones_with_live_writes(cluster, model, city):
    queries = queries_of(city, 300)
    expected = model.recommend_many(queries, k=K, reasons=True)
    found = model.recommend_many(queries, k=K, reasons=True, cluster=cluster.client)
    assert_frame_equal(found, expected, check_exact=True)
    wait_until(cluster.holds_nothing)


def test_the_command_writes_the_same_file(cluster, city, tmp_path):
    placewalk.fit(city, "nearby").save(tmp_path / "model")
    queries_of(city, 120).write_csv(tmp_path / "q.csv")
    command = ("recommend", tmp_path / "model", "--queries", tmp_path / "q.csv", "-k", K, "--out")
    assert run(*command, tmp_path / "here.csv") == 0
    assert run(*command, tmp_path / "there.csv", "--cluster", cluster.address) == 0
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()


def test_a_bad_query_is_named_by_its_row(cluster, model, tmp_path):
    with pytest.raises(InputError, match=r"Query 70 \(counting"):
        model.recommend_to_file({"at": [None] * 70 + ["nowhere"]}, tmp_path / "a.csv", k=K, cluster=cluster.client)
    assert not list(tmp_path.iterdir())
    wait_until(cluster.holds_nothing)


def test_what_is_shared_is_unpacked_once_a_worker(cluster):
    def count(seen, job):
        time.sleep(0.02)
        seen.append(job)
        return os.getpid(), len(seen)

    with pool_sharing([], cluster.address, 1) as pool:
        counts = list(pool(count, range(40)))
    assert {pid for pid, seen in counts} == {worker.pid for worker in cluster.workers}
    assert sum(seen == 1 for pid, seen in counts) == 2


def test_a_client_that_dies_leaves_nothing_behind(cluster):
    script = (
        "import os, sys; from placewalk.parallel.pool import pool_sharing\n"
        "with pool_sharing(2, sys.argv[1], 1) as pool: os._exit(next(pool(pow, [3])))"
    )
    assert subprocess.run([sys.executable, "-c", script, cluster.address]).returncode == 8
    wait_until(cluster.holds_nothing)


def own_method():
    """No worker can import it, like one in a user's script."""

    class Own(placewalk.Method):
        def score_query(self, state, query):
            return query.venues % 7

    return Own()


def test_an_evaluation_with_a_sweep_gives_the_same_figures(cluster, city):
    methods = [{"method": "tlorw", "sweep": {"restart": [0.1, 0.5]}}, own_method()]
    settings = {"protocol": "holdout", "folds": 2, "baselines": False}
    here, there = (placewalk.evaluate(city, methods, cluster=where, **settings) for where in (None, cluster.address))
    assert not there.failures
    assert_frame_equal(there.figures, here.figures)


def test_killing_workers_loses_and_doubles_nothing(cluster, model, city, tmp_path):
    """One dies early. The other dies later, and a worker that was not there at the start finishes the batch."""
    queries, out = queries_of(city, 2000), tmp_path / "a.parquet"

    @contextmanager
    def progress(label, total):
        steps = iter(range(total))

        def advance(count):
            if (step := next(steps)) in (5, 20):
                cluster.workers.pop(0).kill()
            if step == 20:
                cluster.workers.append(cluster.add_worker())

        yield advance

    model.recommend_to_file(queries, out, k=K, cluster=cluster.address, progress=progress)
    assert list(cluster.client.run(os.getpid).values()) == [cluster.workers[0].pid]
    assert_frame_equal(pl.read_parquet(out), model.recommend_many(queries, k=K), check_exact=True)


def test_losing_the_scheduler_is_one_message_and_no_file(model, city, tmp_path):
    (out := tmp_path / "out").mkdir()
    with Cluster(tmp_path) as cluster:
        cluster.start(workers=0).client.close()
        (killer := threading.Timer(2, cluster.scheduler.kill)).start()
        with pytest.raises(InputError, match="Dask scheduler"):
            model.recommend_to_file(queries_of(city, 100), out / "a.csv", cluster=cluster.address)
        killer.join()
    assert not list(out.iterdir())


def test_a_scheduler_that_went_away_long_before_the_first_job_gives_the_same_message(tmp_path):
    """A fit of regions reads and sorts its check-ins in that time, and the client gives up reconnecting."""
    with Cluster(tmp_path) as cluster:
        client = cluster.start(workers=0).client
        with pool_sharing(2, client, 1) as pool:
            cluster.scheduler.kill()
            client.close()
            with pytest.raises(InputError, match="scheduler went away"):
                next(pool(pow, [3]))


def test_an_address_where_no_scheduler_listens(model):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers at"):
            model.recommend_many({"user": ["u0001"]}, cluster=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


@pytest.mark.parametrize("cluster", ["", 8786, "pigeon://127.0.0.1", "tcp://127.0.0.1:port"])
def test_what_is_no_address(model, cluster):
    with pytest.raises(InputError, match="tcp://HOST:8786"):
        model.recommend_many({"user": ["u0001"]}, cluster=cluster)


def test_regions_outlive_a_killed_worker_and_are_as_accurate_as_one_fit(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "regions.py"))
    tables, queries = benchmark["split"](placewalk.load(*simulated_world(users=400)), 2000)
    options, killed = {"method": Blend(lessons=0), "most_checkins": 12_000}, []
    with Cluster(tmp_path) as cluster:
        progress = benchmark["killing_a_worker"](cluster.start(workers=2).client, killed)
        there = placewalk.fit_regions(
            *tables, out=tmp_path / "a", cluster=cluster.address, progress=progress, **options
        )
        assert [worker.wait() for worker in cluster.workers if worker.pid in killed] == [-9]
        wait_until(cluster.holds_nothing)
    here = placewalk.fit_regions(*tables, out=tmp_path / "b", **options)
    one = placewalk.fit(placewalk.load(*tables), options["method"])
    of_cluster, of_machine, of_one = (benchmark["gains"](model, queries) for model in (there, here, one))
    assert len(there.regions()) == 3
    assert of_cluster.tolist() == of_machine.tolist()
    assert of_cluster.mean() > 0.98 * of_one.mean() > 0.05
