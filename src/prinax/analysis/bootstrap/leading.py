"""The first eigenpairs of many similar matrices at once, from a start that is near them all.

Each array has an axis of matrices first, and its vectors in rows. `start` is orthonormal, and only
the first `wanted` eigenvectors must converge, with any that resemble those rows of it.
"""

from collections.abc import Callable

import numpy as np

from prinax.core import Array
from prinax.errors import ConvergenceError

SETTLED = 5e-4  # of the first residual, which is the size of a resample's sampling error
ROOM = 5  # blocks in Davidson's basis, before it is cut back to the best two
MOST_STEPS = 300
ROUNDS = 5  # of subspace iteration: together they cost under half a full decomposition
ROOTS = np.cos(np.pi * np.arange(1, 10, 2) / 20) ** 2  # of Chebyshev's fifth polynomial on (0, 1)
STEEP = 10

Product = Callable[[Array], Array]


def of_matrices(matrices: Array, start: Array, wanted: int) -> tuple[Array, Array]:
    """Subspace iteration, and a full decomposition of the matrices where that is slow."""
    count, (size, width) = len(matrices), start.shape
    rounds = ROUNDS if width >= 6 * size else 0
    values, vectors = np.empty((count, size)), np.tile(start, (count, 1, 1))
    left, images = np.arange(count), vectors @ matrices
    allowed = _allowed(vectors, images, wanted)
    # Unless it is kept orthonormal, a steep spectrum drowns its small directions in rounding.
    lengths = np.linalg.norm(images[:, :wanted], axis=2)
    steep, floors = lengths.max() > STEEP * lengths.min(), np.zeros((count, 1, 1))
    for _ in range(rounds):
        # Chebyshev's polynomial damps all that lies under the last of the vectors.
        for root in ROOTS:
            images = _orthonormal(images) if steep else images
            images = images @ matrices - root * floors * images
        basis = _orthonormal(images)
        images = basis @ matrices
        values[left], vectors[left], residuals, _ = _ritz(basis, images, size)
        slow = _unsettled(start[:wanted], vectors[left], residuals, allowed[left])
        if not slow.all():
            left, images, matrices = left[slow], images[slow], matrices[slow]
        if not len(left):
            break
        floors = values[left, -1, None, None]
    exact, axes = np.linalg.eigh(matrices)
    values[left], vectors[left] = exact[:, ::-1][:, :size], axes.mT[:, ::-1][:, :size]
    return np.maximum(values, 0), vectors


def of_products(product: Product, start: Array, wanted: int) -> tuple[Array, Array]:
    """Block Davidson, which needs the fewest products. `start` is repeated for each matrix."""
    size, basis, images = start.shape[1], start, product(start)
    allowed = _allowed(start, images, wanted)
    for _ in range(MOST_STEPS):
        values, vectors, residuals, turn = _ritz(basis, images, size)
        if not _unsettled(start[:, :wanted], vectors, residuals, allowed).any():
            return np.maximum(values, 0), vectors
        if basis.shape[1] == ROOM * size:
            basis, images = turn[:, : 2 * size] @ basis, turn[:, : 2 * size] @ images
        for _ in range(2):  # The first round may blow up rounding in a residual that vanished.
            residuals = _orthonormal(residuals - residuals @ basis.mT @ basis)
        basis = np.concat([basis, residuals], axis=1)
        images = np.concat([images, product(residuals)], axis=1)
    raise ConvergenceError("A resample's components lie too deep in noise to settle. Keep fewer.")


def _orthonormal(vectors: Array) -> Array:
    return np.linalg.qr(vectors.mT)[0].mT


def _ritz(basis: Array, images: Array, size: int) -> tuple[Array, Array, Array, Array]:
    """The best `size` eigenpairs within a basis, their residuals, and the turn that gives all."""
    values, turn = np.linalg.eigh(basis @ images.mT)
    values, turn = values[:, ::-1][:, :size], turn.mT[:, ::-1].copy()
    vectors = turn[:, :size] @ basis
    return values, vectors, turn[:, :size] @ images - values[:, :, None] * vectors, turn


def _allowed(start: Array, images: Array, wanted: int) -> Array:
    """A share of the sampling error outside the components: along a large one, it is far larger."""
    start, images = start[:, :wanted], images[:, :wanted]
    errors = np.linalg.norm(images - images @ start.mT @ start, axis=2, keepdims=True)
    rounding = 50 * np.finfo(start.dtype).eps * np.linalg.norm(images[:, :1], axis=2, keepdims=True)
    allowed: Array = SETTLED * errors + rounding
    return allowed


def _unsettled(targets: Array, vectors: Array, residuals: Array, allowed: Array) -> Array:
    likeness = np.abs(targets @ vectors.mT)
    needed = likeness >= likeness.max(axis=2, keepdims=True) / 2
    needed |= np.eye(needed.shape[1], needed.shape[2], dtype=np.bool_)
    errors = needed * np.linalg.norm(residuals, axis=2)[:, None]
    return ~np.asarray((errors <= allowed).all(axis=(1, 2)))
