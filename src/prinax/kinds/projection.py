"""The arithmetic of scores, a block at a time."""

from operator import iadd
from typing import NamedTuple, Self

import numpy as np

from prinax.core import Block, Source
from prinax.core.arrays import FLOAT32, FLOAT64, Array, DType, Rows, smallest
from prinax.core.block import STAGED_VECTORS, split_centre

LONG_BLOCK = 2048  # rows


class Projection(NamedTuple):
    """Scores as (X − shift) · matrix − offset, with scaling and whitening folded in."""

    shift: Array | None
    matrix: Array
    offset: Array
    working: DType
    dtype: DType

    @classmethod
    def of(cls, matrix: Array, values: Array, centre: Array, spread: Array, source: Source) -> Self:
        """(X − centre) · matrix, for scores of these variances from columns of this spread."""
        working = FLOAT32 if source.narrow and _fits_float32(values, matrix) else FLOAT64
        if smallest(spread) == 0:
            spread = np.where(matrix.any(axis=1), spread, np.inf)
        shift, rest = split_centre(centre, spread, working)
        # SciPy would otherwise copy the matrix into row order for each block.
        typed = matrix.astype(working, "K" if source.density is None else "C", copy=False)
        return cls(shift, typed, rest.dot(matrix), working, source.dtype)

    def over(self, source: Source) -> Rows:
        """The scores of all rows."""
        if (scores := source.reduce_panels(self.share_of, iadd)) is not None:
            return (scores - self.offset).astype(self.dtype, "C", copy=False)
        needs = source.product_needs(self.shift, self.working)
        if (count := self.matrix.shape[1]) > STAGED_VECTORS:
            needs = needs._replace(least_rows=min(4 * count, LONG_BLOCK))
        return source.map(self.scores, needs)

    def scores(self, block: Block) -> Rows:
        scores = block.operand(self.shift, self.working).scores(self.matrix, self.offset)
        # A bad value spoils every score of its row, so one column tells.
        if not block.all_finite(scores[:, :1]):
            block.require_finite()
        return block.cast(scores, self.dtype)

    def share_of(self, block: Block, columns: slice) -> Array:
        """What a block of these columns adds to the scores, before the offset."""
        shift = None if self.shift is None else self.shift[columns]
        part = Projection(shift, self.matrix[columns], 0 * self.offset, self.working, FLOAT64)
        return block.fetch(part.scores(block))


def _fits_float32(values: Array, matrix: Array) -> bool:
    """Rounding goes with the first component, so it would swamp the scores of a far smaller one."""
    largest = np.abs(matrix).max(initial=0)
    return len(values) > 0 and values[-1] > 1e-6 * values[0] and 1e-20 < largest < 1e20
