"""What is compared: entries, each a method with its parameters and query options, and sweeps over those."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Self

from placewalk.errors import InputError
from placewalk.evaluation.config import EvaluationConfig
from placewalk.methods.base import Method
from placewalk.methods.registry import DEFAULT_METHOD, make_method, method_class
from placewalk.query.options import Options, options_of

BASELINES = ("popular", "nearest", "favourites", "nearby")
LARGEST_GRID = 1000
_SET_BY_THE_PLAN = {"k": "cutoffs", "visited": "tasks"}


@dataclass(frozen=True, eq=False)
class MethodSpec:
    """One row of the table: a method, or lists that were ranked elsewhere."""

    label: str
    method: Method | None = None
    options: dict[str, Any] = field(default_factory=dict)
    lists: Any = None

    def varied(self, label: str, settings: Mapping[str, Any]) -> Self:
        """Each setting is one of the method's parameters or else a query option."""
        assert self.method is not None
        options = {name: settings[name] for name in settings if self._is_option(name)}
        for name in options.keys() & _SET_BY_THE_PLAN:
            raise InputError(f"All methods share the option {name}. Set the evaluation's {_SET_BY_THE_PLAN[name]}.")
        method = make_method(self.method, {name: settings[name] for name in settings if name not in options})
        options = options_of(self.options, options).model_dump(exclude_unset=True)
        return replace(self, label=label, method=method, options=options)

    def _is_option(self, name: str) -> bool:
        return name in Options.model_fields and name not in getattr(type(self.method), "model_fields", ())

    def describe(self) -> dict[str, Any]:
        if self.method is None:
            content = self.lists.sort(self.lists.columns).write_csv().encode()
            return {"label": self.label, "ranked_elsewhere": hashlib.sha256(content).hexdigest()}
        parameters = self.method.model_dump(mode="json", fallback=repr)
        return {"label": self.label, "method": self.method.name, "parameters": parameters, "options": self.options}


@dataclass(frozen=True, eq=False)
class Sweep:
    base: MethodSpec
    grid: dict[str, list[Any]]  # one or two settings, and their values
    extend: int = 0  # how many more times the grid may grow

    def points(self) -> dict[tuple, MethodSpec]:
        points = {values: dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())}
        return {values: self.base.varied(f"{self.base.label} [{_worded(at)}]", at) for values, at in points.items()}

    def beyond(self, best: tuple) -> dict[str, Any]:
        """For each setting whose best value is on an edge, the next value past that edge, if it is allowed."""
        further = {}
        for (name, values), value in zip(self.grid.items(), best, strict=True):
            if _is_scale(values) and value in (values[0], values[-1]):
                inner = values[1] if value == values[0] else values[-2]
                with suppress(InputError):
                    self.base.varied("", {name: (step := round(2 * value - inner, 12))})
                    further[name] = step
        return further

    def extended(self, best: tuple) -> Self | None:
        if not self.extend or not (further := self.beyond(best)):
            return None
        grown = {name: sorted([*self.grid[name], value]) for name, value in further.items()}
        return replace(self, grid=self.grid | grown, extend=self.extend - 1)


def entries_of(methods: Any, config: EvaluationConfig) -> tuple[list[MethodSpec], list[Sweep]]:
    """From names, Methods and tables such as `{"method": "tlorw", "restart": 0.1, "sweep": {"surprise": [0, 1]}}`."""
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
            entries.append(entry.varied(f"{entry.label} / distance", {"distance_decay": 1}))
    labels = [entry.label for entry in entries]
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f"Two methods are called {label!r:.80}. Leave one out, or give it a label.")
    for entry in entries:
        if entry.label in BASELINES and type(entry.method) is not method_class(entry.label):
            raise InputError(f"{entry.label!r} is the name of a baseline. Give your method another label.")
    if config.baselines:
        entries += [entry_of({"method": name}, config) for name in BASELINES if name not in labels]
    if not entries:
        raise InputError("There is nothing to evaluate. Name a method.")
    return entries, sweeps


def entry_of(given: Mapping[str, Any], config: EvaluationConfig) -> MethodSpec:
    settings = dict(given)
    label, chosen = " ".join(str(settings.pop("label", "")).split()), settings.pop("method", None)
    if chosen is None:
        if set(settings) != {"lists"} or not label:
            raise InputError(f"Cannot evaluate {given!r:.80}. Give a `method`, or only a `label` and its `lists`.")
        return MethodSpec(label, lists=settings["lists"])
    entry = MethodSpec(label, make_method(chosen, {}), {"fallback": config.fallback}).varied(label, settings)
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
    """A setting's value as it is written in a config.

    >>> word(False), word(1.0), word(0.25)
    ('false', '1', '0.25')
    """
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
