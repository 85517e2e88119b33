"""The rules by which rows are kept or left out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from placewalk.arrays import offsets_of
from placewalk.data.building import CHECKIN_COLUMNS, FRIEND_COLUMNS, VENUE_COLUMNS, with_columns
from placewalk.data.dataset import INSTANT
from placewalk.data.io.columns import plain
from placewalk.data.io.headers import ColumnSpec
from placewalk.data.io.sources import RawTable, label_of, opened
from placewalk.data.loading import cells
from placewalk.data.loading.filters import Box
from placewalk.data.loading.report import TableAccount
from placewalk.data.loading.times import TimeReader, parsed_if_common
from placewalk.errors import InputError
from placewalk.parallel.threads import core_count, in_threads

_LAT, _LON = pl.col("lat"), pl.col("lon")
_OUT_OF_RANGE = (_LAT.abs() > 90) | (_LON.abs() > 180)
_WRONG_POSITION = {"position (0, 0)": (_LAT == 0) & (_LON == 0), "position out of range": _OUT_OF_RANGE}
_CURES = {
    "no position": "Give lat and lon columns, or --venues with the positions of these venue ids.",
    "position out of range": "Give degrees: latitude up to ±90 and longitude up to ±180.",
    "unreadable time": "Write times like 2010-10-19T23:55:27Z, or read it without them: --column time=",
    "too many cells": "Put quotes around cells that hold the separator.",
}

_READERS: dict[str, Callable[[pl.Series], pl.Series]] = {
    **dict.fromkeys(["user", "venue", "friend", "at"], cells.ids),
    **dict.fromkeys(["name", "category", "friends"], cells.texts),
    **dict.fromkeys(["public", "private", "closed", "open"], cells.flags),
    **dict.fromkeys(["lat", "lon"], cells.numbers),
    "count": cells.counts,
}


def typed_batches(table: RawTable, times: TimeReader, threads: int = 1) -> Iterator[pl.DataFrame]:
    """Each role's cells as its type, with `bad_time`, `spilled` and `empty`."""
    names = {role: plain(table.header.names[number]) for role, number in table.header.roles.items()}
    readers = _READERS if "date" in names else _READERS | {"time": parsed_if_common}

    def typed(batch: pl.DataFrame) -> pl.DataFrame:
        return batch.with_columns(read(batch[role]) for role, read in readers.items() if role in names).rechunk()

    for rows in in_threads(typed, table.batches, threads):  # `times` learns as it goes, so it takes them in order
        if names.get("category") == "categories":  # Yelp's lists become paths, so that each part can be asked for
            rows = rows.with_columns(pl.col("category").str.replace_all(", ", ":", literal=True))
        time, bad_time = pl.lit(None, INSTANT), pl.lit(False)
        if "time" in names or "date" in names:
            time, bad_time = map(pl.lit, times.read(rows, in_utc="utc" in names.get("time", "")))
        filled = [pl.col(role).is_not_null() for role in names.keys() - {"count", "date", "offset"} | {"time"}]
        rows = rows.with_columns(time=time, bad_time=bad_time, spilled=rows.get_column("spilled", default=False))
        yield rows.with_columns(empty=~pl.any_horizontal(*filled, "bad_time", "spilled"))


@dataclass(frozen=True)
class TableSource:
    """One table to read, and how."""

    source: Any
    wanted: ColumnSpec
    times: TimeReader
    part: str | None = None
    query: str | None = None

    @contextmanager
    def batches(self) -> Iterator[tuple[TableAccount, Iterator[pl.DataFrame]]]:
        """Rows that are counted as read. If most of them are then left out, the table is refused."""
        with opened(self.source, self.wanted, self.part, self.query) as table:
            header = table.header
            roles = {number: role for role, number in header.roles.items()}
            account = TableAccount(
                self.wanted.kind.name,
                label_of(self.source, self.wanted),
                table.form + (f", in the layout {header.layout}" if header.layout else ""),
                table.unit,
                [(name, roles.get(number)) for number, name in enumerate(header.names)],
            )
            yield account, (_counted(rows, account) for rows in typed_batches(table, self.times, min(core_count(), 4)))
            if 2 * account.rows_left_out > account.rows_read:
                commonest = max(account.left_out, key=lambda cause: account.left_out[cause].rows)
                cure = _CURES.get(commonest, "Check which column is which, and name them with --column.")
                raise InputError(
                    f"{account.rows_left_out:,} of its {account.rows_read:,} rows cannot be used:"
                    f" {account.causes()}. {cure}"
                )
            if table.lines and table.lines.encoding == "cp1252" and not self.wanted.encoding:
                account.warnings.append("read as Windows-1252 (Latin-1). If names look wrong, give its --encoding.")


