"""From described shortlists to scores, and from a score back to the signals that lifted it."""

import math

import numpy as np

from placewalk.arrays import Indices, Links, Offsets, Scores
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.kernel import kernel
from placewalk.learning.tiles import ROWS
from placewalk.methods.blend.network import Network, forward, network_for, slopes
from placewalk.methods.blend.shortlist import Described
from placewalk.methods.blend.signals.base import ln
from placewalk.methods.blend.signals.families import SIGNALS
from placewalk.methods.reasons import ABOUT_OTHERS, Reason
from placewalk.query.block import Block
from placewalk.query.eligibility import query_of
from placewalk.query.facts import friends_who_visited

_REASON_OF = np.array([signal.reason for signal in SIGNALS])
_LEAST_FACT = np.array([SMALLEST_GROUP if reason in ABOUT_OTHERS else 1 for reason in Reason])
# Nearly every listed venue is close and popular, so a more particular reason wins with less lift.
_INTEREST = np.array([{Reason.PLAIN: 0, Reason.CLOSE: 0.3, Reason.VISITORS: 0.3}.get(reason, 1) for reason in Reason])
_LEAST_LIFT = 0.05


@kernel
def final_scores(networks: Network, described: Described, offsets: Offsets) -> Scores:
    """The chance that each venue is the one, were it on the shortlist; the rest keep their cheap scores, rescaled."""
    scores, pairs = described.rough, described.pairs
    for q, size in enumerate(described.sizes):
        first, stop = described.offsets[q], described.offsets[q + 1]
        network = network_for(networks, described.occasions[q])
        hidden, logits = np.empty((stop - first, len(network.bias)), np.float32), np.empty(stop - first, np.float32)
        forward(network, described.signals[first:stop], described.context[q], hidden, logits)
        top, total, gap, compared = np.float32(-np.inf), np.float32(0), 0.0, described.new_counts[q] or size
        for row in range(size):
            top = max(top, logits[row])
        for row in range(size):
            logit = max(logits[row] - top, np.float32(-40))
            gap += (row < compared) * (logit - ln(scores[pairs[first + row]])) / compared
            logits[row] = np.exp(logit)
            total += logits[row]
        vicinity, scale = scores[offsets[q] : offsets[q + 1]], np.float32(math.exp(gap) / max(total, 1))
        for slot in range(len(vicinity)):
            vicinity[slot] *= scale
        for row in range(size):
            scores[pairs[first + row]] = logits[row] / total
    return scores


@kernel
def strongest_reasons(
    networks: Network, described: Described, block: Block, visitors: Links, listed: Offsets
) -> tuple[Indices, Indices]:
    """For each listed pair, the true reason whose signals lift it most above the average of its shortlist."""
    codes, numbers, width = np.zeros(len(listed), np.int32), np.zeros(len(listed), np.int32), len(_REASON_OF)
    signals, typical, slope = described.signals, np.empty(width, np.float32), np.empty(width, np.float32)
    hidden, unused = np.empty((ROWS, networks.bias.shape[1]), np.float32), np.empty(ROWS, np.float32)
    lifts, averaged_for = np.empty(len(_INTEREST)), -1
    for i, pair in enumerate(listed):
        q, venue = query_of(block.offsets, pair), block.venues[pair]
        row, stop = described.offsets[q], described.offsets[q] + described.sizes[q]
        if q != averaged_for:
            _mean_row(signals[row:stop], typical)
            averaged_for = q
        while row < stop and described.pairs[row] != pair:
            row += 1
        if row == stop:
            continue
        network, tile = network_for(networks, described.occasions[q]), row - row % ROWS
        forward(network, signals[tile : tile + ROWS], described.context[q], hidden, unused)
        slopes(network, hidden[row - tile], slope)
        lifts.fill(0)
        for column in range(width):
            lifts[_REASON_OF[column]] += slope[column] * (signals[row, column] - typical[column])

        facts, best = described.facts[row], _LEAST_LIFT
        facts[Reason.FRIENDS.value] = friends_who_visited(block.friends, q, visitors, venue)
        facts[Reason.VISITORS.value] = visitors.offsets[venue + 1] - visitors.offsets[venue]
        for code in range(len(lifts)):
            if facts[code] >= _LEAST_FACT[code] and _INTEREST[code] * lifts[code] > best:
                codes[i], numbers[i], best = code, facts[code], _INTEREST[code] * lifts[code]
    return codes, numbers


@kernel
def _mean_row(rows: Scores, mean: Scores) -> None:
    mean.fill(0)
    for row in range(len(rows)):
        for column in range(len(mean)):
            mean[column] += rows[row, column] * np.float32(1 / len(rows))
