"""Explicit vectors for kernels, where the compiler's own vectoriser cannot be relied on.

LLVM maps them to whatever the CPU has. `+`, `-` and `&` work lane by lane, and integers wrap.
A comparison gives a mask: one bit per lane, in a 64-bit word. Nothing checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray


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


@_operation
def splat(_: Any, like: Any, value: Any) -> Any:
    """A vector of the same kind as `like`, with `value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(args[0], args[1], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), like.lanes)(None))

    return like(like, like.dtype), generate


def _extreme(symbol: str) -> Callable[..., Any]:
    def choose(_: Any, one: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.select(builder.icmp_signed(symbol, *args), *args)

        return one(one, one), generate

    return _operation(choose)


maximum, minimum = _extreme(">"), _extreme("<")


@_operation
def least(_: Any, vector: Any) -> Any:
    """The smallest lane of a vector of integers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.smin.v{vector.lanes}i{vector.dtype.bitwidth}"
        kind = ir.FunctionType(args[0].type.element, [args[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return vector.dtype(vector), generate


@_operation
def shifted(_: Any, earlier: Any, vector: Any) -> Any:
    """Every lane moved up by one, with the last lane of `earlier` coming in first."""
    lanes = range(vector.lanes - 1, 2 * vector.lanes - 1)
    order = ir.VectorType(ir.IntType(32), vector.lanes)(list(lanes))
    return vector(vector, vector), lambda _, builder, __, args: builder.shuffle_vector(*args, order)


def _comparison(symbol: str) -> Callable[..., Any]:
    def compare(_: Any, one: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.bitcast(builder.icmp_signed(symbol, *args), ir.IntType(64))

        return types.uint64(one, one), generate

    return _operation(compare)


equal, greater = _comparison("=="), _comparison(">")


@_operation
def select(_: Any, mask: Any, one: Any, other: Any) -> Any:
    """Lanes of `one` where the mask has a bit, and of `other` elsewhere."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.VectorType(ir.IntType(1), 64))
        return builder.select(bits, args[1], args[2])

    return one(types.uint64, one, one), generate


def _define_arithmetic(operation: Callable[[Any, Any], Any]) -> None:
    @_operation
    def apply(_: Any, one: Any, other: Any) -> Any:
        name = ("f" if isinstance(one.dtype, types.Float) else "") + operation.__name__
        return one(one, one), lambda context, builder, _, args: getattr(builder, name)(*args)

    def for_vectors(one, other):  # type: ignore[no-untyped-def]  # numba compares the signatures
        return (lambda one, other: apply(one, other)) if isinstance(one, _Vector) else None

    overload(operation, inline="always")(for_vectors)


_define_arithmetic(operator.add)
_define_arithmetic(operator.sub)
_define_arithmetic(operator.and_)
