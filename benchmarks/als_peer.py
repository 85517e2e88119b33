"""What someone would use instead: ALS from Ben Frederickson's `implicit`, with SciPy's KD-tree for the vicinity."""

import numpy as np
import polars as pl
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

import placewalk
from placewalk.geo import points

RADIUS_M, K = 2000, 10


class AlsPeer:
    """It lists the ids of the best unvisited venues, with no details, reasons, privacy rule or fallback."""

    def __init__(self, data: placewalk.Dataset) -> None:
        self.counts = csr_matrix(data.count_matrix(), dtype=np.float32).log1p()
        with threadpool_limits(1, "blas"):
            self.als = AlternatingLeastSquares(factors=64, regularization=30, alpha=10, random_state=0)
            self.als.fit(self.counts, show_progress=False)
        self.tree = KDTree(points(data.venues.lat, data.venues.lon))
        self.users = {user: number for number, user in enumerate(data.user_ids.series)}
        self.venue_ids = data.venues.ids.series.to_numpy()

    def recommend(self, user: str, near: tuple[float, float]) -> np.ndarray:
        return self._best(user, self.tree.query_ball_point(points(*near).ravel(), RADIUS_M))

    def recommend_many(self, queries: pl.DataFrame) -> list[np.ndarray]:
        lists = []
        for part in queries.iter_slices(1000):
            centres = points(part["lat"].to_numpy(), part["lon"].to_numpy())
            vicinities = self.tree.query_ball_point(centres, RADIUS_M, workers=-1, return_sorted=False)
            lists += map(self._best, part["user"], vicinities)
        return lists

    def _best(self, user: str, vicinity: list[int]) -> np.ndarray:
        row, venues = self.users[user], np.array(vicinity, np.int32)
        venues = venues[~np.isin(venues, self.counts.indices[slice(*self.counts.indptr[row : row + 2])])]
        scores = self.als.item_factors[venues] @ self.als.user_factors[row]
        best = np.argpartition(-scores, K)[:K] if len(scores) > K else np.arange(len(scores))
        return self.venue_ids[venues[best[np.argsort(-scores[best])]]]
