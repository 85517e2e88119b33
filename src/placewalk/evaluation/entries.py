"""What is compared: entries, each a method with its parameters and query options, and sweeps over those."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Self

import numpy as np

from placewalk.errors import InputError
from placewalk.evaluation.config import EvaluationConfig
from placewalk.evaluation.rules import Chance
from placewalk.methods.base import Method
from placewalk.methods.registry import DEFAULT_METHOD, make_method, method_class
from placewalk.query.options import Options, options_of

BASELINES = ("popular", "nearest", "favourites", "nearby")
LARGEST_GRID = 1000
_SET_BY_THE_CONFIG = {"k": "cutoffs", "visited": "tasks"}


@dataclass(frozen=True, eq=False)
class MethodSpec:
    """Describes one row of the comparison: a method, or lists that were ranked elsewhere."""

    label: str
    method: Method | None = None
    options: dict[str, Any] = field(default_factory=dict)
    lists: Any = None
    is_asked_for: bool = True  # It is false for what the evaluation adds: baselines, and weightings by distance.

    def varied(self, label: str, settings: Mapping[str, Any]) -> Self:
        """Returns a copy with other settings, each of which is one of the method's parameters or a query option."""
        assert self.method is not None
        options = {name: settings[name] for name in settings if self._is_option(name)}
        for name in options.keys() & _SET_BY_THE_CONFIG:
            raise InputError(f"All methods share the option {name}. Set the evaluation's {_SET_BY_THE_CONFIG[name]}.")
        method = make_method(self.method, {name: settings[name] for name in settings if name not in options})
        options = options_of(self.options, options).model_dump(exclude_unset=True)
        return replace(self, label=label, method=method, options=options)

    def _is_option(self, name: str) -> bool:
        return name in Options.model_fields and name not in getattr(type(self.method), "model_fields", ())

    def describe(self) -> dict[str, Any]:
        """Returns the entry as JSON, for the manifest and the cache."""
        if self.method is None:
            content = self.lists.sort(self.lists.columns).write_csv().encode()
            return {"label": self.label, "ranked_elsewhere": hashlib.sha256(content).hexdigest()}
        parameters = self.method.model_dump(mode="json", fallback=repr)
        return {"label": self.label, "method": self.method.name, "parameters": parameters, "options": self.options}


@dataclass(frozen=True, eq=False)
class Sweep:
    """Varies one or two settings of an entry over a grid."""

    base: MethodSpec
    grid: dict[str, list[Any]]  # one or two settings, and their values
    extend: int = 0  # how many more times the grid may grow

    def points(self) -> dict[tuple, MethodSpec]:
        """Returns the entry at each point of the grid, by its values."""
        points = {values: dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())}
        return {values: self.base.varied(f"{self.base.label} [{_worded(at)}]", at) for values, at in points.items()}

    def beyond(self, best: list[tuple]) -> dict[str, Any]:
        """Returns an allowed value past the edge, for each setting whose `best` points all lie on that edge."""
        further = {}
        for axis, (name, values) in enumerate(self.grid.items()):
            taken = {point[axis] for point in best}
            if _is_scale(values) and taken in ({values[0]}, {values[-1]}):
                steps = _steps_past(values if taken == {values[-1]} else values[::-1])
                if allowed := [step for step in steps if self._allows(name, step)]:
                    further[name] = allowed[0]
        return further

    def extended(self, best: list[tuple]) -> Self | None:
        """Returns the sweep with its grid grown past the `best` points, or None if it need not or may not grow."""
        if not self.extend or not (further := self.beyond(best)):
            return None
        grown = {name: sorted([*self.grid[name], value]) for name, value in further.items()}
        return replace(self, grid=self.grid | grown, extend=self.extend - 1)

    def _allows(self, name: str, value: Any) -> bool:
        try:
            self.base.varied("", {name: value})
        except InputError:
            return False
        return True


def _steps_past(values: list[Any]) -> list[Any]:
    """Returns values past the last one: a step like the grid's own, and shorter ones in case that is out of range.

    >>> _steps_past([100, 10, 1])[0], _steps_past([2, 4, 6])[0]
    (0.1, 8)
    """
    inner, edge = values[-2:]
    step = edge**2 / inner - edge if _is_log_spaced(values) else edge - inner
    steps = [round(edge + step / 2**halvings, 12) for halvings in range(5)]
    return [int(value) if value == int(value) else value for value in steps]


def _is_log_spaced(values: list[Any]) -> bool:
    if min(values) <= 0:
        return False
    if len(values) == 2:
        return max(values) >= 3 * min(values)
    gaps, log_gaps = np.abs(np.diff(values)), np.abs(np.diff(np.log(values)))
    return bool(log_gaps.max() / log_gaps.min() < gaps.max() / gaps.min())


