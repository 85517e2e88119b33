"""The method `sasrec`."""

import numpy as np

from placewalk.arrays import Arrays, Scores
from placewalk.data.dataset import Dataset
from placewalk.errors import InputError
from placewalk.learning.embedding.negative_sampling import require_finite
from placewalk.learning.pairs import dots
from placewalk.learning.self_attention import hidden_states, random_weights
from placewalk.methods.base import Method, State, parameter
from placewalk.methods.mixins.sequences import latest_venues
from placewalk.parallel.context import Context
from placewalk.query.block import Query

_MOST_LOGITS = 250_000_000  # in one step: 1 GB for each copy


class SASRec(Method):
    """Predicts the next venue by self-attention over the user's latest check-ins (Kang and McAuley, 2018)."""

    needs_times = True
    needs_extra = ("neural", "optax")

    dimensions: int = parameter(64, "Length of a vector", ge=2, le=1024, search=(32, 128), log=True)
    length: int = parameter(50, "Check-ins that the network reads", ge=1, le=500, search=(10, 200), log=True)
    layers: int = parameter(2, "Blocks of self-attention", ge=1, le=8, search=(1, 3))
    dropout: float = parameter(0.5, "Share of activations left out in training", ge=0, le=0.99, search=(0.1, 0.7))
    learning_rate: float = parameter(0.002, "Adam's learning rate", gt=0, le=1, search=(3e-4, 0.01), log=True)
    batch: int = parameter(16, "Sequences in a step", ge=1, le=4096)
    epochs: int = parameter(20, "Passes over the check-ins", ge=1, le=10_000, search=(5, 50), log=True)

    @property
    def learns_users(self) -> bool:
        """Says yes, since the weights can hold the transitions of a single person."""
        return True

    def check(self, dataset: Dataset) -> None:
        """Refuses more venues than a step's softmax can hold in memory."""
        super().check(dataset)
        if (logits := self.batch * self.length * dataset.venue_count) > _MOST_LOGITS:
            raise InputError(
                f"The method sasrec would score {logits:,} pairs of a check-in and a venue in each step, and the limit"
                f" is {_MOST_LOGITS:,}. Lower batch or length, or fit a smaller region."
            )

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Trains the network to name each check-in's successor among all venues."""
        from placewalk.learning.neural.next_venue import NextVenueTrainer

        rng = np.random.default_rng(context.seed)
        weights = random_weights(dataset.venue_count, self.length, self.dimensions, self.layers, rng)
        trainer = NextVenueTrainer(weights, dataset.checkins, self.batch, self.dropout, self.learning_rate, rng)
        for _ in context.rounds("Training", self.epochs):
            trainer.run_epoch()
        weights = {name: np.array(array) for name, array in trainer.weights.items()}
        require_finite(weights["venues"], self.learning_rate)
        return weights

    def score_query(self, state: State, query: Query) -> Scores | None:
        """Scores the venues against the network's state after the last check-in; None if there is none."""
        latest = latest_venues(state.dataset, query, self.length)
        if not len(latest):
            return None
        states = hidden_states(state.arrays, latest, np.tri(len(latest), dtype=np.bool_))
        return dots(states[-1:], state["venues"], np.zeros_like(query.venues), query.venues)
