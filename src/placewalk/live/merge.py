"""From a Dataset and its live writes to one Dataset."""

import logging

import numpy as np
import polars as pl

from placewalk.data.building import CHECKIN_COLUMNS, VENUE_COLUMNS, build_dataset, with_columns
from placewalk.data.dataset import Dataset, datetimes
from placewalk.live.checkins import CheckinRows
from placewalk.live.new_venues import venue_table
from placewalk.live.overlay import Overlay

log = logging.getLogger("placewalk")


def merged_dataset(live: Overlay) -> Dataset:
    checkins, friends, venues = live.dataset.tables()[:3]
    with live.lock:
        checkins = pl.concat([_not_erased(checkins, live, "user"), _new_checkins(live)])
        friends = _changed(_not_erased(friends, live, "user", "friend"), live)
        closures = pl.DataFrame(list(live.closures.items()), {"venue": pl.String, "closed": pl.Boolean}, orient="row")
        venues = venues.update(venue_table(live.added.values()).select(list(VENUE_COLUMNS)), "venue", how="full")
        venues = venues.update(closures, "venue", how="full")
    # A private venue that erasures leave with no visitor was their home, and its name and position are theirs too.
    homes = live.dataset.venues.ids.series.filter(live.dataset.venues.private)
    venues = venues.filter(~pl.col("venue").is_in(homes.filter(~homes.is_in(checkins["venue"].implode())).implode()))
    placed = checkins.filter(pl.col("lat").is_not_null().any().over("venue"))
    if left_out := len(checkins) - len(placed):
        log.warning(f"Left out {left_out:,} check-ins at venues with no known position. Add those venues and refit.")
    return build_dataset(placed, friends, venues, live.dataset.timezone)


def _not_erased(table: pl.DataFrame, live: Overlay, *people: str) -> pl.DataFrame:
    erased, times = (
        pl.Series(list(live.erasures), dtype=pl.String),
        datetimes(np.array([*live.erasures.values()], float)),
    )
    for person in people:
        erased_at = pl.col(person).replace_strict(erased, times, default=None, return_dtype=times.dtype)
        table = table.filter(erased_at.is_null() | (pl.col("time") > erased_at))
    return table


def _new_checkins(live: Overlay) -> pl.DataFrame:
    """One with no position of its own has its venue's, if that is known."""
    by_user = {user_id: live.unfitted_checkins(user_id) for user_id in live.checkins.by_user}
    if not by_user:
        return with_columns(None, CHECKIN_COLUMNS)
    rows, catalogue = CheckinRows._make(map(np.concatenate, zip(*by_user.values(), strict=True))), live.catalogue
    owners = np.repeat(np.arange(len(by_user)), [len(own.time) for own in by_user.values()])
    table = {
        "user": pl.Series(list(by_user)).gather(owners),
        "venue": pl.Series(live.checkins.venue_ids).gather(rows.named),
        "time": datetimes(rows.time),
    }
    for axis, own, of_venues in (("lat", rows.lat, catalogue.lat), ("lon", rows.lon, catalogue.lon)):
        degrees = np.where(np.isnan(own) & (rows.venue >= 0), of_venues[rows.venue], own)
        table[axis] = pl.Series(degrees, nan_to_null=True)
    return with_columns(pl.DataFrame(table), CHECKIN_COLUMNS)


def _changed(friends: pl.DataFrame, live: Overlay) -> pl.DataFrame:
    rows = [(one, other, since) for one, changes in live.friendships.items() for other, since in changes.items()]
    changes = pl.DataFrame(rows, {"user": pl.String, "friend": pl.String, "time": pl.Float64}, orient="row")
    changes = changes.with_columns(time=datetimes(changes["time"].to_numpy()))
    ended = changes.filter(pl.col("time").is_null())
    return pl.concat([friends.join(ended, ["user", "friend"], how="anti"), changes.drop_nulls()])
