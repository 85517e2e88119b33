"""The commands `evaluate` and `tune`."""

import json
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from placewalk.cli.console import note, progress_bars
from placewalk.cli.data_options import DataSource, reads_data
from placewalk.cli.output import Format, FormatOption, show
from placewalk.cli.parsing import settings
from placewalk.errors import InputError, suggest
from placewalk.terminal import printable

if TYPE_CHECKING:
    from placewalk.data.dataset import Dataset


def _option(help: str, metavar: str | None = None, usual: str | bool = False, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=usual)


Protocol = Annotated[str | None, _option("replay, stream, next, vicinity or holdout.", "NAME", "replay")]
Metric = Annotated[str | None, _option("The metric that decides.", "NAME", "the protocol's own")]
Cutoff = Annotated[int | None, _option("Its cut-off.", "N", "the protocol's own", "-k")]
Seeds = Annotated[str | None, _option("Fit with each; several give a spread.", "0,1,2", "0", "--seeds", "--seed")]
Privacy = Annotated[bool | None, _option("Show likely homes only to their own visitors.", None, "privacy")]
Fallback = Annotated[bool | None, _option("Fill short lists, as for users.", None, "no-fallback")]
Threads = Annotated[int | None, _option("How many cores to use.", "N", "all")]
Pairs = list[str] | None


@reads_data
def evaluate(
    data: DataSource,
    out: Annotated[Path, _option("For the report and tables. An interrupted run resumes there.", "FOLDER")],
    methods: Annotated[str | None, _option("The first is compared with all others.", "A,B", "blend")] = None,
    parameters: Annotated[Pairs, _option("A parameter or query option.", "[METHOD.]KEY=VALUE", False, "--set")] = None,
    sweep: Annotated[Pairs, _option("Try each value. Two make a grid.", "[METHOD.]KEY=A,B,C")] = None,
    lists: Annotated[Pairs, _option("Also score lists that were ranked elsewhere.", "LABEL=FILE")] = None,
    config: Annotated[Path | None, _option("Settings in TOML; options overrule them.", "FILE")] = None,
    protocol: Protocol = None,
    test: Annotated[str | None, _option("Ready-made test check-ins, for holdout.", "FILE")] = None,
    part: Annotated[str | None, _option("test, or validation: a cut of the training part.", "NAME", "test")] = None,
    folds: Annotated[int | None, _option("Under vicinity or holdout.", "N", "1")] = None,
    split_seed: Annotated[int | None, _option("For random cuts and a phone's error.", "N", "0")] = None,
    tasks: Annotated[str | None, _option("any allows revisits; new does not.", "A,B", "both; any under next")] = None,
    forms: Annotated[
        str | None, _option("Of a query: exact, phone, anonymous; under next, open, timed.", "A,B", "all")
    ] = None,
    cutoffs: Annotated[str | None, _option("The lengths of list to measure.", "5,10")] = None,
    metric: Metric = None,
    k: Cutoff = None,
    seeds: Seeds = None,
    privacy: Privacy = None,
    fallback: Fallback = None,
    baselines: Annotated[bool | None, _option("Add the four simple rules.", None, "baselines")] = None,
    by_distance: Annotated[bool | None, _option("Add each method again, weighted by distance.")] = None,
    export: Annotated[bool, _option("Only write the training data and cases.", None, False, "--export")] = False,
    threads: Threads = None,
    cluster: Annotated[str | None, _option("Fit on this Dask scheduler's workers.", "ADDRESS")] = None,
    format: FormatOption = Format.table,
) -> None:
    """Compare methods on your data, and write a report."""
    from placewalk.evaluation.config import config_of, settings_of
    from placewalk.evaluation.entries import entries_of
    from placewalk.evaluation.run import evaluate
    from placewalk.evaluation.runner.external import export_cases

    several = {"methods": methods, "tasks": tasks, "forms": forms, "cutoffs": cutoffs, "seeds": seeds}
    given = {"protocol": protocol, "part": part, "folds": folds, "metric": metric, "k": k, "privacy": privacy}
    given |= {"fallback": fallback, "baselines": baselines, "by_distance": by_distance, "split_seed": split_seed}
    data, minimums = _without_minimums(data)
    chosen = settings_of(config, given | minimums | {name: _items(text) for name, text in several.items()})
    entries = _entries(chosen.pop("methods", [] if lists else None), parameters, sweep, lists)
    entries_of(entries, config_of(chosen, ready_made=test is not None))  # a slip shows before the data is read
    dataset, held_out = _loaded(data, test)
    if export:
        export_cases(dataset, out, test=held_out, **chosen)
        note(f"Wrote the training data and cases to {out}. Treat them as personal data.")
        return

    chosen |= {"out": out, "threads": threads, "cluster": cluster, "progress": progress_bars}
    found = evaluate(dataset, entries, test=held_out, **chosen)
    show(found.summary if len(found.config.seeds) > 1 else found.summary.drop("sd"), format)
    if format == Format.table:
        if len(points := found.sweep_points.select("method", "task", "value")):
            print()
            show(points.sort("task", maintain_order=True))
        print("", *map(printable, found.verdict), sep="\n")
    for caveat in found.notes:
        note(caveat)
    note(f"Wrote {out / 'report.html'} and its tables.")
    if found.failures:
        note(f"Failed: {', '.join(found.failures)}. The report gives the causes.")
        raise typer.Exit(1)


