"""The rules by which check-ins are kept or left out."""

from collections.abc import Callable
from itertools import chain

import polars as pl

from placewalk.arrays import offsets_of
from placewalk.data.building import CHECKIN_COLUMNS, with_columns
from placewalk.data.loading.categories import categories_of
from placewalk.data.loading.cells import repeats
from placewalk.data.loading.diagnostics.checks import WRONG_POSITION, SwapDetector, wrong_times
from placewalk.data.loading.diagnostics.report import TableReport
from placewalk.data.loading.filters import Box
from placewalk.data.loading.reading import TableReader
from placewalk.data.loading.venues.table import VenueRows, VenueTable
from placewalk.errors import InputError


def read_checkins(
    reader: TableReader,
    venue_rows: VenueRows | None,
    box: Box | None,
    keep: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows,
) -> tuple[pl.DataFrame, VenueTable, TableReport]:
    """Returns the usable check-ins within `box`, the venue table under the ids that they use, and their report.

    The check-ins also have `name`, `category` and `rating`, if the source has those. `keep` is given the usable rows of
    each batch, and returns those to hold in memory.
    """
    with reader.batches() as (table, report, batches):
        roles = table.header.roles
        first = next(batches, None)
        listed = venue_rows.identified(first, roles["venue"].name) if venue_rows else VenueTable()
        pinned = listed.venues.filter(pl.col("lat").is_not_null())["venue"].implode()
        has_category = any(role.partition(".")[0] in ("category", "subcategory", "tag") for role in roles)
        details = ["name"] * ("name" in roles) + ["category"] * has_category
        columns = {"line": pl.UInt32, **CHECKIN_COLUMNS, **dict.fromkeys(details, pl.String)}
        columns |= {"rating": pl.Float64} if "rating" in roles else {}
        # Each name and category is held once, which keeps millions of rows small.
        compact = [pl.col(name).cast(pl.Categorical(pl.Categories.random())) for name in details]
        kept, swaps = [with_columns(None, columns).with_columns(compact)], SwapDetector(reader.spec)
        for rows in () if first is None else chain([first], batches):
            rows = rows.with_columns(categories_of(rows, roles)) if has_category else rows
            rows = rows if "count" in roles else rows.with_columns(count=1)
            rows = with_columns(rows, columns | {"bad_time": pl.Boolean})
            rows = rows.with_columns(pl.col("lat", "lon").fill_nan(None))
            swaps.see(rows)
            kept.append(keep(_usable(rows, report, listed, pinned, box)).with_columns(compact).rechunk())
        swaps.check(table.header)
        if not report.rows_read and listed.venues.is_empty():
            raise InputError("it has a header but no check-ins. Check that it was saved or exported whole.")
    if not report.rows_read:
        report.warnings.append("it has no check-ins, so the venue table is all that there is to go by.")
    return _without_duplicates(kept, report), listed, report


def _usable(
    rows: pl.DataFrame, report: TableReport, listed: VenueTable, pinned: pl.Series, box: Box | None
) -> pl.DataFrame:
    """Returns the rows of one batch that are kept. `pinned` has the ids that the venue table gives a position."""
    rows = report.leave_out(rows, {f"no {role}": pl.col(role).is_null() for role in ("user", "venue")})
    if box:
        rows = report.cut(rows, ~listed.is_elsewhere(rows["venue"]))
    if rows["lat"].has_nulls() or rows["lon"].has_nulls():
        placed = pl.all_horizontal(pl.col("lat", "lon").is_not_null())
        rows = report.leave_out(rows, {"no position": ~placed & ~pl.col("venue").is_in(pinned)})
        rows = rows.with_columns(pl.when(placed).then(pl.col("lat", "lon")))
    rows = report.leave_out(rows, WRONG_POSITION | wrong_times() | {"unreadable count": pl.col("count").is_null()})
    if box:
        rows = report.cut(rows, box.holds() | pl.col("venue").is_in(pinned))
        rows = rows.with_columns(pl.col("user", "venue") + "")  # The copies let go of the whole batch's text.
    return rows.drop("bad_time")


def _without_duplicates(batches: list[pl.DataFrame], report: TableReport) -> pl.DataFrame:
    """Returns the batches as one table, in which no dated row repeats another. It changes the list as it goes."""
    rows = pl.concat(batches, rechunk=False).select(*CHECKIN_COLUMNS)
    if 0 < (undated := rows["time"].null_count()) < len(rows):
        report.warnings.append(f"{undated:,} check-ins have no time. They count as undated visits.")
    if rows["time"].count():
        is_repeat = repeats(rows, "user", "time") & rows["time"].is_not_null()
        del rows
        for number, start in enumerate(offsets_of(list(map(len, batches)))[:-1]):  # Each frees room for the next.
            causes = {"exact duplicate": is_repeat.slice(start, len(batches[number]))}
            batches[number] = report.leave_out(batches[number], causes)
    return pl.concat(batches, rechunk=False).drop("line")


def with_details(venues: pl.DataFrame, checkins: pl.DataFrame, report: TableReport) -> pl.DataFrame:
    """Returns the venue table, where a venue with no name or category takes the commonest among its check-ins."""
    for detail in {"name", "category"} & set(checkins.columns):
        if detail == "name" and _names_are_of_people(checkins):
            report.assign("name", None)
            continue
        uses = checkins.drop_nulls(detail).group_by("venue", detail).len().cast({detail: pl.String})
        commonest = uses.sort("len", detail, descending=[True, False]).unique("venue", keep="first").drop("len")
        filled = commonest.update(venues.select("venue", detail), on="venue", how="full")
        venues = filled.join(venues.drop(detail), "venue", how="left")
    return venues.with_columns(pl.col("name", "category").str.normalize("NFC"))


def _names_are_of_people(checkins: pl.DataFrame) -> bool:
    """A column called `name` may hold the user's, which must not be shown as a venue's."""
    named = checkins.drop_nulls("name")
    constant = {who: named.n_unique([who, "name"]) == named[who].n_unique() for who in ("user", "venue")}
    return constant["user"] and not constant["venue"]
