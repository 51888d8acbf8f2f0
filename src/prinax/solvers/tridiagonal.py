"""A symmetric matrix as QTQᵀ with a tridiagonal T, from which only wanted eigenvectors are made.

Its products go through SciPy's BLAS: `@` would wake NumPy's threads to spin against those.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import blas, eigh_tridiagonal, eigvalsh_tridiagonal, lapack

from prinax.core.arrays import EPSILON, FLOAT64, Array

FEW_VECTORS = 64  # LAPACK finds them one at a time, and NumPy all at once
MOST_SHARE = 0.5  # of the eigenvectors; for more, divide and conquer is faster
ORTHONORMAL, REPAIRABLE = 1e-12, 1e-7  # overlaps between eigenvectors


class Tridiagonal:
    """The matrix is overwritten."""

    def __init__(self, matrix: Array, likely_count: int = 0) -> None:
        self._size = len(matrix)
        self._unit = matrix.diagonal().max() or 1.0  # LAPACK's routines expect moderate numbers
        matrix /= self._unit
        reflectors, self._diagonal, self._beside, self._tau, _ = lapack.dsytrd(
            matrix.T, lower=1, lwork=64 * self._size, overwrite_a=1
        )
        # The same memory, one cell on: a slice would be copied for each use.
        cells = reflectors.ravel(order="F")[1 : 1 + self._size * (self._size - 1)]
        self._reflectors = cells.reshape((self._size, -1), order="F")
        self._reflectors[-1] = 0
        if likely_count > MOST_SHARE * self._size:
            self._values = self._in_full[0]
        else:
            self._values = eigvalsh_tridiagonal(self._diagonal, self._beside, lapack_driver="sterf")
        self.values = self._values[::-1] * self._unit

    def leading(self, count: int) -> Array:
        if count == 0:
            return np.empty((0, self._size))
        few = count <= MOST_SHARE * self._size and "_in_full" not in vars(self)
        vectors = self._from_values(self._values[-count:]) if few else None
        return self._turned(self._in_full[1][:, -count:].T if vectors is None else vectors.T)[::-1]

    def solve(self, rows: Array, shifts: Array) -> Array:
        turned = self._turned(rows / self._unit, "T")
        for row, shift in zip(turned, shifts / self._unit, strict=True):
            *_, solved, singular = lapack.dgtsv(
                -self._beside, shift - self._diagonal, -self._beside, row
            )
            row[:] = np.nan if singular else solved
        return self._turned(turned)

    @cached_property
    def _in_full(self) -> tuple[Array, Array]:
        values, vectors = eigh_tridiagonal(self._diagonal, self._beside, check_finite=False)
        return values, vectors

    def _turned(self, rows: Array, transpose: str = "N") -> Array:
        """Q, or Qᵀ, times each row. Q leaves the first entry alone."""
        shifted = np.zeros(rows.shape)
        shifted[:, :-1] = rows[:, 1:]
        rest = lapack.dormqr(
            "L", transpose, self._reflectors, self._tau, shifted.T, 64 * len(rows) + 8192, True
        )[0]
        return np.concat([rows[:, :1], rest.T[:, :-1]], axis=1)

    def _from_values(self, values: Array) -> Array | None:
        """T's eigenvectors as columns, or None where the values are too close to tell apart."""
        size, count = self._size, len(values)
        if count <= FEW_VECTORS:
            blocks, ends = np.ones(size, np.int32), np.full(size, size, np.int32)
            vectors, failed = lapack.dstein(self._diagonal, self._beside, values, blocks, ends)
        else:
            vectors, misfits = _twisted(self._diagonal, self._beside, values)
            failed = not misfits.max() < size * EPSILON[FLOAT64] * self._values[-1]
        overlaps = blas.dgemm(1, vectors, vectors, trans_a=1) - np.eye(count)
        if failed or not (worst := np.abs(overlaps).max()) < REPAIRABLE:
            return None
        if worst > ORTHONORMAL:
            vectors = blas.dgemm(-0.5, vectors, overlaps, 1, vectors)
        return np.asarray(vectors)


@np.errstate(all="ignore")
def _twisted(diagonal: Array, beside: Array, values: Array) -> tuple[Array, Array]:
    """Eigenvectors and their residuals, by Fernando's twisted factorisation.

    T − λ is eliminated from both ends. The vector grows outwards from the row where the two
    eliminations leave least, which is where it is largest.
    """
    size, count = len(diagonal), len(values)
    shifted = diagonal[:, None] - values
    pivots = np.stack([shifted, shifted[::-1]], axis=1)
    besides = np.stack([beside, beside[::-1]], axis=1)[:, :, None]
    ratio = np.empty((2, count))
    for square, last, pivot in zip(besides**2, pivots, pivots[1:], strict=False):
        pivot -= np.divide(square, last, out=ratio)
    leftovers = np.abs(pivots[:, 0] + pivots[::-1, 1] - shifted)
    twists = leftovers.argmin(axis=0)
    ratios = np.ones_like(pivots)
    inside = np.arange(size - 1)[:, None, None] < np.stack([twists, size - 1 - twists])
    np.divide(-besides, pivots[:-1], out=ratios[:-1], where=inside)
    for ratio, inner in zip(ratios[-2::-1], ratios[::-1], strict=False):
        ratio *= inner
    vectors = np.multiply(ratios[:, 0], ratios[::-1, 1], order="F")
    lengths = np.sqrt(np.einsum("ij,ij->j", vectors, vectors))
    vectors /= lengths
    return vectors, leftovers[twists, np.arange(count)] / lengths
