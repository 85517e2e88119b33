"""The part of a model that recommends."""

from datetime import datetime
from functools import cached_property
from os import PathLike
from typing import Any

import polars as pl

from placewalk.data.loading.queries import read_queries
from placewalk.errors import InputError
from placewalk.model import graph_tables
from placewalk.parallel.context import Progress, context_of, no_progress
from placewalk.query.inputs import Id, Position, id_text
from placewalk.query.options import describe_options, options_of
from placewalk.ranking.batch import Batch
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.output import cursor_key, places_of
from placewalk.ranking.paging import Cursor
from placewalk.ranking.pipeline import Ranking
from placewalk.ranking.places import Places
from placewalk.ranking.plan import Planner
from placewalk.ranking.resolve import next_page, one_query


class Recommending(Fitted):
    """Holds a model's operations that rank places for people."""

    @cached_property
    def planner(self) -> Planner:
        """The model's plans and derived tables. It is made at the first query, so that opening a model stays quick."""
        return Planner(self)

    @describe_options
    def recommend(
        self,
        user: Id | None = None,
        near: Position | None = None,
        *,
        at: Id | None = None,
        time: datetime | str | None = None,
        arrive: datetime | str | None = None,
        after: str | None = None,
        **options: Any,
    ) -> Places:
        """Returns the places that a person should go to, best first. Every part is optional, and None means absent.

        Args:
            near: The position, as (latitude, longitude). Without one or `at`, any venue may be listed.
            {parts}

        Returns:
            Up to `k` places, with a `cursor` for the next page.

        Raises:
            InputError: An option is unknown or has a bad value, a companion is not the user's friend, or the cursor
                belongs to another query.
        """
        plan, user_id = self.planner.plan(options), None if user is None else id_text(user)
        if after is None:
            before, queries = None, one_query(plan, user_id, near, at, time, arrive)
        else:
            before = Cursor.decoded(after, cursor_key(plan, user_id))
            queries = next_page(plan, user_id, before)
        ranking = Ranking(plan, queries, with_reasons=True)
        ranking.fill(0, 1)
        return places_of(ranking, 0, user_id, before)

    def recommend_many(
        self,
        queries: Any,
        *,
        reasons: bool = False,
        threads: int | None = None,
        cluster: Any = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> pl.DataFrame:
        """Returns the lists that `recommend` gives, for many queries at once.

        Args:
            queries: A data frame or a file, with any of the columns user, lat, lon, at, time and arrive.
            reasons: Whether to add the columns reason, reason_code and reason_values.
            threads: How many threads to use; all the cores by default.
            cluster: A Dask scheduler's address or a `distributed.Client`, whose workers give the same lists.
            progress: Shows how far the work has got.
            **options: The options of `recommend`, apart from `after`. All the queries share them.

        Returns:
            A row for each place, with its `query` (from 0) and `rank` (from 1). The columns `attributes` and
            `reason_values` are JSON text.

        Raises:
            InputError: An option or a query is bad. The message gives the query's row.
        """
        batch, context = self._batch(options, reasons), context_of(self.state.seed, threads, progress)
        return batch.to_frame(read_queries(queries, timezone=self.dataset.timezone), context, cluster)

    def recommend_to_file(
        self,
        queries: Any,
        out: str | PathLike[str],
        *,
        reasons: bool = False,
        threads: int | None = None,
        cluster: Any = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> int:
        """Writes the table that `recommend_many` gives to a file. After a failure, the file is unchanged.

        Neither the queries nor the answers need fit in memory. The other arguments are those of `recommend_many`.

        Args:
            queries: A data frame or a file, as for `recommend_many`.
            out: A file whose name ends in .csv, .tsv, .json, .jsonl, .geojson or .parquet.

        Returns:
            The number of places written.

        Raises:
            InputError: An option or a query is bad, or `out` holds the queries or has no known ending.
        """
        context = context_of(self.state.seed, threads, progress)
        return self._batch(options, reasons).to_file(queries, out, context, cluster)

    def _batch(self, options: dict[str, Any], reasons: bool) -> Batch:
        if options.pop("after", None) is not None:
            raise InputError("A cursor belongs to one query, so a batch cannot take `after`. Raise k instead.")
        return Batch(self.planner, options_of(self.defaults, options), reasons)

    def trust(self) -> pl.DataFrame:
        """Returns a row for each user, with their objectivity, consistency and trust."""
        return graph_tables.trust_table(self)

    def locals(self, near: Position | None = None, radius_m: float | None = None) -> pl.DataFrame:
        """Returns the experts, trusted users and popular venues of a vicinity.

        Private and sensitive venues play no part, and nobody is named where fewer than ten people have been.

        Args:
            near: The centre, as (latitude, longitude). Without one, the vicinity is everywhere.
            radius_m: The radius; the model's default if absent.

        Returns:
            The columns role, id, name and score, best first within each role.

        Raises:
            InputError: The position or the radius is bad.
        """
        return graph_tables.locals_table(self.planner, near, radius_m)

    def subgraph(
        self, user: Id | None = None, near: Position | None = None, radius_m: float | None = None
    ) -> pl.DataFrame:
        """Returns the venues of a person's subgraph, and who links each.

        Args:
            user: Whose subgraph it is.
            near: The centre, as (latitude, longitude). Without one, the vicinity is everywhere.
            radius_m: The radius; the model's default if absent.

        Returns:
            A row for each venue, with `own` and its numbers of `friends`, `experts` and `trusted` users. A number
            that would tell who they are is null.

        Raises:
            InputError: The user, the position or the radius is bad.
        """
        return graph_tables.subgraph_table(self.planner, user, near, radius_m)
