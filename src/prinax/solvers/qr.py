"""A running QR factor of the centred rows: slower than moments, but exact in a single pass."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from prinax.core import Block, Needs, Source
from prinax.core.arrays import FLOAT64, Array
from prinax.solvers.accuracy import ZERO, relative_error, svd_error
from prinax.solvers.columns import Columns, Scaling, require_rows, summarize
from prinax.solvers.goal import Goal, Solution
from prinax.solvers.moments import Moments, Sums, merge_moments

WELL_CONDITIONED = 1e-5


class Factor(NamedTuple):
    """Some rows' means, and a matrix R whose RᵀR equals their centred products."""

    moments: Moments
    root: Array

    @classmethod
    def of(cls, block: Block, extremes: bool) -> Self | None:
        block = block.dense()
        moments = Moments.of(block, False, FLOAT64, extremes)
        if moments is None:
            return None
        _, shift, remainder, _ = moments.centred()
        rows = block.shifted(shift).values - block.load(remainder, FLOAT64)
        if block.weights is not None:
            rows *= block.load(np.sqrt(block.weights)[:, None], FLOAT64)
        if block.xp is not np:  # Only the factor leaves a card.
            rows = block.xp.linalg.qr(rows)[1]
        return cls(moments, _shortened(block.fetch(rows)))

    @classmethod
    def from_solution(cls, columns: Columns, values: Array, vectors: Array) -> Self:
        """The factor behind a complete decomposition of centred rows."""
        root = np.sqrt(values * columns.divisor)[:, None] * vectors * columns.scale
        group = Sums(columns.weight, columns.mean, columns.remainder * columns.weight)
        squares = columns.std**2 * columns.divisor
        return cls(
            Moments(columns.n_rows, columns.weight_squares, group, squares, columns.extremes), root
        )


def merge_factors(total: Factor | None, more: Factor | None) -> Factor | None:
    if total is None or more is None:
        return total or more
    weight, shift, remainder, _ = total.moments.centred()
    more_weight, more_shift, more_remainder, _ = more.moments.centred()
    between = (more_shift - shift) + (more_remainder - remainder)
    between *= np.sqrt(weight * more_weight / (weight + more_weight))
    root = _shortened(np.concat([total.root, more.root, between[None]]))
    return Factor(merge_moments(total.moments, more.moments) or total.moments, root)


def _shortened(rows: Array) -> Array:
    """Rows pile up to twice their width before a QR, so that one row costs d² and not d³."""
    return np.asarray(np.linalg.qr(rows, mode="r")) if len(rows) > 2 * rows.shape[1] else rows


def factorize(source: Source, scaling: Scaling) -> Factor | None:
    of_block = partial(Factor.of, extremes=scaling.kind == "minmax")
    return source.reduce(of_block, merge_factors, Needs(square=True, dense=True))


def factorize_quickly(source: Source, scaling: Scaling) -> Factor | None:
    """For rows in memory: a Cholesky factor of their moments where that is as good, else a QR.

    Squaring moves each eigenvalue by ε over the least eigenvalue of the correlation matrix,
    relatively, and that bound still holds once other rows are added.
    """
    if source.local and (source.n_rows or 0) > 4 * source.width:
        of_block = partial(
            Moments.of, square=True, dtype=FLOAT64, extremes=scaling.kind == "minmax"
        )
        moments = source.reduce(of_block, merge_moments, Needs(square=True))
        if moments is None:
            return None
        products = moments.centred()[3]
        varying = np.flatnonzero(products.diagonal())
        part = products[np.ix_(varying, varying)]
        with suppress(np.linalg.LinAlgError):
            np.linalg.cholesky(part - np.diag(WELL_CONDITIONED * moments.magnitudes()[varying]))
            root = np.zeros((len(varying), source.width))
            root[:, varying] = np.linalg.cholesky(part).T
            moments.products = moments.products.diagonal().copy()
            return Factor(moments, root)
    return factorize(source, scaling)


def solve_factor(factor: Factor | None, scaling: Scaling, goal: Goal) -> Solution:
    factor = require_rows(factor)
    columns, _ = summarize(factor.moments, scaling)
    lift = np.sqrt(columns.weight) * (columns.mean - columns.offset)
    rows = np.concat([factor.root, lift[None]]) * columns.multipliers / np.sqrt(columns.divisor)
    _, singular, vectors = np.linalg.svd(rows, full_matrices=False)
    values = singular**2
    values[columns.rank :] = 0
    values[values <= ZERO * values[0]] = 0
    count = goal.how_many(values, columns)
    live = min(count, int(np.count_nonzero(values)))
    error = relative_error(2 * svd_error(values[:live]), values[:live])
    return Solution(columns, count, values, True, vectors[:live], error, vectors)
