"""How many people go to a venue, how lately, and how loyally. Every vote is weighed by the voter's standing."""

import math
from typing import Any

import numpy as np

from placewalk.arrays import Scores
from placewalk.kernels.compiling import f32, kernel
from placewalk.methods.blend.signals.query import QueryView, Shortlist
from placewalk.methods.blend.stats import Stats, record
from placewalk.methods.reasons import Reason

SIGNALS = {
    "visitors": Reason.VISITORS,
    "accounts": Reason.VISITORS,
    "votes": Reason.VISITORS,
    "returners": None,
    "regulars": None,
    "votes_2d": Reason.TRENDING,
    "votes_7d": Reason.TRENDING,
    "votes_30d": Reason.TRENDING,
    "votes_150d": None,
    "newcomers_7d": Reason.NEW_AND_RISING,
    "newcomers_30d": Reason.NEW_AND_RISING,
    "age": None,
    "novices": None,
    "arrivals_30d": None,
    "arrivals": None,
    "arrival_hop": None,
    "is_sensitive": None,
}
CONTEXT = ("origin_visitors", "origin_returners")

# A decayed sum is stored as its value at the city's epoch, so that reading it takes one multiplication.
CROWD = record(
    **dict.fromkeys(("visitors", "votes", "returners", "regulars", "arrivals", "log_hops"), "f4"),
    **dict.fromkeys(("votes_2d", "votes_7d", "votes_30d", "votes_150d", "newcomers_7d", "newcomers_30d"), "f4"),
    arrivals_30d="f4",
    novices="f4",  # visitors, each weighed by how few venues they had been to
    earliest_newcomer="f4",
    people="i4",  # established visitors
    accounts="i4",  # all visitors
    third_latest_newcomer="f4",  # the stamps of the last three established people to come for the first time
    second_latest_newcomer="f4",
    latest_newcomer="f4",
)
# What retrieval reads of every venue in a vicinity is kept apart too, so that little memory is read.
SUMMARY = record(visitors="f4", votes_7d="f4", votes_30d="f4", most_votes="f4")
_EPOCH_DAYS = 20
_REGULAR_VISITS = 5
_USUAL_LOG_HOP = 6.0
_NEVER = -2000.0  # Newcomers' stamps are counted from here, so that a zeroed record means that nobody has come.


@kernel(allocates=False)
def keep_epoch(stats: Stats) -> None:
    """Moves the epoch up to the clock before the decayed sums grow too large for their precision."""
    city, now = stats.city[0], stats.clock[0].now
    if now - city.epoch < _EPOCH_DAYS:
        return
    by_2d, by_7d, by_30d, by_150d = decays(now - city.epoch)
    for venue, crowd in enumerate(stats.crowd[: city.venue_count]):
        if crowd.accounts:
            crowd.votes_2d, crowd.votes_7d = _faded(crowd.votes_2d, by_2d), _faded(crowd.votes_7d, by_7d)
            crowd.votes_30d, crowd.votes_150d = _faded(crowd.votes_30d, by_30d), _faded(crowd.votes_150d, by_150d)
            crowd.arrivals_30d = _faded(crowd.arrivals_30d, by_30d)
            crowd.newcomers_7d = _faded(crowd.newcomers_7d, by_7d)
            crowd.newcomers_30d = _faded(crowd.newcomers_30d, by_30d)
            _summarise(crowd, stats.crowd_summaries[venue])
    city.epoch = now


@kernel(allocates=False)
def decays(days: float) -> tuple[float, float, float, float]:
    """Returns what is left of a vote after so many days, at each of the four time scales."""
    slow = math.exp(-days / 210)
    return f32(slow**105), f32(slow**30), f32(slow**7), f32(math.exp(-days / 150))


@kernel(allocates=False)
def _faded(total: float, factor: float) -> float:
    # Denormal numbers would slow the processor many times over.
    return f32(total * factor) if total > 1e-6 else f32(0)


@kernel(allocates=False)
def update(stats: Stats, checkin: Any, weight: float, people: int, accounts: int) -> None:
    """Adds a check-in with this weight. A first visit also adds so many established `people` and `accounts`."""
    crowd, vote = stats.crowd[checkin.venue], weight * checkin.vote
    before, after = checkin.earlier, checkin.earlier + checkin.count
    by_2d, by_7d, by_30d, by_150d = decays(min(stats.city[0].epoch - checkin.stamp, 5000.0))
    crowd.votes += vote
    crowd.returners += weight * (before < 2 <= after)
    crowd.regulars += weight * (before < _REGULAR_VISITS <= after)
    crowd.votes_2d += vote * by_2d
    crowd.votes_7d += vote * by_7d
    crowd.votes_30d += vote * by_30d
    crowd.votes_150d += vote * by_150d
    if checkin.hop_m >= 0:
        crowd.arrivals += vote
        crowd.arrivals_30d += vote * by_30d
        crowd.log_hops += vote * math.log(checkin.hop_m + 50)
    if before == 0:
        crowd.novices += weight * 10 / (10 + checkin.own_venues)
        crowd.visitors += weight
        crowd.newcomers_7d += weight * by_7d
        crowd.newcomers_30d += weight * by_30d
        crowd.people += people
        crowd.accounts += accounts
        if people > 0:
            _note_newcomer(crowd, checkin.stamp - _NEVER)
    _summarise(crowd, stats.crowd_summaries[checkin.venue])


