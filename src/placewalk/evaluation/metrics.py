"""Metrics. Each is a formula over sums over cases, so slices, folds and seeds only have to add."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Mask


class Listed(NamedTuple):
    """Holds an entry for each listed venue, by case and then by rank."""

    case: np.ndarray  # from 0
    rank: np.ndarray  # from 1
    is_answer: Mask
    is_relevant: Mask  # an answer that its user visits more often than their average venue
    unexpected: Mask
    from_fallback: Mask
    distance_m: np.ndarray  # NaN with no position


class MetricSums(NamedTuple):
    """Holds what one case adds at a cut-off k. In an array, these lie along the last axis."""

    cases: Floats  # 1
    answers: Floats
    listed: Floats  # at most k
    hits: Floats  # listed answers
    precision: Floats  # hits / k
    precision_listed: Floats  # hits / listed
    recall: Floats  # hits / answers
    ndcg: Floats  # the sum of 1 / log2(rank + 1) over hits, over the most that k places could score
    mrr: Floats  # 1 / the rank of the first hit
    hit_rate: Floats  # 1 if there is a hit
    relevancy: Floats  # relevant hits / k
    unexpectedness: Floats  # listed venues that are little known / k
    serendipity: Floats  # hits that are little known / k
    from_fallback: Floats
    distance_m: Floats


def tally(listed: Listed, answer_counts: np.ndarray, cutoffs: Sequence[int]) -> Floats:
    """Returns an array of cases by ascending cut-offs by MetricSums. No rank may be past the last cut-off."""
    k, answers = np.array(cutoffs), answer_counts[:, None]
    shape = len(answer_counts), len(k)
    cell = listed.case * len(k) + np.searchsorted(k, np.arange(k[-1] + 1))[listed.rank]

    def total(chosen: np.ndarray | slice, values: np.ndarray | None = None) -> Floats:
        return np.bincount(cell[chosen], values, shape[0] * shape[1]).reshape(shape).cumsum(axis=1)

    hit = np.flatnonzero(listed.is_answer)
    first_hit = hit[np.diff(listed.case[hit], prepend=-1) != 0]
    gains = np.append(0, 1 / np.log2(np.arange(k[-1]) + 2))  # by rank
    hits, length = total(hit), total(slice(None))
    tallies = MetricSums(
        cases=np.ones(shape),
        answers=np.broadcast_to(answers, shape),
        listed=length,
        hits=hits,
        precision=hits / k,
        precision_listed=hits / np.maximum(length, 1),
        recall=hits / answers,
        ndcg=total(hit, gains[listed.rank[hit]]) / gains.cumsum()[np.minimum(answers, k)],
        mrr=total(first_hit, 1 / listed.rank[first_hit]),
        hit_rate=total(first_hit),
        relevancy=total(listed.is_relevant) / k,
        unexpectedness=total(listed.unexpected) / k,
        serendipity=total(hit[listed.unexpected[hit]]) / k,
        from_fallback=total(listed.from_fallback),
        distance_m=total(slice(None), listed.distance_m),
    )
    return np.stack(tallies, axis=-1)


def harmonic_mean(one: Floats, other: Floats) -> Floats:
    """Returns the harmonic mean, which is 0 where both are.

    >>> harmonic_mean(np.array([0.2, 0]), np.array([0.6, 0])).round(3).tolist()
    [0.3, 0.0]
    """
    return 2 * one * other / np.where(one + other == 0, 1, one + other)


Formula = Callable[[MetricSums], Floats]

# More is better in all of these, so any can decide a comparison.
FORMULAS: dict[str, Formula] = {
    "precision": lambda t: t.precision / t.cases,
    "recall": lambda t: t.recall / t.cases,
    "f": lambda t: harmonic_mean(t.precision, t.recall) / t.cases,
    "ndcg": lambda t: t.ndcg / t.cases,
    "mrr": lambda t: t.mrr / t.cases,
    "hit_rate": lambda t: t.hit_rate / t.cases,
    "relevancy": lambda t: t.relevancy / t.cases,
    "unexpectedness": lambda t: t.unexpectedness / t.cases,
    "serendipity": lambda t: t.serendipity / t.cases,
    "recall_pooled": lambda t: t.hits / t.answers,
    "f_pooled": lambda t: harmonic_mean(t.precision / t.cases, t.hits / t.answers),
    "precision_listed": lambda t: t.precision_listed / t.cases,
    "f_listed": lambda t: harmonic_mean(t.precision_listed, t.recall) / t.cases,
}
_ALL_FORMULAS: dict[str, Formula] = FORMULAS | {
    "fallback_share": lambda t: t.from_fallback / t.listed,
    "distance_m": lambda t: t.distance_m / t.listed,
}
METRICS = tuple(_ALL_FORMULAS)

TITLES = {
    "precision": "Precision",
    "recall": "Recall",
    "f": "F",
    "ndcg": "NDCG",
    "mrr": "MRR",
    "hit_rate": "Hit rate",
    "relevancy": "Relevancy",
    "unexpectedness": "Unexpectedness",
    "serendipity": "Serendipity",
    "recall_pooled": "Pooled recall",
    "f_pooled": "Pooled F",
    "precision_listed": "Precision by length",
    "f_listed": "F by length",
    "fallback_share": "From fallback",
    "distance_m": "Distance (m)",
    "coverage": "Coverage",
}


def value_of(metric: str, sums: Floats) -> Floats:
    """Returns a metric from summed MetricSums, and NaN where there is nothing to average.

    Of three places, the second is one of two answers:

    >>> no = np.zeros(3, bool)
    >>> listed = Listed(np.zeros(3, int), np.array([1, 2, 3]), np.array([False, True, False]), no, no, no, np.zeros(3))
    >>> sums = tally(listed, np.array([2]), [3]).sum(axis=0)
    >>> {name: value_of(name, sums).round(3).item() for name in ("precision", "recall", "f", "mrr", "ndcg")}
    {'precision': 0.333, 'recall': 0.5, 'f': 0.4, 'mrr': 0.5, 'ndcg': 0.387}
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        return _ALL_FORMULAS[metric](MetricSums(*np.moveaxis(sums, -1, 0)))
