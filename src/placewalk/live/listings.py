"""What an answer shows of a venue, read from a dataset's arrays by the catalogue's index."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from placewalk.arrays import Indices
from placewalk.data.venues import VENUE_SCHEMA, Venues

Listing = tuple[str, str | None, str | None, float, float]
LISTING_SCHEMA = {name: VENUE_SCHEMA[name] for name in ("venue", "name", "category", "lat", "lon")}


def listing_reader(fitted: Venues, cold_venues: Venues) -> Callable[[int], Listing]:
    """Returns a reader of listings. Memoryviews are several times quicker than arrays for one item at a time."""
    categories, fitted_count = [*cold_venues.categories.series, None], len(fitted)
    columns = [
        [array.data for array in (v.ids.utf8, v.ids.offsets, v.names.utf8, v.names.offsets, v.category, v.lat, v.lon)]
        for v in (fitted, cold_venues)
    ]

    def listing(index: int) -> Listing:
        row, table = (index, 0) if index < fitted_count else (index - fitted_count, 1)
        ids, id_ends, names, name_ends, category, lat, lon = columns[table]
        venue, name = ids[id_ends[row] : id_ends[row + 1]], names[name_ends[row] : name_ends[row + 1]]
        return str(venue, "utf-8"), str(name, "utf-8") or None, categories[category[row]], lat[row], lon[row]

    return listing


def listing_table(fitted: Venues, cold_venues: Venues, written: Mapping[int, Listing], venues: Indices) -> pl.DataFrame:
    """Returns a row for each index. The `written` listings, of added and changed venues, go before the dataset's."""
    distinct, rows = np.unique(venues, return_inverse=True)
    is_written = np.fromiter(map(written.__contains__, distinct.tolist()), bool, len(distinct))
    changed, others = distinct[is_written], distinct[~is_written]
    visited, cold = np.split(others, [np.searchsorted(others, len(fitted))])
    parts = [
        _rows_of(fitted, visited),
        _rows_of(cold_venues, cold - len(fitted)),
        pl.DataFrame([written[venue] for venue in changed.tolist()], LISTING_SCHEMA, orient="row"),
    ]
    places = np.argsort(np.r_[others, changed], kind="stable")
    return pl.concat(parts, rechunk=True)[places[rows]]


def _rows_of(venues: Venues, chosen: Indices) -> pl.DataFrame:
    columns = [venues.ids.take(chosen), venues.names.take(chosen), venues.category_names(chosen)]
    return pl.DataFrame(dict(zip(LISTING_SCHEMA, [*columns, venues.lat[chosen], venues.lon[chosen]], strict=True)))
