"""A table of lists that were ranked elsewhere. A bad row fails them all, since leaving it out would change a score."""

from typing import Any

import polars as pl

from placewalk.data import cells
from placewalk.data.building import with_columns
from placewalk.data.columns import LISTS
from placewalk.data.headers import Wanted
from placewalk.data.sources import opened
from placewalk.errors import InputError

_COLUMNS = {"line": pl.UInt32, "spilled": pl.Boolean, **dict.fromkeys(LISTS.roles, pl.String)}
_NUMBERS = ("fold", "case", "rank")


def read_ranked(source: Any, usual_form: str) -> pl.DataFrame:
    """task, form, fold, case, rank and venue. With no fold it is the first, and with no form the usual one."""
    with opened(source, Wanted(LISTS)) as table:
        roles = table.header.roles
        batches = (batch.with_columns(cells.ids(batch[role]) for role in roles) for batch in table.batches)
        rows = pl.concat(with_columns(batch, _COLUMNS) for batch in (None, *batches))
        rows = rows.filter(pl.any_horizontal(pl.col(*roles).is_not_null()))
        rows = rows.with_columns(pl.col("form").fill_null(usual_form), pl.col("fold").fill_null("0"))
        rows = rows.with_columns(
            pl.col("task", "form").str.to_lowercase(), *(cells.numbers(rows[role]) for role in _NUMBERS)
        )
        unusable = pl.any_horizontal("spilled", pl.col(*roles).is_null(), ~(pl.col(*_NUMBERS).abs() < 2**53))
        if len(lines := rows.filter(unusable)["line"]):
            raise InputError(f"{table.unit} {lines[0]} does not fit. Give a task, a case number, a rank and a venue.")
    return rows.select(*LISTS.roles).cast({"fold": pl.Int64, "case": pl.Int64})
