"""The method `lrt`."""

from typing import Any, NamedTuple

import numpy as np

from placewalk.arrays import Arrays, Indices, Scores
from placewalk.data.dataset import Dataset
from placewalk.learning.pairs import dots_like
from placewalk.methods.base import parameter
from placewalk.methods.mixins.factors import Factors
from placewalk.parallel.context import Context

HOURS = 24
_SMALLEST_DIVISOR = 1e-6


class HourlyRatings(NamedTuple):
    """Holds a row for each hour of the day and user with a check-in in it, by hour."""

    ratings: Any  # a CSR array: count / (1 + count) at each venue
    starts: np.ndarray  # each hour's first row
    user: Indices
    previous: np.ndarray  # the user's row an hour earlier; any row if there is none
    similarity: Scores  # the cosine with that row, or 0


class LRT(Factors):
    """Fits non-negative factors for each hour of a user's day, held close from hour to hour (Gao et al., 2013)."""

    needs_times = True

    dimensions: int = parameter(10, "Length of a vector", ge=1, le=1024, search=(5, 100), log=True)
    user_penalty: float = parameter(2.0, "Penalty on the users' factors", ge=0, le=1e6, search=(0.01, 10), log=True)
    venue_penalty: float = parameter(2.0, "Penalty on the venues' factors", ge=0, le=1e6, search=(0.01, 10), log=True)
    smoothing: float = parameter(1.0, "Pull toward the hour before", ge=0, le=1e6, search=(0.01, 10), log=True)
    rounds: int = parameter(30, "Multiplicative updates", ge=1, le=100_000, search=(5, 100), log=True)

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Fits the hourly factors, and sums each user's."""
        rng, hours = np.random.default_rng(context.seed), by_hour(dataset)
        hourly, venues = (rng.random((rows, self.dimensions), np.float32) for rows in hours.ratings.shape)
        for _ in context.rounds("Fitting factors", self.rounds):
            self.update_factors(hours, hourly, venues)
        users = np.zeros((dataset.user_count, self.dimensions), np.float32)
        np.add.at(users, hours.user, hourly)
        return {"users": users, "venues": venues}

    def update_factors(self, hours: HourlyRatings, hourly: Scores, venues: Scores) -> None:
        """Updates the hours in order, and then the venues, in place."""
        observed, fitted = hours.ratings @ venues, dots_like(hours.ratings, hourly, venues) @ venues
        for rows in map(slice, hours.starts, hours.starts[1:]):
            pull = self.smoothing * hours.similarity[rows, None]
            down = fitted[rows] + (pull + self.user_penalty) * hourly[rows]
            hourly[rows] *= _ratio(observed[rows] + pull * hourly[hours.previous[rows]], down)
        down = dots_like(hours.ratings, hourly, venues).T @ hourly + self.venue_penalty * venues
        venues *= _ratio(hours.ratings.T @ hourly, down)


def _ratio(up: Scores, down: Scores) -> Scores:
    return np.sqrt(up / np.maximum(down, _SMALLEST_DIVISOR))


def by_hour(dataset: Dataset) -> HourlyRatings:
    """Groups the check-ins by user and hour of the day, in UTC."""
    from scipy.sparse import csr_array

    checkins, user_count = dataset.checkins, dataset.user_count
    hour = (checkins.time // 3600 % HOURS).astype(np.int64)
    keys, row = np.unique(hour * user_count + checkins.user, return_inverse=True)
    ratings = csr_array((checkins.counts.astype(np.float32), (row, checkins.venue)), (len(keys), dataset.venue_count))
    ratings.data /= 1 + ratings.data
    earlier = (keys - user_count) % (HOURS * user_count)
    previous = np.searchsorted(keys, earlier) % len(keys)
    lengths = np.sqrt((ratings * ratings).sum(axis=1))
    cosines = (ratings * ratings[previous]).sum(axis=1) / (lengths * lengths[previous])
    starts = np.searchsorted(keys, np.arange(HOURS + 1) * user_count)
    return HourlyRatings(
        ratings, starts, (keys % user_count).astype(np.int32), previous, cosines * (keys[previous] == earlier)
    )
