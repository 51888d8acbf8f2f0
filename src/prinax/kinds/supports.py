"""The search for the few variables that give a component the most variance.

Truncated power steps (Yuan and Zhang, 2013) run from several starts. The best one is then solved
exactly on its variables, and swaps them one at a time while that gains. No search short of trying
every subset is sure to find the best.
"""

from collections.abc import Iterator

import numpy as np

from prinax.core import FLOAT64, Array, Needs, Source
from prinax.solvers import ScaledTable, Tall, require_memory
from prinax.solvers.eigen import eigen
from prinax.steps.step import narrowed

FORMED = 2000  # variables; the covariance matrix of more is only multiplied by
LEADING, ROUNDS = 8, 4  # directions that are followed for the starts, and their steps
MOST_STEPS = 40
SWAPPED = 8  # the lightest variables are tried against all others
TRIED = 30  # swaps that are solved exactly, times the number of variables
GAIN = 1e-9  # a smaller one, relatively, may be the rounding of one storage or another


class Remainder:
    """The covariance matrix of what the components so far do not predict (its Schur complement).

    A direction's variance under it is the adjusted variance of Zou, Hastie and Tibshirani (2006).
    """

    def __init__(self, table: ScaledTable) -> None:
        self._table, self.width, self._matrix = table, table.source.width, None
        if self.width <= FORMED:
            matrix = Tall(table).matrix(FLOAT64)[0]
            self._matrix, self.route = (matrix + matrix.T) / 2, "on the covariance matrix"
        else:
            table.source, self.route = table.source.for_many_passes(), "by products with the rows"
        # In this unit no square overflows.
        self.unit = table.columns.total_variance or 1.0
        self.variances = table.columns.variances / self.unit
        self._varying, self._taken = self.variances > 0, np.empty((0, self.width))
        random = np.random.default_rng(0)
        self._leading = random.standard_normal((min(LEADING, self.width), self.width))

    def _whole_times(self, vectors: Array) -> Array:
        if self._matrix is None:
            return Tall(self._table).times(vectors, FLOAT64) / self.unit
        return np.asarray(vectors @ self._matrix * self._varying / self.unit)

    def times(self, vectors: Array) -> Array:
        return np.asarray(self._whole_times(vectors) - vectors @ self._taken.T @ self._taken)

    def among(self, variables: Array) -> Array:
        taken, table = self._taken[:, variables], self._table
        if self._matrix is not None:
            matrix = self._matrix[variables][:, variables]
        else:
            require_memory(f"A component of {len(variables):,} variables", 24 * len(variables) ** 2)
            table.passes += 1
            factors = table.columns.multipliers[variables]
            unscaled = table.scaling._replace(kind=None, column_weights=None, indicators=0)
            few = narrowed(variables, table.source)
            if not unscaled.center:  # Min-max scaling moves the origin.
                few = _less(few, table.columns.offset[variables])
            matrix = Tall(ScaledTable(few, unscaled)).matrix(FLOAT64)[0] * np.outer(
                factors, factors
            )
        return np.asarray(matrix / self.unit - taken.T @ taken)

    def take_out(self, vector: Array) -> Array:
        """Remove what a component predicts. Returns its covariances with the variables."""
        whole = self._whole_times(vector[None])[0]
        image = whole - self._taken @ vector @ self._taken
        self._taken = np.vstack([self._taken, image / np.sqrt(image @ vector)])
        self.variances = self.variances - self._taken[-1] ** 2
        return np.asarray(whole * self.unit)

    def leading(self) -> Array:
        """Roughly the first eigenvectors, each times its deviation."""
        for _ in range(ROUNDS * (1 if len(self._taken) else 2)):
            basis = np.linalg.qr(self._leading.T)[0].T
            self._leading = self.times(basis)
        values, turn = np.linalg.eigh(self._leading @ basis.T)
        return np.asarray((turn * np.sqrt(np.maximum(values, 0))).T[::-1] @ basis)


def _less(source: Source, offset: Array) -> Source:
    return source.then(lambda block: block.shifted(offset if offset.any() else None), Needs())


