"""Asking a method for scores and reasons, in the terms that it knows.

A live method knows every venue and user, and is given the block itself. Any other method is given a translation of
the block into its own dataset, without the visits that must be no evidence of the user's taste.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, Protocol

import numpy as np

from placewalk.arrays import CSR, Indices, Mask, Offsets, Scores
from placewalk.data.dataset import Visits
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.errors import InputError
from placewalk.kernels.compiling import fixed_types, kernel
from placewalk.kernels.ref import Ref, borrow, unwrap, wrap
from placewalk.kernels.search import find_sorted
from placewalk.methods.base import Method, Scored, State
from placewalk.methods.reasons import Reasons
from placewalk.methods.training_data import is_restricted, method_view
from placewalk.query.assembly import pairs_of_visits
from placewalk.query.block import Block
from placewalk.query.eligibility import SENSITIVE
from placewalk.ranking.fitted import Fitted


class Scorer(Protocol):
    """A scorer stands between the ranking path and a method. Both of its calls are made inside `with reading:`."""

    reading: AbstractContextManager

    def score(self, ref: Ref[Block]) -> tuple[Scores, Any]:
        """Returns a score for each pair, NaN for none, and the evidence that `explain` needs."""

    def explain(self, pairs: Offsets, evidence: Any) -> Reasons | None:
        """Returns the method's reasons for some of the pairs that it scored."""


def scorer_of(model: Fitted) -> Scorer:
    """Returns the scorer for a model's method."""
    return (
        _DirectScorer(model.method, model.state, model.updates) if model.method.is_live else _TranslatingScorer(model)
    )


class _DirectScorer:
    """Calls a method. One that takes a Ref is compiled, and gives arrays of the right types. Any other is checked."""

    def __init__(self, method: Method, state: State, reading: AbstractContextManager) -> None:
        self._method, self._state, self._takes_ref, self.reading = method, state, method.takes_ref, reading

    def score(self, ref: Ref[Block]) -> tuple[Scores, Any]:
        block: Any = ref if self._takes_ref else unwrap(ref)
        scored = self._method.score(self._state, block)
        scores, found = scored if isinstance(scored, Scored) else (scored, None)
        if not self._takes_ref and (scores := np.ascontiguousarray(scores, np.float32)).shape != block.venues.shape:
            raise InputError(f"The method {self._method.name} must give one score for each venue of the block.")
        return scores, (block, found)

    def explain(self, pairs: Offsets, evidence: Any) -> Reasons | None:
        block, found = evidence
        reasons = self._method.explain(self._state, block, pairs, found)
        if self._takes_ref or reasons is None:
            return reasons
        return Reasons(*(np.ascontiguousarray(column, np.int32) for column in reasons))


class _Translation(NamedTuple):
    # By the model's indices: the method's index, or -1. Both keep the order of those that they keep.
    user: Indices
    venue: Indices
    # By the method's indices
    visits: Visits
    established: Mask
    established_visitors: Indices
    is_restricted: bool


class _TranslatingScorer:
    def __init__(self, model: Fitted) -> None:
        view = model.state.derived(method_view)
        self.reading: AbstractContextManager = nullcontext()
        self._live, self._direct = model.live, view.state and _DirectScorer(model.method, view.state, self.reading)
        known = (view.state or model.state).dataset
        evidence = (known.visits, known.established, known.venues.established_visitors)
        self._translation = wrap(
            _Translation(view.user, view.venue, *evidence, is_restricted(model.method, model.privacy))
        )

    def score(self, ref: Ref[Block]) -> tuple[Scores, Any]:
        live = self._live
        translated, origins, pair_count = _translate(ref, self._translation, live.erased, live.catalogue.flags)
        if not self._direct:
            return np.full(pair_count, np.nan, np.float32), None
        known_scores, evidence = self._direct.score(translated)
        return _scattered(known_scores, origins, pair_count), (origins, evidence)

    def explain(self, pairs: Offsets, evidence: Any) -> Reasons | None:
        assert self._direct
        origins, known_evidence = evidence
        return self._direct.explain(origins.searchsorted(pairs), known_evidence)


