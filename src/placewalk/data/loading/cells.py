"""Ids, numbers and flags, from columns of any type. An empty cell is null."""

import polars as pl

from placewalk.errors import InputError

_ABSENT = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-"]
_TRUE, _FALSE = ["true", "t", "yes", "y", "1", "1.0"], ["false", "f", "no", "n", "0", "0.0"]


def texts(column: pl.Series) -> pl.Series:
    """Without the spaces around them."""
    if column.dtype == pl.List:
        column = column.cast(pl.List(pl.String)).list.join(", ")
    stripped = column.cast(pl.String).str.strip_chars()
    return stripped.set(empty, None) if (empty := stripped == "").any() else stripped


def ids(column: pl.Series) -> pl.Series:
    """Whole numbers are taken as their digits, even as floats, which is how pandas and spreadsheets hold them."""
    if not column.dtype.is_float():
        return texts(column)
    number = pl.col(column.name).fill_nan(None)
    if (column.fill_nan(None).abs() >= (2**24 if column.dtype == pl.Float32 else 10**15)).any():
        raise InputError(f"its {column.name} ids are floating-point numbers that have lost digits. Keep ids as text.")
    digits = pl.when(number == number.floor()).then(number.cast(pl.Int64).cast(pl.String))
    return column.to_frame().select(digits.otherwise(number.cast(pl.String))).to_series()


def values(column: pl.Series) -> pl.Series:
    """As `texts`, for cells in which NA, null and the like mean nothing. (As ids they are ids.)"""
    column = texts(column).str.normalize("NFKC")
    return column.set(column.str.to_lowercase().is_in(_ABSENT).fill_null(False), None)


def numbers(column: pl.Series) -> pl.Series:
    """NaN where a cell is not a number.

    >>> numbers(pl.Series(["1.5", " −73,99° ", "", "north"])).to_list()
    [1.5, -73.99, None, nan]
    """
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    read = column.cast(pl.String).cast(pl.Float64, strict=False)
    if read.null_count() == column.null_count():
        return read
    column = values(column)
    read = column.str.replace_many({",": ".", "−": "-", "°": ""}).cast(pl.Float64, strict=False)
    return read.fill_null(float("nan")).set(column.is_null(), None)


def counts(column: pl.Series) -> pl.Series:
    """1 where empty, and null where a cell is not a whole number from 1 up.

    >>> counts(pl.Series(["2.0", "1,200", "", "1.5", "0"])).to_list()
    [2, 1200, 1, None, None]
    """
    read = numbers(column)
    if column.dtype == pl.String and column.str.contains(r"\D").any():
        column = values(column)
        group_rows = column.str.contains(r"^\d{1,3}([,.' ]\d{3})+$") & ~column.str.contains(r"^\d+\.000$")
        read = numbers(column.str.replace_all(r"\D", "")).zip_with(group_rows.fill_null(False), read)
    read = read.fill_null(1)
    return read.cast(pl.Int32, strict=False).set((read < 1) | (read != read.floor()), None)


def flags(column: pl.Series) -> pl.Series:
    """A word that is neither yes nor no is refused: a guess could make somebody's home public."""
    words = values(column).str.to_lowercase()
    if len(unknown := column.filter(~words.is_in(_TRUE + _FALSE))):
        raise InputError(f"its {column.name} column holds {unknown[0]!r:.40}. Write true or false, or leave it empty.")
    return words.is_in(_TRUE)
