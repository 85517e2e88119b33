"""One query as the families of signals see it, and the signals that describe its form."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.data.standing import DAY_S
from placewalk.kernels.compiling import f32, kernel, unsigned
from placewalk.methods.blend.clock import NO_QUARTER, QUARTERS
from placewalk.methods.blend.stats import VISIT, Stats, record

CONTEXT = (
    *("has_position", "has_distance", "at_given", "has_origin", "has_time", "has_arrive", "lead", "short_lead"),
    *("staleness", "has_dates", "has_privacy", "hour_sin", "hour_cos", "half_day_sin", "half_day_cos"),
    *("is_weekend", "is_party_night"),
)
SESSION_DAYS = 0.5  # Check-ins this close together belong to one outing.

# What other people's visits say for one venue of the vicinity. Each `*_people` holds the bits of established users.
SUPPORT = record(
    by_link_type="(4,)f4",
    **dict.fromkeys(("move_at_hour", "move_lately"), "f4"),
    **dict.fromkeys(("near", "near_at_hour", "trail"), "f4"),
    **dict.fromkeys(("origin_people", "near_people", "trail_people"), "u4"),
    **dict.fromkeys(("neighbours", "neighbours_lately", "close_neighbours", "loyal_neighbours"), "f4"),
    **dict.fromkeys(("covisits", "neighbour_count"), "f4"),
    **dict.fromkeys(("friends", "friends_lately", "close_friends"), "f4"),
    reach="f4",  # how much of all this counts at the venue's distance
    slot_plus_one="u4",  # of the venue; the entry with 0 takes all that lies outside the vicinity
)


class Workspace(NamedTuple):
    """Holds one thread's scratch, so that a query allocates nothing. Pages that are never used cost no memory."""

    # Each query leaves these as zeros.
    slot_plus_one: np.ndarray  # by venue: its place in the vicinity, or 0 outside it
    row_plus_one: Indices  # by slot plus one: the venue's place in the shortlist, or 0
    entry_of: np.ndarray  # by slot plus one: the venue's entry in `support`, or 0
    support: np.ndarray  # Entry 0 stays blank. The others are handed out in turn, so that few cache lines are in use.
    similarity: Scores  # by user, like the next
    covisitor: Scores
    category_tastes: np.ndarray
    kind_tastes: np.ndarray
    # These last through one query.
    visits: np.ndarray
    distance_m: Scores
    shortlist_slots: Indices
    shortlist_venues: Indices
    # Any one step may use these.
    values: Scores
    indices: np.ndarray
    top_k_room: Indices

    @classmethod
    def of(cls, venue_count: int, user_count: int, category_tastes: np.ndarray, kind_tastes: np.ndarray) -> Self:
        """Returns a workspace for so many venues and users."""
        by_venue: Callable[[Any], np.ndarray] = partial(np.zeros, venue_count + 2)
        longest = max(venue_count, user_count) + 100
        return cls(
            slot_plus_one=by_venue(np.uint32),
            row_plus_one=by_venue(np.int32),
            entry_of=by_venue(np.uint32),
            support=by_venue(SUPPORT),
            similarity=np.zeros(user_count, np.float32),
            covisitor=np.zeros(user_count, np.float32),
            category_tastes=category_tastes,
            kind_tastes=kind_tastes,
            visits=by_venue(VISIT),
            distance_m=by_venue(np.float32),
            shortlist_slots=by_venue(np.uint32),
            shortlist_venues=by_venue(np.uint32),
            values=np.zeros(10 * longest, np.float32),
            indices=np.zeros(longest, np.uint32),
            top_k_room=np.zeros(2 * longest, np.int32),
        )


class QueryView(NamedTuple):
    """Holds one query, with the user's own history and whereabouts."""

    user: int  # -1 if anonymous
    at: int
    origin: int  # the ordinary venue that the user is leaving, or -1
    previous: int  # the venue before that in the past day, or -1
    previous_age: float  # in days
    has_position: bool
    has_distance: bool  # from the position, or else from where the user was last seen
    time: float
    arrive: float
    staleness: float  # days from the log's end to the query
    now: float  # the log's clock
    quarter: int  # of the day, when the user asks
    arrival_quarter: int
    weekday: int  # of the arrival
    zone: int
    venues: Indices  # the vicinity
    distance_m: Scores
    checkins: np.ndarray  # the user's latest
    visits: np.ndarray  # all the user's venues, `history` included
    friends: Indices


