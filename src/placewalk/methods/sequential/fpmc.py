"""The method `fpmc`."""

import math

import numpy as np

from placewalk.arrays import Arrays, Indices, Scores
from placewalk.data.dataset import Dataset
from placewalk.kernels.compiling import kernel
from placewalk.kernels.randomness import below, stream
from placewalk.learning.embedding.negative_sampling import require_finite
from placewalk.learning.pairs import dot, dots
from placewalk.methods.base import Method, State, Vectors, parameter
from placewalk.methods.mixins.sequences import latest_venues
from placewalk.parallel.context import Context
from placewalk.query.block import Query


class FPMC(Method):
    """Adds a factorised Markov chain over venues to a user's taste (Rendle, Freudenthaler and Schmidt-Thieme, 2010).

    A venue's score is user · venue + last venue · next venue, from four tables of vectors.
    """

    needs_times = True

    dimensions: int = parameter(128, "Length of a vector", ge=1, le=1024, search=(16, 256), log=True)
    regularisation: float = parameter(0.01, "L2 penalty, per step", ge=0, le=10, search=(1e-4, 0.1), log=True)
    learning_rate: float = parameter(0.05, "Size of a step", gt=0, le=10, search=(0.005, 0.2), log=True)
    epochs: int = parameter(300, "Passes over the transitions", ge=1, le=100_000, search=(30, 600), log=True)

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Trains the tables by sequential BPR, on each pair of a user's consecutive check-ins."""
        checkins, rng = dataset.checkins, np.random.default_rng(context.seed)
        rows = np.flatnonzero(np.diff(checkins.user) == 0)
        transitions = np.column_stack([checkins.user[rows], checkins.venue[rows], checkins.venue[rows + 1]])
        sizes = {"users": dataset.user_count} | dict.fromkeys(["venues", "as_last", "as_next"], dataset.venue_count)
        tables = {name: 0.01 * rng.standard_normal((size, self.dimensions), np.float32) for name, size in sizes.items()}
        settings = self.learning_rate, self.regularisation
        for epoch in context.rounds("Fitting factors", self.epochs):
            _train(*tables.values(), transitions, *settings, stream(context.seed, epoch))
        for table in tables.values():
            require_finite(table, self.learning_rate)
        return tables

    def score_query(self, state: State, query: Query) -> Scores | None:
        """Adds whichever of the two parts is known. A newcomer gets that of their last venue alone."""
        parts = []
        if query.user >= 0:
            parts.append(dots(state["users"], state["venues"], np.full_like(query.venues, query.user), query.venues))
        for last in latest_venues(state.dataset, query, 1):
            parts.append(dots(state["as_last"], state["as_next"], np.full_like(query.venues, last), query.venues))
        return np.sum(parts, axis=0) if parts else None

    def vectors(self, state: State) -> Vectors:
        """Returns the vectors of taste."""
        return Vectors(state["users"], state["venues"])


@kernel
def _train(
    users: Scores,
    venues: Scores,
    as_last: Scores,
    as_next: Scores,
    transitions: Indices,
    rate: float,
    regularisation: float,
    rng: np.ndarray,
) -> None:
    """Draws as many transitions as there are, and moves each one's next venue above a random venue."""
    kept = np.float32(1 - rate * regularisation)
    for _ in range(len(transitions)):
        user, last, positive = transitions[below(rng, len(transitions))]
        negative = below(rng, len(venues))
        if negative == positive:
            continue
        margin = dot(users, user, venues, positive) - dot(users, user, venues, negative)
        margin += dot(as_last, last, as_next, positive) - dot(as_last, last, as_next, negative)
        step = np.float32(rate / (1 + math.exp(margin)))
        _step(users[user], venues[positive], venues[negative], step, kept)
        _step(as_last[last], as_next[positive], as_next[negative], step, kept)


@kernel(inline="always")
def _step(source: Scores, positive: Scores, negative: Scores, step: np.float32, kept: np.float32) -> None:
    for k in range(len(source)):
        before = source[k]
        source[k] = kept * before + step * (positive[k] - negative[k])
        positive[k] = kept * positive[k] + step * before
        negative[k] = kept * negative[k] - step * before
