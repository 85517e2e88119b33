"""What a step works on, and the tables that steps derive from a model and share."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from placewalk.arrays import Indices, Mask, Offsets, Scores
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.ref import Ref, borrow, unwrap
from placewalk.kernels.search import find_sorted
from placewalk.query.assembly import with_shortlist
from placewalk.query.block import Block
from placewalk.ranking.fitted import Fitted

_NO_PAIRS, _NO_TIERS = np.empty(0, np.int64), np.empty(0, np.uint8)


class Draft:
    """A draft is a block on its way to being scored. Steps narrow `block.eligible`, and fill in the rest.

    Attributes:
        ref: The block, for kernels.
        size: How many queries it has.
        required: Arrays of pairs that the method must score, though they might not make its shortlist.
        tiers: By pair, or None. A higher tier is listed before a lower one, whatever the scores.
        reorder: A last change to the scores, for a step that needs to see them, or None.
    """

    def __init__(self, ref: Ref[Block], size: int) -> None:
        self.ref, self.size = ref, size
        self.required: list[Offsets] = []
        self.tiers: np.ndarray | None = None
        self.reorder: Callable[[Scores], Scores] | None = None

    @cached_property
    def block(self) -> Block:
        """The block, for Python. Its arrays are the same memory as those of `ref`."""
        return unwrap(self.ref)

    @cached_property
    def log_factors(self) -> Scores:
        """By pair, the logarithm of what its score is multiplied by. Steps add to it."""
        return np.zeros(_pair_count(self.ref), np.float32)

    def to_score(self) -> Ref[Block]:
        """Returns the block for the method: with the required pairs, and without tiers too low to be listed."""
        if not self.required and self.tiers is None:
            return self.ref
        required = np.concatenate(self.required) if self.required else _NO_PAIRS
        return _shortlisted(self.ref, required, _NO_TIERS if self.tiers is None else self.tiers)

    def each_tier(self) -> Iterable[object]:
        """Returns an iterable, each step of which makes the next best tier the only eligible one."""
        if self.tiers is None:
            return [None]
        best_first = _settle_tiers(self.ref, self.tiers).tolist()
        return (_open_tier(self.ref, self.tiers, tier) for tier in best_first)

    def adjusted(self, scores: Scores) -> Scores:
        """Returns the scores as the steps would have them."""
        if "log_factors" in self.__dict__:
            scores = multiplied(scores, self.log_factors)
        return self.reorder(scores) if self.reorder else scores


Step = Callable[[Draft], object]


class Table(Protocol):
    """A table is derived from a model when a query first needs it, and follows the model's writes."""

    def __init__(self, model: Fitted) -> None: ...

    def refresh(self) -> None:
        """Takes in the writes made since the last call. It must be quick when there are none."""


SomeTable = TypeVar("SomeTable", bound=Table)


class DerivedTables:
    """Holds one model's derived tables."""

    def __init__(self, model: Fitted) -> None:
        self.model = model
        self._made: dict[type, Any] = {}
        self._locks: dict[type, Any] = {}

    def lock_of(self, table_class: type) -> AbstractContextManager:
        """Returns the lock to hold while reading anything that the table's `refresh` changes in place."""
        return self._locks.get(table_class) or self._locks.setdefault(table_class, threading.RLock())

    def get(self, table_class: type[SomeTable]) -> SomeTable:
        """Returns the table of this class, up to date. Making one table holds up no user of another."""
        with self.lock_of(table_class):
            if table_class not in self._made:
                self._made[table_class] = table_class(self.model)
            table = self._made[table_class]
            table.refresh()
            return table

    def indices_of(self, venue_ids: Sequence[str]) -> Indices:
        """Returns each venue's index, or -1. For a few ids, one lookup each is quicker than a table of them."""
        catalogue = self.model.live.catalogue
        is_short = len(venue_ids) < 50
        return np.array(list(map(catalogue.find, venue_ids)), np.int32) if is_short else catalogue.find_all(venue_ids)


