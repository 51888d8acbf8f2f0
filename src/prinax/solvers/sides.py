"""The scaled table Z as a symmetric matrix, from either side: ZᵀZ (d × d) or ZZᵀ (n × n).

The two have the same eigenvalues, so each solver works on whichever is handed to it.
"""

from abc import ABC, abstractmethod
from functools import reduce
from operator import iadd
from typing import NamedTuple, Self

import numpy as np

from prinax.core import Block, Needs, Source
from prinax.core.arrays import FLOAT32, FLOAT64, Array, DType
from prinax.core.block import PANEL_VECTORS, split_centre
from prinax.core.memory import PACKED, is_whole, packs
from prinax.core.source import BlockStep
from prinax.core.threads import own_threads
from prinax.solvers.columns import Columns, Scaling, measure, scaled_matrix, summarize
from prinax.solvers.moments import LARGE_MEAN

NARROW_WORTHY = 5e6  # multiplications; under this, float64 costs nothing more
ORTHONORMAL = 1e-12  # overlaps between components
MOST_AVERAGED = 1e7  # rows; over more, float32's own rounding would outweigh the random kind
FLOAT32_RANGE = 1e-12, 1e12  # of the spreads whose squares and inverse squares it can hold


class ScaledTable:
    """A source, how to scale it, and what the passes over it have found so far."""

    def __init__(self, source: Source, scaling: Scaling, weights: Array | None = None) -> None:
        self.source, self.scaling, self.weights = source, scaling, weights
        self.passes = 0
        self.known_columns: Columns | None = None

    @property
    def columns(self) -> Columns:
        if self.known_columns is None:
            self.passes += 1
            moments = measure(self.source, self.scaling, square=False)
            self.known_columns, _ = summarize(moments, self.scaling)
        return self.known_columns

    def precisions(self) -> tuple[DType, ...]:
        """The dtypes to try the products in, the fastest first."""
        source = self.source
        rows = source.estimated_rows or 0
        if not source.narrow or source.width < 24 or rows * source.width**2 < NARROW_WORTHY:
            return (FLOAT64,)
        if self.known_columns is not None:
            sizes = np.concat([self.columns.std, np.abs(self.columns.mean[self.columns.std == 0])])
            if ((sizes > 0) & ((sizes < FLOAT32_RANGE[0]) | (sizes > FLOAT32_RANGE[1]))).any():
                return (FLOAT64,)
        return FLOAT32, FLOAT64

    def split_centre(self, dtype: DType, large_mean: float = 30) -> tuple[Array | None, Array]:
        columns = self.columns
        spread = np.where(columns.variances > 0, columns.std, np.inf)
        shift, rest = split_centre(columns.offset, spread, dtype, large_mean)
        return shift, rest + columns.remainder


class Rounding(NamedTuple):
    """How the rows were rounded when the matrix was last formed."""

    dtype: DType | None = None  # of the products, where that is not the one asked for
    variances: Array | None = None  # of one row's error in each variable, where there is any
    length: int = 0  # the rows that were summed

    @classmethod
    def of(cls, narrow: bool, steps: Array | float, factors: Array, length: int) -> Self:
        """`factors` take a squared value of the rows to the matrix."""
        if not np.any(steps):
            return cls(FLOAT32 if narrow else FLOAT64)
        # Rounding at random has a variance of at most a quarter of a squared step.
        variances = steps**2 / 4 * factors * max(1, length / MOST_AVERAGED)
        return cls(FLOAT32 if narrow else FLOAT64, variances, length)


class Side(ABC):
    """Vectors are rows, here and in the solvers."""

    table: ScaledTable
    size: int
    wide = False
    rounding = Rounding()

    @abstractmethod
    def matrix(self, dtype: DType) -> tuple[Array, Array]:
        """The matrix, and the size of the numbers that each diagonal entry was summed from."""

    @abstractmethod
    def times(self, vectors: Array, dtype: DType) -> Array:
        """vectors · matrix, in one pass."""

    @abstractmethod
    def matrix_in(self, basis: Array) -> Array:
        """basis · matrix · basisᵀ, from the rotated rows, so that its small entries are exact."""

    @abstractmethod
    def components(self, values: Array, vectors: Array, dtype: DType) -> Array:
        """The principal components that go with these eigenvectors."""


