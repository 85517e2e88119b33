"""From a request to an itinerary: choose candidates, set the problem, solve it, and word the result."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Mask
from placewalk.data.categories import KINDS, family_of, kind_of
from placewalk.data.hours import OPEN, SHUT
from placewalk.discovery.itineraries import worth
from placewalk.discovery.itineraries.outing import Outing, Spot, VenueTest
from placewalk.discovery.itineraries.search import MOST_CANDIDATES, RouteProblem, solve
from placewalk.discovery.itineraries.shape import Shape
from placewalk.discovery.itineraries.stays import DETOUR, WALK_M_A_MINUTE, learned_stays
from placewalk.discovery.itineraries.trip import Itinerary, Stop
from placewalk.discovery.lookup import given_options, visible_venue
from placewalk.discovery.parts import ITINERARY_PARTS, MOST_STOPS
from placewalk.errors import InputError
from placewalk.geo import distance_m
from placewalk.query.inputs import position_of, seconds_of
from placewalk.query.options import options_of
from placewalk.ranking.parts.categories import specific_labels
from placewalk.ranking.parts.opening import local_time
from placewalk.ranking.plan import Plan, Planner
from placewalk.ranking.resolve import one_query

TravelTimes = Callable[[list[tuple[float, float]]], Any]
_MINUTES_A_STOP = 60  # This is only a first guess, for choosing candidates.
_YEAR_3000_S = 32_503_680_000
_NO_WAY_MINUTES = 1e6
_EVERYDAY_FAMILIES = frozenset({"food", "nightlife", "work", "home"})


class Setting(NamedTuple):
    """Holds a problem together with the venues and the distances that its indices stand for."""

    problem: RouteProblem
    venues: Indices
    leg_m: Floats


def outing_of(
    planner: Planner, user_id: str | None, near: Any, at: Any, end: Any, time: Any, options: dict[str, Any]
) -> Outing:
    """Returns the checked request. A stranger's private venue is an unknown one, as a start and as an end."""
    model, given = planner.model, given_options("an itinerary", options, ITINERARY_PARTS)
    if near is None and at is None:
        raise InputError("An itinerary needs a start. Give a position as near, or a venue as at.")
    defaults = {"destinations_only": not _are_sights(model.live.catalogue.categories)} | model.defaults
    # A search ignores opening hours by default, but a plan must not.
    checked = options_of(defaults, {"open": model.defaults.get("open", "likely")} | given)
    row = one_query(Plan(planner, checked), user_id, near, at, None, None).rows[0]
    start = Spot(int(row["at"]), float(row["lat"]), float(row["lon"]))
    time_s = np.nan if time is None else np.ceil(seconds_of(time, model.dataset.timezone))
    if time is not None and not 0 <= time_s < _YEAR_3000_S:
        raise InputError(f"An itinerary cannot start at {time!r:.80}. Give a time between 1970 and 3000.")
    outing = Outing(planner, checked, user_id, start, None, time_s)
    if isinstance(end, str | int | np.integer):
        return outing._replace(end=outing.spot(visible_venue(model, end, user_id)))
    return outing if end is None else outing._replace(end=Spot(-1, *position_of(end)))


def _are_sights(categories: list[str]) -> bool:
    """Returns whether a venue table is a list of sights, in which even a station or a college is there to be seen."""
    return bool(categories) and _EVERYDAY_FAMILIES.isdisjoint(map(family_of, map(kind_of, categories)))


def plan_itinerary(outing: Outing, shape: Shape, travel_times: TravelTimes | None) -> Itinerary:
    """Returns the best itinerary found, or raises an InputError that names what stands in its way."""
    for _ in range(3):
        setting = setting_of(outing, shape, travel_times)
        solution = solve(setting.problem)
        if not solution.stops:
            raise InputError(f"There is no such itinerary: {_what_binds(setting.problem, shape)}")
        if trip := _worded(outing, setting, solution.stops):
            return trip
    raise InputError("The venues kept closing or changing while the itinerary was planned. Ask again.")


