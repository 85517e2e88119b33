"""Every venue that a query may name, under one numbering: the dataset's, its cold ones, then those added since."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Mask
from placewalk.data.dataset import Dataset
from placewalk.data.hours import OPEN, Timetable
from placewalk.data.privacy import PrivacyClass, privacy_class
from placewalk.data.venues import VENUE_SCHEMA, Venues
from placewalk.data.zones import zone_name
from placewalk.geo import point
from placewalk.live.events import digest
from placewalk.live.listings import LISTING_SCHEMA, Listing, listing_reader, listing_table
from placewalk.query.eligibility import CLOSED, INADMISSIBLE, NAMELESS, PRIVATE, SENSITIVE

Details = Mapping[str, Any]  # some columns of a row of the venue table
_NO_DETAILS = dict.fromkeys(VENUE_SCHEMA)


def privacy_class_of(details: Details, visitors: int = 0) -> PrivacyClass:
    """Returns the class of a venue with these details and so many established visitors."""
    declared = {name: details.get(name) for name in ("public", "sensitive", "hours", "attributes")}
    return privacy_class(details.get("category"), details.get("name"), visitors, **declared)


class Catalogue:
    """Holds the venues as arrays that only grow, so that an index never changes its meaning.

    One thread writes, and any number read without a lock. A reader takes `len(catalogue)` first; arrays that it takes
    afterwards are at least that long. New details count at once, but for two that wait for a refit if the dataset has
    the venue: its position, and any loosening of its privacy class.
    """

    lat: Floats
    lon: Floats
    xyz: Floats  # (3, at least the venues)
    category: Indices  # into `categories`, or -1
    flags: np.ndarray  # the bits of `query.eligibility`
    private: Mask  # by the privacy rule, even if the model does not apply it
    visitor_counts: Indices  # at the fit
    popularity: Floats
    zone: Indices  # into `zones`

    def __init__(self, dataset: Dataset, privacy: bool, admitted: Mask | None, forgotten: Collection[int] = ()) -> None:
        """Starts from the dataset's venues. `admitted` masks the first of them, and `forgotten` holds digests."""
        self.fitted, self.cold_venues, self._privacy = dataset.venues, dataset.cold_venues, privacy
        self.first_added = self._length = len(self.fitted) + len(self.cold_venues)
        self.categories: list[str] = self.cold_venues.categories.series.to_list()
        self.zones: list[str] = sorted({*self.fitted.zones.series, *self.cold_venues.zones.series})
        self.revision = 0  # It rises at each change of a venue.
        self.changed: list[int] = []  # each venue that was added or given new details, once for each change
        self.given: dict[int, Details] = {}  # the details that writes have given
        self.closed_ids: set[str] = set()  # closed by a write, whether known or not
        self.forgotten_digests = set(forgotten)
        self.forgotten: set[int] = set()  # erased people's homes, which keep their indices but have no id any more
        self._added: dict[str, int] = {}
        self._listings: dict[int, Listing] = {}  # of the venues in `given`

        parts = [self._columns_of(self.fitted), self._columns_of(self.cold_venues)]
        self._columns = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
        if admitted is not None:
            self._columns["flags"][np.flatnonzero(~admitted)] |= INADMISSIBLE
        self._attach()

    def __len__(self) -> int:
        return self._length

    def find(self, venue_id: str) -> int:
        """Returns the venue's index, or -1."""
        if (venue := self._added.get(venue_id)) is not None:
            return venue
        if (venue := self.fitted.ids.find(venue_id)) < 0 and (venue := self.cold_venues.ids.find(venue_id)) >= 0:
            venue += len(self.fitted)
        return -1 if venue in self.forgotten else venue

    def find_all(self, venue_ids: pl.Series | Sequence[str]) -> Indices:
        """Returns each venue's index, or -1."""
        venues, cold = self.fitted.ids.find_all(venue_ids), self.cold_venues.ids.find_all(venue_ids)
        venues = np.where(cold >= 0, cold + len(self.fitted), venues)
        if self._added or self.forgotten:
            rows = np.flatnonzero((venues < 0) | (self.flags[venues] & CLOSED > 0))
            ids = (
                venue_ids.gather(rows)
                if isinstance(venue_ids, pl.Series)
                else map(venue_ids.__getitem__, rows.tolist())
            )
            venues[rows] = [-1 if venue_id is None else self.find(venue_id) for venue_id in ids]
        return venues

    def find_digest(self, venue_digest: int) -> int:
        """Returns the index of the venue whose id has this digest, or -1."""
        venue_id = self._ids_by_digest.get(venue_digest)
        return -1 if venue_id is None else self.find(venue_id)

    def is_forgotten(self, venue_id: str) -> bool:
        """Returns whether the id is that of an erased person's home."""
        return digest(venue_id) in self.forgotten_digests

    def listing(self, venue: int) -> Listing:
        """Returns the venue's id, name, category, latitude and longitude."""
        return self._listings.get(venue) or self._fitted_listing(venue)

    def listings(self, venues: Indices) -> pl.DataFrame:
        """Returns a row for each index, with the columns venue, name, category, lat and lon."""
        return listing_table(self.fitted, self.cold_venues, self._listings, venues)

    def attributes(self, venue: int) -> str | None:
        """Returns the venue's attributes as a JSON object, if it has any."""
        if "attributes" in (given := self.given.get(venue, {})) or venue >= self.first_added:
            return given.get("attributes")
        table, row = self._table_of(venue)
        return table.attributes[row] or None

    def closing_times(self, venues: Indices, times: Floats | float) -> Floats:
        """Returns when each venue shuts, or NaN unless it is known to be open at the time and shuts within a week."""
        state, until = self.timetable.at(venues, times)
        until[(state != OPEN) | np.isinf(until)] = np.nan
        return until

    def numbers_of(self, venue: int) -> tuple[float | None, int]:
        """Returns the popularity and flags of a venue, even of one that is being added."""
        popularity = self._columns["popularity"].item(venue)
        return None if math.isnan(popularity) else popularity, self._columns["flags"].item(venue)

    def table_details(self, venue: int) -> Details:
        """Returns the venue's row of the dataset's venue table, which is all None for an added one."""
        if not 0 <= venue < self.first_added:
            return _NO_DETAILS
        table, row = self._table_of(venue)
        details = dict(zip(LISTING_SCHEMA, self._fitted_listing(venue), strict=True))
        if not table.pinned[row]:
            details |= {"lat": None, "lon": None}
        public, sensitive, popularity = table.declared_public[row], table.declared_sensitive[row], table.popularity[row]
        return details | {
            "public": None if public < 0 else bool(public),
            "sensitive": None if sensitive < 0 else bool(sensitive),
            "closed": bool(table.closed[row]),
            "hours": table.hours[row] or None,
            "popularity": None if math.isnan(popularity) else float(popularity),
            "attributes": table.attributes[row] or None,
        }

    def details(self, venue: int) -> Details:
        """Returns the venue's row of the venue table as the next refit will have it."""
        return {**self.table_details(venue), **self.given.get(venue, {})}

    def update(self, venue_id: str, details: Details, announce: Callable[[int], None]) -> int:
        """Adds a venue or changes some of its details, and returns its index.

        `announce` is called with the index once the arrays are right, and before a reader can find a new venue.
        """
        if is_new := (venue := self.find(venue_id)) < 0:
            venue = self._length
            self._make_room()
        self.given[venue] = {**self.given.get(venue, {"venue": venue_id}), **details}
        self._fill(venue)
        announce(venue)
        self.changed.append(venue)
        if is_new:
            self._publish(venue + 1)
            self._added[venue_id] = venue
            self.forgotten_digests.discard(digest(venue_id))
            if "_ids_by_digest" in vars(self):
                self._ids_by_digest[digest(venue_id)] = venue_id
        self.revision += 1
        return venue

    def close(self, venue_id: str) -> None:
        """Closes a venue, which need not be known."""
        self.closed_ids.add(venue_id)
        if (venue := self.find(venue_id)) >= 0:
            self.flags[venue] |= CLOSED
            self.revision += 1

    def forget(self, venue: int) -> None:
        """Hides a venue from everyone, frees its id, and drops the details that writes gave."""
        venue_id = self.listing(venue)[0]
        self.flags[venue] |= CLOSED | PRIVATE
        self.forgotten.add(venue)
        self.forgotten_digests.add(digest(venue_id))
        self.closed_ids.discard(venue_id)
        self._added.pop(venue_id, None)
        if self.given.pop(venue, None):
            self._listings[venue] = ("", None, None, 0.0, 0.0)
        self.revision += 1

    def _fill(self, venue: int) -> None:
        details, columns = self.details(venue), self._columns
        if venue >= self.first_added:
            lat, lon = details["lat"], details["lon"]
            columns["lat"][venue], columns["lon"][venue], columns["xyz"][:, venue] = lat, lon, point(lat, lon)
            columns["zone"][venue] = _index_in(self.zones, self._zone_indices, zone_name(lat, lon))
            private, sensitive = privacy_class_of(details)
        else:
            table, row = self._table_of(venue)
            lat, lon = float(table.lat[row]), float(table.lon[row])
            private, sensitive = privacy_class_of(details, int(table.established_visitors[row]))
            private, sensitive = private or bool(table.private[row]), sensitive or bool(table.sensitive[row])

        name, category, popularity = details["name"], details["category"], details["popularity"]
        is_closed = bool(details["closed"]) or details["venue"] in self.closed_ids
        kept = int(columns["flags"][venue]) & INADMISSIBLE
        columns["flags"][venue] = kept | self._flags(private, sensitive, is_closed, name is None)
        columns["private"][venue] = private
        columns["category"][venue] = _index_in(self.categories, self._category_indices, category) if category else -1
        columns["popularity"][venue] = math.nan if popularity is None else popularity
        self._listings[venue] = (details["venue"], name, category, lat, lon)
        if "hours" in self.given[venue]:
            self.timetable.set(venue, details["hours"], lat, lon)

    def _flags(self, private: Any, sensitive: Any, closed: Any, nameless: Any) -> Any:
        """Returns the bits for one venue, or for masks of many."""
        return (PRIVATE * private | SENSITIVE * sensitive) * self._privacy | CLOSED * closed | NAMELESS * nameless

    def _table_of(self, venue: int) -> tuple[Venues, int]:
        return (self.fitted, venue) if (row := venue - len(self.fitted.lat)) < 0 else (self.cold_venues, row)

    def _columns_of(self, venues: Venues) -> dict[str, np.ndarray]:
        zones = np.array([self._zone_indices[name] for name in venues.zones.series], np.int32)
        plain = ("lat", "lon", "category", "private", "visitor_counts", "popularity")
        flags = self._flags(venues.private, venues.sensitive, venues.closed, np.diff(venues.names.offsets) == 0)
        derived = {"xyz": venues.spatial.xyz, "flags": flags.astype(np.uint8), "zone": zones[venues.zone]}
        return {name: getattr(venues, name) for name in plain} | derived

    def _make_room(self) -> None:
        if self._length == len(self._columns["lat"]):
            extra = self._length // 8 + 64
            for name, column in self._columns.items():
                self._columns[name] = np.pad(column, [(0, 0)] * (column.ndim - 1) + [(0, extra)])

    def _publish(self, length: int) -> None:
        for name, column in self._columns.items():
            setattr(self, name, column[:length] if column.ndim == 1 else column)
        self._length = length

    def _attach(self) -> None:
        """Makes the parts that a pickle leaves out."""
        self._publish(self._length)
        self._fitted_listing = listing_reader(self.fitted, self.cold_venues)
        self.timetable = Timetable([self.fitted, self.cold_venues])
        for venue, given in self.given.items():
            if "hours" in given:
                self.timetable.set(venue, given["hours"], *self._listings[venue][3:])

    def __getstate__(self) -> dict[str, Any]:
        left_out = {*self._columns, "_fitted_listing", "timetable", "_ids_by_digest"}
        return {name: value for name, value in vars(self).items() if name not in left_out}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._attach()

    @cached_property
    def _category_indices(self) -> dict[str, int]:
        return {category: index for index, category in enumerate(self.categories)}

    @cached_property
    def _zone_indices(self) -> dict[str, int]:
        return {zone: index for index, zone in enumerate(self.zones)}

    @cached_property
    def _ids_by_digest(self) -> dict[int, str]:
        return {digest(text): text for text in chain(self.fitted.ids.series, self.cold_venues.ids.series, self._added)}


def _index_in(texts: list[str], indices: dict[str, int], text: str) -> int:
    """Returns the text's index in the list, to which it is appended if it is new."""
    if text not in indices:
        indices[text] = len(texts)
        texts.append(text)
    return indices[text]
