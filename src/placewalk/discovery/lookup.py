"""What the discovery questions share: finding a venue that someone may see, and the venues that pass a query."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import Indices, Scores
from placewalk.data.dataset import datetimes
from placewalk.errors import InputError, suggest
from placewalk.query.inputs import id_text, seconds_of
from placewalk.query.parts import PARTS
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.pipeline import Ranking
from placewalk.ranking.places import json_text
from placewalk.ranking.plan import Plan
from placewalk.ranking.resolve import one_query


class UnknownVenue(InputError):
    """A venue does not exist, or is private to other people. The two cannot be told apart."""


class Eligible(NamedTuple):
    """Holds the venues that pass a query's filters, in ascending order."""

    venues: Indices
    distance_m: Scores  # NaN with no position


def visible_venue(model: Fitted, venue: Any, user_id: str | None) -> int:
    """Returns a venue's index, or raises UnknownVenue."""
    live = model.live
    index = live.catalogue.find(id_text(venue))
    if not live.may_see(-1 if user_id is None else live.index_of(user_id), index):
        raise UnknownVenue(f"There is no venue {venue!r:.80}. Check the id.")
    return index


def given_options(question: str, options: dict[str, Any], taken: Collection[str]) -> dict[str, Any]:
    """Returns the options that are not None, or raises an InputError if the question cannot take one of them."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in taken:
            cure = "Leave it out." if name in PARTS else suggest(name, taken)
            raise InputError(f"There is no option {name!r:.80} for {question}. {cure}")
    return given


def eligible(plan: Plan, user_id: str | None, near: Any, time: Any) -> Eligible:
    """Returns the venues that the ranking path would score for this query."""
    block = Ranking(plan, one_query(plan, user_id, near, None, time, None), with_reasons=False).draft(0, 1).block
    return Eligible(block.venues[block.eligible], block.distance_m[block.eligible])


def listed(model: Fitted, venues: Indices, distance_m: np.ndarray, time: Any, **columns: Any) -> pl.DataFrame:
    """Returns a row for each venue, with its rank, these further columns, and what a recommended place shows."""
    catalogue = model.live.catalogue
    time_s = np.nan if time is None else seconds_of(time, model.dataset.timezone)
    attributes = [json.loads(catalogue.attributes(venue) or "{}") for venue in venues.tolist()]
    rows = catalogue.listings(venues).with_row_index("rank", 1)
    return rows.with_columns(
        distance_m=pl.Series(distance_m.astype(np.float64), nan_to_null=True),
        **columns,
        attributes=pl.Series(list(map(json_text, attributes)), dtype=pl.String),
        open_until=datetimes(catalogue.closing_times(venues, time_s)),
    )
