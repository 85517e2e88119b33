"""`evaluate`: from a Dataset and some methods to an Evaluation."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from placewalk.data.dataset import Dataset
from placewalk.errors import InputError
from placewalk.evaluation.bench import Bench
from placewalk.evaluation.caveats import caveats
from placewalk.evaluation.entries import Entry, Sweep, entries_of
from placewalk.evaluation.exchange import outcomes_of, with_lists_read
from placewalk.evaluation.keeping import Shelf, Sources
from placewalk.evaluation.plan import plan_of, settings_of
from placewalk.evaluation.protocols import make_splits
from placewalk.evaluation.results import Evaluation
from placewalk.evaluation.scoring import Trial
from placewalk.work.context import Progress, context_of, no_progress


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

    Each of `methods` is a name, a Method, or a dict with a `method`, any of its parameters and query options, and
    optionally a `label` and a `sweep`. The `settings` are the fields of `Plan`, such as protocol, tasks, forms, seeds,
    privacy and fallback; they overrule the TOML file `config`.
    With a ready-made `test`, all of `data` is for training.

    With `out`, the report and tables are written to that folder, and a run that was interrupted resumes there.
    The fits run on a `cluster`, which is a Dask scheduler's address or a `distributed.Client`, or else here.
    """
    settings = settings_of(config, settings | {"methods": methods})
    methods = settings.pop("methods", None)
    plan = plan_of(settings, ready_made=test is not None)
    entries, sweeps = entries_of(methods, plan)
    entries = [with_lists_read(entry, plan) for entry in entries]
    bench = Bench(plan, make_splits(data, plan, test), context_of(0, threads, progress))
    sources = Sources(data, test)
    if out is not None:
        bench.shelf = Shelf(Path(out, "lists"), [sources.hashes, plan.shaping_the_lists()])

    for entry in entries:
        if entry.method is None:
            folds = outcomes_of(entry, bench.splits, plan)
            trials = [Trial(fold, seed, outcome) for fold, outcome in folds for seed in plan.seeds]
            bench.scores[entry.label] = bench.scorer.score(trials)
    with bench.running(cluster) as run:
        run([*entries, *(point for sweep in sweeps for point in sweep.points().values())])
        sweeps = [_grown(sweep, bench, run) for sweep in sweeps]
    if all(entry.label in bench.failures for entry in entries):
        raise InputError(" ".join(f"{label} failed. {cause}" for label, cause in bench.failures.items()))

    evaluation = Evaluation(sources, bench, entries, sweeps, list(caveats(data, plan, test, bench.splits)))
    if out is not None:
        evaluation.save(out)
    return evaluation


def _grown(sweep: Sweep, bench: Bench, run: Callable[[Iterable[Entry]], None]) -> Sweep:
    """Extends the grid while its best point lies on an edge, as often as the sweep allows."""
    while (best := bench.best_point(sweep)) and (larger := sweep.extended(best)):
        sweep = larger
        run(sweep.points().values())
    return sweep
