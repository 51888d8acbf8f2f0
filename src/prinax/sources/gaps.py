"""Missing values: counting them, dropping their rows, and filling them from a model."""

from functools import partial
from typing import NamedTuple

import numpy as np

from prinax.arrays import FLOAT64, Array, Rows
from prinax.sources.base import Needs, Source
from prinax.sources.block import Block

MISSING = ("error", "drop", "mean", "impute")


def find_gaps(block: Block) -> tuple[Block, Rows | None]:
    """The block, dense if it has gaps, and their mask, or None where it has none."""
    block = block.shifted(None)
    if block.all_finite(block.cells):
        return block, None
    block.require_finite(gaps_allowed=True)
    block = block.dense()
    return block, block.xp.isnan(block.values)


def _drop(block: Block, only_empty: bool) -> Block:
    block, gaps = find_gaps(block)
    if gaps is None:
        return block
    test = block.xp.all if only_empty else block.xp.any
    return block.where(~block.fetch(test(gaps, axis=1)))


def without_gappy_rows(source: Source, only_empty: bool = False) -> Source:
    return source.then(partial(_drop, only_empty=only_empty), Needs(dense=True))


class Filler(NamedTuple):
    """Fills a row's gaps with the values that its own reconstruction would give them.

    With z = (x − offset) / scale, that is the fixed point z[gaps] = (FᵀF z)[gaps]. The rows of F
    are components shrunk by their noise; with no rows, the gaps get `offset`, the mean.
    """

    offset: Array
    scale: Array
    factors: Array

    def apply(self, source: Source) -> Source:
        wrapped = source.then(self.fill, Needs(dense=True))
        wrapped.read_cost += 1e-8
        return wrapped

    def fill(self, block: Block) -> Block:
        block, gaps = find_gaps(block)
        if gaps is None:
            return block
        xp, guess = block.xp, block.load(self.offset)
        if len(self.factors):
            centred = xp.where(gaps, 0.0, block.values - guess)
            known = centred @ block.load((self.factors / self.scale).T)
            scores = self._solve(block, block.cast(gaps, FLOAT64), known)
            guess = scores @ block.load(self.factors * self.scale) + guess
        return block.holding(xp.where(gaps, guess, block.values))

    def _solve(self, block: Block, gaps: Rows, known: Rows) -> Rows:
        """Solve (I − F diag(gaps) Fᵀ) t = known for all rows at once, by conjugate gradients."""
        xp, count = block.xp, len(self.factors)
        factors, ones = block.load(self.factors), block.load(np.ones((count, 1)))
        scores, residual, direction = xp.zeros_like(known), known, known
        size = (residual * residual) @ ones
        enough = size * 1e-24
        # Exact arithmetic would need at most `count` rounds.
        for _ in range(4 * count + 10):
            active = size > enough
            if not xp.any(active):
                break
            image = direction @ factors
            image *= gaps
            image = direction - image @ factors.T
            step = xp.where(active, size / ((direction * image) @ ones), 0.0)
            scores, residual = scores + step * direction, residual - step * image
            before, size = size, (residual * residual) @ ones
            direction = residual + xp.where(active, size / before, 0.0) * direction
        return scores
