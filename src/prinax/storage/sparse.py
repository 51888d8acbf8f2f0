"""SciPy sparse matrices, which stay sparse."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from prinax.core.arrays import FLOAT32, FLOAT64, Array, DType, Rows, precision_of
from prinax.core.block import Block, can_compile, sample_mean
from prinax.core.memory import MemorySource, check_table
from prinax.core.source import Needs, Source

KERNEL_WORTHY = 1_000_000  # stored values
DENSE_GRAM = 0.04  # over this density, BLAS on a dense block beats the sparse product


def _view(data: Array, indices: Array, indptr: Array, width: int) -> Any:
    """A CSR array on these very buffers. The constructor would copy slices of larger ones."""
    matrix = csr_array((len(indptr) - 1, width), dtype=data.dtype)
    matrix.data, matrix.indices, matrix.indptr = data, indices, indptr
    return matrix


class SparseBlock(Block):
    """Rows in CSR form without duplicate entries."""

    __slots__ = ()

    def dense(self) -> Block:
        return self.holding_dense(self.values.toarray())

    def holding_dense(self, values: Rows) -> Block:
        return Block(values, self.start, self.weights, self.compiled)

    @property
    def cells(self) -> Rows:
        return self.values.data

    def with_cells(self, cells: Rows) -> Self:
        values = self.values
        return self.holding(_view(cells, values.indices, values.indptr, values.shape[1]))

    def first(self, mask: Rows) -> tuple[int, int, float] | None:
        if not mask.any():
            return None
        cell = int(mask.argmax())
        row = int(np.searchsorted(self.values.indptr, cell, side="right")) - 1
        return self.start + row, int(self.values.indices[cell]), float(self.cells[cell])

    def shifted(self, shift: Array | None, dtype: DType = FLOAT64) -> Self:
        block = self if self.values.dtype == dtype else self.with_cells(self.cells.astype(dtype))
        if shift is None:
            return block
        # Only the shifted columns (or rows) fill in, and those are nearly full already.
        n_rows, width = self.values.shape
        if shift.ndim == 1:
            left, right = np.ones((n_rows, 1)), shift[None, :]
        else:
            left, right = shift, np.ones((1, width))
        filled = csr_array(left.astype(dtype)) @ csr_array(right.astype(dtype))
        return self.holding(block.values - filled.sorted_indices())

    def choose_shift(self, large_mean: float) -> Array | None:
        # A column whose mean dwarfs its spread is stored in nearly every row.
        values, rows = self.values, self._typical_rows()
        stored = [values.indices[values.indptr[row] : values.indptr[row + 1]] for row in rows]
        columns, counts = np.unique(np.concatenate(stored), return_counts=True)
        full = columns[counts == len(rows)]
        if not len(full):
            return None
        mean, large = sample_mean(values[rows][:, full].toarray(), max(large_mean, 4))
        if not large.any():
            return None
        shift = np.zeros(values.shape[1])
        shift[full[large]] = mean[large]
        return shift

    def anchor(self) -> Array | None:
        return self.choose_shift(16)

    def sums_and_squares(self, shift: Array | None) -> tuple[Array, Array]:
        block = self if shift is None else self.shifted(shift)
        if block._suits_kernels():
            from prinax.core import kernels

            return kernels.sparse_sums(block.values, self.weights)
        block = block.shifted(None)
        return block.sums(), block.with_cells(block.cells**2).sums()

    def extremes(self) -> tuple[Array, Array]:
        values, width = self.shifted(None).values, self.values.shape[1]
        has_zero = np.bincount(values.indices, minlength=width) < self.n_rows
        low, high = np.where(has_zero, 0.0, np.inf), np.where(has_zero, 0.0, -np.inf)
        np.minimum.at(low, values.indices, values.data)
        np.maximum.at(high, values.indices, values.data)
        return low, high

    def gram(self) -> Array:
        weighted = self if self.weights is None else self.divide_rows(1 / self.weights)
        gram: Array = (self.values.T.tocsr() @ weighted.values).toarray()
        return gram

    def scores(self, matrix: Array, offset: Array) -> Rows:
        if self._suits_kernels():
            from prinax.core import kernels

            return kernels.sparse_scores(self.values, matrix, offset)
        return super().scores(matrix, offset)

    def fused(self, matrix: Array, offset: Array) -> Array:
        if self._suits_kernels():
            from prinax.core import kernels

            return kernels.sparse_fused(self.values, matrix, offset, self.weights)
        return super().fused(matrix, offset)

    def row_squares(self) -> Rows:
        return self.with_cells(self.cells**2).values @ np.ones(self.values.shape[1])

    def divide_rows(self, divisors: Rows) -> Self:
        return self.with_cells(self.cells / np.repeat(divisors, np.diff(self.values.indptr)))

    def _suits_kernels(self) -> bool:
        return self.compiled and self.values.dtype in ("f4", "f8") and can_compile()


class SparseSource(MemorySource):
    """A sparse array or matrix of any format."""

    def __init__(self, matrix: Any) -> None:
        check_table(matrix.shape, matrix.dtype.kind)
        self.matrix = matrix
        self.n_rows, self.width = matrix.shape
        self.dtype = precision_of(matrix.dtype)
        self.narrow = self.dtype is FLOAT32
        self.itemsize = matrix.dtype.itemsize + 4
        self._stored = int(matrix.nnz)
        self.density = self._stored / max(1, self.n_rows * self.width)
        self.compiled = self._stored >= KERNEL_WORTHY
        self.read_cost = 3e-10 * (matrix.dtype != self.dtype)

    @cached_property
    def _csr(self) -> Any:
        csr = self.matrix.tocsr()
        if not csr.has_canonical_format:
            csr = csr.copy() if csr is self.matrix else csr
            csr.sum_duplicates()
        return csr

    def _goes_dense(self, needs: Needs) -> bool:
        return needs.dense or (needs.square and (self.density or 0) > DENSE_GRAM)

    def _row_size(self, needs: Needs) -> float:
        if self._goes_dense(needs):
            return super()._row_size(needs)
        return 1 + self._stored / max(1, self.n_rows)

    def _block_rows(self, needs: Needs, workers: int) -> int:
        self._csr  # noqa: B018  (converted once, before the threads start)
        rows = super()._block_rows(needs, workers)
        if self._goes_dense(needs):
            return rows
        # Each block returns a value for every column, however few it stores.
        result = self.width * (self.width if needs.square else 256 if needs.in_place else 64)
        return max(rows, int(min(result, 4e6) / self._row_size(needs)))

    def block(self, start: int, stop: int, needs: Needs) -> Block:
        csr = self._csr
        cells = slice(csr.indptr[start], csr.indptr[stop])
        indptr = csr.indptr[start : stop + 1] - csr.indptr[start]
        values = _view(csr.data[cells], csr.indices[cells], indptr, self.width)
        block = SparseBlock(values, self.first_row + start, None, self.compiled)
        return block.dense() if self._goes_dense(needs) else block

    def product_needs(self, shift: Array | None, dtype: DType) -> Needs:
        return Needs(in_place=shift is None and self.matrix.dtype == dtype)

    def transposed(self) -> Source:
        return SparseSource(self.matrix.T)


def open_source(data: Any, *_: object) -> Source:
    return SparseSource(data)
