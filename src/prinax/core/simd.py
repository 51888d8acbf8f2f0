"""Vectors of eight floats for Numba, which does not vectorise such short loops by itself.

They are LLVM's portable vector types, which it lowers to whatever the processor has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as untyped_intrinsic
from numba.extending import models, register_model

LANES = 8
intrinsic: Callable[[Callable[..., Any]], Any] = untyped_intrinsic


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, LANES))


def _row_pointer(context: Any, builder: Any, kinds: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kinds[0])(context, builder, array).data
    vectors = builder.bitcast(data, context.get_value_type(Vector(kinds[0].dtype)).as_pointer())
    return builder.gep(vectors, [context.cast(builder, row, kinds[1], types.intp)])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of a C-ordered array with eight columns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature.args, *args), align=4)

    return Vector(array.dtype)(array, row), emit


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_pointer(context, builder, signature.args, *args[:2]), align=4)

    return types.void(array, row, vector), emit


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    """A vector with this value in every lane."""
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes)(None))


def _spread(context: Any, builder: Any, scalar: Any, kind: Any, vector: Vector) -> Any:
    return splat(builder, context.cast(builder, scalar, kind, vector.dtype), LANES)


@intrinsic
def add_scaled(_: Any, total: Any, scalar: Any, vector: Any) -> Any:
    """total + scalar · vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factor = _spread(context, builder, args[1], scalar, vector)
        product = builder.fmul(factor, args[2], flags=["contract"])
        return builder.fadd(args[0], product, flags=["contract"])

    return vector(total, scalar, vector), emit


@intrinsic
def scaled(_: Any, scalar: Any, vector: Any) -> Any:
    """scalar · vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fmul(_spread(context, builder, args[0], scalar, vector), args[1])

    return vector(scalar, vector), emit


@intrinsic
def prefetch(_: Any, array: Any, cell: Any) -> Any:
    """Ask for a cell, counted from the array's start, to be cached. Past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        emit_prefetch(builder, builder.gep(data, [args[1]]))

    return types.void(array, cell), emit


def emit_prefetch(builder: Any, pointer: Any) -> None:
    word = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), word(0), word(2), word(1)])
