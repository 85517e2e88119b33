"""SASRec's network (Kang and McAuley, 2018), written once for both NumPy and JAX.

Training needs JAX's gradients. Answering needs only NumPy, so a fitted model serves without the extra `neural`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from placewalk.arrays import Arrays


def random_weights(venue_count: int, length: int, width: int, layers: int, rng: np.random.Generator) -> Arrays:
    """Returns starting weights. A layer's five matrices make its queries, keys, values and two feed-forward steps."""
    return {
        "venues": 0.02 * rng.standard_normal((venue_count, width), np.float32),
        "positions": 0.02 * rng.standard_normal((length, width), np.float32),
        "matrices": 0.02 * rng.standard_normal((layers, 5, width, width), np.float32),
        "biases": np.zeros((layers, 2, width), np.float32),
        "norm_gains": np.ones((2 * layers + 1, width), np.float32),
        "norm_biases": np.zeros((2 * layers + 1, width), np.float32),
    }


def hidden_states(
    weights: Arrays, venues: Any, visible: Any, xp: Any = np, dropout: Callable[[Any], Any] = lambda values: values
) -> Any:
    """Returns a vector for each place of the sequences, whose product with a venue's scores it as the next.

    `venues` is (..., length), and takes the last positions if it is shorter than they are. `visible[..., i, j]` says
    whether place i may attend to place j. `xp` is `numpy` or `jax.numpy`.
    """

    def normalised(values: Any, norm: int) -> Any:
        centred = values - values.mean(axis=-1, keepdims=True)
        scaled = centred / xp.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-8)
        return scaled * weights["norm_gains"][norm] + weights["norm_biases"][norm]

    scale = weights["venues"].shape[1] ** 0.5
    states = dropout(scale * weights["venues"][venues] + weights["positions"][-venues.shape[-1] :])
    for layer, (to_query, to_key, to_value, inner, outer) in enumerate(weights["matrices"]):
        inputs = normalised(states, 2 * layer)
        logits = xp.where(visible, inputs @ to_query @ (inputs @ to_key).swapaxes(-1, -2) / scale, -1e9)
        attention = xp.exp(logits - logits.max(axis=-1, keepdims=True))
        states = states + dropout(attention / attention.sum(axis=-1, keepdims=True) @ (inputs @ to_value))
        inner_bias, outer_bias = weights["biases"][layer]
        activations = xp.maximum(normalised(states, 2 * layer + 1) @ inner + inner_bias, 0)
        states = states + dropout(activations @ outer + outer_bias)
    return normalised(states, -1)
