"""What the ranking path needs of a model."""

from typing import Any

from placewalk.live.ledger import Ledger
from placewalk.live.overlay import Overlay
from placewalk.live.updates import MethodUpdates
from placewalk.live.writes.replay import replay
from placewalk.methods.base import Method, State
from placewalk.methods.training_data import admitted_venues


class Fitted:
    """Holds a method with its fitted state, its default query options, and the writes made since the fit."""

    def __init__(
        self, method: Method, state: State, privacy: bool, defaults: dict[str, Any], ledger: Ledger | None = None
    ) -> None:
        self.method, self.state, self.privacy, self.defaults = method, state, privacy, defaults
        self.dataset = state.dataset
        self.updates = MethodUpdates(method, state)
        self.live = Overlay(self.dataset, privacy, admitted_venues(method, state), ledger or Ledger(), self.updates)
        replay(self.live, self.live.ledger.waiting)
        self.live.is_changed = False
