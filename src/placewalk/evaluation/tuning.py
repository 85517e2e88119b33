"""`tune`: searching a method's declared ranges, with Optuna, on cases that the test never uses."""

import logging
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from placewalk.data.dataset import Dataset
from placewalk.errors import InputError, require_extra, suggest
from placewalk.evaluation.config import config_of
from placewalk.evaluation.entries import MethodSpec, entry_of
from placewalk.evaluation.protocols.splits import make_splits
from placewalk.evaluation.runner.runner import Runner
from placewalk.methods.registry import DEFAULT_METHOD
from placewalk.parallel.context import Progress, context_of, no_progress

log = logging.getLogger("placewalk")

_EDGE = 0.05  # of a range's length
_MOST_TRIALS = 10_000


class Tuning(NamedTuple):
    """Holds what `tune` found."""

    parameters: dict[str, Any]  # the best values found, and the parameters and query options that were held fixed
    value: float  # the deciding figure with those parameters
    default_value: float | None  # the same figure with the defaults, or None if they failed
    on_edge: list[str]  # parameters whose best value lies at an end of the range searched
    trials: pl.DataFrame  # a row for each trial, of which the first has the defaults


def tune(
    data: Dataset,
    method: Any = DEFAULT_METHOD,
    *,
    trials: int = 30,
    search: Sequence[str] | None = None,
    task: str = "any",
    validation: Dataset | None = None,
    threads: int | None = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> Tuning:
    """Searches for a method's best parameters on validation cases, starting with its defaults.

    Args:
        data: The Dataset. The cases come from its validation part, so the test part stays unseen.
        method: A name, a Method, or a dict as for `evaluate`. A parameter that it sets is held fixed.
        trials: How many settings to try.
        search: The parameters to vary; by default, all that declare a range.
        task: "any" or "new".
        validation: Ready-made validation check-ins, for the protocol holdout. All of `data` is then for training.
        threads: How many cores to use; by default, all.
        progress: Opens a progress bar for each long step.
        **settings: The settings of `evaluate`, such as protocol, metric and k.

    Returns:
        The best parameters, their figure and that of the defaults, and every trial.

    Raises:
        InputError: The extra `tune` is missing, an argument is wrong, or every trial failed.
    """
    require_extra("tune", "optuna", "Tuning")
    import optuna

    if not isinstance(trials, int) or not 1 <= trials <= _MOST_TRIALS:
        raise InputError(f"trials cannot be {trials!r:.80}: it should be a whole number from 1 to {_MOST_TRIALS:,}.")
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given.keys() & {"tasks", "part"}:
        raise InputError(f"Tuning takes no {name}: it decides by one `task`, on the validation part.")
    cut = {"tasks": task, "part": "validation" if validation is None else "test"}
    config = config_of(given | cut, ready_made=validation is not None)
    config = config.model_copy(update={"forms": config.forms[:1]})  # Only the first form decides.
    chosen = method if isinstance(method, dict) else {"method": method}
    base = entry_of(chosen, config)
    spaces = _spaces(base, search, fixed=chosen)
    assert base.method is not None
    runner = Runner(config, make_splits(data, config, validation), context_of(0, threads, progress))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=config.seeds[0]))
    tried: list[dict[str, Any]] = []
    for number in runner.context.rounds("Tuning", trials):
        trial = study.ask() if number else None
        values = {name: _draw(trial, name, space) if trial else space["default"] for name, space in spaces.items()}
        value = _figure(runner, base, f"Trial {number}", values)
        if trial:
            study.tell(trial, value, optuna.trial.TrialState.FAIL if value is None else None)
        tried.append({"trial": number, "value": value, **values})
    if not (finished := [row for row in tried if row["value"] is not None]):
        raise InputError(f"Every trial failed. {next(iter(runner.failures.values()))}")

    best = max(finished, key=lambda row: row["value"])
    on_edge = list(_on_edge(best, spaces))
    for name in on_edge:
        low, high = spaces[name]["range"]
        log.warning(f"The best {name}, {best[name]:g}, is on an edge of the range {low} to {high}. Sweep beyond it.")
    options = {name: value for name, value in base.options.items() if name in chosen}
    parameters = base.method.model_dump(exclude_defaults=True) | options | {name: best[name] for name in spaces}
    table = pl.DataFrame(tried, infer_schema_length=None, strict=False)
    return Tuning(parameters, best["value"], tried[0]["value"], on_edge, table)


def _spaces(base: MethodSpec, search: Sequence[str] | None, fixed: dict[str, Any]) -> dict[str, dict[str, Any]]:
    if base.method is None:
        raise InputError("Lists that were ranked elsewhere cannot be tuned. Name a method.")
    held = fixed.keys() | base.method.model_dump(exclude_defaults=True).keys()
    declared = {
        name: {**field.json_schema_extra, "whole": field.annotation in (int, int | None), "default": field.default}
        for name, field in type(base.method).model_fields.items()
        if isinstance(field.json_schema_extra, dict) and name not in held
    }
    names = [search] if isinstance(search, str) else search or list(declared)
    for name in names:
        if name not in declared:
            raise InputError(f"There is no range to search for {name!r:.80}. {suggest(name, declared)}")
    if not names:
        raise InputError(f"The method {base.method.name} has no free parameter with a range. Choose another.")
    return {name: declared[name] for name in names}


def _draw(trial: Any, name: str, space: dict[str, Any]) -> Any:
    if "choices" in space:
        return trial.suggest_categorical(name, space["choices"])
    if space["whole"]:
        return trial.suggest_int(name, *space["range"], log=space["log"])
    return float(f"{trial.suggest_float(name, *space['range'], log=space['log']):.3g}")  # short enough to type


def _figure(runner: Runner, base: MethodSpec, label: str, values: dict[str, Any]) -> float | None:
    try:
        with runner.running() as run:
            run([base.varied(label, values)])
    except InputError as error:  # values that are each allowed may not be so together
        runner.failures[label] = str(error)
    if label in runner.failures:
        return None
    value = runner.figure(label)
    del runner.scores[label]
    return value


def _on_edge(best: dict[str, Any], spaces: dict[str, dict[str, Any]]) -> Iterator[str]:
    for name, space in spaces.items():
        if "range" in space and best[name] is not None and space["range"][0] <= best[name] <= space["range"][1]:
            low, high, value = map(math.log if space["log"] else float, (*space["range"], best[name]))
            if min(value - low, high - value) <= _EDGE * (high - low):
                yield name
