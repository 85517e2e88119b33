"""Passing a NamedTuple of arrays as one pointer, from Python to kernels and from one kernel to another.

numba otherwise converts, copies and counts references to each of its arrays at every call. For a single query that
costs more than the work, and it makes kernels slow to compile.
"""

from typing import TYPE_CHECKING, Any, Generic, TypeVar

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.experimental import structref
from numba.extending import lower_getattr_generic, models, register_model

from placewalk.kernels.compiling import intrinsic, kernel

Contents = TypeVar("Contents")

_INDEX = ir.IntType(32)


@structref.register
class _RefType(types.StructRef):
    pass


class Ref(structref.StructRefProxy, Generic[Contents]):
    """Owns a tuple. Kernels make one with `Ref(contents)`, and Python with `wrap`."""

    __slots__ = ()
    contents: Contents
    _numba_type_ = structref.StructRefProxy._type  # numba reads this at every call, and a property is slower.

    def __init__(self, contents: Contents) -> None: ...


structref.define_proxy(Ref, _RefType, ["contents"])


@kernel
def wrap(contents: Any) -> Ref:
    """Returns a reference to a tuple."""
    return Ref(contents)


@kernel
def unwrap(ref: Ref) -> Any:
    """Returns the tuple behind a reference. Its arrays are not copied."""
    return ref.contents


class _Borrowed(types.Type):
    """The type of a pointer to a NamedTuple that something else keeps alive."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents
        super().__init__(f"Borrowed({contents})")


@register_model(_Borrowed)
class _BorrowedModel(models.PrimitiveModel):
    def __init__(self, manager: Any, borrowed: _Borrowed) -> None:
        super().__init__(manager, borrowed, manager.lookup(borrowed.contents).get_value_type().as_pointer())


if TYPE_CHECKING:

    def borrow(ref: Ref[Contents]) -> Contents: ...

else:

    @intrinsic
    def borrow(typing: Any, ref: Any) -> Any:
        """Returns a pointer through which a kernel reads the fields of a Ref that Python passed to it.

        Arrays that are read this way have no owner, so they must not outlive the call. To return one, or to put it
        in another Ref, take it from `ref.contents`.
        """
        borrowed = _Borrowed(ref.field_dict["contents"])

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            owner = context.make_helper(builder, ref, arguments[0]).meminfo
            return builder.bitcast(context.nrt.meminfo_data(builder, owner), context.get_value_type(borrowed))

        return borrowed(ref), generate


def _field_type(borrowed: _Borrowed, name: str) -> Any:
    field = borrowed.contents[borrowed.contents.fields.index(name)]
    return _Borrowed(field) if isinstance(field, types.BaseNamedTuple) else field


@infer_getattr
class _BorrowedFields(AttributeTemplate):
    key = _Borrowed

    def generic_resolve(self, borrowed: _Borrowed, name: str) -> Any:
        return _field_type(borrowed, name) if name in borrowed.contents.fields else None


@lower_getattr_generic(_Borrowed)
def _read_field(context: Any, builder: Any, borrowed: _Borrowed, pointer: Any, name: str) -> Any:
    field = _field_type(borrowed, name)
    address = builder.gep(pointer, [_INDEX(0), _INDEX(borrowed.contents.fields.index(name))], inbounds=True)
    if isinstance(field, _Borrowed):
        return address
    if not isinstance(field, types.Array):
        return _load_constant(builder, address)
    array, stored = (
        context.make_array(field)(context, builder),
        context.make_array(field)(context, builder, ref=address),
    )
    for part in ("nitems", "itemsize", "data", "shape", "strides"):  # The owner stays null, so nothing is counted.
        setattr(array, part, _load_constant(builder, stored._get_ptr_by_name(part)))
    return array._getvalue()


def _load_constant(builder: Any, address: Any) -> Any:
    """Tells LLVM that the value never changes, so that it can be read once before a loop."""
    value = builder.load(address)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value
