"""The step of negative sampling (Mikolov et al., 2013), and what the trainers that take it have in common.

No two threads may share a row: threads that do so without locks never give the same vectors twice.
"""

from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.errors import InputError
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.simd import dot, exchange, padded_table

TRAINING = -1  # the job of a trainer's random stream; walks and samples count theirs from 0
_LAST_RATE = 1e-4  # as a share of the first
_SATURATED, _STEPS_PER_UNIT = 12, 64
_SIGMOID = (1 / (1 + np.exp(-np.arange(-_SATURATED, _SATURATED, 1 / _STEPS_PER_UNIT) - 0.5 / _STEPS_PER_UNIT))).astype(
    np.float32
)


class SGDConfig(NamedTuple):
    """Holds the settings of stochastic gradient descent with negative sampling."""

    dimensions: int
    negatives: int
    rate: float
    noise_power: float


class StepTargets(NamedTuple):
    """Holds the targets of one `step`: rows of the target table, each with a label (0 or 1) and a learning rate."""

    rows: Indices
    labels: Scores
    rates: Scores

    @classmethod
    def empty(cls, count: int) -> Self:
        """Allocates room for `count` targets."""
        labels, rates = np.zeros((2, count), np.float32)
        return cls(np.zeros(count, np.int32), labels, rates)


def random_table(row_count: int, dimensions: int, seed: int) -> Scores:
    """Returns a padded table whose entries are uniform within ±0.5 / dimensions."""
    table = padded_table(row_count, dimensions)
    np.random.default_rng(seed).random(dtype=np.float32, out=table)
    table -= 0.5
    table /= dimensions
    table[:, dimensions:] = 0
    return table


def require_finite(table: Scores, rate: float) -> None:
    """Raises InputError if training diverged. It checks lengths, so no product of two rows can overflow."""
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(np.einsum("ij,ij->i", table, table)).all():
            raise InputError(f"Training diverged: the vectors are not finite. Set a rate well below {rate:g}.")


@kernel(inline="always")
def falling_rate(first_rate: float, done: float) -> np.float32:
    """Returns the learning rate once the share `done` of training has passed; it falls linearly."""
    return np.float32(first_rate * max(1 - done, _LAST_RATE))


@kernel(inline="always")
def sigmoid(logit: np.float32) -> np.float32:
    """Returns the logistic function, from a lookup table."""
    place, last = (logit + np.float32(_SATURATED)) * np.float32(_STEPS_PER_UNIT), np.float32(len(_SIGMOID) - 1)
    place = place if place > 0 else np.float32(0)  # NaN too must stay inside the table
    return _SIGMOID[np.uint32(place if place < last else last)]


@kernel(inline="always")
def set_target(examples: StepTargets, place: int, row: int, label: float, rate: float) -> None:
    """Writes one target of the next `step`."""
    at = unsigned(place)
    examples.rows[at], examples.labels[at], examples.rates[at] = row, label, rate


@kernel(inline="always")
def step(sources: Scores, source: int, targets: Scores, examples: StepTargets, count: int) -> None:
    """Moves sigmoid(source · target) towards its label for the first `count` examples, and uses up their rates.

    All the products come first: none waits for another, so their rows arrive from memory together.
    """
    rows, labels, rates = examples
    for i in range(unsigned(count)):
        rates[i] *= labels[i] - sigmoid(dot(sources, source, targets, rows[i]))
    exchange(sources, source, targets, rows, rates, count)
