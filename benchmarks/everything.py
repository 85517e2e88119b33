"""Times every feature through Python, the command line and HTTP, beside a peer where there is one. Prints Markdown.

    python benchmarks/everything.py DATA/gowalla-nyc X10 [--sections load,methods] [--methods tlorw,nearby]

A folder has checkins.tsv* in SNAP's layout, and optionally friends.* and venues.*. The whole takes long, above all the
section `methods` on a large folder. A command's time includes starting Python. HTTP is one client's median wait, on a
server that this script starts on loopback. The section `methods` fits each in a fresh process, so its fit
includes loading libraries and compiled code.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import httpx
import polars as pl
from common import (
    FAILURES,
    TABLES,
    arguments_of,
    compile_kernels,
    duration,
    failure,
    fit_and_save,
    in_fresh_process,
    listed,
    median_seconds,
    megabytes,
    open_and_ask,
    parser_of,
    print_table,
    sample_queries,
    seconds_of,
    tables_in,
)

import placewalk

Rows = Iterator[list[str]]
FEATURE_HEADER = ["Feature", "Python", "Command line", "Peer", "Python ÷ peer"]


@dataclass
class Subject:
    """One input, and what the sections share of it."""

    folder: Path
    scratch: Path
    method: str
    methods: list[str]
    batch_size: int

    @cached_property
    def data(self) -> "placewalk.Dataset":
        return placewalk.load(*tables_in(self.folder))

    @cached_property
    def model(self) -> "placewalk.Model":
        return placewalk.fit(self.data, self.method)

    @cached_property
    def path(self) -> Path:
        self.model.save(path := self.scratch / "city.placewalk")
        return path

    @cached_property
    def peer(self) -> tuple[Any, float]:
        """With the time of its fit."""
        from als_peer import AlsPeer

        data, started = self.data, perf_counter()
        return AlsPeer(data), perf_counter() - started

    @cached_property
    def queries(self) -> pl.DataFrame:
        return sample_queries(self.data, 1000)

    @cached_property
    def questions(self) -> list[dict[str, Any]]:
        """The queries as HTTP takes them."""
        rows = self.queries.with_columns(pl.col("time").dt.strftime("%FT%TZ")).to_dicts()
        return [{name: value for name, value in row.items() if value is not None} for row in rows]

    @property
    def data_options(self) -> list[Any]:
        checkins, *others = tables_in(self.folder)
        return [checkins, *(f"--{name}={path}" for name, path in zip(TABLES[1:], others, strict=True) if path)]

    @property
    def query_options(self) -> list[str]:
        return ["--user={user}".format(**self.questions[0]), "--near={lat},{lon}".format(**self.questions[0])]

    def peer_query_s(self) -> float:
        peer, _ = self.peer
        return median_seconds(lambda query: peer.recommend(query["user"], query["near"]), arguments_of(self.queries))


def command_s(*arguments: Any) -> float:
    command = [sys.executable, "-m", "placewalk", *map(str, arguments)]
    started, done = perf_counter(), subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    return perf_counter() - started


def repeated_s(work: Callable, *arguments: Any) -> float:
    return median_seconds(lambda _: work(*arguments), range(20))


def request_s(client: httpx.Client, route: str, requests: list[dict[str, Any]]) -> float:
    """Each request has httpx's keywords, and an `id` if the route does."""
    verb, path = route.split()

    def send(request: dict[str, Any]) -> None:
        rest = {name: value for name, value in request.items() if name != "id"}
        client.request(verb, path.format(**request), **rest).raise_for_status()

    return median_seconds(send, requests, budget_s=1)


def feature(name: str, python: float | None, command: float | None = None, peer: float | None = None) -> list[str]:
    return [name, *map(duration, (python, command, peer)), f"{python / peer:.3g}" if python and peer else ""]


def load(subject: Subject) -> Rows:
    import pandas as pd

    path = tables_in(subject.folder)[0]
    ours, names = repeated_s(placewalk.load, path), ["user", "time", "lat", "lon", "venue"]
    theirs = repeated_s(lambda: pd.read_csv(path, sep="\t", names=names, parse_dates=["time"]))
    yield feature("Start (`--version`)", None, command_s("--version"))
    yield feature("Load check-ins (`inspect`; pandas only parses)", ours, command_s("inspect", path), theirs)


