"""The report of what became of every column and row that was read."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

_LINES_SHOWN = 5
_ROUTINE = {"repeated pair"}  # Many files list each friendship in both directions.

_log = logging.getLogger("placewalk")


@dataclass
class Tally:
    """Counts the rows that have one fault, and remembers where the first few are."""

    rows: int = 0
    first_lines: list[int] = field(default_factory=list)

    def add(self, lines: pl.Series) -> None:
        """Counts the rows with these line numbers."""
        self.rows += len(lines)
        self.first_lines = [*self.first_lines, *lines.head(_LINES_SHOWN)][:_LINES_SHOWN]


class Cut(NamedTuple):
    """Says what a cut took away, and what was left after it."""

    name: str
    rows_cut: int
    checkins: int
    users: int
    venues: int


@dataclass
class TableReport:
    """Says what became of one table.

    `rows_read` is `rows_kept`, plus those `left_out` as unusable, plus `rows_cut` as the user asked.
    """

    table: str  # It is checkins, friends, venues or feedback.
    source: str
    form: str
    unit: str  # It says whether `first_lines` count lines or rows.
    columns: list[tuple[str, str | None]] = field(default_factory=list)  # Each name has a role, or None if ignored.
    rows_read: int = 0
    rows_cut: int = 0
    left_out: dict[str, Tally] = field(default_factory=dict)  # The keys are the causes.
    warnings: list[str] = field(default_factory=list)

    @property
    def rows_left_out(self) -> int:
        """Returns the number of unusable rows."""
        return sum(each.rows for each in self.left_out.values())

    @property
    def rows_kept(self) -> int:
        """Returns the number of rows that were neither unusable nor cut."""
        return self.rows_read - self.rows_left_out - self.rows_cut

    def assign(self, role: str, column: str | None) -> None:
        """Records that of the columns with a role only the named one has it after all, or that none has."""
        self.columns = [(name, None if each == role and name != column else each) for name, each in self.columns]

    def leave_out(self, rows: pl.DataFrame, causes: Mapping[str, pl.Expr | pl.Series]) -> pl.DataFrame:
        """Returns the rows to which no cause applies. Each of the others is counted under the first that does."""
        found = rows.select(**causes)
        for cause in causes:
            if (applies := found[cause]).any():
                self.left_out.setdefault(cause, Tally()).add(rows["line"].filter(applies))
                rows, found = (table.filter(~applies.fill_null(False)) for table in (rows, found))
        return rows

    def cut(self, rows: pl.DataFrame, kept: pl.Expr | pl.Series) -> pl.DataFrame:
        """Returns the rows that are `kept`, and counts the others as cut."""
        remaining = rows.filter(kept)
        self.rows_cut += len(rows) - len(remaining)
        return remaining

    def causes(self) -> str:
        """Returns the causes of leaving rows out, such as "no user: 2 (lines 4, 9)", the commonest first."""
        return "; ".join(
            f"{cause}: {each.rows:,} ({self.unit}{'s' * (each.rows > 1)} {', '.join(map(str, each.first_lines))}"
            f"{', …' * (each.rows > _LINES_SHOWN)})"
            for cause, each in sorted(self.left_out.items(), key=lambda item: -item[1].rows)
        )

    def __str__(self) -> str:
        text = f"{self.source}: {self.rows_read:,} rows read, {self.rows_kept:,} kept"
        text += f", {self.rows_cut:,} cut" if self.rows_cut else ""
        text += f", {self.rows_left_out:,} left out: {self.causes()}." if self.left_out else "."
        ignored = [f"{name!r:.40}" for name, role in self.columns if name and role is None]
        return text + (f" Ignored columns: {', '.join(ignored[:20])}{', …' * (len(ignored) > 20)}." if ignored else "")


@dataclass
class LoadReport:
    """Says what became of each table that was given, and what each cut left."""

    checkins: TableReport | None = None
    friends: TableReport | None = None
    venues: TableReport | None = None
    feedback: TableReport | None = None
    cuts: list[Cut] = field(default_factory=list)

    def tables(self) -> Iterator[TableReport]:
        """Returns the reports of the tables that were given."""
        return filter(None, (self.checkins, self.friends, self.venues, self.feedback))

    def log(self) -> None:
        """Logs the report. Losses are warnings, which Python shows even where logging is not set up."""
        for table in self.tables():
            _log.log(logging.WARNING if table.left_out.keys() - _ROUTINE else logging.INFO, "%s", table)
            for warning in table.warnings:
                _log.warning("%s: %s", table.source, warning)
        for cut in self.cuts:
            _log.info("%s", f"{cut.name}: {cut.checkins:,} check-ins, {cut.users:,} users, {cut.venues:,} venues left.")
