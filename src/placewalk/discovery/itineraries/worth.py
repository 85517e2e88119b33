"""What stops and legs are worth, from the model's scores.

The scores from each candidate to the others make a Markov chain of where the person would go next. A stop is worth
its chance of lying on that chain's way from the start to the end, adjusted for the hour.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Mask
from placewalk.data.categories import FAMILY_INDICES, TRAITS
from placewalk.data.zones import ZoneOffsets, utc_offset_s, zone_name
from placewalk.discovery.itineraries.outing import Outing, Spot
from placewalk.discovery.itineraries.search import QUARTER_MINUTES


class PlanWeights(NamedTuple):
    """Holds how much each consideration counts, beside the logarithm of a stop's own chance."""

    next_stop: float = 0.3  # of the log of the chance that one stop follows another
    walk: float = 0.3  # lost by a walk of the usual length; a walk four times as long loses eight times as much
    doubling_back: float = 0.5  # lost for each usual length that is walked back
    odd_hour: float = 1.5  # lost by a stop outside the usual hours of its kind
    mealtime: float = 0.7  # gained by a meal within its usual hours
    same_family: float = 0.35  # lost by a stop for each earlier one of its family
    same_kind: float = 0.5  # lost besides, for each earlier one of its kind
    second_meal: float = 1.5  # lost by a meal for each earlier one


WEIGHTS = PlanWeights()
_NEARBY_M = 500.0
_TRUST_IN_CHANCES = 0.6
_LEAST_CHANCE = 1e-6


class Gains(NamedTuple):
    """Holds the gains of a `RouteProblem`, as natural logarithms."""

    stop: Floats  # (quarters of an hour, candidates)
    leg: Floats  # (candidates and the start, candidates and the end)
    back_cost: Floats  # (candidates and the start, candidates)


def gains(outing: Outing, venues: Indices, leg_m: Floats, allowed: Mask, hour_marks: Floats) -> Gains:
    """Returns the gains of the candidates, for a plan whose stops are `allowed` to be these."""
    count, start, end = len(venues), outing.start, outing.end
    targets = np.append(venues, end.venue) if end and end.venue >= 0 else venues
    middle = len(hour_marks) // 2
    marks = hour_marks if np.isfinite(outing.time_s) else hour_marks[:0]
    spots = [*map(outing.spot, venues.tolist()), start, *[Spot(-1, start.lat, start.lon)] * len(marks)]
    scores, ranks = outing.scores(targets, spots, [*[hour_marks[middle]] * (count + 1), *marks])
    metres = leg_m[np.minimum(np.arange(len(spots)), count), : len(targets)]
    weights = _weights(scores, ranks, metres, outing.planner.model.method.scores_are_chances)
    totals = np.maximum(weights[:, :count].sum(axis=1, keepdims=True), 1e-300)
    chances = np.maximum(weights[:, :count] / totals, _LEAST_CHANCE)
    follows, by_hour = chances[: count + 1], chances[count + 1 :]

    to_end = np.ones(count + 1) if end is None else _nearness(leg_m[:, count])
    if len(targets) > count and np.isfinite(ranks[:count, count]).all():
        of_end = weights[: count + 1, count]
        to_end = np.maximum(of_end / (of_end + totals[: count + 1, 0]), _LEAST_CHANCE)
    on_the_way = _chances_on_the_way(follows, to_end[:count], allowed)
    timely = by_hour / by_hour[middle] if len(marks) else np.ones((len(hour_marks), count))

    usual_hop_m = max(on_the_way @ (follows * leg_m[:, :count]).sum(axis=1)[:count] / on_the_way.sum(), _NEARBY_M)
    hops = leg_m / usual_hop_m
    leg = WEIGHTS.next_stop * np.log(np.column_stack([follows, to_end])) - WEIGHTS.walk * hops**1.5
    quarters = np.arange(0, 2 * hour_marks[-1] + 60, QUARTER_MINUTES)
    nearest_mark = np.abs(quarters[:, None] - hour_marks).argmin(axis=1)
    stop = np.log(on_the_way * timely)[nearest_mark] + _gains_by_clock(outing, venues, quarters)
    return Gains(stop, leg, WEIGHTS.doubling_back * hops[:, :count])


def _gains_by_clock(outing: Outing, venues: Indices, minutes: Floats) -> Floats:
    """Returns what each venue gains or loses by the usual hours of its kind, so many minutes after the start.

    This keeps a pub out of a morning where the method knows nothing of hours, or the city has no check-ins yet.
    """
    if np.isnan(outing.time_s):
        return np.zeros((len(minutes), len(venues)))
    ahead_s = utc_offset_s(ZoneOffsets.of([zone_name(outing.start.lat, outing.start.lon)]), 0, outing.time_s)
    half_hours = ((outing.time_s + ahead_s + 60 * minutes) // 1800 % 48).astype(int)
    is_odd = _odd_half_hours()[half_hours][:, outing.kinds(venues)]
    return np.where(is_odd, -WEIGHTS.odd_hour, WEIGHTS.mealtime * outing.is_meal(venues))


@cache
def _odd_half_hours() -> Mask:
    """Returns, by half hour of the day and by kind, whether it is unusual to arrive then. The last kind is unknown."""
    is_odd = np.zeros((48, len(TRAITS) + 1), bool)
    for kind, traits in enumerate(TRAITS.values()):
        is_odd[:, kind] = bool(traits.usual_hours)
        for first, last in traits.usual_hours:
            is_odd[np.arange(int(2 * first), int(2 * last)) % 48, kind] = False
    return is_odd


def _weights(scores: Floats, ranks: Floats, metres: Floats, are_chances: bool) -> Floats:
    """Returns positive weights in proportion to the chance of going next to each venue, and 0 where it is not listed.

    Most methods' scores only give an order, and ignore distance, so theirs fall with rank and with distance. Scores
    that are chances are mixed with those, since a plan looks further ahead than the one step that they foretell.
    """
    by_rank = _nearness(metres) / (ranks + 2)
    if not are_chances:
        return by_rank
    is_scored = scores > 0
    lowest = np.min(scores, axis=1, where=is_scored, initial=1.0, keepdims=True)
    return np.where(is_scored, scores, lowest) ** _TRUST_IN_CHANCES * by_rank ** (1 - _TRUST_IN_CHANCES)


def _nearness(metres: Floats) -> Floats:
    return (1 + metres / _NEARBY_M) ** -1.5


def _chances_on_the_way(follows: Floats, to_end: Floats, allowed: Mask) -> Floats:
    """Returns how often each candidate is a stop on the chain's way to the end, by the forward-backward algorithm."""
    steps, forward, backward = follows[:-1], [follows[-1] * allowed[0]], [to_end]
    for stop in range(1, len(allowed)):
        forward.append(_normalised(forward[-1] @ steps * allowed[stop]))
        backward.append(_normalised(steps @ (backward[-1] * allowed[-stop])))
    at_each_stop = _normalised(np.array(forward) * np.array(backward[::-1]))
    return np.maximum(at_each_stop.sum(axis=0), _LEAST_CHANCE)


def _normalised(weights: Floats) -> Floats:
    return weights / weights.sum(axis=-1, keepdims=True)


def repeat_costs(kinds: Indices, is_meal: Mask) -> Floats:
    """Returns what each candidate loses for each other one that came earlier in a plan."""
    same_kind, same_family = ((each[:, None] == each) & (each >= 0) for each in (kinds, FAMILY_INDICES[kinds]))
    return (
        WEIGHTS.same_kind * same_kind
        + WEIGHTS.same_family * same_family
        + WEIGHTS.second_meal * np.outer(is_meal, is_meal)
    )
