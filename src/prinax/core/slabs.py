"""Products in NumPy, cut into slabs of rows that suit BLAS and the cache.

OpenBLAS multiplies small matrices where they lie, and packs a copy of larger ones, which for a
thin product costs more than the arithmetic.
"""

import numpy as np

from prinax.core.arrays import FLOAT32, FLOAT64, Array

SLAB = 900_000  # multiplications
LONG_ENOUGH = 24  # rows of a slab, to repay reading a wide matrix
TILE_BYTES = 400_000  # fits the second-level cache
WHOLE_ROWS, WHOLE_LIMIT = 1024, 2**24  # float32 holds every whole number up to this limit


def _cut(rows: Array, length: int) -> tuple[Array, Array]:
    """A view of the whole slabs, and the rows left over."""
    count = len(rows) // length
    return rows[: count * length].reshape(count, length, rows.shape[1]), rows[count * length :]


def _by_row(rows: Array) -> bool:
    return rows.strides[1] == rows.itemsize


def product(rows: Array, matrix: Array) -> Array:
    """rows · matrix."""
    width, count = matrix.shape
    length = min(SLAB // max(matrix.size, 1), len(rows))
    if not _by_row(rows) or length < min(count + 1, LONG_ENOUGH):
        # BLAS packs a long, thin product a third faster the other way round, but for float32 rows.
        turned = 4 * count <= width and not (_by_row(rows) and rows.dtype == FLOAT32)
        return (matrix.T @ rows.T).T if turned else rows @ matrix
    matrix = np.ascontiguousarray(matrix)
    result = np.empty((len(rows), count), np.result_type(rows, matrix))
    for part, out in zip(_cut(rows, length), _cut(result, length), strict=True):
        np.matmul(part, matrix, out)
    return result


def image(rows: Array, scores: Array) -> Array:
    """rowsᵀ · scores."""
    if not _by_row(rows):
        return product(rows.T, scores)
    count = scores.shape[1]
    if not count or (length := SLAB // (rows.shape[1] * count)) < 8 * count:
        return np.asarray(scores.T @ rows).T
    (slabs, rest), (own, others) = _cut(rows, length), _cut(scores, length)
    return np.asarray((own.mT @ slabs).sum(axis=0, dtype=FLOAT64) + others.T @ rest).T


def gram(rows: Array) -> Array:
    """rowsᵀ · rows."""
    n_rows, width = rows.shape
    length = TILE_BYTES // (width * rows.itemsize)
    if n_rows < 2 * length or length < 2 * width:
        return np.asarray(rows.T @ rows)
    slabs, rest = _cut(rows, length)
    total: Array = (slabs.mT @ slabs).sum(axis=0, dtype=FLOAT64)
    total += rest.T @ rest
    return total


def whole_gram(rows: Array) -> tuple[Array, Array]:
    """The exact column sums and products of small whole numbers, which come as float32.

    By Cauchy-Schwarz, no sum of products passes the limit while no sum of squares does.
    """
    sums, total = np.zeros(rows.shape[1]), np.zeros((rows.shape[1],) * 2)
    for slab in np.array_split(rows, -(-len(rows) // WHOLE_ROWS)):
        products = slab.T @ slab
        total += products if products.diagonal().max() < WHOLE_LIMIT else gram(slab.astype(FLOAT64))
        sums += np.ones(len(slab), slab.dtype) @ slab
    return sums, total
