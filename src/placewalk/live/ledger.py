"""What a model remembers of the writes before its last refit, beyond what its Dataset holds."""

import json
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from placewalk.arrays import Arrays, Offsets
from placewalk.live.events import Event
from placewalk.live.people import Erasure

_ARRAYS = ("keys", "owners", "rows")


def _empty() -> Offsets:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Ledger:
    """Makes a refitted model behave as its predecessor did with all its writes, so that they need no replay.

    It names erased people and their homes only by digest.
    """

    fitted_at: float = 0.0  # when the app's own tables were fitted; a refit keeps it
    keys: Offsets = field(default_factory=_empty)  # of the merged events, in ascending order
    owners: Offsets = field(default_factory=_empty)  # by key: the digest of the user's id
    rows: Offsets = field(default_factory=_empty)  # by key: the Dataset's check-in that stands for the event, or -1
    erasures: dict[int, Erasure] = field(default_factory=dict)  # by the digest of the user's id
    forgotten_venues: frozenset[int] = frozenset()  # the digests of erased people's homes
    former_visitors: dict[int, list[int]] = field(default_factory=dict)  # see `People.former_visitors`
    waiting: tuple[Event, ...] = ()  # writes that a Dataset cannot hold yet, such as those at unknown venues
    position: int = 0  # A database's events up to this number are merged,
    checkpoint: str | None = None  # provided that the database still has this token.

    def row_of(self, key: int) -> int | None:
        """Returns the entry of `rows` for an event's key, or None if the event was not merged."""
        if len(self.keys) and (place := self.keys.searchsorted(key)) < len(self.keys) and self.keys[place] == key:
            return int(self.rows[place])
        return None

    def to_arrays(self) -> Arrays:
        """Returns the ledger as named arrays, for a model file."""
        notes = {name: value for name, value in vars(self).items() if name not in _ARRAYS}
        notes |= {"erasures": list(self.erasures.items()), "forgotten_venues": sorted(self.forgotten_venues)}
        notes["former_visitors"] = list(self.former_visitors.items())
        text = np.frombuffer(json.dumps(notes).encode(), np.uint8)
        return {name: getattr(self, name) for name in _ARRAYS} | {"notes": text}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Reverses `to_arrays`. A file of format 1 has no such arrays, and gives an empty ledger."""
        if not arrays:
            return cls()
        notes = json.loads(arrays["notes"].tobytes())
        notes["erasures"] = {user: Erasure(*times) for user, times in notes["erasures"]}
        notes["forgotten_venues"] = frozenset(notes["forgotten_venues"])
        notes["former_visitors"] = dict(notes.get("former_visitors", ()))
        notes["waiting"] = tuple(Event(*fields) for fields in notes["waiting"])
        return cls(**notes | {name: arrays[name] for name in _ARRAYS})
