"""The parameters of Gaussian centres, for the methods that score by them."""

from placewalk.arrays import Floats
from placewalk.learning.centres import centre_scores, find_centres
from placewalk.methods.base import Method, State, parameter
from placewalk.query.block import Query


class OnCentres(Method):
    """Scores venues by their closeness to the user's centres of activity."""

    reach_km: float = parameter(15.0, "How far a centre gathers venues", gt=0, search=(0.3, 50), log=True)
    least_share: float = parameter(
        0.02, "Share of the user's check-ins that a centre needs", ge=0.001, le=1, search=(0.005, 0.3), log=True
    )
    checkin_power: float = parameter(0.2, "Power of a centre's check-ins in its weight", ge=0, le=5, search=(0, 1))
    least_variance: float = parameter(1e-6, "Added to a centre's variances, in square degrees", ge=1e-10, le=1)

    def near_centres(self, state: State, query: Query) -> Floats | None:
        """Returns the scores, or None for a user with no centre. Centres come from the query's own visits."""
        venues = state.dataset.venues
        if not len(query.visited):
            return None
        centres = find_centres(
            venues, query.visited, query.counts, self.reach_km * 1000, self.least_share, self.least_variance
        )
        return centre_scores(centres, self.checkin_power, venues, query.venues) if len(centres.checkins) else None
