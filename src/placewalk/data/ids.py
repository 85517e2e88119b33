"""Text as arrays, so that a model file can be mapped and searched without building a dict of ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from placewalk.arrays import Indices, Offsets, offsets_of
from placewalk.kernels.compiling import kernel

_MOST_IN_DICT = 50_000


@dataclass(frozen=True, eq=False)
class StringArray:
    """Holds texts as bytes. Text i is `utf8[offsets[i] : offsets[i + 1]]`, and an empty one is absent."""

    utf8: np.ndarray
    offsets: Offsets

    @classmethod
    def of(cls, texts: pl.Series | Iterable[str | None]) -> Self:
        """Returns the array of these texts."""
        series = pl.Series(texts if isinstance(texts, pl.Series) else list(texts)).cast(pl.String).fill_null("")
        joined = bytearray(series.str.join("").cast(pl.Binary).item())
        return cls(np.frombuffer(joined, np.uint8), offsets_of(series.str.len_bytes().to_numpy()))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, number: int | np.integer) -> str:
        start, stop = self.offsets.item(number), self.offsets.item(number + 1)
        return self.utf8[start:stop].tobytes().decode() if start < stop else ""

    @cached_property
    def series(self) -> pl.Series:
        """Returns all the texts, null where absent."""
        starts, lengths = pl.Series(self.offsets[:-1]), pl.Series(np.diff(self.offsets))
        pieces = pl.lit(self.utf8.tobytes(), pl.Binary).bin.slice(starts, lengths)
        return pl.select(pl.when(lengths > 0).then(pieces).cast(pl.String)).to_series().rename("")

    def take(self, numbers: np.ndarray) -> pl.Series:
        """Returns the texts at these indices, null where absent. For a few, it decodes no others."""
        if "series" not in self.__dict__ and 10 * len(numbers) < len(self):
            return pl.Series([self[number] or None for number in numbers], dtype=pl.String)
        return self.series.gather(numbers)


@dataclass(frozen=True, eq=False)
class Vocabulary(StringArray):
    """Holds distinct texts that can be looked up.

    >>> ids = Vocabulary.of(["b", "007", "a"])
    >>> ids.find("007"), ids.find("7"), ids[2]
    (1, -1, 'a')
    """

    order: Indices  # the indices, in the byte order of their texts

    @classmethod
    def of(cls, texts: pl.Series | Iterable[str | None], order: Indices | None = None) -> Self:
        """Returns the vocabulary of these texts. Their `order` is worked out unless it is given."""
        series = pl.Series(texts if isinstance(texts, pl.Series) else list(texts)).cast(pl.String)
        plain = StringArray.of(series)
        return cls(plain.utf8, plain.offsets, series.arg_sort().to_numpy().astype(np.int32) if order is None else order)

    def find(self, text: str) -> int:
        """Returns the text's index, or -1."""
        if (indices := self._indices) is not None:
            return indices.get(text, -1)
        return _find(self.utf8, self.offsets, self.order, text.encode("utf-8", "surrogatepass"))

    @cached_property
    def _indices(self) -> dict[str, int] | None:
        """A dict is the quickest to search, and for one city's ids it takes only milliseconds to make."""
        return {text or "": i for i, text in enumerate(self.series.to_list())} if len(self) <= _MOST_IN_DICT else None

    def find_all(self, texts: pl.Series | Iterable[str | None]) -> Indices:
        """Returns each text's index, or -1."""
        wanted = StringArray.of(texts)
        return _find_all(self.utf8, self.offsets, self.order, wanted.utf8, wanted.offsets)


@kernel
def _find(utf8: np.ndarray, offsets: Offsets, order: Indices, wanted: bytes | np.ndarray) -> int:
    low, high = 0, len(order)
    while low < high:
        middle = (low + high) // 2
        start, stop = offsets[order[middle]], offsets[order[middle] + 1]
        difference = stop - start - len(wanted)
        for i in range(min(stop - start, len(wanted))):
            if utf8[start + i] != wanted[i]:
                difference = np.int64(utf8[start + i]) - np.int64(wanted[i])
                break
        if difference == 0:
            return order[middle]
        low, high = (middle + 1, high) if difference < 0 else (low, middle)
    return -1


@kernel
def _find_all(utf8: np.ndarray, offsets: Offsets, order: Indices, wanted: np.ndarray, bounds: Offsets) -> Indices:
    numbers = np.empty(len(bounds) - 1, np.int32)
    for i in range(len(numbers)):
        numbers[i] = _find(utf8, offsets, order, wanted[bounds[i] : bounds[i + 1]])
    return numbers
