"""Where people go from here: from the asker's venue, and from the venues around their position."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import Indices, Offsets, Scores, offsets_of
from placewalk.data.dataset import Dataset
from placewalk.data.moves import LONGEST_GAP_S, SHORTEST_GAP_S
from placewalk.kernel import kernel
from placewalk.largest import largest
from placewalk.methods.blend.signals.base import (
    DAY_S,
    Ask,
    Shortlist,
    Signal,
    add_at,
    days_before,
    end_of,
    ln,
    put,
    strongest_per_row,
)
from placewalk.methods.reasons import Reason
from placewalk.query.eligibility import locate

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
_OUTING_STEPS = 6
_OUTING_S = DAY_S
_MOST_LINKS = 200
_ANCHORS = 16
_ANCHOR_M = 150.0
_MOST_OWN = 32


class Sequence(NamedTuple):
    """Two venues are linked if someone went to both in one outing."""

    offsets: Offsets
    targets: Indices
    strength: Scores  # people, weighted by how directly and how lately they went
    people: Indices  # by link: those who went straight along it, and straight against it
    total: Scores  # by venue: the strength of its links


class Flows(NamedTuple):
    """Shares of the links that lead to each venue, by slot plus one."""

    from_here: Scores
    from_near: Scores
    near_total: float


def fit(dataset: Dataset) -> Sequence:
    checkins = dataset.checkins
    freshness = 0.3 + 0.7 * 0.5 ** (days_before(end_of(dataset), checkins.time) / 90)
    parts = []
    for steps in range(1, _OUTING_STEPS + 1):
        gap_s = checkins.time[steps:] - checkins.time[:-steps]
        rows = np.flatnonzero((gap_s < _OUTING_S) & (checkins.user[steps:] == checkins.user[:-steps]))
        rows = rows[checkins.venue[rows] != checkins.venue[rows + steps]]
        direct = (steps == 1) & (gap_s[rows] <= LONGEST_GAP_S)
        pace = np.where(gap_s[rows] < SHORTEST_GAP_S, 0.5, np.where(gap_s[rows] > LONGEST_GAP_S, 0.3, 1))
        strength = (freshness[rows] * pace / steps).astype(np.float32)
        before, after = checkins.venue[rows].astype(np.int64), checkins.venue[rows + steps].astype(np.int64)
        for link, weight, along in ((before << 32 | after, 1.0, True), (after << 32 | before, 0.6, False)):
            columns = {"strength": weight * strength, "along": direct & along, "against": direct & (not along)}
            parts.append(pl.DataFrame({"link": link, "user": checkins.user[rows], **columns}))
    by_person = pl.concat(parts).group_by("link", "user").max()
    # Whole numbers add up the same in any order.
    links = by_person.group_by("link").agg(
        (pl.col("strength") * 1024).cast(pl.Int64).sum(), pl.col("along", "against").sum()
    )
    links = links.sort("link")
    link, strength = links["link"].to_numpy(), links["strength"].to_numpy() / 1024
    kept = strongest_per_row(link >> 32, strength, _MOST_LINKS)
    return Sequence(
        offsets_of(np.bincount(link[kept] >> 32, minlength=dataset.venue_count)),
        link[kept].astype(np.int32),
        strength[kept].astype(np.float32),
        np.ascontiguousarray(links.select("along", "against").to_numpy()[kept], np.int32),
        np.bincount(link >> 32, strength, dataset.venue_count).astype(np.float32),
    )


@kernel
def flows(sequence: Sequence, ask: Ask) -> Flows:
    here, near = np.zeros(len(ask.venues) + 1, np.float32), np.zeros(len(ask.venues) + 1, np.float32)
    if ask.at >= 0:
        _follow(sequence, ask, ask.at, 1 / (sequence.total[ask.at] + 5), here)
    total = 0.0
    if not math.isnan(ask.lon):
        pull = np.empty(len(ask.venues), np.float32)
        for slot, venue in enumerate(ask.venues):
            pull[slot] = sequence.total[np.uint32(venue)] * _nearness(ask.distances[slot])
        anchors = largest(pull, _ANCHORS)
        for slot in anchors:
            total += pull[slot]
        for slot in anchors:
            _follow(sequence, ask, ask.venues[slot], _nearness(ask.distances[slot]) / (total + 5), near)
    return Flows(here, near, total)


@kernel
def describe(sequence: Sequence, flow: Flows, ask: Ask, shortlist: Shortlist, out: Scores, context: Scores) -> None:
    here_total = sequence.total[ask.at] if ask.at >= 0 else 0.0
    put(context, 0, (ln(1 + here_total), ln(1 + flow.near_total)))
    onward, from_own = np.zeros(len(ask.venues) + 1, np.float32), np.zeros(len(ask.venues) + 1, np.float32)
    if ask.at >= 0:
        first = sequence.offsets[ask.at]
        for link in largest(sequence.strength[first : sequence.offsets[ask.at + 1]], _ANCHORS):
            stop = sequence.targets[first + link]
            _follow(sequence, ask, stop, sequence.strength[first + link] / (sequence.total[stop] + 5), onward)
    stride = len(ask.own) // _MOST_OWN + 1
    for venue in ask.own[::stride]:
        _follow(sequence, ask, venue, stride / math.sqrt(sequence.total[venue] + 5), from_own)

    for row, venue in enumerate(shortlist.venues):
        slot, total = shortlist.slots[row] + 1, sequence.total[venue] + 5
        along, against = _people_between(sequence, ask.at, venue)
        direct, near = flow.from_here[slot] * (here_total + 5), flow.from_near[slot] * (flow.near_total + 5)
        values = (
            ln(1 + along),
            ln(1 + against),
            ln(1 + 3 * direct),
            ln(1 + 300 * direct / math.sqrt(total * (here_total + 5))),
            ln(1 + 300 * flow.from_near[slot]),
            ln(1 + 300 * near / math.sqrt(total * (flow.near_total + 5))),
            ln(1 + 300 * onward[slot] / (here_total + 5)),
            ln(1 + 100 * from_own[slot] / math.sqrt(total * (len(ask.own) + 1))),
        )
        put(out, row, values)
        shortlist.facts[row, Reason.NEXT_STOP.value] = along


@kernel
def _people_between(sequence: Sequence, at: int, venue: int) -> tuple[int, int]:
    """How many people went straight from `at` to the venue, and how many the other way."""
    link = locate(sequence.targets, sequence.offsets[at], sequence.offsets[at + 1], venue) if at >= 0 else -1
    return (sequence.people[link, 0], sequence.people[link, 1]) if link >= 0 else (np.int32(0), np.int32(0))


@kernel
def _nearness(metres: float) -> float:
    reach = metres * np.float32(1 / _ANCHOR_M)
    return np.float32(1) / (np.float32(1) + reach * reach * reach)


@kernel
def _follow(sequence: Sequence, ask: Ask, venue: int, weight: float, totals: Scores) -> None:
    start, stop = sequence.offsets[venue], sequence.offsets[venue + 1]
    add_at(totals, ask.slot_after, sequence.targets, sequence.strength, start, stop, weight)
