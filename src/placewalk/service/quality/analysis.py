"""The statistics of an experiment.

People are assigned, not lists, and one person's lists are alike. So each user gives one observation, the share of
their lists that led to a check-in or a save, and variants are compared by Welch's t interval over users.
"""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from scipy import special

from placewalk.arrays import Floats
from placewalk.service.quality.experiment import CONTROL, Experiment

ALPHA = 0.05
MIN_USERS = 100  # With fewer users, or fewer who acted, the t interval cannot be trusted.
MIN_USERS_WHO_ACTED = 10
NEGLIGIBLE = 0.1  # A difference within this share of the control's rate counts as none.
LOPSIDED_P = 0.001  # This is the usual threshold for a sample ratio mismatch.

Verdict = Literal["control", "better", "worse", "no difference", "too early to tell"]


class Estimate(BaseModel):
    """Gives a figure with its 95% interval."""

    value: float
    low: float
    high: float


class VariantResult(BaseModel):
    """Reports one side of an experiment."""

    name: str
    share: float = Field(description="The share of users that it should get")
    users: int
    lists: int
    rate: Estimate | None = Field(description="The mean over users of the share of lists that were acted on")
    difference: Estimate | None = Field(description="From the control's rate; widened if there are several variants")
    verdict: Verdict


class ExperimentReport(BaseModel):
    """Reports the experiment that was started last."""

    experiment: str | None = Field(description="Its id, or null if there has been none")
    variants: list[VariantResult] = Field(description="The control comes first")
    warnings: list[str]


def analyse(experiment: Experiment, counts: Mapping[str, np.ndarray]) -> ExperimentReport:
    """Compares each variant with the control. `counts` has, by variant, a row (lists, successful lists) per user."""
    tables = {name: np.reshape(counts.get(name, []), (-1, 2)) for name in experiment.shares}
    rates = {name: table[:, 1] / table[:, 0] for name, table in tables.items()}
    alpha = ALPHA / len(experiment.variants)  # Bonferroni's correction keeps the chance of any false alarm at ALPHA.
    results = []
    for name, share in experiment.shares.items():
        difference = None if name == CONTROL else _difference(rates[name], rates[CONTROL], alpha)
        result = VariantResult(
            name=name,
            share=share,
            users=len(rates[name]),
            lists=int(tables[name][:, 0].sum()),
            rate=_mean(rates[name]),
            difference=difference,
            verdict="control" if name == CONTROL else _verdict(difference, rates[CONTROL]),
        )
        results.append(result)
    return ExperimentReport(experiment=experiment.id, variants=results, warnings=_split_warnings(results))


def _mean(rates: Floats) -> Estimate | None:
    if len(rates) < 2:
        return None
    mean, error = rates.mean(), rates.std(ddof=1) / np.sqrt(len(rates))
    margin = special.stdtrit(len(rates) - 1, 1 - ALPHA / 2) * error
    return Estimate(value=mean, low=max(mean - margin, 0), high=min(mean + margin, 1))


def _difference(rates: Floats, control: Floats, alpha: float) -> Estimate | None:
    sizes = np.array([len(rates), len(control)])
    # A side's expected number of users who act is tested, so that a variant on which nobody acts can still lose.
    share_who_acted = (np.count_nonzero(rates) + np.count_nonzero(control)) / max(sizes.sum(), 1)
    if sizes.min() < MIN_USERS or sizes.min() * share_who_acted < MIN_USERS_WHO_ACTED:
        return None
    variances = np.array([rates.var(ddof=1), control.var(ddof=1)]) / sizes
    gap, margin = rates.mean() - control.mean(), 0.0
    if variances.any():
        degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
        margin = special.stdtrit(degrees_of_freedom, 1 - alpha / 2) * np.sqrt(variances.sum())
    return Estimate(value=gap, low=gap - margin, high=gap + margin)


def _verdict(difference: Estimate | None, control: Floats) -> Verdict:
    if difference is None:
        return "too early to tell"
    if difference.low > 0:
        return "better"
    if difference.high < 0:
        return "worse"
    is_narrow = max(-difference.low, difference.high) <= NEGLIGIBLE * control.mean()
    return "no difference" if is_narrow else "too early to tell"


def _split_warnings(results: list[VariantResult]) -> list[str]:
    """Tests the numbers of users against the intended shares, by Pearson's chi-squared test."""
    users = np.array([result.users for result in results])
    expected = users.sum() * np.array([result.share for result in results])
    if expected.min() < 5:
        return []
    statistic = ((users - expected) ** 2 / expected).sum()
    if special.chdtrc(len(results) - 1, statistic) >= LOPSIDED_P:
        return []
    split = ", ".join(f"{each.name} {each.users / users.sum():.1%} (meant {each.share:.1%})" for each in results)
    return [f"The split is lopsided: {split}. One side may be failing or losing users, so do not trust the rates."]
