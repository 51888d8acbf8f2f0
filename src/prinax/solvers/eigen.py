"""Eigenvalues and eigenvectors of symmetric matrices in memory."""

from collections.abc import Callable
from functools import partial
from operator import iadd
from typing import NamedTuple

import numpy as np

from prinax.core import slabs
from prinax.core.arrays import EPSILON, FLOAT64, Array
from prinax.core.threads import fold, own_threads
from prinax.solvers.krylov import Krylov, Ritz

# From these sizes on, skipping unwanted eigenvectors repays importing SciPy: when few are known to
# be wanted, and in any case.
MEDIUM, LARGE = 200, 500
# From this size on, iterating beats LAPACK for up to this share of the eigenvectors.
ITERATED, ITERATED_SHARE = 1000, 1 / 16
BLOCK, MOST_BASIS = 8, 0.4  # vectors a step; the share of all vectors at which it gives up


class Eigen(NamedTuple):
    values: Array  # descending; all of them, unless there are `masses`
    leading: Callable[[int], Array]  # the first so many eigenvectors, as rows
    solve: Callable[[Array, Array], Array]  # each row times (its shift − matrix)⁻¹
    at_hand: bool = False  # all eigenvectors cost nothing more
    masses: Array | None = None  # how many eigenvalues each Ritz value stands for
    leaks: Array | None = None  # how much of each eigenvector `solve` does not know


def eigen(matrix: Array, likely_count: int = 0) -> Eigen:
    """The matrix may be overwritten. A `likely_count` of 0 stands for an unknown one."""
    size = len(matrix)
    if size >= (MEDIUM if 0 < likely_count <= size // 2 else LARGE):
        from prinax.solvers.tridiagonal import Tridiagonal

        form = Tridiagonal(matrix, likely_count)
        return Eigen(np.maximum(form.values, 0), form.leading, form.solve)
    values, vectors = np.linalg.eigh(matrix)
    return Eigen(
        np.maximum(values[::-1], 0.0),
        lambda count: vectors.T[: -count - 1 : -1],
        lambda rows, shifts: _solve_in(vectors.T, values, rows, shifts),
        at_hand=True,
    )


def _solve_in(basis: Array, values: Array, rows: Array, shifts: Array) -> Array:
    gaps = shifts[:, None] - values
    solved: Array = (rows @ basis.T / np.where(gaps == 0, np.inf, gaps)) @ basis
    return solved


def from_ritz(krylov: Krylov, ritz: Ritz, unit: float) -> Eigen:
    """What a Krylov space knows of the matrix, whose products it got divided by `unit`."""
    values, gaps = ritz.values * unit, np.maximum(ritz.gaps, 1e-300)
    leaks = np.minimum(ritz.residuals, gaps) / gaps
    return Eigen(
        values,
        lambda count: krylov.vectors(ritz, count),
        lambda rows, shifts: _solve_in(krylov.vectors(ritz, len(values)), values, rows, shifts),
        masses=np.where(leaks < 0.1, 1, np.maximum(ritz.masses, 1)),
        leaks=leaks,
    )


def iterates(size: int, count: int) -> bool:
    return size >= ITERATED and 0 < count <= ITERATED_SHARE * size


def leading_eigen(matrix: Array, wanted: Callable[[Array], int], angle: float) -> Eigen | None:
    """So many eigenvectors as `wanted` makes of the values, each within this angle, by Lanczos.

    None where that takes too long, or where the block may have missed copies of an eigenvalue.
    """
    if not (unit := float(matrix.trace())) > 0:
        return None
    # BLAS threads gain little on matrices of the basis's size, and would spin against ours.
    with own_threads() as workers:
        nothing = np.empty((0, len(matrix)))
        krylov, more = Krylov(partial(_times, matrix, unit, workers), BLOCK, nothing), 6
        while more := min(more, int(MOST_BASIS * len(matrix) - len(krylov)) // BLOCK):
            for _ in range(more):
                krylov.step()
            ritz, steps = krylov.ritz(), len(krylov) // BLOCK
            if 2.5 * (count := wanted(ritz.values * unit)) > len(krylov):
                more = min(-(-4 * count // BLOCK) - steps, 3 * steps)
                continue
            top, floor = ritz.values[:count], 20 * EPSILON[FLOAT64] * ritz.values[0]
            allowed = np.maximum(angle * ritz.gaps[:count], floor)
            if (shortfall := (ritz.residuals[:count] / allowed).max(initial=0)) <= 1:
                runs = top - ritz.values[BLOCK - 1 :][:count]
                return None if (runs < 1e-5 * top + floor).any() else from_ritz(krylov, ritz, unit)
            # A look costs several steps, and late in the iteration a digit takes about two.
            more = min(1 + int(2 * np.log10(shortfall)), steps // 2)
    return None


def _times(matrix: Array, unit: float, workers: int, rows: Array) -> Array:
    columns, parts = rows.T / unit, np.array_split(matrix, workers)
    return np.concat(fold(parts, lambda part: [slabs.product(part, columns)], iadd, workers)).T


def graded_eigen(matrix: Array, largest: float) -> tuple[Array, Array]:
    """For a nearly diagonal matrix: eigenvalues as exact as an SVD of the rows would give them.

    It takes a square root of the matrix at unit diagonal, where no entry swamps another.
    `largest` is the first eigenvalue of the whole, of which this matrix may be a part.
    """
    sizes = np.sqrt(matrix.diagonal())
    if sizes.max() ** 2 <= largest**0.5 * sizes.min():  # The SVD's own error is the greater.
        values, vectors = np.linalg.eigh(matrix)
        return np.maximum(values[::-1], 0), vectors.T[::-1]
    units = np.where(sizes > 0, sizes, 1)
    values, vectors = np.linalg.eigh(matrix / units / units[:, None])
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * sizes
    _, singular, right = np.linalg.svd(root)
    return singular**2, right
