"""How far each row lies from a model: T² within its components, and Q off them."""

from typing import NamedTuple, Self

import numpy as np

from prinax.analysis.outliers.limits import Limits
from prinax.core import FLOAT64, Array, Block, Needs, Rows, Source
from prinax.core.block import split_centre
from prinax.core.memory import LONGEST_BLOCK
from prinax.model import Model
from prinax.steps.scaler import Scaler

BLAMED = 3  # variables named for each flagged row
CANCELLED = 1e-5  # a difference this small against its terms has lost too many digits
SQUARABLE = 1e145  # a wilder value would make every variable's part infinite
DENSE_CELLS = 250_000  # made dense at once


class Gauge(NamedTuple):
    """With z = (x − offset) / scale and scores t = zPᵀ: T² = Σ t²/λ, and Q = |z − tP|².

    A component without variance counts towards Q. Only small arrays are held, for a cluster's sake.
    """

    scaler: Scaler
    components: Array
    eigenvalues: Array
    shift: Array | None  # taken off the rows; r, the rest of the offset, comes off the products
    matrix: Array  # from the shifted rows to their products with P and with r / scale
    centre: Array  # the same products of r
    weights: Array | None  # 1 / scale², or None where that is 1

    @classmethod
    def of(cls, model: Model) -> Self:
        components = model.components[~model.decomposition.null]
        shift, rest = split_centre(model.offset, model.std, FLOAT64)
        matrix = np.ascontiguousarray((np.vstack([components, rest / model.scale]) / model.scale).T)
        values = model.eigenvalues[~model.decomposition.null]
        weights = None if (model.scale == 1).all() else model.scale**-2.0
        centre = rest @ matrix
        return cls(model.pipeline.scaler, components, values, shift, matrix, centre, weights)

    def distances(self, block: Block) -> tuple[Array, Array]:
        """T² and Q. Q is |z|² − |t|², which keeps sparse rows sparse, unless that cancels."""
        if block.n_rows == 0:
            return np.empty(0), np.empty(0)
        shifted = block.shifted(self.shift)
        products = block.fetch(shifted.scores(self.matrix, self.centre))
        squares = products[:, :-1] ** 2
        t2 = squares @ (1 / self.eigenvalues)
        if not np.isfinite(products[:, 0]).all():
            block.require_finite()
        if len(self.components) == len(self.matrix):
            return t2, np.zeros(len(t2))
        lengths = block.fetch(self._scaled_squares(shifted))
        q = lengths - 2 * products[:, -1] - self.centre[-1] - squares @ np.ones(squares.shape[1])
        for rows in self._in_pieces(~(q > CANCELLED * (lengths + self.centre[-1]))):
            q[rows] = self.contributions(block.holding(block.take(rows)), "q").sum(axis=1)
        return t2, q

    def _scaled_squares(self, block: Block) -> Rows:
        values, weights = block.values, self.weights
        is_array = isinstance(values, np.ndarray)
        if weights is None:
            return np.einsum("ij,ij->i", values, values) if is_array else block.row_squares()
        if is_array and values.size > LONGEST_BLOCK:
            # Slower than squaring a copy in cache, but `needs` has promised to copy no long block.
            return np.einsum("ij,ij,j->i", values, values, weights)
        return block.with_cells(block.cells * block.cells).values @ block.load(weights)

    def needs(self, source: Source) -> Needs:
        """Of a pass that calls `distances` or `judge`."""
        return source.product_needs(self.shift, FLOAT64)

    def contributions(self, block: Block, statistic: str) -> Array:
        """Each variable's part of each row's "t2" or "q". They are squares that add up to it."""
        return self._parts(self._scaled(block), statistic)

    def _scaled(self, block: Block) -> Array:
        return block.fetch(self.scaler.apply(block))

    def _parts(self, scaled: Array, statistic: str) -> Array:
        scores = scaled @ self.components.T
        if statistic == "t2":
            parts: Array = (scores / np.sqrt(self.eigenvalues)) @ self.components
        elif len(self.components) == len(self.matrix):
            parts = np.zeros_like(scaled)
        else:
            parts = scaled - scores @ self.components
        parts *= parts
        return parts

    def judge(self, block: Block, limits: Limits) -> Rows:
        """For each row T², Q, the BLAMED variables and their shares, as `Verdicts` reads them."""
        t2, q = self.distances(block)
        table = np.zeros((len(t2), 2 + 2 * BLAMED))
        table[:, 0], table[:, 1] = t2, q
        over_t2, over_q = ~(t2 <= limits.t2), ~(q <= limits.q)
        # A row over both limits is explained by the one that it passes by the larger factor.
        by_t2 = over_t2 & (~over_q | (t2 * limits.q > q * limits.t2))
        for statistic, chosen in (("t2", by_t2), ("q", over_q & ~by_t2)):
            for rows in self._in_pieces(chosen):
                scaled = self._scaled(block.holding(block.take(rows)))
                parts = self._parts(scaled.clip(-SQUARABLE, SQUARABLE), statistic)
                totals, each = parts.sum(axis=1), np.arange(len(rows))
                for rank in range(BLAMED):
                    worst = parts.argmax(axis=1)
                    table[rows, 2 + rank] = worst
                    table[rows, 2 + BLAMED + rank] = parts[each, worst] / totals
                    parts[each, worst] = 0
        return block.load(table, FLOAT64)

    def _in_pieces(self, mask: Array) -> list[Array]:
        rows, step = np.flatnonzero(mask), max(1, DENSE_CELLS // len(self.matrix))
        return [rows[start : start + step] for start in range(0, len(rows), step)]


class Verdicts(NamedTuple):
    """The columns of what `Gauge.judge` returns. They are lazy where that is."""

    t2: Rows
    q: Rows
    over_t2: Rows
    over_q: Rows
    variables: Rows
    shares: Rows

    @classmethod
    def of(cls, table: Rows, limits: Limits) -> Self:
        t2, q, last = table[:, 0], table[:, 1], 2 + BLAMED
        return cls(t2, q, ~(t2 <= limits.t2), ~(q <= limits.q), table[:, 2:last], table[:, last:])

    @property
    def flagged(self) -> Rows:
        return self.over_t2 | self.over_q

    def blame(self, row: int, names: tuple[str, ...]) -> list[tuple[str, float]]:
        """The variables that contribute most to a flagged row, and their shares."""
        pairs = zip(self.variables[row].tolist(), self.shares[row].tolist(), strict=True)
        return [(names[int(variable)], share) for variable, share in pairs if not share < 0.005]