def _counted(rows: pl.DataFrame, account: TableAccount) -> pl.DataFrame:
    if rows["empty"].any():
        rows = rows.filter(~pl.col("empty"))
    if "friends" in rows.columns and "friend" not in rows.columns:  # each of Yelp's lists counts as many rows
        listed = pl.col("friends").replace("None", None).str.extract_all(r"""[^,;\s\[\]"']+""")
        rows = rows.with_columns(friend=listed).drop("friends").explode("friend").drop_nulls("friend")
    account.rows_read += len(rows)
    return account.leave_out(rows, {"too many cells": pl.col("spilled")})


class SwapDetector:
    """Counts the positions that would make more sense with latitude and longitude the other way round."""

    def __init__(self, reading: TableSource) -> None:
        self.trusted = "lat" in reading.wanted.chosen()
        self.counts = np.zeros(3, np.int64)

    def see(self, rows: pl.DataFrame) -> None:
        impossible = _LAT.abs().is_between(90, 180, closed="right") & (_LON.abs() <= 90)
        antarctic = _LAT.is_between(-88, -66) & _LON.is_between(-45, 60)  # where the eastern Americas end up
        self.counts += rows.select(all=_LAT.count(), impossible=impossible.sum(), antarctic=antarctic.sum()).row(0)

    def check(self) -> None:
        placed, impossible, antarctic = self.counts
        if impossible > min(placed / 2, max(placed / 10, 20)):
            sign = f"{impossible:,} latitudes are out of range, beyond ±90"
        elif antarctic > 0.9 * placed and not self.trusted:
            sign = "the positions lie in Antarctica"
        else:
            return
        raise InputError(
            f"latitude and longitude seem to be swapped: {sign}. Say which is which with --column lat=… --column lon=…"
            " (venues.lat and venues.lon for the venue table)."
        )


@dataclass(frozen=True)
class VenueTable:
    """The venue table. Of venues outside the area only a hash of the id is held, as there may be millions."""

    venues: pl.DataFrame
    elsewhere: pl.Series  # sorted

    def is_elsewhere(self, venues: pl.Series) -> pl.Series:
        if self.elsewhere.is_empty():
            return pl.repeat(False, len(venues), eager=True)
        hashes = venues.hash()
        return self.elsewhere.gather(self.elsewhere.search_sorted(hashes).clip(0, len(self.elsewhere) - 1)) == hashes


NONE_LISTED = VenueTable(with_columns(None, VENUE_COLUMNS), pl.Series(dtype=pl.UInt64))


def clean_venues(reading: TableSource, box: Box | None) -> tuple[VenueTable, TableAccount]:
    """A venue with a bad position stays without it: its row may say that it is private or closed."""
    columns = {"line": pl.UInt32, **VENUE_COLUMNS, "private": pl.Boolean, "open": pl.Boolean}
    kept, elsewhere, misplaced = [with_columns(None, columns)], [NONE_LISTED.elsewhere], list[int]()
    with reading.batches() as (account, batches):
        swaps, unusable = SwapDetector(reading), 0
        for batch in batches:
            rows = account.leave_out(with_columns(batch, columns), {"no venue": pl.col("venue").is_null()})
            swaps.see(rows)
            bad = pl.any_horizontal(*_WRONG_POSITION.values(), _LAT.is_null() != _LON.is_null()).fill_null(False)
            misplaced += rows.filter(bad)["line"].to_list()
            unusable += rows.select(_OUT_OF_RANGE.sum()).item()  # NaN counts too
            rows = rows.with_columns(pl.when(~bad).then(pl.col("lat", "lon")))
            if box:
                elsewhere.append(rows.filter(~box.holds())["venue"].hash())
                rows = account.cut(rows, box.holds().fill_null(True))
            kept.append(rows)
        swaps.check()
        if 2 * unusable > account.rows_read:
            raise InputError(
                f"{unusable:,} of its {account.rows_read:,} positions are unreadable or out of range, the first in"
                f" {account.unit} {misplaced[0]}. Give degrees such as -73.99, or leave them empty."
            )
    if misplaced:
        account.warnings.append(
            f"{len(misplaced):,} positions are unreadable, out of range or (0, 0), the first in {account.unit}"
            f" {misplaced[0]}. Those venues are placed by their check-ins."
        )
    # Where rows or columns disagree, private and closed win, and the order of rows decides nothing.
    rows = pl.concat(kept).with_columns(
        pl.min_horizontal("public", ~pl.col("private")), pl.max_horizontal("closed", ~pl.col("open"))
    )
    if len(account.leave_out(rows, {"repeated venue": ~pl.col("venue").is_first_distinct()})) < len(rows):
        ordered = rows.sort("lat", "lon", "name", "category", nulls_last=True)
        details = pl.col("lat", "lon", "name", "category").drop_nulls().first()
        rows = ordered.group_by("venue").agg(details, pl.col("public").min(), pl.col("closed").max())
    return VenueTable(with_columns(rows, VENUE_COLUMNS), pl.concat(elsewhere).sort()), account


