"""Answering many queries one region after another, so that each region is opened once."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from placewalk.query.options import options_of
from placewalk.ranking.resolve import BadQuery
from placewalk.regions.router import Router
from placewalk.regions.spool import Spool

_PLACES_IN_PART = 1_000_000
_IDS = ("user", "at")


def answer_table(router: Router, queries: pl.DataFrame, options: dict[str, Any]) -> pl.DataFrame:
    """Returns what `recommend_many` gives for a checked table of queries."""
    routed = _routed(router, queries, 0, options)
    regions = routed["region"].unique().sort().to_list() or [router.busiest]
    answers = (_answer(router, region, routed.filter(region=region), options) for region in regions)
    return pl.concat(answers).sort("query", "rank")


def answer_in_parts(
    router: Router, tables: Iterable[pl.DataFrame], options: dict[str, Any], folder: Path
) -> Iterator[pl.DataFrame]:
    """Yields the same in parts. The queries and the answers wait in files in `folder`."""
    size = _PLACES_IN_PART // options_of(router.index.description.settings["defaults"], {"k": options.get("k")}).k
    with TemporaryDirectory(dir=folder) as scratch:
        queries, answers, count = Spool(Path(scratch)), Spool(Path(scratch)), 0
        for table in tables:
            queries.add(_routed(router, table, count, options), pl.col("region"))
            count += len(table)
        if not count:
            yield _answer(router, router.busiest, queries.read([]), options)
        for region in range(len(router.layout.boxes)):
            for part in queries.read([region]).iter_slices(size):
                answers.add(_answer(router, region, part, options), pl.col("query") // size)
        for part_number in range(-(-count // size)):
            yield answers.read([part_number]).sort("query", "rank")


def _routed(router: Router, queries: pl.DataFrame, first_row: int, options: dict[str, Any]) -> pl.DataFrame:
    """Returns the queries with each one's `region`, and its row in the whole source as `query`."""
    regions = np.full(len(queries), -1, np.int32)
    if "lat" in queries.columns:
        regions = router.layout.regions_at(queries["lat"].to_numpy(), queries["lon"].to_numpy())
    unplaced = np.flatnonzero(regions < 0).tolist()
    users, venues = (queries[name].to_list() if name in queries.columns else [None] * len(queries) for name in _IDS)
    # To see whether a venue exists for the asker opens its region, so those of one region are taken together.
    for row in sorted(unplaced, key=lambda row: router.log.region_of(venues[row] or "") or 0):
        regions[row] = router.number_for(users[row], None, venues[row], options)
    return queries.with_columns(region=regions, query=np.arange(len(queries)) + first_row)


def _answer(router: Router, region: int, queries: pl.DataFrame, options: dict[str, Any]) -> pl.DataFrame:
    users = queries["user"].unique().to_list() if "user" in queries.columns else []
    model = router.region(region, [*users, *options_of({}, {"companions": options.get("companions")}).companions]).model
    try:
        places = model.recommend_many(queries.drop("region", "query"), **options)
    except BadQuery as error:
        raise BadQuery(queries["query"][error.args[0]], error.args[1]) from None
    return places.with_columns(query=queries["query"].gather(places["query"]))