def _largest(sizes: Array, count: int) -> Array:
    """The places of the largest along the last axis. Of equal ones, the first are taken."""
    width = sizes.shape[-1]
    tilted = sizes * (GAIN * 100 / width * np.arange(width) - 1)
    return np.sort(np.argpartition(tilted, count - 1)[..., :count])


def _truncated(vectors: Array, count: int) -> tuple[Array, Array]:
    places, rows = _largest(np.abs(vectors), count), np.arange(len(vectors))[:, None]
    kept, result = vectors[rows, places], np.zeros(vectors.shape)
    result[rows, places] = kept / np.maximum(np.linalg.norm(kept, axis=1, keepdims=True), 1e-300)
    return result, places


def _starts(rest: Remainder) -> Array:
    """The leading directions, and the neighbours of variables that stand for each of them."""
    leading = rest.leading()
    loadings, seeds = leading.copy(), _largest(rest.variances, min(4, rest.width)).tolist()
    for _ in range(len(leading)):
        seeds.append(int(_largest((loadings**2).sum(axis=0), 1)[0]))
        along = loadings[:, seeds[-1]] / (np.linalg.norm(loadings[:, seeds[-1]]) or 1)
        loadings -= np.outer(along, along @ loadings)
    return np.vstack([rest.times(_axes(np.unique(seeds), rest.width)), leading[:4]])


def _axes(variables: Array, width: int) -> Array:
    return np.equal.outer(variables, np.arange(width)).astype(FLOAT64)


def best_component(rest: Remainder, count: int) -> tuple[float, Array]:
    """Its variance, and its weights at unit length."""
    count = min(count, rest.width)
    vectors, places = _truncated(_starts(rest), count)
    before = np.zeros(len(vectors))
    for _ in range(MOST_STEPS):
        images = rest.times(vectors)
        values = np.einsum("ij,ij->i", images, vectors)
        # Go on while a start gains enough that it might overtake the best.
        if (MOST_STEPS * (values - before) <= 1.001 * values.max() - values).all():
            break
        (vectors, places), before = _truncated(images, count), values
    value, vector = _solved(rest, places[(values >= (1 - GAIN) * values.max()).argmax()])
    while value > 0 and count < rest.width:
        others = (x for x in _neighbours(rest, value, vector, count) if not vector[x].all())
        tried = (_solved(rest, variables) for variables in others)
        if (better := next((x for x in tried if x[0] > value * (1 + GAIN)), None)) is None:
            break
        value, vector = better
    return value * rest.unit, vector


def _solved(rest: Remainder, variables: Array) -> tuple[float, Array]:
    """The first principal component of these variables."""
    matrix, vector = rest.among(variables), np.zeros(rest.width)
    if matrix.diagonal().max() <= 0:
        return 0.0, vector
    found = eigen(matrix, 1)
    weights = found.leading(1)[0]
    vector[variables] = weights * (np.abs(weights) > 1e-13)
    return float(found.values[0]), vector


def _neighbours(rest: Remainder, value: float, vector: Array, count: int) -> Iterator[Array]:
    """The variables after a power step, and then after the most promising swaps."""
    image, inside = rest.times(vector[None])[0], np.flatnonzero(vector)
    yield _largest(np.abs(image), count)
    if len(inside) < 2:
        yield _largest(rest.variances, count)
        return
    leaving = inside[_largest(1 / np.abs(vector[inside]), min(SWAPPED, len(inside) - 1))]
    weights, own = vector[leaving, None], rest.variances[leaving, None]
    length = np.maximum(1 - weights**2, 1e-12)
    stays = (value - 2 * weights * image[leaving, None] + weights**2 * own) / length
    link = (image - weights * rest.times(_axes(leaving, rest.width))) ** 2 / length
    # The larger eigenvalue of the 2 × 2 matrix of what stays and what comes.
    values = (stays + rest.variances) / 2 + np.sqrt((stays - rest.variances) ** 2 / 4 + link)
    values[:, inside] = 0
    # That is a lower bound, and a loose one where the variables are few.
    best = _largest(values.ravel(), min(max(1, TRIED // count), values.size))
    for place in best[np.argsort(-values.flat[best].round(9), kind="stable")].tolist():
        out, into = divmod(place, rest.width)
        yield np.union1d(inside[inside != leaving[out]], [into])
