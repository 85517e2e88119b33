"""Reads lists that were ranked elsewhere. A bad row fails them all, since leaving it out would change a score."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from placewalk.data.building import with_columns
from placewalk.data.io.headers import ColumnSpec
from placewalk.data.io.schemas import LISTS
from placewalk.data.io.sources import opened
from placewalk.data.loading import cells
from placewalk.errors import InputError

_COLUMNS = {"line": pl.UInt32, "spilled": pl.Boolean, **dict.fromkeys(LISTS.roles, pl.String)}
_NUMBERS = ("fold", "case", "rank")


def read_ranked(source: Any, usual_form: str, **known: Sequence[Any]) -> pl.DataFrame:
    """Returns the columns task, form, fold, case, rank and venue.

    A row with no fold is of the first, and one with no form of the usual one. `known` gives the values that some of
    the columns may have.
    """
    with opened(source, ColumnSpec(LISTS)) as table:
        roles = table.header.roles
        batches = (batch.with_columns(cells.ids(batch[role]) for role in roles) for batch in table.batches)
        rows = pl.concat(with_columns(batch, _COLUMNS) for batch in (None, *batches))
        rows = rows.filter(pl.any_horizontal(pl.col(*roles).is_not_null()))
        rows = rows.with_columns(pl.col("form").fill_null(usual_form), pl.col("fold").fill_null("0"))
        rows = rows.with_columns(
            pl.col("task", "form").str.to_lowercase(), *(cells.numbers(rows[role]) for role in _NUMBERS)
        )
        is_whole = (pl.col(*_NUMBERS).abs() < 2**53) & (pl.col(*_NUMBERS) % 1 == 0)
        is_malformed = pl.any_horizontal("spilled", pl.col(*roles).is_null(), ~is_whole)
        faults = {"does not fit. Give a task, a venue, and whole numbers for the case and rank.": is_malformed}
        for role, values in known.items():
            is_known = pl.col(role).is_in(pl.Series(values, dtype=rows[role].dtype).implode())
            faults[f"has an unknown {role}. Give one of: {', '.join(map(str, values))}."] = ~is_known
        is_repeated = ~pl.struct("task", "form", *_NUMBERS).is_first_distinct()
        faults["repeats a rank of its case. Give each its own."] = is_repeated
        for fault, applies in faults.items():
            if len(lines := rows.filter(applies)["line"]):
                raise InputError(f"{table.unit} {lines[0]} {fault}")
    return rows.select(*LISTS.roles).cast(dict.fromkeys(_NUMBERS, pl.Int64))
