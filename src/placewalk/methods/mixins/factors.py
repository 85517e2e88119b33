"""What every method shares whose score is the dot product of a user's vector and a venue's."""

import numpy as np

from placewalk.arrays import Scores
from placewalk.kernels.compiling import kernel
from placewalk.learning.pairs import dot
from placewalk.methods.base import Method, State, Vectors
from placewalk.query.block import Block


class Factors(Method):
    """`fit` returns the float32 arrays "users" and "venues", one row each; a row of NaN where there is no vector."""

    def score(self, state: State, block: Block) -> Scores:
        return dot_scores(block, state["users"], state["venues"])

    def vectors(self, state: State) -> Vectors:
        return Vectors(state["users"], state["venues"])


@kernel
def dot_scores(block: Block, users: Scores, venues: Scores) -> Scores:
    """For the wanted pairs of known users."""
    scores = np.full(len(block.venues), np.nan, np.float32)
    for q, user in enumerate(block.user):
        if user >= 0:
            for pair in range(block.offsets[q], block.offsets[q + 1]):
                if block.eligible[pair]:
                    scores[pair] = dot(users, user, venues, block.venues[pair])
    return scores
