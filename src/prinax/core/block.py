"""A block of dense rows, and the few products that every solver is built from."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from prinax.core import slabs
from prinax.core.arrays import FLOAT32, FLOAT64, Array, DType, Rows, ones
from prinax.core.slabs import TILE_BYTES
from prinax.errors import MissingValueError, PrinaxError, option

if TYPE_CHECKING:
    from prinax.core.integer_gram import IntegerGram

SMALL_BLOCK = 16_384  # values; under this, calls cost more than arithmetic
SAMPLE_ROWS = 16
STAGED_WIDTH, STAGED_VECTORS = 4096, 160  # beyond either, BLAS is as fast as the staged products
BYTES_WIDTH = 48  # from here on, float32 saves more on a table of bytes than its calls cost
PANEL_VECTORS = 8  # so few need no staging, where the rows need no conversion
GAP_ADVICE = f"Pass {option('missing', 'impute')}, 'mean' or 'drop' when fitting, or fill the gaps."


class CellError(PrinaxError):
    """A bad value. The source that holds it puts the place into words."""

    def __init__(self, problem: str, row: int, column: int | None, advice: str) -> None:
        self.problem, self.row, self.column, self.advice = problem, row, column, advice
        super().__init__(self.at(f"row {row}", column).message)

    def __reduce__(self) -> tuple[Any, ...]:
        return CellError, (self.problem, self.row, self.column, self.advice)

    def at(self, row: str, column: object) -> PrinaxError:
        kind = MissingValueError if self.advice == GAP_ADVICE else PrinaxError
        place = row if self.column is None else f"{row}, column {column}"
        return kind(f"{self.problem} at {place}. {self.advice}")


class Block:
    """Consecutive rows X, from row `start` on, with their weights W where there are any.

    Small operands and results are NumPy arrays; `values` and anything with a row for each of
    its rows stay where the data lives, and `xp` is their array namespace.
    """

    __slots__ = ("compiled", "start", "values", "weights")
    xp: Any = np

    def __init__(
        self, values: Rows, start: int = 0, weights: Array | None = None, compiled: bool = False
    ) -> None:
        self.values = values
        self.start = start
        self.weights = weights
        self.compiled = compiled  # the job is large enough to repay loading the kernels

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    def holding(self, values: Rows) -> Self:
        return type(self)(values, self.start, self.weights, self.compiled)

    def holding_dense(self, values: Rows) -> "Block":
        return self.holding(values)

    def weighted(self, weights: Array | None) -> Self:
        return type(self)(self.values, self.start, weights, self.compiled)

    def where(self, keep: Array) -> Self:
        """The rows that a mask keeps."""
        if keep.all():
            return self
        weights = None if self.weights is None else self.weights[keep]
        return self.holding(self.take(np.flatnonzero(keep))).weighted(weights)

    def take(self, rows: Array) -> Rows:
        values = self.values
        # `take` is several times faster on short rows, but first copies all that is not in C order.
        is_plain = type(values) is np.ndarray and values.flags.c_contiguous
        return values.take(rows, axis=0) if is_plain else values[rows]

    def load(self, array: Array, dtype: DType | None = None) -> Rows:
        """Move a NumPy array to where the values are, by default in their dtype."""
        return array.astype(dtype or self.values.dtype, copy=False)

    def fetch(self, array: Rows) -> Array:
        """Bring an array from where the values are to NumPy."""
        return np.asarray(array)

    def cast(self, array: Rows, dtype: DType) -> Rows:
        return array.astype(dtype, copy=False)

    def dense(self) -> "Block":
        return self

    def shifted(self, shift: Array | None, dtype: DType = FLOAT64) -> Self:
        """X − shift in this dtype, which must hold `shift` exactly."""
        by_column = shift is None or shift.ndim == 1
        if self.compiled and by_column and self.values.dtype == "f2" and self._suits_staging():
            from prinax.core import thin

            return self.holding(thin.converted(self.values, shift, dtype))
        if shift is None:
            return self if self.values.dtype == dtype else self.holding(self.values.astype(dtype))
        return self.holding(np.subtract(self.values, shift.astype(dtype, copy=False), dtype=dtype))

    def operand(self, shift: Array | None, dtype: DType) -> "Block | Unconverted":
        """`shifted`, for `scores` or `fused` alone, which may then do without a copy."""
        return (
            Unconverted(self, shift, dtype) if self._suits_staging() else self.shifted(shift, dtype)
        )

    def choose_shift(self, large_mean: float) -> Array | None:
        """A point near the mean, or None where no mean is over `large_mean` times its spread."""
        n_rows, width = self.values.shape
        if n_rows * width <= SMALL_BLOCK:
            return self.anchor()
        mean, large = sample_mean(self.fetch(self.take(self._typical_rows())), large_mean)
        return mean if large.any() else None

    def anchor(self) -> Array | None:
        """A shift that costs nothing to choose: the heaviest row, at most √n deviations out."""
        heaviest = 0 if self.weights is None else int(self.weights.argmax())
        return self.fetch(self.values[heaviest, :]).astype(FLOAT64)

    def _typical_rows(self) -> Array:
        """A few rows, evenly spaced by weight."""
        if self.weights is None:
            return np.arange(0, self.n_rows, max(1, self.n_rows // SAMPLE_ROWS))
        running = np.cumsum(self.weights)
        marks: Array = (np.arange(SAMPLE_ROWS) + 0.5) * running[-1] / SAMPLE_ROWS
        return np.asarray(np.searchsorted(running, marks))

    def sums(self) -> Array:
        """1ᵀWX."""
        weights = ones(self.n_rows) if self.weights is None else self.weights
        return np.asarray(self.fetch(self.load(weights) @ self.values), FLOAT64)

    def sums_and_squares(self, shift: Array | None) -> tuple[Array, Array]:
        """The column sums of X − shift and of its squares, weighted, in float64."""
        if self._suits_kernels():
            from prinax.core import kernels

            return kernels.dense_sums(self.values, shift, self.weights)
        n_rows, width = self.values.shape
        sums, squares = np.zeros(width), np.zeros(width)
        # Tiles keep the float64 copy in cache, and run along the way the values are stored.
        by_row = self.values.strides[0] > self.values.strides[1]
        across = min(width, max(2048 if by_row else 32, TILE_BYTES // (8 * max(n_rows, 1))))
        down = TILE_BYTES // (8 * across)
        for left, top in product(range(0, width, across), range(0, n_rows, down)):
            rows, columns = slice(top, top + down), slice(left, left + across)
            weights = None if self.weights is None else self.weights[rows]
            tile = Block(self.values[rows, columns], 0, weights)
            tile = tile.shifted(np.zeros(1) if shift is None else shift[columns])
            sums[columns] += tile.sums()
            tile.values *= tile.values
            squares[columns] += tile.sums()
        return sums, squares

    def extremes(self) -> tuple[Array, Array]:
        low, high = self.xp.min(self.values, axis=0), self.xp.max(self.values, axis=0)
        return self.fetch(low).astype(FLOAT64), self.fetch(high).astype(FLOAT64)

    def gram(self) -> Array:
        """XᵀWX."""
        return slabs.gram(self._rooted())

    def integer_gram(
        self, dtype: DType, centred: bool
    ) -> "tuple[IntegerGram | None, Iterator[Block]]":
        """The products of as many rows as integers can take, and the other rows in short blocks.

        It is for NumPy rows. Where `dtype` is float32, they may be rounded.
        """
        from prinax.core.integer_gram import integer_gram

        values, found = self.values, None
        if self.weights is None and _is_plain(values):
            found = integer_gram(values, self.start, dtype is FLOAT32, centred)
        step = min(max(4 * values.shape[1], 1024), 8192)
        rest = (
            Block(
                values[first : first + step],
                self.start + first,
                None if self.weights is None else self.weights[first : first + step],
                self.compiled,
            )
            for first in range(0 if found is None else found.n_rows, len(values), step)
        )
        return found, rest

    def scores(self, matrix: Array, offset: Array) -> Rows:
        """XM − offset."""
        values, matrix = self.values, self.load(matrix)
        scores = slabs.product(values, matrix) if self._suits_slabs() else values @ matrix
        scores -= self.load(offset)
        return scores

    def fused(self, matrix: Array, offset: Array) -> Array:
        """XᵀT with the row 1ᵀT under it, for T = W(XM − offset), in one visit to the rows."""
        if self._suits_kernels():
            from prinax.core import kernels

            return kernels.dense_fused(self.values, matrix, offset, self.weights)
        scores = self.scores(matrix, offset)
        if self.weights is not None:
            scores *= self.load(self.weights)[:, None]
        values, total = self.values, self.xp.sum(scores, axis=0, keepdims=True)
        image = slabs.image(values, scores) if self._suits_slabs() else (scores.T @ values).T
        return np.asarray(self.fetch(self.xp.concat([image, total])), FLOAT64)

    def first(self, mask: Rows) -> tuple[int, int, float] | None:
        """The row, column and value of the first cell that a mask over `cells` marks."""
        if not self.xp.any(mask):
            return None
        row, column = (int(index[0]) for index in self.xp.nonzero(mask))
        return self.start + row, column, float(self.values[row, column])

    @property
    def cells(self) -> Rows:
        """The stored values."""
        return self.values

    def with_cells(self, cells: Rows) -> Self:
        return self.holding(cells)

    def filled(self, others: Rows) -> Rows:
        """The values, with `others` in place of each quiet NaN."""
        # Unlike `where`, these do not branch on each cell, and so are several times faster.
        result = np.fmax(self.values, others)
        return np.fmin(self.values, result, out=result)

    def row_squares(self) -> Rows:
        return self.xp.sum(self.values * self.values, axis=1)

    def divide_rows(self, divisors: Rows) -> Self:
        return self.holding(self.values / divisors[:, None])

    def shift_rows(self, shifts: Array, dtype: DType) -> Self:
        return self.shifted(shifts[:, None], dtype)

    def all_finite(self, array: Rows) -> bool:
        return bool(np.count_nonzero(np.isfinite(array)) == array.size)

    def require_finite(self, gaps_allowed: bool = False) -> None:
        floats = self.shifted(None)
        xp, cells = floats.xp, floats.cells
        if found := floats.first(xp.isinf(cells) if gaps_allowed else ~xp.isfinite(cells)):
            row, column, value = found
            if np.isnan(value):
                raise CellError("A missing value (NaN)", row, column, GAP_ADVICE)
            advice = "Correct it, or make it a missing value."
            raise CellError(f"An infinite value ({value})", row, column, advice)

    def _rooted(self) -> Rows:
        if self.weights is None:
            return self.values
        return self.values * self.load(np.sqrt(self.weights))[:, None]

    def holds_bytes(self) -> bool:
        """Whether it is large, and holds whole numbers whose products float32 can sum exactly."""
        plain = self._suits_slabs() and self.weights is None
        return plain and self.values.itemsize == 1 and self.values.shape[1] >= BYTES_WIDTH

    def _suits_slabs(self) -> bool:
        return type(self.values) is np.ndarray and self.values.size > SMALL_BLOCK

    def _suits_kernels(self) -> bool:
        values = self.values
        return (
            self.compiled
            and values.dtype in ("f4", "f8")
            and values.flags.c_contiguous
            and can_compile()
        )

    def _suits_staging(self) -> bool:
        values = self.values
        return (
            self.compiled
            and _is_plain(values)
            and values.flags.c_contiguous
            and values.shape[1] <= STAGED_WIDTH
            and can_compile()
        )


@cache
def can_compile() -> bool:
    """Whether Numba is switched on. Asking loads it."""
    import numba

    return not numba.config.DISABLE_JIT


def _is_plain(values: Rows) -> bool:
    """Whether a kernel can read these values."""
    return (
        type(values) is np.ndarray
        and values.dtype.isnative
        and values.dtype.kind in "biuf"
        and values.itemsize <= 8
        and values.flags.aligned
    )


class Unconverted(NamedTuple):
    """A block less a shift, in a dtype that it takes on only within a product."""

    block: Block
    shift: Array | None
    dtype: DType

    def scores(self, matrix: Array, offset: Array) -> Rows:
        from prinax.core import thin

        block, shift, dtype = self
        if not 0 < matrix.shape[1] <= STAGED_VECTORS:
            return block.shifted(shift, dtype).scores(matrix, offset)
        return thin.scores(block.values, shift, dtype, matrix, offset)

    def fused(self, matrix: Array, offset: Array) -> Array:
        from prinax.core import thin

        block, shift, dtype = self
        if shift is None and block.values.dtype == dtype and matrix.shape[1] <= PANEL_VECTORS:
            return block.fused(matrix, offset)
        return thin.fused(block.values, shift, dtype, matrix, offset, block.weights)


def sample_mean(sample: Array, large_mean: float) -> tuple[Array, Array]:
    """The column means of a few rows, and which are over `large_mean` times their spread."""
    first = sample[0].astype(FLOAT64)
    # Measured from the first row, the mean of a constant column is exact.
    steps = sample - first
    step = steps.sum(axis=0) / len(sample)
    mean = first + step
    spread = np.abs(steps - step).sum(axis=0) / len(sample)
    return mean, np.abs(mean) > large_mean * spread


def split_centre(
    centre: Array, spread: Array, dtype: DType, large_mean: float = 30
) -> tuple[Array | None, Array]:
    """The part of a centre to subtract from the rows, and the part to subtract from a product.

    The second is free and keeps sparse rows sparse, but it cancels digits, so it serves only the
    columns whose centre is at most `large_mean` times their spread.
    """
    large = np.abs(centre) > large_mean * spread
    if not np.count_nonzero(large):
        return None, centre
    shift = np.where(large, centre, 0).astype(dtype).astype(FLOAT64, copy=False)
    return shift, centre - shift
