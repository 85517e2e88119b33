"""A finished ranking as its caller gets it: places for one query, and a data frame for many."""

import struct
from functools import partial

import numpy as np
import polars as pl

from placewalk.data.dataset import datetimes
from placewalk.ranking.cards import CardTable, parsed_attributes
from placewalk.ranking.paging import DEEPEST_PAGE, Cursor, id_hash
from placewalk.ranking.parts.opening import local_time
from placewalk.ranking.pipeline import Ranking
from placewalk.ranking.places import FALLBACK, PLACE_SCHEMA, Place, Places, json_text
from placewalk.ranking.plan import Plan

# It reads an ENTRY's venue, reason and number (as one), score, distance and `open_until`, faster than NumPy does.
_ENTRY = struct.Struct("<iqff4xd8x")
_NO_VENUE_HASH = id_hash("")
_new_place = partial(tuple.__new__, Place)  # It is three times as quick as Place(...).


def places_of(ranking: Ranking, row: int, user_id: str | None, before: Cursor | None = None) -> Places:
    """Returns one query's list. `before` is the cursor that it was asked with, if it is a later page."""
    plan = ranking.plan
    venues, reasons, promoted, method = plan.cards.venues, plan.cards.reasons, plan.promoted, plan.method_name
    length, has_more = ranking.extents.item(row)
    entries, rows = ranking.lists[row, :length].tobytes(), []
    for venue, why, score, metres, until in _ENTRY.iter_unpack(entries):
        venue_id, name, category, lat, lon, attributes = venues[venue]
        reason, reason_code, reason_values = reasons[why]
        is_scored = score == score  # NaN differs from itself, and this test is quicker than a call.
        rows.append(
            (
                venue_id,
                name,
                category,
                lat,
                lon,
                metres if metres == metres else None,
                score if is_scored else None,
                reason,
                method if is_scored else FALLBACK,
                reason_code,
                reason_values,
                attributes,
                local_time(plan.model.live.catalogue, venue, until) if until == until else None,
                venue in promoted,
            )
        )
    places, query = Places(map(_new_place, rows)), ranking.queries.rows.item(row)
    if user_id is not None and query[0] < 0:
        places.unknown_user = True
    if before:
        places.first_rank += before.shown_count
    if has_more and places.first_rank + length <= DEEPEST_PAGE:
        places._cursor = partial(_cursor, plan, user_id, query, before, entries)
    return places


def cursor_key(plan: Plan, user_id: str | None) -> bytes:
    """Returns what a cursor is tied to."""
    return plan.key + ascii(user_id).encode()


def _cursor(plan: Plan, user_id: str | None, query: tuple, before: Cursor | None, entries: bytes) -> str:
    hash_of, (_, _, at, lat, lon, time, arrive) = plan.cards.hashes, query
    earlier = before.hashes if before else hash_of[at] if at >= 0 else _NO_VENUE_HASH
    hashes = earlier + b"".join([hash_of[entry[0]] for entry in _ENTRY.iter_unpack(entries)])
    return Cursor(lat, lon, time, arrive, hashes).encoded(cursor_key(plan, user_id))


def frame_of(ranking: Ranking, first_row: int) -> pl.DataFrame:
    """Returns a row for each place of each list, with its `query` and `rank`."""
    plan, catalogue = ranking.plan, ranking.plan.model.live.catalogue
    is_listed = np.arange(plan.width) < ranking.extents["length"][:, None]
    query, column = np.nonzero(is_listed)
    entries = {name: ranking.lists[name][is_listed] for name in ("venue", "distance_m", "score", "open_until")}
    venues = entries["venue"]
    frame = catalogue.listings(venues).with_columns(
        query=first_row + query,
        rank=column + 1,
        distance_m=pl.Series(entries["distance_m"].astype(float), nan_to_null=True),
        score=pl.Series(entries["score"].astype(float), nan_to_null=True),
        source=pl.Series([plan.method_name, FALLBACK]).gather(np.isnan(entries["score"]).astype(np.uint32)),
        attributes=_attribute_texts(plan, venues),
        open_until=datetimes(entries["open_until"]),
        promoted=np.isin(venues, list(plan.promoted)),
    )
    if ranking.with_reasons:
        frame = frame.hstack(_reason_columns(plan.cards, *(ranking.lists[n][is_listed] for n in ("reason", "number"))))
    return frame.select("query", "rank", *(name for name in PLACE_SCHEMA if name in frame.columns))


def _attribute_texts(plan: Plan, venues: np.ndarray) -> pl.Series:
    catalogue = plan.model.live.catalogue
    if not (len(catalogue.fitted.attributes.utf8) or len(catalogue.cold_venues.attributes.utf8) or catalogue.given):
        return pl.repeat(None, len(venues), dtype=pl.String, eager=True)
    distinct, rows = np.unique(venues, return_inverse=True)
    texts = [json_text(parsed_attributes(catalogue.attributes(venue))) for venue in distinct.tolist()]
    return pl.Series(texts, dtype=pl.String).gather(rows)


def _reason_columns(cards: CardTable, codes: np.ndarray, numbers: np.ndarray) -> pl.DataFrame:
    distinct, rows = np.unique(numbers.astype(np.int64) << 32 | codes, return_inverse=True)
    wordings = (cards.reasons[key] for key in distinct.tolist())
    schema = dict.fromkeys(("reason", "reason_code", "reason_values"), pl.String)
    columns = pl.DataFrame([(text, code, json_text(values)) for text, code, values in wordings], schema, orient="row")
    return columns[rows]
