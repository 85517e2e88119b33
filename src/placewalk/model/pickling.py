"""A model as plain values, with its live writes, so that another process gives the same lists."""

import io
import pickle
from typing import Any, NamedTuple

from placewalk.arrays import Arrays
from placewalk.data.dataset import Dataset
from placewalk.live.overlay import Overlay
from placewalk.live.updates import MethodUpdates
from placewalk.methods.base import State
from placewalk.serialisation import flatten, restore


class PackedState(NamedTuple):
    """Holds a State, without what it and its Dataset have cached."""

    dataset: Arrays
    timezone: str | None
    arrays: Arrays
    seed: int
    privacy: bool

    @classmethod
    def of(cls, state: State) -> "PackedState":
        """Returns the state's plain values."""
        return cls(flatten(state.dataset, "dataset"), state.dataset.timezone, state.arrays, state.seed, state.privacy)

    def unpacked(self) -> State:
        """Reverses `of`."""
        values: dict[str, Any] = self.dataset | {"dataset.timezone": self.timezone}
        return State(restore(Dataset, "dataset", values), self.arrays, self.seed, self.privacy)


def packed_overlay(live: Overlay) -> bytes:
    """Returns the overlay at one instant, without the parts of the model to which it refers."""
    places = {id(part): place for place, part in enumerate(_shared_parts(live.dataset, live.updates))}

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            return places.get(id(value))

    with live.lock:
        Pickler(packed := io.BytesIO()).dump(live)
    return packed.getvalue()


def unpacked_overlay(packed: bytes, dataset: Dataset, updates: MethodUpdates) -> Overlay:
    """Reverses `packed_overlay`, and tells a live method of all the writes."""
    parts = _shared_parts(dataset, updates)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return parts[place]

    live: Overlay = Unpickler(io.BytesIO(packed)).load()
    live.tell_method()
    return live


def _shared_parts(dataset: Dataset, updates: MethodUpdates) -> list[Any]:
    checkins = dataset.checkins
    return [updates, dataset, dataset.venues, dataset.cold_venues, dataset.feedback, checkins, checkins.counts]
