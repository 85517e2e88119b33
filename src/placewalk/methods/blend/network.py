"""The ranker: a linear score, corrected by one hidden layer that also sees the query's context."""

from typing import NamedTuple

from placewalk.arrays import Scores
from placewalk.kernels.compiling import f32, kernel
from placewalk.kernels.matmul import add_product


class Network(NamedTuple):
    """score = signals · linear + relu(signals @ by_signal + context @ by_context + bias) · output"""

    by_signal: Scores
    by_context: Scores
    bias: Scores
    output: Scores
    linear: Scores


@kernel
def shared_input(network: Network, context: Scores) -> Scores:
    """What a query gives to each hidden unit, the same for all its venues."""
    shared, by_context = network.bias.copy(), network.by_context
    for i in range(len(context)):
        for unit in range(len(shared)):
            shared[unit] += context[i] * by_context[i, unit]
    return shared


@kernel(allocates=False)
def forward(network: Network, signals: Scores, shared: Scores, hidden: Scores, scores: Scores) -> None:
    """Fills `scores`, and `hidden` with the units' inputs. The rows of `signals` are a multiple of 4."""
    by_signal, _, _, output, linear = network
    for row in range(len(hidden)):
        for unit in range(len(shared)):
            hidden[row, unit] = shared[unit]
    add_product(hidden, signals, by_signal)
    for row in range(len(hidden)):
        total = f32(0)
        for unit in range(len(output)):
            total += (hidden[row, unit] if hidden[row, unit] > 0 else f32(0)) * output[unit]
        for i in range(len(linear)):
            total += signals[row, i] * linear[i]
        scores[row] = total


@kernel
def network_for(stacked: Network, occasion: int) -> Network:
    """From networks whose arrays are stacked by occasion."""
    by_signal, by_context, bias, output, linear = stacked
    return Network(by_signal[occasion], by_context[occasion], bias[occasion], output[occasion], linear[occasion])


@kernel(allocates=False)
def slopes(network: Network, hidden: Scores, out: Scores) -> None:
    """Fills `out` with how fast one venue's score rises with each signal. Overwrites its row of `hidden`."""
    by_signal, _, _, output, linear = network
    for unit in range(len(output)):
        hidden[unit] = output[unit] if hidden[unit] > 0 else 0
    for i in range(len(linear)):
        slope = linear[i]
        for unit in range(len(output)):
            slope += by_signal[i, unit] * hidden[unit]
        out[i] = slope
