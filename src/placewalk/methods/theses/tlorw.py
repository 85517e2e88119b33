"""The method `tlorw`."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from placewalk.arrays import Arrays, Indices, Offsets, Scores
from placewalk.data.dataset import Dataset
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.graph.local import local_graph
from placewalk.graph.restart_walk import limit_shares, simulated_shares
from placewalk.graph.subgraph import (
    EXPERT,
    FRIEND,
    QUERY_USER,
    TRUSTED,
    Locals,
    Subgraph,
    SubgraphConfig,
    choose_locals,
    find_locals,
    start_shares,
    subgraph,
)
from placewalk.kernels.compiling import fixed_types, kernel, signed
from placewalk.kernels.randomness import stream
from placewalk.kernels.ref import Ref, borrow, wrap
from placewalk.methods.base import Scored, State, parameter
from placewalk.methods.mixins.subgraph import WalksOnSubgraph, subgraph_scratch
from placewalk.methods.reasons import Reason, Reasons
from placewalk.parallel.context import Context
from placewalk.query.block import Block
from placewalk.query.eligibility import NO_VENUES


class _Walk(NamedTuple):
    restart: float
    social: float
    by_edges: bool
    steps: int
    tolerance: float
    seed: int


class _WalkWorkspace(NamedTuple):
    """Holds the settings and scratch arrays of one thread."""

    config: SubgraphConfig
    walk: _Walk
    scratch: Indices


class TLoRW(WalksOnSubgraph):
    """Takes a random walk with restart among the user, friends, local experts and trusted users (Cantürk, 2021)."""

    takes_ref: ClassVar[bool] = True

    restart: float = parameter(
        0.5,
        "Chance of starting again before each step; the thesis can be read as 0.05 or 0.95",
        ge=0.001,
        le=1,
        search=(0.01, 1),
    )
    steps: int | None = parameter(
        None, "Simulate so many steps, as the thesis does (1000), in place of the limit", ge=1, le=10**8
    )
    tolerance: float = parameter(
        1e-3, "Most error in the limit, relative to the linked people's share", ge=1e-12, le=0.1
    )

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Computes trust, expertise and popularity over the whole dataset."""
        overall = self.trust_scores(dataset)
        return {"user_trust": overall.trust, "expertise": overall.expertise, "popularity": overall.popularity}

    def score(self, state: State, block: Any) -> Scored:
        """Scores each venue by its share of the walk's visits."""
        world = state.derived(self._whole_world if _any_unplaced(block) else self._nowhere)
        return Scored(*_score(block, world, state.scratch(self._workspace)))

    def explain(self, state: State, block: Any, pairs: Offsets, evidence: Any) -> Reasons:
        """Gives the number of experts and trusted users who led to each venue."""
        return Reasons(np.full(len(pairs), Reason.LOCAL_GUIDES.value, np.int32), evidence[pairs])

    def _workspace(self, state: State) -> Ref[_WalkWorkspace]:
        walk = _Walk(self.restart, self.social, self.start == "edges", self.steps or 0, self.tolerance, state.seed)
        return wrap(_WalkWorkspace(state.derived(self.fitted_config), walk, state.scratch(subgraph_scratch)))

    def _whole_world(self, state: State) -> Ref[Locals]:
        """Returns the locals of a query with no position, which are the same for every user."""
        config, everywhere = state.derived(self.fitted_config), np.arange(state.dataset.venue_count, dtype=np.int32)
        graph = local_graph(config.visitors, everywhere, state.scratch(subgraph_scratch))
        expertise, popularity = state["expertise"][graph.users], state["popularity"][graph.slots]
        return wrap(choose_locals(config, everywhere, graph, expertise, popularity))

    def _nowhere(self, state: State) -> Ref[Locals]:
        return wrap(find_locals(state.derived(self.fitted_config), NO_VENUES, state.scratch(subgraph_scratch)))


@fixed_types
@kernel
def _any_unplaced(block: Ref[Block]) -> bool:
    return bool(np.isnan(borrow(block).lat).any())


@fixed_types
@kernel
def _score(ref: Ref[Block], world: Ref[Locals], workspace: Ref[_WalkWorkspace]) -> tuple[Scores, Indices]:
    """Returns the scores, and for each pair how many experts and trusted users led there (0 if others did)."""
    block, (config, walk, scratch) = borrow(ref), workspace.contents
    scores, guides = np.full(len(block.venues), np.nan, np.float32), np.zeros(len(block.venues), np.int32)
    for q in range(len(block.user)):
        first, stop = block.offsets[q], block.offsets[q + 1]
        is_everywhere = math.isnan(block.lat[q]) and stop - first == len(config.venue_id_rank)
        around = world.contents if is_everywhere else find_locals(config, block.venues[first:stop], scratch)
        own_slots = block.visit_pairs[block.visits.offsets[q] : block.visits.offsets[q + 1]].copy()
        for i in range(len(own_slots)):
            own_slots[i] -= first
        friends = block.friends.targets[block.friends.offsets[q] : block.friends.offsets[q + 1]]
        graph = subgraph(around, signed(block.user[q]), own_slots, friends, scratch)
        if not len(graph.slots):
            continue
        start = start_shares(graph, walk.social, walk.by_edges)
        if walk.steps:
            rng = stream(walk.seed, (signed(block.user[q]) << 32) + block.venues[first] + (stop - first))
            shares = simulated_shares(graph, start, walk.restart, walk.steps, rng)
        else:
            shares = limit_shares(graph, start, walk.restart, walk.tolerance)
        for row, slot in enumerate(graph.slots):
            if shares[row] > 0:
                scores[first + slot], guides[first + slot] = shares[row], _guide_count(graph, row)
    return scores, guides


@kernel
def _guide_count(graph: Subgraph, row: int) -> int:
    own = friends = guides = 0
    for person in graph.people[graph.offsets[row] : graph.offsets[row + 1]]:
        role = graph.roles[person]
        own += role & QUERY_USER
        friends += role & FRIEND != 0
        guides += role & (EXPERT | TRUSTED) != 0
    return 0 if own or friends >= SMALLEST_GROUP else guides
