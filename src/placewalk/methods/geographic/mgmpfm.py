"""The method `mgmpfm`."""

import numpy as np

from placewalk.arrays import Floats, Scores
from placewalk.methods.base import State
from placewalk.methods.mixins.centres import OnCentres
from placewalk.methods.mixins.poisson import PoissonFactors
from placewalk.query.block import Block, Query


class MGMPFM(PoissonFactors, OnCentres):
    """Multiplies Poisson factors for taste by Gaussian centres for reach (Cheng, Yang, King and Lyu, 2012)."""

    def score(self, state: State, block: Block) -> Scores:
        """Returns the product of taste and reach."""
        return PoissonFactors.score(self, state, block) * OnCentres.score(self, state, block)

    def score_query(self, state: State, query: Query) -> Floats:
        """Returns the reach alone. With no centre it is 1, so that taste decides."""
        reach = self.near_centres(state, query)
        return np.ones(len(query.venues)) if reach is None else reach
