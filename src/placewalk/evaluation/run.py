"""`evaluate`: from a Dataset and some methods to an Evaluation."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from placewalk.data.dataset import Dataset
from placewalk.errors import InputError
from placewalk.evaluation.caveats import caveats
from placewalk.evaluation.config import config_of, settings_of
from placewalk.evaluation.entries import MethodSpec, Sweep, entries_of
from placewalk.evaluation.protocols.splits import make_splits
from placewalk.evaluation.results import Results
from placewalk.evaluation.runner.cache import DataFingerprint, ResultCache, privacy_classes
from placewalk.evaluation.runner.external import outcomes_of, with_lists_read
from placewalk.evaluation.runner.runner import Runner
from placewalk.evaluation.runner.scoring import Trial
from placewalk.parallel.context import Progress, context_of, no_progress


class Evaluation(Results):
    """Holds the results of `evaluate`, and saves them as a report."""

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes the report, its tables and the manifest.

        Args:
            folder: Where to write. It is made if it is missing, and files of an earlier run are replaced.

        Raises:
            InputError: The folder cannot be made.
        """
        from placewalk.evaluation.report.files import write_all

        write_all(self, Path(folder))


def evaluate(
    data: Dataset,
    methods: Any = None,
    *,
    test: Dataset | None = None,
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    threads: int | None = None,
    progress: Progress = no_progress,
    cluster: Any = None,
    **settings: Any,
) -> Evaluation:
    """Compares methods with each other and with the baselines, on the same cases.

    Args:
        data: The Dataset that the protocol cuts into training data and cases.
        methods: One or several of: a name, a Method, or a dict with a `method`, any of its parameters and query
            options, and optionally a `label` and a `sweep`. The first is compared with all others.
        test: Ready-made test check-ins, for the protocol holdout. All of `data` is then for training.
        config: A TOML file of settings, which may name the `methods` too.
        out: A folder for the report and tables. A run that was interrupted resumes there.
        threads: How many cores to use; by default, all.
        progress: Opens a progress bar for each long step.
        cluster: A Dask scheduler's address or a `distributed.Client`, whose workers run the fits.
        **settings: Fields of `EvaluationConfig`, such as protocol, tasks, forms, seeds, privacy and fallback. They
            overrule `config`.

    Returns:
        The figures, comparisons and verdict. A method that failed is left out, and named in `failures`.

    Raises:
        InputError: A setting or method is wrong, the protocol finds no case, or every method failed.
    """
    settings = settings_of(config, settings | {"methods": methods})
    methods = settings.pop("methods", None)
    chosen = config_of(settings, ready_made=test is not None)
    entries, sweeps = entries_of(methods, chosen)
    entries = [with_lists_read(entry, chosen) for entry in entries]
    runner = Runner(chosen, make_splits(data, chosen, test), context_of(0, threads, progress))
    sources = DataFingerprint(data, test)
    if out is not None:
        classes = [privacy_classes(dataset) for dataset in (data, *(split.train for split in runner.splits))]
        runner.cache = ResultCache(Path(out, "lists"), [sources.hashes, classes, chosen.shaping_the_lists()])

    notes: list[str] = []
    for entry in entries:
        if entry.method is None:
            folds = outcomes_of(entry, runner.splits, chosen, notes.append)
            trials = [Trial(fold, seed, outcome) for fold, outcome in folds for seed in chosen.seeds]
            runner.scores[entry.label] = runner.scorer.score(trials)
    with runner.running(cluster) as run:
        run([*entries, *(point for sweep in sweeps for point in sweep.points().values())])
        sweeps = [_grown(sweep, runner, run) for sweep in sweeps]
    if all(entry.label in runner.failures for entry in entries):
        raise InputError(" ".join(f"{label} failed. {cause}" for label, cause in runner.failures.items()))

    evaluation = Evaluation(sources, runner, entries, sweeps, [*notes, *caveats(data, test, runner, entries)])
    if out is not None:
        evaluation.save(out)
    return evaluation


def _grown(sweep: Sweep, runner: Runner, run: Callable[[Iterable[MethodSpec]], None]) -> Sweep:
    """Extends the grid while its best point lies on an edge, as often as the sweep allows."""
    while (best := runner.best_points(sweep)) and (larger := sweep.extended(best)):
        sweep = larger
        run(sweep.points().values())
    return sweep
