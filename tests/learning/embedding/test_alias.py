import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from placewalk.kernels.randomness import stream
from placewalk.learning.embedding.alias import AliasTables, draw

weights = st.lists(st.sampled_from([0, 0, 1, 1, 3, 0.1, 1e-6, 1e6]), min_size=1, max_size=30).filter(any)


@given(st.lists(weights, min_size=1, max_size=4))
def test_the_cells_hold_each_outcomes_exact_chance(rows):
    tables = AliasTables.of(rows)
    for row, cells in zip(rows, np.split(tables.cells, tables.offsets[1:-1]), strict=True):
        own = cells[:, 0] / (2**32 - 1)
        chances = (own + np.bincount(cells[:, 1], 1 - own, len(row))) / len(row)
        np.testing.assert_allclose(chances, np.divide(row, sum(row)), atol=1e-8)
        assert not chances[np.equal(row, 0)].any()


def test_draws_follow_the_weights_of_their_own_table():
    tables, rng = AliasTables.of([[5.0], [3, 0, 1], [0, 0]]), stream(0, 0)
    for table, expected in enumerate([[1], [0.75, 0, 0.25], [0.5, 0.5]]):
        drawn = [draw(tables, table, rng) for _ in range(5000)]
        np.testing.assert_allclose(np.bincount(drawn) / len(drawn), expected, atol=0.02)
