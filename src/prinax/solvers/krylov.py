"""A block Krylov space with full reorthogonalisation and thick restarts.

It keeps A·Q = Q·H + P·B (Stewart's Krylov-Schur form), where the rows of `basis` are first
vectors to stay clear of, then Q, whose products are known, and then the pending block P.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prinax.core.arrays import Array


class Ritz(NamedTuple):
    """The best eigenpairs within the space, descending."""

    values: Array
    coordinates: Array  # of each vector in Q, as columns
    residuals: Array  # ‖Av − θv‖
    masses: Array  # how many eigenvalues each stands for, by its share of the start block
    noise: Array  # the rounding of the products along each vector

    @property
    def gaps(self) -> Array:
        """From each value to the nearest place where another eigenvalue may lie."""
        below = np.append(self.values[1:] + self.residuals[1:], 0)
        gaps: Array = np.minimum(-np.diff(self.values, prepend=np.inf), self.values - below)
        return gaps


class Krylov:
    def __init__(self, product: Callable[[Array], Array], width: int, locked: Array) -> None:
        self._product, self.width = product, width
        self._random = np.random.default_rng(len(locked))
        self._basis, self._size = locked, locked.shape[1]
        self._projected = np.zeros((len(locked), len(locked)))  # H, with B under it
        self._first = self._coupled = self._known = self._end = len(locked)
        self._append(self._orthonormal(self._random.standard_normal((width, self._size)), 1.0))
        self._start = np.eye(self._end - self._first)  # the start block's coordinates in Q

    def __len__(self) -> int:
        return self._known - self._first

    @property
    def exhausted(self) -> bool:
        return bool(self._known == self._size)

    def step(self) -> None:
        """Multiply the pending block, and make a new one from what the space cannot express."""
        pending = slice(self._known, self._end)
        image = np.ascontiguousarray(self._product(self._basis[pending]))
        # In exact arithmetic only the last two blocks take part. The second round, over all,
        # removes what rounding left, which would grow into false copies of eigenvalues.
        for start in (self._coupled, 0):
            before = np.linalg.norm(image)
            rows = self._basis[start : self._end]
            shares = image @ rows.T
            image -= shares @ rows
            self._projected[start : self._end, pending] += shares.T
        self._coupled, self._known = self._known, self._end
        fresh = self._orthonormal(image, float(before))
        self._append(fresh)
        self._projected[self._known : self._end, pending] = fresh @ image.T

    def ritz(self) -> Ritz:
        known = slice(self._first, self._known)
        projected = self._projected[known, known]
        values, coordinates = np.linalg.eigh((projected + projected.T) / 2)
        values, coordinates = np.maximum(values[::-1], 0), coordinates[:, ::-1].copy()
        coupling = self._projected[self._known : self._end, known]
        residuals = np.linalg.norm(coupling @ coordinates, axis=0)
        # Exact products would leave H symmetric, so its asymmetry measures their rounding.
        noise = np.linalg.norm((projected - projected.T) @ coordinates, axis=0) / len(self) ** 0.5
        start = self._start @ coordinates[: self._start.shape[1]]
        return Ritz(values, coordinates, residuals, (start**2).mean(axis=0) * self._size, noise)

    def vectors(self, ritz: Ritz, count: int) -> Array:
        vectors: Array = ritz.coordinates[:, :count].T @ self._basis[self._first : self._known]
        return vectors

    def restart(self, ritz: Ritz, count: int) -> None:
        """Shrink Q to the leading Ritz vectors, which hold nearly all that was learned."""
        known, pending = slice(self._first, self._known), slice(self._known, self._end)
        coordinates = ritz.coordinates[:, :count]
        projected = coordinates.T @ self._projected[known, known] @ coordinates
        coupling = self._projected[pending, known] @ coordinates
        rows = np.concat([self.vectors(ritz, count), self._basis[pending]])
        self._coupled, self._known = self._first, self._first + count
        self._end = self._first + len(rows)
        self._basis[self._first : self._end] = rows
        self._start = self._start @ coordinates[: self._start.shape[1]]
        self._projected[:] = 0
        kept = slice(self._first, self._known)
        self._projected[self._first : self._end, kept] = np.concat([projected, coupling])

    def _append(self, rows: Array) -> None:
        end = self._end + len(rows)
        if end > len(self._basis):
            room = min(self._size, max(3 * end // 2, end + 12 * self.width))
            basis = np.empty((room, self._size))
            basis[: self._end] = self._basis[: self._end]
            self._basis = basis
            self._projected = np.pad(self._projected, (0, room - len(self._projected)))
        self._basis[self._end : end] = rows
        self._end = end

    def _orthonormal(self, rows: Array, size_before: float) -> Array:
        """An orthonormal block outside the space that spans these rows, filled up at random."""
        space, count = self._basis[: self._end], min(self.width, self._size - self._end)
        if count == len(rows) and len(self):
            values, vectors = np.linalg.eigh(rows @ rows.T)
            if values[0] > 1e-6 * size_before**2 > 0:
                rows = (vectors / np.sqrt(values)).T @ rows
                polished: Array = 1.5 * rows - 0.5 * (rows @ rows.T) @ rows
                return polished
        # Some direction has all but vanished, so normalising it magnifies rounding: project again.
        rows = np.linalg.svd(rows.T, full_matrices=False)[0].T[:count]
        while count:
            rows = rows - (rows @ space.T) @ space
            left, lengths, _ = np.linalg.svd(rows.T, full_matrices=False)
            if lengths[-1] > 0.7:
                return np.asarray(left.T)
            rows, lost = left.T.copy(), lengths < 1e-6
            rows[lost] = self._random.standard_normal((lost.sum(), self._size)) / self._size**0.5
        return rows
