"""Finding the venues that a query is about: those in a circle, in a box, or on the caller's own list."""

import math
from typing import NamedTuple, Self

import numpy as np

from placewalk.arrays import Floats, Indices, Offsets, Scores
from placewalk.geo import SpatialIndex, arc_m, fill_within, point, runs_near
from placewalk.kernels.compiling import kernel, unsigned


class VenueIndex(NamedTuple):
    """A venue index has trees over the dataset's visited and cold venues. Those added later are scanned."""

    visited: SpatialIndex
    cold: SpatialIndex
    size: int
    xyz: Floats  # (3, at least `size`)
    lat: Floats
    lon: Floats


class Area(NamedTuple):
    """An area says what limits a vicinity. The radius counts only for a query with a position."""

    radius_m: float
    box: Floats  # south, west, north and east, or empty for no box
    is_list: bool
    listed: Offsets  # ascending (start, stop) ranges of venues

    @classmethod
    def of(cls, radius_m: float, box: tuple[float, ...] | None = None, listed: Indices | None = None) -> Self:
        """Returns the area for a radius, an optional box, and optional venues in any order."""
        venues = np.array(() if listed is None else sorted(set(listed.tolist()) - {-1}), np.int64)
        runs = np.column_stack([venues, venues + 1])
        return cls(float(radius_m), np.array(box or (), float), listed is not None, runs)


@kernel
def candidate_runs(index: VenueIndex, area: Area, lat: float, lon: float) -> Offsets:
    """Returns ascending (start, stop) ranges of venues, which hold the whole vicinity and some venues around it."""
    if area.is_list:
        runs = area.listed.copy()
        for i in range(len(runs)):  # The list may name a venue that is newer than the index.
            runs[i, 0], runs[i, 1] = min(runs[i, 0], index.size), min(runs[i, 1], index.size)
        return runs
    radius_m = math.inf if math.isnan(lat) else area.radius_m
    if len(area.box):
        box_lat, box_lon, box_radius_m = _circle_around(area.box)
        if box_radius_m < radius_m:
            lat, lon, radius_m = box_lat, box_lon, box_radius_m
    return runs_in_circle(index, lat, lon, radius_m)


@kernel
def runs_in_circle(index: VenueIndex, lat: float, lon: float, radius_m: float) -> Offsets:
    """Returns ascending ranges that hold the venues in a circle, some around it, and all those added since the fit."""
    first_cold = index.visited.xyz.shape[1]
    first_added = first_cold + index.cold.xyz.shape[1] if radius_m < math.inf else 0
    if not first_added:
        lat = math.nan  # The trees then give no runs, and the last run below holds every venue.
    visited, cold = runs_near(index.visited, lat, lon, radius_m), runs_near(index.cold, lat, lon, radius_m)
    runs = np.empty((len(visited) + len(cold) + 1, 2), np.int64)
    for end in range(2):
        for i in range(len(visited)):
            runs[i, end] = visited[i, end]
        for i in range(len(cold)):
            runs[len(visited) + i, end] = first_cold + cold[i, end]
    runs[-1, 0], runs[-1, 1] = first_added, index.size
    return runs


@kernel
def fill_vicinity(
    index: VenueIndex, area: Area, runs: Offsets, lat: float, lon: float, venues: Indices, distances: Scores
) -> int:
    """Writes the venues of `runs` that are inside the area, with their distances, and returns how many they are."""
    count = 0
    if math.isnan(lat):
        for run in range(len(runs)):
            for venue in range(runs[run, 0], runs[run, 1]):
                venues[unsigned(count)], distances[unsigned(count)] = venue, np.nan
                count += 1
    else:
        radius_m = area.radius_m
        if len(area.box):  # Nothing in the box is farther than this, and short distances are quicker to compute.
            box_lat, box_lon, box_radius_m = _circle_around(area.box)
            radius_m = min(radius_m, _between_m(lat, lon, box_lat, box_lon) + box_radius_m)
        count = fill_within(index.xyz, runs, lat, lon, radius_m, venues, distances)
    if not len(area.box):
        return count
    kept = 0
    for i in range(count):
        venue = venues[kept] = venues[i]
        distances[kept] = distances[i]
        kept += _is_in_box(area.box, index.lat[venue], index.lon[venue])
    return kept


@kernel(allocates=False)
def _is_in_box(box: Floats, lat: float, lon: float) -> bool:
    """A box whose west lies east of its east crosses the date line."""
    south, west, north, east = box[0], box[1], box[2], box[3]
    within_lon = (west <= lon) & (lon <= east) if west <= east else (west <= lon) | (lon <= east)
    return (south <= lat) & (lat <= north) & within_lon


@kernel(allocates=False)
def box_width(box: Floats) -> float:
    """Returns the degrees of longitude that a box spans."""
    return box[3] - box[1] + 360 * (box[1] > box[3])


@kernel
def _circle_around(box: Floats) -> tuple[float, float, float]:
    """Returns the centre and radius of a circle that holds the box. Unless it is wide, a corner is farthest."""
    lat, lon = (box[0] + box[2]) / 2, box[1] + box_width(box) / 2
    if box_width(box) > 180:
        return lat, lon, math.inf
    return lat, lon, max(_between_m(lat, lon, box[0], box[1]), _between_m(lat, lon, box[2], box[1])) + 1


@kernel
def _between_m(lat: float, lon: float, other_lat: float, other_lon: float) -> float:
    (x, y, z), (other_x, other_y, other_z) = point(lat, lon), point(other_lat, other_lon)
    return arc_m(math.sqrt((x - other_x) ** 2 + (y - other_y) ** 2 + (z - other_z) ** 2))
