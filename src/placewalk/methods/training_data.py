"""The check-ins that a method may learn from, and the way between its indices and the model's.

A method that is not live knows nothing of privacy. It is fitted on a smaller dataset that lacks whatever could give a
person away, and it is shown only that dataset's users and venues. A live method sees everything, and guards it itself.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Arrays, Indices, Mask, Scores
from placewalk.data.building import subset
from placewalk.data.dataset import Dataset
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.data.standing import DAY_S
from placewalk.methods.base import Method, State, Vectors
from placewalk.parallel.context import Context

# The fitted arrays record which check-ins they came from, so that a later change of the rules cannot misalign them.
_LEARNED_FROM = "learned_from_checkins"


class MethodView(NamedTuple):
    """A view holds a method's own state, and the method's index of each of the model's users and venues, or -1."""

    state: State | None  # None if there was nothing to learn from
    user: Indices
    venue: Indices


def is_restricted(method: Method, privacy: bool) -> bool:
    """Returns whether privacy withholds check-ins and visits from the method."""
    return privacy and method.learns_taste and not method.is_live


def shareable_checkins(dataset: Dataset) -> Mask:
    """Returns which check-ins may shape other people's lists: those a day old, at venues that are not sensitive."""
    checkins = dataset.checkins
    latest = np.fmax.reduce(checkins.time, initial=-np.inf)
    return ~(checkins.time > latest - DAY_S) & ~dataset.venues.sensitive[checkins.venue]


def _part_of(dataset: Dataset, allowed: Mask) -> Dataset:
    """Returns the dataset of some check-ins. Its venues stay where they are, and so keep their order."""
    if allowed.all():
        return dataset
    pinned = replace(dataset.venues, pinned=np.ones(dataset.venue_count, bool))
    return subset(replace(dataset, venues=pinned), allowed)


def fit_arrays(method: Method, dataset: Dataset, context: Context) -> Arrays:
    """Fits the method on the check-ins that it may learn from, and returns the arrays to keep with `dataset`."""
    if not is_restricted(method, context.privacy):
        return method.fit(dataset, context) if method.is_live or dataset.user_count else {}
    allowed = shareable_checkins(dataset)
    if method.learns_users:
        # What is learned of a user cannot be taken back at a query, so visits that are no evidence must stay out.
        venues = dataset.venues
        allowed &= (~venues.private & (venues.established_visitors > SMALLEST_GROUP))[dataset.checkins.venue]
    arrays = method.fit(_part_of(dataset, allowed), context) if allowed.any() else {}
    return arrays | {_LEARNED_FROM: np.packbits(allowed)}


def needs_refit(method: Method, arrays: Arrays, privacy: bool) -> bool:
    """Returns whether the arrays were learned from check-ins that privacy withholds, as those of format 1 were."""
    return is_restricted(method, privacy) and _LEARNED_FROM not in arrays


def method_view(state: State) -> MethodView:
    """Returns the view of a method that is not live, from the model's state. It is meant for `state.derived`."""
    row_count = len(state.dataset.checkins.user)
    if _LEARNED_FROM not in state.arrays:
        return view_of(state, np.ones(row_count, bool))
    return view_of(state, np.unpackbits(state[_LEARNED_FROM], count=row_count).view(bool))


def view_of(state: State, allowed: Mask) -> MethodView:
    """Returns the state as if its dataset had only the `allowed` check-ins."""
    dataset = state.dataset
    if not allowed.any():
        return MethodView(None, np.full(dataset.user_count, -1, np.int32), np.full(dataset.venue_count, -1, np.int32))
    if allowed.all():
        return MethodView(state, *(np.arange(n, dtype=np.int32) for n in (dataset.user_count, dataset.venue_count)))
    part = _part_of(dataset, allowed)
    return MethodView(
        State(part, state.arrays, state.seed, state.privacy),
        part.user_ids.find_all(dataset.user_ids.series),
        part.venues.ids.find_all(dataset.venues.ids.series),
    )


def admitted_venues(method: Method, state: State) -> Mask | None:
    """Returns `method.admits` by the model's venues. Those that the method does not know are admitted."""
    if method.is_live or type(method).admits is Method.admits:
        return method.admits(state)
    view = state.derived(method_view)
    admitted = method.admits(view.state) if view.state else None
    return None if admitted is None else np.append(admitted, True)[view.venue]


def vectors_of(method: Method, state: State) -> Vectors | None:
    """Returns `method.vectors` by the model's users and venues. Those that the method does not know have NaN."""
    if method.is_live or type(method).vectors is Method.vectors:
        return method.vectors(state)
    view = state.derived(method_view)
    vectors = method.vectors(view.state) if view.state else None
    return vectors and Vectors(_rows(vectors.users, view.user), _rows(vectors.venues, view.venue))


def _rows(matrix: Scores, indices: Indices) -> Scores:
    rows = matrix[indices]
    rows[indices < 0] = np.nan
    return rows
