"""The centred kernel matrix as one more side for the solvers."""

from collections.abc import Callable, Iterator
from operator import iadd
from typing import NamedTuple

import numpy as np

from prinax import progress
from prinax.core import FLOAT64, Array, ArraySource, DType, Rows
from prinax.core.arrays import EPSILON
from prinax.core.threads import fold, own_threads
from prinax.errors import PrinaxError, option
from prinax.kinds.kernel.tiles import Tiles, finite
from prinax.solvers import Columns, Goal, ScaledTable, Scaling, require_memory
from prinax.solvers.eigen import eigen
from prinax.solvers.lanczos import solve_iteratively
from prinax.solvers.sides import RowSide
from prinax.solvers.signs import rule_signs

MOST_KEPT = 640e6  # bytes of tiles. A larger kernel is made again for each product.
FORMED = 700  # rows; up to so many, or for a tenth as many components, the matrix is formed
COMPILED = 8000  # rows, from which the products repay loading a Numba kernel
ROUNDING = 1e-12  # of the first eigenvalue, as in scikit-learn

Maker = Callable[[int], Callable[[int, Array | None], Array]]
"""From a strip of rows to what makes its tiles, given a strip of columns and perhaps a buffer."""


class Eigenpairs(NamedTuple):
    values: Array  # of the components, then the next one
    duals: Array  # components × rows: scores are (kernel − means) · dualsᵀ
    means: Array  # of the kernel's columns
    total: float
    error: float
    route: str
    passes: int


def maker_of(tiles: Tiles, rows: Rows) -> Maker:
    def strip(index: int) -> Callable[[int, Array | None], Array]:
        operand = tiles.operand(rows[tiles.spans[index]])
        return lambda other, out: tiles.tile(operand, other, out)

    return strip


def _add_products(tile: Array, down: Array, across: Array, own: Array, mirrored: Array) -> None:
    own += tile @ across
    mirrored += tile.T @ down


