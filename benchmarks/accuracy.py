"""`blend` under `replay`, beside the best model of `implicit` and the best rule, each chosen with hindsight.

    python benchmarks/accuracy.py DATA/gowalla-nyc DATA/foursquare-nyc DATA/weeplaces-nyc

`implicit` ranks the same vicinity, and falls back on popularity for a newcomer. The rules are the four baselines,
favourites filled up by `nearby`, and each of `implicit`'s models divided by distance.
The privacy rule is off, since they have none.
"""

import warnings
from pathlib import Path
from statistics import geometric_mean

import implicit
import numpy as np
from common import parser_of, print_table, tables_in
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import placewalk
from placewalk.evaluation.entries import BASELINES


class Implicit(placewalk.Method):
    """ALS, or with no factors, item neighbours."""

    factors: int = 0
    alpha: float = 1
    penalty: float = 1
    weighting: str = "BM25"

    def fit(self, dataset, context):
        counts = csr_matrix(dataset.count_matrix())
        counts.indices, counts.indptr = counts.indices.astype(np.int32), counts.indptr.astype(np.int32)
        with threadpool_limits(1, "blas"), warnings.catch_warnings(action="ignore"):
            if self.factors:
                als = implicit.als.AlternatingLeastSquares(self.factors, self.penalty, self.alpha, random_state=0)
                als.fit(counts.log1p(), show_progress=False)
                return {"users": als.user_factors, "venues": als.item_factors}
            neighbours = getattr(implicit.nearest_neighbours, f"{self.weighting}Recommender")(K=200)
            neighbours.fit(counts.astype(float), show_progress=False)
        scores = (counts @ neighbours.similarity).tocsr()
        return {"offsets": scores.indptr, "venues": scores.indices, "scores": scores.data}

    def score_query(self, state, query):
        if query.user < 0:
            return state.dataset.venues.visitor_counts[query.venues]
        if self.factors:
            return state["venues"][query.venues] @ state["users"][query.user]
        row = slice(*state["offsets"][query.user : query.user + 2])
        return np.bincount(state["venues"][row], state["scores"][row], state.dataset.venue_count)[query.venues]


PEERS = {
    f"ALS {factors}": Implicit(factors=factors, alpha=alpha, penalty=penalty)
    for factors, alpha, penalty in [(32, 5, 10), (128, 40, 100), (256, 20, 100)]
} | {weighting: Implicit(weighting=weighting) for weighting in ("BM25", "Cosine")}
BY_DISTANCE = {f"{label} ÷ distance": method for label, method in PEERS.items()}
FAVOURITES_FIRST = "favourites, then nearby"


def rows(folders):
    entries = [{"label": label, "method": method} for label, method in PEERS.items()]
    entries += [{"label": label, "method": method, "distance_decay": 1} for label, method in BY_DISTANCE.items()]
    entries.append({"label": FAVOURITES_FIRST, "method": "favourites", "fallback": True})
    ratios = []
    for folder in folders:
        found = placewalk.evaluate(
            placewalk.load(*tables_in(folder)), ["blend", *entries], forms="exact", privacy=False
        )
        for task in ("any", "new"):
            ours = found.value("blend", task, "ndcg", k=10)
            best = [
                max((found.value(label, task, "ndcg", k=10), label) for label in family)
                for family in (PEERS, [*BASELINES, FAVOURITES_FIRST, *BY_DISTANCE])
            ]
            ratios.append([ours / value for value, _ in best])
            yield [folder.name, task, f"{ours:.3f}", *(f"{value:.3f} ({label})" for value, label in best)]
    yield ["`blend` over it, geometric mean", "", "", *(f"{geometric_mean(r):.2f}×" for r in zip(*ratios, strict=True))]


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    print_table(
        "NDCG@10", ["Data", "Task", "`blend`", "Best of `implicit`", "Best rule"], rows(parser.parse_args().folders)
    )
