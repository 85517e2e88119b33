"""The unit of work: one fit, for one fold and seed, and its lists. A job can be pickled and run anywhere."""

import logging
from copy import deepcopy
from time import perf_counter
from typing import Any, NamedTuple

import polars as pl

from placewalk.errors import InputError
from placewalk.evaluation.protocols import VISITED, Split
from placewalk.methods.base import Method
from placewalk.methods.registry import is_built_in
from placewalk.model.model import Model, fit
from placewalk.parallel.context import Progress, no_progress

log = logging.getLogger("placewalk")

# A row is a listed venue: `cases` indexes Split.cases and `row` its table, and `venue` is the number in training.
LIST_COLUMNS = {
    "cases": pl.Int8,
    "row": pl.Int64,
    "rank": pl.Int16,
    "venue": pl.Int32,
    "distance_m": pl.Float32,
    "from_fallback": pl.Boolean,
}


class Job(NamedTuple):
    method: Method
    fold: int
    seed: int
    privacy: bool
    k: int
    options: list[dict[str, Any]]  # each asks the same model for another set of lists


class Outcome(NamedTuple):
    lists: pl.DataFrame
    fit_s: float | None = None
    query_ms: float | None = None


class Failure(NamedTuple):
    cause: str


def run_job(
    splits: dict[int, Split], job: Job, threads: int = 1, progress: Progress = no_progress
) -> list[Outcome | Failure]:
    """One result for each of the job's options. `splits` are by fold."""
    split = splits[job.fold]
    results: list[Outcome | Failure] = []
    try:
        # Arrays are writable, for the kernels' sake, and a user's method must not change what the others learn from.
        train = split.train if is_built_in(job.method) else deepcopy(split.train)
        started = perf_counter()
        model = fit(train, job.method, seed=job.seed, privacy=job.privacy, threads=threads, progress=progress)
        fit_s = perf_counter() - started
    except Exception as error:
        return [_failure(error)] * len(job.options)
    for options in job.options:
        try:
            lists, query_ms = _ask(model, split, threads, progress, options | {"k": job.k})
            results.append(Outcome(lists, fit_s, query_ms))
        except Exception as error:
            results.append(_failure(error))
    return results


def _ask(
    model: Model, split: Split, threads: int, progress: Progress, options: dict[str, Any]
) -> tuple[pl.DataFrame, float]:
    model.recommend_many(split.cases[0].queries().head(1), **options)  # so that loading kernels is not timed
    venue_ids, parts, seconds = pl.Enum(split.train.venues.ids.series), [], 0.0
    for number, cases in enumerate(split.cases):
        queries, visited, started = cases.queries(), VISITED[cases.task], perf_counter()
        lists = model.recommend_many(queries, visited=visited, threads=threads, progress=progress, **options)
        seconds += perf_counter() - started
        lists = lists.with_columns(
            pl.col("venue").cast(venue_ids).to_physical(),
            cases=number,
            row="query",
            from_fallback=pl.col("score").is_null(),
        )
        parts.append(lists.select(pl.col(name).cast(dtype) for name, dtype in LIST_COLUMNS.items()))
    return pl.concat(parts), 1000 * seconds / sum(len(cases.table) for cases in split.cases)


def _failure(error: Exception) -> Failure:
    log.debug("A method failed", exc_info=error)
    return Failure(str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")
