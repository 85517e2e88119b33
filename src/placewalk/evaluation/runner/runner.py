"""Running entries on the splits: sharing fits, resuming, and outliving a method that fails."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

from placewalk.evaluation.config import EvaluationConfig
from placewalk.evaluation.entries import MethodSpec, Sweep
from placewalk.evaluation.protocols.splits import Split
from placewalk.evaluation.runner.cache import ResultCache, fetch, is_kept, keep
from placewalk.evaluation.runner.jobs import Failure, Job, RankedLists, run_job
from placewalk.evaluation.runner.scoring import ListScorer, MethodScores, Trial
from placewalk.methods.registry import is_built_in
from placewalk.parallel.context import Context
from placewalk.parallel.pool import pool_sharing

log = logging.getLogger("placewalk")


@dataclass
class Runner:
    """Runs entries on the splits, and collects their scores and failures."""

    config: EvaluationConfig
    splits: list[Split]
    context: Context
    cache: ResultCache | None = None
    scores: dict[str, MethodScores] = field(default_factory=dict)  # by label
    failures: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def running(self, cluster: Any = None) -> Iterator[Callable[[Iterable[MethodSpec]], None]]:
        """Yields a function that adds each entry not yet run to `scores` or `failures`. The splits travel once."""
        # A cluster gives a worker as many jobs as it has threads. Here each job in turn has them all.
        here = partial(run_job, threads=self.context.threads, progress=self.context.progress)
        with pool_sharing({split.fold: split for split in self.splits}, cluster, threads=1) as pool:
            yield partial(self._run, partial(pool, here if cluster is None else run_job))

    @cached_property
    def scorer(self) -> ListScorer:
        """Returns the ListScorer that all entries share."""
        return ListScorer(self.splits, self.config)

    def figure(self, label: str, task: str | None = None, form: str | None = None) -> float:
        """Returns the figure that decides; by default, in the first task and form."""
        task, config = task or self.splits[0].cases[0].task, self.config
        chosen = self.scores[label].metrics.filter(
            task=task, form=form or config.main_form, k=config.k, metric=config.metric
        )
        return chosen["value"].item()

    def best_points(self, sweep: Sweep, task: str | None = None) -> list[tuple]:
        """Returns the sweep's points whose figure is the highest to the precision of the report; none if all failed."""
        finished = {at: point.label for at, point in sweep.points().items() if point.label in self.scores}
        figures = {at: round(100 * self.figure(label, task), 2) for at, label in finished.items()}
        highest = max(figures.values(), default=None)
        return [at for at, figure in figures.items() if figure == highest]

    def _run(self, run_jobs: Callable[[list[Job]], Iterator], entries: Iterable[MethodSpec]) -> None:
        pending = [entry for entry in entries if entry.label not in self.scores.keys() | self.failures.keys()]
        groups, rounds = _sharing_a_fit(pending), list(product(self.splits, self.config.seeds))
        missing = [[self._missing(group, *round_) for round_ in rounds] for group in groups]
        jobs = [self._job(some, *round_) for row in missing for some, round_ in zip(row, rounds, strict=True) if some]
        if resumed := len(groups) * len(rounds) - len(jobs):
            log.info(f"Resuming: {resumed} of {resumed + len(jobs)} fits were finished by an earlier run.")
        with _each_note_once(), self.context.progress("Evaluating", len(jobs)) as advance:
            results = run_jobs(jobs)
            for group, row in zip(groups, missing, strict=True):
                trials: dict[MethodSpec, list[Trial]] = {entry: [] for entry in group}
                for some, (split, seed) in zip(row, rounds, strict=True):
                    fresh = dict(zip(some, next(results), strict=True)) if some else {}
                    for entry in group:
                        if outcome := self._settle(entry, self._path(entry, split, seed), fresh.get(entry)):
                            trials[entry].append(Trial(split.fold, seed, outcome))
                    advance(bool(some))
                self.scores |= {e.label: self.scorer.score(trials[e]) for e in group if e.label not in self.failures}

    def _missing(self, group: list[MethodSpec], split: Split, seed: int) -> list[MethodSpec]:
        return [entry for entry in group if not ((path := self._path(entry, split, seed)) and is_kept(path))]

    def _job(self, group: list[MethodSpec], split: Split, seed: int) -> Job:
        assert group[0].method is not None
        options = [entry.options for entry in group]
        return Job(group[0].method, split.fold, seed, self.config.privacy, self.config.cutoffs[-1], options)

    def _path(self, entry: MethodSpec, split: Split, seed: int) -> Path | None:
        """A user's own method is never kept, since nothing can tell whether its code has changed."""
        if not (self.cache and entry.method and is_built_in(entry.method)):
            return None
        return self.cache.path([entry.describe() | {"label": None}, split.fold, seed])

    def _settle(self, entry: MethodSpec, path: Path | None, fresh: RankedLists | Failure | None) -> RankedLists | None:
        if isinstance(fresh, Failure):
            log.warning(f"{entry.label} failed, and is left out. {fresh.cause}")
            self.failures[entry.label] = fresh.cause
            return None
        if path and fresh:
            keep(fresh, path)
        return fetch(path) if path and not fresh else fresh


def _sharing_a_fit(entries: list[MethodSpec]) -> list[list[MethodSpec]]:
    """Groups the entries that differ only in query options."""
    groups: list[list[MethodSpec]] = []
    for entry in entries:
        if group := next((group for group in groups if group[0].method == entry.method), None):
            group.append(entry)
        else:
            groups.append([entry])
    return groups


@contextmanager
def _each_note_once() -> Iterator[None]:
    """Drops repeated log messages, since every fit has the same things to say."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)
