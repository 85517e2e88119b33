"""The service from outside: throughput, write rate, memory and kill -9. It starts its own servers, on loopback.

    python benchmarks/service.py DATA/gowalla-nyc [--postgres URL] [--kills 20] [--soak 600] [--workers 2]

Needs wrk. The PostgreSQL database must be an empty one made for the purpose: the writes stay in it.
"""

import argparse
import json
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any, NamedTuple
from urllib.parse import urlencode

import httpx
import psutil

import placewalk

_JSON = {"Content-Type": "application/json"}
_EACH_LINE = """
local paths, i = {{}}, 0
for line in io.lines("{}") do paths[#paths + 1] = line end
request = function() i = i % #paths + 1; return wrk.format("GET", paths[i]) end
"""


class Running(NamedTuple):
    process: subprocess.Popen
    client: httpx.Client
    log: IO[bytes]

    def log_text(self) -> str:
        return os.pread(self.log.fileno(), 1 << 24, 0).decode()

    def kill(self) -> None:
        """Kills the service with its workers and any refit, as a power cut would."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def megabytes(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 1e6


Load = tuple[Running, list[str]]  # a service, and the paths to ask it for


@contextmanager
def running(model: Path, *options: str) -> Iterator[Running]:
    command = [sys.executable, "-c", "from placewalk.cli.app import main; main()", "serve", str(model), "--port", "0"]
    plain = {name: value for name, value in os.environ.items() if not name.startswith("PLACEWALK_")}
    with (
        TemporaryFile() as log,
        TemporaryDirectory() as scratch,  # A killed service cannot remove its own temporary files.
        httpx.Client(timeout=60, trust_env=False) as client,
        subprocess.Popen(
            [*command, *options], stderr=log, env=plain | {"TMPDIR": scratch}, start_new_session=True
        ) as process,
    ):
        service, deadline = Running(process, client, log), time.monotonic() + 600
        try:
            while not (ready := re.search(r'^.*"Ready".*\n', service.log_text(), re.MULTILINE)):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The service did not start:\n{service.log_text()}")
                time.sleep(0.05)
            client.base_url = json.loads(ready[0])["url"]
            yield service
        finally:
            service.kill()


def survive_kills(model: Path, venue: str, kills: int, *options: str) -> dict[str, int]:
    """Writers send batches of five until the kill, and send an unanswered one again after the restart."""
    outcome = dict.fromkeys(("acknowledged", "lost", "doubled", "torn"), 0)
    acknowledged = dict.fromkeys(("writer-1", "writer-2", "writer-3"), 0)

    def send_next(client: httpx.Client, user: str) -> None:
        batch = [{"user": user, "venue": venue, "id": acknowledged[user] + i} for i in range(5)]
        client.post("/v1/checkins", json=batch).raise_for_status()
        acknowledged[user] += 5

    def keep_writing(client: httpx.Client, user: str) -> None:
        with suppress(httpx.TransportError):
            while True:
                send_next(client, user)

    def surplus(client: httpx.Client, user: str) -> int:
        return client.get("/v1/map/visits", params={"user": user}).json()["checkins"] - acknowledged[user]

    for kills_left in range(kills, -1, -1):
        with running(model, *options) as service:
            client = service.client
            for user in acknowledged:
                unanswered = surplus(client, user)
                outcome["lost"] += max(-unanswered, 0)
                outcome["torn"] += unanswered % 5
                send_next(client, user)
                outcome["doubled"] += max(surplus(client, user), 0)
            if kills_left:
                writers = [threading.Thread(target=keep_writing, args=(client, user)) for user in acknowledged]
                for writer in writers:
                    writer.start()
                time.sleep(random.uniform(0.1, 0.3))
                service.kill()
                for writer in writers:
                    writer.join()
    return outcome | {"acknowledged": sum(acknowledged.values())}


def load_test(service: Running, paths: list[str], seconds: int, folder: Path) -> tuple[float, str]:
    """Requests a second over 16 connections, and the 99th percentile of latency."""
    (listed := folder / "paths.txt").write_text("\n".join(paths))
    (script := folder / "paths.lua").write_text(_EACH_LINE.format(listed))
    command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "--latency", "-s", str(script), str(service.client.base_url)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"Some requests failed:\n{report}")
    return float(re.findall(r"Requests/sec:\s+(\S+)", report)[0]), re.findall(r"99%\s+(\S+)", report)[0]


def relative_rate(one: Load, other: Load, seconds: int, folder: Path) -> float:
    """The rate of one load over another's. They take turns of a second, so that the machine's drift cancels."""
    rates = [[load_test(*load, 1, folder)[0] for load in (one, other)] for _ in range(seconds)]
    return statistics.median(ours / theirs for ours, theirs in rates)


def compare_workers(path: Path, queries: list[str], workers: int, seconds: int, folder: Path) -> None:
    """Prints the rate of several workers over that of one, and the memory that they take together.

    The two services are loaded in turns, while the other idles. wrk shares the cores with them, so the ratio is a
    lower bound where there is no core to spare.
    """
    with running(path) as one, running(path, "--workers", str(workers)) as several:
        ratio = relative_rate((several, queries), (one, queries), seconds, folder)
        print(f"{workers} workers serve {ratio:.2f} times the requests of one, on {psutil.cpu_count()} cores")
        for name, service in (("one", one), (workers, several)):
            parent = psutil.Process(service.process.pid)
            shares = [each.memory_full_info().pss for each in (parent, *parent.children())]
            print(f"Proportional set size of {name}: {sum(shares) / 1e6:,.0f} MB")


def write_rate(service: Running, pairs: list[tuple[str, str]], total: int) -> float:
    """Check-ins a second, in batches of 1,000 from one client."""
    ids, started = count(), time.perf_counter()
    for _ in range(total // 1000):
        batch = [{"user": user, "venue": venue, "id": next(ids)} for user, venue in random.choices(pairs, k=1000)]
        assert service.client.post("/v1/checkins", json=batch).json()["recorded"] == 1000
    return total / (time.perf_counter() - started)


def array_ratio(service: Running, model: Any, queries: Any) -> float:
    """The time of a POST of 1,000 queries over that of `recommend_many`, as the median of turns."""
    ratios = []
    for part in queries.iter_slices(1000):
        body, started = json.dumps(part.to_dicts()), time.perf_counter()
        service.client.post("/v1/recommendations", content=body, headers=_JSON).raise_for_status()
        between = time.perf_counter()
        model.recommend_many(part)
        ratios.append((between - started) / (time.perf_counter() - between))
    return statistics.median(ratios)


def measure(arguments: Any, folder: Path) -> None:
    tables = (next(arguments.data.glob(f"{name}.*"), None) for name in ("checkins", "friends", "venues"))
    model = placewalk.fit(placewalk.load(*tables), *filter(None, [arguments.method]))
    model.save(path := folder / "city.placewalk")
    checkins = model.dataset.tables().checkins.sample(20_000, with_replacement=True, seed=0)
    queries = [f"/v1/recommendations?{urlencode(row)}" for row in checkins.select("user", "lat", "lon").to_dicts()]
    pairs, databases = checkins.select("user", "venue").rows(), {"SQLite": []}
    if arguments.postgres:
        databases["PostgreSQL"] = ["--database", arguments.postgres]

    if arguments.workers > 1 and not arguments.kills:
        compare_workers(path, queries, arguments.workers, arguments.seconds, folder)
        return
    if arguments.kills:
        venue = model.recommend()[0].venue
        for name, options in databases.items():
            options = [*options, "--workers", str(arguments.workers)]
            model.save(own := folder / f"{name}.placewalk")  # A model that has been served keeps to its database.
            print(f"{name}, {arguments.kills} kills:", survive_kills(own, venue, arguments.kills, *options))
        return
    with running(path) as service:
        share = relative_rate((service, queries), (service, ["/healthz"]), arguments.seconds, folder)
        rate, p99 = load_test(service, queries, arguments.seconds, folder)
        print(f"{model.method.name}: {rate:,.0f} requests/s, p99 {p99}; {share:.0%} of /healthz's rate")
        ratio = array_ratio(service, model, checkins.select("user", "lat", "lon"))
        print(f"A POST of 1,000 queries takes {ratio:.2f} times as long as recommend_many")
        for tenth in range(10 if arguments.soak else 0):
            load_test(service, queries, max(arguments.soak // 10, 1), folder)
            print(f"Soak, part {tenth + 1} of 10: {service.megabytes():.1f} MB", flush=True)
        if arguments.soak:
            return
        before, written = service.megabytes(), write_rate(service, pairs, arguments.writes)
        model.save(twin := folder / "twin.placewalk")
        with running(twin) as untouched:
            for when in ("Just after", "Later"):  # a user's next query merges their check-ins
                share = relative_rate((service, queries), (untouched, queries), arguments.seconds, folder)
                print(f"{when}: with {arguments.writes:,} writes, {share:.0%} of the rate with none")
        size = (service.megabytes() - before) * 1e6 / arguments.writes
        print(f"SQLite: {written:,.0f} check-ins/s, {size:.0f} bytes of memory each")
    if arguments.postgres:
        with running(path, *databases["PostgreSQL"], "--start-afresh") as service:
            print(f"PostgreSQL: {write_rate(service, pairs, min(arguments.writes, 100_000)):,.0f} check-ins/s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with checkins.*, and optionally friends.* and venues.*")
    parser.add_argument("--method", help="by default the default method")
    parser.add_argument("--seconds", type=int, default=8, help="of each load test")
    parser.add_argument("--writes", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, default=1, help="only compare so many workers with one, or kill them")
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument(
        "--soak", type=int, default=0, metavar="SECONDS", help="watch memory under reads, and no writes"
    )
    parser.add_argument("--kills", type=int, default=0, help="only kill the service so many times on each database")
    with TemporaryDirectory() as scratch:
        measure(parser.parse_args(), Path(scratch))
