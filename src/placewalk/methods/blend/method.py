"""The default method. Every signal is a function of the log up to now, so a fit has only weights to learn."""

from typing import Any, ClassVar

import numpy as np
from pydantic import field_validator

from placewalk.arrays import Arrays, Offsets
from placewalk.data.dataset import Dataset
from placewalk.errors import suggest
from placewalk.kernels.ref import Ref, wrap
from placewalk.methods.base import Method, Scored, State, parameter
from placewalk.methods.blend.candidates import find_candidates
from placewalk.methods.blend.learning.examples import examples_of
from placewalk.methods.blend.learning.queries import TrainingQueries
from placewalk.methods.blend.learning.training import TrainConfig, train
from placewalk.methods.blend.log import Log
from placewalk.methods.blend.scoring import Ranker, score_candidates, strongest_reasons
from placewalk.methods.blend.signals.columns import CONTEXT_NAMES, FAMILIES, SIGNAL_NAMES
from placewalk.methods.blend.tracker import Tracker
from placewalk.methods.blend.weights import arrays_of, network_of, prior_network
from placewalk.methods.changes import Changes
from placewalk.methods.reasons import Reasons
from placewalk.parallel.context import Context

# The shipped weights learned mostly from timed check-ins, so on other data they have further to go.
_LEARNING_RATE, _LEARNING_RATE_UNTIMED = 0.0003, 0.002


class Blend(Method):
    """A live ranker on place, crowd, habit, time, sequence, taste and friends. It needs no settings."""

    takes_ref: ClassVar[bool] = True
    scores_are_chances: ClassVar[bool] = True

    lessons: int = parameter(40_000, "Most training queries to replay; 0 keeps the shipped weights", ge=0, le=10**7)
    passes: int = parameter(2, "Passes over the training queries", ge=1, le=1000, search=(1, 6))
    shrinkage: float = parameter(
        300.0, "Pull toward the shipped weights, in examples", ge=0, search=(30, 3000), log=True
    )
    without: tuple[str, ...] = parameter((), f"Families of signals for the network to ignore: {', '.join(FAMILIES)}")

    @field_validator("without")
    @classmethod
    def _families_exist(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in set(names) - set(FAMILIES):
            raise ValueError(f"there is no family {name!r}. {suggest(name, FAMILIES).rstrip('.')}")
        return names

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        log = Log.of(dataset, context.seed)
        queries = TrainingQueries(dataset, log, np.random.default_rng(context.seed)).draw(self.lessons)
        ignored = [name for family in self.without for name in (*FAMILIES[family].SIGNALS, *FAMILIES[family].CONTEXT)]
        masks = (~np.isin(names, ignored) for names in (SIGNAL_NAMES, CONTEXT_NAMES))
        learning_rate = _LEARNING_RATE if log.has_time_of_day else _LEARNING_RATE_UNTIMED
        config = TrainConfig(self.passes, learning_rate, self.shrinkage, *masks)
        return arrays_of(train(prior_network(), examples_of(dataset, log, queries, context), config, context))

    def update(self, state: State, changes: Changes) -> None:
        state.derived(_tracker).apply(changes)

    def score(self, state: State, block: Any) -> Scored:
        tracker = state.derived(_tracker)
        candidates = find_candidates(tracker.ref, tracker.workspace(), block)
        return Scored(score_candidates(state.derived(_ranker), candidates), candidates)

    def explain(self, state: State, block: Any, pairs: Offsets, evidence: Any) -> Reasons:
        return Reasons(*strongest_reasons(state.derived(_ranker), evidence, pairs))


def _tracker(state: State) -> Tracker:
    return Tracker.after(Log.of(state.dataset, state.seed), state.dataset, state.privacy)


def _ranker(state: State) -> Ref[Ranker]:
    return wrap(Ranker.of(network_of(state.arrays)))
