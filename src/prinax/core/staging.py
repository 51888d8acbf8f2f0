"""Rows of any real dtype and memory order, shifted and converted into a buffer in cache."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import overload

from prinax.core.arrays import FLOAT32, Array, DType
from prinax.core.compiling import CONVERTS_HALVES, kernel
from prinax.core.simd import intrinsic

# Numba has no float16, so it gets the bits, in a dtype that no table of numbers has.
HALF = np.dtype([("bits", np.uint16)])
STAND_INS: dict[str, DType] = {"?": np.dtype(np.uint8), "e": HALF}
STREAMS = 16  # columns that are read side by side where the rows are not contiguous


def number(cell: Any) -> Any:
    """A cell's value, inside a kernel."""


@intrinsic
def _widened(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fpext(builder.bitcast(args[0], ir.HalfType()), ir.FloatType())

    return types.float32(bits), emit


@overload(number)  # type: ignore[untyped-decorator]
def _number(cell: Any) -> Any:
    def by_instruction(cell: Any) -> Any:
        return _widened(cell.bits)

    def by_bits(cell: Any) -> Any:
        size = np.uint32((cell.bits & 0x7FFF) << 13)
        exponent = np.uint32(size & 0x0F800000)
        # A subnormal is read as 2⁻¹⁴ more than it is, which keeps slow subnormals out of float32.
        bias = 224 if exponent == 0x0F800000 else 113 if exponent == 0 else 112
        value = np.uint32(size + (bias << 23)).view(np.float32)
        value -= np.float32(2.0**-14 if exponent == 0 else 0)
        return -value if cell.bits & 0x8000 else value

    def as_it_is(cell: Any) -> Any:
        return cell

    if not isinstance(cell, types.Record):
        return as_it_is
    return by_instruction if CONVERTS_HALVES else by_bits


def is_whole(value: Any) -> Any:
    """Inside a kernel, where it costs nothing for an integer."""


@overload(is_whole)  # type: ignore[untyped-decorator]
def _is_whole(value: Any) -> Any:
    def always(value: Any) -> Any:
        return True

    def tested(value: Any) -> Any:
        return value == np.floor(value)

    return always if isinstance(value, types.Integer) else tested


@kernel
def stage(x: Array, first: int, n_rows: int, shift: Array, out: Array) -> bool:
    """Put so many rows of x − shift into the corner of `out`. Were they whole numbers?"""
    whole, width = True, x.shape[1]
    run = width if x.flags.c_contiguous else STREAMS
    for left in range(0, width, run):
        part = shift[left : left + run]
        for i in range(n_rows):
            row, target = x[first + i], out[i]
            for j in range(len(part)):
                at = np.uintp(left + j)  # Unsigned, it needs no test for a negative index.
                value = number(row[at])
                whole &= is_whole(value)
                target[at] = value - part[j]
    return whole


@kernel
def upcoming(x: Array, first: int, n_rows: int) -> tuple[int, int]:
    """The address and the bytes of these rows, where they lie together."""
    size = max(min(n_rows, len(x) - first), 0) * x.strides[0] if x.flags.c_contiguous else 0
    return np.intp(x.ctypes.data) + first * x.strides[0], size  # type: ignore[return-value]


def for_kernels(x: Array) -> Array:
    """A view in one of few types, as each type is compiled separately."""
    view: Array = x.view(STAND_INS.get(x.dtype.char, x.dtype))
    view.flags.writeable = False
    return view


def shift_for(x: Array, shift: Array | None, dtype: DType) -> Array:
    """The shift, in a dtype that holds both it and the values."""
    exact = np.result_type(x.dtype, dtype, FLOAT32)
    return np.zeros(x.shape[1], exact) if shift is None else shift.astype(exact)
