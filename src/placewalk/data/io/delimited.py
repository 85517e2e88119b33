"""CSV, TSV and their relatives, as batches of text cells."""

import csv
import io
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import polars as pl

from placewalk.data.io.export import FORMULA
from placewalk.data.io.headers import HEAD_ROWS, ColumnSpec, Header
from placewalk.errors import InputError

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}  # in order of preference
_SPARE_CELLS = 4  # looked for past the last column


def read_delimited(blocks: Iterator[bytes], wanted: ColumnSpec) -> tuple[str, Header, Iterator[pl.DataFrame]]:
    """The separator's name, the header, and batches with a column for each role, `line` and `spilled`."""
    first = next(blocks, b"")
    head = list(islice(_lines(first), HEAD_ROWS))
    if "\0" in "".join(head[:1])[:100]:
        raise UnicodeError
    separator = max(SEPARATORS, key=lambda each: _merit(head, each, wanted))
    header = wanted.above([_cells(line, separator) for line in head])
    body = first[len("".join(head[: header.first_row]).encode()) :]
    return SEPARATORS[separator], header, _batches(chain([body], blocks), separator, header, wanted)


def _cells(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _merit(head: list[str], separator: str, wanted: ColumnSpec) -> tuple[int, bool, int]:
    """The best separator reveals a header, or else splits the most lines alike."""
    rows = [_cells(line, separator) for line in head]
    alike = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    likeness = max(map(wanted.likeness, rows), default=0)
    if separator == " ":  # words in a title or a name are not columns
        return likeness if likeness > 1 and alike == sum(map(any, rows)) else 0, False, alike
    return likeness if likeness >= len(wanted.kind.required) else 0, 2 * alike > sum(map(any, rows)), alike


def _batches(blocks: Iterator[bytes], separator: str, header: Header, wanted: ColumnSpec) -> Iterator[pl.DataFrame]:
    width, line = len(header.names), header.first_row + 1
    spares = list(range(width, width + _SPARE_CELLS))
    used = sorted({*header.roles.values(), *spares})
    is_queries = wanted.kind.name == "queries"
    for block in blocks:
        if is_queries or not _is_regular(block, separator):  # a query may be all empty cells, unlike a blank line
            cells, line = _parse_leniently(block, blocks, separator, used, line, keep_blank=width == 1)
        else:
            cells = _parse(block, separator, used, line)
            line += len(cells)
        yield _by_role(cells, header, spares, separator, escaped=b"'" in block)


def _is_regular(block: bytes, separator: str) -> bool:
    """Whether each line is a row, and quotes only enclose whole cells. Polars misreads anything else."""
    if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
        return False
    if separator == " ":
        return b"  " not in block and b'"' not in block and b"\n " not in block and not block.startswith(b" ")
    if b'"' not in block:
        return True
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
    return bool(pl.Series([block.decode()]).str.contains(rf"\A(?:{cell}(?:{mark}|\r?\n))*\z").item())


def _parse(block: bytes, separator: str, used: list[int], line: int) -> pl.DataFrame:
    cells = pl.scan_csv(
        b"\n" + block,  # so that polars cannot take the first bytes for those of a packed file
        has_header=False,
        separator=separator,
        quote_char='"' if b'"' in block else None,
        schema={str(number): pl.String for number in range(used[-1] + 1)},
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )
    return cells.select(map(str, used)).collect().slice(1).with_row_index("line", line)


def _parse_leniently(
    block: bytes, later: Iterator[bytes], separator: str, used: list[int], line: int, keep_blank: bool
) -> tuple[pl.DataFrame, int]:
    """Also gives the next line's number. It reads into the `later` blocks if a row goes on there."""
    waiting, take, rows = deque(_lines(block)), list[str](), []

    def feed() -> Iterator[str]:
        while waiting or (more := next(later, b"")):
            waiting.extend(() if waiting else _lines(more))
            take.append(waiting.popleft())
            yield take[-1]

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    try:
        while waiting:
            row = next(reader)
            if len(take) > 1 or (row and row[-1].endswith("\n")):  # a lone quote would swallow rows unnoticed
                next(csv.reader(take, delimiter=separator, skipinitialspace=True, strict=True))
            if keep_blank or take[0].strip(" \r\n"):
                rows.append((line, *(row[number] if number < len(row) else None for number in used)))
            line += len(take)
            take.clear()
    except csv.Error:
        raise InputError(
            f"line {line:,} opens a quote that is not closed within {csv.field_size_limit():,} characters."
            ' Close it, and write a quote inside a cell as "".'
        ) from None
    schema = {"line": pl.UInt32, **dict.fromkeys(map(str, used), pl.String)}
    return pl.DataFrame(rows, schema, orient="row"), line


def _lines(block: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(block), "utf-8", newline="")


def _by_role(cells: pl.DataFrame, header: Header, spares: list[int], separator: str, escaped: bool) -> pl.DataFrame:
    columns = {role: pl.col(str(number)) for role, number in header.roles.items()}
    surplus = [pl.col(name) for name in map(str, spares) if cells[name].count()]
    if header.roles.get("category") == len(header.names) - 1 and separator == "," and surplus:
        # Weeplaces ends its rows with a category whose commas may be unquoted.
        whole = pl.concat_str(columns["category"], *surplus, separator=",", ignore_nulls=True)
        columns["category"], surplus = whole.str.strip_chars_end(","), []
    if escaped:
        columns = {role: cell.str.replace(f"^'({FORMULA})", "$1") for role, cell in columns.items()}
    spilled = pl.any_horizontal(False, *(cell.str.strip_chars().fill_null("") != "" for cell in surplus))
    return cells.with_columns(spilled=spilled, **columns).select("line", "spilled", *columns)
