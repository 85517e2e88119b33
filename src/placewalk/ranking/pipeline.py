"""The ranking path: queries -> blocks -> filters -> scores -> top k -> fallback -> reasons."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from placewalk.arrays import Offsets, Scores
from placewalk.kernels.ref import Ref
from placewalk.methods.baselines.nearby import OWN_WEIGHT, SOFTENING_M, nearby_scores
from placewalk.methods.reasons import Reasons
from placewalk.query.assembly import Scope, assemble
from placewalk.query.block import Block
from placewalk.query.eligibility import NO_VENUES
from placewalk.query.options import Options
from placewalk.query.surroundings import surroundings
from placewalk.ranking.explanations import choose_reasons
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.parts.base import Draft, pairs_of
from placewalk.ranking.parts.companions import group_scores
from placewalk.ranking.parts.feedback import RatingTable, apply_opinions, apply_ratings
from placewalk.ranking.parts.opening import fill_closing_times
from placewalk.ranking.plan import Plan, Planner
from placewalk.ranking.resolve import Queries, many_queries
from placewalk.ranking.top_k import ENTRY, EXTENT, take_best

_NO_REASONS, _NO_PAIRS = Reasons(NO_VENUES, NO_VENUES), np.empty(0, np.int64)


class Ranking:
    """A ranking is the work of one call: a list for each query. Threads may `fill` different rows at once."""

    def __init__(self, plan: Plan, queries: Queries, with_reasons: bool) -> None:
        self.plan, self.queries, self.with_reasons = plan, queries, with_reasons
        self.lists = np.empty((len(queries.rows), plan.width), ENTRY)
        self.extents = np.zeros(len(queries.rows), EXTENT)
        self._ratings = plan.tables.get(RatingTable).means if plan.model.live.ratings else NO_VENUES
        self._depth = min((plan.width + len(queries.earlier)) * plan.depth_factor, 1 << 20)

    def fill(self, start: int, stop: int) -> None:
        """Fills the lists of the queries from `start` to `stop`."""
        while start < stop:
            draft = self._narrowed_draft(start, stop) if self.plan.narrows_world else self.draft(start, stop)
            self._rank(draft, start)
            start += draft.size

    def _narrowed_draft(self, start: int, stop: int) -> Draft:
        """Gives each query with no position a block of its own, which holds only its person's surroundings."""
        plan, queries = self.plan, self.queries
        is_unplaced = np.isnan(queries.rows["lat"][start:stop])
        if not is_unplaced[0]:
            return self.draft(start, start + int(is_unplaced.argmax() or len(is_unplaced)))
        opinions = queries.opinions.get(start)
        always = np.concatenate([plan.planner.famous, opinions.venues]) if opinions else plan.planner.famous
        runs = surroundings(plan.world, queries.profiles, queries.rows[start], always)
        return self.draft(start, start + 1, None if runs is None else plan.scope_within(runs))

    def draft(self, start: int, stop: int, scope: Ref[Scope] | None = None) -> Draft:
        """Returns as many of these queries as fit in a block, with every filter applied."""
        plan, queries = self.plan, self.queries
        scope = scope or plan.scope
        draft = Draft(*assemble(plan.world, scope, queries.profiles, queries.rows, start, stop, self._depth))
        for q in range(draft.size) if queries.opinions else ():
            if opinions := queries.opinions.get(start + q):
                apply_opinions(draft, q, opinions, plan.options.dismissed == "exclude", plan.tables)
        for step in plan.steps:
            step(draft)
        if len(self._ratings):
            apply_ratings(draft.ref, self._ratings, draft.log_factors)
        return draft

    def _rank(self, draft: Draft, first_row: int) -> None:
        plan, queries = self.plan, self.queries
        scorer, catalogue, scored_block = plan.planner.scorer, plan.model.live.catalogue, draft.to_score()
        with scorer.reading:
            scores, evidence = scorer.score(scored_block)
            if queries.companions:
                scores = group_scores(scorer, scored_block, scores, queries.companions)
            scored_pairs = self._select(draft, draft.adjusted(scores), first_row)
            if catalogue.timetable.any_hours:
                rows = slice(first_row, first_row + draft.size)
                fill_closing_times(catalogue, queries.rows[rows], self.lists[rows], self.extents[rows])
            if self.with_reasons:
                given = scorer.explain(scored_pairs, evidence) if len(scored_pairs) else None
                self._explain(draft, given or _NO_REASONS, first_row)

    def _select(self, draft: Draft, scores: Scores, first_row: int) -> Offsets:
        """Takes the method's best, and then the fallback's, from each tier in turn. Returns the method's pairs."""
        plan, earlier, scored_pairs = self.plan, self.queries.earlier, _NO_PAIRS
        destination, fallback = (plan.order, earlier, self.lists, self.extents, first_row), None
        if len(earlier):  # They stayed eligible until now, so that they had the same effect as on the first page.
            shown = pairs_of(draft.ref, 0, draft.size, earlier)[0]
            draft.block.eligible[shown] = False
        for _ in draft.each_tier():
            short_lists, scored_pairs = take_best(draft.ref, scores, False, *destination)
            if short_lists and plan.options.fallback:
                fallback = self._fallback_scores(draft) if fallback is None else fallback
                take_best(draft.ref, fallback, True, *destination)
        return scored_pairs

    def _fallback_scores(self, draft: Draft) -> Scores:
        catalogue = self.plan.model.live.catalogue
        crowds = (catalogue.visitor_counts, catalogue.popularity)
        return draft.adjusted(nearby_scores(draft.ref, *crowds, OWN_WEIGHT, SOFTENING_M))

    def _explain(self, draft: Draft, given: Reasons, first_row: int) -> None:
        lists, extents, all_opinions = self.lists, self.extents, self.queries.opinions
        for row in range(first_row, first_row + draft.size) if all_opinions else ():
            if (opinions := all_opinions.get(row)) and opinions.reasons:
                entries = lists[row, : extents[row]["length"]]
                entries["reason"] = [opinions.reasons.get(venue, 0) for venue in entries["venue"].tolist()]
        codes, numbers = given
        choose_reasons(draft.ref, self.plan.facts, self._ratings, codes, numbers, lists, extents, first_row)


def eligible_blocks(model: Fitted, queries: pl.DataFrame, options: Options) -> Iterator[tuple[int, Block]]:
    """Yields the blocks of a checked table of queries, filtered but not scored, each with its first query's row."""
    plan, start = Plan(Planner(model), options), 0
    ranking = Ranking(plan, many_queries(plan, queries), with_reasons=False)
    while start < len(queries):
        draft = ranking.draft(start, len(queries))
        yield start, draft.block
        start += draft.size
