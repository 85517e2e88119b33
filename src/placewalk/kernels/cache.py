"""The disk cache of compiled kernels. All use of numba's private caching interface is here.

numba's own cache misses an edit to a kernel that is called from another file, ignores a folder that it cannot write,
and can mix up two signatures that processes save at once. This one names each file after everything that its code
depends on, so a file never changes, and any number of processes and installations can share a folder.
"""

import hashlib
import logging
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numba
from numba.core import bytecode, compiler, serialize
from numba.core.caching import NullCache
from platformdirs import user_cache_path

import placewalk

log = logging.getLogger("placewalk")

_SOURCES = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (placewalk[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_COMPILED = re.compile("@kernel|@intrinsic|@register_jitable|NamedTuple")

# numba tells the symbols of compiled functions apart by a counter. If every process began it at 1, code that two
# processes had cached could use one symbol for two functions, and crash when linked together.
bytecode.FunctionIdentity._unique_ids = count(secrets.randbits(48))


class KernelCache(NullCache):
    """Loads and saves the compiled versions of one kernel, for one kind of caller."""

    def __init__(self, function: Callable, caller: str) -> None:
        self._function, self._caller = function, caller

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        name = self._file_name(sig, target_context.codegen())
        for folder in _folders():
            try:
                saved_sig, payload = pickle.loads((folder / name).read_bytes())
            except (OSError, EOFError, ImportError, AttributeError, pickle.UnpicklingError):
                continue
            if saved_sig == sig:  # Two record types can print alike, and so share a file name.
                return compiler.CompileResult._rebuild(target_context, *payload)
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # Such code holds addresses that are valid only in this process.
            return
        name, content = self._file_name(sig, cres.codegen), serialize.dumps((sig, cres._reduce()))
        if not any(_try_to_write(folder / name, content) for folder in _folders()):
            _warn_of_no_cache()

    def _file_name(self, sig: Any, codegen: Any) -> str:
        code, qualified = self._function.__code__, f"{self._function.__module__}.{self._function.__name__}"
        versions = (placewalk.__version__, numba.__version__, sys.implementation.cache_tag)
        inputs = (versions, codegen.magic_tuple(), code.co_firstlineno, self._caller, str(sig))
        digest = hashlib.sha256(f"{inputs}{_source_hash(Path(code.co_filename))}".encode())
        return f"{qualified}.{digest.hexdigest()[:24]}.nbc"


@cache
def _folders() -> list[Path]:
    """Returns the folders to read, of which the first writable one is written."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "placewalk"), _SOURCES / "placewalk" / "__pycache__"]
    return [_SOURCES / "placewalk" / "__pycache__", user_cache_path("placewalk") / "kernels"]


def _try_to_write(path: Path, content: bytes) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(content)
        Path(draft.name).chmod(0o644)  # A service may run as another user than the one that compiled.
        Path(draft.name).replace(path)
    except OSError:
        return False
    return True


@cache
def _announce_compiling() -> None:
    log.info("Compiling for this machine. This happens once; later runs start at once.")


@cache
def _warn_of_no_cache() -> None:
    log.warning("Compiled code cannot be saved, so every run compiles again. Set NUMBA_CACHE_DIR to a writable folder.")


@cache
def _source_hash(path: Path) -> str:
    """Hashes the file, and the files with kernels or their argument types that it imports at any depth."""
    source = path.read_text(encoding="utf-8")
    modules = [
        module + suffix
        for module, names in _IMPORT.findall(source)
        for suffix in ["", *(f".{name}" for name in re.findall(r"\b[a-z_]+\b", names))]
    ]
    imported = (_SOURCES / f"{module.replace('.', '/')}.py" for module in modules)
    own = source if _COMPILED.search(source) else ""
    return hashlib.sha256("".join([own, *(_source_hash(p) for p in imported if p.exists())]).encode()).hexdigest()
