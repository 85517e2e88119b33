"""A finished ranking as its caller gets it: places for one query, and a data frame for many."""

import json
from functools import lru_cache, partial

import numpy as np
import polars as pl

from placewalk.data.dataset import datetimes
from placewalk.live.catalogue import Catalogue, Listing
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.paging import DEEPEST_PAGE, Cursor, id_hash
from placewalk.ranking.parts.opening import local_time
from placewalk.ranking.pipeline import Ranking
from placewalk.ranking.places import FALLBACK, PLACE_SCHEMA, FrozenDict, Place, Places, json_text
from placewalk.ranking.plan import Plan
from placewalk.ranking.wording import wording_of


def places_of(ranking: Ranking, row: int, user_id: str | None, before: Cursor | None = None) -> Places:
    """Returns one query's list. `before` is the cursor that it was asked with, if it is a later page."""
    plan = ranking.plan
    catalogue, name, promoted = plan.model.live.catalogue, plan.model.method.name, plan.promoted
    card_of = plan.tables.get(_CardTable).card_of
    length, has_more = ranking.extents.item(row)
    entries, places = ranking.lists[row, :length].tolist(), Places()
    for venue, code, number, score, metres, _, until, _ in entries:
        reason, reason_code, reason_values = wording_of(catalogue, code, number)
        listing, attributes, _ = card_of(venue)
        is_scored = score == score  # NaN differs from itself, and this test is quicker than a call.
        details = (
            metres if metres == metres else None,
            score if is_scored else None,
            reason,
            name if is_scored else FALLBACK,
            reason_code,
            reason_values,
            attributes,
            local_time(catalogue, venue, until) if until == until else None,
            venue in promoted,
        )
        places.append(tuple.__new__(Place, listing + details))  # It is three times as quick as Place(...).
    query = ranking.queries.rows.item(row)
    places.unknown_user = user_id is not None and query[0] < 0
    if before:
        places.first_rank += before.shown_count
    if has_more and places.first_rank + length <= DEEPEST_PAGE:
        places._cursor = partial(_cursor, plan, user_id, query, before, entries)
    return places


def cursor_key(plan: Plan, user_id: str | None) -> bytes:
    """Returns what a cursor is tied to."""
    return plan.key + ascii(user_id).encode()


def _cursor(plan: Plan, user_id: str | None, query: tuple, before: Cursor | None, entries: list[tuple]) -> str:
    card_of, (_, _, at, lat, lon, time, arrive) = plan.tables.get(_CardTable).card_of, query
    earlier = before.hashes if before else card_of(at)[2] if at >= 0 else id_hash("")
    hashes = earlier + b"".join([card_of(entry[0])[2] for entry in entries])
    return Cursor(lat, lon, time, arrive, hashes).encoded(cursor_key(plan, user_id))


class _CardTable:
    """Remembers the listing, the attributes and the id's hash of the venues that were shown lately."""

    def __init__(self, model: Fitted) -> None:
        self._catalogue = model.live.catalogue
        self._changes_seen, self._last_read = len(self._catalogue.changed), -1
        self.card_of = lru_cache(maxsize=1 << 15)(self._read)

    def refresh(self) -> None:
        """Forgets them all if one of them may have changed. Adding a venue changes none."""
        if changed := self._catalogue.changed[self._changes_seen :]:
            self._changes_seen += len(changed)
            if min(changed) <= self._last_read:
                self.card_of.cache_clear()

    def _read(self, venue: int) -> tuple[Listing, FrozenDict, bytes]:
        self._last_read = max(self._last_read, venue)
        listing = self._catalogue.listing(venue)
        return listing, _parsed(self._catalogue.attributes(venue)), id_hash(listing[0])


@lru_cache(maxsize=1 << 14)
def _parsed(attributes: str | None) -> FrozenDict:
    return FrozenDict(json.loads(attributes or "{}"))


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
        source=pl.Series([plan.model.method.name, FALLBACK]).gather(np.isnan(entries["score"]).astype(np.uint32)),
        attributes=_attribute_texts(plan, venues),
        open_until=datetimes(entries["open_until"]),
        promoted=np.isin(venues, list(plan.promoted)),
    )
    if ranking.with_reasons:
        frame = frame.hstack(_reason_columns(catalogue, *(ranking.lists[n][is_listed] for n in ("reason", "number"))))
    return frame.select("query", "rank", *(name for name in PLACE_SCHEMA if name in frame.columns))


def _attribute_texts(plan: Plan, venues: np.ndarray) -> pl.Series:
    catalogue = plan.model.live.catalogue
    if not (len(catalogue.fitted.attributes.utf8) or len(catalogue.cold_venues.attributes.utf8) or catalogue.given):
        return pl.repeat(None, len(venues), dtype=pl.String, eager=True)
    distinct, rows = np.unique(venues, return_inverse=True)
    texts = [json_text(_parsed(catalogue.attributes(venue))) for venue in distinct.tolist()]
    return pl.Series(texts, dtype=pl.String).gather(rows)


def _reason_columns(catalogue: Catalogue, codes: np.ndarray, numbers: np.ndarray) -> pl.DataFrame:
    distinct, rows = np.unique(codes.astype(np.int64) << 32 | numbers, return_inverse=True)
    wordings = (wording_of(catalogue, *divmod(key, 1 << 32)) for key in distinct.tolist())
    schema = dict.fromkeys(("reason", "reason_code", "reason_values"), pl.String)
    return pl.DataFrame([(text, code, json_text(values)) for text, code, values in wordings], schema, orient="row")[
        rows
    ]
