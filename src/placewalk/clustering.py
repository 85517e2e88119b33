"""DBSCAN (Ester et al., 1996) of each user's own check-ins, for all users at once.

Space is cut into cubes so small that any two spots in one are neighbours (after Gunawan, 2013). Only the spots
of nearby cubes are then compared, and most comparisons stop at the first match.
"""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import Floats, Indices, Mask, Offsets, row_numbers
from placewalk.geo import chord_m, points, positions
from placewalk.kernels.compiling import kernel

_REACH = 2  # a cube's diagonal is the radius, so neighbours are at most this many cubes apart on each axis


class Clusters(NamedTuple):
    """Holds the clusters, which are numbered by their first check-in, and so by user."""

    of_checkin: Indices  # -1 is noise
    user: Indices
    lat: Floats  # the centre: the mean of the cluster's check-ins
    lon: Floats


class _Grid(NamedTuple):
    """Holds each user's distinct positions, called spots, in the order of their cubes."""

    cubes: Indices  # rows of user, x, y and z, ascending
    offsets: Offsets  # cube -> spots
    xyz: Floats  # by spot
    weights: Floats  # by spot: its number of check-ins
    limit: float  # the squared chord of the radius


def cluster_checkins(
    offsets: Offsets, lat: Floats, lon: Floats, counts: Indices, radius_m: float = 2000, min_points: int = 3
) -> Clusters:
    """Clusters each user's check-ins.

    User u has the rows `offsets[u] : offsets[u + 1]`, and a row stands for `counts` check-ins. A check-in on the border
    of two clusters joins the nearer.

    >>> lat = np.array([40.0, 40.001, 41.0])
    >>> cluster_checkins(np.array([0, 3]), lat, np.zeros(3), np.array([2, 1, 1])).of_checkin.tolist()
    [0, 0, -1]
    """
    user, xyz = row_numbers(offsets), points(lat, lon)
    grid, spot = _grid(user, xyz, counts, chord_m(float(radius_m)))
    root = _roots(grid, _cores(grid, float(min_points)))[spot]

    rows = np.flatnonzero(root >= 0)
    _, firsts, by_root = np.unique(root[rows], return_index=True, return_inverse=True)
    cluster = np.argsort(np.argsort(firsts))[by_root]
    of_checkin = np.full(len(user), -1, np.int32)
    of_checkin[rows] = cluster
    sums = np.stack([np.bincount(cluster, axis[rows] * counts[rows]) for axis in xyz.T], axis=-1)
    return Clusters(of_checkin, user[rows[np.sort(firsts)]], *positions(sums.astype(float)))


def _grid(user: Indices, xyz: Floats, counts: Indices, chord: float) -> tuple[_Grid, Indices]:
    """Returns the grid, and each check-in's spot."""
    cubes = np.column_stack([user, *(np.floor(axis * math.sqrt(3) / chord).astype(np.int32) for axis in xyz.T)])
    keys = pl.DataFrame(cubes, orient="row").with_columns(within=xyz[:, 0])
    order = keys.select(pl.arg_sort_by(keys.columns)).to_series().to_numpy()
    new_cube = _differs(cubes[order])
    new_spot = new_cube | _differs(xyz[order])
    spot = np.empty(len(order), np.int32)
    spot[order] = np.cumsum(new_spot) - 1
    offsets = np.append(np.flatnonzero(new_cube[new_spot]), new_spot.sum())
    weights = np.bincount(spot, counts).astype(float)
    return _Grid(cubes[order[new_cube]], offsets, xyz[order[new_spot]], weights, chord**2), spot


def _differs(rows: np.ndarray) -> Mask:
    """Marks the rows that differ from the one before."""
    differs = np.ones(len(rows), np.bool_)
    differs[1:] = (rows[1:] != rows[:-1]).any(axis=1)
    return differs


@kernel
def _cubes_near(cubes: Indices, cube: int, near: Indices) -> int:
    """Writes the user's cubes within reach, this one first, and returns how many they are."""
    near[0], count = cube, 1
    for step in (-1, 1):
        other = cube + step
        while 0 <= other < len(cubes) and cubes[other, 0] == cubes[cube, 0]:
            if abs(cubes[other, 1] - cubes[cube, 1]) > _REACH:
                break
            if max(abs(cubes[other, 2] - cubes[cube, 2]), abs(cubes[other, 3] - cubes[cube, 3])) <= _REACH:
                near[count] = other
                count += 1
            other += step
    return count


@kernel
def _squared(xyz: Floats, one: int, other: int) -> float:
    return (xyz[one, 0] - xyz[other, 0]) ** 2 + (xyz[one, 1] - xyz[other, 1]) ** 2 + (xyz[one, 2] - xyz[other, 2]) ** 2


@kernel
def _cores(grid: _Grid, min_points: float) -> Mask:
    """Marks the spots with at least `min_points` check-ins within the radius, their own included."""
    core, near = np.empty(len(grid.xyz), np.bool_), np.empty((2 * _REACH + 1) ** 3, np.int32)
    for cube in range(len(grid.cubes)):
        near_count = _cubes_near(grid.cubes, cube, near)
        for spot in range(grid.offsets[cube], grid.offsets[cube + 1]):
            weight = 0.0
            for i in range(near_count):
                for other in range(grid.offsets[near[i]], grid.offsets[near[i] + 1]):
                    if weight >= min_points:
                        break
                    weight += grid.weights[other] * (_squared(grid.xyz, spot, other) <= grid.limit)
            core[spot] = weight >= min_points
    return core


@kernel
def _nearest_core(grid: _Grid, core: Mask, spot: int, cube: int) -> float:
    """Returns the squared distance from a spot to the cube's nearest core spot."""
    nearest = math.inf
    for other in range(grid.offsets[cube], grid.offsets[cube + 1]):
        if core[other]:
            nearest = min(nearest, _squared(grid.xyz, spot, other))
    return nearest


@kernel
def _root(parent: Indices, cube: int) -> int:
    while parent[cube] != cube:
        parent[cube] = parent[parent[cube]]
        cube = parent[cube]
    return cube


@kernel
def _roots(grid: _Grid, core: Mask) -> Indices:
    """Returns, for each spot, the cube that stands for its cluster, or -1. A cube's core spots share a cluster."""
    parent, near = np.empty(len(grid.cubes), np.int32), np.empty((2 * _REACH + 1) ** 3, np.int32)
    for cube in range(len(parent)):
        parent[cube] = cube
    joined = np.empty(len(core), np.int32)
    for cube in range(len(parent)):
        near_count = _cubes_near(grid.cubes, cube, near)
        for spot in range(grid.offsets[cube], grid.offsets[cube + 1]):
            joined[spot], best = cube if core[spot] else -1, grid.limit
            for i in range(near_count):
                other = np.int64(near[i])
                if not core[spot]:
                    squared = _nearest_core(grid, core, spot, other)
                    if squared <= best:
                        joined[spot], best = other, squared
                elif other > cube:
                    ours, theirs = _root(parent, cube), _root(parent, other)
                    if ours != theirs and _nearest_core(grid, core, spot, other) <= grid.limit:
                        parent[theirs] = ours
    for spot in range(len(joined)):
        if joined[spot] >= 0:
            joined[spot] = _root(parent, np.int64(joined[spot]))
    return joined
