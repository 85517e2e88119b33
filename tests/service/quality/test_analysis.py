"""Experiments on simulated traffic, in which users differ widely in how often they ask and how often they act."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from placewalk import InputError
from placewalk.service.quality.analysis import analyse
from placewalk.service.quality.experiment import Experiment

TENTH = Experiment.parse(["new=nearest:10%"])


def simulated(rng, experiment, users, gain=1.0):
    """The mean rate is a tenth, and the variants' is `gain` times that."""
    counts = {}
    for name, size in zip(experiment.shares, rng.multinomial(users, list(experiment.shares.values())), strict=True):
        lists = np.ceil(rng.lognormal(1, 1.3, size)).astype(int)
        rates = np.minimum(rng.beta(1, 9, size) * (1 if name == "control" else gain), 1)
        counts[name] = np.c_[lists, rng.binomial(lists, rates)]
    return counts


def verdicts(runs, experiment, users, gain=1.0):
    rng = np.random.default_rng(0)
    reports = [analyse(experiment, simulated(rng, experiment, users, gain)) for _ in range(runs)]
    return [{variant.verdict for variant in report.variants} for report in reports]


@pytest.mark.parametrize("variants", [["new=nearest:10%"], ["a=nearest:20%", "b=nearby:20%", "c=popular:20%"]])
def test_equal_variants_differ_in_about_one_run_in_twenty(variants):
    alarms = [bool(run & {"better", "worse"}) for run in verdicts(1000, Experiment.parse(variants), 4000)]
    assert 0.03 <= np.mean(alarms) <= 0.07


def test_a_planted_gain_or_loss_is_found():
    assert sum("better" in run for run in verdicts(100, TENTH, 20_000, gain=1.2)) >= 90
    assert sum("worse" in run for run in verdicts(100, TENTH, 20_000, gain=0.8)) >= 90
    assert all("worse" in run for run in verdicts(10, TENTH, 2000, gain=0))


def test_few_users_are_too_early_and_very_many_settle_it():
    assert all("too early to tell" in run for run in verdicts(50, TENTH, 500, gain=2))
    assert "no difference" in verdicts(1, TENTH, 400_000)[0]
    assert [variant.rate for variant in analyse(TENTH, {}).variants] == [None, None]


def test_the_intervals_are_scipys():
    counts = simulated(np.random.default_rng(1), TENTH, 3000)
    control, new = (table[:, 1] / table[:, 0] for table in counts.values())
    result = analyse(TENTH, counts).variants[1]
    assert (result.rate.low, result.rate.high) == pytest.approx(stats.ttest_1samp(new, 0).confidence_interval())
    welch = stats.ttest_ind(new, control, equal_var=False).confidence_interval()
    assert (result.difference.low, result.difference.high) == pytest.approx(welch)


def test_a_lopsided_split_is_warned_of():
    counts = simulated(np.random.default_rng(2), TENTH, 10_000)
    assert analyse(TENTH, counts).warnings == []
    assert "lopsided" in analyse(TENTH, counts | {"new": counts["new"][:800]}).warnings[0]


def test_people_are_assigned_in_proportion_and_keep_their_variant():
    users = [f"u{number}" for number in range(10_000)]
    one, other = (Experiment.parse(["a=nearest:10%", "b=nearby:30%"][::order]) for order in (1, -1))
    assert list(map(one.assign, users)) == list(map(other.assign, users))
    sizes = Counter(variant.name if variant else "control" for variant in map(one.assign, users))
    assert stats.chisquare([sizes["control"], sizes["a"], sizes["b"]], [6000, 1000, 3000]).pvalue > 0.01
    wider = Experiment.parse(["new=nearest:20%"])
    assert set(filter(TENTH.assign, users)) < set(filter(wider.assign, users))


@pytest.mark.parametrize(
    ("variants", "message"),
    [
        (["nearest"], "NAME=FILE_OR_METHOD"),
        (["a=nearest:0%"], "NAME=FILE_OR_METHOD"),
        (["a=tlrow:5%"], "Did you mean 'tlorw'"),
        (["control=nearest:5%"], "a name of its own"),
        (["a=nearest:5%", "a=nearby:5%"], "a name of its own"),
        (["a=nearest:70%", "b=nearby:30%"], "under 100%"),
    ],
)
def test_bad_variants_are_refused(variants, message):
    with pytest.raises(InputError, match=message):
        Experiment.parse(variants)
