"""The eigenvalues that independent normal columns give by chance, for Horn's parallel analysis.

No table of noise is ever made: its matrix is drawn directly, at a cost that ignores its length.
"""

from functools import lru_cache, partial
from operator import iadd

import numpy as np

from prinax.core import FLOAT32, FLOAT64, Array
from prinax.core.threads import fold, own_threads

LEVEL = 0.95
# Seconds of one core, by a fixed estimate, so that the result is repeatable: up to 500 draws while
# that is instant, otherwise 100, and as few as 10 where those would keep the user waiting.
MOST_DRAWS, USUAL_DRAWS, FEWEST_DRAWS = 500, 100, 10
INSTANT, BUDGET = 0.003, 0.7
MANY_COLUMNS = 64  # from here on, a correlation spectrum is a covariance spectrum slightly shrunk
BATCH_VALUES = 250_000


def noise_eigenvalues(variances: Array, freedom: int) -> Array:
    """The 95th percentile of each eigenvalue, for columns with exactly these sample variances."""
    unit = float(variances.max())
    # Sorted and rounded, so that neither the columns' order nor the solver changes the draws.
    shares = np.sort(variances / unit)[::-1].astype(FLOAT32)
    return _percentiles(shares.tobytes(), freedom) * unit


@lru_cache(maxsize=2)  # An imputation, and the table of rules, ask again.
def _percentiles(packed: bytes, freedom: int) -> Array:
    draws = simulate(np.frombuffer(packed, FLOAT32).astype(FLOAT64), freedom)
    if len(draws) > 2 * USUAL_DRAWS:
        return np.quantile(draws, LEVEL, axis=0)
    # Larger matrices vary little and almost normally, and a prediction limit uses every draw.
    from scipy.special import stdtrit

    reach = stdtrit(len(draws) - 1, LEVEL) * np.sqrt(1 + 1 / len(draws))
    limits: Array = draws.mean(axis=0) + reach * draws.std(axis=0, ddof=1)
    return limits


def simulate(variances: Array, freedom: int) -> Array:
    """A row of descending eigenvalues for each draw. The variances descend from 1."""
    width, size = len(variances), min(len(variances), freedom)
    if width >= MANY_COLUMNS and size > 1 and variances[-1] == 1:
        draw, seconds = partial(_tridiagonal, width, freedom), size**2 * 1.5e-8
        batch = 25 if size < 500 else 1
    else:
        draw = partial(_triangular, variances, freedom)
        seconds = size * width * (1e-8 + size * 2e-11) + size**2 * (4e-8 + size * 6e-11)
        batch = int(np.clip(BATCH_VALUES // (size * width), 1, USUAL_DRAWS // 2))
    usual = np.clip(INSTANT / seconds, USUAL_DRAWS, MOST_DRAWS)
    count = int(np.clip(BUDGET / seconds, FEWEST_DRAWS, usual))

    def draws(start: int) -> list[Array]:
        return [draw(min(batch, count - start), np.random.default_rng(start))]

    with own_threads() as workers:
        return np.concat(fold(range(0, count, batch), draws, iadd, workers))[:, ::-1]


def _triangular(variances: Array, freedom: int, count: int, random: np.random.Generator) -> Array:
    """From the R of the noise's QR factorisation, whose entries are independent (Bartlett)."""
    width, size = len(variances), min(len(variances), freedom)
    dtype = FLOAT32 if variances[size - 1] > 1e-3 else FLOAT64
    factor = random.standard_normal((count, size, width), dtype)
    factor[:, :, :size] *= np.tri(size, dtype=bool).T
    places = np.arange(size)
    factor[:, places, places] = np.sqrt(random.chisquare(freedom - places, (count, size)))
    factor *= np.sqrt(variances / np.einsum("cij,cij->cj", factor, factor)).astype(dtype)[:, None]
    values: Array = np.linalg.eigvalsh((factor @ factor.mT).astype(FLOAT64, copy=False))
    return values


def _tridiagonal(width: int, freedom: int, count: int, random: np.random.Generator) -> Array:
    """For equal variances: a Wishart matrix in tridiagonal form (Dumitriu and Edelman, 2002)."""
    from scipy.linalg.lapack import dsterf

    size, long = sorted([width, freedom])
    main = random.chisquare(long - np.arange(size), (count, size))
    beside = random.chisquare(np.arange(size - 1, 0, -1), (count, size - 1))
    diagonals = main + np.pad(beside, ((0, 0), (1, 0)))
    matrices = zip(diagonals, np.sqrt(main[:, :-1] * beside), strict=True)
    values = np.array([dsterf(*matrix)[0] for matrix in matrices])
    # Fixing each column's variance narrows the spectrum. These are E Σ share² with and without.
    fixed = (freedom + width - 1) / (freedom * width)
    free = (freedom + width + 1) / (freedom * width + 2)
    even = 1 / size
    shares = values / values.sum(axis=1, keepdims=True)
    narrowed: Array = even + (shares - even) * np.sqrt((fixed - even) / (free - even))
    return width * narrowed
