"""Products of dense rows with a few vectors, which shift and convert the rows on the way.

A strip of rows is staged in cache with a column of ones, which carries the offset and the totals.
"""

import numpy as np

from prinax.core.arrays import FLOAT64, Array, DType
from prinax.core.compiling import VECTOR_BYTES, aligned_zeros, kernel, rounded_up
from prinax.core.staging import for_kernels, shift_for, stage, upcoming
from prinax.core.tiles import FLOAT_ROWS, narrow_tile, wide_tile

STRIP_BYTES, STRIP_ROWS = 150_000, (24, 96)


@kernel
def _multiply(
    a: Array, a_row: int, a_step: int, b: Array, out: Array, ahead: int, n_bytes: int
) -> None:
    """Add A·B to `out`, where A's cells lie so far apart down a column and along a row."""
    lanes, (depth, width) = VECTOR_BYTES // b.itemsize, b.shape
    pace = -(-n_bytes // (depth * (len(out) // FLOAT_ROWS) * -(-width // (2 * lanes))))
    for column in range(0, width, 2 * lanes):
        for row in range(0, len(out), FLOAT_ROWS):
            at = row * a_row
            if column + lanes < width:
                wide_tile(a, at, a_row, a_step, depth, b, column, out, row, width, ahead, pace)
            else:
                narrow_tile(a, at, a_row, a_step, depth, b, column, out, row, width, ahead, pace)
            ahead += depth * pace


@kernel
def _scores(x: Array, shift: Array, strip: Array, matrix: Array, part: Array, out: Array) -> None:
    for first in range(0, len(x), len(strip)):
        count = min(len(strip), len(x) - first)
        stage(x, first, count, shift, strip)
        ahead, n_bytes = upcoming(x, first + count, count)
        part[:] = 0
        _multiply(strip, strip.shape[1], 1, matrix, part, ahead, n_bytes)
        for i in range(count):
            scores, target = part[i], out[first + i]
            for j in range(len(target)):
                target[j] = scores[j]


@kernel
def _fused(
    x: Array, shift: Array, strip: Array, matrix: Array, part: Array, weights: Array, out: Array
) -> None:
    for first in range(0, len(x), len(strip)):
        count = min(len(strip), len(x) - first)
        stage(x, first, count, shift, strip)
        ahead, n_bytes = upcoming(x, first + count, count)
        part[:] = 0
        _multiply(strip, strip.shape[1], 1, matrix, part, ahead, n_bytes // 2)
        for i in range(count if len(weights) else 0):
            for j in range(part.shape[1]):
                part[i, j] *= weights[first + i]
        _multiply(part, 1, part.shape[1], strip[:count], out, ahead + n_bytes // 2, n_bytes // 2)


def _operands(
    x: Array, shift: Array | None, dtype: DType, matrix: Array, offset: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """The rows, their shift, a strip, the matrix over its offset, and room for a strip's scores."""
    (width, count), lanes = matrix.shape, VECTOR_BYTES // dtype.itemsize
    padded = aligned_zeros(width + 1, rounded_up(count, lanes), dtype)
    padded[:-1, :count], padded[-1, :count] = matrix, -offset
    n_rows = min(max(STRIP_BYTES // (width * dtype.itemsize), STRIP_ROWS[0]), STRIP_ROWS[1])
    n_rows = rounded_up(n_rows, FLOAT_ROWS)
    strip = aligned_zeros(n_rows, rounded_up(width + 1, lanes), dtype)
    strip[:, width] = 1
    # A tile that takes the scores by columns may read a few cells past their last row.
    part = aligned_zeros(n_rows + FLOAT_ROWS, padded.shape[1], dtype)[:n_rows]
    return for_kernels(x), shift_for(x, shift, dtype), strip, padded, part


def scores(x: Array, shift: Array | None, dtype: DType, matrix: Array, offset: Array) -> Array:
    """(X − shift)M − offset."""
    out = np.empty((len(x), matrix.shape[1]), dtype)
    _scores(*_operands(x, shift, dtype, matrix, offset), out)
    return out


def fused(
    x: Array, shift: Array | None, dtype: DType, matrix: Array, offset: Array, weights: Array | None
) -> Array:
    """As `Block.fused`, of X − shift."""
    (width, count), operands = matrix.shape, _operands(x, shift, dtype, matrix, offset)
    out = aligned_zeros(rounded_up(count, FLOAT_ROWS), operands[2].shape[1], dtype)
    _fused(*operands, np.empty(0) if weights is None else np.array(weights, FLOAT64), out)
    return out[:count, : width + 1].T.astype(FLOAT64)


def converted(x: Array, shift: Array | None, dtype: DType) -> Array:
    """X − shift, for the dtypes that NumPy converts slowly."""
    out = np.empty(x.shape, dtype)
    stage(for_kernels(x), 0, len(x), shift_for(x, shift, dtype), out)
    return out
