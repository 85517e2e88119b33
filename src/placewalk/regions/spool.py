"""Regrouping a table that does not fit in memory, by way of files."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

_BUFFER_ROWS = 2_000_000


class Spool:
    """Takes rows with a number each, and gives back those with the same numbers. The caller removes `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = Path(mkdtemp(dir=folder))
        self._buffer: list[pl.DataFrame] = []
        self._files: defaultdict[int, list[Path]] = defaultdict(list)
        self._lengths: Counter[int] = Counter()
        self._empty = pl.DataFrame()

    def add(self, rows: pl.DataFrame, by: pl.Expr) -> None:
        """Keeps some rows, under the numbers that `by` gives them. All rows must have the same columns."""
        self._empty = rows.clear()
        self._buffer.append(rows.with_columns(part=by.cast(pl.Int32)))
        if sum(map(len, self._buffer)) >= _BUFFER_ROWS:
            self.flush()

    def flush(self) -> None:
        """Writes the rows that are still in memory."""
        if self._buffer:
            parts, self._buffer = pl.concat(self._buffer).partition_by("part", as_dict=True, include_key=False), []
            for (part,), rows in parts.items():
                self._files[part].append(file := self._folder / f"{part}-{len(self._files[part])}.arrow")
                rows.write_ipc(file, compression="lz4", compat_level=pl.CompatLevel.oldest())
                self._lengths[part] += len(rows)

    def read(self, parts: Iterable[int]) -> pl.DataFrame:
        """Returns the rows that have these numbers."""
        self.flush()
        files = [file for part in parts for file in self._files[part]]
        return pl.scan_ipc(files, glob=False, hive_partitioning=False).collect() if files else self._empty

    def ranges(self, count: int, most_rows: int) -> Iterator[range]:
        """Divides range(count) into runs of numbers, each with at most `most_rows` rows or only one number."""
        self.flush()
        start = rows = 0
        for part in range(count):
            if rows and rows + self._lengths[part] > most_rows:
                yield range(start, part)
                start, rows = part, 0
            rows += self._lengths[part]
        yield range(start, count)
