"""The asker's own past at a venue."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Offsets, Scores
from placewalk.data.dataset import Dataset
from placewalk.data.moves import LONGEST_GAP_S
from placewalk.kernels.compiling import kernel
from placewalk.methods.blend.signals.base import Ask, Shortlist, Signal, ln, put
from placewalk.methods.blend.signals.clock import DAY_S, end_of
from placewalk.methods.reasons import Reason

SIGNALS = (
    Signal("visited", Reason.OWN_VISITS, prior=1.0),
    Signal("own check-ins", Reason.OWN_VISITS, prior=0.55),
    Signal("own share", Reason.OWN_VISITS, prior=0.3),
    Signal("own recency", Reason.OWN_VISITS, prior=0.25),
    Signal("own recency, by their own last visit", Reason.OWN_VISITS),
    Signal("own check-ins lately", Reason.OWN_VISITS),
    Signal("own check-ins this season", Reason.OWN_VISITS),
    Signal("own check-ins about this hour", Reason.OWN_VISITS, prior=0.25),
    Signal("own check-ins on this weekday", Reason.OWN_VISITS),
    Signal("own arrivals", Reason.OWN_VISITS),
    Signal("own moves from here", Reason.OWN_ROUTE),
    Signal("own outings with here", Reason.OWN_VISITS),
    Signal("own moves from near here", Reason.OWN_VISITS),
)
CONTEXT = ("known", "own venues", "own check-ins", "own revisits", "days away", "tenure", "own check-ins here")
_MOST_CHECKINS = 1000


class Habit(NamedTuple):
    offsets: Offsets
    venue: Indices
    time: Floats
    end: Floats  # one number


def fit(dataset: Dataset) -> Habit:
    checkins = dataset.checkins
    return Habit(checkins.offsets, checkins.venue, checkins.time, np.array([end_of(dataset)]))


@kernel
def describe(habit: Habit, ask: Ask, shortlist: Shortlist, out: Scores, context: Scores) -> None:
    total, here, away, revisited = 0.0, 0.0, np.inf, 0
    for i, venue in enumerate(ask.own):
        total, revisited = total + ask.own_counts[i], revisited + (ask.own_counts[i] > 1)
        here += ask.own_counts[i] * (venue == ask.at)
        away = min(away, _age_days(habit.end[0], ask.own_times[i]))
    if not total:
        return
    tenure = _age_days(habit.end[0], habit.time[habit.offsets[ask.user]]) - away if ask.user >= 0 else 0.0
    values = (
        1.0,
        ln(len(ask.own)),
        ln(total),
        revisited / (len(ask.own) + 2),
        ln(1 + away / 3),
        ln(1 + max(tenure, 0) / 3),
    )
    put(context, 0, (*values, ln(1 + here)))

    tallies = np.zeros((len(shortlist.venues), 8), np.float32)
    _tally_checkins(habit, ask, shortlist, tallies)
    for i, venue in enumerate(ask.own):
        row, count = shortlist.row_of[ask.slot_after[venue]], ask.own_counts[i]
        if row >= 0:
            age = _age_days(habit.end[0], ask.own_times[i])
            share = ln(1 + 30 * count / (total + 5))
            put(out, row, (1.0, ln(count), share, ln(1 + 100 / (3 + age)), ln(1 + 30 / (1 + age - away))))
            shortlist.facts[row, Reason.OWN_VISITS.value] = count
            shortlist.facts[row, Reason.OWN_ROUTE.value] = tallies[row, 5]
            for column in range(tallies.shape[1]):
                out[row, 5 + column] = ln(1 + 2 * tallies[row, column])


@kernel
def _age_days(end: float, time: float) -> float:
    """An undated visit counts as a month old."""
    age = (end - time) / DAY_S
    return 30.0 if math.isnan(age) else max(age, 0.0)


@kernel(allocates=False)
def _tally_checkins(habit: Habit, ask: Ask, shortlist: Shortlist, tallies: Scores) -> None:
    """The signals that need each fitted check-in's own time, from "lately" on."""
    venue, time, end = habit.venue, habit.time, habit.end[0]
    if ask.user < 0:
        return
    first, stop = habit.offsets[ask.user], habit.offsets[ask.user + 1]
    for i in range(max(first, stop - _MOST_CHECKINS), stop):
        row = shortlist.row_of[ask.slot_after[venue[i]]]
        if row < 0 or math.isnan(time[i]):
            continue
        age = max(end - time[i], 0) / DAY_S
        tallies[row, 0] += 1 / (1 + (age / 14) ** 2)
        tallies[row, 1] += 1 / (1 + (age / 90) ** 2)
        if not math.isnan(ask.time):
            days = (time[i] - ask.time - 5400) / DAY_S  # from when the next stop is due
            tallies[row, 2] += 1 / (1 + ((days - np.rint(days)) * 12) ** 4)
            tallies[row, 3] += abs(days - 7 * np.rint(days / 7)) < 0.4
        if i > first and time[i] - time[i - 1] <= LONGEST_GAP_S:
            tallies[row, 4] += 1
            tallies[row, 5] += venue[i - 1] == ask.at
            origin = ask.slot_after[venue[i - 1]]
            if origin and not math.isnan(ask.lon):
                tallies[row, 7] += 1 / (1 + (ask.distances[origin - 1] / 200) ** 2)
        for other in range(max(first, i - 4), min(stop, i + 5)):
            tallies[row, 6] += venue[other] == ask.at and abs(time[other] - time[i]) < DAY_S / 2
