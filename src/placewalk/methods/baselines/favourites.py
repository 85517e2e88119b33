import numpy as np

from placewalk.arrays import Scores
from placewalk.methods.base import Method, State
from placewalk.query.block import Block


class Favourites(Method):
    """The user's own venues, the most visited first."""

    learns_taste = False

    def score(self, state: State, block: Block) -> Scores:
        counts = block.own_counts()
        counts[counts == 0] = np.nan
        return counts
