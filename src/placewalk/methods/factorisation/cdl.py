"""The method `cdl`."""

import numpy as np

from placewalk.arrays import Arrays, Scores
from placewalk.data.dataset import Dataset
from placewalk.data.venues import Venues
from placewalk.learning.embedding.negative_sampling import require_finite
from placewalk.learning.least_squares import Targets, solve_rows
from placewalk.methods.base import parameter
from placewalk.methods.mixins.factors import Factors
from placewalk.parallel.context import Context


class CDL(Factors):
    """Ties weighted factorisation to an autoencoder of each venue's coordinates (Wang, Wang and Yeung, 2015)."""

    needs_extra = ("neural", "optax")

    dimensions: int = parameter(50, "Length of a vector", ge=1, le=1024, search=(10, 150), log=True)
    hidden: int = parameter(200, "Units on either side of the code", ge=1, le=4096)
    unvisited_weight: float = parameter(0.01, "Weight of an unvisited pair", ge=0, le=1, search=(0.001, 0.3), log=True)
    user_penalty: float = parameter(0.1, "Penalty on a user's vector", ge=1e-4, le=1e6, search=(0.01, 10), log=True)
    pull: float = parameter(
        10.0, "Pull between a venue's vector and code", ge=1e-4, le=1e6, search=(0.1, 100), log=True
    )
    reconstruction_weight: float = parameter(1000.0, "Weight of the autoencoder's own error", ge=0, le=1e9)
    weight_penalty: float = parameter(0.1, "Penalty on the network's weights", ge=0, le=1e6)
    masking: float = parameter(0.3, "Chance that an input is zeroed", ge=0, lt=1)
    dropout: float = parameter(0.1, "Chance that a hidden unit is dropped", ge=0, le=0.99)
    rate: float = parameter(0.001, "Adam's learning rate", gt=0, le=1)
    batch: int = parameter(128, "Venues in a step of Adam", ge=1, le=65_536)
    pretraining: int = parameter(10, "Epochs of reconstruction alone", ge=0, le=10_000)
    rounds: int = parameter(30, "Rounds of least squares, each with an epoch of the network", ge=1, le=10_000)

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Pretrains the autoencoder, and then alternates between it and least squares."""
        from placewalk.learning.neural.autoencoder import Autoencoder, Objective

        objective = Objective(**self.model_dump(include=set(Objective._fields)))
        widths = [self.hidden, self.dimensions]
        network = Autoencoder(_coordinates(dataset.venues), widths, objective, self.batch, context.seed)
        for _ in context.rounds("Training the autoencoder", self.pretraining):
            network.train(np.zeros((dataset.venue_count, self.dimensions), np.float32), 0.0)
        base, venues = self.unvisited_weight, network.codes()
        extra = np.full(len(dataset.visits.venues), 1 - base, np.float32)
        for _ in context.rounds("Fitting factors", self.rounds):
            users = solve_rows(Targets(dataset.visits.links, extra, base), venues, self.user_penalty, context)
            venues = solve_rows(Targets(dataset.visitors, extra, base), users, self.pull, context, network.codes())
            network.train(venues, self.pull)
        require_finite(venues, self.rate)
        return {"users": users, "venues": venues}


def _coordinates(venues: Venues) -> Scores:
    """Returns the latitudes and longitudes, each scaled to run from 0 to 1."""
    scaled = [(degrees - degrees.min()) / (np.ptp(degrees) or 1) for degrees in (venues.lat, venues.lon)]
    return np.stack(scaled, axis=1, dtype=np.float32)
