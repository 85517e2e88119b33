"""Adding the log's entries to the statistics. Start-up, live writes and training all go through `replay`."""

import math
from typing import Any

import numpy as np

from placewalk.data.moves import is_move
from placewalk.data.standing import DAY_S, enough_experience
from placewalk.kernels.compiling import f32, fixed_types, kernel
from placewalk.kernels.prefetch import prefetch_item
from placewalk.kernels.ref import Ref, borrow
from placewalk.methods.blend.clock import NO_QUARTER, advance, local_time, stamp_of
from placewalk.methods.blend.rows import append, prefetch, whole
from placewalk.methods.blend.signals import crowd, hours, kinds, sequence
from placewalk.methods.blend.signals.people import DELAY_DAYS, first_from
from placewalk.methods.blend.stats import CHECKIN, Stats, metres_between, record

ENTRY = record(time="f8", user="i4", venue="i4", count="i4")
FORGET = -1  # In place of a venue, this says that all the user's check-ins so far are void.
_RETURN_VOTE, _RETURN_DAYS = 0.7, 7.0
_AHEAD = 2


@fixed_types
@kernel
def replay(ref: Ref[Stats], entries: np.ndarray, is_live: bool) -> None:
    """Adds entries in order. The statistics must have room for them."""
    _replay(borrow(ref), entries, is_live, np.zeros(1, CHECKIN))


@kernel(allocates=False)
def _replay(stats: Stats, entries: np.ndarray, is_live: bool, spare: np.ndarray) -> None:
    for i, entry in enumerate(entries):
        if i + 2 * _AHEAD < len(entries):
            _prefetch(stats, entries[i + 2 * _AHEAD], entries[i + _AHEAD])
        user, count = stats.users[entry.user], stats.checkins.spans[entry.user].length
        if entry.venue == FORGET:
            _vote(stats, entry.user, 0, count, -user.standing, -int(user.standing), -1)
            _forget(stats, entry.user)
            continue
        # A sensitive visit counts toward the visitor's own return and, at a fit, the venue's own crowd. That is all.
        is_sensitive = stats.sensitive[entry.venue]
        if not is_sensitive:
            advance(stats.clock[0], entry.user, entry.time)
            crowd.keep_epoch(stats)
        checkin = spare[0] if is_sensitive else append(stats.checkins, entry.user)
        _add_visit(stats, entry, checkin)
        if not is_sensitive:
            _add_checkin(stats, entry, checkin)
            before, standing = user.standing, _standing(stats, user)
            if standing > before:  # The user's earlier votes gain weight too.
                _vote(stats, entry.user, 0, count, standing - before, int(standing), 0)
            _vote(stats, entry.user, count, count + 1, standing, int(standing), 1)
            user.standing = standing
        elif not is_live:
            crowd.update(stats, checkin, user.standing, int(user.standing), 1)
            hours.update(stats, checkin, user.standing)


@kernel(allocates=False)
def _prefetch(stats: Stats, later: Any, sooner: Any) -> None:
    """Asks for the records of a later entry, and for the rows of a sooner one, whose records have arrived by now.

    The entries of a large world jump from city to city, so without this most of a replay is spent waiting for memory.
    """
    prefetch_item(stats.users, later.user)
    prefetch_item(stats.checkins.spans, later.user)
    prefetch_item(stats.visits.spans, later.user)
    prefetch_item(stats.venues, later.venue)
    prefetch_item(stats.crowd, later.venue)
    prefetch_item(stats.crowd, later.venue + 1)  # A record lies across two cache lines.
    prefetch_item(stats.crowd_summaries, later.venue)
    prefetch_item(stats.visitors.spans, later.venue)
    prefetch_item(stats.links.spans, later.venue)
    if sooner.venue != FORGET:
        prefetch(stats.checkins, sooner.user, 3)
        prefetch(stats.visits, sooner.user, 32)
        prefetch(stats.visitors, sooner.venue, 1)
        prefetch(stats.links, sooner.venue, 1)
        for column in range(0, hours.COLUMNS + 16, 16):
            prefetch_item(stats.venue_hours, sooner.venue * hours.COLUMNS + column)


@kernel(allocates=False)
def _vote(stats: Stats, user: int, start: int, stop: int, weight: float, people: int, accounts: int) -> None:
    """Adds weight to a range of the user's check-ins, and `people` and `accounts` to each venue of a first visit."""
    checkins = whole(stats.checkins, user)
    for i in range(start, stop):
        crowd.update(stats, checkins[i], weight, people, accounts)
        hours.update(stats, checkins[i], weight)
        kinds.update(stats, checkins[i], weight, checkins[i - 1].venue)


@kernel(allocates=False)
def _add_checkin(stats: Stats, entry: Any, checkin: Any) -> None:
    """Notes the move that the user's latest check-in ends, its links, and what it adds to their experience."""
    city, user = stats.city[0], stats.users[entry.user]
    checkins = whole(stats.checkins, entry.user)
    if len(checkins) > 1 and city.has_time_of_day:
        before = checkins[-2]
        metres = metres_between(stats.venues[before.venue], stats.venues[entry.venue])
        if is_move(entry.time - before.time, metres) and before.venue != entry.venue:
            checkin.hop_m = metres
        sequence.update(stats, entry.user)
    if checkin.earlier == 0:
        visitor = append(stats.visitors, entry.venue)
        visitor.user, visitor.stamp = entry.user, checkin.stamp
        user.venue_count += 1
    if user.bit == 0:
        user.bit = 1 << city.arrivals % 32
        city.arrivals += 1
    day = user.last_day - 1 if math.isnan(entry.time) else math.floor(entry.time) // int(DAY_S)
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
    checkin.earlier, checkin.count, checkin.own_venues = visit.count, entry.count, stats.users[entry.user].venue_count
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
    """Returns the weight of a user's votes, which never falls. It is 1 once they are established."""
    city = stats.city[0]
    enough = enough_experience(city.experience, city.experience_squared)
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
    user.standing = user.venue_count = user.day_count = user.last_day = 0
    stats.checkins.spans[index].length = stats.visits.spans[index].length = 0
