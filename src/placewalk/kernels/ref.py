"""Parcels: records that cross between Python and kernels as one pointer.

numba checks and converts each array of a NamedTuple at every call, which for a single query costs more than the work.
"""

from typing import Any, Generic, TypeVar

from numba import types
from numba.experimental import structref

from placewalk.kernels.compiling import kernel

Contents = TypeVar("Contents")


@structref.register
class _RefType(types.StructRef):
    pass


class Ref(structref.StructRefProxy, Generic[Contents]):
    """Kernels write `Ref(contents)` and `ref.contents`. Python calls `wrap` and `unwrap`."""

    contents: Contents

    def __init__(self, contents: Contents) -> None: ...


structref.define_proxy(Ref, _RefType, ["contents"])


@kernel
def wrap(contents: Any) -> Ref:
    """Returns a reference to a record."""
    return Ref(contents)


@kernel
def unwrap(ref: Ref) -> Any:
    """Returns the record behind a reference. Its arrays are not copied."""
    return ref.contents
