import numpy as np

from placewalk.arrays import Floats, Scores
from placewalk.methods.base import State
from placewalk.methods.mixins.centres import OnCentres
from placewalk.methods.mixins.poisson import PoissonFactors
from placewalk.query.block import Block, Query


class MGMPFM(PoissonFactors, OnCentres):
    """Poisson factors for taste, times Gaussian centres for reach (Cheng, Yang, King and Lyu, 2012)."""

    def score(self, state: State, block: Block) -> Scores:
        return PoissonFactors.score(self, state, block) * OnCentres.score(self, state, block)

    def score_query(self, state: State, query: Query) -> Floats:
        """The reach alone. With no centre, taste decides."""
        reach = self.near_centres(state, query)
        return np.ones(len(query.venues)) if reach is None else reach
