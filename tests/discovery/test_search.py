"""The beam search, against trying every plan."""

from itertools import permutations

import numpy as np
import pytest

import placewalk
from placewalk.datasets.simulated import CENTRE
from placewalk.discovery.itineraries.planning import outing_of, setting_of
from placewalk.discovery.itineraries.search import FILL_POWER, solve
from placewalk.discovery.itineraries.shape import Shape


def worth_of(problem, plan):
    """The definition, a stop at a time. It is 0 for a plan that breaks a rule."""
    ends = len(problem.stay_minutes)
    last, minutes, gain = ends, 0.0, 0.0
    for stop, venue in enumerate(plan):
        arrive = minutes + problem.travel_minutes[last, venue]
        minutes = arrive + problem.stay_minutes[venue]
        if not (problem.allowed[stop, venue] and problem.leg_allowed[stop, last, venue]):
            return 0.0
        if minutes > problem.budget_minutes or not problem.is_open(np.array([venue]), *np.array([[arrive], [minutes]])):
            return 0.0
        if stop:
            back, earlier = problem.back_cost, plan[: stop - 1] or [ends]
            gain -= max(0, *(min(back[one, last], back[last, venue]) - back[one, venue] for one in earlier))
        gain += (
            problem.stop_gain[min(int(arrive // 15), len(problem.stop_gain) - 1), venue] + problem.leg_gain[last, venue]
        )
        gain -= sum(problem.repeat_cost[earlier, venue] for earlier in plan[:stop])
        last = venue
    minutes += problem.travel_minutes[last, ends]
    if minutes > problem.budget_minutes:
        return 0.0
    used = (minutes / problem.budget_minutes) ** FILL_POWER if problem.fills_time else 1
    return np.exp((gain + problem.leg_gain[last, ends]) / len(plan)) * used


@pytest.fixture(scope="module")
def model(city):
    return placewalk.fit(city, lessons=0)


@pytest.mark.slow
def test_plans_are_worth_what_exhaustive_search_finds(model):
    rng, shares = np.random.default_rng(0), []
    ids = model.recommend(near=CENTRE, k=80, destinations_only=True).to_polars()["venue"].to_list()
    for case in range(30):
        end, *among = rng.choice(ids, 10, replace=False).tolist()
        time = f"2024-05-04T{rng.integers(9, 20):02}:00-04:00"
        shape = [Shape(stops=4), Shape(stops=4, minutes=260), Shape(minutes=130)][case % 3]
        outing = outing_of(model.planner, "u0001", CENTRE, None, end if case % 2 else None, time, {"among": among})
        try:
            problem = setting_of(outing, shape).problem
        except placewalk.InputError:
            continue
        lengths = range(1, 5) if problem.fills_time else [4]
        problem = problem._replace(allowed=problem.allowed[:4])
        plans = (plan for length in lengths for plan in permutations(range(len(problem.stay_minutes)), length))
        best, solution = max(worth_of(problem, plan) for plan in plans), solve(problem)
        assert bool(solution.stops) == (best > 0)
        if solution.stops:
            assert worth_of(problem, solution.stops) == pytest.approx(solution.worth)
            shares.append(solution.worth / best)
    assert len(shares) >= 20
    assert min(shares) >= 0.95
    assert np.mean(shares) >= 0.99


def test_the_beam_loses_little_with_the_usual_number_of_candidates(model):
    """With three stops, a beam as wide as all the pairs is exhaustive."""
    shares = []
    for hour in range(8, 22):
        outing = outing_of(model.planner, "u0002", CENTRE, None, None, f"2024-05-03T{hour:02}:00-04:00", {})
        problem = setting_of(outing, Shape(stops=3, minutes=200)).problem
        shares.append(solve(problem).worth / solve(problem, len(problem.stay_minutes) ** 3).worth)
    assert min(shares) >= 0.99
