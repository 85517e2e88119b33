"""Links between venues that someone went to in one outing."""

import numpy as np

from placewalk.arrays import CSR, Floats, Indices, Scores
from placewalk.data.dataset import Checkins, Dataset
from placewalk.data.moves import LONGEST_GAP_S, SHORTEST_GAP_S
from placewalk.kernels.compiling import kernel
from placewalk.kernels.top_k import top_k
from placewalk.methods.blend.signals.base import Rows
from placewalk.methods.blend.signals.clock import DAY_S, days_before, end_of

_STEPS = 6  # an outing spans at most so many check-ins to each side, and a day
_BACKWARDS = 0.6  # what a step from b to a says of the link from a to b
_MOST_PEOPLE = np.iinfo(np.uint16).max


def outing_links(dataset: Dataset, most: int) -> tuple[Rows, np.ndarray, Scores]:
    """Each venue's `most` strongest links; the people who went straight along and against each; each venue's total."""
    checkins = dataset.checkins
    by_venue = CSR.between(checkins.venue, np.arange(len(checkins.venue)), dataset.venue_count)
    freshness = 0.3 + 0.7 * 0.5 ** (days_before(end_of(dataset), checkins.time) / 90)
    room = int(np.minimum(2 * _STEPS * np.diff(by_venue.offsets), most).sum())
    return _link(checkins, by_venue, freshness, most, room)


@kernel
def _link(
    checkins: Checkins, by_venue: CSR, freshness: Floats, most: int, room: int
) -> tuple[Rows, np.ndarray, Scores]:
    count = len(by_venue.offsets) - 1
    offsets, totals = np.zeros(count + 1, np.int64), np.zeros(count, np.float32)
    targets, weights, people = np.empty(room, np.int32), np.empty(room, np.float32), np.empty((room, 2), np.uint16)
    entry_of = np.full(count, -1, np.int32)
    for venue in range(count):
        rows, first = by_venue.targets[by_venue.offsets[venue] : by_venue.offsets[venue + 1]], offsets[venue]
        linked, strength, walkers = _tally(checkins, rows, freshness, entry_of)
        kept = top_k(strength, most)
        for i in range(1, len(kept)):  # an insertion sort: most rows are short
            while i and strength[kept[i]] > strength[kept[i - 1]]:
                kept[i], kept[i - 1], i = kept[i - 1], kept[i], i - 1
        for i, entry in enumerate(kept):
            targets[first + i], weights[first + i] = linked[entry], strength[entry]
            for way in range(2):
                people[first + i, way] = min(walkers[entry, way], _MOST_PEOPLE)
        offsets[venue + 1] = first + len(kept)
        for part in strength:
            totals[venue] += part
    size = offsets[-1]
    return Rows(offsets, targets[:size], weights[:size]), people[:size], totals


@kernel
def _tally(checkins: Checkins, rows: Indices, freshness: Floats, entry_of: Indices) -> tuple[Indices, Scores, Indices]:
    """The links of the venue whose check-ins are `rows`. A person counts once, by their strongest outing."""
    offsets, user, venue, time = checkins.offsets, checkins.user, checkins.venue, checkins.time
    room, size = min(2 * _STEPS * len(rows), len(entry_of)), 0
    linked, strength, walkers = np.empty(room, np.int32), np.zeros(room, np.float32), np.zeros((room, 2), np.int32)
    # A person's rows come together, so it is enough to remember the last one: their best, and the ways they went.
    person, best, walked = np.full(room, -1, np.int32), np.empty(room, np.float32), np.full((room, 2), -1, np.int32)
    for row in rows:
        for other in range(max(row - _STEPS, offsets[user[row]]), min(row + _STEPS + 1, offsets[user[row] + 1])):
            gap_s, steps, way = abs(time[other] - time[row]), abs(other - row), int(other < row)
            if venue[other] == venue[row] or not gap_s < DAY_S:
                continue
            if entry_of[venue[other]] < 0:
                entry_of[venue[other]], linked[size], size = size, venue[other], size + 1
            entry, pace = (
                entry_of[venue[other]],
                0.5 if gap_s < SHORTEST_GAP_S else 0.3 if gap_s > LONGEST_GAP_S else 1.0,
            )
            if person[entry] != user[row]:
                person[entry], best[entry] = user[row], 0
            gain = max(freshness[row] * pace / steps * (_BACKWARDS if way else 1) - best[entry], 0)
            strength[entry], best[entry] = strength[entry] + gain, best[entry] + gain
            if steps == 1 and gap_s <= LONGEST_GAP_S and walked[entry, way] != user[row]:
                walked[entry, way], walkers[entry, way] = user[row], walkers[entry, way] + 1
    for target in linked[:size]:
        entry_of[target] = -1
    return linked[:size], strength[:size], walkers
