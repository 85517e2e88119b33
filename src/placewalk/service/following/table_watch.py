"""Reading the rows of one followed table that are new since the last look."""

from dataclasses import replace
from typing import Any

import polars as pl
import sqlalchemy as sa

from placewalk.data.building import CHECKIN_COLUMNS, FEEDBACK_COLUMNS, with_columns
from placewalk.data.dataset import Dataset, datetimes
from placewalk.data.loading.feedback import ratings_in, read_feedback
from placewalk.data.loading.reading import TableReader
from placewalk.data.loading.venues.table import read_venues
from placewalk.errors import InputError
from placewalk.service.following.changes import select_changes
from placewalk.service.following.tables import FollowedTables

Rows = dict[str, pl.DataFrame]  # By kind, since a table of check-ins may hold ratings too.
_VISIT = ("user", "venue", "time")


class TableWatch:
    """Remembers how far one table has been read. Its first look reads the whole table."""

    def __init__(self, tables: FollowedTables, kind: str, timezone: str | None) -> None:
        self._kind, self._table = kind, tables.tables[kind]
        self._reader = tables.reader(kind, timezone)
        self._position: Any = None
        self._seen: dict[str, pl.Series] = {}  # These are the hashes of the rows that the last look selected.
        self._next = (self._position, self._seen)

    def look(self, connection: sa.Connection, dataset: Dataset) -> Rows:
        """Returns the rows that may be new to the dataset. It returns them again unless `advance` is called first."""
        query, position = select_changes(connection, self._table, self._position, self._kind == "checkins")
        # Asking here first spares a second connection and the column rules, on the many looks that find nothing.
        has_rows = query is not None and connection.exec_driver_sql(f"SELECT EXISTS ({query})").scalar_one()
        connection.rollback()
        if not has_rows:
            self._next = position, self._seen if query is None else {}
            return {}
        try:
            rows = self._read(replace(self._reader, part=None, query=query), dataset)
        except InputError:
            # `load` refuses rows that are mostly unusable, which says little of a few. So it judges the whole table.
            rows = self._read(self._reader, dataset)
        hashes = {kind: table.hash_rows() for kind, table in rows.items()}
        self._next = position, hashes
        for kind, seen in self._seen.items():
            rows[kind] = rows[kind].filter(~hashes[kind].is_in(seen.implode()))
        if "checkins" in rows:
            rows["checkins"] = _not_fitted(rows["checkins"], dataset)
        return rows

    def advance(self) -> None:
        """Notes that the rows of the last look have been recorded."""
        self._position, self._seen = self._next

    def _read(self, reader: TableReader, dataset: Dataset) -> Rows:
        if self._kind == "checkins":
            return _read_checkins(reader)
        if self._kind == "feedback":
            return {"feedback": read_feedback(reader)[0]}
        listed = read_venues(reader, None, has_checkins=True)
        venues = listed.identified(dataset.venues.ids.series.to_frame("venue")).venues
        # Of several columns of ids, only the whole table shows which one the check-ins use.
        column = next(name for name, role in listed.report.columns if role == "venue")
        self._reader.spec = replace(reader.spec, columns={**reader.spec.columns, "venues.venue": column})
        return {"venues": venues}


def _read_checkins(reader: TableReader) -> Rows:
    """Keeps rows with no position, which `load` would leave out, since the model may know their venues."""
    columns = CHECKIN_COLUMNS | {"rating": pl.Float64}
    with reader.batches() as (table, report, batches):
        rows = pl.concat([with_columns(None, columns), *(with_columns(batch, columns) for batch in batches)])
        ratings = ratings_in(rows, reader, report) if "rating" in table.header.roles else None
    checkins = rows.select(*_VISIT, pl.col("lat", "lon").fill_nan(None))
    return {"checkins": checkins, "feedback": with_columns(ratings, FEEDBACK_COLUMNS).drop_nulls(_VISIT)}


def _not_fitted(rows: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """Returns the check-ins that the dataset does not hold. It reads only their own users' part of it."""
    checkins = dataset.checkins
    indices = pl.DataFrame(
        {
            "user": dataset.user_ids.find_all(rows["user"].fill_null("")),
            "venue": dataset.venues.ids.find_all(rows["venue"].fill_null("")),
            "time": rows["time"],
        }
    ).with_row_index()
    users = indices["user"].filter(indices["user"] >= 0).unique().to_numpy()
    spans = pl.int_ranges(pl.Series(checkins.offsets[users]), pl.Series(checkins.offsets[users + 1]), eager=True)
    own = spans.explode().drop_nulls().to_numpy()
    fitted = pl.DataFrame(
        {"user": checkins.user[own], "venue": checkins.venue[own], "time": datetimes(checkins.time[own])}
    )
    return rows[indices.join(fitted, _VISIT, how="anti", nulls_equal=True, maintain_order="left")["index"]]
