"""Arithmetic on rows of float32, sixteen numbers at a time.

On rows as short as an embedding's, a loop that the compiler vectorises spends much of its time on overlap checks and
leftovers. These rows are padded so that there are none, and LLVM fits the vectors to whatever processor it finds.
The intrinsics can be called only from a @kernel.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from placewalk.arrays import Scores
from placewalk.kernels.compiling import intrinsic
from placewalk.kernels.prefetch import emit_prefetch

LANES = 16  # one cache line
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)
_INT32 = ir.IntType(32)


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


def _load(builder: Any, start: Any, index: Any) -> Any:
    return builder.load(builder.gep(start, [index]), align=4)


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT32, LANES), order))


def _multiply_add(builder: Any, one: Any, other: Any, addend: Any) -> Any:
    return builder.fadd(builder.fmul(one, other, flags=["contract"]), addend, flags=["contract"])


@intrinsic
def dot(typing: Any, table: Any, row: Any, other_table: Any, other_row: Any) -> Any:
    """table[row] · other_table[other_row]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (one, count), (other, _) = (_row(context, builder, signature, arguments, at) for at in (0, 2))
        sums = cgutils.alloca_once_value(builder, _ZEROS)
        with cgutils.for_range(builder, count) as loop:
            x, y = (_load(builder, start, loop.index) for start in (one, other))
            builder.store(_multiply_add(builder, x, y, builder.load(sums)), sums)
        total = builder.load(sums)
        for half in (8, 4, 2, 1):
            total = builder.fadd(total, _shuffled(builder, total, [lane ^ half for lane in range(LANES)]))
        return builder.extract_element(total, _INT32(0))

    return types.float32(table, row, other_table, other_row), generate


@intrinsic
def exchange(typing: Any, sources: Any, source: Any, targets: Any, rows: Any, scales: Any, count: Any) -> Any:
    """For each i under `count`, sources[source] and targets[rows[i]] each gain scales[i] times the other.

    The source gains last. It goes sixteen columns at a time, so that the source and its gain stay in registers.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, width = _row(context, builder, signature, arguments, 0)
        arrays = (context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (2, 3, 4))
        table, rows, scales = (array.data for array in arrays)
        table, gain = builder.bitcast(table, _VECTOR.as_pointer()), cgutils.alloca_once(builder, _VECTOR)
        with cgutils.for_range(builder, width) as column:
            x = _load(builder, start, column.index)
            builder.store(_ZEROS, gain)
            with cgutils.for_range(builder, arguments[5]) as i:
                row = builder.zext(_load(builder, rows, i.index), width.type)
                place = builder.add(builder.mul(row, width), column.index)
                scale = builder.insert_element(_ZEROS, _load(builder, scales, i.index), _INT32(0))
                scale, y = _shuffled(builder, scale, [0] * LANES), _load(builder, table, place)
                builder.store(_multiply_add(builder, scale, y, builder.load(gain)), gain)
                builder.store(_multiply_add(builder, scale, x, y), builder.gep(table, [place]), align=4)
            moved = builder.fadd(_load(builder, start, column.index), builder.load(gain))
            builder.store(moved, builder.gep(start, [column.index]), align=4)

    return types.void(sources, source, targets, rows, scales, types.intp), generate


@intrinsic
def prefetch(typing: Any, table: Any, row: Any) -> Any:
    """Starts to bring table[row] into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, count = _row(context, builder, signature, arguments, 0)
        with cgutils.for_range(builder, count) as loop:
            emit_prefetch(builder, builder.gep(start, [loop.index]))

    return types.void(table, row), generate
