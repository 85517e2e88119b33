"""Tells which venues have closed, from any of the ways in which catalogues say so."""

from datetime import UTC, datetime

import polars as pl

from placewalk.data.loading import cells
from placewalk.data.loading.times import TimeReader

# A venue that is shut for months is as useless to a visitor as one that is gone, so "temporarily closed" counts.
CLOSED_STATUS = (
    r"(?i)(^|[\W_])(closed|inactive|deleted|removed|archived|defunct|demolished|out[\W_]of[\W_]business|shut[\W_]?down)"
    r"($|[\W_])|(permanently|temporarily)closed"
)
_HAS_A_DATE = r"(19|20)\d\d|^\d{9,13}(\.\d+)?$|^\d{5}$|^\d\d?[/.]\d\d?[/.]\d\d$"


def closed_of(rows: pl.DataFrame, date_order: str | None) -> pl.Series:
    """Returns whether any of a row's columns says that the venue has closed, or null if it has no such column."""
    signs = {
        "closed": lambda flags: flags,
        "open": lambda flags: ~flags,
        "closed_on": lambda dates: _has_passed(dates, date_order),
        "status": lambda words: words.str.contains(CLOSED_STATUS) & ~words.str.contains(r"(?i)\b(now|opens)\b"),
        "permanently_closed": lambda words: words.str.to_lowercase().is_in(cells.YES),
        "active": lambda words: words.str.to_lowercase().is_in(cells.NO),
    }
    found = [says_closed(rows[role]) for role, says_closed in signs.items() if role in rows.columns]
    if disused := [rows[role].is_not_null() for role in rows.columns if role.startswith("tag.disused")]:
        in_use = [rows[role].is_not_null() for role in ("tag.amenity", "tag.shop") if role in rows.columns]
        found.append(pl.select(pl.any_horizontal(disused) & ~pl.any_horizontal(False, *in_use)).to_series())
    return rows.with_columns(closed=pl.max_horizontal(found) if found else pl.lit(None, pl.Boolean))["closed"]


def _has_passed(written: pl.Series, date_order: str | None) -> pl.Series:
    """A date that cannot be read counts as past. A time of day, or a placeholder such as 9999-12-31, is no date."""
    is_date = written.str.contains(_HAS_A_DATE).fill_null(False)
    dates = written.filter(is_date).unique()
    # If the order of day and month is guessed wrongly, only a closure within this very year can be misjudged.
    instants, _ = TimeReader("UTC", date_order or "dmy").read(dates.to_frame("time"))
    still_to_come = dates.filter((instants > datetime.now(UTC)).fill_null(False))
    return is_date & ~written.is_in(still_to_come.implode()).fill_null(False)
