"""What became of every column and row that was read."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

_LINES_SHOWN = 5
_ROUTINE = {"repeated pair"}  # many files list each friendship in both directions

log = logging.getLogger("placewalk")


@dataclass
class LeftOut:
    rows: int = 0
    first_lines: list[int] = field(default_factory=list)


class Cut(NamedTuple):
    """What a cut took away, and what was left after it."""

    name: str
    rows_cut: int
    checkins: int
    users: int
    venues: int


@dataclass
class TableAccount:
    """`rows_read` is `rows_kept`, plus those `left_out` as unusable, plus `rows_cut` as the user asked."""

    table: str  # checkins, friends or venues
    source: str
    form: str
    unit: str  # what `first_lines` count: lines or rows
    columns: list[tuple[str, str | None]]  # each name and its role; None is ignored
    rows_read: int = 0
    rows_cut: int = 0
    left_out: dict[str, LeftOut] = field(default_factory=dict)  # by cause
    warnings: list[str] = field(default_factory=list)

    @property
    def rows_left_out(self) -> int:
        return sum(each.rows for each in self.left_out.values())

    @property
    def rows_kept(self) -> int:
        return self.rows_read - self.rows_left_out - self.rows_cut

    def leave_out(self, rows: pl.DataFrame, causes: Mapping[str, pl.Expr | pl.Series]) -> pl.DataFrame:
        """The rows to which no cause applies. Each of the others is counted under the first that does."""
        found = rows.select(**causes)
        for cause in causes:
            if (applies := found[cause]).any():
                lines, tally = rows["line"].filter(applies), self.left_out.setdefault(cause, LeftOut())
                tally.rows += len(lines)
                tally.first_lines = [*tally.first_lines, *lines.head(_LINES_SHOWN)][:_LINES_SHOWN]
                rows, found = (table.filter(~applies.fill_null(False)) for table in (rows, found))
        return rows

    def cut(self, rows: pl.DataFrame, kept: pl.Expr | pl.Series) -> pl.DataFrame:
        remaining = rows.filter(kept)
        self.rows_cut += len(rows) - len(remaining)
        return remaining

    def causes(self) -> str:
        """Such as "no user: 2 (lines 4, 9)", the commonest first."""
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
    checkins: TableAccount
    friends: TableAccount | None = None
    venues: TableAccount | None = None
    cuts: list[Cut] = field(default_factory=list)

    def tables(self) -> Iterator[TableAccount]:
        return filter(None, (self.checkins, self.friends, self.venues))

    def tell(self) -> None:
        """Losses are warnings, which Python shows even where logging is not set up."""
        for table in self.tables():
            log.log(logging.WARNING if table.left_out.keys() - _ROUTINE else logging.INFO, "%s", table)
            for warning in table.warnings:
                log.warning("%s: %s", table.source, warning)
        for cut in self.cuts:
            log.info("%s", f"{cut.name}: {cut.checkins:,} check-ins, {cut.users:,} users, {cut.venues:,} venues left.")
