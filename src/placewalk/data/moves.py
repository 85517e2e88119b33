"""What a move is: a check-in that the same user soon follows with one at another venue nearby."""

import numpy as np

from placewalk.data.dataset import Checkins
from placewalk.geo import distance_m

SHORTEST_GAP_S = 5 * 60  # anything quicker is someone tapping through a list
LONGEST_GAP_S = 6 * 3600
LONGEST_HOP_M = 2000.0
PHONE_ERROR_M = 80.0  # on each axis, which puts a position 100 m off on average


def moves(checkins: Checkins, shortest_s: float = SHORTEST_GAP_S, longest_s: float = LONGEST_GAP_S) -> np.ndarray:
    """Returns the rows at which a move starts; it ends at the next row. Undated check-ins make none."""
    gap_s = np.floor(np.diff(checkins.time))
    timely = (gap_s >= shortest_s) & (gap_s <= longest_s)
    rows = np.flatnonzero(timely & (np.diff(checkins.user) == 0) & (np.diff(checkins.venue) != 0))
    hop_m = distance_m(checkins.lat[rows], checkins.lon[rows], checkins.lat[rows + 1], checkins.lon[rows + 1])
    return rows[hop_m < LONGEST_HOP_M]
