"""Missing values: dropping their rows, and filling them from a model."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from prinax.core import FLOAT32, FLOAT64, Array, Block, Needs, Rows, Source
from prinax.errors import counted, series
from prinax.solvers import Solution

EXACT = 1e-12  # the relative error of a filled row's scores


def find_gaps(block: Block) -> tuple[Block, Rows | None]:
    """The block, dense if it has gaps, and their mask, or None where it has none."""
    block = block.shifted(None)
    if block.all_finite(block.cells):
        return block, None
    block.require_finite(gaps_allowed=True)
    # R's NA is a signalling NaN, and `Block.filled` needs the quiet one that arithmetic makes.
    block = block.holding_dense(block.dense().values * 1.0)
    return block, block.xp.isnan(block.values)


def with_codes_as_gaps(codes: Sequence[float], block: Block) -> Block:
    block = block.shifted(None)
    cells = block.cells
    for code in codes:
        cells = block.xp.where(cells == code, np.nan, cells)
    return block.with_cells(cells)


def usable_rows(missing: str, block: Block, gaps: Rows) -> Array:
    """A fit leaves out the rows without any value, or under "drop" those with any gap."""
    return ~block.fetch((block.xp.any if missing == "drop" else block.xp.all)(gaps, axis=1))


def _drop(missing: str, block: Block) -> Block:
    block, gaps = find_gaps(block)
    return block if gaps is None else block.where(usable_rows(missing, block, gaps))


def without_gappy_rows(source: Source, missing: str) -> Source:
    return source.then(partial(_drop, missing), Needs(dense=True))


class Filler(NamedTuple):
    """Fills a row's gaps with the values that its own reconstruction would give them.

    With z = (x − offset) / scale, that is the fixed point z[gaps] = (FᵀF z)[gaps]. The rows of F
    are components shrunk by their noise; with no rows, the gaps get `offset`, the mean.
    """

    offset: Array
    scale: Array
    factors: Array

    def apply(self, source: Source, error: float = EXACT) -> Source:
        if not len(self.factors) and (filled := source.filled_with(self.offset)):
            return filled
        wrapped = source.then(partial(self.fill, error=error), Needs(dense=True))
        wrapped.read_cost += 1e-8
        return wrapped

    def fill(self, block: Block, error: float = EXACT) -> Block:
        block, gaps = find_gaps(block)
        return block if gaps is None else self.fill_in(block, gaps, error)

    def fill_in(self, block: Block, gaps: Rows, error: float = EXACT) -> Block:
        """For what `find_gaps` returns."""
        guess = block.load(self.offset)
        if len(self.factors):
            centred = block.filled(guess)
            centred -= guess
            known = block.load(self.factors / self.scale) @ centred.T
            scores = self._solve(block, block.cast(gaps, FLOAT64), known, error)
            guess = scores.T @ block.load(self.factors * self.scale)
            guess += block.load(self.offset)
        return block.holding(block.filled(guess))

    def _solve(self, block: Block, gaps: Rows, known: Rows, error: float) -> Rows:
        """Solve (I − F diag(gaps) Fᵀ) t = known, which has a column for each row."""
        count, width = self.factors.shape
        # Each row's own matrix must be small, and unshrunk components can make it singular.
        small = count**2 <= 2 * min(width, 100)
        if small and np.linalg.eigvalsh(self.factors @ self.factors.T)[-1] < 1 - 2e-5:
            return _by_elimination(block, self.factors, gaps, known)
        operands = block.load(self.factors), gaps, known
        if error > 1e-5 and 1e-10 < float(block.xp.max(block.xp.abs(known))) < 1e10:
            operands = tuple(block.cast(x, FLOAT32) for x in operands)
        return block.cast(_by_conjugate_gradients(block, error, *operands), FLOAT64)


def gaps_in_words(gaps: Array, names: Sequence[str], filler: Filler) -> str:
    order = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]
    verb = "Imputed" if len(filler.factors) else "Filled with the column mean"
    counts = series([f"{names[column]!r} {gaps[column]:,}" for column in order], 20)
    return f"{verb} {counted(int(gaps.sum()), 'missing cell')}, by column: {counts}."


def mean_filler(means: Array) -> Filler:
    return Filler(means, np.ones(len(means)), np.empty((0, len(means))))


def filler_from(solution: Solution, rank: int) -> Filler:
    columns, rank = solution.columns, min(rank, len(solution.components))
    values = solution.values[:rank]
    if rank == 0:
        return mean_filler(columns.mean)
    # The residual variance over its degrees of freedom, as in the R package missMDA.
    n, d = columns.effective_rows, int(np.count_nonzero(columns.variances))
    residual = max(columns.total_variance - float(values.sum()), 0.0)
    noise = n * d / min(d, n - 1) * residual / ((n - 1 - rank) * (d - rank))
    noise = min(noise, solution.values[rank])
    factors = np.sqrt(np.maximum(1 - noise / values, 0))[:, None] * solution.components[:rank]
    return Filler(columns.offset, columns.scale, factors * (columns.variances > 0))


def _by_elimination(block: Block, factors: Array, gaps: Rows, known: Rows) -> Rows:
    """Gauss-Jordan on all rows at once. Positive definite matrices need no pivoting."""
    xp, (count, width) = block.xp, factors.shape
    pairs = block.load((factors[:, None] * factors).reshape(-1, width))
    matrices = block.load(np.eye(count).reshape(-1, 1)) - pairs @ gaps.T
    table = xp.concat([xp.reshape(matrices, (count, count, -1)), known[:, None, :]], axis=1)
    for pivot in range(count):
        rest = slice(pivot + 1, None)
        row = table[pivot, rest, :] / table[pivot, pivot, :]
        table[:, rest, :] -= table[:, pivot, None, :] * row
        table[pivot, rest, :] = row
    return table[:, count, :]


def _by_conjugate_gradients(
    block: Block, error: float, factors: Rows, gaps: Rows, known: Rows
) -> Rows:
    xp = block.xp
    scores, residual, direction = xp.zeros_like(known), known, known
    size = xp.sum(residual * residual, axis=0)
    enough = size * error**2
    # Exact arithmetic would need no more rounds than there are components.
    for _ in range(4 * known.shape[0] + 10):
        active = size > enough
        if not xp.any(active):
            break
        image = direction - factors @ ((direction.T @ factors) * gaps).T
        step = xp.where(active, size / xp.sum(direction * image, axis=0), 0.0)
        scores, residual = scores + step * direction, residual - step * image
        before, size = size, xp.sum(residual * residual, axis=0)
        direction = residual + xp.where(active, size / before, 0.0) * direction
    return scores
