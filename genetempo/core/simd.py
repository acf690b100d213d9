"""Short vectors for kernels, held in registers.

numba's own vectoriser keeps accumulators in memory, which costs the hot loops a factor of three or more.
These are LLVM's portable vectors: any CPU runs them, and every CPU rounds them alike.
Float vectors support `+`, `-` and `*`; integer vectors those and `&`, `|` and `^`. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model


class Vector(types.Type):
    """The numba type of `lanes` values of one scalar type."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, vector: Vector) -> Any:
    start = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [offset]), context.get_value_type(vector).as_pointer())


def _is_contiguous(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """The `lanes` values at a flat `offset` of a C-contiguous array. `lanes` is a constant."""
    if not _is_contiguous(array) or not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], vector), align=1)

    return vector(array, types.intp, lanes), build


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write `vector` at a flat `offset` of a C-contiguous array."""
    if not _is_contiguous(array) or array.dtype != vector.dtype:
        return None

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], vector), align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, vector), build


@intrinsic
def get(_: Any, array: Any, offset: Any) -> Any:
    """The value at a flat `offset` of a C-contiguous array, without numba's test for a negative index."""
    if not _is_contiguous(array):
        return None

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], array.dtype))

    return array.dtype(array, types.intp), build


@intrinsic
def put(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write what `get` reads."""
    if not _is_contiguous(array):
        return None

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], array.dtype))
        return context.get_dummy_value()

    return types.none(array, types.intp, array.dtype), build


@intrinsic
def shifted(_: Any, first: Any, a: Any) -> Any:
    """`first`, then all lanes of `a` but the last."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        lanes = ir.Constant(ir.VectorType(ir.IntType(32), a.lanes), [0, *range(a.lanes - 1)])
        return builder.insert_element(builder.shuffle_vector(args[1], args[1], lanes), args[0], ir.IntType(32)(0))

    return a(a.dtype, a), build


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """`value` in every lane. `lanes` is a constant."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), lanes.literal_value)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
        first = builder.insert_element(blank, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), vector.lanes), None))

    return vector(vector.dtype, lanes), build


def _call_llvm(name: str, vector: Vector) -> Callable[..., Any]:
    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        shape = ir.FunctionType(args[0].type, [arg.type for arg in args])
        full_name = f"llvm.{name}.v{vector.lanes}f{vector.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, full_name), args)

    return build


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    return a(a, a, a), _call_llvm("fma", a)


@intrinsic
def magnitude(_: Any, a: Any) -> Any:
    """The absolute value of each lane."""
    return a(a), _call_llvm("fabs", a)


@intrinsic
def widen(_: Any, a: Any) -> Any:
    """A float32 vector as float64."""
    wide = Vector(types.float64, a.lanes)
    return wide(a), lambda context, builder, _, args: builder.fpext(args[0], context.get_value_type(wide))


@intrinsic
def at_least(_: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i says whether `a[i] >= b[i]`."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *args), ir.IntType(a.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, a), build


@intrinsic
def any_bit(_: Any, a: Any) -> Any:
    """Whether any bit of an integer vector is set."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        wide = ir.IntType(a.lanes * a.dtype.bitwidth)
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], wide), wide(0))

    return types.boolean(a), build


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word, or its width if it is zero."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.zext(builder.cttz(args[0], cgutils.false_bit), ir.IntType(64))

    return types.int64(word), build


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """How many bits of a word are set."""
    return word(word), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if the float `a` is less than `b`, or else `otherwise`."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return then(a, a, then, then), build


@intrinsic
def least(_: Any, a: Any, b: Any) -> Any:
    """The smaller float of each lane. Neither may be NaN."""
    return a(a, a), lambda _, builder, __, args: builder.select(builder.fcmp_ordered("<", *args), *args)


def _define(python_operator: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        name = instruction.removeprefix("f") if isinstance(a.dtype, types.Integer) else instruction
        return a(a, a), lambda _, builder, __, args: getattr(builder, name)(*args)

    @overload(python_operator)
    def on_vectors(a, b):  # type: ignore[no-untyped-def]  # numba wants the lambda's exact signature
        return (lambda a, b: apply(a, b)) if isinstance(a, Vector) and a == b else None


for _operator, _instruction in {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.xor: "xor",
}.items():
    _define(_operator, _instruction)
