"""The calls that change a fitted model. Each write counts in the very next query."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import polars as pl

from placewalk.errors import InputError
from placewalk.live.events import Event
from placewalk.live.overlay import Overlay
from placewalk.live.writes.base import Receipt, Write
from placewalk.live.writes.checkins import CheckIn
from placewalk.live.writes.feedback import GiveFeedback, RemoveFeedback
from placewalk.live.writes.people import EraseUser, Friendship, RemoveFriendship
from placewalk.live.writes.removals import RemoveCheckIn
from placewalk.live.writes.replay import replay
from placewalk.live.writes.venues import CloseVenue, NewVenue, VenueReceipt
from placewalk.query.inputs import Id, Position, position_of

Rows = Iterable[Mapping[str, Any]] | Any  # or a polars or pandas data frame


class LiveWrites:
    """Gives a model its writes. Each checks its input and hands events to `commit`, so bad input changes nothing."""

    live: Overlay

    def commit(self, events: Sequence[Event]) -> int:
        """Makes events count, and returns how many were no retry. The service overrides this to store them first."""
        return replay(self.live, events)

    def perform(self, write: type[Write], rows: Sequence[Any]) -> Any:
        """Checks and commits writes of one type, given as mappings of its fields, and returns the type's answer."""
        return write.perform(rows, self.live, self.commit)

    def check_in(
        self,
        user: Id,
        venue: Id,
        *,
        time: datetime | str | None = None,
        near: Position | None = None,
        id: Id | None = None,
    ) -> Receipt:
        """Records a visit.

        Args:
            user: Who came. They may be new.
            venue: Where. A check-in at an unknown venue is kept, and counts once the venue is added.
            time: When, if not now.
            near: The (latitude, longitude) where the person stood. At a refit it places an unknown venue, and shows
                that they really were at a private one. It never moves a known venue.
            id: A user's check-ins with the same id count once. With no id, so do those with the same venue and time.

        Returns:
            A receipt with `recorded`, `duplicates` and `unknown_venues`.

        Raises:
            InputError: If an id, the time or the position is bad.
        """
        lat, lon = (None, None) if near is None else position_of(near)
        return self.perform(CheckIn, [{"user": user, "venue": venue, "time": time, "lat": lat, "lon": lon, "id": id}])

    def check_in_many(self, checkins: Rows) -> Receipt:
        """Records several visits. If one is bad, none is recorded.

        Args:
            checkins: Mappings or a data frame, with user, venue and optionally time, lat, lon and id.

        Returns:
            One receipt for them all.

        Raises:
            InputError: If any is bad. The message says which.
        """
        return self.perform(CheckIn, _rows(checkins, "check-ins", "check_in"))

    def remove_check_in(
        self, user: Id, venue: Id | None = None, *, time: datetime | str | None = None, id: Id | None = None
    ) -> bool:
        """Removes a check-in for good, whether it was recorded or fitted.

        Args:
            user: Whose it is.
            venue: With `time`, names the check-in. Alone, it names the person's undated check-ins there.
            time: The check-in's time, to within a minute.
            id: The id under which it was recorded, in place of `venue` and `time`.

        Returns:
            Whether there was such a check-in.

        Raises:
            InputError: If it is named both ways or neither, or its time is needed and missing.
        """
        return self.perform(RemoveCheckIn, [{"user": user, "venue": venue, "time": time, "id": id}]).removed

    def feedback(
        self,
        user: Id,
        venue: Id,
        kind: str,
        value: float | None = None,
        *,
        time: datetime | str | None = None,
        id: Id | None = None,
    ) -> Receipt:
        """Records what a person thinks of a venue. It does not count as a visit, or give access to a private venue.

        Args:
            user: Who says so.
            venue: Of which venue.
            kind: "dismiss", "save", "like" or "rating". The latest of each kind counts.
            value: From 1 to 5, for a rating only.
            time: When, if not now.
            id: A user's feedback of one kind with the same id counts once.

        Returns:
            A receipt with `recorded`, `duplicates` and `unknown_venues`.

        Raises:
            InputError: If an id, the kind, the value or the time is bad.
        """
        fields = {"user": user, "venue": venue, "kind": kind, "value": value, "time": time, "id": id}
        return self.perform(GiveFeedback, [fields])

    def remove_feedback(self, user: Id, venue: Id, kind: str) -> None:
        """Removes a person's feedback of one kind on a venue, whether it was recorded or fitted.

        Args:
            user: Whose it is.
            venue: On which venue.
            kind: "dismiss", "save", "like" or "rating".

        Raises:
            InputError: If an id or the kind is bad.
        """
        self.perform(RemoveFeedback, [{"user": user, "venue": venue, "kind": kind}])

    def add_friendship(self, user: Id, friend: Id) -> None:
        """Makes two people each other's friend.

        Args:
            user: One of them.
            friend: The other.

        Raises:
            InputError: If an id is bad, or both are the same.
        """
        self.perform(Friendship, [{"user": user, "friend": friend}])

    def remove_friendship(self, user: Id, friend: Id) -> None:
        """Ends a friendship, whether it was recorded or fitted.

        Args:
            user: One of the friends.
            friend: The other.

        Raises:
            InputError: If an id is bad, or both are the same.
        """
        self.perform(RemoveFriendship, [{"user": user, "friend": friend}])

    def add_venue(
        self,
        venue: Id,
        near: Position,
        *,
        name: str | None = None,
        category: str | Sequence[str] | None = None,
        public: bool | None = None,
        sensitive: bool | None = None,
        hours: str | Mapping[str, str] | None = None,
        popularity: float | None = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> bool:
        """Adds a venue, changes the details of a known one, or reopens a closed one. Details left out stay.

        Args:
            venue: Its id.
            near: Its (latitude, longitude). A fitted venue moves only at the next refit.
            name: Its name.
            category: A path such as "Food:Bakery", or a list of labels.
            public: Whether everyone may see it. If absent, the privacy rule decides from the other details. A fitted
                venue becomes private at once, but public only at the next refit.
            sensitive: Whether a visit says something about the visitor. If absent, the category and name decide.
            hours: Opening hours in OpenStreetMap's syntax, or Yelp's object of days.
            popularity: Any count that the app has, such as reviews.
            attributes: JSON values by name, which everyone may see. They replace all the earlier ones.

        Returns:
            Whether a venue with these details is public.

        Raises:
            InputError: If the id, the position or a detail is bad.
        """
        lat, lon = position_of(near)
        fields = {"venue": venue, "lat": lat, "lon": lon, "name": name, "category": category, "public": public}
        more = {"sensitive": sensitive, "hours": hours, "popularity": popularity, "attributes": attributes}
        return self.perform(NewVenue, [{**fields, **more}]).public

    def add_venues(self, venues: Rows) -> VenueReceipt:
        """Adds or changes several venues. If one is bad, none is added.

        Args:
            venues: Mappings or a data frame, with venue, lat, lon and optionally the details of `add_venue`.

        Returns:
            A receipt, whose `hidden` lists the venues that the privacy rule hides.

        Raises:
            InputError: If any is bad. The message says which.
        """
        return self.perform(NewVenue, _rows(venues, "venues", "add_venue"))

    def close_venue(self, venue: Id) -> None:
        """Closes a venue. It is never listed again, unless it is added again.

        Args:
            venue: Its id, which need not be known yet.

        Raises:
            InputError: If the id is bad.
        """
        self.perform(CloseVenue, [{"venue": venue}])

    def erase_user(self, user: Id) -> None:
        """Erases a person, who is then treated as a newcomer with no friends.

        Their check-ins and feedback stop counting at once, and leave the model's data at the next refit or save. So do
        the private venues that only they visited.

        Args:
            user: Their id, which need not be known.

        Raises:
            InputError: If the id is bad.
        """
        self.perform(EraseUser, [{"user": user}])


def _rows(given: Rows, plural: str, call_for_one: str) -> list[Any]:
    if isinstance(given, pl.LazyFrame):
        given = given.collect()
    if hasattr(given, "columns"):
        return pl.DataFrame(given).fill_nan(None).rows(named=True)
    if isinstance(given, Mapping | str) or not isinstance(given, Iterable):
        raise InputError(f"Give a list of {plural} or a data frame, not {given!r:.80}. For one, use {call_for_one}.")
    return list(given)
