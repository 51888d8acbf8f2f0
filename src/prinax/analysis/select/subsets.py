"""The arithmetic of choosing columns.

It works on the transposed loadings F, whose column j stands for variable j: FᵀF is the covariance
matrix and FFᵀ = Λ is diagonal. A regressor along the unit vector q explains qᵀΛq of the variance.
"""

import numpy as np

from prinax.core import Array

SPENT = 1e-11  # of its own variance, a column that has so little left adds nothing
TIED = 1 - 1e-7  # of the best score, another counts as equal, and the first column wins
STALE = 1e-3  # once so little is left, scores that were updated by subtraction are made anew
MOST_ROUNDS = 100


class Regression:
    """The regression of all variables on a growing set of them."""

    def __init__(self, values: Array, most: int) -> None:
        self.indices: list[int] = []
        self.gains: list[float] = []
        self.explained = 0.0
        self._values = values
        self._basis, self._rank = np.empty((min(most, len(values)), len(values))), 0

    def residual(self, vectors: Array) -> Array:
        basis = self._basis[: self._rank]
        left: Array = vectors - basis.T @ (basis @ vectors)
        return left

    def add(self, index: int, column: Array) -> Array:
        """Take a column in, and return the new direction that it brings."""
        direction = self.residual(self.residual(column))
        size = direction @ direction
        if size > SPENT / 100 * (column @ column) and self._rank < len(self._basis):
            direction /= np.sqrt(size)
            self._basis[self._rank] = direction
            self._rank += 1
        else:
            direction[:] = 0
        self.indices.append(index)
        self.gains.append(float(self._values @ direction**2))
        self.explained += self.gains[-1]
        return direction


def forward(
    root: Array, values: Array, count: int, fraction: float = 2.0, among: Array | None = None
) -> Regression:
    """Add the best column (of `among`) until there are `count`, or `fraction` is explained."""
    chosen = Regression(values, root.shape[1])
    places = np.arange(root.shape[1]) if among is None else among
    candidates = left = root if among is None else root[:, among]
    floors = SPENT * np.einsum("ij,ij->j", left, left)
    measured_at = np.inf
    while len(chosen.indices) < count and chosen.explained < fraction:
        if (unexplained := max(1 - chosen.explained, 1e-15)) < STALE * measured_at:
            left = chosen.residual(left) if chosen.indices else left
            # With r the residual of a column, it would add rᵀΛr / rᵀr.
            reach = np.einsum("i,ij,ij->j", values, left, left)
            sizes, measured_at = np.einsum("ij,ij->j", left, left), unexplained
        if not (usable := sizes > floors).any():
            break
        best = _first_best(np.where(usable, np.maximum(reach, 0) / np.where(usable, sizes, 1), -1))
        direction = chosen.add(int(places[best]), candidates[:, best])
        along, across = np.array([direction, chosen.residual(values * direction)]) @ left
        reach -= along * (2 * across + along * chosen.gains[-1])
        sizes -= along**2
        floors[best] = np.inf
    return chosen


def _first_best(scores: Array) -> int:
    return int((scores >= TIED * scores.max()).argmax())


def principal_features(axes: Array) -> Array:
    """Cluster the variables by their weights in k components, and give the best of each cluster.

    This is k-means with lines through the origin for centres, so that x and −x, or x and 10x, fall
    together. Absolute weights would also join (a, b) and (a, −b), which are unrelated variables.
    """
    from scipy.linalg import qr

    count, width = axes.shape
    # Pivoting starts from variables that are far apart, without luck. The slope settles ties.
    seeds = qr(axes * np.linspace(1, TIED, width), mode="r", pivoting=True)[1][:count]
    centres, clusters = axes[:, seeds], np.full(width, -1)
    for _ in range(MOST_ROUNDS):
        along = (centres / np.linalg.norm(centres, axis=0)).T @ axes
        nearest = np.abs(along).argmax(axis=0)
        nearest[seeds] = np.arange(count)  # so that no cluster is left empty
        along *= nearest == np.arange(count)[:, None]
        sizes = np.abs(along)
        seeds = (sizes >= TIED * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
        if np.array_equal(nearest, clusters):
            break
        centres, clusters = axes @ along.T, nearest
    return np.sort(seeds)
