import numpy as np
import pytest
from scipy.stats import ttest_rel

from placewalk.evaluation.metrics import MetricSums
from placewalk.evaluation.significance import compare


def users_with(ndcg):
    return np.stack(MetricSums(*np.ones((len(MetricSums._fields), len(ndcg))))._replace(ndcg=ndcg), axis=-1)


def compared(**ndcg):
    return list(compare({label: users_with(np.array(each, float)) for label, each in ndcg.items()}, "ndcg", ["ours"]))


def test_a_mean_over_users_gets_the_ordinary_paired_test_corrected_for_all_pairs():
    ours, theirs = np.random.default_rng(0).random((2, 400)) + np.array([[0.05], [0]])
    rival, twin = compared(ours=ours, theirs=theirs, twin=ours)
    oracle = ttest_rel(ours, theirs)
    assert (rival.t, rival.p, rival.p_corrected) == pytest.approx((oracle.statistic, oracle.pvalue, 3 * oracle.pvalue))
    assert (rival.low, rival.high) == pytest.approx(tuple(oracle.confidence_interval(1 - 0.05 / 3)))
    assert (twin.difference, twin.p_corrected, twin.outcome) == (0, 1, "level")


def test_the_interval_the_p_value_and_the_outcome_agree():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(100):
        ours, theirs, third = rng.random((3, 30)) < rng.random((3, 1)) / 2
        for found in compared(ours=ours, theirs=theirs, third=third):
            assert (found.p_corrected < 0.05) == (not found.low <= 0 <= found.high) == (found.outcome != "unclear")
            outcomes.add(found.outcome)
    assert outcomes == {"ahead", "behind", "unclear"}


@pytest.mark.parametrize(
    ("ours", "theirs", "outcome"),
    [
        ([0] * 12, [1, 1] + [0] * 10, "unclear"),
        ([1] * 5, [0] * 5, "unclear"),
        ([1, 0] * 10, [1, 0] * 10, "unclear"),
        ([0.5] * 100, [0.49, 0.51] * 50, "level"),
        ([0.5] * 100, [0.1, 0.9] * 50, "unclear"),
        ([0.5] * 100, [0.6] * 100, "behind"),
    ],
)
def test_level_needs_a_narrow_interval_and_enough_users(ours, theirs, outcome):
    assert compared(ours=ours, theirs=theirs)[0].outcome == outcome
