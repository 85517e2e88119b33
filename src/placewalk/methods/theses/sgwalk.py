"""The method `sgwalk`."""

from typing import Literal

import numpy as np

from placewalk.arrays import Arrays, Indices, Scores
from placewalk.data.dataset import Dataset
from placewalk.graph.local import user_scratch
from placewalk.graph.positions import subgraph_at
from placewalk.graph.restart_walk import any_venue, any_visitor, first_person
from placewalk.graph.roles import POSITIONS_PER_PART
from placewalk.graph.subgraph import Subgraph, start_shares, venues_by_person
from placewalk.graph.walks import empty_walks
from placewalk.kernels.compiling import kernel
from placewalk.kernels.randomness import stream
from placewalk.learning.embedding.skipgram import Embedding
from placewalk.methods.base import State, parameter
from placewalk.methods.mixins.embedding import (
    AtPositions,
    SkipGramFactors,
    dimensions_of,
    passes_of,
    sharing_of,
    venue_table_of,
    window_of,
)
from placewalk.methods.mixins.subgraph import WalksOnSubgraph
from placewalk.parallel.context import Context
from placewalk.query.block import Block


class SgWalk(AtPositions, WalksOnSubgraph, SkipGramFactors):
    """Runs skip-gram on walks through each user's subgraphs, at the places where they usually are (Cantürk, 2021)."""

    dimensions: int = dimensions_of(200)
    window: int = window_of(2)
    sharing: int = sharing_of(4)
    passes: int = passes_of(5)
    venue_table: Literal["input", "output"] = venue_table_of("output")
    prior: float = parameter(
        1.5, "Weight of the log of a venue's count in the walks; 0 as in the thesis", ge=0, le=100, search=(0.0, 3.0)
    )

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Walks the subgraphs and trains the vectors."""
        embedding = self.embed(self.walk(dataset, context), dataset.user_count + dataset.venue_count, context)
        return self.factors(embedding, dataset.user_count)

    def factors(self, embedding: Embedding, user_count: int) -> Arrays:
        """Adds the log of each venue's count in the walks to the vectors."""
        log_counts = np.log(np.maximum(embedding.counts[user_count:], 1), dtype=np.float32)
        return super().factors(embedding, user_count) | {"log_counts": log_counts}

    def score(self, state: State, block: Block) -> Scores:
        """Adds back the popularity that negative sampling divides out of the product (Levy and Goldberg, 2014)."""
        return super().score(state, block) + self.prior * state["log_counts"][block.venues]

    def walk(self, dataset: Dataset, context: Context) -> Indices:
        """Returns the walks of every position in turn. Their nodes are the users and then the venues."""
        index = self.position_index(dataset)
        walks = empty_walks(len(index.positions.user), *self.walk_shape)

        def walk_part(start: int, stop: int) -> None:
            scratch, rng = user_scratch(dataset.user_count), stream(context.seed, start)
            for position in range(start, stop):
                graph, vicinity = subgraph_at(index, position, scratch)
                _walk(walks[position], rng, graph, vicinity, dataset.user_count, self.social, self.start == "edges")

        context.in_parts("Walking", walk_part, len(walks), POSITIONS_PER_PART)
        return walks.reshape(-1, self.walk_length)


@kernel
def _walk(
    walks: Indices, rng: np.ndarray, graph: Subgraph, vicinity: Indices, user_count: int, social: float, by_edges: bool
) -> None:
    """Walks from the user, perhaps by way of a linked person, and then to venues and people by turns."""
    if not len(graph.slots):
        return
    first, venues = start_shares(graph, social, by_edges), venues_by_person(graph)
    for walk in walks:
        walk[0], person = graph.users[0], first_person(first, rng)
        for place in range(person > 0, len(walk), 2):
            row = any_venue(venues, person, rng)
            walk[place] = graph.users[person]
            if place + 1 < len(walk):
                walk[place + 1] = user_count + vicinity[graph.slots[row]]
            person = any_visitor(graph, row, rng)
