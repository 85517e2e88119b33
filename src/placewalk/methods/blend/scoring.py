"""From described shortlists to scores, and from a score back to the signals that lifted it."""

import math

import numpy as np

from placewalk.arrays import CSR, Indices, Offsets, Scores
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.matmul import padded
from placewalk.kernels.ref import Ref
from placewalk.kernels.search import row_of
from placewalk.methods.blend.network import Network, forward, network_for, shared_input, slopes
from placewalk.methods.blend.shortlist import Described
from placewalk.methods.blend.signals.base import ln
from placewalk.methods.blend.signals.families import SIGNALS
from placewalk.methods.reasons import ABOUT_OTHERS, Reason
from placewalk.query.facts import friends_who_visited

_REASON_OF = np.array([signal.reason for signal in SIGNALS])
_LEAST_FACT = np.array([SMALLEST_GROUP if reason in ABOUT_OTHERS else 1 for reason in Reason])
# Nearly every listed venue is close and popular, so a more particular reason wins with less lift.
_INTEREST = np.array(
    [
        {Reason.PLAIN: 0, Reason.CLOSE: 0.3, Reason.VISITORS: 0.3, Reason.BUSY_NOW: 0.6}.get(reason, 1)
        for reason in Reason
    ]
)
_REPEATED = 0.7  # a reason is less interesting each time that a list gives it
_LEAST_LIFT = 0.02


@kernel
def final_scores(ensembles: Ref[Network], shortlists: Ref[Described]) -> Scores:
    """The chance that each venue is the one, were it on the shortlist; the rest keep their cheap scores, rescaled."""
    networks, described = ensembles.contents, shortlists.contents
    scores, pairs, offsets = described.rough, described.pairs, described.block.offsets
    for q, size in enumerate(described.sizes):
        first, stop = described.offsets[q], described.offsets[q + 1]
        network = network_for(networks, described.occasions[q])
        hidden, logits = np.empty((stop - first, len(network.bias)), np.float32), np.empty(stop - first, np.float32)
        forward(network, described.signals[first:stop], shared_input(network, described.context[q]), hidden, logits)
        top, total, gap, compared = f32(-np.inf), f32(0), 0.0, described.new_counts[q] or size
        for row in range(size):
            top = max(top, logits[row])
        for row in range(size):
            logit = max(logits[row] - top, f32(-40))
            gap += (row < compared) * (logit - ln(scores[pairs[first + row]])) / compared
            logits[row] = np.exp(logit)
            total += logits[row]
        vicinity, scale = scores[offsets[q] : offsets[q + 1]], f32(math.exp(gap) / total)
        for slot in range(len(vicinity)):
            vicinity[slot] *= scale
        for row in range(size):
            scores[pairs[first + row]] = logits[row] / total
    return scores


@kernel
def strongest_reasons(
    ensembles: Ref[Network], shortlists: Ref[Described], visitors: CSR, listed: Offsets
) -> tuple[Indices, Indices]:
    """For each listed pair, the true reason whose signals lift it most above the average of its shortlist."""
    networks, described = ensembles.contents, shortlists.contents
    block = described.block
    codes, numbers, start = np.zeros(len(listed), np.int32), np.zeros(len(listed), np.int32), 0
    while start < len(listed):
        q, stop = row_of(block.offsets, listed[start]), start
        while stop < len(listed) and block.offsets[q] <= listed[stop] < block.offsets[q + 1]:
            stop += 1
        rows, lifts = _lifts(network_for(networks, described.occasions[q]), described, q, listed[start:stop])
        interest = _INTEREST.copy()
        for i, row in enumerate(rows):
            if row < 0:
                continue
            facts, venue, best = described.facts[row], block.venues[listed[start + i]], _LEAST_LIFT
            facts[Reason.VISITORS.value] = visitors.offsets[venue + 1] - visitors.offsets[venue]
            if lifts[i, Reason.FRIENDS.value] > _LEAST_LIFT:
                facts[Reason.FRIENDS.value] = friends_who_visited(block.friends, q, visitors, venue)
            for code in range(len(interest)):
                if facts[code] >= _LEAST_FACT[code] and interest[code] * lifts[i, code] > best:
                    codes[start + i], numbers[start + i], best = code, facts[code], interest[code] * lifts[i, code]
            interest[codes[start + i]] = max(_REPEATED * interest[codes[start + i]], _INTEREST[codes[start + i]] / 3)
        start = stop
    return codes, numbers


@kernel
def _lifts(network: Network, described: Described, q: int, listed: Offsets) -> tuple[Offsets, Scores]:
    """For one query's listed pairs: the row of each, or -1 off the shortlist; and its lift by each reason."""
    first, size, width = described.offsets[q], described.sizes[q], len(_REASON_OF)
    rows, signals = np.full(len(listed), -1), np.zeros((padded(len(listed)), width), np.float32)
    typical, slope = np.zeros(width, np.float32), np.empty(width, np.float32)
    for row in range(first, first + size):
        own = described.signals[row]
        for column in range(width):
            typical[column] += own[column] * f32(1 / size)
        for i in range(len(listed)):
            if listed[i] == described.pairs[row]:
                rows[i] = row
                for column in range(width):
                    signals[i, column] = own[column]
    hidden = np.empty((len(signals), len(network.bias)), np.float32)
    forward(network, signals, shared_input(network, described.context[q]), hidden, np.empty(len(signals), np.float32))
    lifts = np.zeros((len(listed), len(_INTEREST)), np.float32)
    for i in range(len(listed)):
        slopes(network, hidden[i], slope)
        for column in range(width):
            lifts[i, _REASON_OF[column]] += slope[column] * (signals[i, column] - typical[column])
    return rows, lifts
