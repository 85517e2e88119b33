"""Reads ids, numbers and flags from columns of any type. An empty cell is null."""

from collections.abc import Callable

import polars as pl

from placewalk.data.io.nested import as_text
from placewalk.errors import InputError

ABSENT = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-"]
YES, NO = ["true", "t", "yes", "y", "1", "1.0"], ["false", "f", "no", "n", "0", "0.0"]

# MongoDB writes an id in CSV as ObjectId(…), and Airtable writes a link as a list of one id.
_WRAPPED_ID = r"""^ObjectId\(["']?([0-9a-f]{24})["']?\)$|^\["([^"]*)"\]$"""


def texts(column: pl.Series) -> pl.Series:
    """Returns the cells as text, without the spaces around them. A list of texts is joined by commas."""
    if column.dtype == pl.List and not column.dtype.inner.is_nested():  # type: ignore[attr-defined]
        column = column.cast(pl.List(pl.String)).list.join(", ")
    return nested_texts(column)


def nested_texts(column: pl.Series) -> pl.Series:
    """Returns the cells as `texts` does, but with every list as JSON."""
    stripped = as_text(column).str.strip_chars()
    return stripped.set(empty, None) if (empty := stripped == "").any() else stripped


def ids(column: pl.Series) -> pl.Series:
    """Returns ids as text. Whole numbers give their digits, even as floats, as pandas and spreadsheets hold them."""
    if column.dtype.is_float():
        return _ids_from_floats(column.fill_nan(None))
    found = texts(column)
    if (first := found.first(ignore_nulls=True)) and str(first).startswith(("ObjectId(", '["')):
        found = found.str.replace(_WRAPPED_ID, "$1$2")
    if (is_object := found.str.starts_with('{"')).any():
        raise InputError(f"{found.filter(is_object)[0]!r:.80} is an object, not an id. Name its key, as in user.id.")
    return found


def _ids_from_floats(column: pl.Series) -> pl.Series:
    if len(rounded := column.filter(column.abs() >= (2**24 if column.dtype == pl.Float32 else 10**15))):
        raise InputError(
            f"ids such as {rounded[0]} are floating-point numbers that have lost digits. Keep ids as text."
        )
    number = pl.col(column.name)
    digits = pl.when(number == number.floor()).then(number.cast(pl.Int64).cast(pl.String))
    return column.to_frame().select(digits.otherwise(number.cast(pl.String))).to_series()


def id_lists(column: pl.Series) -> pl.Series:
    """Returns the ids in each cell of text, which may be a list of ids or of objects that have one.

    >>> id_lists(pl.Series(["a, b", '[{"id": 7, "name": "Bo"}]', "None"])).to_list()
    [['a', 'b'], ['7'], None]
    """
    cells = column.replace("None", None)
    if (has_objects := cells.str.contains(r"^\[\s*\{")).any():
        members = cells.str.extract_all(r"""["'](?:_?id|user_?[iI]d)["']\s*:\s*["']?[^"',}]+""")
        listed = members.list.eval(pl.element().str.replace(r"^[^:]*:", "")).list.join(",")
        cells = listed.zip_with(has_objects.fill_null(False), cells)
    return cells.str.extract_all(r"""[^,;\s\[\]{}"']+""")


def values(column: pl.Series) -> pl.Series:
    """Returns the cells as `texts` does, with null for NA and the like. (As ids, those are ids.)"""
    return nested_values(texts(column).str.normalize("NFKC"))


def nested_values(column: pl.Series) -> pl.Series:
    """Returns the cells as `nested_texts` does, with null for NA and the like."""
    column = nested_texts(column)
    return column.set(column.str.to_lowercase().is_in(ABSENT).fill_null(False), None)


def numbers(column: pl.Series) -> pl.Series:
    """Returns the cells as numbers, with NaN for each that is not one.

    >>> numbers(pl.Series(["1.5", " −73,99° ", "", "north"])).to_list()
    [1.5, -73.99, None, nan]
    """
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    read = as_text(column).cast(pl.Float64, strict=False)
    if read.null_count() == column.null_count():
        return read
    column = values(column)
    read = column.str.replace_many({",": ".", "−": "-", "°": ""}).cast(pl.Float64, strict=False)
    return read.fill_null(float("nan")).set(column.is_null(), None)


def _grouped_numbers(column: pl.Series) -> pl.Series:
    """Returns the cells as `numbers` does, but takes 1,200 and 1.200 for twelve hundred."""
    read = numbers(column)
    if column.dtype != pl.String or not column.str.contains(r"\D").any():
        return read
    column = values(column)
    is_grouped = column.str.contains(r"^[1-9]\d{0,2}([,.' ]\d{3})+$") & ~column.str.contains(r"^\d+\.000$")
    return numbers(column.str.replace_all(r"\D", "")).zip_with(is_grouped.fill_null(False), read)


def counts(column: pl.Series) -> pl.Series:
    """Returns the cells as counts: 1 where one is empty, and null where it is not a whole number from 1 up.

    >>> counts(pl.Series(["2.0", "1,200", "", "1.5", "0"])).to_list()
    [2, 1200, 1, None, None]
    """
    read = _grouped_numbers(column).fill_null(1)
    return read.cast(pl.Int32, strict=False).set((read < 1) | (read != read.floor()), None)


def amounts(column: pl.Series) -> pl.Series:
    """Returns the cells as numbers from 0 up, with NaN for each that is anything else."""
    has_fractions = column.dtype == pl.String and column.str.contains(r"^\d+\.(\d\d?|\d{4,})$|^0\.").any()
    read = numbers(column.str.replace_all(",", "")) if has_fractions else _grouped_numbers(column)
    return read.set(~(read.is_finite() & (read >= 0)).fill_null(True), float("nan"))


def flags(column: pl.Series) -> pl.Series:
    """Returns the cells as truth values. Any other word is refused, since a guess could make somebody's home public."""
    words = values(column).str.to_lowercase()
    if len(unknown := texts(column).filter(~words.is_in(YES + NO))):
        raise InputError(f"{unknown[0]!r:.40} is neither true nor false. Write one of those, or leave it empty.")
    return words.is_in(YES)


def mapped(column: pl.Series, function: Callable[[str], str | None]) -> pl.Series:
    """Returns what a function makes of each cell of text. It is called once for each distinct cell."""
    distinct = column.drop_nulls().unique()
    results = pl.Series(list(map(function, distinct)), dtype=pl.String)
    return column.replace_strict(distinct, results, default=None, return_dtype=pl.String)


def repeats(rows: pl.DataFrame, one: str, other: str) -> pl.Series:
    """Returns which rows equal an earlier one. Sorting the hashes of two columns finds the few that need comparing."""
    hashes = rows.select(pl.col(one).hash(1) ^ pl.col(other).hash(2)).to_series()
    ordered = hashes.to_numpy(writable=True)
    ordered.sort()
    suspects = hashes.is_in(pl.Series(ordered[1:][ordered[1:] == ordered[:-1]]).implode())
    repeated = suspects.arg_true().filter(~rows.filter(suspects).to_struct().is_first_distinct())
    return pl.repeat(False, len(rows), eager=True).scatter(repeated, True)
