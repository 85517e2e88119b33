import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from placewalk.kernels.top_k import top_k


@given(st.integers(0, 900), st.integers(0, 40), st.sampled_from([2, 10, 10_000]))
def test_equals_a_stable_sort(size, count, distinct):
    values = np.random.default_rng(size).integers(-1, distinct, size).astype(np.float32)
    best = np.argsort(-values, kind="stable")[:count]
    assert top_k(values, count, np.empty(2 * size + 1, np.int32)).tolist() == sorted(best[values[best] > 0])
