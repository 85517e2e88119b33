"""The parts of methods that score a venue by who else has been there. All work from the query's own visits."""

from typing import Any

import numpy as np

from placewalk.arrays import Floats, Indices, Mask, Offsets
from placewalk.learning.neighbours import cosine_neighbours
from placewalk.learning.power_law import log_distance_sums
from placewalk.learning.sparse import Row, dots_with, product, values_at
from placewalk.methods.base import Method, State
from placewalk.methods.reasons import Reason, Reasons
from placewalk.query.block import Block, Query


class Collaborative(Method):
    """Explains a new venue by its visitors who share a venue with the user."""

    def explain(self, state: State, block: Block, pairs: Offsets, evidence: Any) -> Reasons:
        """Counts, for each listed venue, its visitors who share a venue with the user."""
        sharers = np.zeros(len(pairs), np.int32)
        owners = np.searchsorted(block.offsets, pairs, side="right") - 1
        for q in np.unique(owners):
            listed = owners == q
            people = visitors_of(state, Row.ones(block.visits.links.row(q))).without(block.user[q])
            sharers[listed] = votes(state, Row.ones(people.indices), block.venues[pairs[listed]])
        is_own = np.isin(pairs, block.visit_pairs)
        return Reasons(np.where(is_own, Reason.PLAIN, Reason.SIMILAR_PEOPLE).astype(np.int32), sharers)


def user_zeros(state: State) -> Floats:
    """Returns a zero for each user, for `state.scratch`."""
    return np.zeros(state.dataset.user_count)


def venue_zeros(state: State) -> Floats:
    """Returns a zero for each venue, for `state.scratch`."""
    return np.zeros(state.dataset.venue_count)


def visitors_of(state: State, venues: Row) -> Row:
    """Returns, for each person, the sum of the values of the venues that they have visited."""
    return product(venues, state.dataset.visitors, None, state.scratch(user_zeros))


def votes(state: State, people: Row, venues: Indices) -> Floats:
    """Returns, for each venue, the sum of its visitors' values."""
    return dots_with(people, state.dataset.visitors, None, venues, state.scratch(user_zeros))


def similar_people(state: State, query: Query) -> Row:
    """Returns the cosine between the user's venues and each other person's."""
    visitors, visits = state.dataset.visitors, state.dataset.visits
    return cosine_neighbours(query.visited, visitors, visits.offsets, state.scratch(user_zeros)).without(query.user)


def unvisited(state: State, query: Query) -> Mask:
    """Marks the venues of the vicinity that are new to the user."""
    return values_at(Row.ones(query.visited), query.venues, state.scratch(venue_zeros)) == 0


def max_scaled(scores: Floats, is_new: Mask) -> Floats:
    """Scales scores so that the best new venue has 1, as in the papers. A visited one may have more.

    >>> max_scaled(np.array([8.0, 4.0, 1.0]), np.array([False, True, True])).tolist()
    [2.0, 1.0, 0.25]
    """
    return scores / ((scores * is_new).max() or scores.max() or 1)


def closeness(state: State, query: Query, exponent: float, is_new: Mask) -> Floats:
    """Returns the product of km ** exponent over the user's venues, over the best new venue's, and at most 1."""
    if not len(query.visited):
        return np.zeros(len(query.venues))
    logs = exponent * log_distance_sums(state.dataset.venues.spatial.xyz, query.visited, query.venues)
    best = logs[is_new].max() if is_new.any() else logs.max()
    return np.exp(np.minimum(logs - best, 0))


def if_positive(scores: Floats) -> Floats:
    """Replaces scores that are not positive with NaN, which leaves those venues to the fallback."""
    return np.where(scores.astype(np.float32) > 0, scores, np.nan)
