"""Reports on the measured lists: how often they led to a check-in or a save."""

from collections import Counter

import numpy as np
from pydantic import BaseModel, Field

from placewalk.service.quality.analysis import ExperimentReport, analyse
from placewalk.service.quality.experiment import Experiment
from placewalk.storage.jobs import JobStore
from placewalk.storage.lists import WINDOW_S, ListStore
from placewalk.storage.store import EventStore

EXPERIMENT_JOB = "experiment"
_REPORTED_RANKS = 50


class RankOutcomes(BaseModel):
    """Counts the lists that reached one rank, and those on which it was the best that the user acted on."""

    rank: int
    lists: int
    checkins: int
    saves: int


class ListOutcomes(BaseModel):
    """Counts the measured lists that are still kept, and what came of them."""

    window_hours: float = Field(description="A list gets the credit for what its user does within this time")
    lists: int
    checkin_rate: float | None = Field(description="The share of lists that led to a check-in; null with no lists")
    save_rate: float | None
    by_rank: list[RankOutcomes] = Field(description=f"The first {_REPORTED_RANKS} ranks")


def list_outcomes(store: EventStore) -> ListOutcomes:
    """Returns the outcomes of all the lists that the database keeps."""
    total, shown = 0, Counter[int]()
    checkins, saves = Counter[int](), Counter[int]()
    for count in ListStore(store).count_by_ranks():
        total += count.lists
        end = min(count.first_rank + count.length, _REPORTED_RANKS + 1)
        shown.update(dict.fromkeys(range(count.first_rank, end), count.lists))
        for ranks, rank in ((checkins, count.checkin_rank), (saves, count.save_rank)):
            if rank is not None:
                ranks[rank] += count.lists
    return ListOutcomes(
        window_hours=WINDOW_S / 3600,
        lists=total,
        checkin_rate=checkins.total() / total if total else None,
        save_rate=saves.total() / total if total else None,
        by_rank=[
            RankOutcomes(rank=rank, lists=lists, checkins=checkins[rank], saves=saves[rank])
            for rank, lists in sorted(shown.items())
        ],
    )


def last_experiment(store: EventStore) -> Experiment | None:
    """Returns the experiment that a service on this database started last."""
    saved = JobStore(store).state(EXPERIMENT_JOB)
    return Experiment.model_validate(saved) if saved else None


def experiment_report(store: EventStore) -> ExperimentReport:
    """Returns the results so far of the experiment that was started last."""
    if (experiment := last_experiment(store)) is None:
        return ExperimentReport(experiment=None, variants=[], warnings=[])
    counts = ListStore(store).count_by_user(experiment.id)
    return analyse(experiment, {variant: np.array(rows) for variant, rows in counts.items()})
