"""From shortlists to scores, and from a score back to the signals that lifted it."""

from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import Indices, Offsets, Scores
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.kernels.compiling import f32, fixed_types, kernel, unsigned
from placewalk.kernels.matmul import add_product, padded
from placewalk.kernels.ref import Ref, borrow
from placewalk.kernels.search import find_sorted, row_of
from placewalk.kernels.simd import padded_table
from placewalk.kernels.top_k import nth_largest
from placewalk.methods.blend.candidates import Candidates
from placewalk.methods.blend.network import LINEAR, Network, backward, forward
from placewalk.methods.blend.signals.columns import REASON_OF_SIGNAL, SIGNAL_COUNT
from placewalk.methods.reasons import ABOUT_OTHERS, Reason

_LEAST_FACT = np.array([SMALLEST_GROUP if reason in ABOUT_OTHERS else 1 for reason in Reason])
# A venue's index or an hour can be 0, which as a fact would mean untrue, so these are stored plus one.
_FACT_OFFSET = np.array([reason in (Reason.LIKE_OWN_VENUE, Reason.KIND_FOR_HOUR) for reason in Reason])
# Nearly every listed venue is close and popular, so a more particular reason wins with less lift.
_INTEREST_BY_REASON = {Reason.PLAIN: 0, Reason.CLOSE: 0.2, Reason.VISITORS: 0.3, Reason.LIKE_OWN_VENUE: 2}
_INTEREST = np.array([_INTEREST_BY_REASON.get(reason, 1) for reason in Reason])
_WITH_REASON = np.flatnonzero(REASON_OF_SIGNAL).astype(np.uint32)
_REPEATED = 0.6  # A reason is less interesting each time that a list gives it.
_LEAST_LIFT = 0.01
_LARGEST_LOGIT = f32(40)  # This keeps scores well inside the range of float32.


class Ranker(NamedTuple):
    """The network, with the transposes that explaining needs."""

    network: Network
    by_signal_t: Scores
    by_first_t: Scores

    @classmethod
    def of(cls, network: Network) -> Self:
        """Returns the ranker. Its matrices begin on cache lines, since a load across two lines takes twice as long."""
        *matrices, output = network
        aligned = Network._make([*map(_aligned, matrices), output])
        return cls(aligned, _aligned(network.by_signal.T), _aligned(network.by_first.T))


def _aligned(matrix: Scores) -> Scores:
    copy = padded_table(*matrix.shape)
    copy[:] = matrix
    return copy


@fixed_types
@kernel
def score_candidates(ranker: Ref[Ranker], candidates: Ref[Candidates]) -> Scores:
    """Returns scores that are proportional to the chance that each venue is the one.

    Venues off the shortlist keep their retrieval scores, scaled to lie below the shortlist's upper half.
    """
    network, found = borrow(ranker).network, borrow(candidates)
    scores = candidates.contents.retrieval_scores
    for q, size in enumerate(found.sizes):
        if size == 0:
            continue
        first, stop = found.offsets[q], found.offsets[q + 1]
        signals, kinds = found.signals[first:stop], found.kinds[first:stop]
        chances = forward(network, found.context[q], found.origin_kinds[q], signals, kinds).scores[:size]
        pairs, retrieved = found.pairs[first : first + size], np.empty(size, np.float32)
        for row in range(size):
            logit = chances[row] + found.log_priors[first + row]
            chances[row] = np.exp(min(max(logit, -_LARGEST_LOGIT), _LARGEST_LOGIT))
            retrieved[row] = scores[pairs[row]]
        middle = (size + 1) // 2
        scale = f32(0.5) * nth_largest(chances.copy(), middle) / nth_largest(retrieved, middle)
        vicinity = scores[found.pair_offsets[q] : found.pair_offsets[q + 1]]
        for slot in range(len(vicinity)):
            vicinity[slot] *= scale
        for row in range(size):
            scores[pairs[row]] = chances[row]
    return scores


@fixed_types
@kernel
def strongest_reasons(ranker: Ref[Ranker], candidates: Ref[Candidates], listed: Offsets) -> tuple[Indices, Indices]:
    """Returns, for each listed pair, the true reason whose signals lift it most above its shortlist's average."""
    found = borrow(candidates)
    codes, numbers, start = np.zeros(len(listed), np.int32), np.zeros(len(listed), np.int32), 0
    while start < len(listed):
        q, stop = row_of(found.pair_offsets, listed[start]), start
        while stop < len(listed) and found.pair_offsets[q] <= listed[stop] < found.pair_offsets[q + 1]:
            stop += 1
        rows, lifts = _lifts(borrow(ranker), found, q, listed[start:stop])
        interest = _INTEREST.copy()
        for i, row in enumerate(rows):
            if row < 0:
                continue
            facts, best, chosen = found.facts[row], _LEAST_LIFT, 0
            for code in range(len(_INTEREST)):
                worth = interest[code] * lifts[code, i] * (facts[code] >= _LEAST_FACT[code])
                chosen, best = code if worth > best else chosen, worth if worth > best else best
            codes[start + i], numbers[start + i] = chosen, facts[chosen] - _FACT_OFFSET[chosen]
            interest[chosen] = max(_REPEATED * interest[chosen], _INTEREST[chosen] / 10)
        start = stop
    return codes, numbers


@kernel
def _lifts(ranker: Ranker, found: Candidates, q: int, listed: Offsets) -> tuple[Offsets, Scores]:
    """Returns each listed pair's row (or -1), and by reason and pair the sum of slope × (signal - its mean)."""
    first, size, count = found.offsets[q], found.sizes[q], padded(len(listed))
    rows, kinds = np.empty(len(listed), np.int64), np.zeros(count, np.int32)
    signals, mean = np.zeros((count, SIGNAL_COUNT), np.float32), np.zeros(SIGNAL_COUNT, np.float32)
    for row in range(first, first + size):
        own = found.signals[row]
        for column in range(SIGNAL_COUNT):
            mean[column] += own[column] * f32(1 / size)
    for i, pair in enumerate(listed):
        row = rows[i] = find_sorted(found.pairs, first, first + size, pair)
        if row >= 0:
            kinds[i] = found.kinds[row]
            for column in range(SIGNAL_COUNT):
                signals[i, column] = found.signals[unsigned(row), column]

    activations = forward(ranker.network, found.context[q], found.origin_kinds[q], signals, kinds)
    at_first = backward(ranker.network, ranker.by_first_t, activations, np.ones(count, np.float32))[0]
    slopes, lifts = np.zeros((count, SIGNAL_COUNT), np.float32), np.zeros((len(_INTEREST), count), np.float32)
    add_product(slopes, at_first, ranker.by_signal_t)
    for signal in _WITH_REASON:
        lift, linear, usual = lifts[REASON_OF_SIGNAL[signal]], activations.query[LINEAR + signal], mean[signal]
        for i in range(len(listed)):
            lift[i] += (slopes[i, signal] + linear) * (signals[i, signal] - usual)
    return rows, lifts
