"""Counts as Poisson draws around products of factors with a Gamma prior (Ma, Liu, King and Lyu, 2011)."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from placewalk.arrays import Scores
from placewalk.learning.pairs import dots_like

_SMALLEST_FACTOR = 1e-9


class GammaPrior(NamedTuple):
    """Describes the Gamma distribution that every factor is drawn from."""

    shape: float
    scale: float

    def draw(self, rng: np.random.Generator, rows: int, dimensions: int) -> Scores:
        """Returns a table of small starting factors."""
        return (0.5 * np.sqrt(rng.gamma(*self, (rows, dimensions))) / dimensions).astype(np.float32)

    def gradient(self, factors: Scores) -> Scores:
        """Returns the gradient of the log density at the factors."""
        return (self.shape - 1) / factors - 1 / self.scale


def gradients(counts: Any, expected: Any, users: Scores, venues: Scores, prior: GammaPrior) -> tuple[Scores, Scores]:
    """Returns the gradients of the log posterior. `counts` and `expected` are CSR arrays of the visited cells."""
    residuals = counts.copy()
    residuals.data = counts.data / expected.data - 1
    return residuals @ venues + prior.gradient(users), residuals.T @ users + prior.gradient(venues)


def ascend(
    counts: Any, users: Scores, venues: Scores, prior: GammaPrior, rates: Iterable[float]
) -> tuple[Scores, Scores]:
    """Takes a step of gradient ascent at each rate, until one would raise the squared error."""

    def error(expected: Any) -> float:
        return np.square(counts.data - expected.data, dtype=np.float64).sum()

    expected = dots_like(counts, users, venues)
    for rate in rates:
        by_users, by_venues = gradients(counts, expected, users, venues, prior)
        new_users = np.maximum(users + rate * by_users, _SMALLEST_FACTOR)
        new_venues = np.maximum(venues + rate * by_venues, _SMALLEST_FACTOR)
        new_expected = dots_like(counts, new_users, new_venues)
        if not error(new_expected) <= error(expected):
            break
        users, venues, expected = new_users, new_venues, new_expected
    return users, venues