def methods(subject: Subject) -> Rows:
    from service import running

    path = subject.scratch / "method.placewalk"
    yield ["Peer: ALS and a KD-tree", duration(subject.peer[1]), "", "", duration(subject.peer_query_s())]
    for method in subject.methods:
        try:
            in_fresh_process(compile_kernels, method)
            fitted = in_fresh_process(fit_and_save, subject.folder, method, path)
            asked = in_fresh_process(open_and_ask, path, {})
        except FAILURES as error:
            yield [f"`{method}`", failure(error)]
            continue
        by_command = command_s("recommend", path, *subject.query_options)
        with running(path) as service:
            by_http = request_s(service.client, "GET /v1/recommendations", [{"params": q} for q in subject.questions])
        sizes, times = (fitted.peak_bytes, path.stat().st_size), (asked.placed_s, asked.anywhere_s, by_command, by_http)
        yield [f"`{method}`", duration(fitted.fit_s), *map(megabytes, sizes), *map(duration, times)]


def fit(subject: Subject) -> Rows:
    data, out = subject.data, subject.scratch / "other.placewalk"
    started, subject.model = perf_counter(), placewalk.fit(data, subject.method)
    fit_s = perf_counter() - started
    by_command = command_s("fit", *subject.data_options, "--method", subject.method, "--out", out)
    yield feature("Fit (the command also loads and saves)", fit_s, by_command, subject.peer[1])
    yield feature("Save", repeated_s(subject.model.save, out))
    yield feature("Open (`inspect`)", repeated_s(placewalk.open_model, out), command_s("inspect", out))


def query(subject: Subject) -> Rows:
    model, path, queries = subject.model, subject.path, arguments_of(subject.queries)
    user, near = subject.query_options
    one_s = median_seconds(lambda query: model.recommend(**query), queries)
    yield feature("One query", one_s, command_s("recommend", path, user, near), subject.peer_query_s())
    anywhere_s = median_seconds(lambda query: model.recommend(query["user"]), queries)
    yield feature("One query with no position", anywhere_s, command_s("recommend", path, user))
    locals_s = median_seconds(lambda query: model.locals(query["near"]), queries)
    yield feature("Locals", locals_s, command_s("locals", path, near))
    yield feature("Trust", repeated_s(model.trust), command_s("trust", path, "--format=csv"))
    if model.method.vectors(model.state) is not None:
        out = subject.scratch / "vectors.parquet"
        yield feature("Export vectors", repeated_s(model.export_vectors, out), command_s("vectors", path, "--out", out))
        venue = model.recommend()[0].venue
        yield feature("Similar venues", repeated_s(model.similar, venue), command_s("similar", path, "--venue", venue))


def batch(subject: Subject) -> Rows:
    model, (peer, _), queries = subject.model, subject.peer, sample_queries(subject.data, subject.batch_size)
    model.recommend_many(queries.head(10), reasons=True)
    ours, theirs = seconds_of(model.recommend_many, queries), seconds_of(peer.recommend_many, queries)
    yield feature(f"{len(queries):,} queries", ours, None, theirs)
    queries.write_csv(source := subject.scratch / "queries.csv")
    for out in (subject.scratch / "answers.csv", subject.scratch / "answers.parquet"):
        ours = seconds_of(model.recommend_to_file, source, out, reasons=True)
        by_command = command_s("recommend", subject.path, "--queries", source, "--out", out)
        yield feature(f"The same with reasons, from CSV to {out.suffix}", ours, by_command)


def evaluate(subject: Subject) -> Rows:
    placewalk.evaluate(placewalk.load(*placewalk.simulate_city(150, 200, 60)), "nearby")  # compiles
    data, started = subject.data, perf_counter()
    found = placewalk.evaluate(data, subject.method)
    evaluate_s = perf_counter() - started
    by_command = command_s(
        "evaluate", *subject.data_options, "--methods", subject.method, "--out", subject.scratch / "a"
    )
    yield feature("Evaluate with the baselines (the command also loads and reports)", evaluate_s, by_command)
    yield feature("Report", seconds_of(found.save, subject.scratch / "b"))


def refit(subject: Subject) -> Rows:
    from service import running

    model, rows = placewalk.open_model(subject.path), subject.queries.select("user", venue="at").to_dicts()
    database = f"--database={subject.scratch / 'refit-writes.sqlite'}"
    with running(subject.path, database) as service:
        service.client.post("/v1/checkins", json=rows).raise_for_status()
    yield feature("One live check-in", median_seconds(lambda row: model.check_in(**row), rows))
    by_command = command_s("refit", subject.path, database, "--out", subject.scratch / "other.placewalk")
    yield feature(f"Refit after {len(rows):,} check-ins", seconds_of(model.refit), by_command)


