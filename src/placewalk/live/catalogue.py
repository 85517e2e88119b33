"""Every venue that a query may name, under one numbering: the fitted ones, then those that nobody had visited."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from placewalk.arrays import Indices, Mask
from placewalk.data.venues import Venues
from placewalk.errors import InputError, suggest
from placewalk.query.eligibility import (
    ANY_CATEGORY,
    CLOSED,
    EXCLUDE_VISITED,
    INADMISSIBLE,
    INCLUDE_VISITED,
    NAMELESS,
    NO_VENUES,
    ONLY_VISITED,
    PRIVATE,
    Filters,
    flags_of,
)
from placewalk.query.options import Options

_VISITED = {"exclude": EXCLUDE_VISITED, "include": INCLUDE_VISITED, "only": ONLY_VISITED}
Listing = tuple[str, str | None, str | None, float, float]  # venue, name, category, lat and lon


class Catalogue:
    def __init__(self, fitted: Venues, cold_venues: Venues, privacy: bool, admitted: Mask | None) -> None:
        """The categories of `cold_venues` must begin with those of `fitted`."""
        self.fitted, self.cold_venues = fitted, cold_venues
        self.lat, self.lon = np.r_[fitted.lat, cold_venues.lat], np.r_[fitted.lon, cold_venues.lon]
        self.category = np.r_[fitted.category, cold_venues.category]
        self.flags = np.r_[flags_of(fitted, privacy), flags_of(cold_venues, privacy)]
        if admitted is not None:
            self.flags[np.flatnonzero(~admitted)] |= INADMISSIBLE
        self.listing = lru_cache(maxsize=1 << 15)(_lister(fitted, cold_venues))

    def __len__(self) -> int:
        return len(self.flags)

    def find(self, venue_id: str) -> int:
        """The venue's number, or -1."""
        if (number := self.fitted.ids.find(venue_id)) >= 0:
            return number
        number = self.cold_venues.ids.find(venue_id)
        return number + len(self.fitted) if number >= 0 else -1

    def find_all(self, venue_ids: pl.Series | Sequence[str]) -> Indices:
        numbers, cold_venues = self.fitted.ids.find_all(venue_ids), self.cold_venues.ids.find_all(venue_ids)
        return np.where(cold_venues >= 0, cold_venues + len(self.fitted), numbers)

    def listings(self, numbers: Indices) -> pl.DataFrame:
        """A row for each number, with the columns of a Listing."""
        distinct, rows = np.unique(numbers, return_inverse=True)
        fitted, cold_venues = np.split(distinct, [np.searchsorted(distinct, len(self.fitted))])
        parts = [
            pl.DataFrame(
                {
                    "venue": venues.ids.take(chosen),
                    "name": venues.names.take(chosen),
                    "category": venues.category_names(chosen),
                    "lat": venues.lat[chosen],
                    "lon": venues.lon[chosen],
                }
            )
            for venues, chosen in ((self.fitted, fitted), (self.cold_venues, cold_venues - len(self.fitted)))
        ]
        return pl.concat(parts, rechunk=True)[rows]

    def filters(self, options: Options) -> Filters:
        return Filters(
            self.flags,
            self.category,
            _VISITED[options.visited],
            CLOSED | INADMISSIBLE | NAMELESS * options.named_only,
            self.find_all(options.exclude) if options.exclude else NO_VENUES,
            self._allowed_categories(options.categories, options.exclude_categories),
        )

    def _allowed_categories(self, included: Sequence[str], excluded: Sequence[str]) -> Mask:
        if not included and not excluded:
            return ANY_CATEGORY
        allowed = np.full(len(self.cold_venues.categories) + 1, not included)
        for names, verdict in ((included, True), (excluded, False)):
            for name in names:
                if not (matches := self._categories_by_segment.get(name.strip().casefold())):
                    cure = suggest(name, self._public_segments())
                    raise InputError(f"No venue has the category {name!r:.80}. {cure}")
                allowed[matches] = verdict
        return allowed

    def _public_segments(self) -> list[str]:
        public = set(np.unique(self.category[self.flags & PRIVATE == 0]).tolist())
        return sorted(
            segment for segment, numbers in self._categories_by_segment.items() if public.intersection(numbers)
        )

    @cached_property
    def _categories_by_segment(self) -> dict[str, list[int]]:
        """`Food:Bakery` is found by "food", "bakery" and its whole path; so is each of a comma-separated list."""
        found = defaultdict(list)
        for number, path in enumerate(self.cold_venues.categories.series):
            for segment in {path, *path.split(":"), *path.replace(",", ":").split(":")}:
                found[segment.strip().casefold()].append(number)
        return dict(found)


def _lister(fitted: Venues, cold_venues: Venues) -> Callable[[int], Listing]:
    """It reads through memoryviews, which are several times quicker than arrays for one item at a time."""
    categories, fitted_count = [*cold_venues.categories.series, None], len(fitted)
    columns = [
        [array.data for array in (v.ids.utf8, v.ids.offsets, v.names.utf8, v.names.offsets, v.category, v.lat, v.lon)]
        for v in (fitted, cold_venues)
    ]

    def listing(number: int) -> Listing:
        ids, id_ends, names, name_ends, category, lat, lon = columns[number >= fitted_count]
        row = number if number < fitted_count else number - fitted_count
        venue, name = ids[id_ends[row] : id_ends[row + 1]], names[name_ends[row] : name_ends[row + 1]]
        return str(venue, "utf-8"), str(name, "utf-8") or None, categories[category[row]], lat[row], lon[row]

    return listing
