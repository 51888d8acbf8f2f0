"""Scaling."""

from prinax.core import Block
from prinax.core.arrays import FLOAT64, Array, DType, Rows
from prinax.steps.recipe import Recipe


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
