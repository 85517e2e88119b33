"""Venues as columns of arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Mask
from placewalk.data.privacy import is_private
from placewalk.data.texts import Ids, Texts
from placewalk.geo import SpatialIndex


@dataclass(frozen=True, eq=False)
class Venues:
    ids: Ids
    names: Texts
    categories: Ids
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
    def of(cls, table: pl.DataFrame, categories: Ids) -> Self:
        """Numbers the rows as they come. The columns are those of a venue table, with `pinned` and `visitors`."""
        lat, lon = (table[axis].to_numpy(writable=True) for axis in ("lat", "lon"))
        by_tie_rank = table.select(pl.arg_sort_by("visitors", "venue", descending=[True, False])).to_series()
        return cls(
            ids=Ids.of(table["venue"]),
            names=Texts.of(table["name"]),
            categories=categories,
            category=categories.find_all(table["category"]),
            lat=lat,
            lon=lon,
            pinned=table["pinned"].to_numpy(writable=True),
            declared_public=table["public"].cast(pl.Int8).fill_null(-1).to_numpy(writable=True),
            private=table.select(is_private()).to_series().to_numpy(writable=True),
            closed=table["closed"].fill_null(False).to_numpy(writable=True),
            visitor_counts=table["visitors"].to_numpy().astype(np.int32),
            tie_rank=by_tie_rank.arg_sort().to_numpy().astype(np.int32),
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
        """Thesis B's "unexpected": no more visitors than the average venue."""
        return self.visitor_counts.astype(np.int64) * len(self) <= self.visitor_counts.sum()