class KernelMatrix(RowSide):
    """R(I − 1sᵀ)K(I − s1ᵀ)R, for the rows' shares s and R = √(weights / divisor).

    Its eigenvalues are the variances of the scores. Only the lower triangle of K is made.
    """

    def __init__(self, maker: Maker, spans: list[slice], weights: Array, columns: Columns) -> None:
        self._maker, self._spans, self.size = maker, spans, len(weights)
        self._roots, self._shares = np.sqrt(weights / columns.divisor), weights / weights.sum()
        self._kept: dict[int, list[Array]] = {}
        self._keeps = 4 * self.size**2 <= MOST_KEPT
        strips = [maker(at)(at, None).diagonal().copy() for at in range(len(spans))]
        self._diagonal, self._means = finite(np.concat(strips)), np.empty(0)
        # The solvers take the rows for the variables. Until the means are known, the uncentred
        # trace stands in for the total, as their unit.
        self.table = ScaledTable(ArraySource(np.empty((0, self.size))), Scaling())
        unit = float(np.abs(self._diagonal) @ self._roots**2) or 1.0
        facts = {"mean": np.zeros(self.size), "n_rows": self.size, "rank": self.size - 1}
        self.table.known_columns = columns._replace(total_variance=unit, **facts)  # type: ignore[arg-type]

    def solved(self, goal: Goal, solver: str = "auto") -> Eigenpairs:
        keep, size, solution = goal.keep, self.size, None
        if isinstance(keep, int) and keep > size:
            asked = option("n_components", keep)
            raise PrinaxError(f"{asked} is more than fit: {size:,} rows give at most {size:,}.")
        most = size // 10 if solver == "auto" and 24 * size**2 < 4e9 else size
        few = keep is not None and not callable(keep) and (isinstance(keep, float) or keep <= most)
        if few and (solver == "lanczos" or (solver == "auto" and size > FORMED)):
            if isinstance(keep, float):
                self._measure()
            # Where each product makes the tiles again, fewer and wider ones are cheaper.
            width = (8 if self._keeps else 16) * (1 + (isinstance(keep, int) and keep > 24))
            with own_threads():
                solution = solve_iteratively(self, goal, width, lambda _, wanted, __: wanted > most)
        if solution is None:
            values, vectors, error = self._directly(goal)
        else:
            values, vectors = solution.values, solution.components * self._roots
            vectors, error = vectors / np.linalg.norm(vectors, axis=1)[:, None], solution.error
        self._measure()
        # Centring cancels the kernel's own size, and what is left of that is no component.
        floor = 8 * EPSILON[FLOAT64] * float(np.abs(self._diagonal) @ self._roots**2)
        values = np.where(values > max(ROUNDING * values[0], floor), values, 0)
        live = np.count_nonzero(values[:-1])
        if keep is None or callable(keep):
            values = np.append(values[:live], 0)
        duals, vectors = np.zeros((len(values) - 1, size)), vectors[:live]
        signs = rule_signs(vectors / self._roots)
        duals[:live] = self._lift(vectors) * (signs / np.sqrt(values[:live]))[:, None]
        # A kernel that is not positive has a trace under its positive eigenvalues' sum.
        total = max(self._trace, float(values.sum())) * bool(values[0])
        route = "gram" if solution is None else "lanczos"
        return Eigenpairs(values, duals, self._means, total, error, route, self.table.passes)

    def _directly(self, goal: Goal) -> tuple[Array, Array, float]:
        require_memory(f"Every component of a kernel of {self.size:,} rows", 24 * self.size**2)
        matrix = self.matrix(FLOAT64)[0]
        # `eigen` takes the largest diagonal entry for its unit, and here none may be positive.
        lift = 2 * max(-float(matrix.diagonal().max()), 0)
        matrix[np.diag_indices(self.size)] += lift
        found = eigen(matrix, goal.keep if isinstance(goal.keep, int) else 0)
        values, leading = np.maximum(found.values - lift, 0), found.leading
        self._measure()
        every = goal._replace(keep=None) if callable(goal.keep) else goal
        count = every.how_many(values, self.table.columns)
        kept = values[:count][values[:count] > ROUNDING * values[0]]
        error = 16 * EPSILON[FLOAT64] * (kept[0] / kept[-1] if len(kept) else 1)
        return np.append(values, 0)[: count + 1], leading(len(kept)), float(error)

    def _measure(self) -> None:
        if not len(self._means):
            self.times(np.empty((0, self.size)), FLOAT64)
        centred = self._diagonal - 2 * self._means + self._shares @ self._means
        if (trace := float(centred @ self._roots**2)) > 0:
            self.table.known_columns = self.table.columns._replace(total_variance=trace)
        self._trace = trace

    def matrix(self, dtype: DType) -> tuple[Array, Array]:
        self.table.passes += 1
        kernel, spans = np.empty((self.size, self.size)), self._spans
        for index, rows in enumerate(spans):
            for other, tile in enumerate(self._strip(index, keep=False)):
                kernel[spans[other], rows], kernel[rows, spans[other]] = tile.T, tile
        self._kept.clear()
        self._means = finite(kernel @ self._shares)
        return self._lower(self._lower(kernel).T), np.abs(self._diagonal) * self._roots**2

    def times(self, vectors: Array, dtype: DType) -> Array:
        self.table.passes += 1
        progress.begin_pass()
        lifted, spans = self._lift(vectors), self._spans
        if first := not len(self._means):  # They ride on the first product.
            lifted = np.vstack([lifted, self._shares])
        add, lanes = _add_products, len(lifted)
        if self.size >= COMPILED:
            from prinax.kinds.kernel.both_ways import add_products

            add, lanes = add_products, 8
        padded = np.pad(lifted, ((0, -len(lifted) % lanes), (0, 0)))
        panels = np.ascontiguousarray(padded.reshape(-1, lanes, self.size).mT)
        parts = [list(panels[:, span]) for span in spans]

        def of_strips(indices: range) -> Array:
            total, unused = np.zeros(panels.shape), np.zeros(panels.shape)
            sums = [list(total[:, span]) for span in spans]
            for done, index in enumerate(indices, 1):
                # A tile on the diagonal is its own mirror image.
                mirrors = [*sums[:index], list(unused[:, spans[index]])]
                for other, tile in enumerate(self._strip(index, self._keeps)):
                    for operands in zip(
                        parts[index], parts[other], sums[index], mirrors[other], strict=True
                    ):
                        add(tile, *operands)
                progress.report((done / len(indices)) ** 2)
            return total

        with own_threads() as workers, np.errstate(all="ignore"):
            shares = [range(worker, len(spans), workers) for worker in range(workers)]
            total = finite(fold(shares, of_strips, iadd, workers))
        product = total.mT.reshape(-1, self.size)[: len(lifted)]
        if first:
            product, self._means = product[:-1], product[-1].copy()
        return self._lower(product)

    def _strip(self, index: int, keep: bool) -> Iterator[Array]:
        """The tiles of some rows, up to the diagonal."""
        if index in self._kept:
            yield from self._kept[index]
            return
        make, rows = self._maker(index), self._spans[index]
        height, tiles = rows.stop - rows.start, list[Array]()
        # One allocation for a strip is large enough to get large pages, which fault in sooner.
        room = np.empty(height * (rows.stop if keep else self._spans[0].stop + 1))
        for other, span in enumerate(self._spans[: index + 1]):
            start, width = height * span.start * keep, span.stop - span.start
            yield (tile := make(other, room[start : start + height * width].reshape(height, width)))
            tiles += [tile] * keep
        if keep:
            self._kept[index] = tiles

    def matrix_in(self, basis: Array) -> Array:
        rotated: Array = self.times(basis, FLOAT64) @ basis.T
        return rotated

    def components(self, values: Array, vectors: Array, dtype: DType) -> Array:
        """The scores, at unit length, since they decide the signs."""
        scores = vectors / self._roots
        unit: Array = scores / np.linalg.norm(scores, axis=1)[:, None]
        return unit