@kernel(allocates=False)
def _summarise(crowd: Any, summary: Any) -> None:
    most = f32(3 * crowd.people)  # This bounds what new accounts can add.
    summary.visitors = f32(0.5) * (min(crowd.visitors, most) + min(f32(crowd.accounts), most))
    summary.votes_7d, summary.votes_30d, summary.most_votes = crowd.votes_7d, crowd.votes_30d, f32(5) * most


@kernel(allocates=False)
def _note_newcomer(crowd: Any, stamp: float) -> None:
    crowd.third_latest_newcomer = max(crowd.third_latest_newcomer, min(crowd.second_latest_newcomer, stamp))
    crowd.second_latest_newcomer = max(crowd.second_latest_newcomer, min(crowd.latest_newcomer, stamp))
    crowd.earliest_newcomer = min(crowd.earliest_newcomer, stamp) if crowd.latest_newcomer else stamp
    crowd.latest_newcomer = max(crowd.latest_newcomer, stamp)


@kernel(allocates=False)
def popularity_weight(stats: Stats) -> float:
    """Returns how much the venue table's popularity still counts. It gives way as the city gains check-ins."""
    city = stats.city[0]
    return f32(1 / (1 + city.votes / (5 * city.venue_count)))


@kernel(allocates=False)
def credibility(crowd: Any) -> float:
    """Returns how much of a venue's votes count. New accounts add no more than its established visitors give."""
    believable = f32(2 * crowd.people) + f32(0.05)
    return believable / crowd.visitors if crowd.visitors > believable else f32(1)


@kernel(allocates=False)
def set_log_priors(stats: Stats, shortlist: Shortlist, context: Any, log_priors: Scores) -> None:
    """Lowers the venues that nobody vouches for, by more where the others around them have many visitors.

    The network cannot learn this, since every venue of its training data is visited sooner or later.
    """
    log_prior = -math.log1p(context.crowd_nearby / context.vicinity_size)
    for row, venue in enumerate(shortlist.venues):
        signals = shortlist.signals[row]
        if stats.crowd[venue].people == 0 and stats.venues[venue].popularity == 0:
            log_priors[row] = log_prior * (signals.own_visits + signals.friends == 0)


@kernel(allocates=False)
def compute(stats: Stats, query: QueryView, shortlist: Shortlist, context: Any) -> None:
    """Fills in each shortlisted venue's crowd figures, as of the log's clock."""
    left, by_popularity = decays(query.now - stats.city[0].epoch), popularity_weight(stats)
    for row, venue in enumerate(shortlist.venues):
        crowd, signals, facts = stats.crowd[venue], shortlist.signals[row], shortlist.facts[row]
        reputed = by_popularity * stats.venues[venue].popularity
        trust = credibility(crowd)
        signals.visitors, signals.votes = trust * crowd.visitors + reputed, trust * crowd.votes + reputed
        signals.accounts = min(crowd.accounts, 3 * crowd.people) + reputed
        signals.returners, signals.regulars = trust * crowd.returners, trust * crowd.regulars
        by_2d, by_7d, by_30d, by_150d = trust * left[0], trust * left[1], trust * left[2], trust * left[3]
        signals.votes_2d, signals.votes_7d = 3 * by_2d * crowd.votes_2d, 2 * by_7d * crowd.votes_7d
        signals.votes_30d, signals.votes_150d = by_30d * crowd.votes_30d, by_150d * crowd.votes_150d
        signals.newcomers_7d, signals.newcomers_30d = 2 * by_7d * crowd.newcomers_7d, by_30d * crowd.newcomers_30d
        signals.arrivals, signals.arrivals_30d = trust * crowd.arrivals, 2 * by_30d * crowd.arrivals_30d
        signals.arrival_hop = np.exp(f32((crowd.log_hops + _USUAL_LOG_HOP) / (crowd.arrivals + 1))) / 100
        signals.novices = 20 * (trust * crowd.novices + f32(0.5)) / (trust * crowd.visitors + f32(2))
        signals.age = 1000 * (crowd.people > 0) / (query.now - _NEVER - crowd.earliest_newcomer + 1)
        signals.is_sensitive = stats.sensitive[venue]

        facts[Reason.VISITORS.value] = crowd.people
        days_since_three = query.now - _NEVER - crowd.third_latest_newcomer
        if days_since_three < 14 and signals.votes_7d > 0.6 * signals.votes_30d and not signals.is_sensitive:
            is_new = signals.newcomers_30d > 0.6 * crowd.visitors and query.now > 60
            facts[Reason.NEW_AND_RISING.value if is_new else Reason.TRENDING.value] = 3
    if query.origin >= 0:
        origin = stats.crowd[query.origin]
        context.origin_visitors, context.origin_returners = origin.visitors, origin.returners
