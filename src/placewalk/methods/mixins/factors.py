"""What every method shares whose score is the dot product of a user's vector and a venue's."""

import numpy as np

from placewalk.arrays import Scores
from placewalk.kernels.compiling import kernel
from placewalk.learning.pairs import dot
from placewalk.methods.base import Method, State, Vectors
from placewalk.query.block import Block


class Factors(Method):
    """Scores by dot products. `fit` returns float32 "users" and "venues", with a row of NaN for no vector."""

    def score(self, state: State, block: Block) -> Scores:
        """Returns the product of the user's vector and each eligible venue's."""
        return dot_scores(block, state["users"], state["venues"])

    def vectors(self, state: State) -> Vectors:
        """Returns the fitted vectors."""
        return Vectors(state["users"], state["venues"])


@kernel
def dot_scores(block: Block, users: Scores, venues: Scores) -> Scores:
    """Returns the dot product for each eligible pair of a known user, and NaN for the others."""
    scores = np.full(len(block.venues), np.nan, np.float32)
    for q, user in enumerate(block.user):
        if user >= 0:
            for pair in range(block.offsets[q], block.offsets[q + 1]):
                if block.eligible[pair]:
                    scores[pair] = dot(users, user, venues, block.venues[pair])
    return scores
