"""Words why most of a table's rows are unusable, and what was assumed in reading it."""

from collections.abc import Iterator

import polars as pl

from placewalk.data.io.headers import ColumnSpec, Header
from placewalk.data.io.nested import as_text
from placewalk.data.io.roles import POSITION_ROLES
from placewalk.data.io.schemas import plain
from placewalk.data.io.tables import ONLY_USER, RawTable
from placewalk.data.loading.diagnostics.report import TableReport

_POSITIONS = ("lat", "lon", *POSITION_ROLES)
_CHECK_COLUMNS = "Check which column is which, and name them with --column."
# Each cause of leaving rows out has the roles whose cells a refusal shows, and the cure that it gives.
_CAUSES = {
    "no user": (("user", "friend"), _CHECK_COLUMNS),
    "no venue": (("venue",), _CHECK_COLUMNS),
    "no position": (_POSITIONS, "Give lat and lon columns, or --venues with the positions of these venue ids."),
    "position (0, 0)": (_POSITIONS, "Export the real positions, or leave them empty."),
    "position out of range": (
        _POSITIONS,
        "Give degrees, not the metres of a projected reference system: latitude up to ±90 and longitude up to ±180.",
    ),
    "unreadable time": (("date", "time"), "Write times like 2010-10-19T23:55:27Z, or read it without them: {time}"),
    "time in the future": (("date", "time"), "Check the times, and this machine's clock."),
    "unreadable count": (("count",), "Write whole numbers from 1 up, or read it without them: {count}"),
    "unknown kind": (("kind",), "Write dismiss, save, like or rating."),
    "unreadable rating": (("value",), "Give ratings from 1 to 5."),
    "too many cells": ((), "Put quotes around cells that hold the separator."),
}


def example(header: Header, head: pl.DataFrame | None, cause: str, line: int) -> str:
    """Returns a sentence that shows the cells for which a row was left out, if the row is in `head`."""
    if head is None or (row := head.filter(pl.col("line") == line)).is_empty():
        return ""
    roles = [role for role in _CAUSES[cause][0] if role in row.columns and role in header.roles]
    values = {header.roles[role].name: as_text(row[role])[0] for role in roles}
    shown = (f"{name!r:.60} " + (f"holds {value!r:.80}" if value else "is empty") for name, value in values.items())
    return f" In the first of them, the column {' and '.join(shown)}." if values else ""


def refusal(report: TableReport, header: Header, head: pl.DataFrame | None, spec: ColumnSpec) -> str:
    """Returns the counts of the rows that were left out, a value of the commonest cause, and its cure."""
    cause = max(report.left_out, key=lambda cause: report.left_out[cause].rows)
    line = report.left_out[cause].first_lines[0]
    cure = _CAUSES[cause][1].format(time=spec.option_for("time"), count=spec.option_for("count"))
    shown = example(header, head, cause, line)
    if cause == "no position" and not shown:
        unused = [f"{name!r:.40}" for name, role in report.columns if role is None]
        shown = example(header, head, "no venue", line) if report.table == "checkins" else ""
        shown += " It has no column of positions" + (
            f"; the unused ones are {', '.join(unused[:20])}." if unused else "."
        )
    if cause == "no position" and report.table == "venues":
        cure = f"Name them with {spec.option_for('position')}NAME, or with venues.lat and venues.lon."
    return f"{report.rows_left_out:,} of its {report.rows_read:,} rows cannot be used: {report.causes()}.{shown} {cure}"


def assumptions(table: RawTable, spec: ColumnSpec) -> Iterator[str]:
    """Yields a warning for each thing that the source left open, and that was settled by convention."""
    header = table.header
    if table.text and table.text.encoding == "cp1252" and not spec.encoding:
        yield "read as Windows-1252 (Latin-1). If names look wrong, give its --encoding."
    if header.export:
        yield f"it is one person's {header.export.app} export, read as the user {ONLY_USER!r}."
    if (y := header.roles.get("lat")) and plain(y.name) == "y" and "lat" not in spec.chosen():
        options = f"{spec.option_for('lat')}x {spec.option_for('lon')}y"
        yield f"its column {y.name!r} is read as the latitude. If it is the longitude, give {options}."
    if (pairs := header.roles.get("position")) and pairs.sample and pairs.sample[0].startswith("["):
        # With a `type` beside them, coordinates are surely in GeoJSON's order.
        beside = pairs.name.replace("coordinates", "type")
        if "." not in beside or beside == pairs.name or all(column.name != beside for column in header.columns):
            yield (
                f"its column {pairs.name!r} is read as [longitude, latitude]. If it is the other way round, give"
                f" {spec.option_for('latlon')}{pairs.name}."
            )
