"""Methods that exist only to be compared with: chance, and the simple rules with counts that follow a stream."""

import numpy as np

from placewalk.arrays import Scores, pair_keys
from placewalk.kernels.ref import Ref
from placewalk.methods.base import Method, State
from placewalk.methods.baselines.favourites import Favourites
from placewalk.methods.baselines.nearby import Nearby, nearby_scores
from placewalk.methods.baselines.nearest import Nearest
from placewalk.methods.baselines.popular import Popular
from placewalk.methods.changes import Changes
from placewalk.query.block import Block, Query


class Chance(Method):
    """Ranks the venues at random."""

    learns_taste = False

    def score_query(self, state: State, query: Query) -> np.ndarray:
        """Draws the scores from the seed, the user and the size of the vicinity."""
        return np.random.default_rng([state.seed, query.user + 1, len(query.venues)]).random(len(query.venues))


class _Visitors:
    """Counts each venue's distinct visitors, fitted and live."""

    def __init__(self, state: State) -> None:
        self.counts = state.dataset.venues.visitor_counts.copy()
        self.visits = set(pair_keys(*state.dataset.visits.links.pairs()).tolist())


class _LiveRule(Method):
    """Makes a rule see the venues and check-ins that came after its fit."""

    def update(self, state: State, changes: Changes) -> None:
        """Counts the new visitors. A stream erases nothing, so no count falls."""
        visitors = state.derived(_Visitors)
        last = max((change.venue for change in changes.venues), default=0)
        if last >= len(visitors.counts):
            visitors.counts = np.pad(visitors.counts, (0, last + 1))
        for user, venue, _ in changes.checkins:  # type: ignore[misc]
            visitors.counts[venue] += (visit := user << 32 | venue) not in visitors.visits
            visitors.visits.add(visit)


class _LivePopular(_LiveRule, Popular):
    def score(self, state: State, block: Block) -> Scores:
        return state.derived(_Visitors).counts.take(block.venues).astype(np.float32)


class _LiveNearby(_LiveRule, Nearby):
    def score(self, state: State, block: Ref[Block]) -> Scores:  # type: ignore[override]
        counts, no_popularity = state.derived(_Visitors).counts, np.empty(0)
        return nearby_scores(block, counts, no_popularity, float(self.own_weight), float(self.softening_m))


class _LiveNearest(_LiveRule, Nearest):
    pass


class _LiveFavourites(_LiveRule, Favourites):
    pass


_LIVE: dict[type[Method], type[Method]] = {
    Popular: _LivePopular,
    Nearby: _LiveNearby,
    Nearest: _LiveNearest,
    Favourites: _LiveFavourites,
}


def with_live_counts(method: Method) -> Method:
    """Returns the live version of a simple rule, and any other method as it is.

    An app's own SQL would read fresh counts, so a rule that stayed at its fit would be too easy to beat.
    """
    return _LIVE[type(method)](**dict(method)) if type(method) in _LIVE else method
