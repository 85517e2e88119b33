"""Similar places: by the cosine of the method's vectors where it has them, and otherwise by the venues' traits."""

from typing import Any

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Scores
from placewalk.discovery.likeness import most_alike
from placewalk.discovery.lookup import eligible, given_options, listed, visible_venue
from placewalk.discovery.parts import FILTERS
from placewalk.geo import distance_m
from placewalk.methods.training_data import vectors_of
from placewalk.query.inputs import position_of
from placewalk.query.parts import WHOLE_EARTH_M
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.plan import Planner

_TOWN_M = 30_000.0


def similar_places(
    planner: Planner, venue: Any, user_id: str | None, near: Any, time: Any, options: dict[str, Any]
) -> pl.DataFrame:
    """Returns the venues that pass the filters and are most like one, the most similar first."""
    model, catalogue = planner.model, planner.model.live.catalogue
    given = {"visited": "include"} | given_options("similar places", options, (*FILTERS, "k"))
    index = visible_venue(model, venue, user_id)
    vectors = planner.tables.get(_UnitVectors).rows
    has_vector = index < len(vectors) and not np.isnan(vectors[index, 0])

    # With no area given, traits are compared within the venue's own town if it has enough places, which is quicker.
    radii: list[dict[str, float]] = [{}]
    if near is None and not given.keys() & {"radius_m", "bbox", "among"}:
        radii = [{"radius_m": metres} for metres in (_TOWN_M, WHOLE_EARTH_M)[has_vector:]]
    centre = catalogue.listing(index)[3:5] if near is None else near
    for radius in radii:
        plan = planner.plan(given | radius)
        others = eligible(plan, user_id, centre, time).venues
        others = others[others != index]
        if len(others) >= plan.options.k:
            break

    if has_vector:
        best, similarity = _by_cosine(model, vectors, index, others, plan.options.k)
    else:
        user = -1 if user_id is None else model.live.index_of(user_id)
        best, similarity = most_alike(planner, index, others, user, plan.options.k)
    metres = distance_m(*position_of(centre), catalogue.lat[best], catalogue.lon[best])
    return listed(model, best, metres, time, similarity=similarity)


class _UnitVectors:
    """Holds the fitted venues' vectors at length 1, with NaN where there is none. It has no rows for most methods."""

    def __init__(self, model: Fitted) -> None:
        vectors = vectors_of(model.method, model.state)
        rows = np.empty((0, 1), np.float32) if vectors is None else vectors.venues
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        self.rows: Scores = (rows / np.where(lengths > 0, lengths, np.float32(np.nan))).astype(np.float32)

    def refresh(self) -> None:
        """Does nothing, since vectors change only at a fit."""


def _by_cosine(model: Fitted, vectors: Scores, venue: int, others: Indices, k: int) -> tuple[Indices, Floats]:
    others = others[others < len(vectors)]
    others = others[~np.isnan(vectors[others, 0])]
    cosines = np.einsum("ij,j->i", vectors, vectors[venue])[others]
    best = np.lexsort((model.dataset.venues.tie_rank[others], -cosines))[:k]
    return others[best], cosines[best].astype(np.float64).clip(-1, 1)
