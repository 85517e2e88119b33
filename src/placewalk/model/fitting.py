"""Fitting a method to a Dataset."""

import logging
from numbers import Integral
from typing import Any

import numpy as np

from placewalk.data.dataset import Dataset
from placewalk.errors import InputError
from placewalk.methods.base import Method, State
from placewalk.methods.table import DEFAULT_METHOD, make_method
from placewalk.model.model import Model
from placewalk.model.options import options_of
from placewalk.work.context import Progress, context_of, no_progress

log = logging.getLogger("placewalk")


def fit(
    data: Dataset,
    method: str | Method | type[Method] = DEFAULT_METHOD,
    *,
    seed: int = 0,
    privacy: bool = True,
    defaults: dict[str, Any] | None = None,
    threads: int | None = None,
    progress: Progress = no_progress,
    **parameters: Any,
) -> Model:
    """Fits a method, named or your own, with its `parameters`.

    `defaults` are query options that the model keeps, such as `{"radius_m": 500}`. `privacy=False` lets anyone be
    sent to anyone's home; it is for reproducing published figures.
    """
    if not isinstance(data, Dataset):
        raise InputError(f"fit takes a Dataset, not a {type(data).__name__}. Make one with placewalk.load.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"The seed cannot be {seed!r}: it should be a whole number from 0 to {2**32 - 1}.")
    chosen = make_method(method, parameters)
    chosen.check(data)
    options = options_of({}, defaults or {})
    learned = chosen.fit(data, context_of(int(seed), threads, progress))
    arrays = {name: np.require(array, requirements="CWE") for name, array in learned.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise InputError(f"The method {chosen.name} must fit arrays of numbers, and {name!r} holds {array.dtype}.")
    model = Model(chosen, State(data, arrays, int(seed)), bool(privacy), options.model_dump(exclude_defaults=True))
    model.live.catalogue.filters(options)  # an unknown category fails now, not on every query
    if note := model.privacy_note():
        log.info(note)
    return model
