"""The network's weights as named arrays. They are matched by name, so a file outlives a change of signals."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from placewalk.arrays import Arrays, Scores
from placewalk.data.categories import KINDS
from placewalk.methods.blend.network import LINEAR, Network
from placewalk.methods.blend.signals.columns import CONTEXT_NAMES, SIGNAL_NAMES

KIND_NAMES = ("", *KINDS)  # Kind 0 is none.
PRIOR_FILE = Path(__file__).with_name("shipped") / "network.safetensors"
KIND_HABITS_FILE = PRIOR_FILE.with_name("kind_habits.safetensors")
_NAMES = {"signal_names": SIGNAL_NAMES, "context_names": CONTEXT_NAMES, "kind_names": KIND_NAMES}


def arrays_of(network: Network) -> Arrays:
    """Returns the weights, with the names of their inputs as UTF-8."""
    return network._asdict() | {key: _encoded(names) for key, names in _NAMES.items()}


def network_of(arrays: Arrays) -> Network:
    """Returns the network that `arrays_of` stored. An input that it did not know has weights of zero."""
    (signals, stored_signals), (context, stored_context), (kinds, stored_kinds) = (
        _matches(names, arrays[key]) for key, names in _NAMES.items()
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


class KindHabits(NamedTuple):
    """What is known of each kind of venue before a city has check-ins of its own."""

    hours: Scores  # the share of its votes in each column of `signals/hours.py`
    move_lifts: Scores  # by the kinds of origin and destination: how much likelier than usual such a move is

    def arrays(self) -> Arrays:
        return self._asdict() | {"kind_names": _encoded(KIND_NAMES)}


@cache
def prior_kind_habits() -> KindHabits:
    """Returns the habits that ship with placewalk. A kind that they lack has no usual hours and no lifts."""
    arrays, count = load_file(KIND_HABITS_FILE), len(KIND_NAMES)
    kinds, stored = _matches(KIND_NAMES, arrays["kind_names"])
    habits = KindHabits(np.zeros((count, arrays["hours"].shape[1]), np.float32), np.ones((count, count), np.float32))
    habits.hours[kinds] = arrays["hours"][stored]
    habits.move_lifts[np.ix_(kinds, kinds)] = arrays["move_lifts"][np.ix_(stored, stored)]
    return habits


def _encoded(names: tuple[str, ...]) -> np.ndarray:
    return np.frombuffer(bytearray("\n".join(names), "utf-8"), np.uint8)


def _matches(names: tuple[str, ...], encoded: np.ndarray) -> np.ndarray:
    """Returns a row with the places in `names` of those that were stored, and one with their stored places."""
    stored = encoded.tobytes().decode().split("\n")
    return np.array([(i, stored.index(name)) for i, name in enumerate(names) if name in stored]).T
