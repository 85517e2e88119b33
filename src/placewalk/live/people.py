"""The users of a live model: their indices, their friendships, and who was erased."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import CSR, Floats, Indices, Mask
from placewalk.data.dataset import Dataset, datetimes
from placewalk.data.sorting import group_rows
from placewalk.live.events import CLOCK_ERROR_S, SAME_VISIT_S, Event, digest, now


class Erasure(NamedTuple):
    """Says which of a person's past is void."""

    until: float  # the latest time that was known of them, which a fast clock may have put after `recorded`
    recorded: float

    def covers(self, event: Event) -> bool:
        """Returns whether an event that arrives after the erasure belongs to the past that was erased."""
        is_from_a_fast_clock = event.recorded + SAME_VISIT_S < event.time <= self.until
        return event.time < self.recorded or is_from_a_fast_clock

    def voids(self, times: Floats) -> Mask:
        """Returns which fitted rows are void. Those with no time, or an impossible one, always are."""
        return ~((times > self.until) & (times <= now() + CLOCK_ERROR_S))


class People:
    """Numbers the dataset's users, its inactive users, then newcomers. An index never changes its meaning."""

    def __init__(
        self, dataset: Dataset, earlier_erasures: Mapping[int, Erasure], former_visitors: Mapping[int, Collection[int]]
    ) -> None:
        self._dataset, self._earlier_erasures = dataset, earlier_erasures
        self._first_newcomer = dataset.user_count + len(dataset.inactive_user_ids)
        self._newcomer_ids: list[str] = []
        self._writers: dict[str, int] = {}  # the index of everyone whom a write has named
        self._friendships: dict[int, dict[int, float | None]] = {}  # both ways: when it was made, or None if ended
        self.erasures: dict[str, Erasure] = {}  # since the fit
        # Who has removed a check-in at each private venue, all by digest. With no check-in left, nothing else tells an
        # erasure whose home it is, or that the next person to come is not its first visitor.
        self.former_visitors = {venue: set(users) for venue, users in former_visitors.items()}

    def find(self, user_id: str) -> int:
        """Returns the person's index, or -1."""
        if (user := self._writers.get(user_id)) is not None:
            return user
        if (user := self._dataset.user_ids.find(user_id)) >= 0:
            return user
        inactive = self._dataset.inactive_user_ids.find(user_id)
        return inactive + self._dataset.user_count if inactive >= 0 else -1

    def enrol(self, user_id: str) -> int:
        """Returns the person's index, which is the next one if they have none."""
        if (user := self.find(user_id)) < 0:
            user = self._first_newcomer + len(self._newcomer_ids)
            self._newcomer_ids.append(user_id)
        self._writers[user_id] = user
        return user

    def id_of(self, user: int) -> str:
        """Returns the id of the person with this index."""
        dataset = self._dataset
        if user >= self._first_newcomer:
            return self._newcomer_ids[user - self._first_newcomer]
        is_active = user < dataset.user_count
        return dataset.user_ids[user] if is_active else dataset.inactive_user_ids[user - dataset.user_count]

    def ids(self) -> pl.Series:
        """Returns everyone's id, by index."""
        fitted = (self._dataset.user_ids.series, self._dataset.inactive_user_ids.series)
        return pl.concat([*fitted, pl.Series(self._newcomer_ids, dtype=pl.String)])

    def erasure_of(self, user_id: str) -> Erasure | None:
        """Returns the person's latest erasure, from before or after the fit."""
        if (erasure := self.erasures.get(user_id)) or not self._earlier_erasures:
            return erasure
        return self._earlier_erasures.get(digest(user_id))

    def friends_of(self, user: int) -> set[int]:
        """Returns the person's present friends."""
        fitted = self.fitted_friendships(user)[0].tolist()
        changes = self._friendships.get(user, {})
        made = {friend for friend, since in changes.items() if since is not None}
        return made.union(friend for friend in fitted if friend not in changes)

    def fitted_friendships(self, user: int) -> tuple[Indices, Floats]:
        """Returns the person's friends at the fit, and when each friendship was made."""
        if not 0 <= user < self._first_newcomer:
            return np.empty(0, np.int32), np.empty(0)
        friends, since = self._fitted_friends
        own = slice(*friends.offsets[user : user + 2])
        return friends.targets[own], since[own]

    def set_friendship(self, one: int, other: int, since: float | None) -> None:
        """Makes a friendship, or ends it if `since` is None."""
        self._friendships.setdefault(one, {})[other] = since
        self._friendships.setdefault(other, {})[one] = since

    def erase(self, user_id: str, erasure: Erasure) -> list[int]:
        """Notes an erasure, and ends the friendships from before it. Returns the former friends."""
        self.erasures[user_id] = erasure
        erased = {digest(user_id)}
        self.former_visitors = {
            venue: rest for venue, users in self.former_visitors.items() if (rest := users - erased)
        }
        user = self.enrol(user_id)
        fitted, since = self.fitted_friendships(user)
        former = [*self._friendships.get(user, ()), *fitted[erasure.voids(since)].tolist()]
        for friend in former:
            self.set_friendship(user, friend, None)
        return former

    def friendship_table(self) -> pl.DataFrame:
        """Returns all the present friendships, as `build_dataset` takes them."""
        rows = [(one, *change) for one, changes in self._friendships.items() for change in changes.items()]
        changes = pl.DataFrame(rows, {"one": pl.Int32, "other": pl.Int32, "time": pl.Float64}, orient="row")
        ended = changes.filter(pl.col("time").is_null())
        kept = pl.DataFrame(self._dataset.friendships._asdict()).join(ended, ["one", "other"], how="anti")
        one, other, since = pl.concat([kept, changes.drop_nulls()])
        ids = self.ids()
        return pl.DataFrame({"user": ids.gather(one), "friend": ids.gather(other), "time": datetimes(since.to_numpy())})

    @cached_property
    def _fitted_friends(self) -> tuple[CSR, Floats]:
        """Each person's friends, inactive ones too and in no order, and when each friendship was made."""
        one, other, since = self._dataset.friendships
        offsets, order = group_rows(np.r_[one, other], self._first_newcomer)
        return CSR(offsets, np.r_[other, one][order]), np.r_[since, since][order]
