"""Making and ending friendships, and erasing a person."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from placewalk.live.access import private_venues_of, visitors_of
from placewalk.live.events import CLOCK_ERROR_S, Event, digest
from placewalk.live.overlay import Overlay
from placewalk.live.people import Erasure
from placewalk.live.schemas import IdText, example
from placewalk.live.writes.base import Commit, Write


class _Friendship(Write):
    user: IdText
    friend: IdText

    @model_validator(mode="after")
    def _two_people(self) -> Self:
        if self.user == self.friend:
            raise ValueError("a friendship needs two different people")
        return self


class Friendship(_Friendship):
    """Makes two people each other's friend."""

    type, route = "add_friendship", "POST /v1/friendships"
    model_config = example(user="u0001", friend="u0002")

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Makes the friendship."""
        pair = live.people.enrol(event.user), live.people.enrol(event.friend)
        live.people.set_friendship(*pair, event.time)
        live.drop_profiles(*pair)


class RemoveFriendship(_Friendship):
    """Ends a friendship, fitted or recorded."""

    type, route = "remove_friendship", "DELETE /v1/friendships"

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Ends the friendship."""
        pair = live.people.find(event.user), live.people.find(event.friend)
        if min(pair) >= 0:
            live.people.set_friendship(*pair, None)
            live.drop_profiles(*pair)


class EraseUser(Write):
    """Makes the person a newcomer, in this model and in any that is opened later, and deletes their writes."""

    type, route, withdraws = "erase_user", "DELETE /v1/users/{user}", True

    user: IdText

    def event(self, live: Overlay, present: float) -> Event:
        """Returns the event, dated no earlier than any possible time that is known of the person."""
        with live.lock:
            user, earlier = live.people.find(self.user), live.people.erasure_of(self.user)
            times = np.r_[
                live.fitted.of(user).time,
                live.recorded.rows["time"][live.recorded.of_user(user)],
                live.feedback.times_of(user),
                live.people.fitted_friendships(user)[1],
                earlier.until if earlier else present,
            ]
        until = times.max(initial=present, where=times <= present + CLOCK_ERROR_S)
        return Event(self.type, float(until), self.user, recorded=present)

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Voids all that is known of the person up to the erasure, and forgets the homes that are left empty."""
        user, erasure = live.people.enrol(event.user), Erasure(event.time, event.recorded)
        homes = private_venues_of(live, user)
        void = erasure.voids(live.dataset.checkins.time[live.fitted.rows_of(user)])
        if void.any():
            live.erased[user] = True
        live.fitted.remove_all(user, void)
        live.fitted.release(user)
        live.recorded.erase(user)
        live.feedback.erase(user, erasure.until)
        live.keys.pop(event.user, None)
        live.drop_profiles(*live.people.erase(event.user, erasure))
        live.history_shrank(user)
        for venue in homes:
            if not visitors_of(live, venue):
                live.forget_venue(venue)

    @classmethod
    def perform(cls, rows: Sequence[Any], live: Overlay, commit: Commit) -> None:
        """Commits an erasure, with a marker for each private venue of which the person is the only visitor."""
        commit([])  # Another replica may have recorded their check-in at home a moment ago.
        [erasure] = cls.events(rows, live)
        with live.lock:
            user = live.people.find(erasure.user)
            homes = [venue for venue in private_venues_of(live, user) if visitors_of(live, venue) <= {user}]
            markers = [ForgetVenue.marker(live.catalogue.listing(venue)[0], erasure.recorded) for venue in homes]
        commit([erasure, *markers])


class ForgetVenue(Write):
    """Keeps an erased person's home out of every later model. A database stores only the digest of its id."""

    type, withdraws = "forget_venue", True

    @classmethod
    def marker(cls, venue_id: str, present: float) -> Event:
        """Returns the event."""
        return Event(cls.type, present, venue=venue_id, details={"digest": digest(venue_id)}, recorded=present)

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Forgets the venue, unless this model knows of someone else who goes there."""
        assert event.details is not None
        if (venue_digest := event.details["digest"]) in live.catalogue.forgotten_digests:
            return
        if (venue := live.catalogue.find_digest(venue_digest)) < 0:
            live.catalogue.forgotten_digests.add(venue_digest)
        elif not visitors_of(live, venue):
            live.forget_venue(venue)
