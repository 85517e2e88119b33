"""One model file in service: its model, those fitted beside it, and how far they have read the log."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from placewalk.errors import InputError
from placewalk.model.model import Model
from placewalk.query.eligibility import CLOSED, PRIVATE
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

    def warm(self) -> None:
        """Asks each kind of query once, so that no request waits for a kernel to load or compile."""
        dataset, catalogue = self.model.dataset, self.model.live.catalogue
        user = dataset.user_ids[0] if dataset.user_count else None
        public = np.flatnonzero(catalogue.flags & (PRIVATE | CLOSED) == 0)[:1].astype(np.int32)
        venue, near = None, (0.0, 0.0)
        for row in catalogue.listings(public).iter_rows(named=True):
            venue, near = row["venue"], (row["lat"], row["lon"])
        for model in self.models.values():
            history = [venue] if venue else []
            model.recommend(user, near, at=venue, time=self.opened, history=history, surprise=0.5, k=1000)
            model.recommend(user, destinations_only=True)
        self.model.subgraph(user, near)
        self.model.live.warm()
        self.model.trending(near, time=self.opened)
        if venue:
            self.model.similar(venue)
            with suppress(InputError):  # There may be nowhere to go from here.
                self.model.itinerary(user, near, stops=2)
