"""Numba kernels for the thin products, on which BLAS and SciPy leave most of the speed unused.

Each works on a panel of eight vectors, and releases the interpreter lock.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from prinax.core.arrays import Array, DType
from prinax.core.compiling import aligned_zeros, kernel
from prinax.core.simd import LANES, add_scaled, load, prefetch, scaled, store


@kernel
def _dense_fused(x: Array, panel: Array, offset: Array, weights: Array, out: Array) -> None:
    """Eight rows at a time, so that each load of `panel` or `out` serves eight products."""
    n_rows, width = x.shape
    start, last = scaled(-1, load(offset, 0)), n_rows - 1
    for i in range(0, n_rows, 8):
        # Past the end the last row stands in, with the weight of 0 that pads `weights`.
        x0, x1, x2, x3 = x[i], x[min(i + 1, last)], x[min(i + 2, last)], x[min(i + 3, last)]
        x4, x5 = x[min(i + 4, last)], x[min(i + 5, last)]
        x6, x7 = x[min(i + 6, last)], x[min(i + 7, last)]
        t0 = t1 = t2 = t3 = t4 = t5 = t6 = t7 = start
        for j in range(width):
            v = load(panel, j)
            t0, t1 = add_scaled(t0, x0[j], v), add_scaled(t1, x1[j], v)
            t2, t3 = add_scaled(t2, x2[j], v), add_scaled(t3, x3[j], v)
            t4, t5 = add_scaled(t4, x4[j], v), add_scaled(t5, x5[j], v)
            t6, t7 = add_scaled(t6, x6[j], v), add_scaled(t7, x7[j], v)
        w = weights[i : i + 8]
        t0, t1, t2, t3 = scaled(w[0], t0), scaled(w[1], t1), scaled(w[2], t2), scaled(w[3], t3)
        t4, t5, t6, t7 = scaled(w[4], t4), scaled(w[5], t5), scaled(w[6], t6), scaled(w[7], t7)
        for j in range(width):
            prefetch(x, (i + 8) * width + 8 * j)
            a = add_scaled(add_scaled(load(out, j), x0[j], t0), x1[j], t1)
            b = add_scaled(scaled(x2[j], t2), x3[j], t3)
            a = add_scaled(add_scaled(a, x4[j], t4), x5[j], t5)
            b = add_scaled(add_scaled(b, x6[j], t6), x7[j], t7)
            store(out, j, add_scaled(a, 1, b))
        total = load(out, width)
        for t in (t0, t1, t2, t3, t4, t5, t6, t7):
            total = add_scaled(total, 1, t)
        store(out, width, total)


@kernel
def _row_scores(data: Array, indices: Array, panel: Array, step: int, offset: Array) -> Any:
    """One sparse row times every `step`th row of the panel, in four sums that do not wait."""
    t0 = scaled(-1, load(offset, 0))
    t1 = t2 = t3 = scaled(0, t0)
    whole = len(data) // 4 * 4
    for quarter in range(len(data) // 4):
        p = 4 * quarter
        t0 = add_scaled(t0, data[p], load(panel, step * indices[p]))
        t1 = add_scaled(t1, data[p + 1], load(panel, step * indices[p + 1]))
        t2 = add_scaled(t2, data[p + 2], load(panel, step * indices[p + 2]))
        t3 = add_scaled(t3, data[p + 3], load(panel, step * indices[p + 3]))
    for p in range(whole, len(data)):
        t1 = add_scaled(t1, data[p], load(panel, step * indices[p]))
    return add_scaled(add_scaled(t0, 1, t1), 1, add_scaled(t2, 1, t3))


@kernel
def _sparse_scores(
    data: Array, indices: Array, indptr: Array, panel: Array, offset: Array, out: Array
) -> None:
    for i in range(len(indptr) - 1):
        row = slice(indptr[i], indptr[i + 1])
        store(out, i, _row_scores(data[row], indices[row], panel, 1, offset))


@kernel
def _sparse_fused(data: Array, indices: Array, indptr: Array, weights: Array, both: Array) -> None:
    """Each row of the panel has its row of the result under it, so reading one fetches both."""
    offset, last = both[-2:], len(both) - 1
    for i in range(len(indptr) - 1):
        values, columns = data[indptr[i] : indptr[i + 1]], indices[indptr[i] : indptr[i + 1]]
        t = scaled(weights[i], _row_scores(values, columns, both, 2, offset))
        for p in range(len(values)):
            at = 2 * columns[p] + 1
            store(both, at, add_scaled(load(both, at), values[p], t))
        store(both, last, add_scaled(load(both, last), 1, t))


@kernel
def _dense_sums(x: Array, shift: Array, weights: Array, sums: Array, squares: Array) -> None:
    for i in range(len(x)):
        row, weight = x[i], weights[i]
        for j in range(len(row)):
            step = row[j] - shift[j]
            sums[j] += weight * step
            squares[j] += weight * step * step


@kernel
def _sparse_sums(data: Array, indices: Array, indptr: Array, weights: Array, out: Array) -> None:
    for i in range(len(indptr) - 1):
        values, columns = data[indptr[i] : indptr[i + 1]], indices[indptr[i] : indptr[i + 1]]
        weight = weights[i]
        for p in range(len(values)):
            column = np.uintp(columns[p])
            out[column, 0] += weight * values[p]
            out[column, 1] += weight * values[p] * values[p]


def _panels(
    matrix: Array, offset: Array, dtype: DType, width: int = LANES
) -> Iterator[tuple[slice, slice, Array]]:
    """Some columns' places in the matrix and in a panel, and that panel with the offset last."""
    for start in range(0, matrix.shape[1], LANES):
        count = min(LANES, matrix.shape[1] - start)
        columns, panel = slice(start, start + count), aligned_zeros(len(matrix) + 1, width, dtype)
        panel[:-1, :count], panel[-1, :count] = matrix[:, columns], offset[columns]
        yield columns, slice(count), panel


