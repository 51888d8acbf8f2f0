"""How many steps Lanczos will need, judged from the steps so far.

A Ritz value stands for as many eigenvalues as its share of the random start block (this is
stochastic Lanczos quadrature). So a few steps sketch the whole spectrum, and show whether the
last wanted eigenvalue stands clear of its neighbours or lies in a bulk of noise.
"""

import numpy as np

from prinax.core import Source
from prinax.core.arrays import Array
from prinax.core.threads import own_threads
from prinax.solvers.goal import Goal
from prinax.solvers.krylov import Ritz

TYPICAL_SLOPE = 1.2  # of log eigenvalue against log rank, on real data
GUESSED_COUNT = 8  # without a sample, a fraction needs so few until Lanczos shows otherwise


def expected_steps(count: int, width: int, tolerance: float, slope: float = TYPICAL_SLOPE) -> float:
    """A Chebyshev rate on the gap to the eigenvalue one block further on, fitted to trials."""
    gap = max(min((1 + width / max(count, 1)) ** slope - 1, 10), 0.012)
    digits = 7.5 if tolerance < 1e-6 else 5.5
    return float(2 + 1.2 * count / width + digits / gap**0.5)


def forecast(ritz: Ritz, wanted: int, steps: int, width: int, goal: Goal) -> tuple[int, float]:
    """The number of components that the goal will come to, and the steps still to make.

    The Ritz values are shares of the total variance.
    """
    values = np.maximum(ritz.values, 1e-30)
    # The estimate is noisy, and a value that stands for few eigenvalues is one of them.
    masses = np.where(ritz.masses < 3, 1, ritz.masses)
    count = wanted
    if isinstance(goal.keep, float) and wanted >= len(values) - width // 2:
        # The sketch overstates the count while it is coarse, and `wanted` understates it.
        count = int(np.sqrt(wanted * max(wanted, _count_for(goal.keep, values, masses))))
    ranks = np.append(0, np.log(np.cumsum(masses) - (masses - 1) / 2))
    heights = np.log(np.append(values[0] + ritz.residuals[0], values))
    span = np.log([count, 2 * count + width])
    near, far = np.interp(span, ranks, heights)
    slope = TYPICAL_SLOPE if span[1] > ranks[-1] else (near - far) / (span[1] - span[0])
    total = expected_steps(count, width, goal.tolerance, slope)
    # The first step sees little. A forecast that has run out has still some way to go.
    return count, max(total * (0.6 if steps == 1 else 1) - steps, steps / 4)


def likely_count(source: Source, scaled: bool, goal: Goal, most: int) -> int:
    count = goal.keep if isinstance(goal.keep, int) else most
    if isinstance(goal.keep, float):
        rows = source.sample(min(most // 8, 200)) if most >= 400 else None
        with own_threads(), np.errstate(all="ignore"):
            count = GUESSED_COUNT if rows is None else _count_from_sample(rows, scaled, goal.keep)
    return min(max(count, goal.at_least, 1), most)


def _count_from_sample(rows: Array, scaled: bool, fraction: float) -> int:
    """Roughly how many components hold this fraction of the variance, judged from a few rows."""
    rows = rows - rows.mean(axis=0)
    if scaled:
        rows /= np.maximum(np.linalg.norm(rows, axis=0), 1e-300)
    gram = rows @ rows.T
    if not np.isfinite(gram).all():
        return 1
    values = np.linalg.eigvalsh(gram)[::-1]
    count = _count_for(fraction, values, np.ones(len(values))) + 1
    # A count that nears the most that so few rows can show stands for a far larger one.
    return int(count / max(1 - count / (fraction * len(rows)), 0.05))


def _count_for(fraction: float, values: Array, masses: Array) -> int:
    shares = np.cumsum(masses * values)
    return int(np.interp(fraction * shares[-1], shares, np.cumsum(masses)))
