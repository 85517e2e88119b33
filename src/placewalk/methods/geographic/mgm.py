"""The method `mgm`."""

from placewalk.arrays import Floats
from placewalk.methods.base import State
from placewalk.methods.mixins.centres import OnCentres
from placewalk.query.block import Query


class MGM(OnCentres):
    """Scores closeness to the centres around which the user checks in (Cheng, Yang, King and Lyu, 2012)."""

    def score_query(self, state: State, query: Query) -> Floats | None:
        """Returns the closeness, or None for a user with no centre."""
        return self.near_centres(state, query)
