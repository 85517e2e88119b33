"""Changing a fitted model. Each write counts in the very next query."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import polars as pl

from placewalk.data.privacy import is_private
from placewalk.errors import InputError
from placewalk.live.events import Event, EventType, now
from placewalk.live.new_venues import venue_table
from placewalk.live.overlay import Overlay
from placewalk.live.schemas import CheckIn, Friendship, NewVenue, OneUser, OneVenue
from placewalk.query.eligibility import CLOSED, PRIVATE
from placewalk.query.inputs import Id, position_of

log = logging.getLogger("placewalk")


class Receipt(NamedTuple):
    recorded: int
    duplicates: int  # retries, which count no second time
    unknown_venues: list[str]  # unknown, or private to others: check-ins there are kept, and wait for a refit


class LiveWrites:
    """Each operation checks its input and hands records to `commit`. Bad input changes nothing."""

    live: Overlay

    def commit(self, writes: Sequence[Event]) -> int:
        """Makes the writes count, and returns how many were no retry. The service overrides this to store them."""
        return self.live.apply(writes)

    def check_in(
        self,
        user: Id,
        venue: Id,
        *,
        time: datetime | str | None = None,
        near: Sequence[float] | None = None,
        id: Id | None = None,
    ) -> Receipt:
        """Records a visit, now unless a `time` is given. A user's check-ins with the same `id` count once.

        `near` is where the person stood, which places a venue that the model does not know.
        """
        lat, lon = (None, None) if near is None else position_of(near)
        fields = {"user": user, "venue": venue, "time": time, "lat": lat, "lon": lon, "id": id}
        return self.check_in_many([fields])

    def check_in_many(self, checkins: Iterable[Mapping[str, Any] | CheckIn] | Any) -> Receipt:
        """All or none of some mappings, or a data frame, with user, venue and optionally time, lat, lon and id."""
        if hasattr(checkins, "columns"):
            checkins = pl.DataFrame(checkins).iter_rows(named=True)
        if isinstance(checkins, Mapping | str) or not isinstance(checkins, Iterable):
            raise InputError(f"Give a list of check-ins or a data frame, not {checkins!r:.80}. For one, use check_in.")
        rows = list(checkins)
        writes, present, timezone = [], now(), self.live.dataset.timezone
        for number, row in enumerate(rows):
            try:
                writes.append(CheckIn.of(row).write(timezone, present))
            except InputError as error:
                raise InputError(f"Check-in {number} (counting from 0): {error}" if len(rows) > 1 else error) from None
        unknown, recorded = self._unknown_venues(writes), self.commit(writes)
        return Receipt(recorded, len(writes) - recorded, unknown)

    def add_friendship(self, user: Id, friend: Id) -> None:
        self._commit_friendship(EventType.ADD_FRIENDSHIP, user, friend)

    def remove_friendship(self, user: Id, friend: Id) -> None:
        self._commit_friendship(EventType.REMOVE_FRIENDSHIP, user, friend)

    def add_venue(
        self,
        venue: Id,
        near: Sequence[float],
        *,
        name: str | None = None,
        category: str | None = None,
        public: bool | None = None,
    ) -> bool:
        """Adds a venue at a (latitude, longitude), or reopens a closed one. Says whether its details are public.

        The privacy rule hides a home, and a venue with no category, unless `public` is true. Details that are left
        out stay as they were. Those of a fitted venue wait for a refit, except that it can be made private at once.
        """
        lat, lon = position_of(near)
        fields = {"venue": venue, "lat": lat, "lon": lon, "name": name, "category": category, "public": public}
        write, catalogue = Event(EventType.ADD_VENUE, now(), **NewVenue.of(fields).model_dump()), self.live.catalogue
        number = catalogue.find(write.venue)
        is_closed = number >= 0 and catalogue.flags[number] & CLOSED  # perhaps by the model's own venue table
        self.commit([write, Event(EventType.REOPEN_VENUE, write.time, venue=write.venue)] if is_closed else [write])
        # Judged by the recorded details too, so that a stranger's home answers as an unknown id does.
        catalogue, details = self.live.catalogue, venue_table([self.live.added[write.venue]])
        hidden = catalogue.flags[catalogue.find(write.venue)] & PRIVATE and details.select(is_private()).item()
        if hidden and public is None:
            log.warning("The venue may be a home, so it is hidden. To show it, add it with public set to true.")
        return not hidden

    def close_venue(self, venue: Id) -> None:
        """It is never listed again, unless it is added again."""
        self.commit([Event(EventType.CLOSE_VENUE, now(), venue=OneVenue.of({"venue": venue}).venue)])

    def erase_user(self, user: Id) -> None:
        """Makes the person a newcomer and nobody's friend. Their share in others' scores goes at the next refit."""
        user_id = OneUser.of({"user": user}).user
        self.commit([Event(EventType.ERASE_USER, max(now(), self.live.last_seen(user_id)), user_id)])

    def _commit_friendship(self, kind: EventType, user: Id, friend: Id) -> None:
        pair = Friendship.of({"user": user, "friend": friend})
        self.commit([Event(kind, now(), pair.user, friend=pair.friend)])

    def _unknown_venues(self, writes: Sequence[Event]) -> list[str]:
        live, catalogue = self.live, self.live.catalogue
        dataset, venues = live.dataset, catalogue.find_all([write.venue for write in writes])

        def is_own(write: Event, venue: int) -> bool:
            user = dataset.user_ids.find(write.user)
            return user >= 0 and not live.erased[user] and venue in dataset.visits.links.row(user)

        doubtful = ((venues < 0) | (catalogue.flags[venues] & PRIVATE > 0)).nonzero()[0].tolist()
        return sorted({writes[row].venue for row in doubtful if not is_own(writes[row], venues[row])})
