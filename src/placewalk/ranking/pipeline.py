"""The ranking path: queries -> blocks -> scores -> top k -> fallback -> reasons."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np

from placewalk.arrays import Offsets, Scores
from placewalk.errors import InputError
from placewalk.kernels.compiling import kernel
from placewalk.live.catalogue import Catalogue
from placewalk.live.overlay import Overlay
from placewalk.methods.base import Method, Scored, State
from placewalk.methods.baselines.nearby import nearby_scores
from placewalk.query.assembly import Queries, blocks, query_index_of
from placewalk.query.block import Block
from placewalk.query.eligibility import Filters
from placewalk.query.options import Options
from placewalk.ranking.explanations import cold_reason_text, fill_missing_reasons, reason_text
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.rerank import log_popularity_of, rerank
from placewalk.ranking.top_k import Lists, Order, take_best

_NO_REASONS = (np.empty(0, np.int32),) * 2


@dataclass(slots=True)
class Ranking:
    """One call's work. Threads may `fill` different rows at once."""

    method: Method
    state: State
    live: Overlay
    catalogue: Catalogue
    options: Options
    filters: Filters
    queries: Queries
    lists: Lists
    reasons: list[list[str]] | None  # by query, if they are asked for

    @classmethod
    def of(cls, model: Fitted, catalogue: Catalogue, options: Options, queries: Queries, with_reasons: bool) -> Self:
        """With empty lists. `catalogue` is the one by which the queries were numbered."""
        count, filters = len(queries.user), catalogue.filters(options)._replace(depth=options.k)
        lists = Lists.empty(count, min(options.k, len(catalogue)))
        reasons: list[list[str]] | None = [[]] * count if with_reasons else None
        return cls(model.method, model.state, model.live, catalogue, options, filters, queries, lists, reasons)

    def fill(self, start: int, stop: int) -> None:
        for first_row, block in blocks(self.live.index, self.filters, self.queries, self.options.radius_m, start, stop):
            self._fill_block(block, first_row)

    def _fill_block(self, block: Block, first_row: int) -> None:
        fitted, stop = self.catalogue.fitted, first_row + len(block.user)
        scores, evidence = self._score(block)
        order = self._order(fitted.tie_rank, 0)
        short = self._take(block, self._reranked(block, scores), order, False, first_row)
        if short and self.options.fallback:
            scores = self._reranked(block, nearby_scores(block, fitted.visitor_counts))
            short = self._take(block, scores, order, True, first_row)
        if self.reasons is not None:
            self.reasons[first_row:stop] = self._explain(block, evidence, first_row)
        if short and self.options.fallback and len(self.catalogue.cold_venues):
            self._fill_with_cold_venues(first_row, stop)

    def _score(self, block: Block) -> tuple[Scores, Any]:
        scored = self.method.score(self.state, block)
        scores, evidence = scored if isinstance(scored, Scored) else (scored, None)
        scores = np.ascontiguousarray(scores, np.float32)
        if scores.shape != block.venues.shape:
            raise InputError(f"The method {self.method.name} must give one score for each venue of the block.")
        return scores, evidence

    def _reranked(self, block: Block, scores: Scores) -> Scores:
        surprise, decay = self.options.surprise, self.options.distance_decay
        if not surprise and not decay:
            return scores
        return rerank(scores, block.venues, block.distance_m, self.state.derived(_log_popularity), surprise, decay)

    def _order(self, tie_rank: np.ndarray, first_venue: int) -> Order:
        catalogue, cap = self.catalogue, self.options.max_per_category or 0
        return Order(tie_rank, first_venue, catalogue.category, len(catalogue.cold_venues.categories), cap)

    def _take(self, block: Block, scores: Scores, order: Order, is_fallback: bool, first_row: int) -> int:
        pairs = (block.offsets, block.venues, block.distance_m, block.eligible)
        return take_best(*pairs, scores, order, is_fallback, self.lists, first_row)

    def _fill_with_cold_venues(self, start: int, stop: int) -> None:
        """The last resort, nearest first: venues that had no visitor at the fit."""
        cold_venues, first_venue = self.catalogue.cold_venues, len(self.catalogue.fitted)
        index = query_index_of(self.state.dataset, self.live.erased, cold_venues)
        order = self._order(cold_venues.tie_rank, first_venue)
        for first_row, block in blocks(index, self.filters, self.queries, self.options.radius_m, start, stop):
            self._take(block, -np.nan_to_num(block.distance_m), order, True, first_row)
            if self.reasons is not None:
                own_counts = block.own_counts()
                for row in range(first_row, first_row + len(block.user)):
                    pairs = self.lists.pairs[row, len(self.reasons[row]) : self.lists.lengths[row]]
                    self.reasons[row] += map(cold_reason_text, own_counts[pairs].astype(int).tolist())

    def _explain(self, block: Block, evidence: Any, first_row: int) -> list[list[str]]:
        scored, pairs = _listed_pairs(self.lists, first_row, len(block.user))
        given = self.method.explain(self.state, block, scored, evidence) if len(scored) else None
        codes, numbers = (np.ascontiguousarray(column, np.int32) for column in given or _NO_REASONS)
        worded = map(
            reason_text,
            *fill_missing_reasons(block, self.state.dataset.visitors, pairs, scored, codes, numbers).tolist(),
        )
        lengths = self.lists.lengths[first_row : first_row + len(block.user)].tolist()
        return [list(islice(worded, length)) for length in lengths]


def _log_popularity(state: State) -> Scores:
    return log_popularity_of(state.dataset.venues)


@kernel
def _listed_pairs(lists: Lists, first_row: int, row_count: int) -> tuple[Offsets, Offsets]:
    """The pairs in some rows that the method scored, and all the pairs, each in order."""
    room = row_count * lists.pairs.shape[1]
    scored, pairs = np.empty(room, np.int64), np.empty(room, np.int64)
    count = scored_count = 0
    for row in range(first_row, first_row + row_count):
        for column in range(lists.lengths[row]):
            pairs[count] = scored[scored_count] = lists.pairs[row, column]
            scored_count += not np.isnan(lists.scores[row, column])
            count += 1
    return scored[:scored_count], pairs[:count]
