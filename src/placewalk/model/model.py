"""The Model, and the two ways to get one: `fit` and `open_model`."""

import logging
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from placewalk.atomic import remove_abandoned_drafts
from placewalk.data.dataset import Dataset
from placewalk.errors import InputError
from placewalk.live.events import UnknownEventType, now
from placewalk.live.ledger import Ledger
from placewalk.live.merge import merge
from placewalk.live.operations import LiveWrites
from placewalk.live.writes.venues import NewVenue
from placewalk.methods.base import Method, State
from placewalk.methods.registry import DEFAULT_METHOD, is_registered, make_method
from placewalk.methods.training_data import fit_arrays, needs_refit
from placewalk.model.discovering import Discovering
from placewalk.model.file import Binding, Contents, read_model, remembered_database, write_model
from placewalk.model.pickling import PackedState, packed_overlay, unpacked_overlay
from placewalk.parallel.context import Progress, context_of, no_progress
from placewalk.query.options import options_of
from placewalk.storage.beside import database_beside, withdrawals_in

log = logging.getLogger("placewalk")

AnyMethod = str | Method | type[Method]


class Model(Discovering, LiveWrites):
    """A model answers queries and takes writes. Get one from `fit` or `open_model`. Many threads may use it at once.

    Attributes:
        labels: Any JSON values of your own, which the model file keeps.
        id: A checksum of the file that the model was opened from or saved to, or None.
        binding: The database with which the model has been served, or None.
    """

    def __init__(
        self, method: Method, state: State, privacy: bool, defaults: dict[str, Any], ledger: Ledger | None = None
    ) -> None:
        super().__init__(method, state, privacy, defaults, ledger)
        self.labels: dict[str, Any] = {}
        self.id: str | None = None
        self.binding: Binding | None = None

    def privacy_note(self) -> str | None:
        """Returns a message on how many venues the privacy rule hides, or None if it hides none."""
        venues = (self.dataset.venues, self.dataset.cold_venues)
        if not self.privacy or not (private := sum(int(part.private.sum()) for part in venues)):
            return None
        return (
            f"{private:,} of {sum(map(len, venues)):,} venues may be homes, and are shown only to their own visitors."
            " To show one to everyone, set `public` to true in the venue table."
        )

    def describe(self) -> dict[str, Any]:
        """Returns how the model was fitted: its method, parameters, seed, privacy and defaults."""
        return {
            "method": self.method.name,
            "parameters": self.method.model_dump(mode="json"),
            "seed": self.state.seed,
            "privacy": self.privacy,
            "defaults": self.defaults,
        }

    def refit(self, *, threads: int | None = None, progress: Progress = no_progress) -> "Model":
        """Returns a new model with the same settings, which has learned from the writes and holds no erased user.

        Args:
            threads: How many threads to use; all the cores by default.
            progress: Called as the fit advances.

        Raises:
            InputError: If the method cannot be fitted to what the data has become.
        """
        return self._fit_again(*merge(self.live), self.method, threads, progress)

    def fit_another(
        self, method: AnyMethod, *, threads: int | None = None, progress: Progress = no_progress
    ) -> "Model":
        """Returns a model of another method, with this one's settings, data and writes.

        Args:
            method: A name, or a method with its parameters.
            threads: How many threads to use; all the cores by default.
            progress: Called as the fit advances.

        Raises:
            InputError: If the method is unknown, or cannot be fitted to the data.
        """
        chosen = make_method(method, {})
        dataset, ledger = merge(self.live) if self.live.is_changed else (self.dataset, self.live.ledger)
        return self._fit_again(dataset, ledger, chosen, threads, progress)

    def save(self, path: str | PathLike[str], *, replacing_id: str | None = None) -> None:
        """Writes the model to one file, completely or not at all. The file holds the check-ins, so it is personal data.

        After live writes it saves `refit()`, so that the file loses none of them and keeps no erased user.

        Args:
            path: The file to write.
            replacing_id: If given, a file that is there is overwritten only if it holds the model with this `id`.

        Raises:
            InputError: If the file cannot be written, or holds another model than `replacing_id`.
        """
        if self.live.is_changed:
            (refitted := self.refit()).save(path, replacing_id=replacing_id)
            self.id = refitted.id
            return
        settings = self.describe() | {"built_in": is_registered(self.method), "labels": self.labels}
        contents = Contents(settings, self.dataset, self.state.arrays, self.live.ledger, self.binding)
        self.id = write_model(path, contents, replacing_id)

    def _fit_again(
        self, dataset: Dataset, ledger: Ledger, method: Method, threads: int | None, progress: Progress
    ) -> "Model":
        state = _fitted_state(method, dataset, self.state.seed, self.privacy, threads, progress)
        model = Model(method, state, self.privacy, self.defaults, ledger)
        model.labels, model.binding = dict(self.labels), self.binding
        return model

    def __getstate__(self) -> tuple:
        """Returns a pickle's contents. A pickle is for sending the model to another process; to keep it, save it."""
        fitted = (self.method, PackedState.of(self.state), self.privacy, self.defaults)
        return *fitted, self.labels, self.id, self.binding, packed_overlay(self.live)

    def __setstate__(self, pickled: tuple) -> None:
        method, state, privacy, defaults, *notes, overlay = pickled
        Model.__init__(self, method, state.unpacked(), privacy, defaults)
        self.labels, self.id, self.binding = notes
        self.live = unpacked_overlay(overlay, self.dataset, self.updates)

    def __repr__(self) -> str:
        return f"<Model {self.method.name} on {self.dataset!r}>"


