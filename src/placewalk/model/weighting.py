"""Tilting any method's scores toward little-known or close venues."""

import math

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.data.venues import Venues
from placewalk.kernels.compiling import kernel

_STEP = 10.0  # at full surprise, a well-known venue must score e**10 times a little-known one to beat it


def fame_of(venues: Venues) -> Scores:
    """0 for a little-known venue, and for others the log of their visitors over the average venue's."""
    excess = np.log(venues.visitor_counts / venues.visitor_counts.mean())
    return np.where(venues.little_known(), 0, np.maximum(excess, 1e-6)).astype(np.float32)


@kernel
def tilt(scores: Scores, venues: Indices, distances: Scores, fame: Scores, surprise: float, decay: float) -> Scores:
    """Shrinks a positive score and swells a negative one, so that a penalty always moves a venue down."""
    tilted = np.empty(len(scores), np.float32)
    for pair in range(len(scores)):
        renown, penalty = fame[venues[pair]], 0.0
        if renown > 0:
            penalty += surprise**2 * renown + _STEP * surprise**4  # the powers spread the effect over the whole range
        if decay > 0 and not math.isnan(distances[pair]):
            penalty += decay * math.log(distances[pair] + 100)
        tilted[pair] = scores[pair] * math.exp(-penalty if scores[pair] > 0 else penalty)
    return tilted
