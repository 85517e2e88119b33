"""The rule that sends people back to where they go most."""

import numpy as np

from placewalk.arrays import Scores
from placewalk.methods.base import Method, State
from placewalk.query.block import Block


class Favourites(Method):
    """The user's own venues, the most visited first."""

    learns_taste = False

    def score(self, state: State, block: Block) -> Scores:
        """Returns the user's check-ins at each venue, and NaN where they have none."""
        counts = block.own_counts()
        counts[counts == 0] = np.nan
        return counts
