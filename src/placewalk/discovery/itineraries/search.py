"""The search for the best sequence of stops. It knows nothing of models: a `RouteProblem` holds all that it needs.

A plan's worth is the geometric mean, over its stops, of how good each is at that hour and after the one before. The
search is a beam search that extends all its partial plans at once, a stop at a time.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Mask

MOST_CANDIDATES = 60  # The set of a plan's stops must fit the bits of one integer.
STEPS_AT_ONCE = 5000  # The beam is as wide as gives so many extensions, so a small problem gets a wide one.
QUARTER_MINUTES = 15
FILL_POWER = 4  # A plan that leaves a quarter of the time unused needs stops three times as good.


class RouteProblem(NamedTuple):
    """Describes a choice among n candidates. In a leg, row n is the start and column n is the end.

    Gains are natural logarithms, and times are minutes since the start.
    """

    allowed: Mask  # (stops, n): who may be each stop
    stop_gain: Floats  # (quarters, n): the gain of arriving in each quarter of an hour; the last stands for the rest
    leg_gain: Floats  # (n + 1, n + 1)
    back_cost: Floats  # (n + 1, n): distances, in units of what a plan loses by walking so far back
    leg_allowed: Mask  # (stops, n + 1, n): who may come before whom, at each stop
    repeat_cost: Floats  # (n, n): what the second of two venues loses, anywhere in a plan, by being like the first
    shares_label: Mask  # (n, n)
    most_alike: float  # A plan has at most so many stops that share a label.
    travel_minutes: Floats  # (n + 1, n + 1)
    stay_minutes: Floats
    budget_minutes: float
    is_open: Callable[[np.ndarray, Floats, Floats], Mask]  # Are these candidates open from then to then?
    fills_time: bool  # The plan may end at any stop, and is worth more the more of the budget it uses.


class Plans(NamedTuple):
    """Holds partial plans of equal length."""

    stops: np.ndarray  # (plans, length)
    gain: Floats
    minutes: Floats  # when each leaves its last stop


class Solution(NamedTuple):
    """Holds the best plan found."""

    stops: list[int]  # empty if there is no plan
    worth: float


def solve(problem: RouteProblem, steps_at_once: int = STEPS_AT_ONCE) -> Solution:
    """Returns the best plan found. Where the most promising plans all run out of time, it tries the quickest ones."""
    width = steps_at_once // len(problem.stay_minutes)
    solution = _search(problem, width, quickest=False)
    return solution if solution.stops else _search(problem, 4 * width, quickest=True)


def _search(problem: RouteProblem, width: int, quickest: bool) -> Solution:
    gain_ahead, minutes_ahead = _outlook(problem)
    plans = Plans(np.empty((1, 0), np.int64), np.zeros(1), np.zeros(1))
    best: list[int] = []
    best_log_worth = -np.inf
    for stop in range(len(problem.allowed)):
        before, venue, gain, minutes = _steps(problem, plans, stop, minutes_ahead[stop])
        if not len(venue):
            break
        if problem.fills_time or stop == len(problem.allowed) - 1:
            log_worth = _log_worth(problem, stop + 1, venue, gain, minutes)
            top = log_worth.argmax()
            if log_worth[top] > best_log_worth:
                best, best_log_worth = [*plans.stops[before[top]].tolist(), int(venue[top])], log_worth[top]
        promise = -(minutes + minutes_ahead[stop, venue]) if quickest else gain + gain_ahead[stop, venue]
        likeliest = _top(promise, 3 * width)
        stops = np.column_stack([plans.stops[before[likeliest]], venue[likeliest]])
        kept = _distinct_first(stops, minutes[likeliest])[:width]
        plans = Plans(stops[kept], gain[likeliest[kept]], minutes[likeliest[kept]])
    return Solution(best, float(np.exp(best_log_worth)))


def _outlook(problem: RouteProblem) -> tuple[Floats, Floats]:
    """Returns bounds on the gain and the minutes that are still to come, by stop and candidate."""
    stops, count = problem.allowed.shape
    gain = np.tile(problem.leg_gain[:count, count], (stops, 1))
    minutes = np.tile(problem.travel_minutes[:count, count], (stops, 1))
    if problem.fills_time:
        return gain, minutes
    step_gain = problem.leg_gain[:count, :count] + problem.stop_gain.max(axis=0) - problem.repeat_cost
    step_minutes = problem.travel_minutes[:count, :count] + problem.stay_minutes
    for stop in range(stops - 1, 0, -1):
        possible = problem.leg_allowed[stop, :count] & problem.allowed[stop] & ~np.eye(count, dtype=bool)
        gain[stop - 1] = np.where(possible, step_gain + gain[stop], -np.inf).max(axis=1)
        minutes[stop - 1] = np.where(possible, step_minutes + minutes[stop], np.inf).min(axis=1)
    return gain, minutes


def _steps(problem: RouteProblem, plans: Plans, stop: int, minutes_ahead: Floats) -> tuple[np.ndarray, ...]:
    """Returns every way to extend the plans that breaks no rule: the plan, the venue, the gain and when it is left."""
    count = problem.allowed.shape[1]
    last = plans.stops[:, -1] if stop else np.array([count])
    arrive = plans.minutes[:, None] + problem.travel_minutes[last, :count]
    leave = arrive + problem.stay_minutes
    finish = leave + minutes_ahead
    possible = problem.allowed[stop] & problem.leg_allowed[stop, last]
    possible &= np.isfinite(finish) & (finish <= problem.budget_minutes)
    if stop >= problem.most_alike:
        possible &= problem.shares_label[plans.stops].sum(axis=1) < problem.most_alike
    np.put_along_axis(possible, plans.stops, False, axis=1)
    before, venue = np.nonzero(possible)
    is_open = problem.is_open(venue, arrive[before, venue], leave[before, venue])
    before, venue = before[is_open], venue[is_open]

    quarter = np.minimum(arrive[before, venue] // QUARTER_MINUTES, len(problem.stop_gain) - 1).astype(np.int64)
    gain = plans.gain[:, None] + problem.leg_gain[last, :count] - problem.repeat_cost[plans.stops].sum(axis=1)
    if stop:
        earlier = plans.stops[:, :-1] if stop > 1 else np.full((len(last), 1), count)
        gain -= _doubling_back(problem.back_cost, earlier, last)
    return before, venue, gain[before, venue] + problem.stop_gain[quarter, venue], leave[before, venue]


def _doubling_back(cost: Floats, earlier: np.ndarray, last: np.ndarray) -> Floats:
    """Returns how far each step goes back to an earlier stop: how much the ways out and back exceed that across."""
    out, back, across = cost[earlier, last[:, None]][:, :, None], cost[last][:, None, :], cost[earlier]
    return (np.minimum(out, back) - across).max(axis=1, initial=0)


def _top(values: Floats, most: int) -> np.ndarray:
    """Returns the positions of the greatest values, greatest first. Ties go to the earlier position."""
    least = np.partition(values, -most)[-most] if len(values) > most else -np.inf
    chosen = np.flatnonzero(values >= least)
    return chosen[np.argsort(-values[chosen], kind="stable")[:most]]


def _distinct_first(stops: np.ndarray, minutes: Floats) -> np.ndarray:
    """Returns the plans in order, but with those last that repeat a better one's stops, last stop and rough time."""
    keys = np.stack([(1 << stops).sum(axis=1), stops[:, -1], (minutes // 10).astype(np.int64)])
    order = np.lexsort(keys)
    is_first = np.append(True, np.diff(keys[:, order]).any(axis=0))
    return order[np.lexsort((order, ~is_first))]


def _log_worth(problem: RouteProblem, length: int, last: np.ndarray, gain: Floats, minutes: Floats) -> Floats:
    log_worth = (gain + problem.leg_gain[last, -1]) / length
    if problem.fills_time:
        log_worth += FILL_POWER * np.log((minutes + problem.travel_minutes[last, -1]) / problem.budget_minutes)
    return log_worth
