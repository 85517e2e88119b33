"""Tilting any method's scores toward little-known or close venues."""

import math

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.data.venues import Venues
from placewalk.kernels.compiling import kernel

_LEAST_FACTOR = 1e-4  # not 0, so that well-known venues keep their order at full surprise


def log_popularity_of(venues: Venues) -> Scores:
    """0 for a little-known venue, and for others the log of their visitors over the average venue's."""
    excess = np.log(venues.visitor_counts / venues.visitor_counts.mean())
    return np.where(venues.little_known(), 0, np.maximum(excess, 1e-6)).astype(np.float32)


@kernel
def rerank(
    scores: Scores, venues: Indices, distances: Scores, log_popularity: Scores, surprise: float, decay: float
) -> Scores:
    """Shrinks a positive score and swells a negative one, so that a penalty always moves a venue down."""
    reranked, step = np.empty(len(scores), np.float32), -math.log(max(1 - surprise, _LEAST_FACTOR))
    for pair in range(len(scores)):
        excess, penalty = log_popularity[venues[pair]], 0.0
        if excess > 0:
            penalty += step + surprise / 2 * excess
        if decay > 0 and not math.isnan(distances[pair]):
            penalty += decay * math.log(distances[pair] + 100)
        reranked[pair] = scores[pair] * math.exp(-penalty if scores[pair] > 0 else penalty)
    return reranked
