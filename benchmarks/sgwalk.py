"""SgWalk's whole fit against a plain pipeline: scikit-learn's DBSCAN, SciPy subgraphs and gensim on one thread.

    python benchmarks/sgwalk.py DATA/gowalla-nyc [--every 5]

To be quick, the plain pipeline walks for every fifth user only, and that time is multiplied by five. gensim then
trains on all of placewalk's walks.
"""

import math
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import parser_of
from skipgram import by_gensim, load_city, timed
from sklearn.cluster import DBSCAN
from sklearn.neighbors import BallTree

import placewalk
from placewalk.geo import EARTH_M
from placewalk.methods.theses.sgwalk import SgWalk
from placewalk.parallel.context import Context
from placewalk.parallel.threads import core_count


class PlainWalker:
    def __init__(self, data: placewalk.Dataset, method: SgWalk) -> None:
        self.data, self.method, self.trust = data, method, method.trust_scores(data).trust
        self.visitors, self.places = (
            data.visited_matrix().T.tocsr(),
            np.radians(np.c_[data.venues.lat, data.venues.lon]),
        )
        self.tree = BallTree(self.places, metric="haversine")

    def walks(self, users: range) -> list[list[int]]:
        return [walk for user in users for centre in self._centres(user) for walk in self._walks_at(user, centre)]

    def _centres(self, user: int) -> list[np.ndarray]:
        checkins, method = self.data.checkins, self.method
        rows = slice(*checkins.offsets[user : user + 2])
        spots = np.radians(np.c_[checkins.lat[rows], checkins.lon[rows]])
        clustering = DBSCAN(method.cluster_radius_m / EARTH_M, min_samples=method.cluster_points, metric="haversine")
        labels = clustering.fit_predict(spots)
        centres = [spots[labels == label].mean(axis=0) for label in range(labels.max() + 1)]
        return centres or [self.places[np.bincount(checkins.venue[rows]).argmax()]]

    def _walks_at(self, user: int, centre: np.ndarray) -> Iterator[list[int]]:
        method, (vicinity,) = self.method, self.tree.query_radius([centre], self.method.vicinity_m / EARTH_M)
        if not len(vicinity):
            return
        local = self.visitors[vicinity]
        people = np.unique(local.indices)
        visits = local[:, people].T.tocsr()
        expertise, visitors = np.ones(len(people)), visits.T
        for _ in range(method.hits_rounds):
            popularity, before = visitors @ expertise, expertise
            expertise = visits @ popularity
            expertise /= np.linalg.norm(expertise)
            if abs(expertise - before).max() < method.hits_tolerance:
                break
        close = np.isin(people, [user, *self.data.friends.row(user)])
        guide = _top(expertise, method.expert_share) | _top(self.trust[people], method.trusted_share)
        edges, popular = visits.tocoo(), _top(popularity, method.popular_share)
        edges.data = edges.data * (close[edges.row] | (guide[edges.row] & popular[edges.col]))
        edges.eliminate_zeros()
        by_person, by_venue, linked = edges.tocsr(), edges.tocsc(), np.unique(edges.row)
        own, others = linked[people[linked] == user], linked[people[linked] != user]
        for _ in range(method.walks):
            by_other = not len(own) or (len(others) and random.random() < method.social)
            person, walk = _any(others if by_other else own), [user] if by_other else []
            while len(walk) < method.walk_length:
                venue = _any(by_person.indices[by_person.indptr[person] : by_person.indptr[person + 1]])
                walk += [people[person], self.data.user_count + vicinity[venue]]
                person = _any(by_venue.indices[by_venue.indptr[venue] : by_venue.indptr[venue + 1]])
            yield walk[: method.walk_length]


def _any(choices: np.ndarray) -> int:
    return choices[random.randrange(len(choices))]


def _top(scores: np.ndarray, share: float) -> np.ndarray:
    chosen = np.zeros(len(scores), bool)
    chosen[np.argsort(-scores)[: math.ceil(share * len(scores))]] = True
    return chosen


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=5)
    options = parser.parse_args()

    data, method = load_city(options.folder), SgWalk()
    placewalk.fit(data, method, walks=1, passes=1)  # compiles
    walking = options.every * timed(PlainWalker(data, method).walks, range(0, data.user_count, options.every))[1]
    _, training = by_gensim(method, method.walk(data, Context()), data.user_count + data.venue_count, 0, workers=1)
    print(f"plain pipeline: {walking:.1f} s to walk, {training:.1f} s to train")
    for threads in sorted({1, core_count()}):
        _, seconds = timed(placewalk.fit, data, method, threads=threads)
        print(f"placewalk, {threads} thread(s): {seconds:.1f} s, {(walking + training) / seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
