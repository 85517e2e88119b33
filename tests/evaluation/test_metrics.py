import json
import os
import subprocess
import sys

import numpy as np
import pytest

from placewalk.evaluation.metrics import Listed, tally, value_of


def sums_of(lists, answers, cutoffs, unexpected="", relevant=""):
    rows = [
        (case, rank, venue in answers[case], venue in relevant, venue in unexpected, False, 100.0 * rank)
        for case, venues in enumerate(lists)
        for rank, venue in enumerate(venues, 1)
    ]
    listed = Listed(*map(np.array, zip(*rows, strict=True)))
    return tally(listed, np.array([len(each) for each in answers]), cutoffs).sum(axis=0)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("precision", (2 / 4 + 1 / 4) / 3),
        ("precision_listed", (2 / 4 + 1 / 2) / 3),
        ("recall", (2 / 5 + 1) / 3),
        ("recall_pooled", 3 / 8),
        ("f", 2 / (4 + 15 / 7)),
        ("f_pooled", 2 / (4 + 8 / 3)),
        ("f_listed", 2 / (3 + 15 / 7)),
        ("mrr", (1 + 1 / 2) / 3),
        ("hit_rate", 2 / 3),
        ("relevancy", 1 / 12),
        ("unexpectedness", 3 / 12),
        ("serendipity", 1 / 12),
        ("distance_m", 1300 / 6),
    ],
)
def test_a_full_list_a_short_one_and_an_empty_one(metric, expected):
    sums = sums_of(["abcd", "bx", ""], ["acxyz", "x", "ab"], [1, 4], unexpected="bc", relevant="a")
    assert value_of(metric, sums)[1] == pytest.approx(expected)


RANX = """
import json, sys, ranx
lists, answers, names = json.load(sys.stdin)
run = {str(q): {venue: -float(rank) for rank, venue in enumerate(row)} for q, row in enumerate(lists)}
truth = {str(q): dict.fromkeys(row, 1) for q, row in enumerate(answers)}
print(json.dumps(ranx.evaluate(ranx.Qrels(truth), ranx.Run(run), names)))
"""


@pytest.mark.slow
def test_agrees_with_ranx():
    rng, letters, cutoffs = np.random.default_rng(0), list("abcdefghijklmnopqrst"), [1, 5, 10]
    lists, answers = (["".join(rng.permutation(letters)[: rng.integers(1, 11)]) for _ in range(40)] for _ in range(2))
    sums = sums_of(lists, answers, cutoffs)
    ours = {
        f"{name}@{k}": value
        for name in ("precision", "recall", "ndcg", "mrr", "hit_rate")
        for k, value in zip(cutoffs, value_of(name, sums), strict=True)
    }
    theirs = subprocess.check_output(
        [sys.executable, "-c", RANX],
        input=json.dumps([lists, answers, list(ours)]),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},  # ranx takes far longer to compile than to run
        text=True,
    )
    assert ours == pytest.approx(json.loads(theirs))