def fit(
    data: Dataset,
    method: AnyMethod = DEFAULT_METHOD,
    *,
    seed: int = 0,
    privacy: bool = True,
    defaults: dict[str, Any] | None = None,
    threads: int | None = None,
    progress: Progress = no_progress,
    **parameters: Any,
) -> Model:
    """Fits a method to a dataset, which may have no check-ins yet.

    Args:
        data: A Dataset from `placewalk.load`.
        method: A name from `placewalk methods`, or your own subclass of `Method` or an instance of one.
        seed: The same data and seed give the same lists.
        privacy: False lets anyone be sent to anyone's home. It is for reproducing published figures.
        defaults: Query options that the model keeps, such as `{"radius_m": 500}`.
        threads: How many threads to use; all the cores by default.
        progress: Called as the fit advances.
        **parameters: The method's own parameters.

    Returns:
        The fitted model.

    Raises:
        InputError: If the method, a parameter or a default is bad, or the method cannot be fitted to the data.
    """
    if not isinstance(data, Dataset):
        raise InputError(f"fit takes a Dataset, not a {type(data).__name__}. Make one with placewalk.load.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"The seed cannot be {seed!r}: it should be a whole number from 0 to {2**32 - 1}.")
    chosen, options, ledger = make_method(method, parameters), options_of({}, defaults or {}), Ledger(fitted_at=now())
    state = _fitted_state(chosen, data, int(seed), bool(privacy), threads, progress)
    model = Model(chosen, state, bool(privacy), options.model_dump(exclude_defaults=True), ledger)
    model.planner.check_defaults()  # An unknown category fails now, not on every query.
    if note := model.privacy_note():
        log.info(note)
    return model


def open_model(
    path: str | PathLike[str], method: type[Method] | None = None, *, database: bool = True, mapped: bool = False
) -> Model:
    """Opens a saved model.

    Args:
        path: The model file.
        method: The class of your own method, if the model has one, since the file holds no code.
        database: Whether to honour the erasures, removals and closures in the service's SQLite file, if that lies
            beside the model. Its other writes count only after `placewalk refit`.
        mapped: Whether to leave the arrays in the file, so that processes share them. Nothing may then overwrite the
            file in place, as `cp` does.

    Returns:
        The model.

    Raises:
        InputError: If the file or its database is missing, damaged or from a newer release, or `method` is needed.
    """
    remove_abandoned_drafts(path)
    settings, dataset, arrays, ledger, binding, model_id = read_model(path, mapped=mapped)
    if method is None and not settings["built_in"]:
        raise InputError(
            f"{path} holds your own method, {settings['method']}. Pass its class: open_model(path, method=…)."
        )
    chosen = make_method(method or settings["method"], settings["parameters"])
    seed, privacy = settings["seed"], settings["privacy"]
    if arrays is None or needs_refit(chosen, arrays, privacy):
        state = _fitted_state(chosen, dataset, seed, privacy, None, no_progress)
    else:
        state = State(dataset, arrays, seed, privacy)
    model = Model(chosen, state, privacy, settings["defaults"], ledger)
    model.labels, model.id, model.binding = settings["labels"], model_id, binding
    if database and (beside := database_beside(Path(path), remembered_database(path))):
        _honour_withdrawals(model, beside)
    return model


def _fitted_state(
    method: Method, dataset: Dataset, seed: int, privacy: bool, threads: int | None, progress: Progress
) -> State:
    method.check(dataset)
    learned = fit_arrays(method, dataset, replace(context_of(seed, threads, progress), privacy=privacy))
    arrays = {name: np.require(array, requirements=["C", "W", "E"]) for name, array in learned.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise InputError(f"The method {method.name} must fit arrays of numbers, and {name!r} holds {array.dtype}.")
    return State(dataset, arrays, seed, privacy)


def _honour_withdrawals(model: Model, database: Path) -> None:
    """Applies a database's withdrawals. Details of a known venue are among them, since they may make it private."""
    find = model.live.catalogue.find
    events = withdrawals_in(database, model.live.ledger)
    try:
        model.commit([event for event in events if event.type != NewVenue.type or find(event.venue) >= 0])
    except UnknownEventType as error:
        raise InputError(f"Cannot use {database}. {error}") from None
