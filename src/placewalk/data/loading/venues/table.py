"""The rules by which a venue table's rows are kept, and their details put into the stored forms."""

from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl

from placewalk.data.building import with_columns
from placewalk.data.io.headers import Header, listed
from placewalk.data.io.tables import RawTable
from placewalk.data.loading import cells
from placewalk.data.loading.categories import categories_of
from placewalk.data.loading.diagnostics.checks import OUT_OF_RANGE, WRONG_POSITION, SwapDetector
from placewalk.data.loading.diagnostics.report import TableReport, Tally
from placewalk.data.loading.filters import Box
from placewalk.data.loading.reading import TableReader
from placewalk.data.loading.venues.attributes import attributes_of
from placewalk.data.loading.venues.closures import closed_of
from placewalk.data.loading.venues.hours import readable_hours, written_hours
from placewalk.data.loading.venues.ids import choose_id, is_among
from placewalk.data.venues import VENUE_SCHEMA
from placewalk.errors import InputError

_LAT, _LON = pl.col("lat"), pl.col("lon")
_NO_HASHES = pl.Series(dtype=pl.UInt64)
# A venue stays, without the detail, if one of these is unreadable.
_DETAILS = {
    "hours": ("opening hours", "Their hours are unknown. Write them like Mo-Fr 09:00-17:00."),
    "popularity": ("a popularity", "It is unknown. Write a number from 0 up."),
}


@dataclass(frozen=True)
class VenueTable:
    """Holds the listed venues. Of those outside the area only a hash of the id is held, as there may be millions."""

    venues: pl.DataFrame = field(default_factory=lambda: with_columns(None, VENUE_SCHEMA))
    elsewhere: pl.Series = field(default_factory=_NO_HASHES.clone)

    def is_elsewhere(self, venues: pl.Series) -> pl.Series:
        """Returns whether the table places each of some ids outside the area."""
        return is_among(venues, self.elsewhere)


@dataclass(frozen=True)
class VenueRows:
    """Holds a venue table that has been read, with every column that could be its id."""

    rows: pl.DataFrame
    elsewhere: dict[str, pl.Series]
    header: Header
    report: TableReport

    def identified(self, checkins: pl.DataFrame | None = None, checkin_column: str = "") -> VenueTable:
        """Returns one row for each venue, under the ids that the first check-ins use."""
        names = {role: self.header.roles[role].name for role in _id_roles(self.rows)}
        elsewhere = defaultdict(_NO_HASHES.clone, self.elsewhere)
        role, warning = choose_id(self.rows, elsewhere, names, checkins, checkin_column)
        self.report.warnings += filter(None, [warning])
        self.report.assign("venue", names[role])
        rows = self.rows.with_columns(venue=role)
        rows = self.report.leave_out(rows, {"no venue": pl.col("venue").is_null()})
        return VenueTable(with_columns(_merged(rows, self.report), VENUE_SCHEMA), elsewhere[role])


def _id_roles(rows: pl.DataFrame) -> list[str]:
    return [role for role in rows.columns if role.partition(".")[0] == "venue"]


