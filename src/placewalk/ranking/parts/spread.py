"""Spreading a viewport's places over it, where the best ones would all lie in its busiest corner."""

import math

import numpy as np

from placewalk.arrays import Floats, Indices, Offsets, Scores
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.ref import Ref, borrow
from placewalk.query.block import Block
from placewalk.query.options import Options
from placewalk.query.vicinity import box_width
from placewalk.ranking.parts.base import DerivedTables, Draft, Step

_SIDE = 5  # The box is divided into so many rows and columns of cells.
_RANKED = 8  # The nth best place of a cell has its score divided by n². Those after so many all count as the next.


def spread_step(options: Options, tables: DerivedTables) -> Step | None:
    """Returns the step for a `bbox`. It leaves alone any query that has a position."""
    if options.bbox is None:
        return None
    box, catalogue = np.array(options.bbox), tables.model.live.catalogue

    def spread(draft: Draft) -> None:
        cells, busiest = _cells(draft.ref, box, catalogue.lat, catalogue.lon, catalogue.visitor_counts)
        if len(busiest):
            draft.required.append(busiest)
            draft.reorder = lambda scores: _spread_scores(draft.ref, cells, scores)

    return spread


@kernel
def _cells(ref: Ref[Block], box: Floats, lat: Floats, lon: Floats, visitor_counts: Indices) -> tuple[Indices, Offsets]:
    """Returns the cell of each eligible pair of a query with no position, or -1, and each cell's most visited pair."""
    block = borrow(ref)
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
def _spread_scores(ref: Ref[Block], cells: Indices, scores: Scores) -> Scores:
    """Returns the scores, each lowered by its rank in its cell."""
    offsets, spread = borrow(ref).offsets, scores.copy()
    best, best_scores = np.empty((_SIDE**2, _RANKED + 1), np.int64), np.empty((_SIDE**2, _RANKED + 1), np.float32)
    for q in range(len(offsets) - 1):
        best_scores[:] = -np.inf
        for pair in range(unsigned(offsets[q]), unsigned(offsets[q + 1])):
            if cells[pair] < 0:
                continue
            cell, score, slot = unsigned(cells[pair]), scores[pair], _RANKED
            spread[pair] = _lowered(score, _RANKED + 1)
            while slot and score > best_scores[cell, slot - 1]:
                best[cell, slot], best_scores[cell, slot] = best[cell, slot - 1], best_scores[cell, slot - 1]
                slot -= 1
            best[cell, slot], best_scores[cell, slot] = pair, score
        for cell in range(_SIDE**2):
            for slot in range(_RANKED):
                if best_scores[cell, slot] > -np.inf:
                    spread[best[cell, slot]] = _lowered(best_scores[cell, slot], slot + 1)
    return spread


@kernel(allocates=False)
def _lowered(score: float, rank: int) -> float:
    return score / rank**2 if score > 0 else score * rank**2
