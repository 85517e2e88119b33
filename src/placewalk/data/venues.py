"""Venues as columns of arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Mask
from placewalk.data.ids import StringArray, Vocabulary
from placewalk.data.privacy import privacy_classes
from placewalk.data.sorting import factorize, group_rows, inverse
from placewalk.data.zones import zone_names
from placewalk.geo import SpatialIndex

VENUE_SCHEMA = {
    "venue": pl.String,
    "lat": pl.Float64,
    "lon": pl.Float64,
    "name": pl.String,
    "category": pl.String,
    "public": pl.Boolean,
    "sensitive": pl.Boolean,
    "closed": pl.Boolean,
    "hours": pl.String,
    "popularity": pl.Float64,
    "attributes": pl.String,
}


@dataclass(frozen=True, eq=False)
class Venues:
    """Holds what is known of a set of venues, with an entry for each venue in every array."""

    ids: Vocabulary
    names: StringArray
    categories: Vocabulary
    category: Indices  # into `categories`, or -1
    lat: Floats
    lon: Floats
    pinned: Mask  # The position is the venue table's, not the median of check-ins.
    zones: Vocabulary  # IANA names of time zones
    zone: Indices  # into `zones`
    hours: StringArray  # in OpenStreetMap's syntax; `data.hours.Timetable` reads them
    attributes: StringArray  # each a JSON object
    popularity: Floats  # the venue table's own count, or NaN
    declared_public: np.ndarray  # the venue table's word: 1, 0, or -1 for none
    declared_sensitive: np.ndarray
    private: Mask
    sensitive: Mask
    closed: Mask
    visitor_counts: Indices
    established_visitors: Indices  # Only these count where a rule needs three people; see `data.standing`.
    tie_rank: Indices  # It breaks ties between scores: more visitors first, then more popular, then by id.
    spatial: SpatialIndex

    @classmethod
    def of(cls, table: pl.DataFrame, categories: Vocabulary, id_order: Indices | None = None) -> Self:
        """Indexes the rows as they come. The columns are those of `table()`, of which the details may be missing."""
        absent = (pl.lit(None, dtype).alias(name) for name, dtype in VENUE_SCHEMA.items() if name not in table.columns)
        table = table.with_columns(absent)
        if "established_visitors" not in table.columns:
            table = table.with_columns(established_visitors="visitors")
        lat, lon, popularity = (table[name].to_numpy(writable=True) for name in ("lat", "lon", "popularity"))
        ids, visitors = Vocabulary.of(table["venue"], id_order), table["visitors"].to_numpy().astype(np.int32)
        zones, zone = factorize(pl.Series(zone_names(lat, lon), dtype=pl.String))
        private, sensitive = privacy_classes(table)
        return cls(
            ids=ids,
            names=StringArray.of(table["name"]),
            categories=categories,
            category=categories.find_all(table["category"]),
            lat=lat,
            lon=lon,
            pinned=table["pinned"].to_numpy(writable=True),
            zones=Vocabulary.of(zones),
            zone=zone,
            hours=StringArray.of(table["hours"]),
            attributes=StringArray.of(table["attributes"]),
            popularity=popularity,
            declared_public=_as_numbers(table["public"]),
            declared_sensitive=_as_numbers(table["sensitive"]),
            private=private,
            sensitive=sensitive,
            closed=table["closed"].fill_null(False).to_numpy(writable=True),
            visitor_counts=visitors,
            established_visitors=table["established_visitors"].fill_null(0).to_numpy().astype(np.int32),
            tie_rank=_tie_rank(visitors, popularity, ids.order),
            spatial=SpatialIndex.over(lat, lon),
        )

    def __len__(self) -> int:
        return len(self.lat)

    def table(self) -> pl.DataFrame:
        """Returns the columns of VENUE_SCHEMA, with `pinned`, `visitors` and `established_visitors`."""
        return pl.DataFrame(
            {
                "venue": self.ids.series,
                "lat": self.lat,
                "lon": self.lon,
                "name": self.names.series,
                "category": self.category_names(np.arange(len(self))),
                "public": _as_flags(self.declared_public),
                "sensitive": _as_flags(self.declared_sensitive),
                "closed": self.closed,
                "hours": self.hours.series,
                "popularity": pl.Series(self.popularity, nan_to_null=True),
                "attributes": self.attributes.series,
                "pinned": self.pinned,
                "visitors": self.visitor_counts,
                "established_visitors": self.established_visitors,
            }
        )

    def category_names(self, venues: np.ndarray) -> pl.Series:
        """Returns the categories of the venues at these indices, null where there is none."""
        return self.categories.series.gather(pl.Series(self.category[venues]).replace(-1, None))

    def little_known(self) -> Mask:
        """Returns which venues have no more visitors than the average venue, which Nadeem calls "unexpected"."""
        return self.visitor_counts.astype(np.int64) * len(self) <= self.visitor_counts.sum()


def _as_numbers(flags: pl.Series) -> np.ndarray:
    return flags.cast(pl.Int8).fill_null(-1).to_numpy(writable=True)


def _as_flags(numbers: np.ndarray) -> pl.Series:
    return pl.Series(numbers).replace(-1, None).cast(pl.Boolean)


def _tie_rank(visitors: Indices, popularity: Floats, by_id: Indices) -> Indices:
    by_popularity = by_id[np.argsort(-popularity[by_id], kind="stable")]
    most = visitors.max(initial=0)
    return inverse(group_rows(most - visitors, most + 1, by_popularity)[1])
