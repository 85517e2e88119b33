"""Ratings and trust links made from check-ins, for the factorisations that were designed for both."""

from typing import Literal, NamedTuple

import numpy as np

from placewalk.arrays import CSR
from placewalk.data.dataset import Dataset
from placewalk.graph.roles import UT
from placewalk.methods.base import parameter
from placewalk.methods.mixins.embedding import OnRoleGraph
from placewalk.methods.mixins.factors import Factors
from placewalk.parallel.context import Context


class Ratings(NamedTuple):
    """Rates each visit 1, and gives the same user a rating of 0 for each venue in the visit's row of `zeros`."""

    visits: CSR
    zeros: np.ndarray


class OnTrust(Factors):
    """Fits factors to ratings and trust links that are made from check-ins and friendships."""

    dimensions: int = parameter(10, "Length of a vector", ge=1, le=1024, search=(5, 100), log=True)
    trust: Literal["friends", "trusted"] = parameter(
        "friends", "Whom a user trusts: friends, or the trusted users where they go", search=["friends", "trusted"]
    )
    trust_weight: float = parameter(1.0, "Weight of a trust link", ge=0, le=1000, search=(0.01, 10), log=True)
    zeros: int = parameter(1, "Random venues rated 0 for each visit, drawn afresh each round", ge=1, le=100)

    def trust_links(self, dataset: Dataset, context: Context) -> CSR:
        """Returns whom each user trusts."""
        if self.trust == "friends":
            return dataset.friends
        return CSR.between(*OnRoleGraph().role_edges(dataset, context)[UT], dataset.user_count)

    def ratings(self, dataset: Dataset, rng: np.random.Generator) -> Ratings:
        """Returns the visits with freshly drawn zeros."""
        shape = (len(dataset.visits.venues), self.zeros)
        return Ratings(dataset.visits.links, rng.integers(dataset.venue_count, size=shape, dtype=np.int32))
