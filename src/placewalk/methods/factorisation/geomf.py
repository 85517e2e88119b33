"""The method `geomf`."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from placewalk.arrays import CSR, Arrays, Floats, Indices, Offsets, Scores, offsets_of, pair_keys
from placewalk.data.dataset import Dataset
from placewalk.data.venues import Venues
from placewalk.geo import EARTH_M, distance_m
from placewalk.kernels.compiling import kernel
from placewalk.learning.least_squares import Targets, solve_rows
from placewalk.learning.pairs import dots
from placewalk.learning.sparse import Row, dots_with, links_of
from placewalk.methods.base import Method, State, parameter
from placewalk.methods.mixins.factors import Factors
from placewalk.parallel.context import Context
from placewalk.query.block import Block, Query

_KM_A_DEGREE = math.radians(EARTH_M) / 1000
_MOST_CELLS_IN_REACH = 5


class _Matrix(NamedTuple):
    links: CSR
    weights: Scores


class GeoMF(Factors):
    """Adds each user's learned activity over a grid of cells to weighted factorisation (Lian et al., 2014)."""

    dimensions: int = parameter(50, "Length of a vector", ge=1, le=1024, search=(10, 150), log=True)
    regularisation: float = parameter(0.01, "Penalty on the factors", ge=1e-4, le=1e6, search=(0.01, 300), log=True)
    sparsity: float = parameter(10.0, "Penalty on the activity", ge=0, search=(0.1, 300), log=True)
    confidence: float = parameter(
        1e10, "A visit weighs 1 + ln(1 + this × check-ins)", ge=0, le=1e20, search=(1, 1e10), log=True
    )
    cell_km: float = parameter(0.5, "Side of a cell", ge=0.01, le=1000)
    reach_km: float = parameter(0.5, "A venue influences the cells whose centres are this near", gt=0)
    spread_km: float = parameter(0.25, "Standard deviation of that influence", ge=0.001, search=(0.1, 2), log=True)
    rounds: int = parameter(7, "Rounds of least squares", ge=1, le=1000)
    sweeps: int = parameter(10, "Sweeps of coordinate descent over the activity", ge=1, le=1000)

    @model_validator(mode="after")
    def _reaches_few_cells(self) -> Self:
        if self.reach_km > _MOST_CELLS_IN_REACH * self.cell_km:
            raise ValueError(f"reach_km should be at most {_MOST_CELLS_IN_REACH} times cell_km")
        return self

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """Fits the factors by alternating least squares, and then the activity."""
        extra = dataset.count_matrix()
        extra.data = np.log1p(extra.data * self.confidence)
        by_user, by_venue = Targets(*links_of(extra), 1.0), Targets(*links_of(extra.T), 1.0)
        shape = (dataset.venue_count, self.dimensions)
        venues = 0.01 * np.random.default_rng(context.seed).standard_normal(shape, np.float32)
        for _ in context.rounds("Fitting factors", self.rounds):
            users = solve_rows(by_user, venues, self.regularisation, context)
            venues = solve_rows(by_venue, users, self.regularisation, context)
        influence = self.influence(dataset.venues)
        arrays = {"users": users, "venues": venues, "cell_count": np.array([influence.shape[1]])}
        for name, matrix in (("influence", influence), ("activity", self._activity(by_user, users, venues, influence))):
            links, weights = links_of(matrix)
            arrays |= {name: weights, f"{name}_offsets": links.offsets, f"{name}_cells": links.targets}
        return arrays

    def influence(self, venues: Venues) -> Any:
        """Returns the paper's Y: each venue's influence on each cell in use."""
        from scipy.sparse import csr_array

        owners, cells, km = map(np.concatenate, zip(*self._cells_in_reach(venues.lat, venues.lon), strict=True))
        used, columns = np.unique(cells, return_inverse=True)
        density = np.exp(-((km / self.spread_km) ** 2) / 2) / (math.sqrt(2 * math.pi) * self.spread_km)
        return csr_array((density, (owners, columns)), (len(venues), len(used)), np.float32)

    def _cells_in_reach(self, lat: Floats, lon: Floats) -> Iterator[tuple[Offsets, Offsets, Floats]]:
        """Each band of latitude is cut into as many cells as keeps them square."""
        height, span = self.cell_km / _KM_A_DEGREE, math.ceil(self.reach_km / self.cell_km)
        for north in range(-span, span + 1):
            band = (lat // height).astype(np.int64) + north
            centre_lat = (band + 0.5) * height
            around = np.maximum(360 * np.cos(np.radians(centre_lat)) // height, 1).astype(np.int64)
            for east in range(-span, span + 1):
                cell = ((lon * around // 360).astype(np.int64) + east) % around
                km = distance_m(lat, lon, centre_lat, (cell + 0.5) * 360 / around) / 1000
                near = np.flatnonzero((km <= self.reach_km) & (east + span < around))  # no cell twice at a pole
                yield near, (pair_keys(band, cell))[near], km[near]

    def _activity(self, visits: Targets, users: Scores, venues: Scores, influence: Any) -> Any:
        """Fits the paper's X, users by cells, at the cells that a user's visits touch."""
        from scipy.sparse import csr_array

        visitor, visited = visits.links.pairs()
        touches = influence[visited].tocoo()
        pairs, unknown = np.unique(pair_keys(visitor[touches.row], touches.col), return_inverse=True)
        user, cell = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
        touched = csr_array((touches.data, (unknown, touches.row)), (len(pairs), len(visited)))
        shortfall = 1 + visits.extra * (1 - dots(users, venues, visitor, visited))
        pull = (touched @ shortfall).astype(float) - dots(users, influence.T @ venues, user, cell) - self.sparsity
        cells = CSR(offsets_of(np.bincount(user, minlength=len(users))), cell)
        matrices = (_Matrix(*links_of(matrix)) for matrix in (influence.T @ influence, touched))
        activity = _descend(cells, pull, *matrices, visits.extra, self.sweeps)
        active = activity > 0
        return csr_array((activity[active], (user[active], cell[active])), (len(users), influence.shape[1]))

    def score(self, state: State, block: Block) -> Scores:
        """Adds the factors' part and the activity's."""
        return Factors.score(self, state, block) + Method.score(self, state, block)

    def score_query(self, state: State, query: Query) -> Floats | None:
        """Returns the activity's part alone."""
        if query.user < 0:
            return None
        activity = Row.of(*_fitted(state, "activity"), query.user)
        return dots_with(activity, *_fitted(state, "influence"), query.venues, state.scratch(_cell_zeros))


def _fitted(state: State, name: str) -> _Matrix:
    return _Matrix(CSR(state[f"{name}_offsets"], state[f"{name}_cells"]), state[name])


def _cell_zeros(state: State) -> Floats:
    return np.zeros(state["cell_count"][0])


@kernel
def _descend(cells: CSR, pull: Floats, overlap: _Matrix, touched: _Matrix, extra: Scores, sweeps: int) -> Floats:
    """For each user, minimises x'Hx/2 - pull·x over x ≥ 0, with H = overlap + touched diag(extra) touched'."""
    activity, by_cell, by_visit = np.zeros(len(pull)), np.zeros(len(overlap.links.offsets)), np.zeros(len(extra))
    near: Indices = overlap.links.targets
    visits: Indices = touched.links.targets
    for user in range(len(cells.offsets) - 1):
        unknowns = range(cells.offsets[user], cells.offsets[user + 1])
        for _ in range(sweeps):
            for j in unknowns:
                cell, gradient, curvature = cells.targets[j], pull[j], 0.0
                for link in range(overlap.links.offsets[cell], overlap.links.offsets[cell + 1]):
                    gradient -= overlap.weights[link] * by_cell[near[link]]
                    curvature += overlap.weights[link] * (near[link] == cell)
                own = range(touched.links.offsets[j], touched.links.offsets[j + 1])
                for link in own:
                    gradient -= touched.weights[link] * extra[visits[link]] * by_visit[visits[link]]
                    curvature += touched.weights[link] ** 2 * extra[visits[link]]
                step = max(gradient / curvature, -activity[j]) if curvature > 0 else 0.0
                activity[j] = by_cell[cell] = activity[j] + step
                for link in own:
                    by_visit[visits[link]] += touched.weights[link] * step
        for j in unknowns:
            by_cell[cells.targets[j]] = 0
    return activity