def setting_of(outing: Outing, shape: Shape, travel_times: TravelTimes | None = None) -> Setting:
    """Returns the problem whose solution is the itinerary."""
    minutes = shape.minutes or np.inf
    usual_slots = shape.slots or (None,) * int(np.clip(round(minutes / _MINUTES_A_STOP), 1, MOST_STOPS))
    last_arrival = min((len(usual_slots) - 0.5) * _MINUTES_A_STOP, 0.85 * minutes)
    hour_marks = np.linspace(0, last_arrival, 3 if last_arrival <= 180 else 5)
    tests = {wanted: outing.test_for(wanted) for wanted in dict.fromkeys(usual_slots) if wanted}
    venues = _candidates(outing, usual_slots, tests, hour_marks)
    suits = {wanted: test(venues) for wanted, test in tests.items()} | {None: np.ones(len(venues), bool)}
    _check_enough(usual_slots if shape.slots else (None,), suits)

    slots = shape.slots or (None,) * min(MOST_STOPS, len(venues))
    leg_m, travel_minutes = _legs(outing, venues, travel_times)
    gains = worth.gains(outing, venues, leg_m, np.array([suits[wanted] for wanted in usual_slots]), hour_marks)
    kinds, is_meal = outing.kinds(venues), outing.is_meal(venues)
    stays = outing.planner.model.state.derived(learned_stays)
    problem = RouteProblem(
        allowed=np.array([suits[wanted] for wanted in slots]),
        stop_gain=gains.stop,
        leg_gain=gains.leg,
        back_cost=gains.back_cost,
        leg_allowed=_legs_allowed(outing, slots, is_meal),
        repeat_cost=worth.repeat_costs(kinds, is_meal),
        shares_label=_shared_labels(outing, venues),
        most_alike=outing.options.max_per_category or np.inf,
        travel_minutes=travel_minutes,
        stay_minutes=stays.minutes(venues.tolist(), [KINDS[kind] if kind >= 0 else None for kind in kinds]),
        budget_minutes=minutes,
        is_open=_opening_test(outing, venues),
        fills_time=shape.slots is None,
    )
    return Setting(problem, venues, leg_m)


def _candidates(outing: Outing, slots: tuple, tests: dict[str, VenueTest], hour_marks: Floats) -> Indices:
    # At mealtimes the best places may all be meals, and a free stop needs something else to offer.
    for_free_stops: list[VenueTest | None] = [None, lambda venues: ~outing.is_meal(venues)] if None in slots else []
    return outing.candidates([*tests.values(), *for_free_stops], hour_marks, min(30 + 3 * len(slots), MOST_CANDIDATES))


def _check_enough(slots: tuple, suits: dict[str | None, Mask]) -> None:
    cure = "near the way and open then. Try a larger radius, another time or fewer filters."
    for wanted in sorted(set(slots) - {None}):
        if (found := suits[wanted].sum()) < slots.count(wanted):
            raise InputError(f"There is no such itinerary: only {found} places of the kind {wanted!r:.80} are {cure}")
    if len(suits[None]) < len(slots):
        raise InputError(f"There is no such itinerary: only {len(suits[None])} places pass the filters and are {cure}")


def _legs(outing: Outing, venues: Indices, travel_times: TravelTimes | None) -> tuple[Floats, Floats]:
    """Returns the metres and the whole minutes from each candidate and the start to each candidate and the end."""
    count, spots = len(venues), [*map(outing.spot, venues.tolist()), outing.start, outing.end or outing.start]
    _, lat, lon = np.array(spots).T
    metres = DETOUR * distance_m(lat[:, None], lon[:, None], lat, lon)
    minutes = _asked_of(travel_times, spots) if travel_times else metres / WALK_M_A_MINUTE
    legs = np.ix_(range(count + 1), [*range(count), count + 1])
    metres, minutes = metres[legs], np.ceil(minutes[legs])
    if outing.end is None:
        metres[:, count] = minutes[:, count] = 0
    return metres, minutes


def _asked_of(travel_times: TravelTimes, spots: list[Spot]) -> Floats:
    given = travel_times([(spot.lat, spot.lon) for spot in spots]) if callable(travel_times) else None
    try:
        minutes = np.array(given, np.float64)
    except (TypeError, ValueError):
        minutes = np.empty(0)
    if minutes.shape != (len(spots), len(spots)) or not (minutes >= 0).all():
        raise InputError(
            f"travel_times must be a function that gives {len(spots)} rows of {len(spots)} minutes for as many"
            " positions, none negative or missing. Use infinity where there is no way."
        )
    return np.where(minutes < _NO_WAY_MINUTES, minutes, np.inf)


