"""Limits for T² and Q that a share `alpha` of clean rows passes by chance.

SciPy is imported where it is used: checking rows against a saved monitor does without it.
"""

import math
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from prinax.core import Array
from prinax.options import refusal

TAIL_ROWS = 15  # a quantile with fewer rows beyond it is too noisy to use as it is
FARTHEST = 0.2  # the share of those rows whose distance is not believed
LEVERAGES = 256  # quantiles that stand for the leverages of all rows
GROSS = 4.0  # robust standard deviations, beyond which a row has no say in a limit


class Limits(NamedTuple):
    t2: float
    q: float
    alpha: float


class PowerSums(NamedTuple):
    """θ₁, θ₂ and θ₃: the sums of the discarded eigenvalues, their squares and their cubes.

    The last two are given for eigenvalues divided by θ₁, so that no unit can overflow them.
    """

    total: float
    squares: float
    cubes: float


class Distances(NamedTuple):
    """The rows that a limit is set on."""

    t2: Array
    q: Array
    weights: Array

    @classmethod
    def joined(cls, pieces: "list[Distances]") -> Self:
        return cls._make(np.concat(column) for column in zip(*pieces, strict=True))


def checked_alpha(alpha: Any) -> float:
    if not isinstance(alpha, Real) or not 1e-12 <= float(alpha) <= 0.5:
        raise refusal("alpha", alpha, "must be the share of clean rows to flag, from 1e-12 to 0.5")
    return float(alpha)


def t2_of_fitted_rows(n: float, k: int, alpha: float) -> float:
    """(n − 1)²/n · Beta(k/2, (n − k − 1)/2)."""
    from scipy import special

    if k == 0:
        return 0.0
    return (n - 1) ** 2 / n * float(special.betainccinv(k / 2, (n - k - 1) / 2, alpha))


def t2_of_new_rows(n: float, k: int, alpha: float) -> float:
    """k(n² − 1)/(n(n − k)) · F(k, n − k)."""
    from scipy import special

    if k == 0:
        return 0.0
    return k * (n * n - 1) / (n * (n - k)) * float(special.fdtri(k, n - k, 1 - alpha))


def q_from_eigenvalues(sums: PowerSums, alpha: float) -> float:
    """Jackson and Mudholkar's limit, which takes (Q/θ₁)^h₀ for normal.

    One large eigenvalue among many small ones makes h₀ zero or negative, and that formula
    meaningless. Pearson's χ² with the same three moments then takes its place.
    """
    from scipy import special

    total, squares, cubes = sums
    h0 = 1 - 2 * cubes / (3 * squares**2)
    if h0 <= 0:
        freedom = squares**3 / cubes**2
        return total * (1 + cubes / squares * (float(special.chdtri(freedom, alpha)) - freedom))
    step = -float(special.ndtri(alpha)) * math.sqrt(2 * squares) + squares * (h0 - 1)
    return total * math.exp(math.log1p(h0 * step) / h0)


def q_from_fitted_rows(
    sample: Distances, sums: PowerSums | None, n: float, count: int, alpha: float
) -> float:
    """For where Jackson and Mudholkar's limit fails: few rows, filled gaps, or Q near rounding.

    A row draws the components towards itself, which shrinks its Q by 1 − leverage. Without that,
    Q has the spread that the rows show, or the longer tail that the eigenvalues foretell.
    """
    from scipy import optimize, special

    t2, q, weights = sample
    shrink = np.maximum(1 - 1 / n - t2 / (n - 1), 1e-9)
    # The cube root of a sum of squares is nearly normal (Wilson and Hilferty).
    roots = np.cbrt(q / shrink)
    distances = np.abs(roots - _quantile(roots, weights, 0.5))
    typical = distances <= (GROSS * 1.4826 * _quantile(distances, weights, 0.5) or np.inf)
    mean = float(np.average(roots[typical], weights=weights[typical]))
    variance = np.average((roots[typical] - mean) ** 2, weights=weights[typical]) * n / (n - 1)
    if (spread := math.sqrt(variance)) <= 1e-9 * mean:
        return float(q[typical].max()) * (1 + 1e-6)
    shrinks = np.cbrt(_quantile(shrink, weights, (np.arange(LEVERAGES) + 0.5) / LEVERAGES))

    def excess(root: float) -> float:
        chances = special.ndtr((mean - root / shrinks) / spread)
        if sums is not None:
            shares = (root / shrinks) ** 3 / ((n - 1) * sums.total)
            chances = np.maximum(chances, _share_exceeds(shares, sums, n - count - 1))
        return float(chances.mean()) - alpha

    high = mean + 8 * spread
    while excess(high) > 0:
        high *= 2
    return float(optimize.brentq(excess, 0, high, xtol=1e-14 * mean) ** 3)


def _share_exceeds(shares: Array, sums: PowerSums, m: float) -> Array:
    """The chance that a Gaussian row holds over such shares of the residual sum of squares.

    Given the m discarded eigenvalues, its share is Σ λu²/θ₁ for a random unit vector u. The χ²
    with the same three moments stands in for that.
    """
    from scipy import special

    second = max(sums.squares - 1 / m, 1e-30)
    third = sums.cubes - 3 * sums.squares / m + 2 / m**2
    variance = 2 * second / (m * (m + 2))
    skew = 8 * third / (m * (m + 2) * (m + 4)) / variance**1.5
    freedom = 8 / min(max(skew, 0.01), 8**0.5) ** 2
    squares = freedom + (shares - 1 / m) * math.sqrt(2 * freedom / variance)
    return np.asarray(special.chdtrc(freedom, np.maximum(squares, 0)))


def from_new_rows(values: Array, weights: Array, alpha: float, span: float = 1) -> float:
    """The quantile of a statistic over rows that its model never saw.

    Beyond where the rows can tell, the tail is taken for exponential, as that of a sum of squares
    is. Its length is measured without the farthest rows, so that a stray one cannot set it.
    It takes `span` rows to make one independent row.
    """
    n = float(weights.sum() ** 2 / (weights @ weights)) / span
    reach = max(alpha, min(TAIL_ROWS / n, 0.5))
    # A new row is as likely to fall in any of the n + 1 gaps between the sorted values.
    shares = np.minimum((1 - reach * np.array([1, FARTHEST])) * (n + 1) / n, 1 - 1e-12)
    limit, far = _quantile(values, weights, shares).tolist()
    if reach > alpha:
        terms = np.clip(values, limit, far) - limit, values > limit, values > far
        excess, beyond, ignored = (n * np.average(term, weights=weights) for term in terms)
        # The predictive quantile, which allows for a length measured on so few rows.
        times = max((beyond + 1) / (n + 1) / alpha, 1)
        limit += excess * (times ** (1 / max(beyond - ignored, 1)) - 1)
    # The margin keeps rounding from deciding, where many rows share the value at the limit.
    return float(limit) * (1 + 1e-9)


def _quantile(values: Array, weights: Array, shares: Array | float) -> Array:
    # The nudge settles a share that falls exactly between two rows, whatever the rounding.
    return np.asarray(np.quantile(values, shares + 1e-13, weights=weights, method="inverted_cdf"))
