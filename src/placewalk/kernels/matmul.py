"""Products of small float32 matrices inside kernels.

BLAS would start threads of its own, and round differently from one call to the next. Plain loops do not keep their
sums in registers, and run several times slower. So this gives numba one vector type, which LLVM maps to any processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model

from placewalk.arrays import Scores
from placewalk.kernels.compiling import intrinsic, kernel, unsigned

# A tile's sums must fit in the processor's registers. Its width changes no result, only the order of the work.
ROWS, LANES = 4, 32 if "+avx512f" in get_host_cpu_features() else 16
_BITS = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    cell = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, arguments[1:3])
    return builder.bitcast(cell, _VECTOR.as_pointer())


@intrinsic
def _load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    return _Lanes()(matrix, types.intp, types.intp), lambda c, builder, s, a: builder.load(
        _address(c, builder, s, a), align=4
    )


@intrinsic
def _store(typing: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.none(matrix, types.intp, types.intp, lanes), generate


@intrinsic
def _add_scaled(typing: Any, total: Any, scale: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[1], ir.IntType(32)(0))
        scales = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        return builder.fadd(arguments[0], builder.fmul(scales, arguments[2], flags=["contract"]), flags=["contract"])

    return total(total, types.float32, lanes), generate


@intrinsic
def _nonzero_bits(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_nonzero = builder.fcmp_unordered("!=", arguments[0], _VECTOR(None))
        return builder.zext(builder.bitcast(is_nonzero, ir.IntType(LANES)), ir.IntType(_BITS))

    return types.uint64(lanes), generate


@intrinsic
def _lowest_bit(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.cttz(arguments[0], cgutils.true_bit)


@kernel
def padded(rows: int) -> int:
    """Rounded up to whole tiles."""
    return -(-rows // ROWS) * ROWS


@kernel(allocates=False, forceinline=False)
def add_product(out: Scores, left: Scores, right: Scores) -> None:
    """Does `out += left @ right`, skipping the columns of `left` that are zero throughout a tile, as a third are.

    The shape of `out` is a multiple of (ROWS, LANES). Only `left` may be a transposed view.
    """
    for row in range(0, out.shape[0], ROWS):
        for first in range(0, len(right), _BITS):
            used = _used_columns(left, row, first)
            for column in range(0, out.shape[1], LANES):
                a, b = _load(out, row, column), _load(out, row + 1, column)
                c, d = _load(out, row + 2, column), _load(out, row + 3, column)
                remaining = used
                while remaining:
                    inner = unsigned(first) + _lowest_bit(remaining)
                    remaining &= remaining - unsigned(1)
                    lanes = _load(right, inner, column)
                    a, b = _add_scaled(a, left[row, inner], lanes), _add_scaled(b, left[row + 1, inner], lanes)
                    c, d = _add_scaled(c, left[row + 2, inner], lanes), _add_scaled(d, left[row + 3, inner], lanes)
                _store(out, row, column, a)
                _store(out, row + 1, column, b)
                _store(out, row + 2, column, c)
                _store(out, row + 3, column, d)


@kernel(allocates=False)
def _used_columns(left: Scores, row: int, first: int) -> int:
    """Returns a bit for each column from `first`, which is 0 if a tile's rows are known to hold only zeros there."""
    count, used = min(left.shape[1] - first, _BITS), unsigned(0)
    if left.strides[1] != left.itemsize or count % LANES:
        return ~used >> unsigned(_BITS - count)
    for start in range(0, count, LANES):
        for each in range(row, row + ROWS):
            used |= _nonzero_bits(_load(left, each, first + start)) << unsigned(start)
    return used
