"""A model as plain values, with its live writes, so that another process gives the same lists."""

import pickle
from typing import Any, NamedTuple

from placewalk.arrays import Arrays
from placewalk.data.dataset import Dataset
from placewalk.flattening import flatten, restore
from placewalk.methods.base import State
from placewalk.model.catalogue import Catalogue
from placewalk.model.live import Live

_REBUILT = ("dataset", "erased", "world", "catalogue", "lock")


class PackedState(NamedTuple):
    """Without what a State and its Dataset have cached."""

    dataset: Arrays
    timezone: str | None
    arrays: Arrays
    seed: int

    @classmethod
    def of(cls, state: State) -> "PackedState":
        return cls(flatten(state.dataset, "dataset"), state.dataset.timezone, state.arrays, state.seed)

    def unpacked(self) -> State:
        values: dict[str, Any] = self.dataset | {"dataset.timezone": self.timezone}
        return State(restore(Dataset, "dataset", values), self.arrays, self.seed)


def packed_writes(live: Live) -> bytes:
    """The overlay at one instant."""
    with live.lock:
        overlay = {name: value for name, value in vars(live).items() if name not in _REBUILT}
        return pickle.dumps((overlay, live.erased, live.catalogue.unfitted, live.catalogue.flags))


def unpack_writes(packed: bytes, live: Live) -> None:
    """Into a `live` that has had none."""
    overlay, erased, unfitted, flags = pickle.loads(packed)
    vars(live).update(overlay)
    live.catalogue = Catalogue(live.dataset.venues, unfitted, live.privacy, None)
    live.erased[:], live.catalogue.flags[:] = erased, flags
