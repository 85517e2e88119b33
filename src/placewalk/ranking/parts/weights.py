"""The parts that multiply any method's scores: `surprise`, `distance_decay` and `boost`."""

import math

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.ref import Ref, borrow
from placewalk.methods.base import State
from placewalk.methods.baselines.nearby import SOFTENING_M
from placewalk.query.block import Block
from placewalk.query.options import Options
from placewalk.ranking.parts.base import DerivedTables, Draft, Step, pairs_of

_LEAST_FACTOR = 1e-4  # It is not 0, so that well-known venues keep their order at full surprise.


def surprise_step(options: Options, tables: DerivedTables) -> Step | None:
    """Returns the step for `surprise`, which lowers the venues with more visitors than the average one."""
    if not options.surprise:
        return None
    log_popularity = tables.model.state.derived(_log_popularity)
    return lambda draft: _penalise_popular(draft.ref, log_popularity, options.surprise, draft.log_factors)


def distance_step(options: Options, tables: DerivedTables) -> Step | None:
    """Returns the step for `distance_decay`."""
    if not options.distance_decay:
        return None
    return lambda draft: _penalise_far(draft.ref, options.distance_decay, draft.log_factors)


def boost_step(options: Options, tables: DerivedTables) -> Step | None:
    """Returns the step for `boost`. It comes after the filters, which a boosted venue does not escape."""
    if not options.boost:
        return None
    venues, factors = boosted_venues(options, tables)
    log_factors = np.log(factors)

    def boost(draft: Draft) -> None:
        pairs, which = pairs_of(draft.ref, 0, draft.size, venues)
        draft.log_factors[pairs] += log_factors[which]
        draft.required.append(pairs[factors[which] > 1])

    return boost


def boosted_venues(options: Options, tables: DerivedTables) -> tuple[Indices, Scores]:
    """Returns the index of each boosted venue, or -1 if it is unknown, and its factor."""
    return tables.indices_of(list(options.boost)), np.array(list(options.boost.values()), np.float32)


def _log_popularity(state: State) -> Scores:
    """Returns 0 for a little-known venue, and for any other the log of its visitors over the average venue's."""
    venues = state.dataset.venues
    excess = np.log(venues.visitor_counts * (len(venues) / max(venues.visitor_counts.sum(), 1)))
    return np.where(venues.little_known(), 0, np.maximum(excess, 1e-6)).astype(np.float32)


@kernel
def _penalise_popular(ref: Ref[Block], log_popularity: Scores, surprise: float, log_factors: Scores) -> None:
    venues, step = borrow(ref).venues, -math.log(max(1 - surprise, _LEAST_FACTOR))
    for pair, venue in enumerate(venues):
        if venue < len(log_popularity):
            excess = log_popularity[unsigned(venue)]
            log_factors[pair] -= (excess > 0) * step + surprise / 2 * excess


@kernel
def _penalise_far(ref: Ref[Block], decay: float, log_factors: Scores) -> None:
    for pair, metres in enumerate(borrow(ref).distance_m):
        if not math.isnan(metres):
            log_factors[pair] -= decay * math.log(metres + SOFTENING_M)
