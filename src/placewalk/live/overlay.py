"""The overlay on a fitted model: the present state of its venues and people, which queries and a refit both read."""

import math
import threading
from array import array
from bisect import bisect_left, insort
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np

from placewalk.arrays import Indices, Mask
from placewalk.data.dataset import Dataset
from placewalk.live.catalogue import Catalogue
from placewalk.live.checkins import FittedCheckins, History, RecordedCheckins, with_checkins
from placewalk.live.events import Event, now
from placewalk.live.feedback import LiveFeedback
from placewalk.live.ledger import Ledger
from placewalk.live.people import Erasure, People
from placewalk.live.updates import MethodUpdates
from placewalk.methods.changes import VenueChange
from placewalk.query.eligibility import NO_VENUES, PRIVATE, SENSITIVE, may_see, may_see_each
from placewalk.query.profiles import EMPTY_PROFILE, UserProfile

_MOST_REPEATS = 1000  # of one row with a count, when a person's check-ins are told to a live method again


class Overlay:
    """Holds what has changed since the fit. The types of `live.writes` change it, with `lock` held.

    A recorded check-in *counts* if the fit does not hold it and its venue exists for the person. Only such check-ins
    reach profiles and a live method.

    A writer may wait for `updates` while it holds `lock`, so nothing inside `with updates:` may take `lock`.
    """

    def __init__(
        self, dataset: Dataset, privacy: bool, admitted: Mask | None, ledger: Ledger, updates: MethodUpdates
    ) -> None:
        self.dataset, self.privacy, self.ledger, self.updates = dataset, privacy, ledger, updates
        self.lock = threading.RLock()
        self.is_changed = False
        self.catalogue = Catalogue(dataset, privacy, admitted, ledger.forgotten_venues)
        self.people = People(dataset, ledger.erasures, ledger.former_visitors)
        self.fitted, self.recorded = FittedCheckins(dataset, ledger), RecordedCheckins()
        self.feedback = LiveFeedback(dataset, self.catalogue)
        self.erased = np.zeros(dataset.user_count, bool)  # whose fitted check-ins an erasure has made void
        # The keys of each user's events since the fit, in ascending order. A set would take ten times the memory.
        self.keys: dict[str, array] = {}
        self.hidden_unasked: set[int] = set()  # the venues that callers added, and that the privacy rule alone hides
        self._latest_recorded = -math.inf
        self._counted = 0
        # Everyone whom a write has touched: a profile, if one was made, and how many of their recorded rows it covers.
        self._profiles: dict[int, tuple[UserProfile | None, int]] = {}

    @property
    def erasures(self) -> dict[str, Erasure]:
        """The erasures since the fit, by the user's id."""
        return self.people.erasures

    @property
    def ratings(self) -> dict[int, dict[int, float]]:
        """Every rating of a known venue, by the venue's index and then the user's. Copy it to loop over it."""
        return self.feedback.ratings

    @property
    def rated(self) -> list[int]:
        """The venues whose ratings have changed since the fit, once for each change."""
        return self.feedback.rated

    @property
    def latest_time(self) -> float:
        """The log's clock: the time of the latest check-in, but none later than when it was told; -inf if undated."""
        return max(self._latest_fitted, self._latest_recorded)

    def index_of(self, user_id: str) -> int:
        """Returns the person's index, or -1 if nothing is known of them."""
        return self.profile(user_id)[0]

    def user_id(self, user: int) -> str:
        """Returns the id of the person with this index."""
        return self.people.id_of(user)

    def profile(self, user_id: str) -> tuple[int, UserProfile | None]:
        """Returns the person's index (or -1), and their visits and friends, or None where the dataset's are right.

        A private venue is among the visits only if the person was its visitor at the fit.
        """
        user = self.people.find(user_id)
        if user < self.dataset.user_count and user not in self._profiles:
            return user, None
        profile, covered = self._profiles.get(user, (None, 0))
        if profile and covered == len(self.recorded.by_user.get(user, ())) and user_id not in self.erasures:
            return user, profile  # It does not wait for the lock, which a large batch holds for long.
        with self.lock:
            profile = self._profile_of(user)
            if user_id in self.erasures and not self._has_come_back(user, profile):
                return -1, None
        return user, profile

    def known_of(self, user_id: str) -> UserProfile:
        """Returns the person's visits and friends, fitted and live."""
        user, profile = self.profile(user_id)
        return profile or UserProfile.fitted(self.dataset, user)

    def are_friends(self, user_id: str, other_id: str) -> bool:
        """Returns whether two people are friends, whether or not they have checked in."""
        with self.lock:
            user = self.people.find(user_id)
            return user >= 0 and self.people.find(other_id) in self.people.friends_of(user)

    def checkins_of(self, user_id: str) -> History:
        """Returns the person's check-ins that count, fitted and live."""
        with self.lock:
            return self._history(self.people.find(user_id))

    def feedback_of(self, user_id: str) -> dict[tuple[int, str], float | None]:
        """Returns the values of the person's feedback, by venue index and kind, at the venues that exist for them."""
        if self.feedback.is_silent(user := self.people.find(user_id)):
            return {}
        with self.lock:
            return {(venue, kind): value for venue, kind, value in self.feedback.of(user) if self.may_see(user, venue)}

    def may_see(self, user: int, venue: int) -> bool:
        """Returns whether a venue exists for the person. Only a fitted check-in gives access to a private one."""
        flags = self.catalogue.flags
        is_private = venue >= 0 and flags.item(venue) & PRIVATE
        return may_see(flags, self._fitted_profile(user).venues if is_private else NO_VENUES, venue)

    def has_seen(self, user_id: str, key: int) -> bool:
        """Returns whether one of the person's events had this key, since they were last erased."""
        keys = self.keys.get(user_id, ())
        if (place := bisect_left(keys, key)) < len(keys) and keys[place] == key:
            return True
        return self.ledger.row_of(key) is not None and user_id not in self.erasures

    def note_key(self, user_id: str, key: int) -> None:
        """Makes `has_seen` true of the key."""
        if user_id not in self.keys:
            self.keys[user_id] = array("q")
        insort(self.keys[user_id], key)

    def was_erased(self, user_id: str) -> bool:
        """Returns whether the person was ever erased, even if they have come back."""
        return self.people.erasure_of(user_id) is not None

    def was_fitted(self, checkin: Event) -> bool:
        """Returns whether the model's own data holds a recorded check-in that has not been replayed."""
        user, venue = self.people.find(checkin.user), self.catalogue.find(checkin.venue)
        return self.ledger.row_of(checkin.key) is not None or self.fitted.partner_of(checkin, user, venue) >= 0

    def add_checkin(self, event: Event) -> None:
        """Records a check-in, which counts at once if it can."""
        user, venue = self.people.enrol(event.user), self.catalogue.find(event.venue)
        if user >= self.dataset.user_count and user not in self.recorded.by_user:
            self.drop_profiles(*self.people.friends_of(user))  # Only people who have checked in show as friends.
        fitted_row, counted = self.fitted.partner_of(event, user, venue), 0
        if fitted_row >= 0:
            self.fitted.claim(fitted_row)
        elif self.may_see(user, venue):
            counted = self._count(user, venue, event.time)
        self.recorded.append(event, user, venue, fitted_row, counted)
        self._profiles.setdefault(user, (None, 0))
        self._latest_recorded = max(self._latest_recorded, min(event.time, event.recorded))

    def set_venue(self, venue_id: str, details: dict[str, Any]) -> None:
        """Adds a venue or changes its details, and lets the check-ins there count or not, as they now should."""
        catalogue = self.catalogue
        old = catalogue.find(venue_id)
        was_private = old >= 0 and catalogue.flags.item(old) & PRIVATE
        venue = catalogue.update(venue_id, details, self._announce)
        if old < 0:
            self.feedback.venue_added(venue_id)
        if old < 0 or was_private != catalogue.flags.item(venue) & PRIVATE:
            self._recount(venue_id, venue)

    def forget_venue(self, venue: int) -> None:
        """Makes a venue unknown to everyone."""
        venue_id = self.catalogue.listing(venue)[0]
        self.catalogue.forget(venue)
        self._recount(venue_id, -1)

    def history_shrank(self, user: int) -> None:
        """Brings the person's profile and the method up to date, after some of their check-ins stopped counting."""
        self.drop_profiles(user)
        rows, own = self.recorded.rows, self.recorded.of_user(user)
        is_seen = may_see_each(self.catalogue.flags, self._fitted_profile(user).venues, rows["venue"][own])
        rows["counted"][own[~is_seen]] = 0
        venues, times, counts = self._history(user)
        order = np.argsort(np.nan_to_num(times, nan=-np.inf), kind="stable")
        pairs = zip(venues[order].tolist(), times[order].tolist(), strict=True)
        repeats = np.minimum(counts[order], _MOST_REPEATS).tolist()
        self.updates.replace_checkins(user, chain.from_iterable(map(repeat, pairs, repeats)))

    def drop_profiles(self, *users: int) -> None:
        """Has these people's profiles made afresh when they next ask."""
        for user in users:
            self._profiles[user] = (None, 0)

    def tell_method(self) -> None:
        """Tells `updates` of everything that has changed since the fit, for a method that has heard none of it."""
        for venue in dict.fromkeys(self.catalogue.changed):
            self._announce(venue)
        rows = self.recorded.rows
        counted = np.sort(rows[rows["counted"] > 0], order="counted")
        for time, user, venue in counted[["time", "user", "venue"]].tolist():
            self.updates.add_checkin(user, venue, time)
        for user in sorted(self.fitted.changed_users):
            self.history_shrank(user)

    def warm(self) -> None:
        """Loads the kernels and builds the indices that writes need, so that the first write does not wait."""
        with self.lock:
            self.fitted.warm()
            self.people.friends_of(0)
            with_checkins(EMPTY_PROFILE, self.recorded.rows[:0])
            may_see_each(self.catalogue.flags, NO_VENUES, NO_VENUES)
            self.may_see(-1, -1)

    def _count(self, user: int, venue: int, time: float) -> int:
        self.updates.add_checkin(user, venue, time)
        self._counted += 1
        return self._counted

    def _recount(self, venue_id: str, venue: int) -> None:
        if venue_id not in self.recorded.by_venue_id:
            return
        rows, shrunk = self.recorded.rows, set()
        for row in self.recorded.at_venue(venue_id).tolist():
            record = rows[row]
            record["venue"], user = venue, int(record["user"])
            should_count = record["fitted_row"] < 0 and self.may_see(user, venue)
            if should_count and not record["counted"]:
                record["counted"] = self._count(user, venue, float(record["time"]))
                self.drop_profiles(user)
            elif record["counted"] and not should_count:
                shrunk.add(user)
        for user in sorted(shrunk):
            self.history_shrank(user)

    def _announce(self, venue: int) -> None:
        _, name, category, lat, lon = self.catalogue.listing(venue)
        popularity, flags = self.catalogue.numbers_of(venue)
        self.updates.set_venue(VenueChange(venue, lat, lon, name, category, popularity, bool(flags & SENSITIVE)))

    def _history(self, user: int) -> History:
        if user not in self.recorded.by_user:
            return self.fitted.of(user)
        rows = self.recorded.rows[self.recorded.of_user(user)]
        rows = rows[rows["counted"] > 0]
        venues, times, counts = self.fitted.of(user)
        return History(
            np.concatenate([venues, rows["venue"]]),
            np.concatenate([times, rows["time"]]),
            np.concatenate([counts, np.ones(len(rows), np.int32)]),
        )

    def _profile_of(self, user: int) -> UserProfile:
        profile, covered = self._profiles.get(user, (None, 0))
        rows = self.recorded.by_user.get(user, ())
        if profile is None:
            profile = self._fitted_profile(user)._replace(friends=self._friends_of(user))
        if covered < len(rows):
            profile = with_checkins(profile, self.recorded.rows.take(rows[covered:]))
        if user in self._profiles:
            self._profiles[user] = (profile, len(rows))
        return profile

    def _fitted_profile(self, user: int) -> UserProfile:
        if user not in self.fitted.changed_users:
            return UserProfile.fitted(self.dataset, user)
        venues, times, counts = self.fitted.of(user)
        return EMPTY_PROFILE.with_visits(venues, counts, times)

    def _friends_of(self, user: int) -> Indices:
        fitted_count, newly_active = self.dataset.user_count, self.recorded.by_user
        friends = (friend for friend in self.people.friends_of(user) if friend < fitted_count or friend in newly_active)
        return np.array(sorted(friends), np.int32)

    def _has_come_back(self, user: int, profile: UserProfile) -> bool:
        has_checkins = len(profile.venues) or user in self.recorded.by_user
        return bool(has_checkins or self.people.friends_of(user) or any(self.feedback.of(user)))

    @cached_property
    def _latest_fitted(self) -> float:
        times = self.dataset.checkins.time
        return float(times.max(initial=-math.inf, where=times <= now()))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, lock=threading.RLock())
