"""What everyone's check-ins say about a venue, whoever asks."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices, Scores, row_numbers
from placewalk.data.dataset import Dataset
from placewalk.data.moves import SHORTEST_GAP_S, moves
from placewalk.geo import distance_m
from placewalk.kernels.compiling import kernel
from placewalk.methods.blend.signals.base import Ask, Shortlist, Signal, prefetch_venues
from placewalk.methods.blend.signals.clock import days_before, end_of
from placewalk.methods.reasons import Reason

SIGNALS = (
    Signal("draw", Reason.VISITORS, prior=0.7),
    Signal("visitors", Reason.VISITORS),
    Signal("visitors this week", Reason.TRENDING),
    Signal("visitors this month", Reason.TRENDING),
    Signal("visitors this season", Reason.TRENDING),
    Signal("light users", Reason.VISITORS),
    Signal("newcomers", Reason.VISITORS),
    Signal("arrivals", Reason.VISITORS),
    Signal("departures"),
    Signal("repeat rate"),
    Signal("age"),
    Signal("idle days", Reason.TRENDING),
    Signal("burstiness"),
    Signal("hop in", prior=0.15),
    Signal("hop out"),
    Signal("tapped through"),
    Signal("visitors' tenure"),
)
CONTEXT = tuple(f"{signal.name} of here" for signal in SIGNALS)


class Crowd(NamedTuple):
    draw: Scores  # about how many visitors to expect, up to a constant
    recent_people: Indices  # visitors in the data's last 30 days, where that is a rising share of them
    traits: Scores  # one row a venue, and a last one of averages for an unknown venue


def fit(dataset: Dataset) -> Crowd:
    checkins, visits, end = dataset.checkins, dataset.visits, end_of(dataset)
    visitor, age = row_numbers(visits.offsets), days_before(end, checkins.time)
    inactive = days_before(end, visits.last_times)

    def by_visit(weights: np.ndarray) -> np.ndarray:
        return np.bincount(visits.venues, weights, dataset.venue_count)

    # Someone with n check-ins at a venue has one vote there, shared among them.
    vote = checkins.counts / visits.counts[dataset.visit_numbers()]

    def by_checkin(rows: np.ndarray | slice, weights: np.ndarray | float = 1.0) -> np.ndarray:
        return np.bincount(checkins.venue[rows], vote[rows] * weights, dataset.venue_count)

    def shrunk_mean(rows: np.ndarray | slice, values: np.ndarray) -> np.ndarray:
        overall = values.mean() if len(values) else 0.0
        return by_checkin(rows, values - overall) / (by_checkin(rows) + 3)

    everyone, visitors = slice(None), dataset.venues.visitor_counts
    week, month, season = (by_visit(0.5 ** (inactive / half_life)) for half_life in (7, 30, 120))
    light = by_visit(np.diff(visits.offsets)[visitor] ** -0.5 * 0.5 ** (inactive / 120))
    tenure = age[checkins.offsets[checkins.user]] - age
    starts = moves(checkins)
    hops = np.log(
        50 + distance_m(*(axis[rows] for rows in (starts, starts + 1) for axis in (checkins.lat, checkins.lon)))
    )
    hasty = (np.diff(checkins.time, prepend=-np.inf) < SHORTEST_GAP_S) & (np.diff(checkins.user, prepend=-1) == 0)
    oldest, newest = np.zeros(dataset.venue_count), np.full(dataset.venue_count, np.inf)
    np.maximum.at(oldest, checkins.venue, age)
    np.minimum.at(newest, checkins.venue, age)
    mean_age = by_checkin(everyone, age) / visitors
    spread_days = np.sqrt(by_checkin(everyone, (age - mean_age[checkins.venue]) ** 2) / visitors)
    draw = 0.1 * visitors + 0.5 * season + month

    def share(part: np.ndarray) -> np.ndarray:
        """The log of a venue's part, over what its visitors lead one to expect."""
        return np.log((part / max(part.sum() / visitors.sum(), 1e-9) + 1) / (visitors + 1))

    traits = np.column_stack(
        [
            np.log(draw / draw.mean()),
            np.log(visitors),
            share(week),
            share(month),
            share(season),
            share(light),
            share(by_checkin(everyone, tenure < 3)),
            share(by_checkin(starts + 1)),
            share(by_checkin(starts)),
            np.log((by_visit(np.sqrt(visits.counts)) + 1) / (visitors + 1)),
            np.log1p(oldest / 7),
            np.log1p(newest / 3),
            np.log((oldest + 7) / (spread_days + 2)),
            shrunk_mean(starts + 1, hops),
            shrunk_mean(starts, hops),
            shrunk_mean(everyone, hasty.astype(float)),
            shrunk_mean(everyone, np.log1p(tenure)),
        ]
    )
    recent_people = by_visit(inactive < 30) * (share(month) > 0.1) * dataset.mostly_dated
    return Crowd(
        draw.astype(np.float32),
        recent_people.astype(np.int32),
        np.vstack([traits, traits.mean(axis=0)]).astype(np.float32),
    )


@kernel(allocates=False)
def describe(crowd: Crowd, ask: Ask, shortlist: Shortlist, out: Scores, context: Scores) -> None:
    traits = crowd.traits
    prefetch_venues(traits, shortlist.venues)
    prefetch_venues(crowd.recent_people, shortlist.venues)
    for column in range(traits.shape[1]):
        context[0, column] = traits[ask.at, column]
    for row, venue in enumerate(shortlist.venues):
        shortlist.facts[row, Reason.TRENDING.value] = crowd.recent_people[venue]
        for column in range(traits.shape[1]):
            out[row, column] = traits[venue, column]