def grown(array: np.ndarray, length: int) -> np.ndarray:
    """Returns the array, or if it is too short a longer copy, with zeros and room to spare."""
    return array if length <= len(array) else np.concatenate([array, np.zeros(max(length, len(array)), array.dtype)])


@kernel
def multiplied(scores: Scores, log_factors: Scores) -> Scores:
    """Returns the scores times the factors. A negative score is divided, so that a factor under 1 always lowers it."""
    result = scores.copy()
    for pair in range(len(scores)):
        if not np.isnan(scores[pair]) and log_factors[pair]:
            result[pair] *= np.exp(log_factors[pair] if scores[pair] > 0 else -log_factors[pair])
    return result


@kernel
def keep_allowed(ref: Ref[Block], group: Indices, allowed: Mask) -> None:
    """Keeps the venues whose `group` is `allowed`. The last entry stands for -1, and for any newer group."""
    venues, eligible, last = borrow(ref).venues, borrow(ref).eligible, unsigned(len(allowed) - 1)
    for pair in range(len(venues)):
        eligible[pair] &= allowed[min(unsigned(np.int64(group[unsigned(venues[pair])])), last)]


@kernel
def pairs_of(ref: Ref[Block], start: int, stop: int, venues: Indices) -> tuple[Offsets, Offsets]:
    """Returns the eligible pairs that some queries have with these venues, and which of the venues each one is."""
    block, count = borrow(ref), 0
    room = min((stop - start) * len(venues), len(block.venues) + len(venues))
    pairs, which = np.empty(room, np.int64), np.empty(room, np.int64)
    for q in range(start, stop):
        for i, venue in enumerate(venues):
            pair = find_sorted(block.venues, block.offsets[q], block.offsets[q + 1], venue)
            if pair >= 0 and block.eligible[pair] and count < room:
                pairs[count], which[count] = pair, i
                count += 1
    return pairs[:count], which[:count]


@kernel
def _pair_count(ref: Ref[Block]) -> int:
    return len(borrow(ref).venues)


@kernel
def _shortlisted(ref: Ref[Block], required: Offsets, tiers: np.ndarray) -> Ref[Block]:
    """The tiers that the depth takes in whole are required, the next one competes, and the rest are left out."""
    block = borrow(ref)
    eligible, is_required = block.eligible.copy(), np.zeros(len(block.venues), np.bool_)
    for pair in required:
        is_required[pair] = True
    for q in range(len(block.user) if len(tiers) else 0):
        pairs, sizes = range(unsigned(block.offsets[q]), unsigned(block.offsets[q + 1])), np.zeros(256, np.int64)
        for pair in pairs:
            if eligible[pair]:
                sizes[tiers[pair]] += 1
        last_tier, room = 255, block.depth[q]
        while last_tier and sizes[last_tier] < room:
            last_tier, room = last_tier - 1, room - sizes[last_tier]
        for pair in pairs:
            is_required[pair] |= tiers[pair] > last_tier
            eligible[pair] &= tiers[pair] >= last_tier
    return with_shortlist(ref, eligible, np.flatnonzero(is_required & eligible))


@kernel
def _settle_tiers(ref: Ref[Block], tiers: np.ndarray) -> Offsets:
    """Takes the pairs that are no longer eligible out of their tiers, and returns the tiers that remain, best first."""
    eligible, remains = borrow(ref).eligible, np.zeros(256, np.bool_)
    for pair in range(len(tiers)):
        tiers[pair] *= eligible[pair]
        remains[tiers[pair]] = True
    return np.flatnonzero(remains[1:])[::-1] + 1


@kernel
def _open_tier(ref: Ref[Block], tiers: np.ndarray, tier: int) -> None:
    eligible = borrow(ref).eligible
    for pair in range(len(tiers)):
        eligible[pair] = tiers[pair] == tier
