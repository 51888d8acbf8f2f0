"""Bootstrap resamples, as the number of times that each row is drawn, and their components."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from prinax.arrays import FLOAT32, FLOAT64, Array, Rows
from prinax.errors import PrinaxError
from prinax.fitting import Options
from prinax.fitting.missing import solve_with_gaps
from prinax.fitting.preparing import prepare
from prinax.model import Model
from prinax.solvers.choose import solve

STRETCH = 512  # rows whose counts are drawn, and whose products are made, at a time
SPARE = 2  # components beyond those kept, as one of them may take a kept one's place


class Sample(NamedTuple):
    """The rows that count, and how they are drawn."""

    rows: Rows  # a NumPy array or a CSR matrix
    weights: Array | None
    repeated: bool  # the weights count repeated rows, each of which is drawn on its own
    block: int  # consecutive rows that are drawn together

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
                yield (
                    rows,
                    part if self.weights is None or self.repeated else part * self.weights[rows],
                )


def by_moments(
    sample: Sample, model: Model, count: int, random: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Eigenvalues and components of many resamples from one product: counts × products of pairs."""
    width, values = model.n_features, model.eigenvalues[~model.null]
    # float32 rounds far under the sampling error, unless a kept component is tiny.
    dtype = FLOAT32 if values[-1] > 1e-3 * values[0] else FLOAT64
    units = np.where(model.std > 0, model.std, np.inf)
    edges = np.append(0, np.cumsum(np.arange(width + 1, 0, -1)))
    sums = np.zeros((count, edges[-1]))
    points, pairs = np.ones((width + 1, STRETCH), dtype), np.empty((edges[-1], STRETCH), dtype)
    for rows, weights in sample.draws(count, random):
        part, size = sample.rows[rows], rows.stop - rows.start
        part = part if isinstance(part, np.ndarray) else part.toarray()
        points[1:, :size] = ((part - model.mean) / units).T
        for index in range(width + 1):
            np.multiply(points[index:], points[index], out=pairs[edges[index] : edges[index + 1]])
        sums += weights.astype(dtype) @ pairs[:, :size].T
    for some in np.array_split(sums, 1 + count * width**2 // 200_000):
        moments = (some / some[:, :1])[:, _unpacking(width + 1)]
        values, vectors = np.linalg.eigh(_matrices(moments, model, np.finfo(dtype).eps))
        leading = slice(None, -model.n_components - SPARE - 1, -1)
        yield np.maximum(values[:, leading], 0), vectors.mT[:, leading]


@cache
def _unpacking(size: int) -> Array:
    places = np.zeros((size, size), np.intp)
    places[np.triu_indices(size)] = np.arange(size * (size + 1) // 2)
    return np.maximum(places, places.T)


def _matrices(moments: Array, model: Model, rounding: float) -> Array:
    """What a fit would decompose, from the mean products of 1 and the standardised columns."""
    means, unbiased = moments[:, 0, 1:], model.effective_samples / (model.effective_samples - 1)
    matrices: Array = moments[:, 1:, 1:] - means[:, :, None] * means[:, None]
    variances = np.einsum("bii->bi", matrices)
    # A resample may miss every row in which a column varies.
    varying = variances > 100 * rounding * np.einsum("bii->bi", moments)[:, 1:]
    std = np.sqrt(np.maximum(variances, 0) * unbiased) * model.std * varying
    power = {None: 0, "pareto": 0.5, "zscore": 1}[model.scaling]
    multipliers = np.sqrt(unbiased) / np.where(std > 0, std, 1) ** power
    factors = multipliers * model.std * varying
    matrices *= factors[:, :, None]
    matrices *= factors[:, None]
    if not model.center:
        lift = (model.mean + means * model.std) * multipliers
        matrices += lift[:, :, None] * lift[:, None]
    return matrices


def by_refitting(
    sample: Sample, model: Model, options: Options, random: np.random.Generator
) -> tuple[Array, Array]:
    """One resample, fitted as any table is: its distinct rows, weighted by their counts."""
    weights = np.concat([part[0] for _, part in sample.draws(1, random)]).astype(FLOAT64)
    drawn = np.flatnonzero(weights)
    rows, weights = sample.rows[drawn], weights[drawn]
    weights *= model.effective_samples / weights.sum()
    imputing = options.missing == "impute"  # from exactly as many components as the fit did
    count = min(model.n_components + SPARE * (not imputing), *rows.shape)
    options = replace(options, n_components=count, weights=weights, weight_kind="frequency")
    prepared, goal = prepare(rows, options), options.goal(FLOAT32)
    try:
        if options.missing == "error":
            solution = solve(prepared.table(options), goal, options.solver)[0]
        else:
            solution = solve_with_gaps(prepared, options, goal)[0]
    except PrinaxError as error:
        raise type(error)(f"A resample could not be fitted. {error}") from None
    found = len(solution.components)
    absent = max(model.n_components - found, 0)
    values = np.pad(solution.values[:found], (0, absent))
    return values[None], np.pad(solution.components, ((0, absent), (0, 0)))[None]
