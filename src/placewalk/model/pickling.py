"""A model as plain values, with its live writes, so that another process gives the same lists."""

import pickle
from typing import Any, NamedTuple

from placewalk.arrays import Arrays
from placewalk.data.dataset import Dataset
from placewalk.live.catalogue import Catalogue
from placewalk.live.overlay import Overlay
from placewalk.methods.base import State
from placewalk.serialisation import flatten, restore

_REBUILT = ("dataset", "erased", "index", "catalogue", "lock")


class PackedState(NamedTuple):
    """Without what a State and its Dataset have cached."""

    dataset: Arrays
    timezone: str | None
    arrays: Arrays
    seed: int
    privacy: bool

    @classmethod
    def of(cls, state: State) -> "PackedState":
        return cls(flatten(state.dataset, "dataset"), state.dataset.timezone, state.arrays, state.seed, state.privacy)

    def unpacked(self) -> State:
        values: dict[str, Any] = self.dataset | {"dataset.timezone": self.timezone}
        return State(restore(Dataset, "dataset", values), self.arrays, self.seed, self.privacy)


def packed_writes(live: Overlay) -> bytes:
    """The overlay at one instant."""
    with live.lock:
        overlay = {name: value for name, value in vars(live).items() if name not in _REBUILT}
        return pickle.dumps((overlay, live.erased, live.catalogue.cold_venues, live.catalogue.flags))


def unpack_writes(packed: bytes, live: Overlay) -> None:
    """Into a `live` that has had none."""
    overlay, erased, cold_venues, flags = pickle.loads(packed)
    vars(live).update(overlay)
    live.catalogue = Catalogue(live.dataset.venues, cold_venues, live.privacy, None)
    live.erased[:], live.catalogue.flags[:] = erased, flags
