"""Venues as columns of arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Mask
from placewalk.data.ids import StringArray, Vocabulary
from placewalk.data.privacy import is_private
from placewalk.data.sorting import group_rows, inverse
from placewalk.geo import SpatialIndex


@dataclass(frozen=True, eq=False)
class Venues:
    ids: Vocabulary
    names: StringArray
    categories: Vocabulary
    category: Indices  # into `categories`, or -1
    lat: Floats
    lon: Floats
    pinned: Mask  # the position is the venue table's, not the median of check-ins
    declared_public: np.ndarray  # the venue table's word: 1, 0, or -1 for none
    private: Mask
    closed: Mask
    visitor_counts: Indices
    tie_rank: Indices  # breaks ties between scores: more visitors first, then by id
    spatial: SpatialIndex

    @classmethod
    def of(cls, table: pl.DataFrame, categories: Vocabulary, id_order: Indices | None = None) -> Self:
        """Numbers the rows as they come. The columns are those of a venue table, with `pinned` and `visitors`."""
        lat, lon = (table[axis].to_numpy(writable=True) for axis in ("lat", "lon"))
        ids, visitors = Vocabulary.of(table["venue"], id_order), table["visitors"].to_numpy().astype(np.int32)
        most = visitors.max(initial=0)
        return cls(
            ids=ids,
            names=StringArray.of(table["name"]),
            categories=categories,
            category=categories.find_all(table["category"]),
            lat=lat,
            lon=lon,
            pinned=table["pinned"].to_numpy(writable=True),
            declared_public=table["public"].cast(pl.Int8).fill_null(-1).to_numpy(writable=True),
            private=table.select(is_private()).to_series().to_numpy(writable=True),
            closed=table["closed"].fill_null(False).to_numpy(writable=True),
            visitor_counts=visitors,
            tie_rank=inverse(group_rows(most - visitors, most + 1, ids.order)[1]),
            spatial=SpatialIndex.over(lat, lon),
        )

    def __len__(self) -> int:
        return len(self.lat)

    def table(self) -> pl.DataFrame:
        """The table that `of` takes."""
        return pl.DataFrame(
            {
                "venue": self.ids.series,
                "lat": self.lat,
                "lon": self.lon,
                "name": self.names.series,
                "category": self.category_names(np.arange(len(self))),
                "public": pl.Series(self.declared_public).replace(-1, None).cast(pl.Boolean),
                "closed": self.closed,
                "pinned": self.pinned,
                "visitors": self.visitor_counts,
            }
        )

    def category_names(self, venues: np.ndarray) -> pl.Series:
        return self.categories.series.gather(pl.Series(self.category[venues]).replace(-1, None))

    def little_known(self) -> Mask:
        """Nadeem's "unexpected": no more visitors than the average venue."""
        return self.visitor_counts.astype(np.int64) * len(self) <= self.visitor_counts.sum()
