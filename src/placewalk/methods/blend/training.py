"""Training a network on examples: softmax loss over each shortlist, by Adam, starting from the signals' priors."""

import math
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Mask, Offsets, Scores, offsets_of
from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.matmul import ROWS, add_product, padded
from placewalk.methods.blend.examples import SIGNAL_UNIT, Examples
from placewalk.methods.blend.network import Network, forward, shared_input

UNITS = 32  # of one member
_BATCH = 32
_RATE = 0.004


class Recipe(NamedTuple):
    passes: int
    shrinkage: float
    priors: Scores  # by signal, like the next
    heeded: Mask
    heeded_context: Mask


class Scaling(NamedTuple):
    """Training sees (value - mean) × scale."""

    mean: Scores
    scale: Scores

    @classmethod
    def of(cls, values: np.ndarray, unit: float = 1.0) -> "Scaling":
        sample = values[:: len(values) // 50_000 + 1] * unit
        return cls(sample.mean(axis=0).astype(np.float32), (1 / (sample.std(axis=0) + 0.1)).astype(np.float32))


def train(examples: Examples | None, recipe: Recipe, rng: np.random.Generator) -> Network:
    """The fewer the examples, the closer the result stays to the priors."""
    signal_count, context_count = len(recipe.heeded), len(recipe.heeded_context)
    priors = recipe.priors * recipe.heeded
    if examples is None or len(examples.sizes) < _BATCH:
        return _unpacked(np.zeros(_size(signal_count, context_count), np.float32), signal_count)._replace(linear=priors)
    signal, context = Scaling.of(examples.signals, SIGNAL_UNIT), Scaling.of(examples.context)
    count, width = len(examples.sizes), padded(signal_count)
    values, anchor, gradient, pull = np.zeros((4, _size(width, len(context.mean))), np.float32)
    network = _unpacked(values, width)
    for weights, deviation in ((network.by_signal, 0.07), (network.by_context, 0.07), (network.output, 0.03)):
        weights[:] = rng.normal(0, deviation, weights.shape)
    network.linear[:signal_count] = _unpacked(anchor, width).linear[:signal_count] = priors / signal.scale
    pull[:] = recipe.shrinkage / count
    _unpacked(pull, width).linear[:] /= 2
    signal.scale[~recipe.heeded] = context.scale[:context_count][~recipe.heeded_context] = 0

    order = np.concatenate([rng.permutation(count) for _ in range(recipe.passes)])
    scaled = examples._replace(
        context=(examples.context - context.mean) * context.scale,
        weights=examples.weights / examples.weights.mean() / _BATCH,
    )
    _descend(
        network,
        _unpacked(gradient, width),
        values,
        gradient,
        anchor,
        pull,
        scaled,
        offsets_of(examples.sizes),
        signal,
        order,
    )

    # The scaling is folded into the weights, and the stand-ins' columns are dropped: every real query has 0 there.
    by_signal, by_context = (
        network.by_signal[:signal_count] * signal.scale[:, None],
        network.by_context * context.scale[:, None],
    )
    bias = (
        network.bias - (signal.mean[:, None] * by_signal).sum(axis=0) - (context.mean[:, None] * by_context).sum(axis=0)
    )
    return Network(
        by_signal, by_context[:context_count], bias, network.output, network.linear[:signal_count] * signal.scale
    )


def _size(signal_count: int, context_count: int) -> int:
    return (signal_count + context_count + 2) * UNITS + signal_count


def _unpacked(flat: Scores, signal_count: int) -> Network:
    """Views of one flat array."""
    rows = flat[:-signal_count].reshape(-1, UNITS)
    return Network(rows[:signal_count], rows[signal_count:-2], rows[-2], rows[-1], flat[-signal_count:])


def averaged(members: list[Network]) -> Network:
    """One wide network whose score is the mean of the members'."""
    by_signal, by_context, bias, output, linear = zip(*members, strict=True)
    return Network(
        np.hstack(by_signal),
        np.hstack(by_context),
        np.hstack(bias),
        np.hstack(output) / len(members),
        np.mean(linear, axis=0),
    )


@kernel
def _descend(
    network: Network,
    gradients: Network,
    values: Scores,
    gradient: Scores,
    anchor: Scores,
    pull: Scores,
    examples: Examples,
    offsets: Offsets,
    scaling: Scaling,
    order: Offsets,
) -> None:
    """`network` and `gradients` are views of `values` and `gradient`."""
    _, _, weights, context, _, is_answer, stored = examples
    most, (mean, scale) = ROWS, scaling
    for example in range(len(weights)):
        most = max(most, offsets[example + 1] - offsets[example] + ROWS)
    signals, hidden = np.zeros((most, len(network.linear)), np.float32), np.empty((most, UNITS), np.float32)
    errors = np.empty(most, np.float32)
    momentum, energy = np.zeros(len(values), np.float32), np.zeros(len(values), np.float32)
    steps = len(order) // _BATCH
    for step in range(steps):
        for example in order[step * _BATCH : (step + 1) * _BATCH]:
            first, size = offsets[example], offsets[example + 1] - offsets[example]
            rows = stored[first : first + size]
            for row in range(size):
                for i in range(len(mean)):
                    signals[row, i] = (rows[row, i] * f32(SIGNAL_UNIT) - mean[i]) * scale[i]
            shared = shared_input(network, context[example])
            forward(network, signals[: padded(size)], shared, hidden[: padded(size)], errors)
            _softmax_errors(errors[:size], is_answer[first : first + size], weights[example])
            _backward(network.output, gradients, signals[:size], context[example], hidden[:size], errors)
        rate = f32(_RATE * min((step + 1) / 30, 1) * (1 - step / steps) * math.sqrt(1 - 0.99 ** (step + 1)))
        for i in range(len(values)):
            slope = gradient[i] + pull[i] * (values[i] - anchor[i])
            momentum[i] += f32(0.1) * (slope - momentum[i])
            energy[i] += f32(0.01) * (slope * slope + f32(1e-12) - energy[i])
            value = values[i] - rate * momentum[i] / np.sqrt(energy[i])
            # Weights that fade away would turn denormal, which slows the processor many times over.
            values[i], gradient[i] = value if abs(value) > f32(1e-8) else f32(0), 0


@kernel
def _softmax_errors(scores: Scores, is_answer: np.ndarray, weight: float) -> None:
    """Turns scores into the loss's slopes. Each further answer to one query counts for less."""
    top, total, answers = scores[0], f32(0), 0
    for row in range(len(scores)):
        top, answers = max(top, scores[row]), answers + is_answer[row]
    for row in range(len(scores)):
        scores[row] = np.exp(max(scores[row] - top, f32(-20)))
        total += scores[row]
    for row in range(len(scores)):
        scores[row] = weight * math.sqrt(answers) * (scores[row] / total - is_answer[row] / answers)


@kernel
def _backward(
    output: Scores, gradients: Network, signals: Scores, context: Scores, hidden: Scores, errors: Scores
) -> None:
    """Adds one example's gradient to `gradients`. Overwrites `hidden`."""
    by_signal, by_context, bias, by_output, linear = gradients
    shared = np.zeros(len(output), np.float32)
    for row in range(len(signals)):
        error = errors[row]
        for i in range(len(linear)):
            linear[i] += error * signals[row, i]
        for unit in range(len(output)):
            active = error if hidden[row, unit] > 0 else f32(0)
            by_output[unit] += active * hidden[row, unit]
            hidden[row, unit] = active * output[unit]
        for unit in range(len(output)):
            shared[unit] += hidden[row, unit]
    add_product(by_signal, signals.T, hidden)
    for unit in range(len(output)):
        bias[unit] += shared[unit]
    for i in range(len(context)):
        for unit in range(len(output)):
            by_context[i, unit] += context[i] * shared[unit]
