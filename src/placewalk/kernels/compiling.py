"""`@kernel`: the one way that placewalk compiles a hot loop."""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba import extending
from numba.core.caching import FunctionCache, IndexDataCacheFile

log = logging.getLogger("placewalk")

_SOURCES = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (placewalk[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_COMPILED = re.compile("@kernel|@intrinsic|NamedTuple")
# Sums may be reordered, so that they vectorise. NaN and infinity keep their meanings.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
# Without `forceinline`, a kernel's copies in its callers round differently, and a process runs whichever it met first.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": _FAST_MATH,
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
}

# Casts for kernels. An unsigned index spares numba its check for a negative one. To mypy they give plain numbers.
unsigned = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)
single = cast(Callable[[Any], float], np.float32)

intrinsic: Any = extending.intrinsic  # its type hints keep the first argument, which callers do not pass


def kernel(function: Callable | None = None, *, allocates: bool = True, **options: Any) -> Any:
    """Compiles a serial function that releases the GIL, so that threads can share the work.

    numba's own `parallel=True` aborts under concurrent calls and after a fork. A kernel that neither makes nor
    returns an array may say `allocates=False`, which spares it numba's atomic counting of references.
    """
    if function is None:
        return partial(kernel, allocates=allocates, **options)
    options["_nrt"] = allocates
    compiled: Any = numba.njit(function, **_OPTIONS | options)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = _KernelCache(function)
    return compiled


class _KernelCache(FunctionCache):
    """numba watches only a kernel's own file, and would miss an edit to one that it calls. This watches them all."""

    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        stamp = _stamp(Path(function.__code__.co_filename))
        # In the name, so that an outdated index is never even opened: it may pickle types that no longer exist.
        self._cache_file = IndexDataCacheFile(self._cache_path, f"{self._impl.filename_base}.{stamp[:12]}", stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            _announce_compiling()
        return compiled


@cache
def _announce_compiling() -> None:
    log.info("Compiling for this machine. This happens once; later runs start at once.")


@cache
def _stamp(path: Path) -> str:
    """A hash of the file, and of the files with kernels or their argument types that it imports at any depth."""
    source = path.read_text(encoding="utf-8")
    modules = [
        module + suffix
        for module, names in _IMPORT.findall(source)
        for suffix in ["", *(f".{name}" for name in re.findall(r"\b[a-z_]+\b", names))]
    ]
    imported = (_SOURCES / f"{module.replace('.', '/')}.py" for module in modules)
    own = source if _COMPILED.search(source) else ""
    return hashlib.sha256("".join([own, *(_stamp(p) for p in imported if p.exists())]).encode()).hexdigest()
