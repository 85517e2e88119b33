"""Training queries: moments of the log, asked in every form that an app uses, with where the person went as labels."""

import numpy as np

from placewalk.arrays import Floats, Offsets
from placewalk.data.dataset import Dataset
from placewalk.data.moves import LONGEST_GAP_S, LONGEST_HOP_M, PHONE_ERROR_M, SHORTEST_GAP_S, is_move
from placewalk.data.standing import DAY_S
from placewalk.geo import jittered, points
from placewalk.methods.blend.log import Log
from placewalk.methods.blend.stats import record

MOST_LABELS = 16
TRAINING_QUERY = record(
    known="i8",  # how many entries of the log the model has seen
    lat="f8",
    lon="f8",
    time="f8",
    arrive="f8",
    user="i4",
    at="i4",
    labels=f"({MOST_LABELS},)i4",  # venues, padded with -1
    is_anonymous="?",  # the user's visits then come as `history`
    has_history="?",
    new_only="?",  # visited venues are not eligible
    is_quick_pair="?",
    is_slow_pair="?",
)
_PAIRS_ANYWHERE = 400_000_000  # A query with no position costs time for every venue, so their number is limited.


class TrainingQueries:
    """Draws training queries from a log. No user dominates, and later entries are likelier than early ones."""

    def __init__(self, dataset: Dataset, log: Log, rng: np.random.Generator) -> None:
        self._rng, self._has_time_of_day = rng, log.has_time_of_day
        self._user, self._venue, self._time = (log.entries[field] for field in ("user", "venue", "time"))
        self._xyz = points(dataset.venues.lat, dataset.venues.lon)
        by_user = np.argsort(self._user, stable=True)
        # Each entry's successor is its user's next entry, or -1.
        self._next = np.full(len(by_user), -1)
        self._next[by_user[:-1]] = np.where(np.diff(self._user[by_user]) == 0, by_user[1:], -1)

    def draw(self, count: int) -> np.ndarray:
        """Returns about `count` queries of all forms, or fewer from a short log, in the order of their `known`."""
        rows = np.flatnonzero(self._next >= 0)
        gap_s = self._time[self._next[rows]] - self._time[rows]
        hop_m = self._metres(rows, self._next[rows])
        is_hop = (hop_m < LONGEST_HOP_M) & (self._venue[rows] != self._venue[self._next[rows]]) & self._has_time_of_day
        moved = is_hop & is_move(gap_s, hop_m)
        anywhere = min(count, 2 * _PAIRS_ANYWHERE // max(len(self._xyz), 1))
        horizon_share = 0.11 if self._has_time_of_day else 0.35
        # The order of undated check-ins is made up, so only the end of it looks like the data that will be served.
        late = rows[~np.isnan(self._time[rows]) | (rows > 0.55 * len(self._time))]
        parts = [
            self.next_stops(self._sample(rows[moved], 0.42 * count)),
            self.next_stops(self._sample(rows[is_hop & ~moved & (gap_s < 2 * DAY_S)], 0.1 * count)),
            self.next_anywhere(self._sample(rows[(gap_s < DAY_S) & self._has_time_of_day], 0.26 * anywhere, 0.3)),
            self.horizons(self._sample(late, horizon_share * count), has_position=True),
            self.horizons(self._sample(late, horizon_share * anywhere), has_position=False),
        ]
        queries = np.concatenate(parts)
        queries["is_anonymous"] = self._chance(0.04, queries)
        queries["has_history"] = self._chance(0.6, queries)
        return queries[np.argsort(queries["known"], stable=True)]

    def next_stops(self, rows: Offsets) -> np.ndarray:
        """Returns queries from where a person stands, for where they went next.

        Real moves are scarce, so hops that are too quick or too slow to be moves teach too. An input marks each.
        """
        queries = self.plain(rows)
        gap_s = self._time[self._next[rows]] - self._time[rows]
        queries["is_quick_pair"], queries["is_slow_pair"] = gap_s < SHORTEST_GAP_S, gap_s > LONGEST_GAP_S
        by_phone = self._chance(0.35, rows)
        queries["at"] = np.where(by_phone, -1, self._venue[rows])
        self._place(queries, rows, by_phone * self._rng.uniform(0.2, 1.5, len(rows)) * PHONE_ERROR_M)
        queries["known"] -= self._chance(0.45, rows)  # The check-in there has not been recorded yet.
        queries["arrive"] = np.where(self._chance(0.15, rows), self._time[self._next[rows]], np.nan)
        queries["time"][self._chance(0.08, rows) & ~by_phone] = np.nan
        queries["new_only"] = self._chance(0.3, rows)
        self._leave_stale(queries, 0.25)
        return queries

    def next_anywhere(self, rows: Offsets) -> np.ndarray:
        """Returns queries with a time and no position, for the person's next check-in at any distance."""
        queries, arrival = self.plain(rows), self._time[self._next[rows]]
        queries["arrive"] = np.where(self._chance(0.5, rows), arrival, np.nan)
        asks_later = self._chance(0.15, rows)
        later = np.maximum(arrival - self._rng.exponential(3600, len(rows)), queries["time"])
        queries["time"] = np.where(asks_later, later, queries["time"])
        queries["new_only"] = self._chance(0.1, rows)
        self._leave_stale(queries, 0.08)
        return queries

    def horizons(self, rows: Offsets, has_position: bool) -> np.ndarray:
        """Returns queries that are not about the very next stop, for any of the places that the person went on to."""
        queries, later = self.plain(rows), self._next[rows]
        queries["time"], queries["new_only"] = np.nan, self._chance(0.7, rows)
        # Some plan ahead: they say when they will be there, and only that visit is a label.
        plans = self._chance(0.2 * self._has_time_of_day, rows)
        centres = np.where(plans | self._chance(0.4, rows), later, rows)
        if has_position:
            at_centre = self._chance(0 if self._has_time_of_day else 0.3, rows)
            queries["at"] = np.where(at_centre, self._venue[centres], -1)
            self._place(queries, centres, ~at_centre * self._rng.uniform(150, 900, len(rows)))
        for column in range(1, MOST_LABELS):
            later = np.where(later >= 0, self._next[later], -1)
            queries["labels"][:, column] = np.where(later >= 0, self._venue[later], -1)
        queries["arrive"][plans], queries["labels"][plans, 1:] = self._time[centres[plans]], -1
        asks_at = plans & self._chance(0.7, rows)
        lead_s = self._rng.uniform(0.1, 4, asks_at.sum()) * DAY_S
        queries["time"][asks_at] = np.fmax(queries["arrive"][asks_at] - lead_s, self._time[rows[asks_at]])
        self._leave_stale(queries, 0.3)
        return queries

    def plain(self, rows: Offsets) -> np.ndarray:
        """Returns a query just after each entry, with only a user and a time. Its label is the user's next venue."""
        queries = np.zeros(len(rows), TRAINING_QUERY)
        queries["known"], queries["user"], queries["time"] = rows + 1, self._user[rows], self._time[rows]
        queries["lat"] = queries["lon"] = queries["arrive"] = np.nan
        queries["at"] = queries["labels"] = -1
        queries["labels"][:, 0] = self._venue[self._next[rows]]
        return queries

    def _sample(self, rows: Offsets, count: float, evenness: float = 0.6) -> Offsets:
        """Draws rows by systematic sampling. A user's rows are each less likely by their number to the `evenness`."""
        if not (count := min(int(count), 2 * len(rows))):
            return rows[:0]
        users = self._user[rows]
        weights = np.cumsum(np.bincount(users)[users] ** -evenness * (0.3 + rows / len(self._user)))
        return rows[np.searchsorted(weights, (np.arange(count) + self._rng.random()) / count * weights[-1])]

    def _place(self, queries: np.ndarray, rows: Offsets, error_m: Floats) -> None:
        queries["lat"], queries["lon"] = jittered(self._xyz[self._venue[rows]], error_m, self._rng)

    def _leave_stale(self, queries: np.ndarray, share: float) -> None:
        """Hides the latest part of the log from some queries, as from a model that is told of no live check-in."""
        kept = self._rng.uniform(0.75, 1, len(queries))
        queries["known"] = np.where(self._chance(share, queries), queries["known"] * kept, queries["known"])

    def _metres(self, rows: Offsets, others: Offsets) -> Floats:
        xyz = self._xyz.astype(np.float32)
        return np.linalg.norm(xyz[self._venue[rows]] - xyz[self._venue[others]], axis=1)

    def _chance(self, probability: float, like: np.ndarray) -> np.ndarray:
        return self._rng.random(len(like)) < probability