def evaluated_class(name: str) -> type[Method]:
    """Returns the class of a method that can be evaluated, which is any that can be fitted, or `chance`."""
    return Chance if name == "chance" else method_class(name)


def entries_of(methods: Any, config: EvaluationConfig) -> tuple[list[MethodSpec], list[Sweep]]:
    """Returns the entries, with the baselines, and the sweeps.

    Each of `methods` is a name, a Method, or a table such as `{"method": "tlorw", "sweep": {"surprise": [0, 1]}}`.
    """
    if methods is None:
        methods = DEFAULT_METHOD
    several = isinstance(methods, Iterable) and not isinstance(methods, str | Mapping | Method)
    entries, sweeps = [], []
    for given in methods if several else [methods]:
        settings = dict(given) if isinstance(given, Mapping) else {"method": given}
        grid, extend = settings.pop("sweep", None), settings.pop("extend", 0)
        entries.append(entry := entry_of(settings, config))
        if grid is not None:
            sweeps.append(_sweep_of(entry, grid, extend))
        if config.by_distance and entry.method and not entry.options.get("distance_decay"):
            by_distance = entry.varied(f"{entry.label} / distance", {"distance_decay": 1})
            entries.append(replace(by_distance, is_asked_for=False))
    labels = [entry.label for entry in entries]
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f"Two methods are called {label!r:.80}. Leave one out, or give it a label.")
    for entry in entries:
        if entry.label in BASELINES and type(entry.method) is not method_class(entry.label):
            raise InputError(f"{entry.label!r} is the name of a baseline. Give your method another label.")
    if config.baselines:
        rules = (entry_of({"method": name}, config) for name in BASELINES if name not in labels)
        entries += [replace(rule, is_asked_for=False) for rule in rules]
    if not entries:
        raise InputError("There is nothing to evaluate. Name a method.")
    return entries, sweeps


def entry_of(given: Mapping[str, Any], config: EvaluationConfig) -> MethodSpec:
    """Returns the entry that one table describes. Its label names whatever differs from the defaults."""
    settings = dict(given)
    label, chosen = " ".join(str(settings.pop("label", "")).split()), settings.pop("method", None)
    if chosen is None:
        if set(settings) != {"lists"} or not label:
            raise InputError(f"Cannot evaluate {given!r:.80}. Give a `method`, or only a `label` and its `lists`.")
        return MethodSpec(label, lists=settings["lists"])
    method = make_method(evaluated_class(chosen) if isinstance(chosen, str) else chosen, {})
    # Opening hours would re-rank the lists, and a figure should be the method's own.
    entry = MethodSpec(label, method, {"fallback": config.fallback, "open": "any"}).varied(label, settings)
    assert entry.method is not None
    changed = entry.method.model_dump(exclude_defaults=True) | settings
    return replace(entry, label=label or entry.method.name + (f" ({_worded(changed)})" if changed else ""))


def _sweep_of(base: MethodSpec, grid: Any, extend: Any) -> Sweep:
    if base.method is None or not isinstance(grid, Mapping) or len(grid) not in (1, 2):
        raise InputError("A sweep varies one or two settings of a method. Write it like {'restart': [0.05, 0.1]}.")
    if not isinstance(extend, int) or not 0 <= extend <= 20:
        raise InputError(f"extend cannot be {extend!r:.80}: it should be a whole number from 0 to 20.")
    axes = {name: _axis(name, values) for name, values in grid.items()}
    if (size := math.prod(map(len, axes.values()))) > LARGEST_GRID:
        raise InputError(f"The sweep has {size:,} points, and {LARGEST_GRID:,} is the most. Use fewer, or tune.")
    sweep = Sweep(base, axes, extend)
    sweep.points()  # a bad value fails now, before any work
    return sweep


def _axis(name: str, given: Any) -> list[Any]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    values = [value.item() if hasattr(value, "item") else value for value in given] if several else []
    if not values or not all(isinstance(value, str | int | float | None) for value in values):
        raise InputError(f"Cannot sweep {name} over {given!r:.80}. Give a list of numbers or words.")
    values = list(dict.fromkeys(values))
    return sorted(values) if _is_scale(values) else values


def _is_scale(values: list[Any]) -> bool:
    return len(values) > 1 and all(type(value) in (int, float) for value in values)


def _worded(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={word(value)}" for name, value in settings.items())


def word(value: Any) -> str:
    """Returns a setting's value as it is written in a config.

    >>> word(False), word(1.0), word(0.25)
    ('false', '1', '0.25')
    """
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
