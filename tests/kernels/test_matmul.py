import numpy as np
import pytest

from placewalk.kernels.matmul import add_product


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("inner", [7, 64, 96, 150])
def test_equals_numpy(transposed, inner):
    rng = np.random.default_rng(0)
    out, left, right = (rng.random(shape, np.float32) for shape in ((12, 64), (12, inner), (inner, 64)))
    left[rng.random(left.shape) < 0.7] = 0
    expected = out + left @ right
    add_product(out, np.asfortranarray(left) if transposed else left, right)
    assert out == pytest.approx(expected, rel=1e-5)
