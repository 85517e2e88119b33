"""What a reader must know before trusting the figures."""

from collections.abc import Iterator

import numpy as np

from placewalk.data.dataset import Dataset
from placewalk.evaluation.config import EvaluationConfig
from placewalk.evaluation.entries import BASELINES, MethodSpec
from placewalk.evaluation.protocols.splits import Cases, Split
from placewalk.evaluation.runner.runner import Runner
from placewalk.evaluation.verdict import listed


def caveats(data: Dataset, test: Dataset | None, runner: Runner, entries: list[MethodSpec]) -> Iterator[str]:
    """Yields a sentence for each thing that weakens the comparison or was left out of it."""
    yield from _of_the_methods(runner, [entry.label for entry in entries if entry.label in runner.scores])
    yield from _of_the_splits(runner.splits, runner.config)
    yield from _of_the_protocol(data, runner.config, test, runner.splits)


def _of_the_methods(runner: Runner, labels: list[str]) -> Iterator[str]:
    if len(labels) == 1:
        yield f"Only {labels[0]} has figures, so nothing is compared."
    if "nearest" in labels and runner.config.protocol in ("holdout", "next"):
        yield "Queries have no position, so the method nearest has no answer."
    for task in runner.config.tasks:
        total = sum(len(cases.table) for cases in _cases_of(runner.splits, task, runner.config.main_form))
        if not total:
            yield f"The task {task} has no case, since every answer is a venue that its user had visited."
        # A rule's empty lists are part of its definition: `favourites` never has a new place.
        empty = {label: runner.scores[label].empty_lists.get(task) for label in labels if label not in BASELINES}
        if counts := [f"{count:,} under {label}" for label, count in empty.items() if count]:
            yield f"Of the task {task}'s {total:,} cases, some have no list and score 0: {listed(counts, most=100)}."


def _cases_of(splits: list[Split], task: str, form: str) -> list[Cases]:
    return [cases for split in splits for cases in split.cases if (cases.task, cases.form) == (task, form)]


def _of_the_splits(splits: list[Split], config: EvaluationConfig) -> Iterator[str]:
    train, where = splits[0].train, "In the first fold: " * (len(splits) > 1)
    yield from (where + note for note in splits[0].notes)
    if config.privacy:
        yield (
            f"{where}The privacy rule hides {train.venues.private.sum():,} of {train.venue_count:,} training venues"
            " from all but their own visitors, and keeps rare and sensitive visits from the methods that learn taste."
            " To compare with published figures, turn it off."
        )


def _of_the_protocol(
    data: Dataset, config: EvaluationConfig, test: Dataset | None, splits: list[Split]
) -> Iterator[str]:
    if test is not None and (shared := _shared_checkins(data, test)):
        yield f"{shared:,} of the test check-ins are in the training data too, with the same user, venue and time."
    if "any" in config.tasks and not any(split.has_revisits for split in splits):
        yield (
            "No answer is a venue that its user had visited, as when each row counts all of a person's visits there."
            " So under the task any, listing visited venues can only lose."
        )
    if config.protocol == "vicinity":
        yield "A case's position is computed from its answers too."
    if not config.cuts_in_time and test is None:
        yield "Other users' later check-ins are in the training data."
        if not data.mostly_dated:
            yield "Check-ins lack times, so those held out are a seeded random choice, not the newest."
        elif config.folds > 1:
            yield "In all folds but the first, the user's own later check-ins are in the training data too."
    if config.part == "validation" and config.folds > 1:
        yield "One fold's validation answers are another's test answers. To leave the test unseen, use one fold."
    if config.is_live:
        yield (
            "No method is refitted. The simple rules and blend follow everyone's later check-ins and venues. The other"
            " built-in methods see at most the user's own, and cannot score a venue that training lacks."
        )
    if data.mostly_dated and not data.dated:
        yield "Check-ins with no time count as the oldest, and some may have been made after the answers."
    if not np.isnan(data.venues.popularity).all():
        yield "The venue table's popularity is in the training data, and it may count visits that are answers."
    if np.isnan(data.friendships.time).any():
        yield "Undated friendships are all in the training data, and some may have been made after the answers."


def _shared_checkins(data: Dataset, test: Dataset) -> int:
    return len(test.tables().checkins.join(data.tables().checkins, ["user", "venue", "time"], how="semi"))
