"""Sums and products of rows, in a form that merges without losing digits."""

from typing import NamedTuple, Self

import numpy as np

from prinax.core.arrays import FLOAT32, FLOAT64, Array, DType, largest, smallest
from prinax.core.block import Block, CellError
from prinax.core.slabs import whole_gram
from prinax.core.threads import own_threads
from prinax.errors import PrinaxError

# A block is left unshifted while no mean is over so many times its spread.
LARGE_MEAN = {FLOAT32: 1.0, FLOAT64: 16.0}
# Squares under this have lost digits to underflow.
SMALLEST_SQUARE = {FLOAT32: 1e-24, FLOAT64: 1e-290}


class Sums(NamedTuple):
    """Rows measured from one point: Σw, that point (None for the origin), and Σw(x − shift)."""

    weight: float
    shift: Array | None
    sums: Array


class Moments:
    """`products` is Σw(x − shift)(x − shift)ᵀ, or its diagonal, each row from its group's shift.

    Moving groups to one shift costs d² operations, so it is done for many at once.
    """

    __slots__ = (
        "cancelled",
        "excess",
        "extremes",
        "groups",
        "n_rows",
        "narrow",
        "products",
        "steps",
        "weight_squares",
    )

    def __init__(
        self,
        n_rows: int,
        weight_squares: float,
        group: Sums,
        products: Array,
        extremes: tuple[Array, Array] | None,
    ) -> None:
        self.n_rows, self.weight_squares, self.extremes = n_rows, weight_squares, extremes
        self.groups, self.products = [group], products
        self.cancelled: Array | float = 0.0  # what centring took off the diagonal
        self.narrow = False  # some products were made in float32
        # Where rows were rounded to integers: each column's step, and what it added to its square.
        self.steps: Array | float = 0.0
        self.excess: Array | float = 0.0

    @classmethod
    def of(cls, block: Block, square: bool, dtype: DType, extremes: bool) -> Self | None:
        """The moments of one block, or None where it is empty."""
        n_rows, weights = block.n_rows, block.weights
        if n_rows == 0:
            return None
        if square and block.holds_bytes():
            shift = None if (shift := block.choose_shift(1)) is None else np.rint(shift)
            sums, products = whole_gram(block.shifted(shift, FLOAT32).values)
            squares = products.diagonal()
        elif square:
            shift = block.choose_shift(LARGE_MEAN[dtype])
            if shift is not None and dtype is FLOAT32:
                shift = shift.astype(dtype).astype(FLOAT64)
            shifted = block.shifted(shift, dtype)
            products = shifted.gram()
            sums, squares = shifted.sums(), products.diagonal()
        else:
            shift = block.anchor()
            sums, squares = block.sums_and_squares(shift)
            products = squares
        if not (largest(squares) < np.inf and _squares_are_whole(sums, squares, dtype)):
            if dtype is FLOAT32:
                return cls.of(block, square, FLOAT64, extremes)
            raise _out_of_range(block, sums, squares)
        if weights is None:
            weight = weight_squares = float(n_rows)
        else:
            weight, weight_squares = float(weights.sum()), float(weights @ weights)
        group = Sums(weight, shift, sums)
        moments = cls(
            n_rows, weight_squares, group, products, block.extremes() if extremes else None
        )
        moments.narrow = dtype is FLOAT32
        return moments

    @classmethod
    def packed(cls, block: Block, dtype: DType, extremes: bool) -> "Moments | None":
        """All products of a long block, in integers as far as its rows allow."""
        found, rest = block.integer_gram(dtype, centred=True)
        moments: Moments | None = None
        if found is not None:
            group = Sums(float(found.n_rows), found.shift, found.sums)
            ranges = block.extremes() if extremes else None
            moments = cls(found.n_rows, group.weight, group, found.products, ranges)
            moments.steps, moments.excess = found.steps, found.excess
        for part in rest:
            moments = merge_moments(moments, cls.of(part, True, dtype, extremes))
        return moments

    @classmethod
    def side_by_side(cls, panels: "list[Moments]") -> Self:
        """Join the sums and squares of consecutive columns of the same dense rows."""
        first, groups = panels[0], [panel.groups[0] for panel in panels]
        weights, shifts, sums = zip(*groups, strict=True)
        ranges = [panel.extremes for panel in panels if panel.extremes]
        return cls(
            first.n_rows,
            first.weight_squares,
            Sums(weights[0], np.concat(shifts), np.concat(sums)),
            np.concat([panel.products for panel in panels]),
            tuple(np.hstack(ranges)) if ranges else None,
        )

    def centred(self) -> tuple[float, Array, Array, Array]:
        """Σw, the mean as a shift and a remainder, and the products about the mean."""
        self._unite()
        weight, shift, sums = self.groups[0]
        remainder = sums / weight
        own = sums[:, None] * remainder if self.products.ndim == 2 else sums * remainder
        products = np.subtract(self.products, own, out=own)
        return weight, np.zeros_like(sums) if shift is None else shift, remainder, products

    def magnitudes(self) -> Array:
        """The sums of squares as they were accumulated, which set the size of the rounding."""
        squares: Array = self.products.diagonal() + self.cancelled
        return squares

    def _unite(self) -> None:
        if len(self.groups) == 1:
            return
        weights = np.array([group.weight for group in self.groups])
        sums = np.array([group.sums for group in self.groups])
        origin = np.zeros(sums.shape[1])
        shifts = np.array([origin if group.shift is None else group.shift for group in self.groups])
        remainders = sums / weights[:, None]
        # Shifts are subtracted from each other first, which is exact when they are close.
        shift = shifts[0] + weights @ (shifts - shifts[0] + remainders) / weights.sum()
        means = shifts - shift + remainders
        weighted = means * weights[:, None]
        own = (sums * remainders).sum(axis=0)
        if self.products.ndim == 2:
            with own_threads():  # Woken BLAS threads would spin, and slow whatever comes next.
                self.products += np.concat([weighted, -sums]).T @ np.concat([means, remainders])
        else:
            self.products += (weighted * means).sum(axis=0) - own
        self.cancelled = self.cancelled + own
        self.groups = [Sums(float(weights.sum()), shift, weighted.sum(axis=0))]


