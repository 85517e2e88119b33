"""When a venue and its category are busy, by the venue's own local time."""

import math
from typing import Any

from placewalk.arrays import Scores
from placewalk.kernels.compiling import f32, kernel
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

# A row holds the votes in each hour of working days, in each hour of weekends, on each weekday, and in all.
_WEEKEND, _WEEKDAYS, _TOTAL, COLUMNS = 24, 48, 55, 56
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
    if not venue.sensitive:
        _add(stats.category_hours[venue.category], checkin, vote)


@kernel(allocates=False)
def _add(hours: Scores, checkin: Any, vote: float) -> None:
    hours[_WEEKEND * (checkin.weekday >= 5) + checkin.quarter // 4] += vote
    hours[_WEEKDAYS + checkin.weekday] += vote
    hours[_TOTAL] += vote


@kernel(allocates=False)
def _around(hours: Scores, first: int, quarter: int) -> float:
    """Returns the votes in an hour's worth of time around a quarter, smoothed over three hours."""
    hour, late = quarter // 4 % 24, f32(quarter % 4 - 1.5) / f32(8)
    before, after = hours[first + (hour - 1 if hour else 23)], hours[first + (hour + 1 if hour < 23 else 0)]
    return f32(0.5) * hours[first + hour] + (f32(0.25) - late) * before + (f32(0.25) + late) * after


@kernel(allocates=False)
def _lifts(hours: Scores, quarter: int, weekday: int, prior: tuple) -> tuple[float, float, float, float]:
    """Returns how much busier than its average a row is before, at and after a quarter, and at it on such days."""
    earlier, later, total = quarter + 90, quarter + 8, hours[_TOTAL] + _PRIOR_VOTES
    on_working_days, on_weekends = _around(hours, 0, quarter), _around(hours, _WEEKEND, quarter)
    on_such_days = f32(3.5) * on_weekends if weekday >= 5 else f32(1.4) * on_working_days
    day = f32(24)
    return (
        (day * (_around(hours, 0, earlier) + _around(hours, _WEEKEND, earlier)) + _PRIOR_VOTES * prior[0]) / total,
        (day * (on_working_days + on_weekends) + _PRIOR_VOTES * prior[1]) / total,
        (day * (_around(hours, 0, later) + _around(hours, _WEEKEND, later)) + _PRIOR_VOTES * prior[2]) / total,
        (day * on_such_days + _PRIOR_VOTES * prior[3]) / total,
    )


@kernel(allocates=False)
def compute(stats: Stats, query: QueryView, shortlist: Shortlist) -> None:
    """Fills in how busy each shortlisted venue is around the arrival."""
    if query.arrival_quarter == NO_QUARTER:
        return
    arrival = query.time + USUAL_LEAD_S if math.isnan(query.arrive) else query.arrive
    zone, quarter, weekday = query.zone, query.arrival_quarter, query.weekday
    for row, index in enumerate(shortlist.venues):
        venue, hours, signals = stats.venues[index], stats.venue_hours[index], shortlist.signals[row]
        if venue.zone != zone:
            zone = venue.zone
            quarter, weekday = local_time(stats.zones, zone, arrival)
        usual = _lifts(stats.category_hours[venue.category], quarter, weekday, (f32(1), f32(1), f32(1), f32(1)))
        earlier, then, later, on_such_days = _lifts(hours, quarter, weekday, usual)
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
            facts[Reason.BUSY_NOW.value] = min(int(hours[hour] + hours[_WEEKEND + hour]), stats.crowd[index].people)
        if venue.kind and _is_peak(stats.category_hours[venue.category], hour):
            facts[Reason.KIND_FOR_HOUR.value] = (hour + DAY_BEGINS_H) % 24 + 1


@kernel(allocates=False)
def _is_peak(hours: Scores, hour: int) -> bool:
    return 24 * (hours[hour] + hours[_WEEKEND + hour]) > 1.5 * hours[_TOTAL]
