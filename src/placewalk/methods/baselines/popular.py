"""The rule that ranks venues by their crowds alone."""

import numpy as np

from placewalk.arrays import Scores
from placewalk.methods.base import Method, State
from placewalk.query.block import Block


class Popular(Method):
    """The venues with the most distinct visitors."""

    learns_taste = False

    def score(self, state: State, block: Block) -> Scores:
        """Returns each venue's number of visitors."""
        return state.dataset.venues.visitor_counts.take(block.venues).astype(np.float32)
