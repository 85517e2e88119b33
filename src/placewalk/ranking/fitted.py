"""What the ranking path needs of a model."""

from typing import Any

from placewalk.live.overlay import Overlay
from placewalk.live.updates import MethodUpdates
from placewalk.methods.base import Method, State


class Fitted:
    """A method with its fitted state, its default query options, and the writes made since the fit."""

    def __init__(self, method: Method, state: State, privacy: bool, defaults: dict[str, Any]) -> None:
        self.method, self.state, self.privacy, self.defaults = method, state, privacy, defaults
        self.dataset = state.dataset
        self.updates = MethodUpdates(method, state)
        self.live = Overlay(self.dataset, privacy, method.admits(state))