def _padded(weights: Array | None, n_rows: int) -> Array:
    padded = np.zeros(n_rows + 8)
    padded[:n_rows] = 1 if weights is None else weights
    return padded


def dense_fused(x: Array, matrix: Array, offset: Array, weights: Array | None) -> Array:
    result, weights = np.empty((len(matrix) + 1, matrix.shape[1])), _padded(weights, len(x))
    for columns, used, panel in _panels(matrix, offset, x.dtype):
        out = aligned_zeros(len(result), LANES, x.dtype)
        _dense_fused(x, panel[:-1], panel[-1:], weights, out)
        result[:, columns] = out[:, used]
    return result


def sparse_fused(x: Any, matrix: Array, offset: Array, weights: Array | None) -> Array:
    result, weights = np.empty((len(matrix) + 1, matrix.shape[1])), _padded(weights, x.shape[0])
    for columns, used, both in _panels(matrix, offset, x.dtype, 2 * LANES):
        _sparse_fused(x.data, x.indices, x.indptr, weights, both.reshape(-1, LANES))
        result[:, columns] = both[:, LANES:][:, used]
    return result


def sparse_scores(x: Any, matrix: Array, offset: Array) -> Array:
    scores = np.empty((x.shape[0], matrix.shape[1]), x.dtype)
    out = aligned_zeros(len(scores), LANES, x.dtype)
    for columns, used, panel in _panels(matrix, offset, x.dtype):
        _sparse_scores(x.data, x.indices, x.indptr, panel[:-1], panel[-1:], out)
        scores[:, columns] = out[:, used]
    return scores


def dense_sums(x: Array, shift: Array | None, weights: Array | None) -> tuple[Array, Array]:
    sums, squares = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    _dense_sums(x, sums.copy() if shift is None else shift, _padded(weights, len(x)), sums, squares)
    return sums, squares


def sparse_sums(x: Any, weights: Array | None) -> tuple[Array, Array]:
    out = np.zeros((x.shape[1], 2))
    _sparse_sums(x.data, x.indices, x.indptr, _padded(weights, x.shape[0]), out)
    return out[:, 0].copy(), out[:, 1].copy()
