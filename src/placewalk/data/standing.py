"""How far an account's history makes it a person whose visits count, so that fake accounts achieve little.

An account's experience is the smaller of its distinct venues and its distinct days; with no dates it is the former.
Visits to sensitive venues add nothing to it. It is judged against the typical experience, which is
sum(experience²) / sum(experience) over all accounts. That average is weighted toward active people, so a flood of new
accounts hardly lowers it, and in a young city it is low.
"""

import numpy as np
from numba.extending import register_jitable

from placewalk.arrays import Floats, Indices, Mask, row_numbers
from placewalk.data.dataset import Checkins, Visits

DAY_S = 86_400.0
_ALWAYS_ENOUGH = 3.0  # However active a city's people are, so many venues on so many days make one established.
_SHARE_OF_TYPICAL = 0.25


@register_jitable
def enough_experience(total: float, total_of_squares: float) -> float:
    """Returns the experience that makes one established, from two sums over all accounts. It works in kernels."""
    return min(max(_SHARE_OF_TYPICAL * total_of_squares / max(total, 1.0), 1.0), _ALWAYS_ENOUGH)


def least_experience(experience: Floats) -> float:
    """Returns the experience that makes one established, among users who have these."""
    return float(enough_experience(experience.sum(), (experience**2).sum()))


def established_by(experience: Floats) -> Mask:
    """Returns which users are established, from the experience of each."""
    return experience >= least_experience(experience)


def experience_in(venues: Indices, times: Floats) -> int:
    """Returns the experience in one person's check-ins, of which none may be sensitive."""
    return min(len(np.unique(venues)), len(np.unique(np.floor(times / DAY_S), equal_nan=False)))


def experience_of(checkins: Checkins, visits: Visits, sensitive: Mask) -> Floats:
    """Returns each user's experience, given which venues are sensitive. An undated check-in is a day of its own."""
    counted, user_count = ~sensitive[checkins.venue], len(checkins.offsets) - 1
    user, day = checkins.user[counted], np.floor(checkins.time[counted] / DAY_S)
    starts_a_day = np.ones(len(user), bool)
    starts_a_day[1:] = (day[1:] != day[:-1]) | (user[1:] != user[:-1])
    days = np.bincount(user[starts_a_day], minlength=user_count)
    venues = np.bincount(row_numbers(visits.offsets)[~sensitive[visits.venues]], minlength=user_count)
    return np.minimum(venues, days).astype(np.float64)


def established_visitors(visits: Visits, is_established: Mask, venue_count: int) -> Indices:
    """Returns each venue's number of established visitors."""
    counted = np.repeat(is_established, np.diff(visits.offsets))
    return np.bincount(visits.venues[counted], minlength=venue_count).astype(np.int32)
