"""How far each row lies from a fit: T² within its components, and Q off them."""

from typing import NamedTuple, Self

import numpy as np

from prinax.core import FLOAT64, Array, Block, Needs, Rows, Source
from prinax.core.block import split_centre
from prinax.core.memory import LONGEST_BLOCK
from prinax.steps.scaler import Scaler

CANCELLED = 1e-5  # a difference this small against its terms has lost too many digits
DENSE_CELLS = 250_000  # made dense at once


class Ruler(NamedTuple):
    """With z = (x − offset) / scale and scores t = zPᵀ: T² = Σ t²/λ, and Q = |z − tP|².

    Only small arrays are held, for a cluster's sake.
    """

    scaler: Scaler
    components: Array
    eigenvalues: Array
    shift: Array | None  # taken off the rows; r, the rest of the offset, comes off the products
    matrix: Array  # from the shifted rows to their products with P and with r / scale
    centre: Array  # the same products of r
    weights: Array | None  # 1 / scale², or None where that is 1

    @classmethod
    def of(cls, scaler: Scaler, components: Array, eigenvalues: Array) -> Self:
        scale, (shift, rest) = scaler.scale, split_centre(scaler.offset, scaler.std, FLOAT64)
        matrix = np.ascontiguousarray((np.vstack([components, rest / scale]) / scale).T)
        weights = None if (scale == 1).all() else scale**-2.0
        return cls(scaler, components, eigenvalues, shift, matrix, rest @ matrix, weights)

    def distances(self, block: Block) -> tuple[Array, Array]:
        """T² and Q. Q is |z|² − |t|², which keeps sparse rows sparse, unless that cancels."""
        if block.n_rows == 0:
            return np.empty(0), np.empty(0)
        shifted = block.shifted(self.shift)
        products = self._products(shifted)
        if not np.isfinite(products[0].sum()):
            block.require_finite()
        squares = np.square(products[:-1], out=products[:-1])
        t2, within = np.array([1 / self.eigenvalues, np.ones(len(squares))]) @ squares
        if len(self.components) == len(self.matrix):
            return t2, np.zeros(len(t2))
        lengths = block.fetch(self._scaled_squares(shifted))
        q = lengths - within
        q -= 2 * products[-1] + self.centre[-1]
        for rows in self.in_pieces(~(q > CANCELLED * (lengths + self.centre[-1]))):
            q[rows] = self.contributions(block.holding(block.take(rows)), "q").sum(axis=1)
        return t2, q

    def _products(self, block: Block) -> Array:
        """With a column for each row, so that what follows runs along long lines."""
        if type(block.values) is not np.ndarray:
            return block.fetch(block.scores(self.matrix, self.centre)).T
        products: Array = self.matrix.T @ block.values.T
        products -= self.centre[:, None]
        return products

    def _scaled_squares(self, block: Block) -> Rows:
        values, weights = block.values, self.weights
        is_array = isinstance(values, np.ndarray)
        if weights is None and is_array and values.shape[1] >= 64 and values.flags.c_contiguous:
            return np.vecdot(values, values)
        if weights is None:
            return np.einsum("ij,ij->i", values, values) if is_array else block.row_squares()
        if is_array and values.size > LONGEST_BLOCK:
            # Slower than squaring a copy in cache, but `needs` has promised to copy no long block.
            return np.einsum("ij,ij,j->i", values, values, weights)
        return block.with_cells(block.cells * block.cells).values @ block.load(weights)

    def needs(self, source: Source) -> Needs:
        """Of a pass that calls `distances`."""
        return source.product_needs(self.shift, FLOAT64)

    def contributions(self, block: Block, statistic: str) -> Array:
        """Each variable's part of each row's "t2" or "q". They are squares that add up to it."""
        return self.parts(block.fetch(self.scaler.apply(block)), statistic)

    def parts(self, scaled: Array, statistic: str) -> Array:
        scores = scaled @ self.components.T
        if statistic == "t2":
            parts: Array = (scores / np.sqrt(self.eigenvalues)) @ self.components
        elif len(self.components) == len(self.matrix):
            parts = np.zeros_like(scaled)
        else:
            parts = scaled - scores @ self.components
        parts *= parts
        return parts

    def in_pieces(self, mask: Array) -> list[Array]:
        """The marked rows, so few at a time that they may be made dense."""
        rows, step = np.flatnonzero(mask), max(1, DENSE_CELLS // len(self.matrix))
        return [rows[start : start + step] for start in range(0, len(rows), step)]
