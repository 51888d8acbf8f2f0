"""The first eigenpairs of many matrices at once, from products with a few vectors each."""

from collections.abc import Callable

import numpy as np

from prinax.arrays import Array
from prinax.errors import ConvergenceError

SETTLED = 5e-4  # of the first residual, which is the size of a resample's sampling error
ROOM = 5  # blocks in the basis, before it is cut back to the best two
MOST_STEPS = 300


def leading_pairs(
    product: Callable[[Array], Array], start: Array, wanted: int
) -> tuple[Array, Array]:
    """Block Davidson. Each array has an axis of matrices first, and its vectors in rows.

    `start` is orthonormal. Only eigenvectors that resemble its first `wanted` rows must converge.
    """
    size = start.shape[1]
    basis, images = start, product(start)
    own = np.einsum("cij,cij->ci", start, images)[:, :wanted, None]
    first = np.linalg.norm(images[:, :wanted] - own * start[:, :wanted], axis=2)[:, :, None]
    allowed = SETTLED * first + 20 * np.finfo(start.dtype).eps * own[:, :1]
    for _ in range(MOST_STEPS):
        values, turn = np.linalg.eigh(basis @ images.mT)
        values, turn = values[:, : -size - 1 : -1], turn.mT[:, ::-1].copy()
        vectors = turn[:, :size] @ basis
        residuals = turn[:, :size] @ images - values[:, :, None] * vectors
        errors = np.abs(start[:, :wanted] @ vectors.mT) * np.linalg.norm(residuals, axis=2)[:, None]
        if (errors <= allowed).all():
            return np.maximum(values, 0), vectors
        if basis.shape[1] == ROOM * size:
            basis, images = turn[:, : 2 * size] @ basis, turn[:, : 2 * size] @ images
        for _ in range(2):  # The first round may blow up rounding in a residual that vanished.
            residuals = np.linalg.qr((residuals - residuals @ basis.mT @ basis).mT)[0].mT
        basis = np.concat([basis, residuals], axis=1)
        images = np.concat([images, product(residuals)], axis=1)
    raise ConvergenceError(
        "The components of a resample did not settle, as they lie deep in the noise. Keep fewer."
    )
