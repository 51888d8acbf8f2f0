"""Bootstrap resamples, as the number of times that each row is drawn, and their components."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from prinax.analysis.bootstrap import leading
from prinax.core import FLOAT32, FLOAT64, Array, DType, Rows
from prinax.errors import PrinaxError
from prinax.fitting import Request, decompose, entered
from prinax.model import Model

STRETCH = 512  # rows whose counts are drawn, and whose products are made, at a time
SPARE = 2  # components beyond those kept, as one of them may take a kept one's place


class Population(NamedTuple):
    """The rows that count, and how they are drawn."""

    rows: Rows  # a NumPy array or a CSR matrix
    weights: Array | None
    repeated: bool  # the weights count repeated rows, each of which is drawn on its own
    block: int  # consecutive rows that are drawn together

    @property
    def dense(self) -> bool:
        return isinstance(self.rows, np.ndarray)

    def draws(self, count: int, random: np.random.Generator) -> Iterator[tuple[slice, Array]]:
        """For one stretch of rows after another, their weights in each of `count` resamples."""
        n_rows, block = self.rows.shape[0], self.block
        chances = self.weights if self.repeated else None
        units, step = -(-n_rows // block), max(STRETCH // block, 1)
        starts = np.arange(0, units, step)
        sizes = np.diff(starts, append=units)
        mass = sizes if chances is None else np.add.reduceat(chances, starts)
        totals = random.multinomial(round(mass.sum()), mass / mass.sum(), count).T
        for start, size, total in zip(starts, sizes, totals, strict=True):
            if chances is None:
                drawn = np.repeat(np.arange(count) * size, total)
                drawn += random.integers(size, size=len(drawn), dtype=np.uint16)
                counts = np.bincount(drawn, minlength=count * size).reshape(count, size)
            else:
                own = chances[start : start + size]
                counts = random.multinomial(total, own / own.sum())
            end = min((start + size) * block, n_rows)
            for first in range(start * block, end, STRETCH):
                rows = slice(first, min(first + STRETCH, end))
                places = np.arange(rows.start, rows.stop) // block - start
                part = counts if block == 1 else counts[:, places]
                weights = None if self.repeated else self.weights
                yield rows, part if weights is None else part * weights[rows]


def by_moments(
    sample: Population, model: Model, count: int, random: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Eigenvalues and components of many resamples from one product: counts × products of pairs."""
    width, dtype = model.n_features, _precision(model)
    edges = np.append(0, np.cumsum(np.arange(width + 1, 0, -1)))
    sums = np.zeros((count, edges[-1]))
    points, pairs = np.ones((width + 1, STRETCH), dtype), np.empty((edges[-1], STRETCH), dtype)
    for rows, weights in sample.draws(count, random):
        size = rows.stop - rows.start
        points[1:, :size] = _standardised(sample.rows[rows], model, dtype).T
        for index in range(width + 1):
            np.multiply(points[index:], points[index], out=pairs[edges[index] : edges[index + 1]])
        sums += weights.astype(dtype) @ pairs[:, :size].T
    start = _start(model, random)
    for some in np.array_split(sums, 1 + count * width**2 // 200_000):
        some /= some[:, :1].copy()
        means, matrices = some[:, 1 : width + 1], some.take(_unpacking(width), axis=1)
        factors, lift = _scaling(means, np.einsum("bii->bi", matrices), model, dtype)
        matrices -= means[:, :, None] * means[:, None]
        matrices *= factors[:, :, None]
        matrices *= factors[:, None]
        if not model.pipeline.scaler.center:
            matrices += lift[:, :, None] * lift[:, None]
        values, vectors = leading.of_matrices(matrices, start, model.n_components)
        yield values * model.eigenvalues[0], vectors


@cache
def _unpacking(width: int) -> Array:
    """Where each pair of columns is among the products, which begin with those of 1."""
    places = np.zeros((width + 1, width + 1), np.intp)
    places[np.triu_indices(width + 1)] = np.arange((width + 1) * (width + 2) // 2)
    return np.maximum(places, places.T)[1:, 1:].copy()


def by_iterating(
    sample: Population, model: Model, count: int, random: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """The same from products with a few vectors, which start at the fit's components."""
    width, dtype = model.n_features, _precision(model)
    parts = [(rows, weights.astype(dtype)) for rows, weights in sample.draws(count, random)]
    total = sum(weights.sum(axis=1, keepdims=True) for _, weights in parts)
    means, squares = np.zeros((2, count, width))
    for rows, weights in parts:
        weights /= total
        points = _standardised(sample.rows[rows], model, dtype)
        means += weights @ points
        squares += weights @ points**2
    factors, lift = _scaling(means, squares, model, dtype)
    means, factors, lift = (part.astype(dtype)[:, None] for part in (means, factors, lift))

    def product(vectors: Array) -> Array:
        scaled = vectors * factors
        images: Array = -(scaled @ means.mT) * means
        for rows, weights in parts:
            points = _standardised(sample.rows[rows], model, dtype)
            scores = (scaled.reshape(-1, width) @ points.T).reshape(count, -1, len(points))
            scores *= weights[:, None]
            images += (scores.reshape(-1, len(points)) @ points).reshape(images.shape)
        images *= factors
        return images if model.pipeline.scaler.center else images + vectors @ lift.mT * lift

    start = np.tile(_start(model, random).astype(dtype), (count, 1, 1))
    values, vectors = leading.of_products(product, start, model.n_components)
    yield values.astype(FLOAT64) * model.eigenvalues[0], vectors


def _start(model: Model, random: np.random.Generator) -> Array:
    vectors = np.concat([model.components, random.standard_normal((SPARE, model.n_features))])
    return np.linalg.qr(vectors.T)[0].T


def _precision(model: Model) -> DType:
    """float32 rounds far under the sampling error, unless a kept component is tiny."""
    return FLOAT32 if model.eigenvalues[-1] > 1e-2 * model.eigenvalues[0] else FLOAT64


def _standardised(rows: Rows, model: Model, dtype: DType) -> Array:
    points = (rows if isinstance(rows, np.ndarray) else rows.toarray()) - model.mean
    points *= 1 / np.where(model.std > 0, model.std, np.inf)
    return np.asarray(points, dtype)


def _scaling(means: Array, squares: Array, model: Model, dtype: DType) -> tuple[Array, Array]:
    """From each resample's means and mean squares of the standardised columns, how a fit scales it.

    With C their covariance, it decomposes f · C · f, plus lift · liftᵀ where it does not centre.
    The unit is the fit's first eigenvalue, so that products neither overflow nor vanish.
    """
    unbiased = model.effective_samples / (model.effective_samples - 1)
    variances = squares - means**2
    # A resample may miss every row in which a column varies.
    varying = variances > 100 * np.finfo(dtype).eps * squares
    std = np.sqrt(np.maximum(variances, 0) * unbiased) * model.std * varying
    power = {None: 0, "pareto": 0.5, "zscore": 1}[model.pipeline.scaler.scaling]
    multipliers = np.sqrt(unbiased / model.eigenvalues[0]) / np.where(std > 0, std, 1) ** power
    lift = (model.mean + means * model.std) * multipliers * (not model.pipeline.scaler.center)
    return multipliers * model.std * varying, lift


def by_refitting(
    sample: Population, model: Model, batch: int, random: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """One resample, fitted as any table is: its distinct rows, weighted by their counts."""
    weights = np.concat([part[0] for _, part in sample.draws(1, random)]).astype(FLOAT64)
    drawn = np.flatnonzero(weights)
    rows, weights = sample.rows[drawn], weights[drawn]
    weights *= model.effective_samples / weights.sum()
    pipeline, scaler = model.pipeline, model.pipeline.scaler
    missing = pipeline.missing if pipeline.filled_cells else "error"
    count = min(model.n_components + SPARE, *rows.shape)
    options: Any = {"scale": scaler.scaling, "feature_range": scaler.feature_range}
    options |= {"center": scaler.center, "column_weights": scaler.column_weights}
    options |= {"weight_kind": "frequency", "impute_rank": pipeline.impute_rank}
    request = Request(count, options | {"weights": weights, "missing": missing, "max_missing": 1})
    try:
        fitted, _, (solution, _), _ = decompose(entered(rows, request), request, FLOAT32)
        if fitted.pipeline.aside:
            raise PrinaxError("It has a column without any value. Leave out the emptiest columns.")
    except PrinaxError as error:
        raise error.after("A resample could not be fitted. ") from None
    found = len(solution.components)
    absent = max(model.n_components - found, 0)
    values = np.pad(solution.values[:found], (0, absent))
    yield values[None], np.pad(solution.components, ((0, absent), (0, 0)))[None]
