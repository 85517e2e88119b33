"""The rule that weighs a venue's crowd against its distance. It is also the fallback of every other method."""

import math

import numpy as np

from placewalk.arrays import Floats, Indices, Scores
from placewalk.kernels.compiling import kernel
from placewalk.kernels.ref import Ref, borrow
from placewalk.methods.base import Method, State, parameter
from placewalk.query.block import Block

OWN_WEIGHT = 20.0
SOFTENING_M = 100.0
_LEAST_CROWD = 0.1  # It is not 0, so that venues of which nothing is known are listed nearest first.
_NO_POPULARITY = np.empty(0)


class Nearby(Method):
    """The rule that an engineer writes in SQL: (20 × own check-ins + visitors) / (metres + 100)."""

    learns_taste = False
    takes_ref = True

    own_weight: float = parameter(
        OWN_WEIGHT, "Visitors that one own check-in is worth", ge=0, search=(1, 200), log=True
    )
    softening_m: float = parameter(SOFTENING_M, "Metres added to every distance", gt=0, search=(10, 3000), log=True)

    def score(self, state: State, block: Ref[Block]) -> Scores:  # type: ignore[override]
        """Returns the rule's scores."""
        visitor_counts = state.dataset.venues.visitor_counts
        return nearby_scores(block, visitor_counts, _NO_POPULARITY, float(self.own_weight), float(self.softening_m))


@kernel(fastmath=False)  # Equal inputs must tie exactly, wherever they lie in the block.
def nearby_scores(
    ref: Ref[Block], visitor_counts: Indices, popularity: Floats, own_weight: float, softening_m: float
) -> Scores:
    """Returns the rule's scores. The square root of any `popularity` stands in for visitors that are fewer."""
    block, softening = borrow(ref), np.float32(softening_m)
    venues, distances = block.venues, block.distance_m
    scores = np.empty(len(venues), np.float32)
    for pair in range(len(venues)):
        scores[pair] = visitor_counts[np.uint32(venues[pair])]
    for pair in range(len(venues) if len(popularity) else 0):
        count = popularity[np.uint32(venues[pair])]
        scores[pair] = max(scores[pair], _LEAST_CROWD + (math.sqrt(count) if count > 0 else 0))
    for visit, pair in enumerate(block.visit_pairs):
        if pair >= 0:
            scores[pair] += own_weight * block.visits.counts[visit]
    for pair in range(len(venues)):
        scores[pair] /= np.float32(1) if math.isnan(distances[pair]) else distances[pair] + softening
    return scores
