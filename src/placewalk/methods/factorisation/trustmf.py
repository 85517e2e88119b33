"""The method `trustmf`."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Arrays, Indices, Scores
from placewalk.data.dataset import Dataset
from placewalk.kernels.compiling import kernel
from placewalk.learning.embedding.negative_sampling import require_finite
from placewalk.learning.pairs import dot
from placewalk.methods.base import parameter
from placewalk.methods.mixins.trust import OnTrust, Ratings
from placewalk.parallel.context import Context

_SLOWING = {10: 0.6, 30: 0.333, 100: 0.5}  # after so many rounds, the rate is multiplied by this


class TrustMFParameters(NamedTuple):
    """Holds one of the two models. `raters` are the users in the role that rates; `others` in the other."""

    raters: Scores
    others: Scores
    venues: Scores


class TrustMF(OnTrust):
    """Shares factors between visits and trust links, as truster and as trustee (Yang, Lei, Liu and Li, 2017)."""

    regularisation: float = parameter(0.001, "Penalty on a vector, per term", ge=0, search=(1e-4, 0.1), log=True)
    rate: float = parameter(0.05, "Learning rate at the start", gt=0, le=10, search=(0.005, 0.2), log=True)
    rounds: int = parameter(200, "Steps of gradient descent", ge=1, le=100_000)

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Trains both models by gradient descent, and averages them."""
        rng, links = np.random.default_rng(context.seed), self.trust_links(dataset, context).pairs()
        sizes = (dataset.user_count, dataset.user_count, dataset.venue_count)
        truster, trustee = (
            TrustMFParameters(*(rng.random((n, self.dimensions), np.float32) for n in sizes)) for _ in range(2)
        )
        rate = self.rate
        for done in context.rounds("Fitting factors", self.rounds):
            rate *= _SLOWING.get(done, 1)
            for tables, trust in ((truster, links), (trustee, links[::-1])):
                for table, gradient in zip(
                    tables, self.gradients(tables, self.ratings(dataset, rng), trust), strict=True
                ):
                    table -= rate * gradient
        for table in (*truster, *trustee):
            require_finite(table, self.rate)
        return {"users": (truster.raters + trustee.raters) / 2, "venues": (truster.venues + trustee.venues) / 2}

    def gradients(
        self, tables: TrustMFParameters, ratings: Ratings, trust: tuple[Indices, Indices]
    ) -> TrustMFParameters:
        """Returns the gradient of one model's loss for each of its tables."""
        gradients, penalty = TrustMFParameters(*map(np.zeros_like, tables)), self.regularisation
        users, visited = ratings.visits.pairs()
        rated = (tables.raters, tables.venues, gradients.raters, gradients.venues)
        _add_gradients(*rated, users, visited, 1.0, 1.0, penalty)
        _add_gradients(*rated, np.repeat(users, self.zeros), ratings.zeros.ravel(), 0.0, 1.0, penalty)
        _add_gradients(
            tables.raters, tables.others, gradients.raters, gradients.others, *trust, 1.0, self.trust_weight, penalty
        )
        return gradients


@kernel
def _add_gradients(
    left: Scores,
    right: Scores,
    left_gradients: Scores,
    right_gradients: Scores,
    rows: Indices,
    columns: Indices,
    target: float,
    weight: float,
    penalty: float,
) -> None:
    """Adds the gradients of half the sum of weight × (sigmoid(x·y) - target)² + penalty × (|x|² + |y|²)."""
    shrink = np.float32(penalty)
    for pair in range(len(rows)):
        row, column = np.uint32(rows[pair]), np.uint32(columns[pair])
        chance = 1 / (1 + math.exp(-dot(left, row, right, column)))
        residual = np.float32(weight * chance * (1 - chance) * (chance - target))
        for k in range(left.shape[1]):
            x, y = left[row, k], right[column, k]
            left_gradients[row, k] += residual * y + shrink * x
            right_gradients[column, k] += residual * x + shrink * y
