"""Counting a table's gaps, and measuring its columns in spite of them."""

from typing import NamedTuple

import numpy as np

from prinax.core import FLOAT64, Array, Block, Needs, Source, weights_of
from prinax.errors import MissingValueError
from prinax.solvers import ScaledTable
from prinax.solvers.columns import Scaling, require_rows
from prinax.steps.gaps import find_gaps, mean_filler

MOST_NAMED = 8  # empty rows


class Census(NamedTuple):
    """The gaps of the rows that have weight, and sums over their observed cells."""

    n_rows: int
    gappy_rows: int
    empty_rows: int
    gaps: Array
    weights: Array
    sums: Array
    low: Array
    high: Array
    first_empty: list[int]

    @property
    def means(self) -> Array:
        # Clipped, so that a constant column stays exactly constant when it is filled.
        means = np.clip(self.sums / np.maximum(self.weights, 1e-300), self.low, self.high)
        return np.where(self.weights > 0, means, 0)


def _census_of(block: Block) -> Census | None:
    places = np.flatnonzero(counts := weights_of(block) > 0)
    if not len(places):
        return None
    block = find_gaps(block)[0].where(counts).dense()
    xp, values, width = block.xp, block.values, block.values.shape[1]
    gaps = block.holding(block.cast(xp.isnan(values), FLOAT64))
    in_row = block.fetch(gaps.values @ block.load(np.ones(width)))
    zeroed, high, low = (block.filled(block.load(np.full(width, x))) for x in (0, -np.inf, np.inf))
    return Census(
        block.n_rows,
        int(np.count_nonzero(in_row)),
        int((in_row == width).sum()),
        gaps.weighted(None).sums().astype(np.int64),
        block.holding(1 - gaps.values).sums(),
        block.holding(zeroed).sums(),
        block.fetch(xp.min(low, axis=0)),
        block.fetch(xp.max(high, axis=0)),
        [int(block.start) + row for row in places[in_row == width][:MOST_NAMED].tolist()],
    )


def _merge(total: Census | None, more: Census | None) -> Census | None:
    if total is None or more is None:
        return total or more
    sums = (a + b for a, b in zip(total[:-3], more[:-3], strict=True))  # type: ignore[operator]
    ends = np.minimum(total.low, more.low), np.maximum(total.high, more.high)
    return Census._make([*sums, *ends, (total.first_empty + more.first_empty)[:MOST_NAMED]])


def take_census(source: Source) -> Census:
    if counts := source.gap_counts():
        in_row, gaps, *measures = counts
        empty = np.flatnonzero(in_row == source.width)
        rows = len(in_row), int(np.count_nonzero(in_row)), len(empty)
        return Census._make(
            [*rows, gaps, 1.0 * len(in_row) - gaps, *measures, empty[:MOST_NAMED].tolist()]
        )
    return require_rows(source.reduce(_census_of, _merge, Needs(dense=True)))


def observed_columns(rows: Source) -> tuple[Array, Array]:
    """Each column's weighted mean and variance, over the cells that have a value."""
    scaling = Scaling(relative_weights=True)
    try:
        columns = ScaledTable(rows, scaling).columns
        return columns.mean, columns.variances
    except MissingValueError:
        census = take_census(rows)
    # A gap at the mean adds no square, so only the divisor is to be put right.
    columns = ScaledTable(mean_filler(census.means).apply(rows), scaling).columns
    divisors = census.weights - (columns.weight - columns.divisor)
    squares = columns.variances * columns.divisor
    return census.means, squares / np.where(divisors > 0, divisors, np.inf)
