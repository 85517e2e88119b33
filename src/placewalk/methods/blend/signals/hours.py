"""When a venue and its category are busy, by the venue's own local time."""

import math
from typing import Any, NamedTuple

from placewalk.arrays import Scores
from placewalk.kernels.compiling import f32, kernel, unsigned
from placewalk.kernels.prefetch import prefetch_item
from placewalk.methods.blend.clock import DAY_BEGINS_H, NO_QUARTER, local_time
from placewalk.methods.blend.signals.crowd import credibility
from placewalk.methods.blend.signals.query import QueryView, Shortlist
from placewalk.methods.blend.stats import Stats
from placewalk.methods.reasons import Reason

SIGNALS = {
    "busy_earlier": None,
    "busy": Reason.BUSY_NOW,
    "busy_later": None,
    "busy_on_such_days": Reason.BUSY_NOW,
    "busy_on_weekday": None,
    "votes_at_hour": None,
    "category_busy": Reason.KIND_FOR_HOUR,
    "category_busy_later": None,
    "category_busy_on_such_days": Reason.KIND_FOR_HOUR,
}
CONTEXT = ()

# A row holds the votes in each hour (on working days, then on weekends), on each weekday, and in all.
_WEEKDAYS, _TOTAL, COLUMNS = 48, 55, 56
USUAL_LEAD_S = 3600.0  # Without `arrive`, the person is expected this long after they ask.
KIND_VOTES = 40  # A category starts with so many votes at the usual hours of its kind.
_PRIOR_VOTES = f32(4)


@kernel(allocates=False)
def update(stats: Stats, checkin: Any, weight: float) -> None:
    """Adds a check-in with this weight to the hours of its venue and of its category."""
    if checkin.quarter == NO_QUARTER:
        return
    venue, vote = stats.venues[checkin.venue], weight * checkin.vote
    _add(stats.venue_hours[checkin.venue], checkin, vote)
    if not stats.sensitive[checkin.venue]:
        _add(stats.category_hours[venue.category], checkin, vote)


@kernel(allocates=False)
def _add(hours: Scores, checkin: Any, vote: float) -> None:
    hours[2 * (checkin.quarter // 4) + (checkin.weekday >= 5)] += vote
    hours[_WEEKDAYS + checkin.weekday] += vote
    hours[_TOTAL] += vote


class _Window(NamedTuple):
    """An hour's worth of time around a quarter, smoothed over three hours: their columns, and two of their weights."""

    before: int
    middle: int
    after: int
    before_weight: float
    after_weight: float


@kernel(allocates=False)
def _windows(quarter: int) -> tuple[_Window, _Window, _Window]:
    """Returns the windows an hour and a half before a quarter, at it, and two hours after it."""
    return _window(quarter + 90), _window(quarter), _window(quarter + 8)


@kernel(allocates=False)
def _window(quarter: int) -> _Window:
    hour, late = quarter // 4 % 24, f32(quarter % 4 - 1.5) / f32(8)
    columns = unsigned(2 * ((hour + 23) % 24)), unsigned(2 * hour), unsigned(2 * ((hour + 1) % 24))
    return _Window(columns[0], columns[1], columns[2], f32(0.25) - late, f32(0.25) + late)


@kernel(allocates=False)
def _votes_in(hours: Scores, window: _Window, is_weekend: bool) -> float:
    side = unsigned(is_weekend)
    before, middle, after = hours[window.before + side], hours[window.middle + side], hours[window.after + side]
    return f32(0.5) * middle + window.before_weight * before + window.after_weight * after


@kernel(allocates=False)
def _lifts(hours: Scores, windows: tuple, weekday: int, prior: tuple) -> tuple[float, float, float, float]:
    """Returns how much busier than its average a row is in each window, and in the middle one on such days."""
    (earlier, then, later), total = windows, hours[_TOTAL] + _PRIOR_VOTES
    on_working_days, on_weekends = _votes_in(hours, then, False), _votes_in(hours, then, True)
    on_such_days = f32(3.5) * on_weekends if weekday >= 5 else f32(1.4) * on_working_days
    day = f32(24)
    return (
        (day * (_votes_in(hours, earlier, False) + _votes_in(hours, earlier, True)) + _PRIOR_VOTES * prior[0]) / total,
        (day * (on_working_days + on_weekends) + _PRIOR_VOTES * prior[1]) / total,
        (day * (_votes_in(hours, later, False) + _votes_in(hours, later, True)) + _PRIOR_VOTES * prior[2]) / total,
        (day * on_such_days + _PRIOR_VOTES * prior[3]) / total,
    )


@kernel(allocates=False)
def prefetch(stats: Stats, query: QueryView, venue: int) -> None:
    """Starts to bring what `compute` will read of a venue into the processor's cache."""
    hour = query.arrival_quarter // 4
    for column in (2 * max(hour - 2, 0), 2 * hour + 7, _TOTAL):
        prefetch_item(stats.venue_hours, venue * COLUMNS + column)


@kernel(allocates=False)
def compute(stats: Stats, query: QueryView, shortlist: Shortlist) -> None:
    """Fills in how busy each shortlisted venue is around the arrival."""
    if query.arrival_quarter == NO_QUARTER:
        return
    arrival = query.time + USUAL_LEAD_S if math.isnan(query.arrive) else query.arrive
    zone, quarter, weekday = query.zone, query.arrival_quarter, query.weekday
    windows = _windows(quarter)
    for row in range(len(shortlist.venues)):
        index = shortlist.venues[row]
        venue, hours, signals = stats.venues[index], stats.venue_hours[index], shortlist.signals[row]
        if venue.zone != zone:
            zone = venue.zone
            quarter, weekday = local_time(stats.zones, zone, arrival)
            windows = _windows(quarter)
        usual = _lifts(stats.category_hours[venue.category], windows, weekday, (f32(1), f32(1), f32(1), f32(1)))
        earlier, then, later, on_such_days = _lifts(hours, windows, weekday, usual)
        signals.busy_earlier, signals.busy, signals.busy_later = 3 * earlier, 3 * then, 3 * later
        signals.busy_on_such_days = 3 * on_such_days
        signals.busy_on_weekday = 14 * (hours[_WEEKDAYS + weekday] + f32(1)) / (hours[_TOTAL] + f32(7))
        signals.votes_at_hour = then * credibility(stats.crowd[index]) * hours[_TOTAL] / 8
        signals.category_busy, signals.category_busy_later = 3 * usual[1], 3 * usual[2]
        signals.category_busy_on_such_days = 3 * usual[3]

        # The reason speaks of the hour at which the person is there, or else of the one at which they ask.
        hour, facts = (query.quarter if math.isnan(query.arrive) else quarter) // 4, shortlist.facts[row]
        if zone != query.zone:
            continue
        if stats.crowd[index].people >= 3 and _is_peak(hours, hour):
            facts[Reason.BUSY_NOW.value] = min(int(hours[2 * hour] + hours[2 * hour + 1]), stats.crowd[index].people)
        if venue.kind and _is_peak(stats.category_hours[venue.category], hour):
            facts[Reason.KIND_FOR_HOUR.value] = (hour + DAY_BEGINS_H) % 24 + 1


@kernel(allocates=False)
def _is_peak(hours: Scores, hour: int) -> bool:
    return 24 * (hours[2 * hour] + hours[2 * hour + 1]) > 1.5 * hours[_TOTAL]
