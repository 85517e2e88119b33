import numpy as np
import pytest
from scipy.sparse import csr_array

from placewalk.learning.poisson import GammaPrior, ascend


def test_one_count_of_five_settles_at_three_times_three():
    start = np.float32([[2.0]])
    counts = csr_array(np.float32([[5]]))
    users, venues = ascend(counts, start * 2, start * 2, GammaPrior(20, 0.2), [0.05] * 200)
    assert [users.item(), venues.item()] == pytest.approx([3, 3], abs=1e-3)


def test_venues_follow_the_users_new_factors_and_a_step_that_raises_the_error_is_the_last():
    one, counts, prior = np.float32([[1.0]]), csr_array(np.float32([[5]])), GammaPrior(1, 1)
    users, venues = ascend(counts, one, one, prior, [0.5])
    assert [users.item(), venues.item()] == [1 + 0.5 * (4 * 1 - 1), 1 + 0.5 * (4 * 2.5 - 1)]
    assert ascend(counts, one, one, prior, [0.1, 5]) == ascend(counts, one, one, prior, [0.1, 5, 0.01])
