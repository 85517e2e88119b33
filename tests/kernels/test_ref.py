import sys
from typing import NamedTuple

import numpy as np
import pytest

from placewalk.arrays import CSR
from placewalk.kernels.compiling import fixed_types, kernel
from placewalk.kernels.ref import borrow, unwrap, wrap


class Weighted(NamedTuple):
    is_doubled: bool
    rows: CSR
    weights: np.ndarray


@kernel
def row_sum(ref, row, out):
    contents = borrow(ref)
    for target in contents.rows.targets[contents.rows.offsets[row] : contents.rows.offsets[row + 1]]:
        out[0] += contents.weights[target] * (2 if contents.is_doubled else 1)
    return out[0]


def weighted(dtype):
    return Weighted(True, CSR(np.array([0, 1, 3]), np.array([0, 1, 2], np.int32)), np.array([1, 10, 100], dtype))


def test_a_kernel_reads_nested_fields_and_sees_changes_to_the_arrays():
    contents = weighted(float)
    ref = wrap(contents)
    assert row_sum(ref, 1, np.zeros(1)) == 220
    contents.weights[2] = 5
    assert row_sum(ref, 1, np.zeros(1)) == 30


def test_a_ref_keeps_its_arrays_for_just_as_long_as_it_lives():
    contents = weighted(float)
    holders = sys.getrefcount(contents.weights)
    ref = wrap(contents)
    row_sum(ref, 0, np.zeros(1))
    with_ref = sys.getrefcount(contents.weights)
    assert np.shares_memory(unwrap(ref).weights, contents.weights)
    del ref
    without_ref = sys.getrefcount(contents.weights)
    assert (with_ref, without_ref) == (holders + 1, holders)


def test_fixed_types_chooses_again_for_another_ref_or_item_size():
    call = fixed_types(row_sum)
    for weights, out in ((float, float), (np.int64, float), (float, float), (float, np.float32)):
        assert call(wrap(weighted(weights)), 1, np.zeros(1, out)) == 220
    with pytest.raises(TypeError):
        call(wrap(weighted(float)), 1)
