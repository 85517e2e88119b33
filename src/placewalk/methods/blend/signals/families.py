"""The families, in the order of their columns."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Mask, Scores, offsets_of
from placewalk.data.dataset import Dataset
from placewalk.kernels.compiling import kernel
from placewalk.methods.blend.signals import crowd, habit, hours, kinds, people, place, sequence
from placewalk.methods.blend.signals.base import Ask, Shortlist


class Tables(NamedTuple):
    place: place.Place
    crowd: crowd.Crowd
    habit: habit.Habit
    hours: hours.Hours
    kinds: kinds.Kinds
    sequence: sequence.Sequence
    people: people.People
    tells_hours: Mask  # one flag


FAMILIES = {
    family.__name__.rpartition(".")[2]: family for family in (place, crowd, habit, hours, kinds, sequence, people)
}
SIGNALS = [signal for family in FAMILIES.values() for signal in family.SIGNALS]
CONTEXT = [name for family in FAMILIES.values() for name in family.CONTEXT]
SIGNAL_COUNT, CONTEXT_COUNT = len(SIGNALS), len(CONTEXT)
_SIGNAL_STARTS = offsets_of([len(family.SIGNALS) for family in FAMILIES.values()])
_CONTEXT_STARTS = offsets_of([len(family.CONTEXT) for family in FAMILIES.values()])


def fit_tables(dataset: Dataset, tells_hours: bool) -> Tables:
    by_kind = kinds.fit(dataset)
    return Tables(
        place.fit(dataset),
        crowd.fit(dataset),
        habit.fit(dataset),
        hours.fit(dataset, by_kind.kind),
        by_kind,
        sequence.fit(dataset),
        people.fit(dataset),
        np.array([tells_hours]),
    )


def heeded(without: Container[str]) -> tuple[Mask, Mask]:
    """Which signals and which of the context remain without some families."""
    kept = [name not in without for name in FAMILIES]
    return np.repeat(kept, np.diff(_SIGNAL_STARTS)), np.repeat(kept, np.diff(_CONTEXT_STARTS))


@kernel(allocates=False)
def describe(
    tables: Tables,
    flow: sequence.Flows,
    circle: people.Circle,
    marks: Scores,
    ask: Ask,
    shortlist: Shortlist,
    out: Scores,
    context: Scores,
) -> None:
    """Fills a row of `out` for each shortlisted venue, and the one row of `context`. Both start as zeros."""

    def work(family: int) -> tuple[Ask, Shortlist, Scores, Scores]:
        return ask, shortlist, out[:, _SIGNAL_STARTS[family] :], context[:, _CONTEXT_STARTS[family] :]

    place.describe(tables.place, *work(0))
    crowd.describe(tables.crowd, *work(1))
    habit.describe(tables.habit, *work(2))
    hours.describe(tables.hours, tables.kinds.kind, *work(3))
    kinds.describe(tables.kinds, *work(4))
    sequence.describe(tables.sequence, flow, *work(5))
    people.describe(tables.people, circle, marks, *work(6))
