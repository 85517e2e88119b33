"""Passing a NamedTuple of arrays as one pointer, from Python to kernels and from one kernel to another.

numba otherwise converts, copies and counts references to each of its arrays at every call. For a single query that
costs more than the work, and it makes kernels slow to compile.
"""

from operator import itemgetter
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import xxhash
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.experimental import structref
from numba.extending import NativeValue, box, lower_getattr_generic, models, register_model, typeof_impl, unbox

from placewalk.kernels.compiling import intrinsic, kernel

Contents = TypeVar("Contents")

_INDEX = ir.IntType(32)
_OWNER = types.MemInfoPointer(types.voidptr)


@structref.register
class _RefType(types.StructRef):
    pass


class Ref(tuple, Generic[Contents]):
    """Owns a NamedTuple. Kernels make one with `Ref(contents)`, and Python with `wrap`.

    To Python it is the memory's owner, the type's tag and the type. Compiled code reads a tuple faster than attributes.
    """

    __slots__ = ()
    contents: Contents
    _numba_type_ = property(itemgetter(2))

    if TYPE_CHECKING:

        def __new__(cls, contents: Contents) -> "Ref[Contents]": ...


structref.define_constructor(Ref, _RefType, ["contents"])
typeof_impl.register(Ref)(lambda ref, _: ref._numba_type_)


def _tag_of(ref_type: _RefType) -> int:
    """Returns a number that stands for the type in every process."""
    return xxhash.xxh64_intdigest(str(ref_type).encode()) >> 1


@box(_RefType)
def _to_python(ref_type: _RefType, value: Any, c: Any) -> Any:
    owner = c.box(_OWNER, c.context.make_helper(c.builder, ref_type, value).meminfo)
    constants = (c.env_manager.read_const(c.env_manager.add_const(each)) for each in (Ref, _tag_of(ref_type), ref_type))
    make, *rest = constants
    items = c.pyapi.tuple_pack([owner, *rest])
    ref = c.pyapi.call_function_objargs(make, [items])
    c.pyapi.decref(items)
    c.pyapi.decref(owner)
    return ref


@unbox(_RefType)
def _from_python(ref_type: _RefType, ref: Any, c: Any) -> NativeValue:
    tag, native = c.pyapi.long_as_longlong(c.pyapi.tuple_getitem(ref, 1)), c.context.make_helper(c.builder, ref_type)
    is_wrong = c.builder.icmp_signed("!=", tag, tag.type(_tag_of(ref_type)))
    with c.builder.if_else(is_wrong) as (wrong, right):
        with wrong:
            c.pyapi.err_set_string("PyExc_TypeError", "This code was compiled for another type of Ref.")
        with right:
            native.meminfo = c.unbox(_OWNER, c.pyapi.tuple_getitem(ref, 0)).value
    return NativeValue(native._getvalue(), is_error=is_wrong)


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

    def generic_resolve(self, borrowed: _Borrowed, name: str) -> Any:  # type: ignore[override]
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