@kernel
def _scattered(values: Scores, places: Offsets, length: int) -> Scores:
    """Returns an array with the values at these places, and NaN elsewhere."""
    scores = np.full(length, np.nan, np.float32)
    for i in range(len(places)):
        scores[np.uint64(places[i])] = values[i]
    return scores


@fixed_types
@kernel
def _translate(
    ref: Ref[Block], translation_ref: Ref[_Translation], erased: Mask, flags: np.ndarray
) -> tuple[Ref[Block], Offsets, int]:
    """Returns the method's block, the pair that each of its pairs came from, and the number of pairs at first."""
    block, translation = ref.contents, borrow(translation_ref)
    size, room, known_venues = len(block.user), len(block.venues), translation.venue
    user, at, time = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size)
    offsets, origins = np.zeros(size + 1, np.int64), np.empty(room, np.int64)
    venues, distances, eligible = np.empty(room, np.int32), np.empty(room, np.float32), np.empty(room, np.bool_)
    count = np.uint64(0)
    for q in range(size):
        user[q] = _known_user(translation, erased, block.user[q])
        at[q] = _as_evidence(translation, flags, user[q], block.at[q])
        time[q] = block.time[q] if np.isnan(block.arrive[q]) else block.arrive[q]  # These methods know one time.
        for pair in range(np.uint64(block.offsets[q]), np.uint64(block.offsets[q + 1])):
            venue = np.uint64(block.venues[pair])
            if venue >= len(known_venues):
                break
            venues[count], distances[count] = known_venues[venue], block.distance_m[pair]
            eligible[count], origins[count] = block.eligible[pair], pair
            count += np.uint64(known_venues[venue] >= 0)
        offsets[q + 1] = count
    venues, visits = venues[:count], _translate_visits(block.visits, translation, flags, user)
    translated = Block(
        user,
        at,
        block.lat,
        block.lon,
        time,
        block.arrive,
        block.depth,
        block.companion,
        offsets,
        venues,
        distances[:count],
        eligible[:count],
        block.required[:0],
        visits,
        pairs_of_visits(offsets, venues, visits),
        _translate_friends(block.friends, translation, erased),
    )
    return Ref(translated), origins[:count], room


@kernel(allocates=False)
def _known_user(translation: _Translation, erased: Mask, user: int) -> int:
    return translation.user[user] if 0 <= user < len(translation.user) and not erased[user] else -1


@kernel(allocates=False)
def _as_evidence(translation: _Translation, flags: np.ndarray, user: int, venue: int) -> int:
    """Returns the method's index of a venue that the user has been to, or -1 if that must tell the method nothing.

    A venue with very few other visitors would lead straight to their other places.
    """
    known = translation.venue[venue] if 0 <= venue < len(translation.venue) else -1
    if known < 0 or not translation.is_restricted:
        return known
    others, visits = translation.established_visitors[known], translation.visits
    if user >= 0 and translation.established[user]:
        others -= find_sorted(visits.venues, visits.offsets[user], visits.offsets[user + 1], known) >= 0
    return known if others >= SMALLEST_GROUP and flags[venue] & SENSITIVE == 0 else -1


@kernel
def _translate_visits(visits: Visits, translation: _Translation, flags: np.ndarray, users: Indices) -> Visits:
    offsets, room, count = np.zeros(len(users) + 1, np.int64), len(visits.venues), 0
    venues, counts, last_times = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
    for q, user in enumerate(users):
        for visit in range(visits.offsets[q], visits.offsets[q + 1]):
            venues[count] = _as_evidence(translation, flags, user, visits.venues[visit])
            counts[count], last_times[count] = visits.counts[visit], visits.last_times[visit]
            count += venues[count] >= 0
        offsets[q + 1] = count
    return Visits(offsets, venues[:count], counts[:count], last_times[:count])


@kernel
def _translate_friends(friends: CSR, translation: _Translation, erased: Mask) -> CSR:
    offsets, known, count = np.zeros(len(friends.offsets), np.int64), np.empty(len(friends.targets), np.int32), 0
    for q in range(len(offsets) - 1):
        for link in range(friends.offsets[q], friends.offsets[q + 1]):
            known[count] = _known_user(translation, erased, friends.targets[link])
            count += known[count] >= 0
        offsets[q + 1] = count
    return CSR(offsets, known[:count])