def _legs_allowed(outing: Outing, slots: tuple, is_meal: Mask) -> Mask:
    """Keeps a meal from following a meal, unless both were asked for or the filters leave nothing else."""
    starts_at_meal = outing.start.venue >= 0 and outing.is_meal(np.array([outing.start.venue]))[0]
    two_meals = np.outer(np.append(is_meal, starts_at_meal), is_meal) & ~is_meal.all()
    asked = [bool(before and wanted) for before, wanted in pairwise((True, *slots))]
    return ~two_meals | np.array(asked)[:, None, None]


def _shared_labels(outing: Outing, venues: Indices) -> Mask:
    if not outing.options.max_per_category:
        return np.zeros((len(venues), len(venues)), bool)
    listing = outing.planner.model.live.catalogue.listing
    labels = [set(specific_labels(listing(venue)[2] or "")) for venue in venues.tolist()]
    return np.array([[not one.isdisjoint(other) for other in labels] for one in labels])


def _opening_test(outing: Outing, venues: Indices) -> Callable[[np.ndarray, Floats, Floats], Mask]:
    timetable, rule = outing.planner.model.live.catalogue.timetable, outing.options.open

    def is_open(which: np.ndarray, arrive: Floats, leave: Floats) -> Mask:
        if rule == "any" or np.isnan(outing.time_s):
            return np.ones(len(which), bool)
        state, until = timetable.at(venues[which], outing.time_s + 60 * arrive)
        return (state == OPEN if rule == "known" else state != SHUT) & (until >= outing.time_s + 60 * leave)

    return is_open


def _what_binds(problem: RouteProblem, shape: Shape) -> str:
    """Returns the rule without which there would be a plan, dropping one more of them at each try."""
    no_hours = {"is_open": lambda which, arrive, leave: np.ones(len(which), bool)}
    no_budget = {"budget_minutes": np.inf, "fills_time": False, "allowed": problem.allowed[: len(shape.slots or [0])]}
    for change, cause in (
        (no_budget, f"the stays and walks do not fit in minutes={shape.minutes or 0:g}. Allow more, or fewer stops."),
        (no_hours, "the opening hours leave too few places open for a whole stay. Try another time, or fewer stops."),
        ({"most_alike": np.inf}, "max_per_category leaves too few places. Raise it, or ask for fewer stops."),
        ({"leg_allowed": np.ones_like(problem.leg_allowed)}, "a meal would follow a meal. Ask for that with kinds."),
        ({"travel_minutes": np.zeros_like(problem.travel_minutes)}, "travel_times gives no way between the stops."),
    ):
        problem = problem._replace(**change)
        if solve(problem).stops:
            return cause
    return "too few distinct places are of those kinds. Try a larger radius, or other kinds."


def _worded(outing: Outing, setting: Setting, chosen: list[int]) -> Itinerary | None:
    """Returns the itinerary with times and reasons, or None if one of its venues has closed meanwhile."""
    problem, catalogue = setting.problem, outing.planner.model.live.catalogue
    venues, ends = setting.venues[chosen], len(setting.venues)
    legs = ([ends, *chosen], [*chosen, ends])
    walk_m, walk_minutes, stay = setting.leg_m[legs].round(), problem.travel_minutes[legs], problem.stay_minutes[chosen]
    leave = np.cumsum(walk_minutes[:-1] + stay)
    spots = [outing.start, *map(outing.spot, venues.tolist())]
    lists = outing.places(venues, spots[:-1], leave - stay)

    trip = Itinerary()
    for i, venue in enumerate(venues.tolist()):
        place = next((place for place in lists[i] if place.venue == catalogue.listing(venue)[0]), None)
        if place is None:
            return None
        times_s = outing.time_s + 60 * (leave[i] - stay[i]), outing.time_s + 60 * leave[i]
        times = [None if np.isnan(time_s) else local_time(catalogue, venue, float(time_s)) for time_s in times_s]
        own: dict[str, Any] = dict(zip(("arrive", "leave"), times, strict=True))
        own |= {"stay_minutes": stay.item(i), "walk_m": walk_m.item(i), "walk_minutes": walk_minutes.item(i)}
        trip.append(Stop(**{field: own[field] if field in own else getattr(place, field) for field in Stop._fields}))
    trip.minutes, trip.walk_m = float(leave[-1] + walk_minutes[-1]), float(walk_m.sum())
    trip.route = [(spot.lat, spot.lon) for spot in (*spots, outing.end) if spot]
    trip.unknown_user = lists[0].unknown_user
    return trip
