"""Parcels: records that cross between Python and kernels as one pointer.

numba checks and converts each array of a NamedTuple at every call, which for a single query costs more than the work.
"""

from typing import Any, Generic, TypeVar

from numba import types
from numba.experimental import structref

from placewalk.kernels.compiling import kernel

Contents = TypeVar("Contents")


@structref.register
class _ParcelType(types.StructRef):
    pass


class Parcel(structref.StructRefProxy, Generic[Contents]):
    """Kernels write `Parcel(contents)` and `parcel.contents`. Python calls `wrap` and `unwrap`."""

    contents: Contents

    def __init__(self, contents: Contents) -> None: ...


structref.define_proxy(Parcel, _ParcelType, ["contents"])


@kernel
def wrap(contents: Any) -> Parcel:
    return Parcel(contents)


@kernel
def unwrap(parcel: Parcel) -> Any:
    return parcel.contents
