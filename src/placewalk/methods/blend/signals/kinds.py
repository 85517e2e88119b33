"""The user's liking for a venue's category and for its broader kind, and which kind follows which."""

from typing import Any

from placewalk.data.standing import DAY_S
from placewalk.kernels.compiling import f32, kernel
from placewalk.methods.blend.signals.query import (
    SAME_HOUR,
    SESSION_DAYS,
    QueryView,
    Shortlist,
    Workspace,
    age_of,
    fading,
    quarters_apart,
)
from placewalk.methods.blend.stats import Stats, clear, record
from placewalk.methods.reasons import Reason

SIGNALS = {
    **dict.fromkeys(("category_liking", "kind_liking", "category_at_hour"), Reason.OWN_KIND),
    "category_venues": Reason.LIKE_OWN_VENUE,
    **dict.fromkeys(("category_lately", "category_today", "kind_today", "category_after_origin", "kind_after_origin")),
    **dict.fromkeys(("category_share", "category_return_rate", "same_category")),
}
CONTEXT = ()

TOTALS = record(visitors="f4", returners="f4")  # of a category or a kind
# What one user has done in one category, or in one kind.
TASTE = record(
    **dict.fromkeys(("venues", "at_hour", "lately", "today", "after_origin"), "f4"),
    favourite="i4",
    favourite_visits="i4",
)
_RECENT_CHECKINS = 192
_USUAL_MOVES = f32(100)  # The shipped habits count as much as so many of the city's own moves from a kind.


@kernel(allocates=False)
def update(stats: Stats, checkin: Any, weight: float, origin: int) -> None:
    """Adds a check-in at an ordinary venue. If it ended a move, the move began at the venue `origin`."""
    venue = stats.venues[checkin.venue]
    category = stats.categories[venue.category]
    if checkin.earlier == 0:
        category.visitors += weight
        stats.kinds[venue.kind].visitors += weight
        stats.city[0].votes += weight
    category.returners += weight * (checkin.earlier < 2 <= checkin.earlier + checkin.count)
    if checkin.hop_m >= 0:
        moves = stats.kind_moves[stats.venues[origin].kind]
        moves[venue.kind] += weight * checkin.vote
        moves[-1] += weight * checkin.vote


@kernel(allocates=False)
def compute(stats: Stats, query: QueryView, workspace: Workspace, shortlist: Shortlist) -> None:
    """Fills in the signals of each shortlisted venue's category. The signals of habit must be filled in first."""
    venues, tastes, kind_tastes, own_total = stats.venues, workspace.category_tastes, workspace.kind_tastes, 0
    for visit in query.visits:
        venue = venues[visit.venue]
        if not stats.sensitive[visit.venue]:
            taste = tastes[venue.category]
            taste.venues += f32(1)
            kind_tastes[venue.kind].venues += f32(1)
            own_total += 1
            if visit.count > taste.favourite_visits:
                taste.favourite, taste.favourite_visits = visit.venue, visit.count
    origin_category = venues[query.origin].category if query.origin >= 0 else -1
    checkins = query.checkins[-_RECENT_CHECKINS:]
    for i, checkin in enumerate(checkins):
        venue, age = venues[checkin.venue], age_of(query, checkin)
        taste = tastes[venue.category]
        taste.at_hour += SAME_HOUR[quarters_apart(query.arrival_quarter, checkin.quarter)]
        taste.lately += fading(age, 20)
        taste.today += age < SESSION_DAYS
        kind_tastes[venue.kind].today += age < SESSION_DAYS
        if i > 0 and venues[checkins[i - 1].venue].category == origin_category:
            taste.after_origin += checkin.time - checkins[i - 1].time < SESSION_DAYS * DAY_S

    votes, origin_kind = f32(stats.city[0].votes), venues[max(query.origin, 0)].kind
    moves, usual_lifts = stats.kind_moves[origin_kind], stats.usual_move_lifts[origin_kind]
    for row, index in enumerate(shortlist.venues):
        venue, signals = venues[index], shortlist.signals[row]
        if venue.category == 0:
            continue
        category, taste = stats.categories[venue.category], tastes[venue.category]
        share = (category.visitors + f32(1)) / (votes + f32(100))
        kind_share = (stats.kinds[venue.kind].visitors + f32(3)) / (votes + f32(100))
        signals.category_share = 300 * share
        signals.category_return_rate = 10 * (category.returners + f32(1)) / (category.visitors + f32(5))
        signals.same_category = venue.category == origin_category
        if query.origin >= 0 and venue.kind:
            lifted = moves[venue.kind] / kind_share + _USUAL_MOVES * usual_lifts[venue.kind]
            signals.kind_after_origin = 2 * lifted / (moves[-1] + _USUAL_MOVES)
        if stats.sensitive[index]:  # It is ranked as it would be for anyone.
            signals.category_liking = signals.kind_liking = 2
            continue
        others = taste.venues - (signals.own_visits > 0)
        signals.category_liking = 2 * (others / share + f32(20)) / f32(own_total + 20)
        signals.kind_liking = 2 * (kind_tastes[venue.kind].venues / kind_share + f32(20)) / f32(own_total + 20)
        signals.category_venues, signals.category_at_hour = others, 2 * taste.at_hour
        signals.category_lately, signals.category_after_origin = 2 * taste.lately, taste.after_origin
        signals.category_today, signals.kind_today = taste.today, kind_tastes[venue.kind].today * (venue.kind > 0)
        if signals.category_liking > 2:
            shortlist.facts[row, Reason.OWN_KIND.value] = others
        if taste.favourite_visits > 1 and taste.favourite != index:
            shortlist.facts[row, Reason.LIKE_OWN_VENUE.value] = taste.favourite + 1

    for visit in query.visits:  # They include the venue of every check-in.
        clear(tastes[venues[visit.venue].category])
    for taste in kind_tastes:
        clear(taste)
