"""The arithmetic of scores, scaled tables and reconstructions, a block at a time."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from prinax.arrays import FLOAT32, FLOAT64, Array, DType, Rows, smallest
from prinax.sources import Block, Recipe
from prinax.sources.block import split_centre

if TYPE_CHECKING:
    from prinax.model.model import Model


class Projection(NamedTuple):
    """Scores as (X − shift) · matrix − offset, with scaling and whitening folded in."""

    shift: Array | None
    matrix: Array
    offset: Array
    working: DType
    dtype: DType

    @classmethod
    def of(cls, model: "Model", factors: Array | None, dtype: DType, narrow: bool) -> Self:
        matrix = model.components.T
        if model.scaling:
            matrix = matrix / model.scale[:, None]
        if factors is not None:
            matrix = matrix * factors
        working = FLOAT32 if narrow and _fits_float32(model, matrix) else FLOAT64
        spread = model.std
        if smallest(spread) == 0:
            spread = np.where(matrix.any(axis=1), spread, np.inf)
        shift, rest = split_centre(model.offset, spread, working)
        return cls(shift, matrix.astype(working, copy=False), rest.dot(matrix), working, dtype)

    def scores(self, block: Block) -> Rows:
        scores = block.shifted(self.shift, self.working).scores(self.matrix, self.offset)
        # A bad value spoils every score of its row, so one column tells.
        if not block.all_finite(scores[:, :1]):
            block.require_finite()
        return block.cast(scores, self.dtype)

    def share_of(self, block: Block, columns: slice) -> Array:
        """What a block of these columns adds to the scores, before the offset."""
        shift = None if self.shift is None else self.shift[columns]
        part = Projection(shift, self.matrix[columns], 0 * self.offset, self.working, FLOAT64)
        return block.fetch(part.scores(block))


def _fits_float32(model: "Model", matrix: Array) -> bool:
    """Rounding goes with the first component, so it would swamp the scores of a far smaller one."""
    values = model.eigenvalues[~model.null]
    largest = np.abs(matrix).max(initial=0)
    return len(values) > 0 and values[-1] > 1e-6 * values[0] and 1e-20 < largest < 1e20


def standardize(block: Block, offset: Array, scale: Array, dtype: DType = FLOAT64) -> Rows:
    block = block.dense()
    scaled = block.shifted(offset).values
    scaled /= block.load(scale, FLOAT64)
    if not block.xp.isfinite(block.xp.sum(scaled)):
        block.require_finite()
    return block.cast(scaled, dtype)


def reconstruct(block: Block, matrix: Array, offset: Array, recipe: Recipe, dtype: DType) -> Rows:
    block.require_finite()
    block = block.dense().shifted(None, FLOAT64 if recipe.log else dtype)
    return block.cast(recipe.undo(block.holding(block.scores(matrix, -offset))), dtype)