class Tall(Side):
    """The covariance matrix ZᵀWZ / divisor."""

    def __init__(self, table: ScaledTable) -> None:
        self.table, self.size = table, table.source.width

    def matrix(self, dtype: DType) -> tuple[Array, Array]:
        table = self.table
        table.passes += 1
        moments = measure(table.source, table.scaling, True, dtype)
        columns, products = summarize(moments, table.scaling)
        table.known_columns = columns
        magnitudes = moments.magnitudes() / columns.divisor
        if table.scaling.scales:
            magnitudes *= columns.multipliers**2
        if dtype is FLOAT32:
            factors = columns.multipliers**2 / columns.divisor
            self.rounding = Rounding.of(moments.narrow, moments.steps, factors, columns.n_rows)
        else:
            self.rounding = Rounding()
        return scaled_matrix(columns, products, table.scaling), magnitudes

    def times(self, vectors: Array, dtype: DType) -> Array:
        table, columns = self.table, self.table.columns
        # Many vectors go through the staged product, where a shift saves digits for nothing.
        staged = len(vectors) > PANEL_VECTORS and table.source.compiled and not table.source.density
        shift, rest = table.split_centre(dtype, 1 if staged else 30)
        multipliers = columns.multipliers
        matrix = (vectors * multipliers).T
        offset = rest @ matrix
        table.passes += 1
        product = table.source.reduce(
            lambda block: block.operand(shift, dtype).fused(matrix, offset),
            iadd,
            table.source.product_needs(shift, dtype),
        )
        result: Array = product[:-1].T - product[-1][:, None] * rest
        result *= multipliers / columns.divisor
        return result

    def matrix_in(self, basis: Array) -> Array:
        table, columns = self.table, self.table.columns
        shift, rest = table.split_centre(FLOAT64, large_mean=4)
        matrix = np.ascontiguousarray((basis * columns.multipliers).T)
        offset = rest @ matrix
        table.passes += 1
        return (
            _rotated_gram(table.source, lambda block: block.shifted(shift), matrix, offset)
            / columns.divisor
        )

    def components(self, values: Array, vectors: Array, dtype: DType) -> Array:
        return vectors


class RowSide(Side):
    """An n × n matrix of products of rows, which are centred and weighted on the way in and out."""

    _roots: Array  # of each row's weight over the divisor
    _shares: Array  # of each row in the mean

    def _lift(self, vectors: Array) -> Array:
        """Vectors whose product with X is that of `vectors` with the centred, weighted X."""
        lifted: Array = vectors * self._roots
        lifted -= lifted.sum(axis=1, keepdims=True) * self._shares
        return lifted

    def _lower(self, products: Array) -> Array:
        """The transpose of `_lift`, in place."""
        products -= (products @ self._shares)[:, None]
        products *= self._roots
        return products


