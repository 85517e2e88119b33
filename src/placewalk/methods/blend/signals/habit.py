"""The user's own visits to a venue: how many, how lately, at which hours, and from where."""

import math
from typing import Any

import numpy as np

from placewalk.data.standing import DAY_S
from placewalk.kernels.compiling import f32, kernel
from placewalk.methods.blend.signals.query import (
    SAME_HOUR,
    SAME_MINUTES,
    SAME_PART_OF_DAY,
    SESSION_DAYS,
    QueryView,
    Shortlist,
    Workspace,
    age_of,
    fading,
    ln,
    quarters_apart,
)
from placewalk.methods.blend.stats import Stats
from placewalk.methods.reasons import Reason

SIGNALS = {
    **dict.fromkeys(("own_visits", "own_2d", "own_10d", "own_60d"), Reason.OWN_VISITS),
    **dict.fromkeys(("own_at_minute", "own_at_hour", "own_at_hour_lately", "own_on_such_days"), Reason.OWN_VISITS),
    **dict.fromkeys(("own_on_weekday", "own_part_of_day"), Reason.OWN_VISITS),
    **dict.fromkeys(("from_origin", "from_origin_lately", "from_origin_at_hour", "from_both"), Reason.OWN_ROUTE),
    **dict.fromkeys(("own_recency", "own_rank", "own_span", "own_today", "own_yesterday", "own_last_week")),
    **dict.fromkeys(("to_origin", "with_origin", "from_near", "from_hour", "after_such_gap")),
    **dict.fromkeys(("is_origin", "is_previous")),
}
CONTEXT = (
    *("own_checkins", "own_venues", "own_lately", "return_rate", "move_return_rate", "own_hop", "quick_rate"),
    *("stay_rate", "since_last", "checkins_today", "origin_own_visits", "since_previous", "origin_departures"),
)


@kernel(allocates=False)
def compute(stats: Stats, query: QueryView, workspace: Workspace, shortlist: Shortlist, context: Any) -> None:
    """Fills in what the user's own check-ins say of each shortlisted venue, and of the user."""
    for visit in query.visits:
        row = _row_of(workspace, visit.venue)
        if row >= 0:
            signals = shortlist.signals[row]
            signals.own_visits = shortlist.facts[row, Reason.OWN_VISITS.value] = visit.count
            signals.own_recency = 1000 / (1 + query.now - visit.last)
            signals.is_origin, signals.is_previous = visit.venue == query.origin, visit.venue == query.previous
        if visit.venue == query.origin:
            context.origin_own_visits = visit.count
        if not stats.sensitive[visit.venue]:
            context.own_checkins += f32(visit.count)
            context.own_venues += f32(1)
    _describe_user(query, context)

    checkins, time_at_origin = query.checkins, -np.inf
    for i, checkin in enumerate(checkins):
        row = _row_of(workspace, checkin.venue)
        if row >= 0 and not math.isnan(checkin.time):
            signals, age = shortlist.signals[row], age_of(query, checkin)
            signals.own_rank = 100 / (len(checkins) - i)
            signals.own_span = max(signals.own_span, age)
            signals.with_origin += abs(checkin.time - time_at_origin) < SESSION_DAYS * DAY_S
            _add_visit(query, checkin, age, signals)
            if i + 1 < len(checkins) and checkins[i + 1].venue == query.origin:
                signals.to_origin += checkins[i + 1].time - checkin.time < SESSION_DAYS * DAY_S
            if i > 0 and _add_step(query, workspace, i, age, signals):
                shortlist.facts[row, Reason.OWN_ROUTE.value] += 1
        if checkin.venue == query.origin:
            time_at_origin = checkin.time


@kernel(allocates=False)
def _row_of(workspace: Workspace, venue: int) -> int:
    """Returns the venue's place in the shortlist, or -1."""
    return workspace.row_plus_one[workspace.slot_plus_one[venue]] - 1


