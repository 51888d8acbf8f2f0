"""Eigenvalues and eigenvectors of symmetric matrices in memory."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from prinax.core.arrays import Array

# From these sizes on, skipping unwanted eigenvectors repays importing SciPy: when few are known to
# be wanted, and in any case.
MEDIUM, LARGE = 200, 500


class Eigen(NamedTuple):
    values: Array  # all of them, descending
    leading: Callable[[int], Array]  # the first so many eigenvectors, as rows
    at_hand: bool  # all eigenvectors cost nothing more


def eigen(matrix: Array, likely_count: int = 0) -> Eigen:
    """The matrix may be overwritten. A `likely_count` of 0 stands for an unknown one."""
    size = len(matrix)
    if size >= (MEDIUM if 0 < likely_count <= size // 8 else LARGE):
        return _through_tridiagonal(matrix, likely_count)
    values, vectors = np.linalg.eigh(matrix)
    return Eigen(np.maximum(values[::-1], 0.0), lambda count: vectors.T[: -count - 1 : -1], True)


def _through_tridiagonal(matrix: Array, likely_count: int) -> Eigen:
    from scipy.linalg import blas, eigh_tridiagonal, eigvalsh_tridiagonal, lapack

    size = len(matrix)
    unit = matrix.diagonal().max() or 1.0  # LAPACK's inner routines expect moderate numbers
    matrix /= unit
    reflectors, diagonal, beside, tau, _ = lapack.dsytrd(
        matrix.T, lower=1, lwork=64 * size, overwrite_a=1
    )
    in_full, few = cache(partial(eigh_tridiagonal, diagonal, beside)), size // 8
    if likely_count > few:
        values = in_full()[0]
    else:
        values = eigvalsh_tridiagonal(diagonal, beside, lapack_driver="sterf")

    def of_tridiagonal(count: int) -> Array:
        if max(count, likely_count) <= few:
            # Inverse iteration from the known eigenvalues, on the matrix as one block.
            blocks, ends = np.ones(size, np.int32), np.full(size, size, np.int32)
            vectors, failed = lapack.dstein(diagonal, beside, values[-count:], blocks, ends)
            # Not `@`, which would wake NumPy's BLAS threads to spin against SciPy's.
            overlaps = blas.dgemm(1, vectors, vectors, trans_a=1) - np.eye(count)
            if not failed and np.abs(overlaps).max() < 1e-11:
                return np.asarray(vectors)
        return np.asarray(in_full()[1][:, -count:])

    def leading(count: int) -> Array:
        if count == 0:
            return np.empty((0, size))
        vectors = of_tridiagonal(count)
        rest = lapack.dormqr("L", "N", reflectors[1:, :-1], tau, vectors[1:], 64 * count + 8192)[0]
        return np.concat([vectors[:1].T, rest.T], axis=1)[::-1]

    return Eigen(np.maximum(values[::-1] * unit, 0), leading, False)


def graded_eigen(matrix: Array) -> tuple[Array, Array]:
    """For a nearly diagonal matrix: eigenvalues as exact as an SVD of the rows would give them.

    It takes a square root of the matrix at unit diagonal, where no entry swamps another.
    """
    sizes = np.sqrt(matrix.diagonal())
    units = np.where(sizes > 0, sizes, 1)
    values, vectors = np.linalg.eigh(matrix / units / units[:, None])
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * sizes
    _, singular, right = np.linalg.svd(root)
    return singular**2, right
