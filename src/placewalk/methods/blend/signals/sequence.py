"""Where people go from here: from the asker's venue, and from the venues around their position."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Scores
from placewalk.data.dataset import Dataset
from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.top_k import top_k
from placewalk.methods.blend.signals.base import (
    Ask,
    Rows,
    Shortlist,
    Signal,
    add_row,
    ln,
    prefetch_rows,
    put,
)
from placewalk.methods.blend.signals.outings import outing_links
from placewalk.methods.reasons import Reason

SIGNALS = (
    Signal("people who went next", Reason.NEXT_STOP),
    Signal("people who came from there", Reason.NEXT_STOP),
    Signal("link from here", Reason.NEXT_STOP, prior=0.2),
    Signal("link from here, over its links", Reason.NEXT_STOP, prior=0.1),
    Signal("links from near here", Reason.NEXT_STOP, prior=0.1),
    Signal("links from near here, over its links", Reason.NEXT_STOP),
    Signal("two links from here", Reason.NEXT_STOP, prior=0.1),
    Signal("links from own venues", prior=0.2),
)
CONTEXT = ("links from here", "links from near here")
_MOST_LINKS = 200
_GLANCE = 32  # the links followed from a venue that is one of many
_ANCHORS = 12
_ANCHOR_M = 150.0
_MOST_OWN = 32


class Sequence(NamedTuple):
    """Two venues are linked if someone went to both in one outing."""

    links: Rows  # weighted by people, and by how directly and how lately they went
    people: np.ndarray  # by link: those who went straight along it, and straight against it
    total: Scores  # by venue: the strength of its links


class Flows(NamedTuple):
    """Shares of the links that lead to each venue, by slot plus one."""

    from_here: Scores
    from_near: Scores
    near_total: float


def fit(dataset: Dataset) -> Sequence:
    return Sequence(*outing_links(dataset, _MOST_LINKS))


@kernel
def flows(sequence: Sequence, ask: Ask) -> Flows:
    (links, _, totals), slot_after, distances = sequence, ask.slot_after, ask.distances
    here = near = np.zeros(len(ask.venues) + 1, np.float32)  # with no position both stay zeros, as large as the world
    if ask.at >= 0:
        add_row(here, slot_after, links, ask.at, _MOST_LINKS, 1 / (totals[ask.at] + 5))
    total = 0.0
    if not math.isnan(ask.lon):
        near, pull = np.zeros(len(here), np.float32), np.empty(len(ask.venues), np.float32)
        for slot, venue in enumerate(ask.venues):
            pull[slot] = totals[np.uint32(venue)]
        for slot in range(len(pull)):
            pull[slot] *= _nearness(distances[slot])
        anchors = top_k(pull, _ANCHORS)
        for slot in anchors:
            total += pull[slot]
            prefetch_rows(links, ask.venues[slot : slot + 1], 2 * _GLANCE)
        for slot in anchors:
            depth = _GLANCE + int(2 * _MOST_LINKS * pull[slot] / total)
            add_row(near, slot_after, links, ask.venues[slot], depth, _nearness(distances[slot]) / (total + 5))
    return Flows(here, near, total)


@kernel
def describe(sequence: Sequence, flow: Flows, ask: Ask, shortlist: Shortlist, out: Scores, context: Scores) -> None:
    (links, people, totals), (from_here, from_near, near_total), slot_after = sequence, flow, ask.slot_after
    here_total = totals[ask.at] if ask.at >= 0 else 0.0
    put(context, 0, (ln(1 + here_total), ln(1 + near_total)))
    from_own = np.zeros(len(from_here), np.float32)
    onward = np.zeros(len(from_here), np.float32) if ask.at >= 0 else from_here  # which is zeros too
    first, stop = (links.offsets[ask.at], links.offsets[ask.at + 1]) if ask.at >= 0 else (0, 0)
    stride = len(ask.own) // _MOST_OWN + 1
    prefetch_rows(links, links.targets[first : min(stop, first + _ANCHORS)], _GLANCE)
    prefetch_rows(links, ask.own[::stride], _GLANCE)
    for link in range(first, min(stop, first + _ANCHORS)):
        venue = links.targets[link]
        add_row(onward, slot_after, links, venue, _GLANCE, links.weights[link] / (totals[venue] + 5))
    for venue in ask.own[::stride]:
        add_row(from_own, slot_after, links, venue, _GLANCE, stride / math.sqrt(totals[venue] + 5))

    for row, venue in enumerate(shortlist.venues):
        slot, total = shortlist.slots[row] + 1, totals[venue] + 5
        direct, near = from_here[slot] * (here_total + 5), from_near[slot] * (near_total + 5)
        values = (
            0.0,
            0.0,
            ln(1 + 3 * direct),
            ln(1 + 300 * direct / math.sqrt(total * (here_total + 5))),
            ln(1 + 300 * from_near[slot]),
            ln(1 + 300 * near / math.sqrt(total * (near_total + 5))),
            ln(1 + 300 * onward[slot] / (here_total + 5)),
            ln(1 + 100 * from_own[slot] / math.sqrt(total * (len(ask.own) + 1))),
        )
        put(out, row, values)
    for link in range(first, stop):
        row = shortlist.row_of[slot_after[links.targets[link]]]
        if row >= 0:
            put(out, row, (ln(1 + people[link, 0]), ln(1 + people[link, 1])))
            shortlist.facts[row, Reason.NEXT_STOP.value] = people[link, 0]


@kernel
def _nearness(metres: float) -> float:
    reach = metres * f32(1 / _ANCHOR_M)
    return f32(1) / (f32(1) + reach * reach * reach)