class Shortlist(NamedTuple):
    """Holds one query's shortlisted venues, and the signals that the families fill in."""

    slots: Indices
    venues: Indices
    signals: np.ndarray  # one record a venue
    facts: Indices  # by row and Reason: the number to state, which is set only where the reason is true


def _hour_weights(width_h: float) -> Scores:
    quarters = np.arange(NO_QUARTER + 1)
    hours_apart = np.minimum(quarters, abs(QUARTERS - quarters)) / 4
    return (np.exp(-0.5 * (hours_apart / width_h) ** 2) * (quarters < QUARTERS)).astype(np.float32)


# These are indexed by `quarters_apart`.
SAME_MINUTES, SAME_HOUR, SAME_PART_OF_DAY = map(_hour_weights, (0.4, 1.3, 3.0))


@kernel(allocates=False)
def quarters_apart(one: int, other: int) -> int:
    """Returns an index into the tables of weights, at which they hold 0 if either time is unknown."""
    return unsigned(NO_QUARTER if one == NO_QUARTER else abs(one - other))


@kernel(allocates=False)
def age_of(query: QueryView, checkin: Any) -> float:
    """Returns a check-in's age in days: by real time if it was just now, and otherwise by the log's clock."""
    real = (query.time - checkin.time) / DAY_S
    return f32(real if 0 <= real < 2 else query.now - checkin.stamp + min(query.staleness, 2.0))


@kernel(allocates=False)
def fading(age: float, scale: float) -> float:
    """Returns a weight that falls from 1 to a quarter at `scale`, with a longer tail than an exponential's."""
    left = f32(scale) / (f32(scale) + f32(age))
    return left * left


@kernel(allocates=False)
def ln(x: float) -> float:
    """Returns the natural logarithm to within 0.004, from the bits of a float, since a query needs thousands."""
    bits = np.float32(x).view(np.int32)
    linear = f32(np.int32(bits - (127 << 23))) * f32(2.0**-23)
    fraction = f32(np.int32(bits & 0x7FFFFF)) * f32(2.0**-23)
    return (linear + f32(0.3466) * fraction * (f32(1) - fraction)) * f32(math.log(2))


@kernel(inline="always")
def touch(workspace: Workspace, venue: int, count: int) -> tuple[Any, int]:
    """Returns a venue's support, and the number of entries in use, which was `count`."""
    slot = workspace.slot_plus_one[np.uint32(venue)]
    entry = workspace.entry_of[slot]
    count += entry == 0
    entry = workspace.entry_of[slot] = entry if entry else np.uint32(count)
    support = workspace.support[entry]
    support.slot_plus_one = slot
    return support, count


@kernel(inline="always")
def support_of(workspace: Workspace, slot: int) -> Any:
    """Returns the support that a venue of the vicinity has gathered, for reading."""
    return workspace.support[workspace.entry_of[np.uint32(slot + 1)]]


@kernel(allocates=False)
def is_evidence(stats: Stats, venue: int, own_people: int) -> bool:
    """Says whether a visit to the venue may shape a list: it is not sensitive, and singles nobody out."""
    city = stats.city[0]
    is_crowded = stats.crowd[venue].people - own_people >= city.least_people
    return not city.privacy or (is_crowded and not stats.sensitive[venue])


@kernel(allocates=False)
def compute(stats: Stats, query: QueryView, context: Any) -> None:
    """Fills in which parts the query has, and its time of day."""
    context.has_position, context.has_distance = query.has_position, query.has_distance
    context.at_given, context.has_origin = query.at >= 0, query.origin >= 0
    context.has_time, context.has_arrive = not math.isnan(query.time), not math.isnan(query.arrive)
    if query.arrive >= query.time:
        lead_s = min(query.arrive - query.time, 30 * DAY_S)
        context.lead, context.short_lead = lead_s / 300, 5 * fading(lead_s, 300)
    context.staleness = min(query.staleness, 60.0)
    context.has_dates, context.has_privacy = stats.clock[0].dated > 10 + stats.city[0].votes / 10, stats.city[0].privacy
    if query.arrival_quarter != NO_QUARTER:
        angle = 2 * math.pi * query.arrival_quarter / QUARTERS
        sine, cosine = math.sin(angle), math.cos(angle)
        context.hour_sin, context.hour_cos = math.exp(1 + sine), math.exp(1 + cosine)
        context.half_day_sin, context.half_day_cos = math.exp(1 + 2 * sine * cosine), math.exp(2 * cosine**2)
        context.is_weekend, context.is_party_night = query.weekday >= 5, 4 <= query.weekday <= 5
