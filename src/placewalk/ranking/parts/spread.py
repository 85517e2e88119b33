"""Spreading a viewport's places over it, where the best ones would all lie in its busiest corner."""

import math

import numpy as np

from placewalk.arrays import Floats, Indices, Offsets, Scores
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.ref import Ref
from placewalk.query.block import Block
from placewalk.query.options import Options
from placewalk.query.vicinity import box_width
from placewalk.ranking.parts.base import Draft, Step, Tables, multiplied

_SIDE = 5  # The box is divided into so many rows and columns of cells.
_CROWDING = 2.0  # The nth best place of a cell has its score divided by n to this power.


def spread_step(options: Options, tables: Tables) -> Step | None:
    """Returns the step for a `bbox`. It leaves alone any query that has a position."""
    if options.bbox is None:
        return None
    box, catalogue = np.array(options.bbox), tables.model.live.catalogue

    def spread(draft: Draft) -> None:
        cells, busiest = _cells(draft.ref, box, catalogue.lat, catalogue.lon, catalogue.visitor_counts)
        if len(busiest):
            draft.required.append(busiest)
            draft.reorder = lambda scores: multiplied(scores, _crowding(draft.ref, cells, scores))

    return spread


@kernel
def _cells(ref: Ref[Block], box: Floats, lat: Floats, lon: Floats, visitor_counts: Indices) -> tuple[Indices, Offsets]:
    """Returns the cell of each eligible pair of a query with no position, or -1, and each cell's most visited pair."""
    block = ref.contents
    cells, busiest = np.full(len(block.venues), -1, np.int32), np.full((len(block.user), _SIDE**2), -1, np.int64)
    rows_a_degree, columns_a_degree = _SIDE / max(box[2] - box[0], 1e-9), _SIDE / max(box_width(box), 1e-9)
    for q in range(len(block.user)):
        for pair in range(block.offsets[q], block.offsets[q + 1] if math.isnan(block.lat[q]) else 0):
            if block.eligible[pair]:
                venue = unsigned(block.venues[pair])
                eastward = lon[venue] - box[1] + 360 * (lon[venue] < box[1])
                row, column = int((lat[venue] - box[0]) * rows_a_degree), int(eastward * columns_a_degree)
                cell = cells[pair] = _SIDE * min(row, _SIDE - 1) + min(column, _SIDE - 1)
                if busiest[q, cell] < 0 or visitor_counts[venue] > visitor_counts[block.venues[busiest[q, cell]]]:
                    busiest[q, cell] = pair
    pairs = busiest.ravel()
    return cells, pairs[pairs >= 0]


@kernel
def _crowding(ref: Ref[Block], cells: Indices, scores: Scores) -> Scores:
    """Returns the log of each pair's factor, from its rank in its cell."""
    offsets, log_factors = ref.contents.offsets, np.zeros(len(scores), np.float32)
    pairs, lowered = np.empty(len(scores), np.int64), np.empty(len(scores), np.float32)
    for q in range(len(offsets) - 1):
        count, listed = 0, np.zeros(_SIDE**2, np.int32)
        for pair in range(offsets[q], offsets[q + 1]):
            pairs[count], lowered[count] = pair, -scores[pair]
            count += (cells[pair] >= 0) & (not np.isnan(scores[pair]))
        for i in np.argsort(lowered[:count], kind="mergesort"):
            listed[cells[pairs[i]]] += 1
            log_factors[pairs[i]] = -_CROWDING * math.log(listed[cells[pairs[i]]])
    return log_factors
