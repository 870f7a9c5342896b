"""Explicit vectors for kernels, where the compiler's own vectoriser cannot be relied on.

LLVM maps them to whatever the CPU has. Arithmetic works lane by lane, with a plain number
standing for itself in every lane; integers wrap, and a product and a sum of floats may be fused.
A comparison gives a mask: one bit per lane, in a 64-bit word. Nothing checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from phylomds.runtime.numba_internals import declared_function

#: A vector, in annotations.
Vector = Any


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"vector({dtype}, {lanes})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line: a vector that straddles two costs twice as much."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, dtype=np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def _operation(typing: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(prefer_literal=True)(typing)


def _address(context: Any, builder: Any, array_type: Any, args: Any, vector: Any) -> Any:
    data = context.make_array(array_type)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())


@_operation
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` values of a contiguous array, from a flat index. `lanes` must be a constant."""
    vector = _Vector(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_value_type(vector)
        return builder.load(_address(context, builder, array, args, kind), typ=kind, align=1)

    return vector(array, types.intp, lanes), generate


@_operation
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args, args[2].type), align=1)

    return types.none(array, types.intp, vector), generate


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


@_operation
def splat(_: Any, like: Any, value: Any) -> Any:
    """A vector of the same kind as `like`, with `value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(builder, args[1], like.lanes)

    return like(like, like.dtype), generate


def _is_float(vector: _Vector) -> bool:
    return isinstance(vector.dtype, types.Float)


def _compare(builder: Any, vector: _Vector, symbol: str, args: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(vector) else builder.icmp_signed)(symbol, *args)


def _extreme(symbol: str) -> Callable[..., Any]:
    def choose(_: Any, one: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.select(_compare(builder, one, symbol, args), *args)

        return one(one, one), generate

    return _operation(choose)


maximum, minimum = _extreme(">"), _extreme("<")


def _call(builder: Any, name: str, vector: _Vector, result: Any, args: Any, **flags: Any) -> Any:
    """One of LLVM's intrinsics, in its form for this kind of vector."""
    name = f"llvm.{name}.v{vector.lanes}{'f' if _is_float(vector) else 'i'}{vector.dtype.bitwidth}"
    kind = ir.FunctionType(result, [argument.type for argument in args])
    return builder.call(declared_function(builder.module, kind, name), args, **flags)


@_operation
def least(_: Any, vector: Any) -> Any:
    """The smallest lane of a vector of integers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.smin", vector, args[0].type.element, args)

    return vector.dtype(vector), generate


@_operation
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes of a vector of floats."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = args[0].type.element
        terms = [lane(0), args[0]]
        return _call(builder, "vector.reduce.fadd", vector, lane, terms, fastmath=("reassoc",))

    return vector.dtype(vector), generate


@_operation
def square_root(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "sqrt", vector, args[0].type, args)

    return vector(vector), generate


@_operation
def widened(_: Any, vector: Any) -> Any:
    """Floats in double precision."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fpext(args[0], ir.VectorType(ir.DoubleType(), vector.lanes))

    return _Vector(types.float64, vector.lanes)(vector), generate


@_operation
def narrowed(_: Any, vector: Any, like: Any) -> Any:
    """Floats in the precision of `like`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[0] if vector == like else builder.fptrunc(args[0], args[1].type)

    return like(vector, like), generate


def _float_layout(vector: _Vector) -> tuple[Any, Any, Any]:
    """The integers that hold these floats' bits; the width of the fraction, and the bias."""
    integers, info = (
        ir.VectorType(ir.IntType(vector.dtype.bitwidth), vector.lanes),
        np.finfo(vector.dtype.name),
    )
    return (
        integers,
        integers([int(info.nmant)] * vector.lanes),
        integers([int(info.maxexp) - 1] * vector.lanes),
    )


@_operation
def binary_exponent(_: Any, vector: Any) -> Any:
    """floor(log2(x)) of positive floats."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers, fraction, bias = _float_layout(vector)
        field = builder.lshr(builder.bitcast(args[0], integers), fraction)
        return builder.sitofp(builder.sub(field, bias), args[0].type)

    return vector(vector), generate


@_operation
def power_of_two(_: Any, vector: Any) -> Any:
    """2^x of floats that are whole numbers, within the range of their exponent."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers, fraction, bias = _float_layout(vector)
        field = builder.add(builder.fptosi(args[0], integers), bias)
        return builder.bitcast(builder.shl(field, fraction), args[0].type)

    return vector(vector), generate


@_operation
def shifted(_: Any, earlier: Any, vector: Any) -> Any:
    """Every lane moved up by one, with the last lane of `earlier` coming in first."""
    lanes = range(vector.lanes - 1, 2 * vector.lanes - 1)
    order = ir.VectorType(ir.IntType(32), vector.lanes)(list(lanes))
    return vector(vector, vector), lambda _, builder, __, args: builder.shuffle_vector(*args, order)


def _comparison(symbol: str) -> Callable[..., Any]:
    def compare(_: Any, one: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            bits = builder.bitcast(_compare(builder, one, symbol, args), ir.IntType(one.lanes))
            return builder.zext(bits, ir.IntType(64))

        return types.uint64(one, one), generate

    return _operation(compare)


equal, greater = _comparison("=="), _comparison(">")


@_operation
def select(_: Any, mask: Any, one: Any, other: Any) -> Any:
    """Lanes of `one` where the mask has a bit, and of `other` elsewhere."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.trunc(args[0], ir.IntType(one.lanes))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), one.lanes))
        return builder.select(flags, args[1], args[2])

    return one(types.uint64, one, one), generate


def _define_arithmetic(instruction: str, *operations: Callable[[Any, Any], Any]) -> None:
    def result_type(one: Any, other: Any) -> Any:
        return next((each for each in (one, other) if isinstance(each, _Vector)), None)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = signature.return_type
        operands = [
            value
            if kind == vector
            else _spread(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)
            for value, kind in zip(args, signature.args)
        ]
        if _is_float(vector):
            return getattr(builder, f"f{instruction}")(*operands, flags=("contract",))
        return getattr(builder, instruction)(*operands)

    for operation in operations:
        type_callable(operation)(lambda _: result_type)
        for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            lower_builtin(operation, *kinds)(generate)


_define_arithmetic("add", operator.add, operator.iadd)
_define_arithmetic("sub", operator.sub, operator.isub)
_define_arithmetic("mul", operator.mul, operator.imul)
_define_arithmetic("div", operator.truediv)
_define_arithmetic("and_", operator.and_)
