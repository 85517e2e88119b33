"""The writes since a folder was fitted, and an open region, which takes those of them that concern it."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from placewalk.live.catalogue import privacy_class_of
from placewalk.live.events import Event
from placewalk.live.writes.checkins import CheckIn
from placewalk.live.writes.people import EraseUser, ForgetVenue, RemoveFriendship
from placewalk.live.writes.removals import RemoveCheckIn
from placewalk.live.writes.replay import replay, write_type
from placewalk.live.writes.venues import CloseVenue, NewVenue
from placewalk.model.model import Model
from placewalk.regions.index import Index
from placewalk.regions.taste import as_events

_ANY_NUMBER_OF_VISITORS = 2**31


class WriteLog:
    """Keeps the writes in order, for regions that open later, and knows what they have changed about the index."""

    def __init__(self, index: Index) -> None:
        self.index, self.layout = index, index.description.layout
        self.events: list[Event] = []
        self._positions: dict[str, tuple[float, float]] = {}  # of the venues that are not in the index
        self._venues_of: defaultdict[str, dict[str, None]] = defaultdict(dict)  # by user, the latest last
        self._withdrawn: set[tuple[str | None, str | None, str | None]] = set()  # by user, friend and venue

    def extend(self, events: Sequence[Event]) -> None:
        """Takes in some writes. Only one thread may do so at a time."""
        for event in events:
            write = write_type(event)
            is_placing = event.lat is not None and (write is NewVenue or event.venue not in self._positions)
            if is_placing and not self.index.venues.find(event.venue):
                self._positions[event.venue] = (event.lat, event.lon)  # type: ignore[assignment]
            if write is CheckIn:
                self._venues_of[event.user].pop(event.venue, None)
                self._venues_of[event.user][event.venue] = None
            elif write is EraseUser:
                self._venues_of.pop(event.user, None)
                self._withdrawn.add((event.user, None, None))
            elif write is RemoveFriendship:
                self._withdrawn |= {(event.user, event.friend, None), (event.friend, event.user, None)}
            elif write is RemoveCheckIn and event.venue is not None:
                self._withdrawn.add((event.user, None, event.venue))
            elif _guards(event):
                self._withdrawn.add((None, None, event.venue))
        self.events += events

    def position_of(self, venue: str) -> tuple[float, float] | None:
        """Returns where the writes have placed a venue that was not fitted."""
        return self._positions.get(venue)

    def region_of(self, venue: str) -> int | None:
        """Returns the region to which a venue belongs, if it is known."""
        if fitted := self.index.venues.find(venue):
            return fitted[0]
        return self.layout.region_at(*position) if (position := self.position_of(venue)) else None

    def regions_of(self, user: str) -> Iterator[int]:
        """Yields the regions where a person has been: by their fitted check-ins, and then by their latest ones."""
        if not self.is_erased(user):
            yield from self.index.people.find(user)
        recorded = map(self.region_of, reversed(list(self._venues_of.get(user, ()))))
        yield from (region for region in recorded if region is not None)

    @property
    def has_erasures(self) -> bool:
        """Whether anyone has been erased since the fit."""
        return any(event.type == EraseUser.type for event in self.events)

    def is_erased(self, user: str) -> bool:
        """Returns whether the person has been erased since the fit."""
        return (user, None, None) in self._withdrawn

    def still_holding(self, taste: pl.DataFrame) -> pl.DataFrame:
        """Returns the rows of taste that no write has taken back."""
        holds = [
            self._withdrawn.isdisjoint([(user, None, None), (friend, None, None), (None, None, venue)])
            and (user, friend, venue) not in self._withdrawn
            for user, friend, venue in taste.select("user", "friend", "venue").iter_rows()
        ]
        return taste.filter(pl.Series(holds, dtype=pl.Boolean))


class Region:
    """Holds one region's model, and how much of the log it has taken."""

    def __init__(self, number: int, model: Model, log: WriteLog) -> None:
        self.number, self.model, self._log = number, model, log
        self.lock = threading.RLock()
        self._position = 0
        self.visitors: set[str] = set()  # whose taste has been carried here since it was opened

    def catch_up(self) -> int:
        """Applies the writes that have come since the last call, and returns how many of them counted here."""
        if self._position == len(self._log.events):
            return 0
        with self.lock:
            events = self._log.events[self._position :]
            count = replay(self.model.live, (own for event in events for own in self._share_of(event)))
            self._position += len(events)
        return count

    def lacks(self, user: str) -> bool:
        """Returns whether a person has a past elsewhere of which this region knows nothing."""
        is_known = user in self.visitors or self.model.dataset.user_ids.find(user) >= 0
        return not is_known and bool(self._log.index.people.find(user))

    def carry(self, users: Iterable[str], taste: pl.DataFrame) -> None:
        """Tells the model of some visitors' taste. The caller holds `lock`."""
        self.catch_up()
        find, events = self.model.live.catalogue.find, as_events(self._log.still_holding(taste))
        replay(self.model.live, (event for event in events if event.type != NewVenue.type or find(event.venue) < 0))
        self.visitors.update(users)

    def _share_of(self, event: Event) -> Iterator[Event]:
        """Yields what a write means for this region, which is nothing if it concerns a venue elsewhere."""
        if event.venue is None or event.type == ForgetVenue.type or self._holds(event.venue):
            yield event
        elif (venue := self.model.live.catalogue.find(event.venue)) < 0:
            return
        elif event.type == RemoveCheckIn.type:
            yield event
        elif _guards(event):  # The venue was carried here, and must shape nobody's taste any more.
            lat, lon = self.model.live.catalogue.listing(venue)[3:5]
            yield event._replace(lat=lat, lon=lon, details={"sensitive": True})
            yield Event(CloseVenue.type, event.time, venue=event.venue)

    def _holds(self, venue_id: str) -> bool:
        """Returns whether the venue is in the region or its margin. One with no position yet might be anywhere."""
        log, catalogue = self._log, self.model.live.catalogue
        if fitted := log.index.venues.find(venue_id):
            if fitted[0] == self.number or (venue := catalogue.find(venue_id)) < 0:
                return fitted[0] == self.number
            return bool(log.layout.covers(self.number, *catalogue.listing(venue)[3:5]))
        position = log.position_of(venue_id)
        return position is None or bool(log.layout.covers(self.number, *position))


def _guards(event: Event) -> bool:
    """Returns whether a write gives a venue details that make it private or sensitive."""
    return event.type == NewVenue.type and any(privacy_class_of(event.details or {}, _ANY_NUMBER_OF_VISITORS))
