"""The network's weights as named arrays. They are matched by name, so a file outlives a change of signals."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from placewalk.arrays import Arrays
from placewalk.data.categories import KINDS
from placewalk.methods.blend.network import LINEAR, Network
from placewalk.methods.blend.signals.columns import CONTEXT_NAMES, SIGNAL_NAMES

KIND_NAMES = ("", *KINDS)  # Kind 0 is none.
PRIOR_FILE = Path(__file__).with_name("shipped") / "network.safetensors"
KIND_HOURS_FILE = PRIOR_FILE.with_name("kind_hours.safetensors")
_NAMES = {"signal_names": SIGNAL_NAMES, "context_names": CONTEXT_NAMES, "kind_names": KIND_NAMES}


def arrays_of(network: Network) -> Arrays:
    """Returns the weights, with the names of their inputs as UTF-8."""
    names = {key: np.frombuffer(bytearray("\n".join(names), "utf-8"), np.uint8) for key, names in _NAMES.items()}
    return network._asdict() | names


def network_of(arrays: Arrays) -> Network:
    """Returns the network that `arrays_of` stored. An input that it did not know has weights of zero."""
    (signals, stored_signals), (context, stored_context), (kinds, stored_kinds) = (
        _matches(names, arrays[key].tobytes().decode().split("\n")) for key, names in _NAMES.items()
    )
    columns, stored_columns = (np.r_[:LINEAR, LINEAR + each] for each in (signals, stored_signals))
    network = Network.zeros(*map(len, _NAMES.values()))
    network.by_context[np.ix_(context, columns)] = arrays["by_context"][np.ix_(stored_context, stored_columns)]
    network.by_origin_kind[np.ix_(kinds, columns)] = arrays["by_origin_kind"][np.ix_(stored_kinds, stored_columns)]
    network.by_signal[signals], network.by_kind[kinds] = (
        arrays["by_signal"][stored_signals],
        arrays["by_kind"][stored_kinds],
    )
    network.by_first[:], network.output[:] = arrays["by_first"], arrays["output"]
    return network


@cache
def prior_network() -> Network:
    """Returns the weights that ship with placewalk. `scripts/train_blend.py` rebuilds them."""
    return network_of(load_file(PRIOR_FILE))


@cache
def prior_kind_hours() -> Arrays:
    """Returns, by kind, the shipped shares of its check-ins in each column of `signals/hours.py`."""
    return load_file(KIND_HOURS_FILE)


def _matches(names: tuple[str, ...], stored: list[str]) -> np.ndarray:
    """Returns a row with the places in `names` of those that were stored, and one with their places in `stored`."""
    return np.array([(i, stored.index(name)) for i, name in enumerate(names) if name in stored]).T