@reads_data
def tune(
    data: DataSource,
    method: Annotated[str | None, _option("See `placewalk methods`.", "NAME", "blend")] = None,
    trials: Annotated[int, typer.Option(help="How many settings to try; the first is the defaults.")] = 30,
    search: Annotated[str | None, _option("The parameters to vary.", "A,B", "all with a range")] = None,
    parameters: Annotated[Pairs, _option("Hold a parameter fixed.", "KEY=VALUE", False, "--set")] = None,
    protocol: Protocol = None,
    validation: Annotated[str | None, _option("Ready-made validation check-ins, for holdout.", "FILE")] = None,
    task: Annotated[str, typer.Option(help="any allows revisits; new does not.")] = "any",
    form: Annotated[str | None, _option("Of a query, as for evaluate.", "NAME", "the first")] = None,
    metric: Metric = None,
    k: Cutoff = None,
    seeds: Seeds = None,
    privacy: Privacy = None,
    fallback: Fallback = None,
    threads: Threads = None,
    format: FormatOption = Format.table,
) -> None:
    """Search for a method's best parameters, on a validation cut of the training part."""
    from placewalk.evaluation.tuning import tune
    from placewalk.methods.registry import DEFAULT_METHOD

    data, given = _without_minimums(data)
    given |= {"protocol": protocol, "forms": form, "metric": metric, "k": k, "seeds": _items(seeds), "task": task}
    given |= {"privacy": privacy, "fallback": fallback, "trials": trials, "search": _items(search), "threads": threads}
    chosen = {"method": method or DEFAULT_METHOD, **settings(parameters)}
    dataset, held_out = _loaded(data, validation)
    found = tune(dataset, chosen, validation=held_out, progress=progress_bars, **given)
    show(found.trials.sort("value", descending=True, nulls_last=True, maintain_order=True), format)
    before = "" if found.default_value is None else f", against {found.default_value:.2%} with the defaults"
    check = ["--methods", chosen["method"], *(["--protocol", protocol] if protocol else [])]
    for name, value in found.parameters.items():
        check += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    note(f"Best on validation: {found.value:.2%}{before}. Check it with `placewalk evaluate`: {shlex.join(check)}")


def _items(text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def _loaded(data: DataSource, held_out: str | None) -> tuple["Dataset", "Dataset | None"]:
    """Held-out check-ins are read with the same options, and may rely on the others' positions."""
    dataset = data.load()
    if held_out is None:
        return dataset, None
    venues = data.venues or dataset.venues.table().select("venue", "lat", "lon")
    return dataset, data.load(checkins=held_out, venues=venues)


def _without_minimums(data: DataSource) -> tuple[DataSource, dict[str, Any]]:
    """Counted over the whole file, they would let the future choose what is trained on."""
    minimums = {name: least for name, least in vars(data).items() if name.startswith("min_") and least is not None}
    lifted: dict[str, Any] = dict.fromkeys(minimums)
    return replace(data, **lifted), minimums


def _entries(methods: Any, parameters: Pairs, sweeps: Pairs, lists: Pairs) -> list[dict[str, Any]]:
    from placewalk.methods.registry import DEFAULT_METHOD

    methods = methods if isinstance(methods, list) else [methods or DEFAULT_METHOD]
    entries = [dict(each) if isinstance(each, dict) else {"method": each} for each in methods]

    def owners(key: str) -> list[tuple[dict[str, Any], str]]:
        """A key with no method before it is for all of them."""
        owner, _, name = key.rpartition(".")
        found = [(entry, name) for entry in entries if owner in ("", entry.get("method"), entry.get("label"))]
        if not found:
            known = (str(entry.get("method")) for entry in entries)
            raise InputError(f"{key!r:.80} is for no method among --methods. {suggest(owner, known)}")
        return found

    for key, value in settings(parameters).items():
        for entry, name in owners(key):
            entry[name] = value
    swept = [pair.partition("=") for pair in sweeps or ()]
    if len({key for key, _, _ in swept}) < len(swept):
        raise InputError("--sweep names one setting twice. Give all its values at once, as in restart=0.1,0.2,0.3.")
    for key, _, values in swept:
        for entry, name in owners(key):
            grid = entry["sweep"] if isinstance(entry.get("sweep"), dict) else {}
            entry["sweep"] = grid | {name: [settings([f"{name}={item}"])[name] for item in _items(values) or ()]}
    for label, _, path in (pair.partition("=") for pair in lists or ()):
        entries.insert(0, {"label": label, "lists": path} if path else {"label": Path(label).stem, "lists": label})
    return entries
