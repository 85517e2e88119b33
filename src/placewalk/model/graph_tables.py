"""What the graph of people and places says, whichever method the model holds.

`locals` names people. So with privacy it works on a graph without private, sensitive and last-day check-ins.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import Indices, Mask, row_numbers
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.graph.subgraph import EXPERT, FRIEND, TRUSTED, Locals, SubgraphConfig, find_locals, subgraph
from placewalk.methods.base import Method, State
from placewalk.methods.mixins.subgraph import OnSubgraph, subgraph_scratch
from placewalk.methods.training_data import MethodView, shareable_checkins, view_of
from placewalk.query.block import Block
from placewalk.query.eligibility import CLOSED, PRIVATE, SENSITIVE
from placewalk.query.inputs import id_text
from placewalk.query.options import Options, options_of
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.pipeline import Ranking
from placewalk.ranking.plan import Plan, Planner
from placewalk.ranking.resolve import one_query

FEWEST_LOCALS = 10  # Nobody is named where fewer established people have been.
_DEFAULT_SETTINGS = OnSubgraph()
_LOCALS_SCHEMA = {"role": pl.String, "id": pl.String, "name": pl.String, "score": pl.Float64}
_GROUPS = {"friends": FRIEND, "experts": EXPERT, "trusted": TRUSTED}


class _LocalGraph(NamedTuple):
    state: State  # of the graph's own dataset, in whose indices `config` and `around` are
    config: SubgraphConfig
    around: Locals
    venues: Indices  # by slot, the model's index
    user_index: Indices  # by the model's user, the graph's index or -1


def trust_table(model: Fitted) -> pl.DataFrame:
    """Returns what `Model.trust` does."""
    names, users = ("objectivity", "consistency", "trust"), model.dataset.user_ids.series
    if users.is_empty():
        return pl.DataFrame(schema={"user": pl.String} | dict.fromkeys(names, pl.Float64))
    scores = _settings(model.method).trust_scores(model.dataset)
    return pl.DataFrame({"user": users} | {name: getattr(scores, name) for name in names}).filter(~model.live.erased)


def locals_table(planner: Planner, near: Any, radius_m: float | None) -> pl.DataFrame:
    """Returns what `Model.locals` does."""
    model, catalogue = planner.model, planner.model.live.catalogue
    if not (local := _local_graph(model, _block(planner, None, near, radius_m))):
        return pl.DataFrame(schema=_LOCALS_SCHEMA)
    around, dataset = local.around, local.state.dataset
    users, venues = around.graph.users, local.venues[around.graph.slots]
    is_present = ~model.live.erased[local.user_index >= 0][users]
    is_crowd = not model.privacy or (dataset.established[users] & is_present).sum() >= FEWEST_LOCALS

    def people(role: str, bit: int, scores: np.ndarray) -> pl.DataFrame:
        named = (around.roles & bit != 0) & is_present & is_crowd
        table = pl.DataFrame({"id": dataset.user_ids.take(users[named]), "score": scores[named]})
        return table.select(role=pl.lit(role), id="id", name=None, score="score")

    shown = around.popular & (catalogue.flags[venues] & CLOSED == 0)
    popular = catalogue.listings(venues[shown]).with_columns(score=around.popularity[shown])
    parts = [
        people("expert", EXPERT, around.expertise),
        people("trusted", TRUSTED, local.config.trust[users]),
        popular.select(role=pl.lit("popular"), id="venue", name="name", score="score"),
    ]
    return pl.concat([part.sort(-pl.col("score").round(12), "id") for part in parts], how="vertical_relaxed")


def subgraph_table(planner: Planner, user: Any, near: Any, radius_m: float | None) -> pl.DataFrame:
    """Returns what `Model.subgraph` does. Like a reason, it counts others only in groups that cannot be told apart."""
    model, catalogue = planner.model, planner.model.live.catalogue
    block = _block(planner, None if user is None else id_text(user), near, radius_m)
    is_own = block.own_counts() > 0
    groups = {name: np.zeros(len(block.venues), np.int64) for name in _GROUPS}
    if local := _local_graph(model, block):
        _count_links(model, block, local, groups)
    is_shown = (is_own | np.any(list(groups.values()), axis=0)) & (catalogue.flags[block.venues] & CLOSED == 0)
    counts = {name: pl.Series(count[is_shown]).replace(0, None) for name, count in groups.items()}
    return catalogue.listings(block.venues[is_shown]).with_columns(own=is_own[is_shown], **counts).sort("venue")


def _count_links(model: Fitted, block: Block, local: _LocalGraph, groups: dict[str, np.ndarray]) -> None:
    """Fills in, by pair, how many of each group link the venue. A number that must not be told stays 0."""

    def in_graph(users: Indices) -> Indices:
        users = users[(users >= 0) & (users < len(local.user_index))]
        known = local.user_index[users[~model.live.erased[users]]]
        return known[known >= 0]

    user, friends = next(iter(in_graph(block.user).tolist()), -1), in_graph(block.friends.targets)
    own_slots = np.flatnonzero(np.isin(local.venues, block.visits.venues))
    graph = subgraph(local.around, user, own_slots, friends, local.state.scratch(subgraph_scratch))
    is_counted: Mask = local.state.dataset.established | (not model.privacy)
    rows, roles = row_numbers(graph.offsets), (graph.roles * is_counted[graph.users])[graph.people]
    pairs = block.venues.searchsorted(local.venues[graph.slots])
    for name, bit in _GROUPS.items():
        counts = np.bincount(rows[roles & bit != 0], minlength=len(pairs))
        is_everyone = counts >= is_counted[friends].sum() if model.privacy and bit == FRIEND else False
        groups[name][pairs] = np.where((counts < SMALLEST_GROUP) | is_everyone, 0, counts)


def _settings(method: Method) -> OnSubgraph:
    return method if isinstance(method, OnSubgraph) else _DEFAULT_SETTINGS


def _block(planner: Planner, user_id: str | None, near: Any, radius_m: float | None) -> Block:
    plan = Plan(planner, Options(radius_m=options_of(planner.model.defaults, {"radius_m": radius_m}).radius_m))
    return Ranking(plan, one_query(plan, user_id, near, None, None, None), with_reasons=False).draft(0, 1).block


def _public_view(state: State) -> MethodView:
    dataset = state.dataset
    is_public = shareable_checkins(dataset) & ~dataset.venues.private[dataset.checkins.venue]
    return view_of(State(dataset, {}), is_public | (not state.privacy))


def _local_graph(model: Fitted, block: Block) -> _LocalGraph | None:
    """Returns the graph of the block's vicinity, or None if the model has no check-in that may be used."""
    view = model.state.derived(_public_view)
    if view.state is None:
        return None
    venues = block.venues[block.venues < len(view.venue)]
    venues = venues[(view.venue[venues] >= 0) & (model.live.catalogue.flags[venues] & (PRIVATE | SENSITIVE) == 0)]
    config = view.state.derived(_settings(model.method).fitted_config)
    around = find_locals(config, view.venue[venues], view.state.scratch(subgraph_scratch))
    return _LocalGraph(view.state, config, around, venues, view.user)
