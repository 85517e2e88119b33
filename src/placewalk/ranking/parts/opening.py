"""The part `open`, and each place's closing time."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from placewalk.arrays import Floats, Indices, Scores
from placewalk.data.categories import KINDS
from placewalk.data.hours import OPEN, UNKNOWN
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.ref import Ref, borrow
from placewalk.live.catalogue import Catalogue
from placewalk.query.block import Block
from placewalk.query.eligibility import PRIVATE
from placewalk.query.options import Options
from placewalk.ranking.parts.base import DerivedTables, Draft, Step
from placewalk.ranking.parts.categories import KindTable

_KIND_COUNT = len(KINDS)
_FEW_VISITORS = 10  # The check-ins of a busier venue show when it is open.
_TONIGHT_S = 20 * 3600  # "Open until 02:00" would mislead if that were further off.


def opening_step(options: Options, tables: DerivedTables) -> Step | None:
    """Returns the step for `open`. A query with no time loses nothing to it."""
    catalogue = tables.model.live.catalogue
    if options.open == "any" or (options.open == "likely" and not catalogue.timetable.any_hours):
        return None
    kinds = tables.get(KindTable).kinds

    def keep_open(draft: Draft) -> None:
        venues, times = _visits(draft.ref)
        if len(times):
            state = catalogue.timetable.at(venues, times).state
            _keep_open(draft.ref, state, OPEN if options.open == "known" else UNKNOWN)
            _lower_unknown(draft.ref, state, kinds, catalogue.flags, catalogue.visitor_counts, draft.log_factors)

    return keep_open


@kernel
def _visits(ref: Ref[Block]) -> tuple[Indices, Floats]:
    """Returns each pair's venue and the time of the visit, or no times if no query has one."""
    block, any_time = borrow(ref), False
    times = np.empty(len(block.venues))
    for q in range(len(block.user)):
        time = block.time[q] if np.isnan(block.arrive[q]) else block.arrive[q]
        times[block.offsets[q] : block.offsets[q + 1]] = time
        any_time |= not np.isnan(time)
    return ref.contents.venues, times if any_time else times[:0]


@kernel
def _keep_open(ref: Ref[Block], state: np.ndarray, least_state: int) -> None:
    block = borrow(ref)
    for q in range(len(block.user)):
        if not (np.isnan(block.time[q]) and np.isnan(block.arrive[q])):
            for pair in range(unsigned(block.offsets[q]), unsigned(block.offsets[q + 1])):
                block.eligible[pair] &= state[pair] >= least_state


@kernel
def _lower_unknown(
    ref: Ref[Block], state: np.ndarray, kinds: Indices, flags: np.ndarray, visitor_counts: Indices, log_factors: Scores
) -> None:
    """Multiplies the score of a venue with no hours and few visitors by the chance that it is open.

    Nothing else tells that such a café is shut at midnight. The chance is the share that are open among the public
    venues of its kind in the vicinity whose hours are known.
    """
    block = borrow(ref)
    for q in range(len(block.user)):
        pairs = range(unsigned(block.offsets[q]), unsigned(block.offsets[q + 1]))
        known, opened = np.ones(_KIND_COUNT + 1, np.float32), np.ones(_KIND_COUNT + 1, np.float32)
        for pair in pairs:
            venue = unsigned(block.venues[pair])
            if state[pair] != UNKNOWN and kinds[venue] >= 0 and not flags[venue] & PRIVATE:
                known[kinds[venue]] += 1
                opened[kinds[venue]] += state[pair] == OPEN
        log_chances = np.log(opened / known)
        for pair in pairs:
            venue = unsigned(block.venues[pair])
            if state[pair] == UNKNOWN and visitor_counts[venue] < _FEW_VISITORS:
                log_factors[pair] += log_chances[kinds[venue]]


def fill_closing_times(catalogue: Catalogue, queries: np.ndarray, lists: np.ndarray, extents: np.ndarray) -> None:
    """Sets `open_until` and `closing_minute` for the listed places that are known to be open."""
    rows, columns = np.nonzero(np.arange(lists.shape[1]) < extents["length"][:, None])
    venues = lists["venue"][rows, columns]
    times = np.where(np.isnan(queries["arrive"]), queries["time"], queries["arrive"])[rows]
    until = catalogue.closing_times(venues, times)
    lists["open_until"][rows, columns] = until
    soon = np.flatnonzero(until - times < _TONIGHT_S)
    closings = (local_time(catalogue, *each) for each in zip(venues[soon].tolist(), until[soon].tolist(), strict=True))
    lists["closing_minute"][rows[soon], columns[soon]] = [60 * closing.hour + closing.minute for closing in closings]


def local_time(catalogue: Catalogue, venue: int, time_s: float) -> datetime:
    """Returns a time in the venue's own zone."""
    return _in_zone(time_s, catalogue.zones[catalogue.zone[venue]])


@lru_cache(maxsize=4096)
def _in_zone(time_s: float, zone: str) -> datetime:
    return datetime.fromtimestamp(time_s, ZoneInfo(zone))
