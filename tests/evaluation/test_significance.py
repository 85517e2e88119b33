import numpy as np
import pytest
from scipy.stats import ttest_rel

from placewalk.evaluation.metrics import MetricSums
from placewalk.evaluation.significance import compare


def users_with(ndcg):
    return np.stack(MetricSums(*np.ones((len(MetricSums._fields), len(ndcg))))._replace(ndcg=ndcg), axis=-1)


def test_a_mean_over_users_gets_the_ordinary_paired_test():
    ours, theirs = np.random.default_rng(0).random((2, 400)) + np.array([[0.05], [0]])
    methods = {"ours": users_with(ours), "theirs": users_with(theirs), "twin": users_with(ours)}
    rival, twin = compare(methods, "ndcg", ["ours"], seed=0)
    oracle = ttest_rel(ours, theirs)
    assert (rival.t, rival.p, rival.p_holm) == pytest.approx((oracle.statistic, oracle.pvalue, 2 * oracle.pvalue))
    assert (rival.low, rival.high) == pytest.approx(tuple(oracle.confidence_interval()), abs=0.004)
    assert (twin.difference, twin.p_holm) == (0, 1)
