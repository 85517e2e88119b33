"""Asking a model each kind of question once, so that no request waits for a kernel or an index."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from placewalk.errors import InputError
from placewalk.methods.base import State
from placewalk.methods.registry import make_method
from placewalk.model.model import Model
from placewalk.query.eligibility import CLOSED, PRIVATE

_RATERS = 10  # A venue's mean rating counts only once several people have given one.
_BOX_DEGREES = 0.01


def warm(models: Sequence[Model], time: datetime) -> None:
    """Warms a model and any others on its data, and leaves their lists as they were."""
    main = models[0]
    catalogue = main.live.catalogue
    main.live.warm()
    public = np.flatnonzero(catalogue.flags & (PRIVATE | CLOSED) == 0)
    if not len(public):
        return
    venue, _, _, lat, lon = catalogue.listing(int(public[0]))
    near, user = (lat, lon), main.dataset.user_ids[0] if main.dataset.user_count else None
    box = (max(lat - _BOX_DEGREES, -90), max(lon - _BOX_DEGREES, -180), lat, lon)
    queries: list[dict[str, Any]] = [
        {"near": near, "at": venue, "time": time, "history": [venue], "surprise": 0.5, "distance_decay": 1, "k": 1000},
        {"near": near, "time": time, "text": "cafe", "open": "known"},
        {"bbox": box, "boost": {venue: 2}},
        {"destinations_only": True, "max_per_category": 1},
    ]
    questions: list[Callable[[], object]] = [
        *(partial(model.recommend, user, **query) for model in models for query in queries),
        partial(main.subgraph, user, near),
        partial(main.trending, near, time=time),
        partial(main.similar, venue),
        partial(main.itinerary, user, near, stops=2),
        partial(_warm_after_writes, main, venue, near, time),
    ]
    for question in questions:
        with suppress(InputError):  # The model's own defaults, or a lack of venues, may rule a question out.
            question()


def _warm_after_writes(model: Model, venue: str, near: tuple[float, float], time: datetime) -> None:
    """Loads the kernels that only feedback and companions reach, with writes to a model that is then thrown away."""
    dataset = model.dataset
    scratch = Model(make_method("popular", {}), State(dataset, {}), model.privacy, {})  # This method learns nothing.
    raters = [dataset.user_ids[user] for user in np.flatnonzero(dataset.established)[:_RATERS].tolist()]
    for user in ("one", "other", *raters):
        scratch.check_in(user, venue)
        scratch.feedback(user, venue, "rating", value=5)
    scratch.add_friendship("one", "other")
    scratch.recommend("one", near, time=time, companions=["other"], visited="include")