def clean_checkins(reading: TableSource, listed: VenueTable, box: Box | None) -> tuple[pl.DataFrame, TableAccount]:
    """Names and categories are held once each, which keeps millions of rows small."""
    with reading.batches() as (account, batches):
        details = [role for _, role in account.columns if role in ("name", "category")]
        columns = {"line": pl.UInt32, **CHECKIN_COLUMNS, **dict.fromkeys(details, pl.String)}
        compact = [pl.col(name).cast(pl.Categorical(pl.Categories.random())) for name in details]
        kept, swaps = [with_columns(None, columns).with_columns(compact)], SwapDetector(reading)
        pinned = listed.venues.filter(_LAT.is_not_null())["venue"].implode()
        for batch in batches:
            rows = with_columns(batch, columns | {"bad_time": pl.Boolean})
            rows = rows.with_columns(pl.col("lat", "lon").fill_nan(None), **({} if "count" in batch else {"count": 1}))
            swaps.see(rows)
            rows = account.leave_out(rows, {f"no {role}": pl.col(role).is_null() for role in ("user", "venue")})
            if box:
                rows = account.cut(rows, ~listed.is_elsewhere(rows["venue"]))
            if rows["lat"].has_nulls() or rows["lon"].has_nulls():
                placed = _LAT.is_not_null() & _LON.is_not_null()
                rows = account.leave_out(rows, {"no position": ~placed & ~pl.col("venue").is_in(pinned)})
                rows = rows.with_columns(pl.when(placed).then(pl.col("lat", "lon")))
            unreadable = {"unreadable time": pl.col("bad_time"), "unreadable count": pl.col("count").is_null()}
            rows = account.leave_out(rows, _WRONG_POSITION | unreadable)
            if box:
                rows = account.cut(rows, box.holds() | pl.col("venue").is_in(pinned))
                rows = rows.with_columns(pl.col("user", "venue") + "")  # copies, which let go of the batch's text
            kept.append(rows.drop("bad_time").with_columns(compact).rechunk())
        swaps.check()
        if not account.rows_read:
            raise InputError("it has a header but no check-ins. Check that it was saved or exported whole.")
    rows = pl.concat(kept, rechunk=False).drop("line")
    if 0 < (undated := rows["time"].null_count()) < len(rows):
        account.warnings.append(f"{undated:,} check-ins have no time. They count as undated visits.")
    if rows["time"].count():
        repeats = _repeats(rows.drop(details), "user", "time") & rows["time"].is_not_null()
        del rows
        for number, start in enumerate(offsets_of(list(map(len, kept)))[:-1]):  # each frees room for the next
            kept[number] = account.leave_out(kept[number], {"exact duplicate": repeats.slice(start, len(kept[number]))})
    return pl.concat(kept, rechunk=False).drop("line"), account


def _repeats(rows: pl.DataFrame, one: str, other: str) -> pl.Series:
    """Which rows equal an earlier one. Sorting hashes of two columns finds the few that need comparing."""
    hashes = rows.select(pl.col(one).hash(1) ^ pl.col(other).hash(2)).to_series()
    ordered = hashes.to_numpy(writable=True)
    ordered.sort()
    suspects = hashes.is_in(pl.Series(ordered[1:][ordered[1:] == ordered[:-1]]).implode())
    repeats = suspects.arg_true().filter(~rows.filter(suspects).to_struct().is_first_distinct())
    return pl.repeat(False, len(rows), eager=True).scatter(repeats, True)


def clean_friends(
    reading: TableSource, among: pl.Series | None, until: datetime | None
) -> tuple[pl.DataFrame, TableAccount]:
    """With `among`, only the friendships between those people; with `until`, none dated later."""
    columns = {"line": pl.UInt32, **FRIEND_COLUMNS}
    kept, user, friend = [with_columns(None, columns)], pl.col("user"), pl.col("friend")
    with reading.batches() as (account, batches):
        for batch in batches:
            unusable = {"no user": user.is_null() | friend.is_null(), "unreadable time": pl.col("bad_time")}
            rows = with_columns(account.leave_out(batch, unusable), columns)
            if among is not None:
                rows = account.cut(rows, user.is_in(among.implode()) & friend.is_in(among.implode()))
            kept.append(account.cut(rows, (pl.col("time") < until).fill_null(True)) if until else rows)
    rows = account.leave_out(pl.concat(kept), {"self-friendship": user == friend})
    pairs = rows.select(one=pl.min_horizontal(user, friend), other=pl.max_horizontal(user, friend))
    account.leave_out(rows, {"repeated pair": _repeats(pairs, "one", "other")})
    return rows.drop("line"), account  # with the repeats, since the earliest of their times counts
