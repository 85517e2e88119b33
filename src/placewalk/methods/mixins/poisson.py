"""The parameters of Poisson factors, for the methods that fit them."""

import numpy as np

from placewalk.arrays import Arrays
from placewalk.data.dataset import Dataset
from placewalk.learning.embedding.negative_sampling import require_finite
from placewalk.learning.poisson import GammaPrior, ascend
from placewalk.methods.base import parameter
from placewalk.methods.mixins.factors import Factors
from placewalk.parallel.context import Context


class PoissonFactors(Factors):
    """Fits factors whose products are the Poisson means of the check-in counts."""

    dimensions: int = parameter(30, "Length of each vector", ge=1, le=1024, search=(5, 100), log=True)
    prior_shape: float = parameter(20.0, "Shape of the factors' Gamma prior", ge=1, le=1e4, search=(1, 40), log=True)
    prior_scale: float = parameter(0.2, "Scale of that prior", ge=1e-4, le=1e4, search=(0.02, 2), log=True)
    rate: float = parameter(1e-4, "Size of the first step", gt=0, le=1, search=(1e-5, 1e-3), log=True)
    rounds: int = parameter(10, "Most steps of gradient ascent", ge=1, le=100_000, search=(5, 200), log=True)

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Fits the factors by gradient ascent."""
        rng, prior = np.random.default_rng(context.seed), GammaPrior(self.prior_shape, self.prior_scale)
        users, venues = (prior.draw(rng, rows, self.dimensions) for rows in (dataset.user_count, dataset.venue_count))
        rates = (self.rate * 10 / (10 + step) for step in context.rounds("Fitting factors", self.rounds))
        users, venues = ascend(dataset.count_matrix(), users, venues, prior, rates)
        require_finite(venues, self.rate)
        return {"users": users, "venues": venues}
