"""From a Dataset and its overlay to one Dataset. It reads the overlay's state, and replays no write."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from placewalk.arrays import Mask, Offsets, pair_keys
from placewalk.data.building import CHECKIN_COLUMNS, FEEDBACK_COLUMNS, build_dataset, with_columns
from placewalk.data.dataset import Dataset, datetimes, seconds
from placewalk.data.venues import VENUE_SCHEMA
from placewalk.live.access import presence_of
from placewalk.live.checkins import LATER
from placewalk.live.events import Event, digest
from placewalk.live.ledger import Ledger
from placewalk.live.overlay import Overlay
from placewalk.live.writes.checkins import CheckIn
from placewalk.live.writes.feedback import GiveFeedback
from placewalk.live.writes.venues import CloseVenue

log = logging.getLogger("placewalk")

_VISIT = ("user", "venue", "time")


def merge(live: Overlay) -> tuple[Dataset, Ledger]:
    """Returns the Dataset with all the writes that it can hold, and the ledger of what it cannot."""
    fitted, _, venues, feedback = live.dataset.tables()
    with live.lock:
        fitted = fitted.with_columns(count=pl.Series(live.fitted.counts.copy()))
        recorded, keys = _recorded_checkins(live), _keys(live)
        friends, venues, feedback = live.people.friendship_table(), _venues(live, venues), _feedback(live, feedback)
        closed_ids = sorted(live.catalogue.closed_ids)
        erasures = live.ledger.erasures | {digest(user_id): erasure for user_id, erasure in live.erasures.items()}
        forgotten = frozenset(live.catalogue.forgotten_digests)
        former_visitors = {venue: sorted(users) for venue, users in live.people.former_visitors.items()}

    # Which venues are private depends on the check-ins, and which check-ins are admitted on the private venues.
    admitted = recorded["is_plausible"]
    while True:
        checkins = pl.concat(
            [fitted.filter(pl.col("count") > 0), with_columns(recorded.filter(admitted), CHECKIN_COLUMNS)]
        )
        dataset = build_dataset(checkins, friends, venues, live.dataset.timezone, feedback)
        homes = dataset.venues.ids.series.filter(dataset.venues.private & live.privacy)
        intruding = admitted & ~recorded["is_entitled"] & recorded["venue"].is_in(homes.implode())
        if not intruding.any():
            break
        admitted &= ~intruding

    waiting = recorded.filter(~admitted)
    if unplaced := waiting["lat"].null_count():
        log.warning(f"Left out {unplaced:,} check-ins at venues with no known position. They wait for those venues.")
    keys = keys.filter(~pl.col("key").is_in(waiting["key"].replace(0, None).implode()))
    keys = _with_rows(keys, fitted, recorded.filter(admitted), dataset).sort("key")
    return dataset, replace(
        live.ledger,
        keys=keys["key"].to_numpy(writable=True),
        owners=keys["owner"].to_numpy(writable=True),
        rows=keys["row"].to_numpy(writable=True),
        erasures=erasures,
        forgotten_venues=forgotten,
        former_visitors=former_visitors,
        waiting=tuple(_waiting_events(dataset, waiting, feedback, closed_ids)),
    )


def _venues(live: Overlay, table: pl.DataFrame) -> pl.DataFrame:
    catalogue = live.catalogue
    replaced = [venue for venue in (*catalogue.given, *catalogue.forgotten) if venue < catalogue.first_added]
    kept = np.ones(len(table), bool)
    kept[replaced] = False
    table = pl.concat([table.filter(kept), pl.DataFrame(list(map(catalogue.details, catalogue.given)), VENUE_SCHEMA)])
    closed = pl.DataFrame({"venue": list(catalogue.closed_ids)}, {"venue": pl.String}).with_columns(closed=True)
    return table.update(closed, "venue", how="full")


def _feedback(live: Overlay, table: pl.DataFrame) -> pl.DataFrame:
    table = table.filter(~np.isin(live.dataset.feedback.venue, list(live.catalogue.forgotten)))
    rows = [
        (live.user_id(user), *subject, *(opinion or (None, None)))
        for user, changes in live.feedback.changes.items()
        for subject, opinion in changes.items()
    ]
    schema: dict[str, Any] = FEEDBACK_COLUMNS | {"time": pl.Float64}
    changes = pl.DataFrame(rows, schema, orient="row")
    changes = changes.with_columns(time=datetimes(changes["time"].to_numpy()))
    return pl.concat([table.join(changes, ["user", "venue", "kind"], how="anti"), changes.drop_nulls("time")])


def _recorded_checkins(live: Overlay) -> pl.DataFrame:
    """Returns the recorded check-ins that the fit does not hold, in the order of the log.

    Each lies at its venue's position, so that it cannot move the venue. `own_lat` and `own_lon` are as it was sent.
    At a private venue only an entitled one is admitted. A plausible one may help to make its venue public.
    """
    rows, fitted = live.recorded.rows, live.dataset.checkins
    presence = presence_of(live, rows)
    is_entitled = presence.is_believed
    if len(rows):
        fitted_visits = pair_keys(fitted.user, fitted.venue)[live.fitted.counts > 0]
        is_entitled |= np.isin(pair_keys(rows["user"], rows["venue"]), fitted_visits)
    may_be_private = ((rows["venue"] < 0) | live.catalogue.private[rows["venue"]]) & live.privacy
    is_new = ~rows["is_void"] & (rows["fitted_row"] < 0)
    ids = {
        "user": live.people.ids().gather(rows["user"][is_new]),
        "venue": pl.Series(live.recorded.venue_ids, dtype=pl.String).gather(rows["venue_id"][is_new]),
        "time": datetimes(rows["time"][is_new]),
    }
    columns = {
        "lat": presence.lat,
        "lon": presence.lon,
        "own_lat": rows["lat"],
        "own_lon": rows["lon"],
        "key": rows["key"],
        "is_entitled": is_entitled,
        "is_plausible": ~np.isnan(presence.lat) & (is_entitled | ~(presence.is_far & may_be_private)),
    }
    return pl.DataFrame(ids | {name: column[is_new] for name, column in columns.items()}, nan_to_null=True)


def _keys(live: Overlay) -> pl.DataFrame:
    """Returns the keys of all merged events, with each owner, and the row of the old Dataset that holds it, or -1."""
    ledger, rows = live.ledger, live.recorded.rows
    earlier = pl.DataFrame({"key": ledger.keys, "owner": ledger.owners, "row": ledger.rows})
    earlier = earlier.filter(~np.isin(ledger.owners, np.array(list(map(digest, live.erasures)), np.int64)))
    since = pl.DataFrame(
        {"key": [list(keys) for keys in live.keys.values()], "owner": list(map(digest, live.keys))},
        {"key": pl.List(pl.Int64), "owner": pl.Int64},
    )
    held = rows[~rows["is_void"] & (rows["fitted_row"] >= 0)]
    held_rows = pl.DataFrame({"key": held["key"], "row": held["fitted_row"].astype(np.int64)})
    since = since.explode("key").drop_nulls().join(held_rows, "key", how="left").fill_null(-1)
    return pl.concat([earlier, since]).unique("key", keep="first", maintain_order=True)


def _with_rows(keys: pl.DataFrame, fitted: pl.DataFrame, admitted: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """Points each key at the new Dataset's row for its check-in, or at -1."""
    held = keys.filter(pl.col("row") >= 0)
    held = fitted[held["row"]].with_columns(held["key"]).filter(pl.col("count") > 0)
    visits = pl.concat([part.select("key", *_VISIT) for part in (held, admitted)])
    found = visits.select("key", row=pl.Series(_rows_of(visits, dataset)))
    return keys.drop("row").join(found, "key", how="left").fill_null(-1)


