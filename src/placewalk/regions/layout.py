"""The regions as boxes that cover the Earth, and how their borders are chosen."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from placewalk.arrays import Floats, Indices, Mask
from placewalk.geo import EARTH_M

Box = tuple[float, float, float, float]  # south, west, north, east; the last two edges lie outside it

CELL_DEGREES = 0.01  # Check-ins are counted on a grid of about a kilometre, and no border crosses a cell.
_EARTH: Box = (-90.0, -180.0, math.nextafter(90, 91), math.nextafter(180, 181))
_SMALLEST_SHARE = 0.2  # of the bound; without it, every remote village would be cut off as a region
# A border's cost is the share of the check-ins that lie in its margins, plus these.
_EXTRA_REGION_COST, _IMBALANCE_COST = 0.02, 0.005


class Layout(NamedTuple):
    """Says which region a position belongs to, and which others hold it in their margins."""

    boxes: list[Box]
    margin_m: float

    @classmethod
    def of(cls, lat: Floats, lon: Floats, checkins: np.ndarray, most_checkins: int, margin_m: float) -> Self:
        """Halves the Earth, given the check-ins in each cell, until each box has few enough or only one cell."""
        return cls(list(_divided(_EARTH, np.stack([lat, lon, checkins]), most_checkins, margin_m)), margin_m)

    def regions_at(self, lat: Floats, lon: Floats) -> Indices:
        """Returns the region of each position, or -1 for NaN."""
        regions = np.full(len(lat), -1, np.int32)
        for region, box in enumerate(self.boxes):
            regions[_holds(box, lat, lon)] = region
        return regions

    def region_at(self, lat: float, lon: float) -> int:
        """Returns the region of one position."""
        return next(region for region, box in enumerate(self.boxes) if _holds(box, lat, lon))

    def covers(self, regions: Any, lat: Any, lon: Any) -> Mask:
        """Returns whether positions lie in these regions or in their margins."""
        south, west, north, east = np.array(self.boxes)[regions].T
        from_middle = np.abs((lon - (west + east) / 2 + 180) % 360 - 180)
        lat_reach, lon_reach = _reach(self.margin_m, lat)
        return (south - lat_reach <= lat) & (lat <= north + lat_reach) & (from_middle <= (east - west) / 2 + lon_reach)


def _holds(box: Box, lat: Any, lon: Any) -> Any:
    south, west, north, east = box
    return (south <= lat) & (lat < north) & (west <= lon) & (lon < east)


def _reach(metres: float, lat: Any) -> tuple[float, Any]:
    """Returns how many degrees of latitude and of longitude a circle reaches from its centre at this latitude."""
    angle = min(metres / EARTH_M, math.pi / 2)
    sine = math.sin(angle) / np.cos(np.radians(lat))
    return math.degrees(angle), np.where(sine < 1, np.degrees(np.arcsin(np.minimum(sine, 1))), 180)


def _divided(box: Box, cells: Floats, most: int, margin_m: float) -> Iterator[Box]:
    """Yields the regions of a box. The rows of `cells` are their latitudes, longitudes and check-ins."""
    if cells[2].sum() <= most or cells.shape[1] == 1:
        yield box
        return
    reaches = _reach(margin_m, np.average(cells[0], weights=cells[2]))
    *_, border, axis = min(
        (*_best_border(cells[axis], cells[2], most, reaches[axis]), axis) for axis in (0, 1) if np.ptp(cells[axis])
    )
    for edge, side in ((axis + 2, cells[axis] < border), (axis, cells[axis] >= border)):
        half: Any = (*box[:edge], border, *box[edge + 1 :])
        yield from _divided(half, cells[:, side], most, margin_m)


def _best_border(degrees: Floats, checkins: Floats, most: int, reach: float) -> tuple[float, float]:
    """Returns the cost and the place of the best border along one axis. It lies midway between two occupied cells."""
    lines, line_of = np.unique(degrees, return_inverse=True)
    before = np.r_[0, np.bincount(line_of, checkins).cumsum()]
    borders, left, total = (lines[:-1] + lines[1:]) / 2, before[1:-1], before[-1]
    in_margins = before[lines.searchsorted(borders + reach)] - before[lines.searchsorted(borders - reach)]
    smaller = np.minimum(left, total - left)
    regions = np.ceil(left / most) + np.ceil((total - left) / most)
    cost = in_margins / total + _EXTRA_REGION_COST * regions - _IMBALANCE_COST * smaller / total
    cost = np.where(smaller >= _SMALLEST_SHARE * most, cost, 2 + _EXTRA_REGION_COST * total - smaller / total)
    return float(cost.min()), float(borders[cost.argmin()])
