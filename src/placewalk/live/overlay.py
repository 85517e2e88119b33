"""The overlay on a fitted model: what has changed since the fit. It is read only while a block is assembled."""

import threading
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from placewalk.arrays import Indices, Mask
from placewalk.data.dataset import Dataset
from placewalk.kernels.compiling import kernel
from placewalk.kernels.ref import Ref
from placewalk.kernels.search import find_sorted
from placewalk.live.catalogue import Catalogue
from placewalk.live.checkins import CheckinRows, FittedCheckins, LiveCheckins, drop_already_fitted
from placewalk.live.events import Event, EventType
from placewalk.live.new_venues import amended, declared_private, with_venues
from placewalk.query.assembly import QueryIndex, UserProfile, query_index_of
from placewalk.query.eligibility import CLOSED, PRIVATE


class Overlay:
    def __init__(self, dataset: Dataset, privacy: bool, admitted: Mask | None) -> None:
        self.dataset, self.privacy, self._admitted = dataset, privacy, admitted
        self.erased = np.zeros(dataset.user_count, bool)  # changed in place, since `index` shares it
        # Replaced whole when a venue is added, so that a query in flight keeps a consistent one.
        self.catalogue = Catalogue(dataset.venues, dataset.cold_venues, privacy, admitted)

        self.lock = threading.RLock()  # guards all below
        self.is_changed = False
        self.checkins = LiveCheckins()
        self.friendships: dict[str, dict[str, float | None]] = {}  # both ways: when it was made, or None if ended
        self.added: dict[str, Event] = {}
        self.closures: dict[str, bool] = {}  # False for a venue that was reopened
        self.erasures: dict[str, float] = {}  # whatever a model holds of the person up to this time is void
        self._hidden: set[str] = set()  # added venues whose details say that they are private
        self._retry_ids: dict[str, set[str]] = {}
        self._profiles: dict[
            str, tuple[int, UserProfile] | None
        ] = {}  # everyone whom a write touched; None until they ask

    @cached_property
    def index(self) -> Ref[QueryIndex]:
        """Made at the first query, so that opening a model loads no kernel."""
        return query_index_of(self.dataset, self.erased)

    def profile(self, user_id: str, user: int) -> tuple[int, UserProfile | None]:
        """For an id and its fitted number: the number to ask under, and the person's visits and friends.

        These are None where the fitted ones are the whole truth. Venues have the catalogue's numbers, and a
        private one is among them only if the person was its visitor at the fit.
        """
        if user_id not in self._profiles:
            return user, None if user >= 0 else self._inactive(user_id)
        if known := self._profiles[user_id]:
            return known
        with self.lock:
            known = self._profiles[user_id] = self._merged_profile(user_id, user)
        return known

    def known_of(self, user_id: str) -> UserProfile:
        """The person's visits and friends, fitted and live."""
        user, profile = self.profile(user_id, self.dataset.user_ids.find(user_id))
        return profile or UserProfile.fitted(self.dataset, user)

    def knows(self, user_id: str) -> bool:
        """Whether someone with no fitted check-in is known all the same."""
        if user_id in self.checkins.by_user:
            return True
        profile = self.profile(user_id, self.dataset.user_ids.find(user_id))[1]
        is_inactive = user_id not in self.erasures and self.dataset.inactive_user_ids.find(user_id) >= 0
        return is_inactive or (profile is not None and len(profile.venues) + len(profile.friends) > 0)

    def apply(self, writes: Iterable[Event]) -> int:
        """Applies the writes in order, and counts those that were no retry."""
        count, venues = 0, {}
        with self.lock:
            for write in writes:
                if write.id is not None and self._is_retry(write.user, write.id):
                    continue
                count += 1
                self.is_changed = True
                match write.kind:
                    case EventType.CHECK_IN:
                        self.checkins.add(write, self.catalogue)
                        self._profiles[write.user] = None
                    case EventType.ADD_FRIENDSHIP:
                        self._befriend(write.user, write.friend, write.time)
                    case EventType.REMOVE_FRIENDSHIP:
                        self._befriend(write.user, write.friend, None)
                    case EventType.ADD_VENUE:
                        venues[write.venue] = self.added[write.venue] = amended(self.added.get(write.venue), write)
                        if self.closures.get(write.venue):  # by a replica, unknown to the one that added it
                            self._set_closed(write.venue, False)
                    case EventType.CLOSE_VENUE | EventType.REOPEN_VENUE:
                        self._set_closed(write.venue, write.kind == EventType.CLOSE_VENUE)
                    case EventType.ERASE_USER:
                        self._erase(write.user, write.time)
            if venues:
                self._upsert_venues(list(venues.values()))
        return count

    def unfitted_checkins(self, user_id: str) -> CheckinRows:
        """The person's recorded check-ins, without those that the model holds."""
        with self.lock:
            return drop_already_fitted(self.checkins.of(user_id), self._held(user_id))

    def last_seen(self, user_id: str) -> float:
        """The latest time known of the person, or 0."""
        with self.lock:
            times = np.r_[self._held(user_id).time, self.checkins.of(user_id).time]
            return float(np.nanmax(times, initial=self.erasures.get(user_id, 0.0)))

    def _is_retry(self, user_id: str, retry_id: str) -> bool:
        seen = self._retry_ids.setdefault(user_id, set())
        is_retry = retry_id in seen
        seen.add(retry_id)
        return is_retry

    def _befriend(self, one: str, other: str, since: float | None) -> None:
        for person, friend in ((one, other), (other, one)):
            self.friendships.setdefault(person, {})[friend] = since
            self._profiles[person] = None

    def _set_closed(self, venue_id: str, is_closed: bool) -> None:
        self.closures[venue_id] = is_closed
        self._mark(self.catalogue, venue_id)

    def _mark(self, catalogue: Catalogue, venue_id: str) -> None:
        if (venue := catalogue.find(venue_id)) >= 0:
            catalogue.flags[venue] = int(catalogue.flags[venue]) & ~CLOSED | CLOSED * self.closures[venue_id]

    def _upsert_venues(self, writes: list[Event]) -> None:
        """New details of a venue that the dataset holds wait for a refit, unless they say that it is private."""
        dataset, catalogue = self.dataset, self.catalogue
        held_count = dataset.venue_count + len(dataset.cold_venues)
        new = [write for write in writes if not 0 <= catalogue.find(write.venue) < held_count]
        were_hidden, named = self._hidden, {write.venue for write in writes}
        self._hidden = were_hidden - named | (declared_private(writes) if self.privacy else set())
        if not new and self._hidden == were_hidden:
            return
        cold_venues = with_venues(catalogue.cold_venues, new) if new else catalogue.cold_venues
        catalogue = Catalogue(dataset.venues, cold_venues, self.privacy, self._admitted)
        for venue_id in self.closures:
            self._mark(catalogue, venue_id)
        catalogue.flags[catalogue.find_all(list(self._hidden))] |= PRIVATE
        self.catalogue = catalogue
        renumbered = sum(self.checkins.renumber(write.venue, catalogue.find(write.venue)) for write in new)
        if renumbered or self._hidden != were_hidden:
            self._profiles = dict.fromkeys(self._profiles)

    def _erase(self, user_id: str, time: float) -> None:
        self.erasures[user_id] = max(time, self.erasures.get(user_id, time))
        self.checkins.by_user.pop(user_id, None)
        self._retry_ids.pop(user_id, None)
        for friend in self.friendships.pop(user_id, ()):
            del self.friendships[friend][user_id]
            self._profiles[friend] = None
        dataset = self.dataset
        if (user := dataset.user_ids.find(user_id)) >= 0:
            if len(self._held(user_id).venue) < np.diff(dataset.checkins.offsets[user : user + 2]).item():
                self.erased[user] = True
            else:
                self._end_old_friendships(user_id, user)
        self._profiles[user_id] = None

    def _end_old_friendships(self, user_id: str, user: int) -> None:
        """For someone who came back, and of whom the model holds only later check-ins."""
        dataset, (one, other, since) = self.dataset, self.dataset.friendships
        old = ((one == user) | (other == user)) & ~(since > self.erasures[user_id])
        for friend in (one[old] + other[old] - user).tolist():
            inactive = friend - dataset.user_count
            self._befriend(
                user_id, dataset.user_ids[friend] if inactive < 0 else dataset.inactive_user_ids[inactive], None
            )

    def _held(self, user_id: str) -> FittedCheckins:
        """The person's fitted check-ins that no erasure has made void."""
        checkins, user = self.dataset.checkins, self.dataset.user_ids.find(user_id)
        own = slice(*checkins.offsets[user : user + 2]) if user >= 0 else slice(0)
        kept = checkins.time[own] > self.erasures[user_id] if user_id in self.erasures else slice(None)
        return FittedCheckins(checkins.venue[own][kept], checkins.time[own][kept], checkins.counts[own][kept])

    def _inactive(self, user_id: str) -> UserProfile | None:
        if user_id in self.erasures or (inactive := self.dataset.inactive_user_ids.find(user_id)) < 0:
            return None
        return UserProfile.fitted(self.dataset, -1)._replace(friends=self.dataset.inactive_friends.row(inactive))

    def _merged_profile(self, user_id: str, user: int) -> tuple[int, UserProfile]:
        rows = self.unfitted_checkins(user_id)
        venues, times = rows.venue, rows.time
        if user >= 0 and self.erased[user]:
            later_venues, later_times, _ = self._held(user_id)
            user, venues, times = -1, np.r_[venues, later_venues], np.r_[times, later_times]
        profile = self._inactive(user_id) or UserProfile.fitted(self.dataset, user)
        counted = _known_to(profile.venues, venues, self.catalogue.flags)
        profile = profile.with_visits(venues[counted], np.ones(counted.sum(), np.int32), times[counted])
        if changes := self.friendships.get(user_id):
            find = self.dataset.user_ids.find
            made = {find(friend) for friend, since in changes.items() if since is not None}
            friends = set(profile.friends.tolist()).difference(map(find, changes)) | made
            profile = profile._replace(friends=np.array(sorted(friends - {-1}), np.int32))
        return user, profile


@kernel
def _known_to(visited: Indices, venues: Indices, flags: np.ndarray) -> Mask:
    """Which of the venues exist for someone who had `visited` these at the fit."""
    known = np.empty(len(venues), np.bool_)
    for i, venue in enumerate(venues):
        known[i] = venue >= 0 and (flags[venue] & PRIVATE == 0 or find_sorted(visited, 0, len(visited), venue) >= 0)
    return known
