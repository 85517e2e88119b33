"""What the timing scripts share. Peak memory is read from Linux's /proc."""

import argparse
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import placewalk

TABLES = ("checkins", "friends", "venues")
FAILURES = (placewalk.InputError, MemoryError, BrokenProcessPool)


def parser_of(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def listed(text: str) -> list[str]:
    return text.split(",")


def tables_in(folder: Path) -> list[Path | None]:
    """The arguments of `placewalk.load`."""
    return [next(folder.glob(f"{name}.*"), None) for name in TABLES]


def seconds_of(work: Callable, *arguments: Any, **named: Any) -> float:
    started = perf_counter()
    work(*arguments, **named)
    return perf_counter() - started


def median_seconds(work: Callable[[Any], object], inputs: Sequence, budget_s: float = 3.0) -> float:
    """The first input warms up. The others are timed until the budget is spent."""
    work(inputs[0])
    times, deadline = [], perf_counter() + budget_s
    for each in inputs[1:]:
        times.append(seconds_of(work, each))
        if perf_counter() > deadline:
            break
    return median(times)


def in_fresh_process(work: Callable, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


class Fitted(NamedTuple):
    checkins: int
    total_s: float  # from the files to the saved model, with imports
    fit_s: float
    peak_bytes: int


def fit_and_save(folder: Path, method: str, path: Path) -> Fitted:
    """For a fresh process, whose peak memory is then that of this work."""
    started = perf_counter()
    data = placewalk.load(*tables_in(folder))
    loaded = perf_counter()
    model = placewalk.fit(data, method)
    fitted = perf_counter()
    model.save(path)
    peak_kib = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return Fitted(data.checkin_count, perf_counter() - started, fitted - loaded, 1024 * int(peak_kib))


def compile_kernels(method: str) -> None:
    """Fills the cache on disk, so that no timing includes the compiler."""
    model = placewalk.fit(placewalk.load(*placewalk.simulate_city(150, 200, 60)), method)
    queries = sample_queries(model.dataset, 2)
    model.recommend_many(queries, reasons=True)
    model.recommend(**arguments_of(queries)[0])


def sample_queries(
    data: "placewalk.Dataset", count: int, user: str | None = None, at: str | None = None
) -> pl.DataFrame:
    """Check-ins drawn at random, as queries: anyone's, or one `user`'s, or those `at` one venue."""
    from placewalk.data.dataset import datetimes

    checkins, allowed = data.checkins, np.ones(len(data.checkins.user), bool)
    if user is not None:
        allowed &= checkins.user == data.user_ids.find(user)
    if at is not None:
        allowed &= checkins.venue == data.venues.ids.find(at)
    rows = np.random.default_rng(0).choice(np.flatnonzero(allowed), count)
    return pl.DataFrame(
        {
            "user": data.user_ids.take(checkins.user[rows]),
            "at": data.venues.ids.take(checkins.venue[rows]),
            "lat": checkins.lat[rows],
            "lon": checkins.lon[rows],
            "time": datetimes(checkins.time[rows]),
        }
    )


def arguments_of(queries: pl.DataFrame) -> list[dict[str, Any]]:
    """For `recommend`."""
    return [{"user": user, "near": (lat, lon), "at": at, "time": time} for user, at, lat, lon, time in queries.rows()]


class Asked(NamedTuple):
    open_s: float
    placed_s: float
    anywhere_s: float


def open_and_ask(path: Path, who: dict[str, str]) -> Asked:
    """`who` is for `sample_queries`."""
    open_model, started = placewalk.open_model, perf_counter()
    model = open_model(path)
    open_s = perf_counter() - started
    queries = arguments_of(sample_queries(model.dataset, 2000, **who))
    return Asked(
        open_s,
        median_seconds(lambda query: model.recommend(**query), queries),
        median_seconds(lambda query: model.recommend(query["user"]), queries),
    )


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    value, unit = (seconds, "s") if seconds >= 1 else (1000 * seconds, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB" if size >= 1e7 else f"{size / 1e6:.1f} MB"


def failure(error: Exception) -> str:
    return "its process was killed" if isinstance(error, BrokenProcessPool) else f"failed: {error}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join([*row, *[''] * (len(header) - len(row))])} |", flush=True)
