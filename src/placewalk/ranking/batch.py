"""A batch of queries: answered whole on all threads, or in parts, here or on a cluster."""

import pickle
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import polars as pl

from placewalk.data.io.export import format_of, write_parts
from placewalk.data.loading.queries import queries_in_parts
from placewalk.errors import InputError
from placewalk.parallel.context import Context
from placewalk.parallel.pool import Pool, pool_sharing
from placewalk.query.options import Options
from placewalk.ranking.output import frame_of, places_of
from placewalk.ranking.pipeline import Ranking
from placewalk.ranking.places import Places
from placewalk.ranking.plan import Plan, Planner
from placewalk.ranking.resolve import Question, many_queries, several_queries

_PLACES_IN_PART = 20_000  # enough to bury the cost of a task on a cluster
_QUERIES_IN_PART = 2_000


def places_for_each(plan: Plan, questions: Sequence[Question], threads: int) -> list[Places]:
    """Returns the list that `recommend` gives for each question, having ranked them all in blocks."""
    ranking = Ranking(plan, several_queries(plan, questions), with_reasons=True)
    _fill_in_parts(ranking, Context(threads=threads))
    return [places_of(ranking, row, question.user_id) for row, question in enumerate(questions)]


def _fill_in_parts(ranking: Ranking, context: Context) -> None:
    count = len(ranking.lists)
    context.in_parts("Recommending", ranking.fill, count, min(max(count // (16 * context.threads), 32), 1024))


class QueryChunk(NamedTuple):
    """A chunk holds some of a batch's queries, and the row of the first."""

    first_row: int
    queries: pl.DataFrame


class Batch(NamedTuple):
    """A batch holds what all of its chunks share."""

    planner: Planner
    options: Options
    reasons: bool

    def answer(self, part: QueryChunk, context: Context) -> pl.DataFrame:
        """Returns the places for one chunk of queries."""
        plan = Plan(self.planner, self.options)
        ranking = Ranking(plan, many_queries(plan, part.queries, part.first_row), self.reasons)
        _fill_in_parts(ranking, context)
        return frame_of(ranking, part.first_row)

    def to_frame(self, queries: pl.DataFrame, context: Context, cluster: Any) -> pl.DataFrame:
        """Returns the places for a checked table of queries."""
        if cluster is None:
            return self.answer(QueryChunk(0, queries), context)
        with self._answering(context, cluster) as answers:
            return pl.concat(answers([queries], len(queries)))

    def to_file(self, source: Any, out: str | PathLike[str], context: Context, cluster: Any) -> int:
        """Writes the places for a source of queries to a file, and returns how many they are."""
        format_of(out)
        if isinstance(source, str | PathLike) and Path(source).expanduser().resolve() == Path(out).resolve():
            raise InputError(f"{out} holds the queries, and would be overwritten. Write to another file.")
        places = 0

        def parts() -> Generator[pl.DataFrame, None, None]:
            nonlocal places
            tables = queries_in_parts(source, timezone=self.planner.model.dataset.timezone)
            with self._answering(context, cluster) as answers, _spooled(tables, Path(out).resolve().parent) as spool:
                for answer in answers(*spool):
                    places += len(answer)
                    yield answer

        with closing(parts()) as answered:
            write_parts(answered, out)
        return places

    @contextmanager
    def _answering(self, context: Context, cluster: Any) -> Iterator[Callable[..., Iterator[pl.DataFrame]]]:
        Plan(self.planner, self.options)  # An unknown category fails before anything is sent.
        with pool_sharing(self, cluster, context.threads) as pool:
            yield partial(self._answers, pool, context)

    def _answers(
        self, pool: Pool, context: Context, tables: Iterable[pl.DataFrame], total: int
    ) -> Iterator[pl.DataFrame]:
        size = min(_PLACES_IN_PART // self.options.k, _QUERIES_IN_PART)
        with context.progress("Recommending", total) as advance:
            for query_count, answer in pool(_answer, _parts(tables, size)):
                advance(query_count)
                yield answer


def _parts(tables: Iterable[pl.DataFrame], size: int) -> Iterator[QueryChunk]:
    """An empty table gives an empty part, whose answer still has its columns."""
    first_row = 0
    for table in tables:
        for start in range(0, len(table) or 1, size):
            yield QueryChunk(first_row + start, table.slice(start, size))
        first_row += len(table)


def _answer(batch: Batch, part: QueryChunk) -> tuple[int, pl.DataFrame]:
    return len(part.queries), batch.answer(part, Context(threads=1))


@contextmanager
def _spooled(tables: Iterable[pl.DataFrame], folder: Path) -> Iterator[tuple[Iterator[pl.DataFrame], int]]:
    """The tables again, and their number of rows, by way of a nameless file.

    So a source is read once, as a pipe must be, yet a malformed row fails before the work and progress has a total.
    """
    with TemporaryFile(dir=folder) as file:
        lengths = []
        for table in tables:
            pickle.dump(table, file)
            lengths.append(len(table))
        file.seek(0)
        yield (pickle.load(file) for _ in lengths), sum(lengths)
