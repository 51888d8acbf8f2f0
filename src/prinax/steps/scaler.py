"""The last stage of a pipeline: each variable centred and scaled."""

from typing import Any, NamedTuple

import numpy as np

from prinax.core import FLOAT64, Array, Block, DType, Rows


class Scaler(NamedTuple):
    """A row x becomes z = (x − offset) / scale. The solvers fold that into their products."""

    mean: Array
    std: Array
    offset: Array  # the mean, unless the fit did not centre
    scale: Array
    n_samples: int = 0
    effective_samples: float = 0  # n_samples, or as many rows as their weights are worth
    scaling: Any = None
    feature_range: tuple[float, float] = (0.0, 1.0)
    center: bool = True
    column_weights: Array | None = None  # they are part of `scale`
    indicators: int = 0  # the last so many variables mark categories, and are scaled by shares

    def apply(self, block: Block, dtype: DType = FLOAT64) -> Rows:
        """The dense z of a block."""
        block = block.dense()
        scaled = block.shifted(self.offset).values
        scaled /= block.load(self.scale, FLOAT64)
        if not block.xp.isfinite(block.xp.sum(scaled)):
            block.require_finite()
        return block.cast(scaled, dtype)

    @property
    def scales(self) -> bool:
        return bool(self.scaling or self.indicators) or self.column_weights is not None

    @property
    def zscored(self) -> bool:
        return (
            bool(self.scaling == "zscore") and self.column_weights is None and not self.indicators
        )

    @property
    def style(self) -> str:
        """The format of loadings, which after z-scoring are correlations."""
        return ".3f" if self.zscored else ".4g"

    @property
    def lift(self) -> Array:
        """What an uncentred fit left of the means: it adds lift · liftᵀ to the covariances."""
        rows = self.effective_samples
        lift: Array = (self.mean - self.offset) / self.scale * np.sqrt(rows / (rows - 1))
        return lift

    @property
    def variances(self) -> Array:
        """The diagonal of the matrix that was decomposed."""
        variances: Array = (self.std / self.scale) ** 2 + self.lift**2
        return variances


UNFITTED = Scaler(*np.empty((4, 0)))
