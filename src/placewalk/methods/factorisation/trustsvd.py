"""The method `trustsvd`."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import CSR, Arrays, Floats, Indices, Scores
from placewalk.data.dataset import Dataset
from placewalk.kernels.compiling import kernel
from placewalk.learning.embedding.negative_sampling import require_finite
from placewalk.learning.pairs import dot
from placewalk.methods.base import State, Vectors, parameter
from placewalk.methods.mixins.trust import OnTrust, Ratings
from placewalk.parallel.context import Context


class TrustSVDParameters(NamedTuple):
    """Holds the factors and biases; the comments give the paper's names."""

    users: Scores  # p
    as_trustee: Scores  # w
    user_bias: Scores
    venues: Scores  # q
    as_visited: Scores  # y
    venue_bias: Scores


class _Penalties(NamedTuple):
    """Each falls with the square root of a count, so that well-known users and venues are held back less."""

    user: Floats
    truster: Floats
    trustee: Floats
    venue: Floats


class TrustSVD(OnTrust):
    """Adds up a user's own factors, their venues' and their trustees' (Guo, Zhang and Yorke-Smith, 2015)."""

    regularisation: float = parameter(0.5, "Penalty on the size of the factors", ge=0, search=(0.01, 2), log=True)
    rate: float = parameter(0.005, "Learning rate", gt=0, le=10, search=(0.001, 0.02), log=True)
    rounds: int = parameter(30, "Passes over the users", ge=1, le=100_000, search=(10, 200), log=True)

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Trains the factors by stochastic gradient descent over the users."""
        rng, trust = np.random.default_rng(context.seed), self.trust_links(dataset, context)
        shapes = [(n, k) for n in (dataset.user_count, dataset.venue_count) for k in (*[self.dimensions] * 2, 1)]
        tables = TrustSVDParameters(*(0.1 * rng.standard_normal(shape, np.float32) for shape in shapes))
        penalties = _Penalties(
            self.regularisation * _damped(np.diff(dataset.visits.offsets)),
            self.trust_weight * _damped(np.diff(trust.offsets)),
            self.regularisation * _damped(np.bincount(trust.targets, minlength=dataset.user_count)),
            self.regularisation * _damped(dataset.venues.visitor_counts),
        )
        mean = 1 / (1 + self.zeros)
        for _ in context.rounds("Fitting factors", self.rounds):
            order, ratings = rng.permutation(dataset.user_count), self.ratings(dataset, rng)
            _learn(tables, order, ratings, trust, penalties, mean, self.trust_weight, self.rate)
        for table in tables:
            require_finite(table, self.rate)
        return as_factors(tables, dataset.visits.links, trust, mean)

    def vectors(self, state: State) -> Vectors:
        """Returns the vectors without the columns of the biases."""
        return Vectors(*(np.ascontiguousarray(state[name][:, : self.dimensions]) for name in Vectors._fields))


def as_factors(tables: TrustSVDParameters, visits: CSR, trust: CSR, mean: float) -> Arrays:
    """Returns the arrays that `Factors` scores by. Two more columns carry the biases."""
    tastes = tables.users.copy()
    for links, table in ((visits, tables.as_visited), (trust, tables.as_trustee)):
        tastes += _damped(np.diff(links.offsets))[:, None] * (links.matrix(len(table)) @ table)
    return {
        "users": np.hstack([tastes, mean + tables.user_bias, np.ones_like(tables.user_bias)]),
        "venues": np.hstack([tables.venues, np.ones_like(tables.venue_bias), tables.venue_bias]),
    }


def _damped(counts: np.ndarray) -> Floats:
    return np.maximum(counts, 1) ** -0.5


@kernel
def _learn(
    tables: TrustSVDParameters,
    order: np.ndarray,
    ratings: Ratings,
    trust: CSR,
    penalties: _Penalties,
    mean: float,
    trust_weight: float,
    rate: float,
) -> None:
    """Runs one epoch. A user's venues and trustees are summed once and updated once, so its time is linear."""
    p, w, user_bias, q, y, venue_bias = tables
    (offsets, visited), zeros, width = ratings.visits, ratings.zeros, p.shape[1]
    for user in order:
        own, trustees = visited[offsets[user] : offsets[user + 1]], trust.targets[trust.offsets[user] :]
        trustees = trustees[: trust.offsets[user + 1] - trust.offsets[user]]
        implied, gradient = np.zeros(width), np.zeros(width)
        _add_rows(implied, y, own)
        _add_rows(implied, w, trustees)
        shrink = penalties.user[user] + penalties.truster[user]
        for visit in range(offsets[user], offsets[user + 1]):
            for draw in range(-1, zeros.shape[1]):
                venue, rating = (visited[visit], 1) if draw < 0 else (zeros[visit, draw], 0)
                error = mean + user_bias[user, 0] + venue_bias[venue, 0] - rating
                for k in range(width):
                    error += q[venue, k] * (p[user, k] + implied[k])
                user_bias[user, 0] -= rate * (error + penalties.user[user] * user_bias[user, 0])
                venue_bias[venue, 0] -= rate * (error + penalties.venue[venue] * venue_bias[venue, 0])
                for k in range(width):
                    mine, theirs = p[user, k], q[venue, k]
                    gradient[k] += error * theirs
                    p[user, k] -= rate * (error * theirs + shrink * mine)
                    q[venue, k] -= rate * (error * (mine + implied[k]) + penalties.venue[venue] * theirs)
        _descend_rows(y, own, gradient, penalties.venue, rate)
        _descend_rows(w, trustees, gradient, penalties.trustee, rate)
        for trustee in trustees:
            step = rate * trust_weight * (dot(p, user, w, trustee) - 1)
            for k in range(width):
                p[user, k], w[trustee, k] = p[user, k] - step * w[trustee, k], w[trustee, k] - step * p[user, k]


@kernel
def _add_rows(total: Floats, table: Scores, rows: Indices) -> None:
    for row in rows:
        for k in range(len(total)):
            total[k] += table[row, k] / np.sqrt(len(rows))


@kernel
def _descend_rows(table: Scores, rows: Indices, gradient: Floats, penalties: Floats, rate: float) -> None:
    for row in rows:
        for k in range(len(gradient)):
            table[row, k] -= rate * (gradient[k] / np.sqrt(len(rows)) + penalties[row] * table[row, k])
