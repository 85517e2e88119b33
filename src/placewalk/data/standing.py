"""How far an account's history makes it a person whose visits count, so that fake accounts achieve little.

An account's experience is the smaller of its distinct venues and its distinct days; with no dates it is the former.
It is judged against the typical experience, sum(experience²) / sum(experience) over all accounts. That average is
weighted toward active people, so a flood of new accounts hardly lowers it, and in a young city it is low.
"""

import numpy as np

from placewalk.arrays import Floats, Indices, Mask
from placewalk.data.dataset import Checkins, Visits

DAY_S = 86_400
ENOUGH_EXPERIENCE = 3  # However active a city's people are, so many venues on so many days make one established.
SHARE_OF_TYPICAL = 0.25


def established_by(experience: Floats) -> Mask:
    """Returns which users are established, from the experience of each."""
    return experience >= least_experience(experience)


def least_experience(experience: Floats) -> float:
    """Returns the experience that makes one established, among users who have these."""
    typical = (experience**2).sum() / max(experience.sum(), 1)
    return float(min(ENOUGH_EXPERIENCE, SHARE_OF_TYPICAL * typical))


def experience_in(venues: Indices, times: Floats) -> int:
    """Returns the experience in one person's check-ins."""
    return min(len(np.unique(venues)), len(np.unique(np.floor(times / DAY_S), equal_nan=False)))


def experience_of(checkins: Checkins, visits: Visits) -> Floats:
    """Returns each user's experience. An undated check-in counts as a day of its own."""
    starts_a_day = np.diff(np.floor(checkins.time / DAY_S), prepend=np.nan) != 0
    starts_a_day[checkins.offsets[:-1]] = True
    days = np.bincount(checkins.user[starts_a_day], minlength=len(checkins.offsets) - 1)
    return np.minimum(np.diff(visits.offsets), days).astype(np.float64)


def established_visitors(visits: Visits, is_established: Mask, venue_count: int) -> Indices:
    """Returns each venue's number of established visitors."""
    counted = np.repeat(is_established, np.diff(visits.offsets))
    return np.bincount(visits.venues[counted], minlength=venue_count).astype(np.int32)
