"""The positions where each user usually is, and their subgraph there (Cantürk, 2021)."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import CSR, Floats, Indices
from placewalk.clustering import cluster_checkins
from placewalk.data.dataset import Dataset
from placewalk.geo import SpatialIndex, fill_within, run_length, runs_near
from placewalk.graph.subgraph import Subgraph, SubgraphConfig, find_locals, subgraph
from placewalk.kernels.compiling import kernel, signed


class Positions(NamedTuple):
    """Lists the usual positions of all users, of whom each has at least one."""

    user: Indices
    lat: Floats
    lon: Floats


class PositionIndex(NamedTuple):
    """Holds all that `subgraph_at` reads."""

    positions: Positions
    radius_m: float
    config: SubgraphConfig
    spatial: SpatialIndex
    visits: CSR
    friends: CSR


def usual_positions(dataset: Dataset, radius_m: float, min_points: int) -> Positions:
    """Returns the centre of each cluster of a user's check-ins, or their most visited venue if they have none."""
    checkins, visits, venues = dataset.checkins, dataset.visits, dataset.venues
    clusters = cluster_checkins(checkins.offsets, checkins.lat, checkins.lon, checkins.counts, radius_m, min_points)
    scattered = np.setdiff1d(np.arange(dataset.user_count, dtype=np.int32), clusters.user)
    favourite = visits.favourites()[scattered]
    return Positions(
        np.r_[clusters.user, scattered],
        np.r_[clusters.lat, venues.lat[favourite]],
        np.r_[clusters.lon, venues.lon[favourite]],
    )


@kernel
def subgraph_at(index: PositionIndex, position: int, scratch: Indices) -> tuple[Subgraph, Indices]:
    """Returns the subgraph at one of the positions, and the vicinity that its slots refer to."""
    positions, visits, friends = index.positions, index.visits, index.friends
    user = signed(positions.user[position])
    lat, lon = positions.lat[position], positions.lon[position]
    runs = runs_near(index.spatial, lat, lon, index.radius_m)
    room, distances = np.empty(run_length(runs), np.int32), np.empty(run_length(runs), np.float32)
    vicinity = room[: fill_within(index.spatial.xyz, runs, lat, lon, index.radius_m, room, distances)]

    own = visits.targets[visits.offsets[user] : visits.offsets[user + 1]]
    own_slots, slot = np.empty(len(own), np.int64), 0
    for i, venue in enumerate(own):  # both ascend
        while slot < len(vicinity) and vicinity[slot] < venue:
            slot += 1
        own_slots[i] = slot if slot < len(vicinity) and vicinity[slot] == venue else -1
    own_friends = friends.targets[friends.offsets[user] : friends.offsets[user + 1]]
    return subgraph(find_locals(index.config, vicinity, scratch), user, own_slots, own_friends, scratch), vicinity
