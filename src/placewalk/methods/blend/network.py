"""The ranker: two hidden layers, beside a linear score whose weights depend on the query."""

from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import Scores
from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.matmul import add_product

FIRST_UNITS, SECOND_UNITS = 64, 32
LINEAR = FIRST_UNITS + SECOND_UNITS  # A query's vector has the two layers' biases, and from here the linear weights.


class Network(NamedTuple):
    """These are the weights of this function, where x holds a venue's signals:

    b1, b2, linear = context @ by_context + by_origin_kind[kind of the origin]
    first = relu(x @ by_signal + by_kind[kind of the venue] + b1)
    second = relu(first @ by_first + b2)
    score = second · output + x · linear
    """

    by_context: Scores
    by_origin_kind: Scores
    by_signal: Scores
    by_kind: Scores
    by_first: Scores
    output: Scores

    @classmethod
    def zeros(cls, signal_count: int, context_count: int, kind_count: int) -> Self:
        shapes = (
            (context_count, LINEAR + signal_count),
            (kind_count, LINEAR + signal_count),
            (signal_count, FIRST_UNITS),
            (kind_count, FIRST_UNITS),
            (FIRST_UNITS, SECOND_UNITS),
            (SECOND_UNITS,),
        )
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))


class Activations(NamedTuple):
    """What a pass over one query's venues works out."""

    query: Scores
    first: Scores
    second: Scores
    scores: Scores


@kernel
def forward(network: Network, context: Scores, origin_kind: int, signals: Scores, kinds: np.ndarray) -> Activations:
    """Scores one query's venues. The rows of `signals` must be padded to whole tiles."""
    query, size = network.by_origin_kind[origin_kind].copy(), len(signals)
    for i in range(len(context)):
        value, weights = context[i], network.by_context[i]
        for unit in range(len(query)):
            query[unit] += value * weights[unit]

    first, second = np.empty((size, FIRST_UNITS), np.float32), np.empty((size, SECOND_UNITS), np.float32)
    for row in range(size):
        by_kind = network.by_kind[kinds[row]]
        for unit in range(FIRST_UNITS):
            first[row, unit] = query[unit] + by_kind[unit]
        for unit in range(SECOND_UNITS):
            second[row, unit] = query[FIRST_UNITS + unit]
    add_product(first, signals, network.by_signal)
    _relu(first.reshape(-1))
    add_product(second, first, network.by_first)
    _relu(second.reshape(-1))

    scores, linear = np.empty(size, np.float32), query[LINEAR:]
    for row in range(size):
        scores[row] = dot(second[row], network.output) + dot(signals[row], linear)
    return Activations(query, first, second, scores)


@kernel
def backward(network: Network, by_first_t: Scores, found: Activations, slopes: Scores) -> tuple[Scores, Scores]:
    """Returns the gradients at both layers' inputs, from the scores'. `by_first_t` is `by_first` transposed."""
    first, second = np.zeros(found.first.shape, np.float32), np.empty(found.second.shape, np.float32)
    for row in range(len(second)):
        for unit in range(SECOND_UNITS):
            second[row, unit] = slopes[row] * network.output[unit] * f32(found.second[row, unit] > 0)
    add_product(first, second, by_first_t)
    gradients, outputs = first.reshape(-1), found.first.reshape(-1)
    for i in range(len(gradients)):
        gradients[i] = gradients[i] if outputs[i] > 0 else f32(0)
    return first, second


@kernel(allocates=False)
def _relu(values: Scores) -> None:
    for i in range(len(values)):
        values[i] = values[i] if values[i] > 0 else f32(0)


@kernel(allocates=False)
def dot(one: Scores, other: Scores) -> float:
    """Returns the dot product of two rows."""
    total = f32(0)
    for i in range(len(one)):
        total += one[i] * other[i]
    return total