def read_venues(reader: TableReader, box: Box | None, has_checkins: bool) -> VenueRows:
    """Returns the table's rows within `box`.

    If there are check-ins, a venue with a bad position stays without it, since they may place it and its row may say
    that it is private or closed.
    """
    kept = [with_columns(None, {"line": pl.UInt32, **VENUE_SCHEMA})]
    elsewhere: dict[str, list[pl.Series]] = defaultdict(list)
    swaps, misplaced, unusable = SwapDetector(reader.spec), Tally(), Tally()
    unreadable = {detail: Tally() for detail in _DETAILS}

    def note_elsewhere(rows: pl.DataFrame) -> None:
        for role in _id_roles(rows) if has_checkins else ():
            elsewhere[role].append(cells.ids(rows[role]).hash())

    with reader.batches(box) as (table, report, batches):
        for rows in batches:
            rows = rows.with_columns(with_columns(rows, {"lat": pl.Float64, "lon": pl.Float64}))
            rows = report.leave_out(rows, {"no venue": pl.all_horizontal(pl.col(_id_roles(rows)).is_null())})
            swaps.see(rows)
            unusable.add(rows.filter(OUT_OF_RANGE)["line"])  # NaN counts too.
            is_misplaced = pl.any_horizontal(*WRONG_POSITION.values(), _LAT.is_null() != _LON.is_null())
            if has_checkins:
                misplaced.add(rows.filter(is_misplaced)["line"])
                rows = rows.with_columns(pl.when(~is_misplaced.fill_null(False)).then(pl.col("lat", "lon")))
            else:
                is_unplaced = pl.any_horizontal(pl.col("lat", "lon").fill_nan(None).is_null())
                rows = report.leave_out(rows, {"no position": is_unplaced, **WRONG_POSITION})
            if box:
                note_elsewhere(rows.filter(~box.holds()))
                rows = report.cut(rows, box.holds().fill_null(True))
                rows = rows.with_columns(pl.col(pl.String) + "")  # The copies let go of the whole batch's text.
            kept.append(_in_stored_form(rows, table.header, reader, unreadable))
        if table.outside is not None:
            for rows in table.outside.select(pl.all() if has_checkins else pl.len()).collect_batches():
                count = len(rows) if has_checkins else rows.item()
                report.rows_read += count
                report.rows_cut += count
                note_elsewhere(rows)
        swaps.check(table.header)
        _check(table, reader, report, unusable)
    if misplaced.rows:
        report.warnings.append(
            f"{misplaced.rows:,} positions are unreadable, out of range or (0, 0), the first in {report.unit}"
            f" {misplaced.first_lines[0]}. Those venues are placed by their check-ins."
        )
    for detail, tally in unreadable.items():
        if tally.rows:
            what, cure = _DETAILS[detail]
            first = f"the first in {report.unit} {tally.first_lines[0]}"
            report.warnings.append(f"{tally.rows:,} venues have {what} that cannot be read, {first}. {cure}")
    hashes = {role: pl.concat(parts).sort() for role, parts in elsewhere.items()}
    return VenueRows(pl.concat(kept, how="diagonal"), hashes, table.header, report)


def _check(table: RawTable, reader: TableReader, report: TableReport, unusable: Tally) -> None:
    if 2 * unusable.rows > report.rows_read:
        raise InputError(
            f"{unusable.rows:,} of its {report.rows_read:,} positions are unreadable or out of range, the first in"
            f" {report.unit} {unusable.first_lines[0]}.{reader.example('no position', unusable.first_lines[0])}"
            " Give degrees such as -73.99, not the metres of a projected reference system, or leave them empty."
        )
    for name in reader.spec.attributes:
        if f"attribute.{name}" not in table.header.roles:
            raise InputError(
                f"it has no column {name!r} to keep as an attribute. Its columns are {listed(table.header.columns)}."
            )


def _in_stored_form(
    rows: pl.DataFrame, header: Header, reader: TableReader, unreadable: dict[str, Tally]
) -> pl.DataFrame:
    details = [categories_of(rows, header.roles), closed_of(rows, reader.times.date_order), attributes_of(rows)]
    if (written := written_hours(rows)) is not None:
        hours = readable_hours(written)
        unreadable["hours"].add(rows["line"].filter(hours == ""))
        details.append(hours.replace("", None))
    if "popularity" in rows.columns:
        unreadable["popularity"].add(rows["line"].filter(rows["popularity"].is_nan()))
        details.append(rows["popularity"].fill_nan(None))
    rows = rows.with_columns(each for each in details if each is not None)

    # Where columns disagree, private wins.
    verdicts = [pl.col("public")] if "public" in rows.columns else []
    verdicts += [~pl.col("private")] if "private" in rows.columns else []
    verdicts += [pl.when(pl.col("tag.access") == "private").then(False)] if "tag.access" in rows.columns else []
    if verdicts:
        rows = rows.with_columns(public=pl.min_horizontal(verdicts))
    return with_columns(rows, {"line": pl.UInt32, **VENUE_SCHEMA, **dict.fromkeys(_id_roles(rows), pl.String)})


def _merged(rows: pl.DataFrame, report: TableReport) -> pl.DataFrame:
    """Returns one row a venue. Private, sensitive and closed win, and the order of the rows decides nothing."""
    if len(report.leave_out(rows, {"repeated venue": ~pl.col("venue").is_first_distinct()})) == len(rows):
        return rows
    details = "lat", "lon", "name", "category", "hours", "attributes"
    is_repeated = rows["venue"].is_duplicated()
    merged = (
        rows.filter(is_repeated)
        .sort(details, nulls_last=True)
        .group_by("venue")
        .agg(pl.col(details).drop_nulls().first(), pl.min("public"), pl.max("sensitive", "closed", "popularity"))
    )
    return pl.concat([rows.filter(~is_repeated).select(merged.columns), merged])
