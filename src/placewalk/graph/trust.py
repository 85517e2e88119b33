"""Trust scores (Cantürk, 2021): a user is trusted if their objectivity is typical of all users."""

from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats
from placewalk.data.dataset import Dataset
from placewalk.graph.hits import ROUNDS, TOLERANCE, hits
from placewalk.graph.local import local_graph, user_scratch


class TrustScores(NamedTuple):
    """Holds scores over the whole dataset. Popularity is by venue, and the others are by user."""

    objectivity: Floats
    consistency: Floats
    trust: Floats
    expertise: Floats
    popularity: Floats


def trust_scores(dataset: Dataset, rounds: int = ROUNDS, tolerance: float = TOLERANCE) -> TrustScores:
    """Computes every user's trust, and the scores that it rests on.

    Objectivity is the mean over all venues of |visited - popularity| / sd, with sd = sqrt(p (1 - p)). Consistency is
    its distance from the mean in standard deviations, and trust is 1 - sigmoid(consistency).
    """
    everywhere = np.arange(dataset.venue_count, dtype=np.int32)
    graph = local_graph(dataset.visitors, everywhere, user_scratch(dataset.user_count))
    expertise, popularity = np.empty(dataset.user_count), np.empty(dataset.venue_count)
    expertise[graph.users], popularity[graph.slots] = hits(graph, rounds, tolerance)

    share = dataset.venues.visitor_counts / dataset.user_count
    varies = share < 1
    weight = np.divide(1, np.sqrt(share * (1 - share)), out=np.zeros(len(share)), where=varies)
    # Visiting a venue turns its term from popularity / sd into (1 - popularity) / sd.
    gain = np.add.reduceat(((1 - 2 * popularity) * weight)[dataset.visits.venues], dataset.visits.offsets[:-1])
    objectivity = ((popularity * weight).sum() + gain) / max(varies.sum(), 1)
    mean, deviation = objectivity.mean(), objectivity.std()
    consistency = np.abs(objectivity - mean) / deviation if deviation > 1e-9 * mean else np.zeros(len(objectivity))
    odds = np.exp(-consistency)
    return TrustScores(objectivity, consistency, odds / (1 + odds), expertise, popularity)
