"""From the sources to each region's tables on disk. The check-ins pass through memory a part at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from placewalk.data.building import CHECKIN_COLUMNS, FEEDBACK_COLUMNS, FRIEND_COLUMNS, median_degrees, with_columns
from placewalk.data.io.schemas import CHECKINS, FEEDBACK, FRIENDS, VENUES
from placewalk.data.loading import doubts
from placewalk.data.loading.cells import repeats
from placewalk.data.loading.checkins import read_checkins, with_details
from placewalk.data.loading.diagnostics.report import LoadReport
from placewalk.data.loading.feedback import ratings_in, read_feedback
from placewalk.data.loading.friends import read_friends
from placewalk.data.loading.reading import ReadingOptions
from placewalk.data.loading.venues.table import read_venues
from placewalk.data.venues import VENUE_SCHEMA
from placewalk.errors import InputError
from placewalk.parallel.context import Context
from placewalk.regions.layout import CELL_DEGREES, Layout
from placewalk.regions.spool import Spool

_BUCKETS = 256  # All the rows of one venue fall into one bucket.
_BUCKET = pl.col("venue").hash() % _BUCKETS
_MOST_ROWS = 4_000_000  # Buckets are read together up to this size.


class RegionTables:
    """Holds the tables of every region on disk."""

    def __init__(self, folder: Path) -> None:
        self.checkins, self.friends, self.venues, self.feedback = (Spool(folder) for _ in range(4))
        self._spools = (self.checkins, self.friends, self.venues, self.feedback)

    def add(self, spool: Spool, rows: pl.DataFrame) -> None:
        """Adds rows to one of the tables, each for the region in its column `region`."""
        columns: Any = (CHECKIN_COLUMNS, FRIEND_COLUMNS, VENUE_SCHEMA, FEEDBACK_COLUMNS)[self._spools.index(spool)]
        spool.add(with_columns(rows, columns | {"region": pl.Int32}), pl.col("region"))

    def read(self, region: int) -> list[pl.DataFrame]:
        """Returns a region's check-ins, friendships, venues and feedback."""
        return [spool.read([region]).drop("region", strict=False) for spool in self._spools]


class Sources:
    """Reads the sources by the rules of `load`. The check-ins go to disk, and the other tables stay in memory."""

    def __init__(self, folder: Path, sources: Sequence[Any], **given: Any) -> None:
        checkins, friends, venues, feedback = sources
        for option in given:
            if option not in ReadingOptions.__dataclass_fields__:
                raise InputError(f"Regions are fitted on all the check-ins, and take no option {option}. Leave it out.")
        if checkins is None:
            raise InputError("Regions are cut from check-ins, and there are none. Fit a venue table as one model.")
        options = ReadingOptions(**given)
        options.check(has_venues=venues is not None)
        reader, timezone = options.reader, options.timezone

        def spooled(rows: pl.DataFrame) -> pl.DataFrame:
            self._checkins.add(rows, _BUCKET)
            return rows.clear()

        self.timezone, self._folder, self._checkins = timezone, folder, Spool(folder)
        self._report = report = LoadReport()
        self._reader, venue_rows, readers = reader(checkins, CHECKINS, is_main=True), None, []
        if venues is not None:
            venue_rows = read_venues(venue_reader := reader(venues, VENUES), None, has_checkins=True)
            report.venues = venue_rows.report
            readers.append((venue_reader, report.venues))
        _, listed, report.checkins = read_checkins(self._reader, venue_rows, None, spooled)
        if not report.checkins.rows_kept:
            raise InputError("Regions are cut from check-ins, and there are none. Fit a venue table as one model.")
        doubts.warn_of_ignored_columns([*readers, (self._reader, report.checkins)])
        if timezone is None and self._reader.times.met_local_clock:
            report.checkins.warnings.append("its times name no zone, and are read as UTC. Else give --timezone.")
        self._venues = listed.venues
        self.friends, self._feedback = with_columns(None, FRIEND_COLUMNS), with_columns(None, FEEDBACK_COLUMNS)
        if friends is not None:
            self.friends, report.friends = read_friends(reader(friends, FRIENDS), None, None)
        if feedback is not None:
            self._feedback, report.feedback = read_feedback(reader(feedback, FEEDBACK))

    def split(self, most_checkins: int, margin_m: float, context: Context) -> tuple[Layout, RegionTables]:
        """Cuts the regions, and gives each all the rows of the venues that it or its margin holds, but for friends."""
        groups, places = list(self._checkins.ranges(_BUCKETS, _MOST_ROWS)), Spool(self._folder)
        cells = pl.DataFrame(schema={"lat": pl.Float64, "lon": pl.Float64, "rows": pl.Int64})
        for number in context.rounds("Choosing borders", len(groups)):
            placed = _positions(self._checkins.read(groups[number]), _within(self._venues, groups[number]))
            places.add(placed, pl.lit(number))
            middles = ((pl.col("lat", "lon") / CELL_DEGREES).floor() + 0.5) * CELL_DEGREES
            cells = pl.concat([cells, placed.select(middles, "rows")]).group_by("lat", "lon").sum()
        lat, lon, rows = (column.to_numpy() for column in cells.sort("lat", "lon"))
        layout = Layout.of(lat.clip(-90, 90), lon.clip(-180, 180), rows, most_checkins, margin_m)

        tables = RegionTables(self._folder)
        for number in context.rounds("Sorting into regions", len(groups)):
            self._distribute(groups[number], _holders(places.read([number]), layout), tables)
        for table in self._report.tables():
            table.warnings = list(dict.fromkeys(table.warnings))
        self._report.log()
        return layout, tables

    def _distribute(self, buckets: range, holders: pl.DataFrame, tables: RegionTables) -> None:
        rows, report = self._checkins.read(buckets), self._report.checkins
        assert report is not None
        is_repeat = repeats(rows.select(*CHECKIN_COLUMNS), "user", "time") & rows["time"].is_not_null()
        rows = report.leave_out(rows, {"exact duplicate": is_repeat})
        venues = with_details(_within(self._venues, buckets), rows, report)
        feedback = [_within(self._feedback, buckets), ratings_in(rows, self._reader, report)]
        tables.add(tables.checkins, rows.join(holders, "venue"))
        tables.add(tables.venues, venues.join(holders, "venue"))
        tables.add(tables.feedback, pl.concat(each for each in feedback if each is not None).join(holders, "venue"))


def _within(table: pl.DataFrame, buckets: range) -> pl.DataFrame:
    return table.filter(_BUCKET.is_between(buckets.start, buckets.stop, closed="left"))


def _positions(checkins: pl.DataFrame, venues: pl.DataFrame) -> pl.DataFrame:
    """Returns where a Dataset will place each venue, and its number of `rows`. One with no check-in counts as one."""
    seen = checkins.group_by("venue").agg(pl.median("lat"), lon=median_degrees("lon"), rows=pl.len())
    placed = seen.update(venues.select("venue", "lat", "lon").drop_nulls(), "venue", how="full")
    return placed.with_columns(pl.col("rows").fill_null(1).cast(pl.Int64))


def _holders(places: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Returns a row for each venue and each region that holds it."""
    lat, lon = places["lat"].to_numpy(), places["lon"].to_numpy()
    held = (places.select("venue").filter(layout.covers(region, lat, lon)) for region in np.arange(len(layout.boxes)))
    return pl.concat(venues.with_columns(region=pl.lit(region, pl.Int32)) for region, venues in enumerate(held))
