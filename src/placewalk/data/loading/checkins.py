"""From files, databases and data frames to a Dataset."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

import polars as pl

from placewalk.data.building import build_dataset
from placewalk.data.dataset import Dataset
from placewalk.data.io.columns import CHECKINS, FRIENDS, VENUES, TableSchema
from placewalk.data.io.headers import ColumnSpec
from placewalk.data.loading.cleaning import NONE_LISTED, TableSource, clean_checkins, clean_friends, clean_venues
from placewalk.data.loading.filters import Cuts, area, instant
from placewalk.data.loading.report import Cut, LoadReport, TableAccount
from placewalk.data.loading.times import TimeReader
from placewalk.errors import InputError

_ROUNDED_ID = r"^\d[.,]\d{1,5}E\+(1[1-9]|[2-9]\d)$"


class Loaded(NamedTuple):
    dataset: Dataset
    account: LoadReport


def load(checkins: Any, friends: Any = None, venues: Any = None, **options: Any) -> Dataset:
    """Reads check-ins, and optionally friendships and venues. It takes the options of `read`, such as `timezone`.

    What became of the rows goes to the logger "placewalk": as a warning if any were left out.
    """
    dataset, account = read(checkins, friends, venues, **options)
    account.tell()
    return dataset


def read(
    checkins: Any,
    friends: Any = None,
    venues: Any = None,
    *,
    timezone: str | None = None,
    date_order: str | None = None,
    columns: Mapping[str, str | int | None] | None = None,
    layout: str | None = None,
    encoding: str | None = None,
    table: str | None = None,
    query: str | None = None,
    city: str | None = None,
    bbox: str | Sequence[float] | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    min_user_checkins: int = 1,
    min_venue_checkins: int = 1,
) -> Loaded:
    """The Dataset, and an account of every column and row. Each source is a path, a database URL or a data frame.

    Args:
        timezone: The zone of times that name none, such as "America/New_York". Without it they are in UTC.
        date_order: "dmy" or "mdy", for dates that could be read either way.
        columns: A name or number for a role, as in `{"user": "who", "venues.name": 4}`. None ignores the role.
        layout: The publisher's layout of files with no header.
        encoding: Of text that is not UTF-8, UTF-16 or Windows-1252.
        table: The table, sheet or archived file that holds the check-ins. `path#name` says this for any source.
        query: SQL that selects the check-ins.
        city: Keep only a named city.
        bbox: Keep only this area: south, west, north, east.
        since: Keep only check-ins from this time on.
        until: Keep only check-ins before this time.
        min_user_checkins: Keep only users with so many check-ins, after all other cuts.
        min_venue_checkins: The same for venues.
    """

    def times() -> TimeReader:
        return TimeReader(timezone or "UTC", date_order)

    def reading(source: Any, kind: TableSchema, *selection: str | None) -> TableSource:
        return TableSource(source, ColumnSpec(kind, columns or {}, layout, encoding), times(), *selection)

    if table is not None and query is not None:
        raise InputError("A table and a query were both given. Give one of them.")
    span = instant(since, times()), instant(until, times())
    cuts = Cuts(area(city, bbox), *span, min_user_checkins, min_venue_checkins)

    listed, of_venues = (NONE_LISTED, None) if venues is None else clean_venues(reading(venues, VENUES), cuts.box)
    rows, of_checkins = clean_checkins(main := reading(checkins, CHECKINS, table, query), listed, cuts.box)
    if timezone is None and main.times.met_local_clock:
        of_checkins.warnings.append("its times name no zone, and are read as UTC. If they are local, give --timezone.")
    account = LoadReport(of_checkins, venues=of_venues)
    venue_table = _with_details(listed.venues, rows, of_checkins)
    if cuts.box:
        _record(account, f"Within {city or 'the bbox'}", of_checkins.rows_cut, rows)
    uncut = rows
    for name, remaining in cuts.after_area(rows):
        of_checkins.rows_cut += len(rows) - len(remaining)
        _record(account, name, len(rows) - len(remaining), remaining)
        rows = remaining
    if len(rows) < len(uncut):  # a venue that was cut must not come back as one that awaits its first visitor
        gone = _ids(uncut, "venue").filter(~_ids(uncut, "venue").is_in(_ids(rows, "venue").implode())).implode()
        venue_table = venue_table.filter(~pl.col("venue").is_in(gone))
        if of_venues:
            of_venues.cut(listed.venues, ~pl.col("venue").is_in(gone))

    pairs = None
    if friends is not None:
        among = _ids(rows, "user") if account.cuts else None
        pairs, account.friends = clean_friends(reading(friends, FRIENDS), among, cuts.until)
    dataset = build_dataset(rows, pairs, venue_table, timezone)
    _check_ids(dataset, of_checkins.source)
    _warn_of_strangers(dataset, account, listed.venues)
    return Loaded(dataset, account)


def _ids(rows: pl.DataFrame, role: str) -> pl.Series:
    return rows[role].unique().sort()


def _record(account: LoadReport, name: str, rows_cut: int, rows: pl.DataFrame) -> None:
    if rows.is_empty():
        raise InputError(f"{name}: no check-ins are left. Loosen that cut; `placewalk inspect` shows what there is.")
    checkins = int(rows["count"].cast(pl.Int64).sum())
    account.cuts.append(Cut(name, rows_cut, checkins, rows["user"].n_unique(), rows["venue"].n_unique()))


def _with_details(venues: pl.DataFrame, checkins: pl.DataFrame, account: TableAccount) -> pl.DataFrame:
    """Where the venue table has no name or category, a venue takes the commonest among its check-ins."""
    for detail in {"name", "category"} & set(checkins.columns):
        if detail == "name" and _names_are_of_people(checkins):
            account.columns = [(name, None if role == "name" else role) for name, role in account.columns]
            continue
        uses = checkins.drop_nulls(detail).group_by("venue", detail).len().cast({detail: pl.String})
        commonest = uses.sort("len", detail, descending=[True, False]).unique("venue", keep="first").drop("len")
        venues = commonest.update(venues.select("venue", detail), on="venue", how="full").join(
            venues.drop(detail), "venue", how="left"
        )
    return venues.with_columns(pl.col("name", "category").str.normalize("NFC"))


def _names_are_of_people(checkins: pl.DataFrame) -> bool:
    """A column called `name` may hold the user's, which must not be shown as a venue's."""
    named = checkins.drop_nulls("name")
    constant = {who: named.n_unique([who, "name"]) == named[who].n_unique() for who in ("user", "venue")}
    return constant["user"] and not constant["venue"]


def _check_ids(dataset: Dataset, source: str) -> None:
    for role, ids in (("user", dataset.user_ids), ("venue", dataset.venues.ids)):
        if b"E+" in ids.utf8.tobytes() and (rounded := ids.series.str.extract(_ROUNDED_ID, 0).min()):
            raise InputError(
                f"Cannot read {source}: a spreadsheet has rounded its {role} ids, as in {rounded!r}, so different"
                " ones may now be equal. Export it again with that column as text."
            )


def _warn_of_strangers(dataset: Dataset, account: LoadReport, listed: pl.DataFrame) -> None:
    """Ids that match nothing have usually been written in two ways."""
    for role, ids in (("user", dataset.user_ids), ("venue", dataset.venues.ids)):
        if all(re.fullmatch(r"\d+\.0", ids[number]) for number in range(len(ids))):
            account.checkins.warnings.append(f"its {role} ids end in .0, as in {ids[0]!r}, and are asked for so.")
    friends_match = (dataset.friendships.one < dataset.user_count).any()
    if account.friends and account.friends.rows_read and not friends_match:
        account.friends.warnings.append(f"no friend id matches any user, such as {dataset.user_ids[0]!r}.")
    if account.venues and len(listed) and not listed["venue"].is_in(dataset.venues.ids.series.implode()).any():
        account.venues.warnings.append(f"no venue id matches any of the check-ins, such as {dataset.venues.ids[0]!r}.")
