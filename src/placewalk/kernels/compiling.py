"""`@kernel`: the one way that placewalk compiles a hot loop."""

import gc
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, cast

import numpy as np
from numba import extending, types
from numba.core.registry import CPUDispatcher

from placewalk.kernels.cache import KernelCache

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meanings.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
# Without `forceinline`, a kernel's copies in its callers round differently, and a process runs whichever it met first.
_OPTIONS: dict[str, Any] = {
    "nopython": True,
    "nogil": True,
    "fastmath": _FAST_MATH,
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
}

# Casts for kernels. An unsigned index spares numba its check for a negative one. To mypy they give plain numbers.
unsigned = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)
f32 = cast(Callable[[Any], float], np.float32)

intrinsic: Any = extending.intrinsic  # its type hints keep the first argument, which callers do not pass


def kernel(function: Callable | None = None, *, allocates: bool = True, **options: Any) -> Any:
    """Compiles a serial function that releases the GIL, so that threads can share the work.

    numba's own `parallel=True` aborts under concurrent calls and after a fork. A kernel that neither makes nor
    returns an array may say `allocates=False`, which spares it numba's atomic counting of references.
    """
    if function is None:
        return partial(kernel, allocates=allocates, **options)
    return _Kernel(function, _OPTIONS | options | {"_nrt": allocates})


def fixed_types(compiled: Any) -> Any:
    """Returns a quicker way for Python to call a kernel whose arrays always have the same types and layouts.

    numba inspects every argument of every call to choose the code to run, which is a tenth of a single query's time.
    This runs the code that ran last, and chooses again only when that refuses a Ref or the size of an array's items.
    """
    code: Callable

    def choose(*arguments: Any) -> Any:
        nonlocal code
        code = chosen = compiled.compile(tuple(map(compiled.typeof_pyval, arguments)))
        return chosen(*arguments)

    def call(*arguments: Any) -> Any:
        try:
            return code(*arguments)
        except TypeError:
            return choose(*arguments)

    code = choose
    return update_wrapper(call, compiled.py_func)


class _Kernel(CPUDispatcher):
    """Other kernels call a twin of this one that has no wrapper for Python, since a wrapper is slow to compile."""

    def __init__(self, function: Callable, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options)
        self._cache = KernelCache(function, "python")
        self._twin = _Twin(function, targetoptions=options | {"no_cpython_wrapper": True})
        self._twin._cache = KernelCache(function, "kernel")  # type: ignore[attr-defined]

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._twin)

    def compile(self, sig: Any) -> Any:
        # Compiling makes millions of objects, and searching them for garbage again and again slows it.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(sig)
        finally:
            if was_collecting:
                gc.enable()


class _Twin(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        # numba would compile a kernel again for each constant that it is called with.
        return super().get_call_template([*map(types.unliteral, args)], kws)
