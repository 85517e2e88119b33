"""What a query knows of the person who asks: their visits and their friends."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import CSR, Floats, Indices, offsets_of
from placewalk.data.dataset import Dataset, Visits


class UserProfile(NamedTuple):
    """A profile holds one person's visits and friends, each in ascending order."""

    venues: Indices
    counts: Indices
    last_times: Floats
    friends: Indices

    @classmethod
    def fitted(cls, dataset: Dataset, user: int) -> Self:
        """Returns a user's profile in the dataset, which is empty for any index outside its users."""
        if not 0 <= user < dataset.user_count:
            return cls._make(EMPTY_PROFILE)
        visits = dataset.visits
        own = slice(*visits.offsets[user : user + 2])
        return cls(visits.venues[own], visits.counts[own], visits.last_times[own], dataset.friends.row(user))

    def with_visits(self, venues: Indices, counts: Indices, last_times: Floats) -> Self:
        """Returns the profile with these visits added. They may repeat, and come in any order."""
        merged, where = np.unique(np.concatenate([self.venues, venues]), return_inverse=True)
        totals = np.bincount(where, np.concatenate([self.counts, counts]), len(merged))
        latest = np.full(len(merged), np.nan)
        np.fmax.at(latest, where, np.concatenate([self.last_times, last_times]))
        counts = np.minimum(totals, np.iinfo(np.int32).max).astype(np.int32)
        return self._replace(venues=merged.astype(np.int32), counts=counts, last_times=latest)


EMPTY_PROFILE = UserProfile(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0, np.int32))


class UserProfiles(NamedTuple):
    """Many profiles are held as flat arrays, with one row for each person."""

    visits: Visits
    friends: CSR

    @classmethod
    def of(cls, profiles: Sequence[UserProfile]) -> Self:
        """Returns the profiles as rows, in the order given."""
        if len(profiles) == 1:  # A single query should not pay for copies.
            venues, counts, last_times, friends = profiles[0]
            visits = Visits(np.array([0, len(venues)]), venues, counts, last_times)
            return cls(visits, CSR(np.array([0, len(friends)]), friends))
        venues, counts, last_times, friends = map(np.concatenate, zip(EMPTY_PROFILE, *profiles, strict=True))
        return cls(
            Visits(offsets_of([len(profile.venues) for profile in profiles]), venues, counts, last_times),
            CSR(offsets_of([len(profile.friends) for profile in profiles]), friends),
        )
