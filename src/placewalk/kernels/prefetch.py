"""Asking for memory before it is needed. In a large world a query's rows are never cached, and waits then overlap."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from placewalk.kernels.compiling import intrinsic

_INT32 = ir.IntType(32)


def emit_prefetch(builder: Any, address: Any) -> None:
    """Emits the instruction that starts to bring an address into the cache."""
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    to_read, keep_close, as_data = _INT32(0), _INT32(2), _INT32(1)
    builder.call(fetch, [builder.bitcast(address, cgutils.voidptr_t), to_read, keep_close, as_data])


@intrinsic
def prefetch_item(typing: Any, array: Any, item: Any) -> Any:
    """Starts to bring `array.flat[item]` into the cache. An item past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        emit_prefetch(builder, builder.gep(data, [arguments[1]]))

    return types.void(array, types.intp), generate