def http(subject: Subject) -> Rows:
    from service import running

    questions, ids, plain = subject.questions[:200], count(), [{}] * 200

    def checkins() -> list[dict[str, Any]]:
        return [{"user": q["user"], "venue": q["at"], "id": next(ids)} for q in subject.questions]

    def with_parameters(*names: str) -> list[dict[str, Any]]:
        return [{"params": {name: q[name] for name in names}} for q in questions]

    pairs = [{"user": q["user"], "friend": f"friend-{n}"} for n, q in enumerate(questions)]
    venues = [{"venue": f"new-{n}", "lat": q["lat"], "lon": q["lon"], "public": True} for n, q in enumerate(questions)]
    routes = [
        ("GET /healthz", "the empty route", plain),
        *((f"GET {path}", "", plain) for path in ("/readyz", "/metrics", "/", "/docs", "/openapi.json")),
        ("GET /v1/recommendations", "", [{"params": q} for q in questions]),
        ("GET /v1/recommendations", "GeoJSON", [{"params": q | {"format": "geojson"}} for q in questions]),
        ("GET /v1/recommendations", "no position", with_parameters("user")),
        ("POST /v1/recommendations", "", [{"json": q} for q in questions]),
        ("POST /v1/recommendations", "1,000 queries", [{"json": subject.questions}] * 5),
        *((f"GET /v1/map/{layer}", "", plain) for layer in ("overview", "dots", "users")),
        ("GET /v1/map/visits", "", with_parameters("user")),
        ("GET /v1/map/subgraph", "", with_parameters("user", "lat", "lon")),
        ("POST /v1/checkins", "", [{"json": checkin} for checkin in checkins()]),
        ("POST /v1/checkins", "1,000 check-ins", [{"json": checkins()} for _ in range(5)]),
        ("POST /v1/friendships", "", [{"json": pair} for pair in pairs]),
        ("DELETE /v1/friendships", "", [{"params": pair} for pair in pairs]),
        ("POST /v1/venues", "", [{"json": venue} for venue in venues]),
        ("DELETE /v1/venues/{id}", "", [{"id": venue} for venue in dict.fromkeys(q["at"] for q in questions)]),
        ("DELETE /v1/users/{id}", "", [{"id": user} for user in dict.fromkeys(q["user"] for q in questions)]),
    ]
    path, started, empty_s = subject.path, perf_counter(), None
    with running(path, f"--database={subject.scratch / 'http-writes.sqlite'}", "--start-afresh") as service:
        yield ["From start to ready", duration(perf_counter() - started)]
        for route, remark, requests in routes:
            seconds = request_s(service.client, route, requests)
            empty_s = empty_s or seconds
            yield [f"`{route}`{f', {remark}' if remark else ''}", duration(seconds), f"{seconds / empty_s:.1f}"]


FEATURES = {section.__name__: section for section in (load, fit, query, batch, evaluate, refit)}
SECTIONS = [*FEATURES, "http", "methods"]


def measure(subject: Subject, sections: list[str]) -> None:
    name = subject.folder.resolve().name
    if chosen := [section for title, section in FEATURES.items() if title in sections]:
        rows = (row for section in chosen for row in section(subject))
        print_table(f"{name}: features, with `{subject.method}`", FEATURE_HEADER, rows)
    if "http" in sections:
        print_table(f"{name}: HTTP, with `{subject.method}`", ["Route", "Time", "÷ the empty route"], http(subject))
    if "methods" in sections:
        header = ["Method", "Fit", "Peak memory", "Model file", "Query", "With no position", "By command", "By HTTP"]
        print_table(f"{name}: methods", header, methods(subject))


def main() -> None:
    from placewalk.methods.registry import DEFAULT_METHOD, METHODS

    parser = parser_of(__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--sections", type=listed, default=SECTIONS, metavar="A,B", help=f"of {', '.join(SECTIONS)}")
    parser.add_argument(
        "--methods", type=listed, default=list(METHODS), metavar="A,B", help="for the section `methods`"
    )
    parser.add_argument("--method", default=DEFAULT_METHOD, help="for all other sections")
    parser.add_argument("--batch", type=int, default=20_000, help="how many queries")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}")
    if set(arguments.sections) - {"load", "methods"}:
        compile_kernels(arguments.method)
    for folder in arguments.folders:
        with TemporaryDirectory() as scratch:
            subject = Subject(folder, Path(scratch), arguments.method, arguments.methods, arguments.batch)
            measure(subject, arguments.sections)


if __name__ == "__main__":
    main()
