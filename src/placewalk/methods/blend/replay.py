"""Adding the log's entries to the statistics. Start-up, live writes and training all go through `replay`."""

import math
from typing import Any

import numpy as np

from placewalk.data.moves import LONGEST_GAP_S, LONGEST_HOP_M, SHORTEST_GAP_S
from placewalk.data.standing import ENOUGH_EXPERIENCE, SHARE_OF_TYPICAL
from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.ref import Ref
from placewalk.methods.blend.clock import DAY_S, NO_QUARTER, advance, local_time, stamp_of
from placewalk.methods.blend.rows import append, whole
from placewalk.methods.blend.signals import crowd, hours, kinds, sequence
from placewalk.methods.blend.signals.people import DELAY_DAYS, first_from
from placewalk.methods.blend.stats import CHECKIN, Stats, metres_between, record

ENTRY = record(time="f8", user="i4", venue="i4", count="i4")
FORGET = -1  # In place of a venue, this says that all the user's check-ins so far are void.
_RETURN_VOTE, _RETURN_DAYS = 0.7, 7.0


@kernel
def replay(ref: Ref[Stats], entries: np.ndarray, is_live: bool) -> None:
    """Adds entries in order. The statistics must have room for them."""
    _replay(ref.contents, entries, is_live, np.zeros(1, CHECKIN))


@kernel(allocates=False)
def _replay(stats: Stats, entries: np.ndarray, is_live: bool, spare: np.ndarray) -> None:
    for entry in entries:
        user = stats.users[entry.user]
        if entry.venue != FORGET and stats.venues[entry.venue].sensitive:
            # Such a visit counts toward the visitor's own return and, at a fit, the venue's own crowd. That is all.
            checkin = spare[0]
            _add_visit(stats, entry, checkin)
            if not is_live:
                crowd.update(stats, checkin, user.standing, user.standing >= 1, 1)
                hours.update(stats, checkin, user.standing)
            continue

        if entry.venue == FORGET:
            new_standing, accounts, first_new = f32(0), -1, stats.checkins.spans[entry.user].length
        else:
            _add_checkin(stats, entry)
            new_standing, accounts, first_new = _standing(stats, user), 0, stats.checkins.spans[entry.user].length - 1
        # A change of standing changes the weight of all the user's earlier votes. An erasure takes it to nothing.
        change, people = new_standing - user.standing, (new_standing >= 1) - (user.standing >= 1)
        checkins = whole(stats.checkins, entry.user)
        for i in range(0 if change else first_new, len(checkins)):
            weight = change if i < first_new else new_standing
            crowd.update(stats, checkins[i], weight, *((people, accounts) if i < first_new else (int(new_standing), 1)))
            hours.update(stats, checkins[i], weight)
            kinds.update(stats, checkins[i], weight, checkins[i - 1].venue)
        user.standing = new_standing
        if entry.venue == FORGET:
            _forget(stats, entry.user)


@kernel(allocates=False)
def _add_checkin(stats: Stats, entry: Any) -> None:
    city, user = stats.city[0], stats.users[entry.user]
    advance(stats.clock[0], entry.user, entry.time)
    crowd.keep_epoch(stats)
    checkin = append(stats.checkins, entry.user)
    _add_visit(stats, entry, checkin)
    checkins = whole(stats.checkins, entry.user)
    if len(checkins) > 1 and city.has_time_of_day:
        before = checkins[-2]
        metres = metres_between(stats.venues[before.venue], stats.venues[entry.venue])
        is_timely = SHORTEST_GAP_S <= entry.time - before.time <= LONGEST_GAP_S
        if is_timely and metres < LONGEST_HOP_M and before.venue != entry.venue:
            checkin.hop_m = metres
        sequence.update(stats, entry.user)
    if checkin.earlier == 0:
        visitor = append(stats.visitors, entry.venue)
        visitor.user, visitor.stamp = entry.user, checkin.stamp
        user.venue_count += 1
    if user.bit == 0:
        user.bit = 1 << city.arrivals % 32
        city.arrivals += 1
    day = user.last_day - 1 if math.isnan(entry.time) else int(entry.time // DAY_S)
    user.day_count += day != user.last_day
    user.last_day = day
    _set_experience(city, user, min(user.venue_count, user.day_count))


@kernel(allocates=False)
def _add_visit(stats: Stats, entry: Any, checkin: Any) -> None:
    """Counts the entry among its user's visits, and describes it in `checkin`."""
    stamp, visits = f32(stamp_of(stats.clock[0], entry.time)), whole(stats.visits, entry.user)
    place = first_from(visits, entry.venue)
    if place == len(visits) or visits[place].venue != entry.venue:
        append(stats.visits, entry.user)
        visits = whole(stats.visits, entry.user)
        for i in range(len(visits) - 1, place, -1):
            visits[i] = visits[i - 1]
        visit = visits[place]
        visit.venue, visit.count, visit.last, visit.before_last = entry.venue, 0, stamp, np.inf
    visit = visits[place]

    checkin.time, checkin.venue, checkin.stamp, checkin.hop_m = entry.time, entry.venue, stamp, -1
    checkin.earlier, checkin.count = visit.count, entry.count
    gap_days = abs(stamp - visit.last)
    checkin.vote = 1 if visit.count == 0 else _RETURN_VOTE * gap_days / (gap_days + _RETURN_DAYS)
    checkin.quarter, checkin.weekday = NO_QUARTER, -1
    if stats.city[0].has_time_of_day:
        checkin.quarter, checkin.weekday = local_time(stats.zones, stats.venues[entry.venue].zone, entry.time)

    if visit.count and min(visit.last, stamp) <= stats.clock[0].confirmed - DELAY_DAYS:
        visit.before_last = min(visit.last, stamp)
    visit.count, visit.last = min(np.int64(visit.count) + entry.count, 2**30), max(visit.last, stamp)


@kernel(allocates=False)
def _set_experience(city: Any, user: Any, experience: int) -> None:
    city.experience += experience - user.experience
    city.experience_squared += float(experience) ** 2 - float(user.experience) ** 2
    user.experience = experience


@kernel(allocates=False)
def _standing(stats: Stats, user: Any) -> float:
    """Returns the weight of a user's votes, which never falls. It is 1 for those whom `data/standing.py` establishes."""
    city = stats.city[0]
    enough = min(ENOUGH_EXPERIENCE, SHARE_OF_TYPICAL * city.experience_squared / city.experience)
    standing = 1.0 if user.experience >= enough else min(((user.experience - 0.6) / (enough - 0.6)) ** 3, 0.5)
    return max(f32(standing), user.standing)


@kernel(allocates=False)
def _forget(stats: Stats, index: int) -> None:
    for visit in whole(stats.visits, index):
        sequence.forget(stats, index, visit.venue)
        visitors, kept = whole(stats.visitors, visit.venue), 0
        for i in range(len(visitors)):
            if visitors[i].user != index:
                visitors[kept] = visitors[i]
                kept += 1
        stats.visitors.spans[visit.venue].length = kept
    user = stats.users[index]
    _set_experience(stats.city[0], user, 0)
    user.venue_count = user.day_count = user.last_day = 0
    stats.checkins.spans[index].length = stats.visits.spans[index].length = 0
