"""A denoising autoencoder of sigmoid units, whose code can be pulled toward given vectors. It needs JAX."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from placewalk.arrays import Scores
from placewalk.learning.neural.repeatable_jax import jax, optax

Layers = list[tuple[Any, Any]]  # weights and biases; the first half encodes


class Objective(NamedTuple):
    """Holds the noise, the weights of the loss and the learning rate."""

    masking: float
    dropout: float
    reconstruction_weight: float
    weight_penalty: float
    rate: float


class Autoencoder:
    """Trains the network, one epoch at a time."""

    def __init__(self, content: Scores, widths: list[int], objective: Objective, batch: int, seed: int) -> None:
        """`widths` are those of the hidden layers, down to the code."""
        self.content, self.objective, self.batch = content, objective, batch
        self.rng = np.random.default_rng(seed)
        self.layers = [
            (self.rng.normal(0, (2 / sum(shape)) ** 0.5, shape).astype(np.float32), np.zeros(shape[1], np.float32))
            for shape in pairwise([content.shape[1], *widths, *widths[-2::-1], content.shape[1]])
        ]
        self.optimiser_state = optax.adam(objective.rate).init(self.layers)

    def codes(self) -> Scores:
        """Returns the code of each row of the content."""
        return np.array(_encode(self.layers, self.content))

    def train(self, targets: Scores, pull: float) -> None:
        """Runs one epoch, with the codes drawn toward `targets`."""
        order = self.rng.permutation(len(self.content))
        batches = np.pad(order, (0, -len(order) % self.batch), constant_values=-1).reshape(-1, self.batch)
        self.layers, self.optimiser_state = _epoch(
            self.layers,
            self.optimiser_state,
            self.content,
            targets,
            pull,
            batches,
            self.objective,
            self.rng.integers(2**31),
        )


@jax.jit
def _encode(layers: Layers, values: Any) -> Any:
    for weights, biases in layers[: len(layers) // 2]:
        values = jax.nn.sigmoid(values @ weights + biases)
    return values


@jax.jit
def _epoch(
    layers: Layers,
    optimiser_state: Any,
    content: Any,
    targets: Any,
    pull: float,
    batches: Any,
    objective: Objective,
    seed: int,
) -> tuple[Layers, Any]:
    middle, optimiser = len(layers) // 2 - 1, optax.adam(objective.rate)

    def loss(layers: Layers, rows: Any, key: Any) -> Any:
        draws = jax.random.uniform(key, (len(rows), sum(len(weights) for weights, _ in layers)))
        values, errors = content[rows], 0
        for depth, (weights, biases) in enumerate(layers):
            chances, draws = draws[:, : len(weights)], draws[:, len(weights) :]
            if depth == 0:
                values *= chances >= objective.masking
            elif depth != middle + 1:
                values *= (chances >= objective.dropout) / (1 - objective.dropout)
            values = jax.nn.sigmoid(values @ weights + biases)
            if depth == middle:
                errors += pull * ((values - targets[rows]) ** 2).sum(axis=1)
        errors += objective.reconstruction_weight * ((values - content[rows]) ** 2).sum(axis=1)
        size = sum((array**2).sum() for array in jax.tree.leaves(layers))
        return ((errors * (rows >= 0)).sum() + objective.weight_penalty * size / len(batches)) / 2

    def step(carried: tuple[Layers, Any], batch: tuple[Any, Any]) -> tuple[tuple[Layers, Any], None]:
        layers, optimiser_state = carried
        updates, optimiser_state = optimiser.update(jax.grad(loss)(layers, *batch), optimiser_state)
        return (optax.apply_updates(layers, updates), optimiser_state), None

    return jax.lax.scan(
        step, (layers, optimiser_state), (batches, jax.random.split(jax.random.key(seed), len(batches)))
    )[0]
