"""Training the network: softmax loss over each shortlist, by Adam, with a pull toward its starting weights."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Mask, Offsets, Scores
from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.matmul import add_product, padded
from placewalk.methods.blend.learning.examples import SIGNAL_UNIT, Examples
from placewalk.methods.blend.network import FIRST_UNITS, LINEAR, SECOND_UNITS, Network, backward, forward
from placewalk.parallel.context import Context

_BATCH_SIZE = 128
# The compiler may not reorder this arithmetic, or the result would depend on where the arrays happen to lie.
_IN_ORDER = {"contract"}
_WARM_UP_STEPS = 50
_MOMENTUM, _SQUARE_MOMENTUM = 0.9, 0.99


class TrainConfig(NamedTuple):
    """Holds the settings of one training."""

    epochs: int
    learning_rate: float
    regularisation: float  # the weight of the squared distance from the starting weights, in examples
    signal_mask: Mask  # the signals that the network may use
    context_mask: Mask


class _Centring(NamedTuple):
    """Training sees (value - mean) × mask, on which it converges sooner."""

    signal_mean: Scores
    signal_mask: Scores
    context_mean: Scores
    context_mask: Scores


def train(start: Network, examples: Examples, config: TrainConfig, context: Context) -> Network:
    """Returns the weights after training. The fewer the examples, the closer they stay to `start`."""
    usable = np.flatnonzero(np.diff(examples.offsets))
    centring, rng = _centring_of(examples, usable, config), np.random.default_rng(context.seed)
    prior = np.concatenate([weights.ravel() for weights in _shifted(start, centring, 1)])
    values, gradient, m, v = prior.copy(), *np.zeros((3, len(prior)), np.float32)
    network, gradients = _views(values, start), _views(gradient, start)

    batches, step = len(usable) // _BATCH_SIZE, 0
    for _ in context.rounds("Training", config.epochs if batches else 0):
        for batch in rng.permutation(usable)[: batches * _BATCH_SIZE].reshape(batches, -1):
            _add_gradients(network, network.by_first.T.copy(), gradients, examples, centring, batch)
            step += 1
            schedule = min(step / _WARM_UP_STEPS, 1) * (1 - (step - 1) / (config.epochs * batches))
            rate = config.learning_rate * schedule * math.sqrt(1 - _SQUARE_MOMENTUM**step)
            _adam_step(values, gradient, prior, m, v, rate, config.regularisation / len(usable))

    # A masked input was held at its mean, whose effect is now in the biases.
    network.by_signal[~config.signal_mask] = network.by_context[~config.context_mask] = 0
    for by_query in (network.by_context, network.by_origin_kind):
        by_query[:, LINEAR:] *= config.signal_mask
    return _shifted(network, centring, -1)


def _centring_of(examples: Examples, usable: Offsets, config: TrainConfig) -> _Centring:
    signals, context = examples.signals[:: len(examples.signals) // 50_000 + 1], examples.context[usable]
    signal_mean = signals.sum(axis=0) * SIGNAL_UNIT / max(len(signals), 1)
    context_mean = context.sum(axis=0, dtype=float) / max(len(context), 1)
    context_mean[0] = 0  # The constant stays, to carry the biases.
    columns = (signal_mean, config.signal_mask, context_mean, config.context_mask)
    return _Centring(*(column.astype(np.float32) for column in columns))


def _shifted(network: Network, centring: _Centring, direction: int) -> Network:
    """Returns weights that rank alike on centred inputs (direction 1), or on plain ones again (direction -1)."""
    shifted = Network(*(weights.copy() for weights in network))
    biases = shifted.by_context[0]
    biases += direction * (centring.context_mean[:, None] * network.by_context).sum(axis=0)
    biases[:FIRST_UNITS] += direction * (centring.signal_mean[:, None] * network.by_signal).sum(axis=0)
    return shifted


def _views(flat: Scores, like: Network) -> Network:
    parts = np.split(flat, np.cumsum([weights.size for weights in like])[:-1])
    return Network(*(part.reshape(weights.shape) for part, weights in zip(parts, like, strict=True)))


@kernel(allocates=False, fastmath=_IN_ORDER)
def _adam_step(values: Scores, gradient: Scores, prior: Scores, m: Scores, v: Scores, rate: float, l2: float) -> None:
    for i in range(len(values)):
        slope = gradient[i] * f32(1 / _BATCH_SIZE) + f32(l2) * (values[i] - prior[i])
        # Numbers that fade away would turn denormal, which slows the processor many times over.
        slope = slope if abs(slope) > f32(1e-12) else f32(1e-12)
        m[i] += f32(1 - _MOMENTUM) * (slope - m[i])
        v[i] += f32(1 - _SQUARE_MOMENTUM) * (slope * slope - v[i])
        values[i] -= f32(rate) * m[i] / (np.sqrt(v[i]) + f32(1e-6))
        gradient[i] = 0


@kernel(fastmath=_IN_ORDER)
def _add_gradients(
    network: Network, by_first_t: Scores, gradients: Network, examples: Examples, centring: _Centring, batch: Offsets
) -> None:
    width = len(centring.signal_mean)
    for example in batch:
        start, size = examples.offsets[example], examples.offsets[example + 1] - examples.offsets[example]
        signals, kinds = np.zeros((padded(size), width), np.float32), np.zeros(padded(size), np.int32)
        for row in range(size):
            stored, centred, kinds[row] = examples.signals[start + row], signals[row], examples.kinds[start + row]
            for i in range(width):
                centred[i] = (f32(stored[i]) * f32(SIGNAL_UNIT) - centring.signal_mean[i]) * centring.signal_mask[i]
        context = examples.context[example].copy()
        for i in range(len(context)):
            context[i] = (context[i] - centring.context_mean[i]) * centring.context_mask[i]
        found = forward(network, context, examples.origin_kinds[example], signals, kinds)
        slopes = _loss_slopes(found.scores, examples.is_positive[start : start + size])
        at_first, at_second = backward(network, by_first_t, found, slopes)

        add_product(gradients.by_signal, signals.T, at_first)
        add_product(gradients.by_first, found.first.T, at_second)
        at_query = np.zeros(len(found.query), np.float32)
        for row in range(size):
            _add_scaled(at_query[:FIRST_UNITS], at_first[row], f32(1))
            _add_scaled(at_query[FIRST_UNITS : FIRST_UNITS + SECOND_UNITS], at_second[row], f32(1))
            _add_scaled(at_query[LINEAR:], signals[row], slopes[row])
            _add_scaled(gradients.by_kind[kinds[row]], at_first[row], f32(1))
            _add_scaled(gradients.output, found.second[row], slopes[row])
        _add_scaled(gradients.by_origin_kind[examples.origin_kinds[example]], at_query, f32(1))
        for i in range(len(context)):
            _add_scaled(gradients.by_context[i], at_query, context[i])


@kernel(allocates=False, fastmath=_IN_ORDER)
def _add_scaled(total: Scores, values: Scores, scale: float) -> None:
    for i in range(len(total)):
        total[i] += scale * values[i]


@kernel(fastmath=_IN_ORDER)
def _loss_slopes(scores: Scores, is_positive: Mask) -> Scores:
    """Returns the loss's slope at each score, and 0 for padding. Each further positive of a query counts for less."""
    slopes, top, total, positives = np.zeros(len(scores), np.float32), scores[0], f32(0), 0
    for row in range(len(is_positive)):
        top, positives = max(top, scores[row]), positives + is_positive[row]
    for row in range(len(is_positive)):
        slopes[row] = np.exp(max(scores[row] - top, f32(-20)))
        total += slopes[row]
    for row in range(len(is_positive)):
        slopes[row] = math.sqrt(positives) * (slopes[row] / total - is_positive[row] / positives)
    return slopes
