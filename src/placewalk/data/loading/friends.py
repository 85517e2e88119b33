"""The rules by which friendships are kept or left out."""

from datetime import datetime

import polars as pl

from placewalk.data.building import FRIEND_COLUMNS, with_columns
from placewalk.data.loading.cells import repeats
from placewalk.data.loading.diagnostics.checks import wrong_times
from placewalk.data.loading.diagnostics.report import TableReport
from placewalk.data.loading.reading import TableReader


def read_friends(
    reader: TableReader, among: pl.Series | None, until: datetime | None
) -> tuple[pl.DataFrame, TableReport]:
    """Returns the friendships and their report: with `among`, only between those people; with `until`, none later."""
    columns = {"line": pl.UInt32, **FRIEND_COLUMNS}
    kept, user, friend = [with_columns(None, columns)], pl.col("user"), pl.col("friend")
    with reader.batches() as (_, report, batches):
        for batch in batches:
            rows = report.leave_out(batch, {"no user": user.is_null() | friend.is_null(), **wrong_times()})
            rows = with_columns(rows, columns)
            if among is not None:
                rows = report.cut(rows, user.is_in(among.implode()) & friend.is_in(among.implode()))
            kept.append(report.cut(rows, (pl.col("time") < until).fill_null(True)) if until else rows)
    rows = report.leave_out(pl.concat(kept), {"self-friendship": user == friend})
    pairs = rows.select(one=pl.min_horizontal(user, friend), other=pl.max_horizontal(user, friend))
    report.leave_out(rows, {"repeated pair": repeats(pairs, "one", "other")})
    return rows.drop("line"), report  # The repeats stay, since the earliest of their times counts.
