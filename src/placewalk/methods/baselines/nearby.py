import math

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.kernels.compiling import kernel
from placewalk.methods.base import Method, State, parameter
from placewalk.query.block import Block

OWN_WEIGHT = 20.0
SOFTENING_M = 100.0


class Nearby(Method):
    """The rule that an engineer writes in SQL: (20 × own check-ins + visitors) / (metres + 100)."""

    learns_taste = False

    own_weight: float = parameter(
        OWN_WEIGHT, "Visitors that one own check-in is worth", ge=0, search=(1, 200), log=True
    )
    softening_m: float = parameter(SOFTENING_M, "Metres added to every distance", gt=0, search=(10, 3000), log=True)

    def score(self, state: State, block: Block) -> Scores:
        return nearby_scores(block, state.dataset.venues.visitor_counts, self.own_weight, self.softening_m)


def nearby_scores(
    block: Block, visitor_counts: Indices, own_weight: float = OWN_WEIGHT, softening_m: float = SOFTENING_M
) -> Scores:
    """Also the fallback of every other method."""
    return _scores(block, visitor_counts, float(own_weight), float(softening_m))


@kernel(fastmath=False)  # equal inputs must tie exactly, wherever they lie in the block
def _scores(block: Block, visitor_counts: Indices, own_weight: float, softening_m: float) -> Scores:
    venues, distances, softening = block.venues, block.distance_m, np.float32(softening_m)
    scores = np.empty(len(venues), np.float32)
    for pair in range(len(venues)):
        scores[pair] = visitor_counts[np.uint32(venues[pair])]
    for visit, pair in enumerate(block.visit_pairs):
        if pair >= 0:
            scores[pair] += own_weight * block.visits.counts[visit]
    for pair in range(len(venues)):
        scores[pair] /= np.float32(1) if math.isnan(distances[pair]) else distances[pair] + softening
    return scores
