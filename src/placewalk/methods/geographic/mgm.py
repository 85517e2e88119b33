from placewalk.arrays import Floats
from placewalk.methods.base import State
from placewalk.methods.mixins.centres import OnCentres
from placewalk.query.block import Query


class MGM(OnCentres):
    """Closeness to the centres around which the user checks in (Cheng, Yang, King and Lyu, 2012)."""

    def score_query(self, state: State, query: Query) -> Floats | None:
        return self.near_centres(state, query)
