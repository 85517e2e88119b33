"""Lessons as the network sees them: each shortlist's signals, and which of its venues were the answers."""

import mmap
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import Indices, Mask, Scores, pair_keys, row_numbers
from placewalk.data.dataset import Dataset
from placewalk.kernels.ref import unwrap
from placewalk.methods.blend.lessons import STAND_INS, Lesson
from placewalk.methods.blend.shortlist import describe_block, desk_for
from placewalk.methods.blend.signals.families import Tables
from placewalk.query.assembly import Queries, blocks, query_index_of
from placewalk.query.block import Block
from placewalk.query.eligibility import Filters

SIGNAL_UNIT = 1 / 1024  # signals are logarithms, so 16 bits hold them in half the memory
_RADIUS_M = 2000.0


class Examples(NamedTuple):
    # One entry an example
    queries: Indices  # in its lesson
    sizes: Indices
    weights: Scores
    context: Scores  # then one column for each kind of stand-in
    # One entry a shortlisted venue
    venues: Indices
    is_answer: Mask
    signals: np.ndarray  # int16

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Empties `parts` as it goes, so that the signals are never in memory twice."""
        small = [np.concatenate(column) for column in zip(*(part[:-1] for part in parts), strict=True)]
        signals, stop = _own_pages(len(small[-1]), parts[0].signals.shape[1]), len(small[-1])
        while parts:
            last = parts.pop().signals
            signals[stop - len(last) : stop], stop = last, stop - len(last)
        return cls._make([*small, signals])


def unfiltered_blocks(past: Dataset, queries: Queries) -> Iterator[tuple[int, Block]]:
    everything = Filters(np.zeros(past.venue_count, np.uint8), past.venues.category)
    return blocks(query_index_of(past, np.zeros(past.user_count, bool)), everything, queries, _RADIUS_M)


def examples_of(past: Dataset, tables: Tables, lesson: Lesson) -> Examples:
    """For a lesson with queries. A shortlist that holds no answer teaches nothing, and is left out."""
    answers = pair_keys(*lesson.answers.pairs())
    stand_in = np.arange(1, STAND_INS + 1) == lesson.stand_in
    parts, desk = [], desk_for(past, tables)
    for first, block in unfiltered_blocks(past, lesson.queries):
        described = unwrap(describe_block(desk, block))
        rows = np.flatnonzero(described.pairs >= 0)
        query, venues = row_numbers(described.offsets)[rows], block.venues[described.pairs[rows]]
        listed = pair_keys(first + query, venues)
        is_answer = answers.take(np.searchsorted(answers, listed), mode="clip") == listed
        useful = np.bincount(query, is_answer, len(block.user)) > 0
        kept, queries = useful[query], first + np.flatnonzero(useful).astype(np.int32)
        parts.append(
            Examples(
                queries,
                described.sizes[useful],
                lesson.weights[queries].astype(np.float32),
                np.hstack([described.context[useful], np.tile(stand_in, (len(queries), 1))]),
                venues[kept],
                is_answer[kept],
                (described.signals[rows[kept]] / SIGNAL_UNIT).clip(-32767, 32767).astype(np.int16),
            )
        )
    return Examples.joined(parts)


def _own_pages(rows: int, columns: int) -> np.ndarray:
    """They go back to the system when freed. malloc would keep them, which doubles the peak of a join."""
    return np.ndarray((rows, columns), np.int16, mmap.mmap(-1, 2 * rows * columns + 1))