def _rows_of(visits: pl.DataFrame, dataset: Dataset) -> Offsets:
    """Returns each check-in's row in the dataset. Identical ones take the identical rows in turn."""
    if visits.is_empty():
        return np.empty(0, np.int64)
    rows = dataset.checkins
    table = pl.DataFrame({"user": rows.user, "venue": rows.venue, "time": datetimes(rows.time)}).with_row_index("row")
    wanted = visits.select(
        "time", user=dataset.user_ids.find_all(visits["user"]), venue=dataset.venues.ids.find_all(visits["venue"])
    )
    spans = table.join(wanted, _VISIT, how="semi", nulls_equal=True)
    spans = spans.group_by(_VISIT).agg(first=pl.col("row").min(), last=pl.col("row").max())
    found = wanted.join(spans, _VISIT, how="left", nulls_equal=True, maintain_order="left")
    row = pl.min_horizontal(pl.col("first") + pl.int_range(pl.len()).over("first"), "last")
    return found.select(row.cast(pl.Int64)).to_series().to_numpy()


def _waiting_events(
    dataset: Dataset, checkins: pl.DataFrame, feedback: pl.DataFrame, closed_ids: list[str]
) -> Iterator[Event]:
    """Yields the writes that the dataset does not hold, as events."""

    def is_unknown(venue_ids: pl.Series | list[str]) -> Mask:
        return (dataset.venues.ids.find_all(venue_ids) < 0) & (dataset.cold_venues.ids.find_all(venue_ids) < 0)

    def rows(table: pl.DataFrame, *columns: str) -> Iterator[tuple]:
        return table.select(pl.Series("time", seconds(table["time"])), *columns).iter_rows()

    columns = ("user", "venue", "own_lat", "own_lon", "key", "is_entitled")
    for time, user, venue, lat, lon, key, is_entitled in rows(checkins, *columns):
        details = None if is_entitled else {LATER: True}
        yield Event(CheckIn.type, time, user, venue, lat, lon, id=key, details=details, recorded=time)
    unheld = feedback.filter(is_unknown(feedback["venue"])).drop_nulls("time")
    for time, user, venue, kind, value in rows(unheld, "user", "venue", "kind", "value"):
        yield Event(GiveFeedback.type, time, user, venue, details={"kind": kind, "value": value}, recorded=time)
    for venue_id, is_waiting in zip(closed_ids, is_unknown(closed_ids), strict=True):
        if is_waiting:
            yield Event(CloseVenue.type, 0.0, venue=venue_id)
