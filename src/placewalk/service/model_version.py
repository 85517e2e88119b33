"""One model file in service: its model, those fitted beside it, and how far they have read the log."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from placewalk.model.model import Model
from placewalk.storage.store import EventBatch, EventStore


class ModelVersion:
    """Holds a freshly opened model, and brings it and any further methods on its data up to date from the log.

    Raises:
        InputError: Check-ins that the model lacks were dropped from the database, and `allow_gaps` is false.
    """

    def __init__(self, model: Model, store: EventStore, methods: Sequence[str] = (), allow_gaps: bool = False) -> None:
        self.model, self.id, self.opened = model, str(model.id), datetime.now(UTC)
        self.last = store.resume(model.live, allow_gaps=allow_gaps)  # It holds the log up to this number.
        self.is_stale = False  # It is set when the log no longer continues from `last`.
        self.cost_s = defaultdict[str, float](float)  # By method, this is the recent cost of an ordinary query.
        self.models = {model.method.name: model}
        for name in map(str.casefold, methods):
            if name not in self.models:
                self.models[name] = model.fit_another(name)
        self.catch_up(store)

    def apply(self, batch: EventBatch) -> None:
        """Applies the writes that follow `last`."""
        for model in self.models.values():
            model.commit(batch.writes)
        self.last = batch.last

    def catch_up(self, store: EventStore) -> None:
        """Applies every write that the database has and the models lack."""
        while (batch := store.read(self.last)).writes:
            self.apply(batch)
