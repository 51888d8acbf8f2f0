"""What a pass learns about the columns, and the centring and scaling that follow from it."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import iadd
from typing import NamedTuple, TypeVar

import numpy as np

from prinax.core import Block, Needs, Source
from prinax.core.arrays import EPSILON, FLOAT64, Array, DType, ones
from prinax.core.memory import PACKED, packs
from prinax.errors import PrinaxError, option
from prinax.solvers.moments import Moments, merge_moments

T = TypeVar("T")

NEGLIGIBLE = 1e-15  # of the largest variance; a column that is weighed down to less gets no weight


class Scaling(NamedTuple):
    kind: str | None = None
    feature_range: Sequence[float] = (0, 1)
    center: bool = True
    relative_weights: bool = False
    column_weights: Array | None = None
    indicators: int = 0  # the last so many columns mark categories

    @property
    def scales(self) -> bool:
        return self.kind is not None or self.column_weights is not None or self.indicators > 0


class Columns(NamedTuple):
    """The scaled table is Z = (X − offset − remainder) / scale; its matrix is ZᵀWZ / divisor."""

    n_rows: int
    weight: float  # Σw
    weight_squares: float  # Σw²
    divisor: float
    mean: Array
    std: Array  # exactly 0 for a constant column
    offset: Array
    remainder: Array  # what rounding took off a large offset
    scale: Array
    variances: Array  # the diagonal of the matrix
    total_variance: float
    extremes: tuple[Array, Array] | None
    rank: int  # the most components that can have variance
    effective_rows: float  # how many rows the weights are worth

    @property
    def multipliers(self) -> Array:
        """1 / scale, or 0 for a column that adds nothing, which keeps its weights exactly 0."""
        multipliers: Array = (self.variances > 0) / self.scale
        return multipliers


def measure(source: Source, scaling: Scaling, square: bool, dtype: DType = FLOAT64) -> Moments:
    """One pass for the means, and the squares or (`square`) all products of the columns."""
    of_block: Callable[[Block], Moments | None]
    of_block = partial(Moments.of, square=square, dtype=dtype, extremes=scaling.kind == "minmax")
    if square and packs(source, dtype):
        of_block = partial(Moments.packed, dtype=dtype, extremes=scaling.kind == "minmax")
        return require_rows(source.reduce(of_block, merge_moments, PACKED))
    if not square and (panels := source.reduce_panels(lambda block, _: [of_block(block)], iadd)):
        return Moments.side_by_side([require_rows(panel) for panel in panels])
    return require_rows(source.reduce(of_block, merge_moments, Needs(square, in_place=not square)))


def require_rows(result: T | None) -> T:
    if result is None:
        raise PrinaxError(
            "No rows are left once those with a missing value or a weight of zero are dropped."
        )
    return result


def summarize(moments: Moments, scaling: Scaling) -> tuple[Columns, Array]:
    """The columns, and the centred products of the moments."""
    weight, shift, remainder, products = moments.centred()
    divisor, effective_rows = _divisor(moments, weight, scaling.relative_weights)
    variances = np.abs(products.diagonal() - moments.excess if products.ndim == 2 else products)
    variances /= divisor
    mean, std = shift + remainder, np.sqrt(variances)
    remainder += shift - mean
    if scaling.kind is None:
        scale = ones(len(mean))
    else:
        # Scaling would blow rounding in the last digit up into a variable.
        std[std <= 2 * EPSILON[FLOAT64] * np.abs(mean)] = 0
        scale = np.where(std > 0, _scale(scaling, mean, std, moments.extremes), 1.0)
        variances = (std / scale) ** 2
    if scaling.indicators:  # As in FAMD, that of a share p gets the variance 1 − p.
        marks = (np.arange(len(mean)) >= len(mean) - scaling.indicators) & (std > 0)
        scale = np.where(marks, np.sqrt(np.abs(mean) * weight / divisor), scale)
        variances = (std / scale) ** 2
    offset = mean
    if not scaling.center:
        offset, remainder = np.zeros_like(mean), np.zeros_like(mean)
        if moments.extremes:
            offset = moments.extremes[0] - scaling.feature_range[0] * scale
        with np.errstate(over="ignore"):
            variances = variances + weight / divisor * ((mean - offset) / scale) ** 2
    if scaling.column_weights is not None:
        scale, variances = _weighed(scaling.column_weights, scale, variances)
    if not (total_variance := float(variances.dot(ones(len(mean))))) < np.inf:
        raise PrinaxError("The values are too large to square in float64. Give them other units.")
    rank = min(moments.n_rows - scaling.center, int(np.count_nonzero(variances)))
    columns = Columns(
        moments.n_rows,
        weight,
        moments.weight_squares,
        divisor,
        mean,
        std,
        offset,
        remainder,
        scale,
        variances,
        total_variance,
        moments.extremes,
        rank,
        effective_rows,
    )
    return columns, products


def scaled_matrix(columns: Columns, products: Array, scaling: Scaling) -> Array:
    """ZᵀWZ / divisor, made in place from the centred products."""
    if not scaling.center:
        lift = columns.mean - columns.offset
        products += columns.weight * lift[:, None] * lift
    if not scaling.scales:
        products /= columns.divisor
    else:
        multipliers = columns.multipliers
        products *= multipliers / columns.divisor
        products *= multipliers[:, None]
    return products


def _weighed(weights: Array, scale: Array, variances: Array) -> tuple[Array, Array]:
    """A weight of 0, as at a pole, leaves a finite scale, which no product then uses."""
    weighed = variances * weights
    weighed[(weighed < NEGLIGIBLE * weighed.max()) & (weights < NEGLIGIBLE * weights.max())] = 0
    return scale / np.sqrt(np.maximum(weights, NEGLIGIBLE**4 * weights.max())), weighed


def _scale(
    scaling: Scaling, mean: Array, std: Array, extremes: tuple[Array, Array] | None
) -> Array:
    if scaling.kind == "binomial":
        if ((std > 0) & ((std > 1.5) | (mean <= 0) | (mean >= 2))).any():
            scale = option("scale", "binomial")
            raise PrinaxError(f"{scale} takes genotypes from 0 to 2, and these are other values.")
        return np.sqrt(np.abs(mean * (1 - mean / 2)))
    if extremes:
        low, high = scaling.feature_range
        span: Array = (extremes[1] - extremes[0]) / (high - low)
        return span
    return std if scaling.kind == "zscore" else np.sqrt(std)


def _divisor(moments: Moments, weight: float, relative: bool) -> tuple[float, float]:
    if moments.n_rows == 1 and (relative or weight <= 1):
        raise PrinaxError(
            "The data has one row (1 sample), and a variance needs at least two. "
            "Rows with a weight of 0, and dropped rows, do not count."
        )
    if not relative:
        if weight <= 1 + 1e-6:
            raise PrinaxError(
                f"Frequency weights count repeated rows, but these sum to {weight:.6g}. "
                f"If only their ratios matter, pass {option('weight_kind', 'relative')}."
            )
        return weight - 1, weight
    divisor = weight - moments.weight_squares / weight
    if not (divisor > 1e-7 * weight and moments.weight_squares > 1e-290):
        raise PrinaxError(
            "The relative weights leave no variance to measure: one row has nearly all of the "
            "weight, or the weights are too large or too small to square."
        )
    return divisor, weight**2 / moments.weight_squares
