"""The eigenvalues that independent columns give by chance, for Horn's parallel analysis.

For normal columns no table of noise is made: its matrix is drawn directly, at a cost that ignores
its length. Columns with heavy tails are shuffled, as their large values can meet in one row.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from operator import iadd

import numpy as np

from prinax.core import FLOAT32, FLOAT64, Array, Source
from prinax.core.threads import fold, own_threads
from prinax.steps.drawing import Drawn, study

LEVEL = 0.95
# Seconds of one core, by a fixed estimate, so that the result is repeatable: up to 500 draws while
# that is instant, otherwise 100, and as few as 10 where those would keep the user waiting.
MOST_DRAWS, USUAL_DRAWS, FEWEST_DRAWS = 500, 100, 10
INSTANT, BUDGET = 0.003, 0.7
MANY_COLUMNS = 64  # from here on, a correlation spectrum is a covariance spectrum slightly shrunk
BATCH_VALUES = 250_000
SHUFFLED_CELLS, FEWEST_SHUFFLED = 1_000_000, 100  # of the sample: its cells, and its least rows
HEAVY = 0.03  # the excess kurtosis of a chance correlation, from which on it is not normal enough


def chance_eigenvalues(variances: Array, freedom: int, rows: Source | None) -> Array:
    """The 95th percentile of each, for columns with these variances and the shapes of the rows'."""
    if rows is not None:
        count = max(SHUFFLED_CELLS // rows.width, FEWEST_SHUFFLED)
        if (found := study(rows, count, partial(_if_heavy, variances, freedom))) is not None:
            return found
    return noise_eigenvalues(variances, freedom)


@np.errstate(all="ignore")
def _if_heavy(variances: Array, freedom: int, drawn: Drawn) -> Array | None:
    values, gaps = drawn.values, np.isnan(drawn.values)
    if gappy := gaps.any():
        values = np.where(gaps, 0, values)
    rows = values - values.sum(axis=0) / (np.count_nonzero(~gaps, axis=0) if gappy else len(values))
    if gappy:
        rows[gaps] = 0
    sizes = np.einsum("ij,ij->j", rows, rows) / len(rows)
    rows /= np.where(sizes > 0, np.sqrt(sizes), np.inf)
    squares = np.square(rows)
    excess = np.maximum(np.einsum("ij,ij->j", squares, squares) / len(rows) - 3, 0)
    # The correlation of two such columns has the product of their excesses, over the rows.
    heavy = np.mean(excess**2) > HEAVY * drawn.n_rows
    return _of_shapes(variances, freedom, rows) if heavy else None


def noise_eigenvalues(variances: Array, freedom: int) -> Array:
    """The same for normal columns with exactly these sample variances."""
    variances = variances[variances > 0]
    unit = float(variances.max())
    # Sorted and rounded, so that neither the columns' order nor the solver changes the draws.
    shares = np.sort(variances / unit)[::-1].astype(FLOAT32)
    return _percentiles(shares.tobytes(), freedom) * unit


@lru_cache(maxsize=2)  # An imputation, and the table of rules, ask again.
def _percentiles(packed: bytes, freedom: int) -> Array:
    return _upper(simulate(np.frombuffer(packed, FLOAT32).astype(FLOAT64), freedom))


def _of_shapes(variances: Array, freedom: int, shapes: Array) -> Array:
    unit, n_rows = float(variances.max()), len(shapes)
    # Sorted, so that the order of the rows and of the columns does not change the draws.
    columns = np.sort(shapes.T * np.sqrt(variances / unit / n_rows)[:, None])[variances > 0]
    columns = columns[np.argsort(columns[:, -1].round(9), kind="stable")].astype(FLOAT32)
    size, long = sorted(columns.shape)

    def shuffled(count: int, random: np.random.Generator) -> Array:
        tables = random.permuted(np.broadcast_to(columns, (count, *columns.shape)), axis=2)
        matrices = tables @ tables.mT if len(columns) == size else tables.mT @ tables
        values: Array = np.linalg.eigvalsh(matrices.astype(FLOAT64))
        return values

    seconds = size * long * (1e-8 + size * 1e-11) + size**2 * (4e-8 + size * 6e-11)
    batch = int(np.clip(BATCH_VALUES // columns.size, 1, USUAL_DRAWS // 2))
    draws = _repeated(shuffled, seconds, batch)
    found = np.maximum(np.quantile(draws, LEVEL, axis=0, method="weibull"), _upper(draws)) * unit
    normal = noise_eigenvalues(variances, freedom)
    if freedom == n_rows - 1:
        return np.asarray(found[: len(normal)])
    # What the tails add in a sample shrinks, for all rows, at least as fast as chance does.
    alike = noise_eigenvalues(variances, n_rows - 1)[: len(normal)]
    normal[: len(alike)] += np.maximum(found[: len(alike)] - alike, 0) * np.sqrt(n_rows / freedom)
    return normal


def _upper(draws: Array) -> Array:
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
    return _repeated(draw, seconds, batch)


def _repeated(
    draw: Callable[[int, np.random.Generator], Array], seconds: float, batch: int
) -> Array:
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
