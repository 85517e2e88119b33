import numpy as np
import pytest
from scipy.sparse import csr_array

from placewalk.learning.poisson import GammaPrior, ascend


def test_one_count_of_five_settles_at_three_times_three():
    start = np.float32([[2.0]])
    counts = csr_array(np.float32([[5]]))
    users, venues = ascend(counts, start * 2, start * 2, GammaPrior(20, 0.2), [0.05] * 200)
    assert [users.item(), venues.item()] == pytest.approx([3, 3], abs=1e-3)
    assert ascend(counts, start, start, GammaPrior(20, 0.2), [1.0])[0] == start  # the step would raise the error
