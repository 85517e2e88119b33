"""Training SASRec's network with a softmax over all venues. Importing this imports JAX."""

from typing import Any

import numpy as np

from placewalk.arrays import Arrays
from placewalk.data.dataset import Checkins
from placewalk.learning.neural.repeatable_jax import jax, jnp, optax
from placewalk.learning.self_attention import hidden_states


class NextVenueTrainer:
    """Trains the network with Adam, one epoch at a time.

    All users' check-ins are laid end to end and cut into windows, so no work is spent on padding. Attention and targets
    never cross from one user to the next.
    """

    def __init__(
        self, weights: Arrays, checkins: Checkins, batch: int, dropout: float, rate: float, rng: np.random.Generator
    ) -> None:
        self.weights, self._checkins, self._rng = weights, checkins, rng
        self._batch, self._dropout, self._rate = batch, dropout, rate
        self._optimiser_state = optax.adam(rate).init(weights)

    def run_epoch(self) -> None:
        """Takes one pass over the check-ins, with the windows cut at new places."""
        length, count = len(self.weights["positions"]), len(self._checkins.user)
        starts = self._rng.permutation(np.arange(-self._rng.integers(length), count, length))
        starts = np.pad(starts, (0, -len(starts) % self._batch), constant_values=count)
        for batch in starts.reshape(-1, self._batch):
            rows = batch[:, None] + np.arange(length + 1)
            users = np.where((rows >= 0) & (rows < count), self._checkins.user.take(rows, mode="clip"), -1)
            venues = self._checkins.venue.take(rows, mode="clip")
            settings = self._dropout, self._rate, self._rng.integers(2**31)
            self.weights, self._optimiser_state = _step(self.weights, self._optimiser_state, users, venues, *settings)


def next_venue_loss(weights: Arrays, users: Any, venues: Any, dropout: float, seed: int) -> Any:
    """Returns the mean cross-entropy of each check-in's successor, in windows whose user is -1 where they are empty."""
    keys = iter(jax.random.split(jax.random.key(seed), len(weights["norm_gains"])))

    def dropped(values: Any) -> Any:
        return values * (jax.random.uniform(next(keys), values.shape) >= dropout) / (1 - dropout)

    visible = jnp.tril(users[:, :-1, None] == users[:, None, :-1])
    states = hidden_states(weights, venues[:, :-1], visible, jnp, dropped)
    fits = (states * weights["venues"][venues[:, 1:]]).sum(axis=-1)
    logits = states.reshape(-1, states.shape[-1]) @ weights["venues"].T
    losses = jax.nn.logsumexp(logits, axis=-1).reshape(fits.shape) - fits
    counted = (users[:, 1:] == users[:, :-1]) & (users[:, 1:] >= 0)
    return (losses * counted).sum() / jnp.maximum(counted.sum(), 1)


@jax.jit
def _step(weights: Arrays, state: Any, users: Any, venues: Any, dropout: float, rate: float, seed: int) -> Any:
    gradients = jax.grad(next_venue_loss)(weights, users, venues, dropout, seed)
    updates, state = optax.adam(rate).update(gradients, state)
    return optax.apply_updates(weights, updates), state
