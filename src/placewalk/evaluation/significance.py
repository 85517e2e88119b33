"""Whether a difference is more than luck. The unit is the user, since one user's cases are not independent."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats
from placewalk.evaluation.metrics import value_of

LEVEL = 0.05
RESAMPLES = 2000
_BATCH = 50  # resamples drawn at once


class Comparison(NamedTuple):
    method: str
    rival: str
    users: int
    value: float
    rival_value: float
    difference: float
    low: float  # the bootstrap's 95% interval of the difference
    high: float
    t: float
    p: float
    p_holm: float  # corrected for all of the method's rivals


def paired_t(differences: Floats) -> tuple[float, float]:
    """t and its two-sided p; NaN with fewer than two pairs.

    >>> ours, theirs = [33.34, 28.85, 25.07, 22.70, 18.47, 14.40], [26.70, 23.78, 20.14, 18.36, 14.95, 12.69]
    >>> round(paired_t(np.subtract(ours, theirs))[0], 2)
    6.45
    """
    from scipy.special import stdtr

    if (count := len(differences)) < 2:
        return np.nan, np.nan
    if np.allclose(differences, 0, atol=1e-9):
        return 0.0, 1.0
    with np.errstate(divide="ignore"):
        t = differences.mean() / differences.std(ddof=1) * np.sqrt(count)
    return float(t), float(2 * stdtr(count - 1, -abs(t)))


def holm(p_values: Sequence[float]) -> Floats:
    """
    >>> holm([0.04, 0.01, 0.03]).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def compare(by_user: Mapping[str, Floats], metric: str, subjects: Sequence[str], seed: int) -> Iterator[Comparison]:
    """Each subject against every other method. `by_user` holds each method's users by Tallies."""
    labels, tallies = list(by_user), np.stack(list(by_user.values()), axis=1)
    if len(labels) < 2:
        return
    values, shares = value_of(metric, tallies.sum(axis=0)), _pseudovalues(tallies, metric)
    resampled = _resampled(tallies, metric, seed)
    for ours in map(labels.index, subjects):
        rivals = [number for number in range(len(labels)) if number != ours]
        tests = [paired_t(shares[:, ours] - shares[:, theirs]) for theirs in rivals]
        for theirs, test, p_holm in zip(rivals, tests, holm([p for _, p in tests]), strict=True):
            interval = np.quantile(resampled[:, ours] - resampled[:, theirs], [LEVEL / 2, 1 - LEVEL / 2])
            figures = values[ours], values[theirs], values[ours] - values[theirs], *interval, *test, p_holm
            yield Comparison(labels[ours], labels[theirs], len(tallies), *map(float, figures))


def _pseudovalues(tallies: Floats, metric: str) -> Floats:
    """Each user's part in a figure, by the jackknife.

    For a mean over users it is the user's own value, which makes the test the ordinary paired one. It also serves
    F and means over cases, for which a user has no value of their own.
    """
    total, count = tallies.sum(axis=0), len(tallies)
    return count * value_of(metric, total) - (count - 1) * value_of(metric, total - tallies)


def _resampled(tallies: Floats, metric: str, seed: int) -> Floats:
    """Resamples by methods. All methods get the same draws of users."""
    rng, count, sums = np.random.default_rng(seed), len(tallies), []
    for _ in range(RESAMPLES // _BATCH):
        draws = np.array([np.bincount(row, minlength=count) for row in rng.integers(0, count, (_BATCH, count))], float)
        sums.append(np.tensordot(draws, tallies, axes=1))
    return value_of(metric, np.concatenate(sums))
