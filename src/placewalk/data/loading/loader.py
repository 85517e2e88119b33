"""Loads a Dataset from files, databases and data frames."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

import polars as pl

from placewalk.data.building import CHECKIN_COLUMNS, build_dataset, with_columns
from placewalk.data.dataset import Dataset
from placewalk.data.io.schemas import CHECKINS, FEEDBACK, FRIENDS, VENUES, TableSchema
from placewalk.data.loading import doubts
from placewalk.data.loading.checkins import read_checkins, with_details
from placewalk.data.loading.diagnostics.report import Cut, LoadReport, TableReport
from placewalk.data.loading.feedback import ratings_in, read_feedback
from placewalk.data.loading.filters import Cuts, area, instant
from placewalk.data.loading.friends import read_friends
from placewalk.data.loading.reading import ReadingOptions, TableReader
from placewalk.data.loading.venues.table import VenueRows, read_venues
from placewalk.errors import InputError


class Loaded(NamedTuple):
    """Holds a Dataset, and the report of what became of every column and row."""

    dataset: Dataset
    account: LoadReport


def load(
    checkins: Any = None, friends: Any = None, venues: Any = None, feedback: Any = None, **options: Any
) -> Dataset:
    """Reads check-ins or a venue table or both, and optionally friendships and feedback.

    What became of the rows goes to the logger "placewalk", as a warning if any were left out.

    Args:
        checkins: Who went where and when. Like each source, it is a path, a database URL or a data frame.
        friends: Pairs of friends.
        venues: The venues' positions and details. With no check-ins, it is a city on its first day.
        feedback: Dismissals, saves, likes and ratings.
        **options: Those of `placewalk.data.loading.read`, such as `timezone`, `columns`, `attributes` and `bbox`.

    Returns:
        The Dataset, which `fit` and `evaluate` take.

    Raises:
        InputError: A source cannot be read, is ambiguous, or has mostly unusable rows. The message says what to do.
    """
    dataset, report = read(checkins, friends, venues, feedback, **options)
    report.log()
    return dataset


def read(
    checkins: Any = None,
    friends: Any = None,
    venues: Any = None,
    feedback: Any = None,
    *,
    timezone: str | None = None,
    date_order: str | None = None,
    columns: Mapping[str, str | int | None] | None = None,
    attributes: str | Sequence[str] = (),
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
    """Reads the same sources as `load`, and returns the report instead of logging it.

    Args:
        checkins: Who went where and when. Like each source, it is a path, a database URL or a data frame.
        friends: Pairs of friends.
        venues: The venues' positions and details. It or `checkins` must be given.
        feedback: Dismissals, saves, likes and ratings.
        timezone: The zone of times that name none, such as "America/New_York". Without it they are in UTC.
        date_order: "dmy" or "mdy", for dates that could be read either way.
        columns: A name or number for a role, as in `{"user": "who.id", "venues.name": 4}`. None ignores the role.
        attributes: Columns of the venue table to keep, besides the usual ones. Everyone who gets a list sees them.
        layout: The publisher's layout of files with no header.
        encoding: The encoding of text that is not UTF-8, UTF-16 or Windows-1252.
        table: The table, sheet, archived file or JSON key that holds the check-ins, or the venues if there are no
            check-ins. `path#name` says this for any source.
        query: SQL that selects the same.
        city: Keep only a named city.
        bbox: Keep only this area: south, west, north, east.
        since: Keep only check-ins from this time on.
        until: Keep only check-ins before this time.
        min_user_checkins: Keep only users with so many check-ins, after all other cuts.
        min_venue_checkins: The same for venues.

    Returns:
        The Dataset, and the report of every column and row as `account`.

    Raises:
        InputError: A source cannot be read, is ambiguous, or has mostly unusable rows, or an option is wrong.
    """
    if checkins is None and venues is None:
        raise InputError("There are no check-ins and no venues to read. Give a path, a database URL or a data frame.")
    options = ReadingOptions(timezone, date_order, columns, attributes, layout, encoding, table, query)
    options.check(has_venues=venues is not None)

    def reader(source: Any, schema: TableSchema) -> TableReader:
        return options.reader(source, schema, is_main=schema is (VENUES if checkins is None else CHECKINS))

    span = instant(since, options.times()), instant(until, options.times())
    cuts = Cuts(area(city, bbox), city or "the bbox", *span, min_user_checkins, min_venue_checkins)
    report, readers = LoadReport(), []
    venue_rows = all_feedback = None
    if venues is not None:
        venue_rows = read_venues(venue_reader := reader(venues, VENUES), cuts.box, has_checkins=checkins is not None)
        report.venues = venue_rows.report
        readers.append((venue_reader, report.venues))
    if checkins is None:
        assert venue_rows is not None
        rows, venue_table = with_columns(None, CHECKIN_COLUMNS), _catalogue(venue_rows, cuts, report)
    else:
        rows, listed, report.checkins = read_checkins(
            checkin_reader := reader(checkins, CHECKINS), venue_rows, cuts.box
        )
        readers.append((checkin_reader, report.checkins))
        venue_table = with_details(listed.venues, rows, report.checkins)
        rows, gone = _after_cuts(rows, cuts, report, report.checkins)
        # A venue that was cut must not come back as one that awaits its first visitor.
        venue_table = venue_table.filter(~pl.col("venue").is_in(gone))
        if report.venues:
            report.venues.cut(listed.venues, ~pl.col("venue").is_in(gone))
        all_feedback = ratings_in(rows, checkin_reader, report.checkins)

    users = rows["user"].unique() if report.cuts and len(rows) else None
    pairs = None
    if friends is not None:
        pairs, report.friends = read_friends(reader(friends, FRIENDS), users, cuts.until)
    if feedback is not None:
        known = pl.concat([rows["venue"].unique(), venue_table.drop_nulls("lat")["venue"]])
        given, report.feedback = read_feedback(reader(feedback, FEEDBACK), known, users, cuts.until)
        all_feedback = given if all_feedback is None else pl.concat([all_feedback, given])
    dataset = build_dataset(rows, pairs, venue_table, timezone, all_feedback)

    doubts.check_ids(dataset, next(report.tables()).source)
    doubts.warn_of_ignored_columns(readers)
    if report.checkins:
        doubts.warn_of_times(dataset, checkin_reader, report.checkins, timezone)
        doubts.warn_of_strangers(dataset, report, listed.venues)
    return Loaded(dataset, report)


def _catalogue(venue_rows: VenueRows, cuts: Cuts, report: LoadReport) -> pl.DataFrame:
    """Returns the venue table of a city that has no check-ins yet."""
    if cuts != Cuts(cuts.box, cuts.area_name):
        raise InputError("There are no check-ins to cut by time or by count. A venue table is cut by --city or --bbox.")
    venues = venue_rows.identified().venues
    if venues.is_empty():
        problem = "it has no venues"
        if venue_rows.report.rows_cut:
            problem = f"none of its venues is within {cuts.area_name}. An area is south,west,north,east: latitude first"
        raise InputError(f"Cannot use the venue table in {venue_rows.report.source}: {problem}.")
    if cuts.box:
        report.cuts.append(Cut(f"Within {cuts.area_name}", venue_rows.report.rows_cut, 0, 0, len(venues)))
    return venues.with_columns(pl.col("name", "category").str.normalize("NFC"))


def _after_cuts(
    rows: pl.DataFrame, cuts: Cuts, report: LoadReport, of_checkins: TableReport
) -> tuple[pl.DataFrame, pl.Series]:
    """Returns the check-ins that the cuts leave, and a list of the venues that lost all of theirs."""

    def record(name: str, rows_cut: int, rows: pl.DataFrame) -> None:
        if rows.is_empty() and of_checkins.rows_read:
            raise InputError(
                f"{name}: no check-ins are left. Loosen that cut; `placewalk inspect` shows what there is."
            )
        checkins = int(rows["count"].cast(pl.Int64).sum())
        report.cuts.append(Cut(name, rows_cut, checkins, rows["user"].n_unique(), rows["venue"].n_unique()))

    if cuts.box:
        record(f"Within {cuts.area_name}", of_checkins.rows_cut, rows)
    uncut = rows
    for name, remaining in cuts.after_area(rows):
        of_checkins.rows_cut += len(rows) - len(remaining)
        record(name, len(rows) - len(remaining), remaining)
        rows = remaining
    before = uncut["venue"].unique() if len(rows) < len(uncut) else rows["venue"].clear()
    return rows, (before.filter(~before.is_in(rows["venue"].unique().implode())) if len(before) else before).implode()
