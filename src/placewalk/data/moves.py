"""What a move is: a check-in that the same user soon follows with one at another venue nearby."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from placewalk.data.dataset import Checkins
from placewalk.geo import distance_m

SHORTEST_GAP_S = 5 * 60  # Anything quicker is someone tapping through a list.
LONGEST_GAP_S = 6 * 3600
LONGEST_HOP_M = 2000.0
PHONE_ERROR_M = 80.0  # on each axis, which puts a position 100 m off on average


@register_jitable
def is_move(gap_s: Any, hop_m: Any) -> Any:
    """Returns whether so long a gap and a hop to another venue make a move. It takes arrays, and works in kernels."""
    return (gap_s >= SHORTEST_GAP_S) & (gap_s < LONGEST_GAP_S + 1) & (hop_m < LONGEST_HOP_M)


def moves(checkins: Checkins) -> np.ndarray:
    """Returns the rows at which a move starts; it ends at the next row. Undated check-ins make none."""
    gap_s = np.diff(checkins.time)
    rows = np.flatnonzero(is_move(gap_s, 0.0) & (np.diff(checkins.user) == 0) & (np.diff(checkins.venue) != 0))
    hop_m = distance_m(checkins.lat[rows], checkins.lon[rows], checkins.lat[rows + 1], checkins.lon[rows + 1])
    return rows[is_move(gap_s[rows], hop_m)]
