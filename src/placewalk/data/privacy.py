"""Which venues may be somebody's home."""

import polars as pl

SMALLEST_GROUP = 3  # fewer people than this can be told apart
_HOME_NAME_VISITORS = 10

_HOME = r"(private |my )?(home|house|residence|residential|apartment|flat|condo|condominium)s?"
_HOME_CATEGORY = (
    rf"(?i)(^|[:>|/])\s*{_HOME}(\s*(/|,|&|or|and)\s*{_HOME})*(\W+private\W*)?\s*$"
    r"|home \(private\)|(residential|apartment) (building|complex)|residence hall|\bdorm(itory|itories|s)?\b"
)
_PLACEHOLDER = "n/?a|n|nan|null|none|unknown|other|misc|miscellaneous|uncategori[sz]ed|undefined|0"
_NO_CATEGORY = rf"(?i)^[\s\pP]*({_PLACEHOLDER})?[\s\pP]*$"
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
    words = pl.col("category").str.replace_all("_", " ")
    category = pl.when(~words.str.contains(_NO_CATEGORY)).then(words)
    return pl.coalesce(~pl.col("public"), category.str.contains(_HOME_CATEGORY), uncategorised)
