"""Eigenvalues and eigenvectors of symmetric matrices in memory."""

from collections.abc import Callable

import numpy as np

from prinax.arrays import Array

LARGE = 500  # from this size on, skipping unwanted eigenvectors repays importing SciPy


def eigen(matrix: Array) -> tuple[Array, Callable[[int], Array]]:
    """All eigenvalues, descending, and a function that gives the first so many eigenvectors.

    The matrix may be overwritten.
    """
    if len(matrix) < LARGE:
        values, vectors = np.linalg.eigh(matrix)
        return np.maximum(values[::-1], 0.0), lambda count: vectors.T[: -count - 1 : -1]
    return _through_tridiagonal(matrix)


def _through_tridiagonal(matrix: Array) -> tuple[Array, Callable[[int], Array]]:
    from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal, lapack

    size = len(matrix)
    unit = matrix.diagonal().max() or 1.0  # LAPACK's inner routines expect moderate numbers
    matrix /= unit
    reflectors, diagonal, beside, tau, _ = lapack.dsytrd(
        matrix.T, lower=1, lwork=64 * size, overwrite_a=1
    )
    values = eigvalsh_tridiagonal(diagonal, beside, lapack_driver="sterf")[::-1]

    def leading(count: int) -> Array:
        if count == 0:
            return np.empty((0, size))
        if count > size // 8:
            vectors = eigh_tridiagonal(diagonal, beside)[1][:, size - count :]
        else:
            # Inverse iteration from the known eigenvalues, on the matrix as one block.
            blocks, ends = np.ones(size, np.int32), np.full(size, size, np.int32)
            vectors, failed = lapack.dstein(diagonal, beside, values[:count][::-1], blocks, ends)
            if failed or not np.allclose(vectors.T @ vectors, np.eye(count), rtol=0, atol=1e-11):
                return leading(size)[:count]
        rest = np.asfortranarray(vectors[1:])
        vectors[1:] = lapack.dormqr(
            "L", "N", reflectors[1:, :-1], tau, rest, lwork=64 * count + 8192, overwrite_c=1
        )[0]
        result: Array = vectors.T[::-1]
        return result

    return np.maximum(values * unit, 0), leading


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