class Wide(RowSide):
    """The Gram matrix RZZᵀR / divisor with R = √W, from a source whose rows are the variables."""

    wide = True

    def __init__(self, table: ScaledTable, variables: Source) -> None:
        self.table, self.variables, self.size = table, variables, variables.width
        weights = np.ones(self.size) if table.weights is None else table.weights
        self._roots = np.sqrt(weights / table.columns.divisor)
        self._shares = weights / weights.sum() * table.scaling.center

    def _prepare(self, dtype: DType, large_mean: float = 30) -> tuple[BlockStep, Needs]:
        """A step that weighs each variable by its scale, and what a product after it needs.

        `_lift` centres what it does not shift. The blocks may still be in their own dtype.
        """
        table, columns = self.table, self.table.columns
        shifts = (
            table.split_centre(dtype, large_mean)[0] if table.scaling.center else columns.offset
        )
        weights = columns.multipliers**2
        if shifts is not None and table.scaling.center and is_whole(self.variables):
            shifts = np.rint(shifts)  # They stay whole.
        table.passes += 1
        self._shifted = shifts is not None and bool(shifts.any())

        def prepare(block: Block) -> Block:
            rows = slice(block.start, block.start + block.n_rows)
            # A constant variable counts for nothing, whether by its weight or by its shift.
            own = weights[rows]
            block = block.weighted(None if (own == 1).all() else own)
            if shifts is None or not shifts[rows].any():
                return block
            return block.shift_rows(shifts[rows], dtype)

        return prepare, self.variables.product_needs(shifts, dtype)

    def matrix(self, dtype: DType) -> tuple[Array, Array]:
        prepare, _ = self._prepare(dtype, LARGE_MEAN[dtype] * 2)
        # Scales are weights here, which keep rows from being packed.
        packed = packs(self.variables, dtype) and not self.table.scaling.scales

        def of_block(block: Block) -> _Gram:
            if not packed:
                return _Gram(prepare(block).shifted(None, dtype).gram(), dtype is FLOAT32)
            found, rest = prepare(block).integer_gram(dtype, centred=False)
            grams = (_Gram(part.shifted(None, dtype).gram(), dtype is FLOAT32) for part in rest)
            first = next(grams) if found is None else _Gram(found.products, False, found.steps)
            return reduce(_Gram.plus, grams, first)

        long = packed and not self._shifted
        total = self.variables.reduce(of_block, _Gram.plus, PACKED if long else Needs(square=True))
        gram, length = total.products.astype(FLOAT64, copy=False), self.table.source.width
        self.rounding = Rounding.of(total.narrow, total.steps, self._roots**2, length)
        magnitudes = gram.diagonal() * self._roots**2
        with own_threads():  # NumPy's BLAS threads, once woken, would spin against SciPy's.
            return self._lower(self._lower(gram).T).T, magnitudes

    def times(self, vectors: Array, dtype: DType) -> Array:
        prepare, needs = self._prepare(dtype)
        matrix, zeros = self._lift(vectors).T, np.zeros(len(vectors))
        product = self.variables.reduce(
            lambda block: prepare(block).operand(None, dtype).fused(matrix, zeros), iadd, needs
        )
        return self._lower(product[:-1].T)

    def matrix_in(self, basis: Array) -> Array:
        matrix = np.ascontiguousarray(self._lift(basis).T)
        return _rotated_gram(
            self.variables, self._prepare(FLOAT64, 4)[0], matrix, np.zeros(len(basis))
        )

    def components(self, values: Array, vectors: Array, dtype: DType) -> Array:
        if not len(values):
            return np.empty((0, self.table.source.width))
        (prepare, needs), zeros = self._prepare(dtype), np.zeros(len(vectors))
        matrix = np.ascontiguousarray(self._lift(vectors).T / np.sqrt(values))
        scores = self.variables.map(
            lambda block: prepare(block).operand(None, dtype).scores(matrix, zeros), needs
        )
        components = self.variables.fetch(scores).astype(FLOAT64, copy=False).T
        components *= self.table.columns.multipliers
        return _orthonormal(components, spread=values[0] / values[-1], dtype=dtype)


class _Gram(NamedTuple):
    products: Array
    narrow: bool  # some were made in float32
    steps: Array | float = 0.0  # that the rows were rounded to

    def plus(self, more: "_Gram") -> "_Gram":
        steps = np.maximum(self.steps, more.steps)
        return _Gram(_add(self.products, more.products), self.narrow or more.narrow, steps)


def _add(total: Array, more: Array) -> Array:
    total = total.astype(FLOAT64, copy=False)
    total += more
    return total


def _rotated_gram(source: Source, prepare: BlockStep, matrix: Array, offset: Array) -> Array:
    def of_block(block: Block) -> Array:
        block = prepare(block).shifted(None)
        return block.holding_dense(block.scores(matrix, offset)).gram()

    return source.reduce(of_block, _add, Needs(square=matrix.shape[1] * 8 > len(matrix)))


def _orthonormal(vectors: Array, spread: float, dtype: DType) -> Array:
    """Zᵀu magnifies the rounding of u along larger components: take that out, largest first."""
    if spread > 1e18:
        basis, triangle = np.linalg.qr(vectors.T)
        signed: Array = basis.T * np.copysign(1, triangle.diagonal())[:, None]
        return signed
    if spread <= 1e3 and dtype is FLOAT64:
        return vectors
    overlaps = vectors @ vectors.T
    if np.abs(overlaps - np.eye(len(vectors))).max() < ORTHONORMAL:
        return vectors
    corrected: Array = np.linalg.inv(np.linalg.cholesky(overlaps)) @ vectors
    return corrected
