import numpy as np
import pytest

from placewalk.arrays import CSR
from placewalk.graph.hits import hits
from placewalk.graph.local import local_graph, user_scratch


@pytest.mark.parametrize("crossing", [0.01, 0.05, 0.2])
def test_a_large_graph_reaches_the_leading_singular_vectors(crossing):
    """It has two neighbourhoods, and the fewer visits cross between them, the slower plain rounds converge."""
    rng = np.random.default_rng(0)
    is_same_side = (np.arange(300) < 180)[:, None] == (np.arange(100) < 60)
    visited = rng.random((300, 100)) < np.where(is_same_side, 0.3, 0.3 * crossing)
    users, venues = (each.astype(np.int32) for each in np.nonzero(visited))
    graph = local_graph(CSR.between(venues, users, 100), np.arange(100, dtype=np.int32), user_scratch(300))
    assert len(graph.people) > 3000

    expertise, popularity = hits(graph, 40, 1e-7)
    left, _, right = np.linalg.svd(visited.astype(float))
    assert expertise == pytest.approx(abs(left[graph.users, 0]), abs=1e-6)
    assert popularity == pytest.approx(abs(right[0, graph.slots]), abs=1e-6)
