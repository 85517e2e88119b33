import numpy as np
import pytest


@pytest.mark.slow
def test_codes_move_toward_their_targets():
    pytest.importorskip("optax")
    from placewalk.learning.neural.autoencoder import Autoencoder, Objective

    content = np.random.default_rng(0).random((100, 2), np.float32)
    network = Autoencoder(content, [16, 2], Objective(0.0, 0.0, 1.0, 0.0, 0.02), batch=32, seed=0)
    assert np.abs(network.codes() - content).mean() > 0.2
    for _ in range(100):
        network.train(content, 10.0)
    assert np.abs(network.codes() - content).mean() < 0.05
