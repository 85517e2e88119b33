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


def ascend(
    counts: Any, users: Scores, venues: Scores, prior: GammaPrior, rates: Iterable[float]
) -> tuple[Scores, Scores]:
    """Takes a step of gradient ascent at each rate, and stops after one that raises the squared error.

    `counts` is a CSR array, and only its stored cells are fitted. As in the benchmark of Liu et al. (2017), the venues'
    step uses the users' new factors, and the first step is never judged.
    """
    expected, last_error = dots_like(counts, users, venues), np.inf
    residuals = counts.copy()
    for rate in rates:
        residuals.data = counts.data / expected.data - 1
        users = np.maximum(users + rate * (residuals @ venues + prior.gradient(users)), _SMALLEST_FACTOR)
        venues = np.maximum(venues + rate * (residuals.T @ users + prior.gradient(venues)), _SMALLEST_FACTOR)
        expected = dots_like(counts, users, venues)
        error = np.square(counts.data - expected.data, dtype=np.float64).sum()
        if not error <= last_error:
            break
        last_error = error
    return users, venues
