"""Which venues may be somebody's home."""

import polars as pl

SMALLEST_GROUP = 3  # fewer people than this can be told apart
_HOME_NAME_VISITORS = 10

_HOME_CATEGORY = (
    r"(?i)(^|:)\s*(homes?|residences?)\s*$"
    r"|home \(private\)|residential building|residence hall|\bdorm(itory|itories|s)?\b"
)
_HOME_NAME = (
    r"(?i)^\W*((my|our|the|new|old)\s+)*(home|house|apartment|apt|flat|crib|pad|place)\W*$"
    r"|\bhome\W*$|^home\s*[-(,@:]|\bhome sweet\b"
    r"|(['’]s|s['’])\s+(house|room|(\w+\s+)?(home|flat|crib|pad|place|loft))\b"
    r"|\b(apt|apartment|residence|dorm)\b"
)


def is_private() -> pl.Expr:
    """The privacy rule, over a table with the columns public, category, name and visitors."""
    visitors = pl.col("visitors")
    home_like = pl.col("name").str.contains(_HOME_NAME).fill_null(False)
    uncategorised = (visitors < SMALLEST_GROUP) | (home_like & (visitors < _HOME_NAME_VISITORS))
    return pl.coalesce(~pl.col("public"), pl.col("category").str.contains(_HOME_CATEGORY), uncategorised)
