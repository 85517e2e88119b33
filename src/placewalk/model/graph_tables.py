"""What the graph says of people and places, whichever method the model holds."""

from typing import Any

import numpy as np
import polars as pl

from placewalk.arrays import row_numbers
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.graph.subgraph import ASKER, EXPERT, FRIEND, TRUSTED, Locals, find_locals, subgraph
from placewalk.live.overlay import Overlay
from placewalk.methods.base import Method, State
from placewalk.methods.mixins.subgraph import OnSubgraph, subgraph_scratch
from placewalk.query.assembly import assemble
from placewalk.query.block import Block
from placewalk.query.eligibility import Filters
from placewalk.ranking.resolve import one_query

_DEFAULT_SETTINGS = OnSubgraph()


def trust_table(method: Method, state: State, live: Overlay) -> pl.DataFrame:
    overall = _settings(method).standing(state.dataset)
    columns = {name: getattr(overall, name) for name in ("objectivity", "consistency", "trust")}
    return pl.DataFrame({"user": state.dataset.user_ids.series, **columns}).filter(~live.erased)


def locals_table(method: Method, state: State, live: Overlay, near: Any, radius_m: float) -> pl.DataFrame:
    block, around, trust = _vicinity(method, state, live, None, near, radius_m)
    users, slots = around.graph.users, around.graph.slots

    def people(role: str, bit: int, scores: np.ndarray) -> pl.DataFrame:
        chosen = (around.roles & bit != 0) & ~live.erased[users]
        ids = state.dataset.user_ids.take(users[chosen])
        return pl.DataFrame({"id": ids, "score": scores[chosen]}).select(
            role=pl.lit(role), id="id", name=None, score="score"
        )

    shown = around.popular & block.eligible[slots]
    venues = live.catalogue.listings(block.venues[slots[shown]])
    popular = venues.select(role=pl.lit("popular"), id="venue", name="name", score=pl.Series(around.popularity[shown]))
    parts = [people("expert", EXPERT, around.expertise), people("trusted", TRUSTED, trust[users]), popular]
    return pl.concat([part.sort(-pl.col("score").round(12), "id") for part in parts], how="vertical_relaxed")


def subgraph_table(method: Method, state: State, live: Overlay, user: Any, near: Any, radius_m: float) -> pl.DataFrame:
    """Like a reason, it counts other people only in groups too large to tell apart; a smaller one is null."""
    block, around, _ = _vicinity(method, state, live, user, near, radius_m)
    graph = subgraph(
        around, int(block.user[0]), block.visit_pairs, block.friends.targets, state.scratch(subgraph_scratch)
    )
    rows, roles = row_numbers(graph.offsets), graph.roles[graph.people]

    def linked(bit: int) -> pl.Series:
        return pl.Series(np.bincount(rows[roles & bit != 0], minlength=len(graph.slots)))

    groups = {"friends": linked(FRIEND), "experts": linked(EXPERT), "trusted": linked(TRUSTED)}
    table = live.catalogue.listings(block.venues[graph.slots]).with_columns(own=linked(ASKER) > 0, **groups)
    table = table.with_columns(pl.when(pl.col(*groups) >= SMALLEST_GROUP).then(pl.col(*groups)))
    return table.filter(
        block.eligible[graph.slots], pl.col("own") | pl.any_horizontal(pl.col(*groups).is_not_null())
    ).sort("venue")


def _settings(method: Method) -> OnSubgraph:
    return method if isinstance(method, OnSubgraph) else _DEFAULT_SETTINGS


def _vicinity(
    method: Method, state: State, live: Overlay, user: Any, near: Any, radius_m: float
) -> tuple[Block, Locals, np.ndarray]:
    catalogue = live.catalogue
    queries = one_query(live, catalogue, user, near, None, None, ())
    block = assemble(live.index, Filters(catalogue.flags, catalogue.category), queries, 0, 1, radius_m)
    config = state.derived(_settings(method).fitted_config)
    return block, find_locals(config, block.venues, state.scratch(subgraph_scratch)), config.trust
