"""Limits for T² and Q that a share `alpha` of clean rows passes by chance."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from prinax.arrays import Array
from prinax.errors import PrinaxError

TAIL_ROWS = 10  # a quantile with fewer rows beyond it is too noisy to use as it is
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


def checked_alpha(alpha: Any) -> float:
    if not isinstance(alpha, Real) or not 1e-12 <= float(alpha) <= 0.5:
        raise PrinaxError(
            f"alpha={alpha!r} must be the share of clean rows to flag, such as 0.01: "
            "from 1e-12 to 0.5."
        )
    return float(alpha)


def t2_of_fitted_rows(n: float, k: int, alpha: float) -> float:
    """(n − 1)²/n · Beta(k/2, (n − k − 1)/2)."""
    if k == 0:
        return 0.0
    return (n - 1) ** 2 / n * float(special.betainccinv(k / 2, (n - k - 1) / 2, alpha))


def t2_of_new_rows(n: float, k: int, alpha: float) -> float:
    """k(n² − 1)/(n(n − k)) · F(k, n − k)."""
    if k == 0:
        return 0.0
    return k * (n * n - 1) / (n * (n - k)) * float(special.fdtri(k, n - k, 1 - alpha))


def q_from_eigenvalues(sums: PowerSums, alpha: float) -> float:
    """Jackson and Mudholkar's limit, which takes (Q/θ₁)^h₀ for normal.

    One large eigenvalue among many small ones makes h₀ zero or negative, and that formula
    meaningless. Pearson's χ² with the same three moments then takes its place.
    """
    total, squares, cubes = sums
    h0 = 1 - 2 * cubes / (3 * squares**2)
    if h0 <= 0:
        freedom = squares**3 / cubes**2
        return total * (1 + cubes / squares * (float(special.chdtri(freedom, alpha)) - freedom))
    step = -float(special.ndtri(alpha)) * math.sqrt(2 * squares) + squares * (h0 - 1)
    return total * math.exp(math.log1p(h0 * step) / h0)


def q_from_fitted_rows(q: Array, t2: Array, weights: Array, n: float, alpha: float) -> float:
    """A limit from the fitted rows' own Q, whose cube root is nearly normal (Wilson-Hilferty).

    A row draws the components towards itself, which shrinks its Q by 1 − leverage.
    """
    from scipy.optimize import brentq

    shrink = np.cbrt(np.maximum(1 - 1 / n - t2 / (n - 1), 1e-9))
    roots = np.cbrt(q) / shrink
    distances = np.abs(roots - _quantile(roots, weights, 0.5))
    typical = distances <= (GROSS * 1.4826 * _quantile(distances, weights, 0.5) or np.inf)
    mean, spread = _mean_and_spread(roots[typical], weights[typical], n)
    if spread <= 1e-9 * mean:
        return float(q[typical].max()) * (1 + 1e-6)

    def excess(root: float) -> float:
        chances = special.ndtr((mean - root / shrink) / spread)
        return float(np.average(chances, weights=weights)) - alpha

    return float(brentq(excess, 0, mean + 8 * spread, xtol=1e-14 * mean) ** 3)


def from_new_rows(values: Array, weights: Array, alpha: float) -> float:
    """The quantile of a statistic over rows that its model never saw.

    Beyond where the rows can tell, it goes on along the curve of a normal cube root.
    """
    n = float(weights.sum() ** 2 / (weights @ weights))
    reach = max(alpha, min(TAIL_ROWS / n, 0.5))
    roots = np.cbrt(values)
    # A new row is as likely to fall in any of the n + 1 gaps between the sorted values.
    limit = _quantile(roots, weights, min((1 - reach) * (n + 1) / n, 1 - 1e-12))
    if reach > alpha:
        spread = _mean_and_spread(roots, weights, n)[1] * math.sqrt(1 + 1 / n)
        limit += spread * float(special.stdtrit(n - 1, reach) - special.stdtrit(n - 1, alpha))
    # The margin keeps rounding from deciding, where many rows share the value at the limit.
    return limit**3 * (1 + 1e-9)


def _quantile(values: Array, weights: Array, share: float) -> float:
    # The nudge settles a share that falls exactly between two rows, whatever the rounding.
    return float(np.quantile(values, share + 1e-13, weights=weights, method="inverted_cdf"))


def _mean_and_spread(values: Array, weights: Array, n: float) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, math.sqrt(np.average((values - mean) ** 2, weights=weights) * n / (n - 1))
