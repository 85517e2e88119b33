"""Arithmetic on rows of float32, sixteen numbers at a time.

On rows as short as an embedding's, a loop that the compiler vectorises spends much of its time on overlap checks and
leftovers. These rows are padded so that there are none, and LLVM fits the vectors to whatever processor it finds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from placewalk.arrays import Scores
from placewalk.kernel import kernel

LANES = 16  # one cache line
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # its type hints keep the first argument, which callers do not pass


def padded_table(row_count: int, dimensions: int) -> Scores:
    """Zeros, in rows that are whole cache lines. The functions below take only such tables."""
    width = -(-dimensions // LANES) * LANES
    room = np.zeros(row_count * width + LANES, np.float32)
    first = -room.ctypes.data // room.itemsize % LANES
    return room[first : first + row_count * width].reshape(row_count, width)


def _row(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> tuple[Any, Any]:
    """For the arguments (table, row) from `position` on: a pointer to the row's vectors, and their number."""
    table = context.make_array(signature.args[position])(context, builder, arguments[position])
    row = context.cast(builder, arguments[position + 1], signature.args[position + 1], types.intp)
    width = builder.extract_value(table.shape, 1)
    start = builder.gep(table.data, [builder.mul(row, width)])
    return builder.bitcast(start, _VECTOR.as_pointer()), builder.udiv(width, width.type(LANES))


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, LANES), order))


def _multiply_add(builder: Any, one: Any, other: Any, addend: Any) -> Any:
    return builder.fadd(builder.fmul(one, other, flags=["contract"]), addend, flags=["contract"])


@intrinsic
def dot(typing: Any, table: Any, row: Any, other_table: Any, other_row: Any) -> Any:
    """table[row] · other_table[other_row]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (one, count), (other, _) = (_row(context, builder, signature, arguments, at) for at in (0, 2))
        sums = cgutils.alloca_once_value(builder, ir.Constant(_VECTOR, None))
        with cgutils.for_range(builder, count) as loop:
            x, y = (builder.load(builder.gep(start, [loop.index]), align=4) for start in (one, other))
            builder.store(_multiply_add(builder, x, y, builder.load(sums)), sums)
        total = builder.load(sums)
        for half in (8, 4, 2, 1):
            total = builder.fadd(total, _shuffled(builder, total, [lane ^ half for lane in range(LANES)]))
        return builder.extract_element(total, _INT32(0))

    return types.float32(table, row, other_table, other_row), generate


@intrinsic
def add_scaled(typing: Any, table: Any, row: Any, other_table: Any, other_row: Any, scale: Any) -> Any:
    """table[row] += scale × other_table[other_row]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (one, count), (other, _) = (_row(context, builder, signature, arguments, at) for at in (0, 2))
        first_lane = builder.insert_element(ir.Constant(_VECTOR, None), arguments[4], _INT32(0))
        scales = _shuffled(builder, first_lane, [0] * LANES)
        with cgutils.for_range(builder, count) as loop:
            x, y = (builder.gep(start, [loop.index]) for start in (one, other))
            builder.store(_multiply_add(builder, scales, builder.load(y, align=4), builder.load(x, align=4)), x, 4)

    return types.void(table, row, other_table, other_row, types.float32), generate


@intrinsic
def prefetch(typing: Any, table: Any, row: Any) -> Any:
    """Starts to bring table[row] into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, count = _row(context, builder, signature, arguments, 0)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, keep_close, as_data = _INT32(0), _INT32(2), _INT32(1)
        with cgutils.for_range(builder, count) as loop:
            line = builder.bitcast(builder.gep(start, [loop.index]), cgutils.voidptr_t)
            builder.call(fetch, [line, to_read, keep_close, as_data])

    return types.void(table, row), generate


@kernel(inline="always")
def clear(table: Scores, row: int) -> None:
    for column in range(table.shape[1]):
        table[row, column] = 0
