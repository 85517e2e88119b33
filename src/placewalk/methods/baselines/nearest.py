"""The rule that ranks venues by their distance alone."""

from typing import Any

import numpy as np

from placewalk.arrays import Offsets, Scores
from placewalk.methods.base import Method, State
from placewalk.methods.reasons import Reason, Reasons
from placewalk.query.block import Block


class Nearest(Method):
    """The closest venues. With no position it has no answer."""

    learns_taste = False

    def score(self, state: State, block: Block) -> Scores:
        """Returns 1 / (metres + 100)."""
        return np.reciprocal(block.distance_m + 100)

    def explain(self, state: State, block: Block, pairs: Offsets, evidence: Any) -> Reasons:
        """Returns CLOSE for the venues within 500 m."""
        codes = np.where(block.distance_m[pairs] < 500, Reason.CLOSE, Reason.PLAIN)
        return Reasons(codes.astype(np.int32), np.zeros(len(pairs), np.int32))
