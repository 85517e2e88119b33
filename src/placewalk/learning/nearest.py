"""Each venue's nearest others."""

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.data.venues import Venues
from placewalk.parallel.context import Context


def nearest_others(venues: Venues, most: int, context: Context) -> tuple[Indices, Scores]:
    """Returns each venue's `most` nearest others, nearest first, and the straight lines to them in metres."""
    from scipy.spatial import KDTree

    tree, count = KDTree(venues.spatial.xyz.T), min(most, len(venues) - 1)

    def find(start: int, stop: int) -> tuple[Indices, Scores]:
        metres, nearest = tree.query(tree.data[start:stop], range(1, count + 2))
        others, shape = nearest != np.arange(start, stop)[:, None], (stop - start, count)
        others[:, -1] &= ~others.all(axis=1)  # where many share a spot, a venue may not find itself
        return nearest[others].reshape(shape).astype(np.int32), metres[others].reshape(shape).astype(np.float32)

    parts = context.in_parts("Finding neighbours", find, len(venues), 2048)
    nearest, metres = map(np.concatenate, zip(*parts, strict=True))
    return nearest, metres
