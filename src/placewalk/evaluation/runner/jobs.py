"""The unit of work: one fit, for one fold and seed, and its lists. A job can be pickled and run anywhere."""

import logging
from copy import deepcopy
from time import perf_counter
from typing import Any, NamedTuple

import polars as pl

from placewalk.errors import InputError
from placewalk.evaluation.protocols.splits import VISITED, Split
from placewalk.evaluation.protocols.stream import Recorder
from placewalk.evaluation.rules import with_live_counts
from placewalk.methods.base import Method
from placewalk.methods.registry import is_built_in
from placewalk.model.model import Model, fit
from placewalk.parallel.context import Progress, no_progress

log = logging.getLogger("placewalk")

# A row is a listed venue: `cases` indexes Split.cases and `row` its table, and `venue` indexes its venue_ids.
LIST_COLUMNS = {
    "cases": pl.Int8,
    "row": pl.Int64,
    "rank": pl.Int16,
    "venue": pl.Int32,
    "distance_m": pl.Float32,
    "from_fallback": pl.Boolean,
}
_LISTED = {"cases": int, "row": int, "rank": int, "venue": str, "distance_m": float, "score": float}


class Job(NamedTuple):
    """Describes one fit, and the lists that are wanted of it."""

    method: Method
    fold: int
    seed: int
    privacy: bool
    k: int
    options: list[dict[str, Any]]  # each asks the same model for another set of lists


class RankedLists(NamedTuple):
    """Holds the lists for every case of a split, and what they cost."""

    lists: pl.DataFrame
    fit_s: float | None = None
    query_ms: float | None = None


class Failure(NamedTuple):
    """Says why a method gave no lists."""

    cause: str


def run_job(
    splits: dict[int, Split], job: Job, threads: int = 1, progress: Progress = no_progress
) -> list[RankedLists | Failure]:
    """Fits the method, and returns a result for each of the job's options. `splits` are by fold."""
    split = splits[job.fold]
    all_options = [options | {"k": job.k} for options in job.options]
    try:
        # Arrays are writable, for the kernels' sake, and a user's method must not change what the others learn from.
        train = split.train if is_built_in(job.method) else deepcopy(split.train)
        method = job.method if split.stream is None else with_live_counts(job.method)
        started = perf_counter()
        model = fit(train, method, seed=job.seed, privacy=job.privacy, threads=threads, progress=progress)
        fit_s = perf_counter() - started
        if split.stream is not None:
            outcomes = _ask_in_time_order(model, split, Recorder(split.stream, model), progress, all_options)
            return [outcome._replace(fit_s=fit_s) for outcome in outcomes]
    except Exception as error:
        return [_failure(error)] * len(job.options)
    results: list[RankedLists | Failure] = []
    for options in all_options:
        try:
            results.append(_ask_in_batches(model, split, threads, progress, options)._replace(fit_s=fit_s))
        except Exception as error:
            results.append(_failure(error))
    return results


def _ask_in_batches(
    model: Model, split: Split, threads: int, progress: Progress, options: dict[str, Any]
) -> RankedLists:
    model.recommend_many(split.cases[0].queries().head(1), **options)  # so that loading kernels is not timed
    parts, seconds = [], 0.0
    for number, cases in enumerate(split.cases):
        queries, visited = cases.queries(), VISITED[cases.task]
        started = perf_counter()
        lists = model.recommend_many(queries, visited=visited, threads=threads, progress=progress, **options)
        seconds += perf_counter() - started
        parts.append(lists.select("rank", "venue", "distance_m", "score", cases=number, row="query"))
    return _outcome(pl.concat(parts), seconds, split)


def _ask_in_time_order(
    model: Model, split: Split, recorder: Recorder, progress: Progress, all_options: list[dict[str, Any]]
) -> list[RankedLists]:
    """Asks each case once the check-ins before it are recorded. Writes cannot be undone, so one pass serves all."""
    queries = pl.concat(
        cases.queries().with_columns(cases.table["recorded"], cases=number).with_row_index("row")
        for number, cases in enumerate(split.cases)
    ).sort("recorded", maintain_order=True)
    listed: list[list[tuple]] = [[] for _ in all_options]
    seconds = [0.0] * len(all_options)
    model.recommend()  # so that loading kernels is not timed
    with progress("Asking", len(queries)) as advance:
        for query in queries.iter_rows(named=True):
            recorder.record_first(query["recorded"])
            asked = {name: query[name] for name in ("user", "at", "time", "arrive")}
            asked["near"] = None if query["lat"] is None else (query["lat"], query["lon"])
            asked["visited"] = VISITED[split.cases[query["cases"]].task]
            for number, options in enumerate(all_options):
                started = perf_counter()
                places = model.recommend(**asked, **options)
                seconds[number] += perf_counter() - started
                listed[number] += [
                    (query["cases"], query["row"], rank, place.venue, place.distance_m, place.score)
                    for rank, place in enumerate(places, 1)
                ]
            advance(1)
    tables = (pl.DataFrame(rows, _LISTED, orient="row").sort("cases", "row", "rank") for rows in listed)
    return [_outcome(table, spent, split) for table, spent in zip(tables, seconds, strict=True)]


def _outcome(listed: pl.DataFrame, seconds: float, split: Split) -> RankedLists:
    lists = listed.with_columns(
        pl.col("venue").cast(pl.Enum(split.venue_ids())).to_physical(), from_fallback=pl.col("score").is_null()
    )
    query_ms = 1000 * seconds / sum(len(cases.table) for cases in split.cases)
    return RankedLists(
        lists.select(pl.col(name).cast(dtype) for name, dtype in LIST_COLUMNS.items()), query_ms=query_ms
    )


def _failure(error: Exception) -> Failure:
    log.debug("A method failed", exc_info=error)
    return Failure(str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")
