"""A finished ranking as its caller gets it: places for one query, and a data frame for many."""

from math import isnan

import numpy as np
import polars as pl

from placewalk.ranking.pipeline import Ranking
from placewalk.ranking.places import FALLBACK, Place, Places


def places_of(ranking: Ranking) -> Places:
    assert ranking.reasons is not None
    lists, name, listing = ranking.lists, ranking.method.name, ranking.catalogue.listing
    (venues,), (distances,), (scores,) = lists.venues.tolist(), lists.distances.tolist(), lists.scores.tolist()
    places = Places()
    for reason, venue, metres, score in zip(ranking.reasons[0], venues, distances, scores, strict=False):
        distance = None if isnan(metres) else metres
        rest = (distance, None, reason, FALLBACK) if isnan(score) else (distance, score, reason, name)
        places.append(tuple.__new__(Place, listing(venue) + rest))  # three times as quick as Place(...)
    return places


def frame_of(ranking: Ranking, first_row: int) -> pl.DataFrame:
    lists = ranking.lists
    listed = np.arange(lists.venues.shape[1]) < lists.lengths[:, None]
    query, column = np.nonzero(listed)
    columns = {
        "distance_m": pl.Series(lists.distances[listed].astype(float), nan_to_null=True),
        "score": pl.Series(lists.scores[listed].astype(float), nan_to_null=True),
    }
    if ranking.reasons is not None:
        columns["reason"] = pl.Series([reason for row in ranking.reasons for reason in row], dtype=pl.String)
    source = pl.when(pl.col("score").is_null()).then(pl.lit(FALLBACK)).otherwise(pl.lit(ranking.method.name))
    frame = pl.DataFrame({"query": first_row + query, "rank": column + 1}).hstack(
        ranking.catalogue.listings(lists.venues[listed])
    )
    return frame.with_columns(**columns).with_columns(source=source)
