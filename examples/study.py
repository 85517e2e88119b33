"""Reruns the two theses' experiments, and our own under `replay` and `next`, on a folder of datasets."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from study_summary import summarise

import placewalk
from placewalk.cli.console import note, progress_bars, showing_notes
from placewalk.errors import InputError, suggest
from placewalk.evaluation.config import settings_of
from placewalk.evaluation.entries import evaluated_class

PARTS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}

SMALLER_GRIDS = {
    "window": [1, 2, 4, 8],
    "dimensions": [100, 200],
    "expert_share": [0, 0.02, 0.05, 0.1],
    "trusted_share": [0, 0.02, 0.05, 0.1],
}


def _names(help: str) -> Any:
    return typer.Option(help=help, metavar="A,B", show_default="all")


def study(
    folder: Annotated[Path, typer.Argument(help="Holds a folder for each dataset: checkins.*, friends.*, venues.*.")],
    out: Annotated[Path, typer.Option(help="For the reports and their summary. An interrupted run resumes there.")],
    parts: Annotated[str | None, _names(f"Of {', '.join(PARTS)}.")] = None,
    datasets: Annotated[str | None, _names("Only these folders.")] = None,
    without: Annotated[str, typer.Option(help="Leave out these methods.", metavar="A,B", show_default=False)] = "",
    reduced: Annotated[bool, typer.Option("--reduced", help="Smaller grids, and one form of a move.")] = False,
) -> None:
    """Run each part on each dataset, then summarise all that OUT holds, from earlier runs too."""
    found = {path.parent.name: path.parent for path in sorted(folder.glob("*/checkins.*"))}
    if not found:
        raise InputError(f"{folder} holds no dataset. Give each a folder there, with a file such as checkins.csv.")
    configs, sources = _chosen("part", parts, PARTS), _chosen("dataset", datasets, found)
    left_out = {evaluated_class(name.strip()) for name in without.split(",") if name}

    failures = []
    for name, source in sources.items():
        data = load_folder(source)
        for part, config in configs.items():
            settings = runnable(settings_of(config, {}), data.dated, left_out)
            if not settings["methods"]:
                note(f"{name}, {part}: skipped, since its methods are left out or need times.")
                continue
            note(f"{name}, {part}")
            settings = reduce(settings) if reduced else settings
            try:
                evaluation = placewalk.evaluate(data, out=out / name / part, progress=progress_bars, **settings)
            except InputError as error:  # such as too little data for this part's protocol
                note(f"{name}, {part}: failed. {error}")
                failures.append(f"all of {name}, {part}")
            else:
                failures += [f"{label} ({name}, {part})" for label in evaluation.failures]
    summarise(out)
    note(f"Wrote {out / 'summary.md'} and its charts. Each part's report is in {out / 'DATASET' / 'PART'}.")
    if failures:
        note(f"Failed: {', '.join(failures)}. The reports and the notes above give the causes.")
        raise typer.Exit(1)


def load_folder(folder: Path) -> placewalk.Dataset:
    """Loads a folder's check-ins, with its friendships and venues if it has them."""
    files = (min(folder.glob(f"{table}.*"), default=None) for table in ("checkins", "friends", "venues"))
    return placewalk.load(*files)


def runnable(settings: dict[str, Any], dated: bool, left_out: set[type[placewalk.Method]]) -> dict[str, Any]:
    """Returns the settings without the methods that are left out, or that need times which the data lacks."""

    def can_run(method: type[placewalk.Method]) -> bool:
        needs_times = settings["protocol"] in ("replay", "stream", "next") or method.needs_times
        return method not in left_out and (dated or not needs_times)

    entries = [each if isinstance(each, dict) else {"method": each, "label": each} for each in settings["methods"]]
    return settings | {"methods": [entry for entry in entries if can_run(evaluated_class(entry["method"]))]}


def reduce(settings: dict[str, Any]) -> dict[str, Any]:
    """Returns the settings with smaller grids, and with one form of a move."""
    entries = [dict(entry) for entry in settings["methods"]]
    for entry in entries:
        if grid := entry.get("sweep"):
            entry.update(sweep={name: SMALLER_GRIDS.get(name, values) for name, values in grid.items()}, extend=0)
    return settings | {"methods": entries} | ({} if settings["protocol"] == "next" else {"forms": ["exact"]})


def _chosen(kind: str, names: str | None, known: dict[str, Path]) -> dict[str, Path]:
    wanted = list(known) if names is None else [name.strip() for name in names.split(",")]
    for name in wanted:
        if name not in known:
            raise InputError(f"There is no {kind} {name!r:.80}. {suggest(name, known)}")
    return {name: known[name] for name in wanted}


if __name__ == "__main__":
    with showing_notes():
        try:
            typer.run(study)
        except (InputError, OSError) as error:
            note(f"Error: {error}")
            sys.exit(2)