def merge_moments(total: Moments | None, more: Moments | None) -> Moments | None:
    if total is None or more is None:
        return total or more
    total.n_rows += more.n_rows
    total.weight_squares += more.weight_squares
    total.products = total.products.astype(FLOAT64, copy=False)
    total.products += more.products
    total.cancelled = total.cancelled + more.cancelled
    total.narrow |= more.narrow
    total.steps, total.excess = np.maximum(total.steps, more.steps), total.excess + more.excess
    if total.extremes and more.extremes:
        low, high = zip(total.extremes, more.extremes, strict=True)
        total.extremes = np.minimum(*low), np.maximum(*high)
    for group in more.groups:
        last = total.groups[-1]
        if group.shift is None and last.shift is None:
            total.groups[-1] = Sums(last.weight + group.weight, None, last.sums + group.sums)
        else:
            total.groups.append(group)
    if len(total.groups) > (32 if total.products.ndim == 2 else 4):
        total._unite()
    return total


def _squares_are_whole(sums: Array, squares: Array, dtype: DType) -> bool:
    return (
        smallest(squares) > SMALLEST_SQUARE[dtype] or not _underflowed(sums, squares, dtype).any()
    )


def _underflowed(sums: Array, squares: Array, dtype: DType) -> Array:
    mask: Array = (squares <= SMALLEST_SQUARE[dtype]) & ((squares > 0) | (sums != 0))
    return mask


def _out_of_range(block: Block, sums: Array, squares: Array) -> PrinaxError:
    block.require_finite()
    large = ~np.isfinite(squares)
    column = int((large if large.any() else _underflowed(sums, squares, FLOAT64)).argmax())
    problem = f"Values too {'large' if large.any() else 'small'} to square in float64 begin"
    return CellError(problem, block.start, column, "Give that column other units.")
