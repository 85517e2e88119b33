"""Whether a difference is more than luck. The unit is the user, since one user's cases are not independent."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats
from placewalk.evaluation.metrics import value_of

ALPHA = 0.05
FEWEST_USERS = 10  # With fewer, a t-test of figures that are mostly 0 says nothing.
LEVEL_MARGIN = 0.05  # Two methods are level if the interval is within this share of the higher figure.
FEWEST_LEVEL_USERS = 60  # If none of n users differs, up to 3 / n of all users still may.


class Comparison(NamedTuple):
    """Holds the difference between two methods, and how sure it is."""

    method: str
    rival: str
    users: int
    value: float
    rival_value: float
    difference: float
    low: float  # the ends of the difference's corrected 95% interval
    high: float
    t: float
    p: float
    p_corrected: float
    outcome: str  # ahead, behind, level or unclear


class PairedTest(NamedTuple):
    """Holds a t-test and its interval. They are NaN where there are too few pairs."""

    t: float = np.nan
    p: float = np.nan
    low: float = np.nan
    high: float = np.nan


def paired_t(differences: Floats, alpha: float = ALPHA) -> PairedTest:
    """Tests whether the mean difference is 0, two-sided. The interval excludes 0 exactly when p < alpha.

    >>> ours, theirs = [33.34, 28.85, 25.07, 22.70, 18.47, 14.40], [26.70, 23.78, 20.14, 18.36, 14.95, 12.69]
    >>> round(paired_t(np.subtract(ours, theirs)).t, 2)
    6.45
    """
    from scipy.stats import ttest_1samp

    if len(differences) < 2:
        return PairedTest()
    if np.ptp(differences) < 1e-9:  # With no spread, t would be made of rounding errors.
        mean = round(float(differences.mean()), 9)
        return PairedTest(np.copysign(np.inf, mean), 0.0, mean, mean) if mean else PairedTest(0.0, 1.0, 0.0, 0.0)
    test = ttest_1samp(differences, 0)
    return PairedTest(*map(float, (test.statistic, test.pvalue, *test.confidence_interval(1 - alpha))))


def pair_count(method_count: int) -> int:
    """Returns how many comparisons are corrected for: all pairs, since the figures choose which method is best."""
    return method_count * (method_count - 1) // 2


def compare(by_user: Mapping[str, Floats], metric: str, subjects: Sequence[str]) -> Iterator[Comparison]:
    """Compares each subject with every other method. `by_user` holds each method's users by MetricSums.

    Bonferroni's correction applies to the intervals and the p-values alike, so the two always agree.
    """
    pairs = pair_count(len(by_user))
    values = {label: float(value_of(metric, sums.sum(axis=0))) for label, sums in by_user.items()}
    parts = {label: _pseudovalues(sums, metric) for label, sums in by_user.items()}
    for ours, theirs in product(subjects, by_user):
        if ours == theirs:
            continue
        users, difference = len(parts[ours]), values[ours] - values[theirs]
        test = paired_t(parts[ours] - parts[theirs], ALPHA / pairs) if users >= FEWEST_USERS else PairedTest()
        figures = values[ours], values[theirs], difference, test.low, test.high, test.t, test.p
        outcome = _outcome(test, users, max(values[ours], values[theirs]))
        yield Comparison(ours, theirs, users, *figures, float(np.minimum(test.p * pairs, 1)), outcome)


def _outcome(test: PairedTest, users: int, higher_value: float) -> str:
    if test.low > 0 or test.high < 0:
        return "ahead" if test.low > 0 else "behind"
    is_narrow = max(-test.low, test.high) <= LEVEL_MARGIN * higher_value
    return "level" if is_narrow and users >= FEWEST_LEVEL_USERS else "unclear"


def _pseudovalues(sums: Floats, metric: str) -> Floats:
    """Returns each user's part in a figure, by the jackknife, shifted so that their mean is the figure.

    For a mean over users it is the user's own value, which makes the test the ordinary paired one. It also serves
    F and means over cases, for which a user has no value of their own.
    """
    total = sums.sum(axis=0)
    without_each = value_of(metric, total - sums)
    return value_of(metric, total) + (len(sums) - 1) * (without_each.mean() - without_each)
