"""The Model, and the two ways to get one: `fit` and `open_model`."""

import logging
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from placewalk.data.dataset import Dataset
from placewalk.errors import InputError
from placewalk.live.merge import merged_dataset
from placewalk.live.operations import LiveWrites
from placewalk.methods.base import Method, State
from placewalk.methods.registry import DEFAULT_METHOD, is_built_in, make_method
from placewalk.model.discovering import Discovering
from placewalk.model.file import Contents, read_model, write_model
from placewalk.model.pickling import PackedState, packed_writes, unpack_writes
from placewalk.parallel.context import Progress, context_of, no_progress
from placewalk.query.options import options_of

log = logging.getLogger("placewalk")


class Model(Discovering, LiveWrites):
    """Made by `fit` or `open_model`. Any number of threads may ask at once."""

    def __init__(self, method: Method, state: State, privacy: bool, defaults: dict[str, Any]) -> None:
        super().__init__(method, state, privacy, defaults)
        self.labels: dict[str, Any] = {}  # any JSON; kept in the model file

    def privacy_note(self) -> str | None:
        """How many venues the privacy rule hides, and the cure."""
        venues = (self.dataset.venues, self.dataset.cold_venues)
        if not self.privacy or not (private := sum(int(part.private.sum()) for part in venues)):
            return None
        return (
            f"{private:,} of {sum(map(len, venues)):,} venues may be homes, and are shown only to their own visitors."
            " To show one to everyone, set `public` to true in the venue table."
        )

    def describe(self) -> dict[str, Any]:
        """How the model was fitted."""
        return {
            "method": self.method.name,
            "parameters": self.method.model_dump(mode="json"),
            "seed": self.state.seed,
            "privacy": self.privacy,
            "defaults": self.defaults,
        }

    def refit(self, *, threads: int | None = None, progress: Progress = no_progress) -> "Model":
        """A new model with the same settings, which has learned from the live writes and holds no erased user."""
        settings: dict[str, Any] = {"seed": self.state.seed, "privacy": self.privacy, "defaults": self.defaults}
        model = fit(merged_dataset(self.live), self.method, threads=threads, progress=progress, **settings)
        model.labels = dict(self.labels)
        return model

    def save(self, path: str | PathLike[str]) -> None:
        """Writes one file, all or nothing. It holds the check-ins, so it is personal data.

        After live writes it saves `refit()`, so that the file loses none of them and keeps no erased user.
        """
        if self.live.is_changed:
            self.refit().save(path)
            return
        settings = self.describe() | {"built_in": is_built_in(self.method), "labels": self.labels}
        write_model(path, Contents(settings, self.dataset, self.state.arrays))

    def __getstate__(self) -> tuple:
        """A pickle is for sending the model to another process. To keep it, use `save`."""
        fitted = (self.method, PackedState.of(self.state), self.privacy, self.defaults)
        return *fitted, self.labels, packed_writes(self.live)

    def __setstate__(self, pickled: tuple) -> None:
        method, state, privacy, defaults, labels, writes = pickled
        Model.__init__(self, method, state.unpacked(), privacy, defaults)
        self.labels = labels
        unpack_writes(writes, self.live)

    def __repr__(self) -> str:
        return f"<Model {self.method.name} on {self.dataset!r}>"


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
    learned = chosen.fit(data, replace(context_of(int(seed), threads, progress), privacy=bool(privacy)))
    arrays = {name: np.require(array, requirements="CWE") for name, array in learned.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise InputError(f"The method {chosen.name} must fit arrays of numbers, and {name!r} holds {array.dtype}.")
    model = Model(
        chosen, State(data, arrays, int(seed), bool(privacy)), bool(privacy), options.model_dump(exclude_defaults=True)
    )
    model.live.catalogue.filters(options)  # an unknown category fails now, not on every query
    if note := model.privacy_note():
        log.info(note)
    return model


def open_model(path: str | PathLike[str], method: type[Method] | None = None) -> Model:
    """Opens a saved model. The file holds no code, so a model of your own method needs its class as `method`."""
    settings, dataset, arrays = read_model(path)
    if method is None and not settings["built_in"]:
        raise InputError(
            f"{path} holds your own method, {settings['method']}. Pass its class: open_model(path, method=…)."
        )
    chosen = make_method(method or settings["method"], settings["parameters"])
    if arrays is None:
        model = fit(dataset, chosen, seed=settings["seed"], privacy=settings["privacy"], defaults=settings["defaults"])
    else:
        model = Model(
            chosen,
            State(dataset, arrays, settings["seed"], settings["privacy"]),
            settings["privacy"],
            settings["defaults"],
        )
    model.labels = settings["labels"]
    return model
