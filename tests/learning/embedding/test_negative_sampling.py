import numpy as np
import pytest
from scipy.special import expit

from placewalk.learning.embedding.negative_sampling import StepTargets, random_table, set_target, sigmoid, step


@pytest.mark.parametrize("dimensions", [1, 16, 17, 200])
def test_a_step_follows_the_gradient(dimensions):
    sources, targets = (random_table(6, dimensions, seed) * np.float32(4 * dimensions**0.75) for seed in (0, 1))
    rows, labels, rates = [4, 0, 2], np.array([1, 0, 0]), np.array([0.1, 0.3, 0.2])
    slopes = rates * (labels - expit(targets[rows] @ sources[3]))
    expected_sources, expected_targets = sources.copy(), targets.copy()
    expected_sources[3] += slopes @ targets[rows]
    expected_targets[rows] += np.outer(slopes, sources[3])

    examples = StepTargets.empty(5)
    for place, example in enumerate(zip(rows, labels, rates, strict=True)):
        set_target(examples, place, *example)
    step(sources, 3, targets, examples, 3)
    np.testing.assert_allclose(sources, expected_sources, atol=2e-3)
    np.testing.assert_allclose(targets, expected_targets, atol=2e-3)
    assert not sources[:, dimensions:].any()


def test_the_sigmoid_is_close_everywhere():
    logits = np.r_[np.linspace(-15, 15, 1001), -np.inf, np.inf, 1e30].astype(np.float32)
    np.testing.assert_allclose([sigmoid(logit) for logit in logits], expit(logits), atol=2.1e-3)
    assert 0 <= sigmoid(np.float32("nan")) <= 1
