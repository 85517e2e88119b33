"""Distances on the sphere, and the index that finds the venues inside a circle."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from placewalk.arrays import Floats, Indices, Offsets, Scores
from placewalk.kernels.compiling import kernel, signed, unsigned

EARTH_M = 6_371_008.8
_LEAF = 32  # places in a box at the bottom of the tree
_SHORT_CHORD_M = 200_000.0  # below this, three terms of the arcsine are exact in float32


def points(lat: Any, lon: Any) -> Floats:
    """Returns positions as rows of x, y and z, in metres from the Earth's centre."""
    lat, lon = np.radians(lat), np.radians(lon)
    return EARTH_M * np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def positions(xyz: Floats) -> tuple[Floats, Floats]:
    """Returns the latitudes and longitudes under points, such as means of `points`."""
    x, y, z = np.moveaxis(xyz, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def jittered(xyz: Floats, error_m: Any, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Returns positions with a normal error on each axis, added in space, where poles and date line are ordinary."""
    return positions(xyz + np.reshape(error_m, (-1, 1)) * rng.standard_normal(xyz.shape))


def distance_m(lat: Any, lon: Any, other_lat: Any, other_lon: Any) -> Floats:
    """Returns great-circle distances.

    >>> round(float(distance_m(0, 179.5, 0, -179.5)))
    111195
    """
    chord = np.linalg.norm(points(lat, lon) - points(other_lat, other_lon), axis=-1)
    return 2 * EARTH_M * np.arcsin(np.minimum(chord / (2 * EARTH_M), 1))


@kernel
def point(lat: float, lon: float) -> tuple[float, float, float]:
    """Returns one position as `points` does."""
    lat, lon = math.radians(lat), math.radians(lon)
    return EARTH_M * math.cos(lat) * math.cos(lon), EARTH_M * math.cos(lat) * math.sin(lon), EARTH_M * math.sin(lat)


@kernel
def arc_m(chord: float) -> float:
    """Returns the great-circle distance between points that are `chord` metres apart in a straight line."""
    return 2 * EARTH_M * math.asin(min(chord / (2 * EARTH_M), 1.0))


@kernel
def chord_m(arc: float) -> float:
    """Returns the straight line under an arc, which is infinite for a circle that holds the whole Earth."""
    return 2 * EARTH_M * math.sin(arc / (2 * EARTH_M)) if arc <= math.pi * EARTH_M else math.inf


@kernel(inline="always")
def squared_chord(xyz: Floats, one: int, other: int) -> float:
    """Returns the square of the straight line between two places of a SpatialIndex."""
    return (xyz[0, one] - xyz[0, other]) ** 2 + (xyz[1, one] - xyz[1, other]) ** 2 + (xyz[2, one] - xyz[2, other]) ** 2


@kernel
def eastward(degrees: Floats) -> Floats:
    """Returns a difference of longitudes, the short way round."""
    return degrees - 360 * np.rint(degrees / 360)


def curve_order(lat: Floats, lon: Floats) -> np.ndarray:
    """Returns the stable order along a Z-shaped space-filling curve, in which neighbours mostly lie together."""

    def spaced_bits(degrees: Floats) -> np.ndarray:
        bits: Any = ((degrees + 180) / 360 * (2**31 - 1)).astype(np.uint64)
        for shift in (16, 8, 4, 2, 1):
            bits = (bits | bits << shift) & (2**64 - 1) // (2**shift + 1)
        return bits

    return np.argsort(spaced_bits(lon) << 1 | spaced_bits(lat), kind="stable")


class SpatialIndex(NamedTuple):
    """Holds a binary tree of boxes over consecutive places, in space, where poles and date line are ordinary."""

    xyz: Floats  # (3, places)
    boxes: Floats  # (nodes, 6): lowest and highest corner; node n has the children 2n and 2n + 1

    @classmethod
    def over(cls, lat: Floats, lon: Floats) -> Self:
        """Returns the index, which is right for places in any order, and quick for those in `curve_order`."""
        xyz = points(lat, lon)
        starts = np.arange(0, len(xyz), _LEAF)
        width = 1 << max(len(starts) - 1, 0).bit_length()
        low, high = np.full((2 * width, 3), np.inf), np.full((2 * width, 3), -np.inf)
        for corners, extreme in ((low, np.minimum), (high, np.maximum)):
            corners[width : width + len(starts)] = extreme.reduceat(xyz, starts)
            for level in (width >> shift for shift in range(1, width.bit_length())):
                corners[level : 2 * level] = extreme.reduce(corners[2 * level : 4 * level].reshape(-1, 2, 3), axis=1)
        return cls(np.ascontiguousarray(xyz.T), np.hstack([low, high]))

    def within(self, lat: float, lon: float, radius_m: float) -> tuple[Indices, Scores]:
        """Returns the places under `radius_m` from a position, in ascending order, and their distances."""
        runs = runs_near(self, float(lat), float(lon), float(radius_m))
        places, distances = np.empty(run_length(runs), np.int32), np.empty(run_length(runs), np.float32)
        count = fill_within(self.xyz, runs, float(lat), float(lon), float(radius_m), places, distances)
        return places[:count], distances[:count]


@kernel
def runs_near(index: SpatialIndex, lat: float, lon: float, radius_m: float) -> Offsets:
    """Returns ascending (start, stop) ranges of places, which hold all inside the circle and some around it."""
    boxes, width = index.boxes, len(index.boxes) // 2
    centre, limit = point(lat, lon), chord_m(radius_m) ** 2
    runs, count = np.empty((64, 2), np.int64), 0
    node, leaves = 0 if math.isnan(lat) else 1, width
    while node:
        nearest = farthest = 0.0
        for axis in range(3):
            below, above = boxes[node, axis] - centre[axis], centre[axis] - boxes[node, axis + 3]
            nearest += max(below, above, 0.0) ** 2
            farthest += min(below, above) ** 2
        if nearest < limit and farthest >= limit and leaves > 1:
            node, leaves = 2 * node, leaves // 2
            continue
        if nearest < limit:
            start = (node * leaves - width) * _LEAF
            if count == 0 or runs[count - 1, 1] != start:
                if count == len(runs):
                    runs = np.concatenate((runs, runs))
                runs[count, 0] = start
                count += 1
            runs[count - 1, 1] = min(start + leaves * _LEAF, index.xyz.shape[1])
        while node & 1:  # climb to the next node on the right; past the root, that is 0
            node, leaves = node // 2, leaves * 2
        node += node > 0
    return runs[:count]


@kernel
def run_length(runs: Offsets) -> int:
    """Returns how many places the ranges hold in all."""
    total = 0
    for run in range(len(runs)):
        total += runs[run, 1] - runs[run, 0]
    return total


@kernel(fastmath=False)  # A distance must not depend on which loop worked it out.
def fill_within(
    xyz: Floats, runs: Offsets, lat: float, lon: float, radius_m: float, places: Indices, distances: Scores
) -> int:
    """Writes the places of `runs` that are inside the circle and their distances, and returns how many they are."""
    (x, y, z), limit = point(lat, lon), chord_m(radius_m) ** 2
    xs, ys, zs = xyz[0], xyz[1], xyz[2]
    count = unsigned(0)
    for run in range(len(runs)):
        for start in range(runs[run, 0], runs[run, 1], _LEAF):
            # Most leaves lie wholly inside, so each is first copied whole, by a loop that is vectorised.
            first, size, inside = unsigned(start), unsigned(min(_LEAF, runs[run, 1] - start)), unsigned(0)
            for i in range(size):
                squared = (xs[first + i] - x) ** 2 + (ys[first + i] - y) ** 2 + (zs[first + i] - z) ** 2
                places[count + i], distances[count + i] = first + i, squared if squared < limit else -1.0
                inside += unsigned(squared < limit)
            if 0 < inside < size:
                kept = count
                for i in range(count, count + size):
                    measured = distances[i]
                    places[kept], distances[kept] = places[i], measured
                    kept += unsigned(measured >= 0)
            count += inside
    if radius_m < _SHORT_CHORD_M:
        for i in range(count):
            bend = distances[i] * np.float32(0.25 / EARTH_M**2)
            distances[i] = np.sqrt(distances[i]) * (
                np.float32(1) + bend * (np.float32(1 / 6) + bend * np.float32(0.075))
            )
    else:
        for i in range(count):
            place = unsigned(places[i])
            distances[i] = arc_m(math.sqrt((xs[place] - x) ** 2 + (ys[place] - y) ** 2 + (zs[place] - z) ** 2))
    return signed(count)