@kernel(allocates=False)
def _add_visit(query: QueryView, checkin: Any, age: float, signals: Any) -> None:
    apart, lately = quarters_apart(query.arrival_quarter, checkin.quarter), fading(age, 20)
    signals.own_2d += f32(5) * fading(age, 4)
    signals.own_10d += f32(3) * lately
    signals.own_60d += fading(age, 120)
    signals.own_today += age < SESSION_DAYS
    signals.own_at_minute += f32(5) * SAME_MINUTES[apart] * fading(age, 90)
    signals.own_at_hour += f32(2) * SAME_HOUR[apart]
    signals.own_at_hour_lately += f32(6) * SAME_HOUR[apart] * lately
    signals.own_part_of_day += SAME_PART_OF_DAY[apart]
    signals.own_on_such_days += f32(3) * SAME_HOUR[apart] * ((checkin.weekday >= 5) == (query.weekday >= 5))
    on_weekday = SAME_PART_OF_DAY[apart] * (checkin.weekday == query.weekday)
    signals.own_on_weekday += f32(3) * on_weekday
    signals.own_yesterday += f32(3) * SAME_PART_OF_DAY[apart] * (0.3 < age < 1.5)
    signals.own_last_week += f32(3) * on_weekday * (5 < age < 9)


@kernel(allocates=False)
def _add_step(query: QueryView, workspace: Workspace, i: int, age: float, signals: Any) -> bool:
    """Adds how like the query the way to check-in `i` was, and says whether it was a move from the origin."""
    checkin, before = query.checkins[i], query.checkins[i - 1]
    gap_s = checkin.time - before.time
    if not gap_s >= 0:
        return False
    if query.arrive >= query.time:
        similar_gap = fading(abs(ln(f32((gap_s + 200) / (query.arrive - query.time + 200)))), 1)
    else:
        similar_gap = fading(gap_s, DAY_S)
    slot = workspace.slot_plus_one[before.venue]
    nearness = fading(query.distance_m[slot - 1], 400) if slot and query.has_distance else f32(0)
    same_hour = SAME_HOUR[quarters_apart(query.quarter, before.quarter)]
    signals.from_near += f32(3) * nearness * similar_gap
    signals.from_hour += f32(3) * same_hour * (f32(0.2) + nearness)
    signals.after_such_gap += similar_gap
    if before.venue != query.origin:
        return False
    signals.from_origin += 2
    signals.from_origin_lately += f32(10) * fading(age, 30) * similar_gap
    signals.from_origin_at_hour += f32(4) * SAME_HOUR[quarters_apart(query.arrival_quarter, checkin.quarter)]
    signals.from_both += f32(2) * (i > 1 and query.checkins[i - 2].venue == query.previous)
    return checkin.hop_m >= 0


@kernel(allocates=False)
def _describe_user(query: QueryView, context: Any) -> None:
    checkins = query.checkins[-128:]
    lately = returns = moves = move_returns = log_hops = quick = stays = f32(0)
    for i, checkin in enumerate(checkins):
        age, is_move = age_of(query, checkin), checkin.hop_m >= 0
        weight = fading(age, 120) + f32(0.01)
        lately += weight
        returns += weight * (checkin.earlier > 0 or checkin.count > 1)
        moves += is_move
        move_returns += is_move and checkin.earlier > 0
        log_hops += ln(checkin.hop_m + f32(50)) * is_move
        context.checkins_today += age < SESSION_DAYS
        if i > 0:
            quick += checkin.time - checkins[i - 1].time < 300
            stays += checkin.venue == checkins[i - 1].venue
            context.origin_departures += checkins[i - 1].venue == query.origin
    context.own_lately = lately
    context.return_rate = (returns + 0.3) / (lately - returns + 0.7)
    context.move_return_rate = (move_returns + 0.3) / (moves - move_returns + 0.7)
    context.own_hop = math.exp((log_hops + 12) / (moves + 2)) / 100
    context.quick_rate, context.stay_rate = 20 * quick / (len(checkins) + 3), 20 * stays / (len(checkins) + 3)
    context.since_last = 100 * min(age_of(query, checkins[-1]), 100.0) if len(checkins) else 10_000
    context.since_previous = 100 * query.previous_age
