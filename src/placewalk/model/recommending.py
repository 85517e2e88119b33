"""The part of a model that recommends."""

from datetime import datetime
from os import PathLike
from typing import Any

import polars as pl

from placewalk.data.loading.queries import read_queries
from placewalk.model import graph_tables
from placewalk.parallel.context import Progress, context_of, no_progress
from placewalk.query.inputs import Id, Position
from placewalk.query.options import options_of
from placewalk.ranking.batch import Batch
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.output import places_of
from placewalk.ranking.pipeline import Ranking
from placewalk.ranking.places import Places
from placewalk.ranking.resolve import one_query


class Recommending(Fitted):
    """A model's operations that rank places for people."""

    def recommend(
        self,
        user: Id | None = None,
        near: Position | None = None,
        *,
        at: Id | None = None,
        time: datetime | str | None = None,
        arrive: datetime | str | None = None,
        **options: Any,
    ) -> Places:
        """The places that `user` should go to, `near` a (latitude, longitude) or standing `at` a venue.

        Every part is optional. The `options` are k, radius_m, history, visited, categories, exclude_categories,
        exclude, named_only, max_per_category, surprise, distance_decay and fallback.
        """
        chosen, catalogue = options_of(self.defaults, options), self.live.catalogue
        queries = one_query(self.live, catalogue, user, near, at, time, chosen.history, arrive)
        ranking = Ranking.of(self, catalogue, chosen, queries, with_reasons=True)
        ranking.fill(0, 1)
        places = places_of(ranking)
        places.unknown_user = user is not None and int(queries.user[0]) < 0 and not self.live.knows(str(user))
        return places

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
        """The lists that `recommend` gives, for a data frame or file with any of the columns user, lat, lon, at, time.

        Each row is a place, with its `query` (from 0) and `rank` (from 1). With a `cluster`, which is a Dask
        scheduler's address or a `distributed.Client`, its workers give the same lists.
        """
        chosen, context = options_of(self.defaults, options), context_of(self.state.seed, threads, progress)
        table = read_queries(queries, timezone=self.dataset.timezone)
        return Batch(self, chosen, reasons).to_frame(table, context, cluster)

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
        """Writes what `recommend_many` gives, all or nothing, and counts its rows. Neither table need fit in memory.

        The name of `out` ends in .csv, .tsv, .json, .jsonl, .geojson or .parquet.
        """
        batch = Batch(self, options_of(self.defaults, options), reasons)
        return batch.to_file(queries, out, context_of(self.state.seed, threads, progress), cluster)

    def trust(self) -> pl.DataFrame:
        """Every user's objectivity, consistency and trust."""
        return graph_tables.trust_table(self.method, self.state, self.live)

    def locals(self, near: Position | None = None, radius_m: float | None = None) -> pl.DataFrame:
        """The experts, trusted users and popular venues of a vicinity, best first within each role."""
        radius_m = options_of(self.defaults, {"radius_m": radius_m}).radius_m
        return graph_tables.locals_table(self.method, self.state, self.live, near, radius_m)

    def subgraph(
        self, user: Id | None = None, near: Position | None = None, radius_m: float | None = None
    ) -> pl.DataFrame:
        """The venues of the user's subgraph, and who links each: the user, friends, experts or trusted users."""
        radius_m = options_of(self.defaults, {"radius_m": radius_m}).radius_m
        return graph_tables.subgraph_table(self.method, self.state, self.live, user, near, radius_m)
