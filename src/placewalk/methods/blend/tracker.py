"""Keeping the statistics in step with a dataset and its live writes, and making room for them as they grow."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from placewalk.data.categories import kind_of
from placewalk.data.dataset import Dataset
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.data.venues import Venues
from placewalk.data.zones import ZoneOffsets, zone_name
from placewalk.geo import point, points
from placewalk.kernels.ref import Ref, wrap
from placewalk.methods.blend.clock import CLOCK
from placewalk.methods.blend.log import Log
from placewalk.methods.blend.replay import ENTRY, FORGET, replay
from placewalk.methods.blend.rows import Rows, enlarged
from placewalk.methods.blend.signals import crowd, hours, kinds, sequence
from placewalk.methods.blend.signals.query import Workspace
from placewalk.methods.blend.stats import CHECKIN, CITY, USER, VENUE, VISIT, VISITOR, Stats
from placewalk.methods.blend.weights import KIND_NAMES, prior_kind_habits
from placewalk.methods.changes import Changes, VenueChange

_KIND_INDEX = {name or None: index for index, name in enumerate(KIND_NAMES)}


class Tracker:
    """Owns the statistics of one model. They start with the dataset's venues and no check-in."""

    ref: Ref[Stats]  # the same statistics, in the form that kernels take

    def __init__(self, dataset: Dataset, has_time_of_day: bool, privacy: bool) -> None:
        self._privacy, self._local = privacy, threading.local()
        self._categories: dict[str | None, int] = {None: 0}
        self._unseeded: list[tuple[int, int]] = []  # new categories and their kinds
        self._zones: dict[str, int] = {}
        venues = np.concatenate([self._records_of(dataset.venues), self._records_of(dataset.cold_venues)])
        city, clock = np.zeros(1, CITY), np.zeros(1, CLOCK)
        city["privacy"], city["least_people"] = privacy, SMALLEST_GROUP if privacy else 1
        city["has_time_of_day"], city["venue_count"] = has_time_of_day, len(venues)
        city["popularity"] = venues["popularity"].max(initial=0)
        clock["latest"], clock["leader"] = np.nan, -1
        self.stats = Stats(
            city=city,
            clock=clock,
            zones=ZoneOffsets.of(list(self._zones)),
            venues=venues,
            sensitive=np.concatenate([dataset.venues.sensitive, dataset.cold_venues.sensitive]) & privacy,
            users=np.zeros(0, USER),
            checkins=Rows.empty(CHECKIN),
            visits=Rows.empty(VISIT),
            visitors=Rows.empty(VISITOR),
            links=Rows.empty(sequence.LINK),
            crowd=np.zeros(0, crowd.CROWD),
            crowd_summaries=np.zeros(0, crowd.SUMMARY),
            venue_hours=np.zeros((0, hours.COLUMNS), np.float32),
            category_hours=np.zeros((0, hours.COLUMNS), np.float32),
            categories=np.zeros(0, kinds.TOTALS),
            kinds=np.zeros(len(KIND_NAMES), kinds.TOTALS),
            kind_moves=np.zeros((len(KIND_NAMES), len(KIND_NAMES) + 1), np.float32),
            usual_move_lifts=prior_kind_habits().move_lifts,
        )
        self._entry_count = self._entry_room = 0
        self._make_room(dataset.user_count + len(dataset.inactive_user_ids), len(dataset.checkins.time))
        self.stats.checkins.reserve(np.diff(dataset.checkins.offsets))
        self.stats.visits.reserve(np.diff(dataset.visits.offsets))
        self.stats.visitors.reserve(np.diff(dataset.visitors.offsets))
        if has_time_of_day:
            self.stats.links.reserve(sequence.link_counts(dataset.checkins, dataset.venue_count))
        self._seed_hours()

    @classmethod
    def after(cls, log: Log, dataset: Dataset, privacy: bool) -> "Tracker":
        """Returns the statistics at the end of a dataset's log."""
        tracker = cls(dataset, log.has_time_of_day, privacy)
        tracker.replay(log.entries)
        return tracker

    def replay(self, entries: np.ndarray, is_live: bool = False) -> None:
        """Adds entries of the log, for whose users and venues there must be room."""
        self._entry_count += len(entries)
        replay(self.ref, entries, is_live)

    def apply(self, changes: Changes) -> None:
        """Adds live writes."""
        if changes.venues:
            self._set_venues(changes.venues)
        if changes.checkins:
            rows = [(np.nan, c, FORGET, 0) if isinstance(c, int) else (c[2], c[0], c[1], 1) for c in changes.checkins]
            user_count, entry_count = max(row[1] for row in rows) + 1, self._entry_count + len(rows)
            if user_count > len(self.stats.users) or entry_count > self._entry_room:
                self._make_room(user_count, entry_count)
            self.replay(np.array(rows, ENTRY), is_live=True)

    def workspace(self) -> Ref[Workspace]:
        """Returns the calling thread's scratch."""
        local, stats = self._local, self.stats
        if getattr(local, "stats", None) is not stats:
            tastes = np.zeros(len(stats.categories), kinds.TASTE), np.zeros(len(stats.kinds), kinds.TASTE)
            local.workspace = wrap(Workspace.of(len(stats.venues), len(stats.users), *tastes))
            local.stats = stats
        return local.workspace

    def _records_of(self, venues: Venues) -> np.ndarray:
        records = np.zeros(len(venues), VENUE)
        records["x"], records["y"], records["z"] = points(venues.lat, venues.lon).T
        table = venues.table().select("category", "name").with_columns(name=_name_without_category())
        distinct = table.unique(maintain_order=True)
        described = [self._category_and_kind(*row) for row in distinct.iter_rows()]
        rows = table.join(distinct.with_row_index(), table.columns, nulls_equal=True, maintain_order="left")["index"]
        records["category"], records["kind"] = np.array(described, np.int32).reshape(-1, 2)[rows.to_numpy()].T
        zones = [self._zones.setdefault(name, len(self._zones)) for name in venues.zones.series]
        records["zone"] = np.array(zones, np.int32)[venues.zone]
        records["popularity"] = _as_visitors(np.nan_to_num(venues.popularity))
        return records

    def _category_and_kind(self, category: str | None, name: str | None) -> tuple[int, int]:
        """Without a category, the kind that the name suggests stands in for one."""
        kind = kind_of(category, None if category else name)
        if (index := self._categories.get(category or kind)) is None:
            index = self._categories[category or kind] = len(self._categories)
            self._unseeded.append((index, _KIND_INDEX[kind]))
        return index, _KIND_INDEX[kind]

    def _seed_hours(self) -> None:
        """Starts each new category with the usual hours of its kind, which its own check-ins soon outweigh."""
        for category, kind in self._unseeded:
            self.stats.category_hours[category] = hours.KIND_VOTES * prior_kind_habits().hours[kind]
        self._unseeded.clear()

    def _set_venues(self, changes: Sequence[VenueChange]) -> None:
        zone_count, city = len(self._zones), self.stats.city
        records = [
            (
                *point(change.lat, change.lon),
                *self._category_and_kind(change.category, change.name),
                self._zones.setdefault(zone_name(change.lat, change.lon), len(self._zones)),
                _as_visitors(change.popularity) if change.popularity else 0,
            )
            for change in changes
        ]
        city["venue_count"] = count = max(city["venue_count"][0], *(change.venue + 1 for change in changes))
        if len(self._zones) > zone_count:
            self.stats = self.stats._replace(zones=ZoneOffsets.of(list(self._zones)))
            self.ref = wrap(self.stats)
        if count > len(self.stats.venues) or len(self._categories) > len(self.stats.categories):
            self._make_room(0, 0)
        self._seed_hours()
        for change, venue in zip(changes, records, strict=True):
            self.stats.venues[change.venue] = venue
            self.stats.sensitive[change.venue] = change.sensitive and self._privacy
            if change.popularity:
                city["popularity"] = max(city["popularity"][0], _as_visitors(change.popularity))

    def _make_room(self, user_count: int, entry_count: int) -> None:
        stats = self.stats
        users = _room_for(user_count, len(stats.users))
        venues = _room_for(stats.city["venue_count"][0], len(stats.crowd))
        categories = _room_for(len(self._categories), len(stats.categories))
        entries = self._entry_room = _room_for(entry_count, self._entry_room)
        self.stats = stats._replace(
            venues=enlarged(stats.venues, venues),
            sensitive=enlarged(stats.sensitive, venues),
            users=enlarged(stats.users, users),
            checkins=stats.checkins.with_room(users, entries),
            visits=stats.visits.with_room(users, entries),
            visitors=stats.visitors.with_room(venues, entries),
            links=stats.links.with_room(venues, sequence.LINKS_A_CHECKIN * entries),
            crowd=enlarged(stats.crowd, venues),
            crowd_summaries=enlarged(stats.crowd_summaries, venues),
            venue_hours=enlarged(stats.venue_hours, venues),
            category_hours=enlarged(stats.category_hours, categories),
            categories=enlarged(stats.categories, categories),
        )
        self.ref = wrap(self.stats)


def _as_visitors(popularity: Any) -> Any:
    """Brings counts of reviews or of page views into the range of counts of visitors."""
    return np.clip(popularity, 0, 1e9) ** 0.6


def _room_for(needed: int, room: int) -> int:
    return room if 0 < room >= needed else int(1.5 * needed) + 256


def _name_without_category() -> pl.Expr:
    return pl.when(pl.col("category").is_null()).then("name")
