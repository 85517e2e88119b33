"""The overlay on a fitted model: what has changed since the fit. It is read only while a block is assembled."""

import threading
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from placewalk.arrays import Indices, Mask
from placewalk.data.dataset import Dataset
from placewalk.kernels.compiling import kernel
from placewalk.kernels.parcels import Parcel
from placewalk.kernels.search import locate
from placewalk.model.catalogue import Catalogue
from placewalk.model.new_venues import amended, declared_private, with_venues
from placewalk.model.recorded import Held, Recorded, Rows, not_held
from placewalk.model.records import Kind, Write
from placewalk.query.assembly import Asker, World, world_of
from placewalk.query.eligibility import CLOSED, PRIVATE


class Live:
    def __init__(self, dataset: Dataset, privacy: bool, admitted: Mask | None) -> None:
        self.dataset, self.privacy, self._admitted = dataset, privacy, admitted
        self.erased = np.zeros(dataset.user_count, bool)  # changed in place, since `world` shares it
        # Replaced whole when a venue is added, so that a query in flight keeps a consistent one.
        self.catalogue = Catalogue(dataset.venues, dataset.unvisited, privacy, admitted)

        self.lock = threading.RLock()  # guards all below
        self.is_changed = False
        self.checkins = Recorded()
        self.friendships: dict[str, dict[str, float | None]] = {}  # both ways: when it was made, or None if ended
        self.added: dict[str, Write] = {}
        self.closures: dict[str, bool] = {}  # False for a venue that was reopened
        self.erasures: dict[str, float] = {}  # whatever a model holds of the person up to this time is void
        self._hidden: set[str] = set()  # added venues whose details say that they are private
        self._retry_ids: dict[str, set[str]] = {}
        self._askers: dict[str, tuple[int, Asker] | None] = {}  # everyone whom a write touched; None until they ask

    @cached_property
    def world(self) -> Parcel[World]:
        """Made at the first query, so that opening a model loads no kernel."""
        return world_of(self.dataset, self.erased)

    def asker(self, user_id: str, user: int) -> tuple[int, Asker | None]:
        """For an id and its fitted number: the number to ask under, and the person's visits and friends.

        These are None where the fitted ones are the whole truth. Venues have the catalogue's numbers, and a
        private one is among them only if the person was its visitor at the fit.
        """
        if user_id not in self._askers:
            return user, None if user >= 0 else self._idle(user_id)
        if known := self._askers[user_id]:
            return known
        with self.lock:
            known = self._askers[user_id] = self._edited(user_id, user)
        return known

    def known_of(self, user_id: str) -> Asker:
        """The person's visits and friends, fitted and live."""
        user, asker = self.asker(user_id, self.dataset.user_ids.find(user_id))
        return asker or Asker.fitted(self.dataset, user)

    def knows(self, user_id: str) -> bool:
        """Whether someone with no fitted check-in is known all the same."""
        if user_id in self.checkins.by_user:
            return True
        asker = self.asker(user_id, self.dataset.user_ids.find(user_id))[1]
        is_idle = user_id not in self.erasures and self.dataset.idle_ids.find(user_id) >= 0
        return is_idle or (asker is not None and len(asker.venues) + len(asker.friends) > 0)

    def apply(self, writes: Iterable[Write]) -> int:
        """Applies the writes in order, and counts those that were no retry."""
        count, venues = 0, {}
        with self.lock:
            for write in writes:
                if write.id is not None and self._is_retry(write.user, write.id):
                    continue
                count += 1
                self.is_changed = True
                match write.kind:
                    case Kind.CHECK_IN:
                        self.checkins.add(write, self.catalogue)
                        self._askers[write.user] = None
                    case Kind.ADD_FRIENDSHIP:
                        self._befriend(write.user, write.friend, write.time)
                    case Kind.REMOVE_FRIENDSHIP:
                        self._befriend(write.user, write.friend, None)
                    case Kind.ADD_VENUE:
                        venues[write.venue] = self.added[write.venue] = amended(self.added.get(write.venue), write)
                        if self.closures.get(write.venue):  # by a replica, unknown to the one that added it
                            self._set_closed(write.venue, False)
                    case Kind.CLOSE_VENUE | Kind.REOPEN_VENUE:
                        self._set_closed(write.venue, write.kind == Kind.CLOSE_VENUE)
                    case Kind.ERASE_USER:
                        self._erase(write.user, write.time)
            if venues:
                self._take_in(list(venues.values()))
        return count

    def unfitted_checkins(self, user_id: str) -> Rows:
        """The person's recorded check-ins, without those that the model holds."""
        with self.lock:
            return not_held(self.checkins.of(user_id), self._held(user_id))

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
            self._askers[person] = None

    def _set_closed(self, venue_id: str, is_closed: bool) -> None:
        self.closures[venue_id] = is_closed
        self._mark(self.catalogue, venue_id)

    def _mark(self, catalogue: Catalogue, venue_id: str) -> None:
        if (venue := catalogue.find(venue_id)) >= 0:
            catalogue.flags[venue] = int(catalogue.flags[venue]) & ~CLOSED | CLOSED * self.closures[venue_id]

    def _take_in(self, writes: list[Write]) -> None:
        """New details of a venue that the dataset holds wait for a refit, unless they say that it is private."""
        dataset, catalogue = self.dataset, self.catalogue
        held_count = dataset.venue_count + len(dataset.unvisited)
        new = [write for write in writes if not 0 <= catalogue.find(write.venue) < held_count]
        were_hidden, named = self._hidden, {write.venue for write in writes}
        self._hidden = were_hidden - named | (declared_private(writes) if self.privacy else set())
        if not new and self._hidden == were_hidden:
            return
        unfitted = with_venues(catalogue.unfitted, new) if new else catalogue.unfitted
        catalogue = Catalogue(dataset.venues, unfitted, self.privacy, self._admitted)
        for venue_id in self.closures:
            self._mark(catalogue, venue_id)
        catalogue.flags[catalogue.find_all(list(self._hidden))] |= PRIVATE
        self.catalogue = catalogue
        renumbered = sum(self.checkins.renumber(write.venue, catalogue.find(write.venue)) for write in new)
        if renumbered or self._hidden != were_hidden:
            self._askers = dict.fromkeys(self._askers)

    def _erase(self, user_id: str, time: float) -> None:
        self.erasures[user_id] = max(time, self.erasures.get(user_id, time))
        self.checkins.by_user.pop(user_id, None)
        self._retry_ids.pop(user_id, None)
        for friend in self.friendships.pop(user_id, ()):
            del self.friendships[friend][user_id]
            self._askers[friend] = None
        dataset = self.dataset
        if (user := dataset.user_ids.find(user_id)) >= 0:
            if len(self._held(user_id).venue) < np.diff(dataset.checkins.offsets[user : user + 2]).item():
                self.erased[user] = True
            else:
                self._end_old_friendships(user_id, user)
        self._askers[user_id] = None

    def _end_old_friendships(self, user_id: str, user: int) -> None:
        """For someone who came back, and of whom the model holds only later check-ins."""
        dataset, (one, other, since) = self.dataset, self.dataset.friendships
        old = ((one == user) | (other == user)) & ~(since > self.erasures[user_id])
        for friend in (one[old] + other[old] - user).tolist():
            idle = friend - dataset.user_count
            self._befriend(user_id, dataset.user_ids[friend] if idle < 0 else dataset.idle_ids[idle], None)

    def _held(self, user_id: str) -> Held:
        """The person's fitted check-ins that no erasure has made void."""
        checkins, user = self.dataset.checkins, self.dataset.user_ids.find(user_id)
        own = slice(*checkins.offsets[user : user + 2]) if user >= 0 else slice(0)
        kept = checkins.time[own] > self.erasures[user_id] if user_id in self.erasures else slice(None)
        return Held(checkins.venue[own][kept], checkins.time[own][kept], checkins.counts[own][kept])

    def _idle(self, user_id: str) -> Asker | None:
        if user_id in self.erasures or (idle := self.dataset.idle_ids.find(user_id)) < 0:
            return None
        return Asker.fitted(self.dataset, -1)._replace(friends=self.dataset.idle_friends.row(idle))

    def _edited(self, user_id: str, user: int) -> tuple[int, Asker]:
        rows = self.unfitted_checkins(user_id)
        venues, times = rows.venue, rows.time
        if user >= 0 and self.erased[user]:
            later_venues, later_times, _ = self._held(user_id)
            user, venues, times = -1, np.r_[venues, later_venues], np.r_[times, later_times]
        asker = self._idle(user_id) or Asker.fitted(self.dataset, user)
        counted = _known_to(asker.venues, venues, self.catalogue.flags)
        asker = asker.with_visits(venues[counted], np.ones(counted.sum(), np.int32), times[counted])
        if changes := self.friendships.get(user_id):
            find = self.dataset.user_ids.find
            made = {find(friend) for friend, since in changes.items() if since is not None}
            friends = set(asker.friends.tolist()).difference(map(find, changes)) | made
            asker = asker._replace(friends=np.array(sorted(friends - {-1}), np.int32))
        return user, asker


@kernel
def _known_to(visited: Indices, venues: Indices, flags: np.ndarray) -> Mask:
    """Which of the venues exist for someone who had `visited` these at the fit."""
    known = np.empty(len(venues), np.bool_)
    for i, venue in enumerate(venues):
        known[i] = venue >= 0 and (flags[venue] & PRIVATE == 0 or locate(visited, 0, len(visited), venue) >= 0)
    return known
