"""What a reader must know before trusting the figures."""

from collections.abc import Iterator

import numpy as np

from placewalk.data.dataset import Dataset
from placewalk.evaluation.config import EvaluationConfig
from placewalk.evaluation.protocols import Split


def caveats(data: Dataset, config: EvaluationConfig, test: Dataset | None, splits: list[Split]) -> Iterator[str]:
    if test is not None and (shared := _shared_checkins(data, test)):
        yield f"{shared:,} of the test check-ins are in the training data too, with the same user, venue and time."
    if "any" in config.tasks and not any(split.has_revisits for split in splits):
        yield (
            "No answer is a venue that its user had visited, as when each row counts all of a person's visits there."
            " So under the task any, listing visited venues can only lose."
        )
    if config.protocol == "vicinity":
        yield "A case's position is computed from its answers too."
    if config.protocol != "replay" and test is None:
        yield "Other users' later check-ins are in the training data."
        if not data.mostly_dated:
            yield "Check-ins lack times, so those held out are a seeded random choice, not the newest."
        elif config.folds > 1:
            yield "In all folds but the first, the user's own later check-ins are in the training data too."
    if config.part == "validation" and config.folds > 1:
        yield "One fold's validation answers are another's test answers. To leave the test unseen, use one fold."
    if config.protocol == "holdout":
        yield "Queries have no position, so the method nearest has no answer."
    if data.mostly_dated and not data.dated:
        yield "Check-ins with no time count as the oldest, and some may have been made after the answers."
    if np.isnan(data.friendships.time).any():
        yield "Undated friendships are all in the training data, and some may have been made after the answers."


def _shared_checkins(data: Dataset, test: Dataset) -> int:
    return len(test.tables().checkins.join(data.tables().checkins, ["user", "venue", "time"], how="semi"))
