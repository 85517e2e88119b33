"""A user's latest check-ins in order, for the methods that predict the next one."""

import numpy as np

from placewalk.arrays import Indices
from placewalk.data.dataset import Dataset
from placewalk.query.block import Query


def latest_venues(dataset: Dataset, query: Query, count: int) -> Indices:
    """Returns the venues of the user's last `count` check-ins, oldest first. The venue that they are `at` is the last.

    The fitted check-ins have their own order. Of later ones, a query tells only each venue's count and last time, so a
    venue's other later check-ins are spread evenly before its last.
    """
    checkins = dataset.checkins
    rows = np.arange(*checkins.offsets[query.user : query.user + 2]) if query.user >= 0 else np.arange(0)
    rows = rows[np.isin(checkins.venue[rows], query.visited)]  # The query leaves out what must not count.
    fitted = checkins.venue[rows]
    fitted_counts = np.bincount(np.searchsorted(query.visited, fitted), checkins.counts[rows], len(query.visited))
    later_counts = np.maximum(query.counts - fitted_counts, 0).astype(np.int64)

    last_times = np.where(np.isnan(query.last_times), np.inf, query.last_times)  # `history` has no time, and is fresh.
    start = (
        checkins.time[rows[-1]] if len(rows) else np.min(query.last_times, initial=np.inf, where=last_times < np.inf)
    )
    kept_counts = np.minimum(later_counts, count)
    visit = np.repeat(np.arange(len(kept_counts)), kept_counts)
    steps_back = np.cumsum(kept_counts)[visit] - 1 - np.arange(len(visit))
    spans = np.subtract(last_times, start, out=np.zeros(len(last_times)), where=last_times < np.inf).clip(0)
    times = last_times[visit] - spans[visit] * steps_back / later_counts[visit]

    venues = np.concatenate([fitted, query.visited[visit]])
    venues = venues[np.argsort(np.concatenate([checkins.time[rows], times]), kind="stable")]
    if query.at >= 0 and query.at not in venues[-1:]:
        venues = np.append(venues, query.at)
    return venues[-count:].astype(np.int32)
