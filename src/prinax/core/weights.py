"""Row weights, from a vector or from a column."""

from typing import Any

import numpy as np

from prinax.core.arrays import FLOAT64, Array
from prinax.core.block import Block, CellError
from prinax.core.source import IN_PLACE, Source
from prinax.errors import PrinaxError, option

NOT_WEIGHTS = f"{option('weights')} takes a number for each row, or a column's name."


def check_weights(weights: Array, start: int, column: int | None) -> Array:
    bad = ~(weights >= 0) | np.isinf(weights)
    if bad.any():
        row = int(bad.argmax())
        problem = "A negative weight" if weights[row] < 0 else "An unusable weight"
        advice = "Weights must be finite, and zero or more."
        raise CellError(f"{problem} ({weights[row]:g})", start + row, column, advice)
    return weights


def as_weights(weights: Any, n_rows: int | None) -> Array:
    try:
        vector = np.asarray(weights, FLOAT64)
    except (TypeError, ValueError):
        raise PrinaxError(NOT_WEIGHTS) from None
    require_length(vector, n_rows)
    return check_weights(vector, 0, None)


def require_length(weights: Array, n_rows: int | None) -> None:
    if weights.ndim != 1 or n_rows not in (None, len(weights)):
        raise _wrong_length(weights, n_rows)


def _wrong_length(weights: Array, n_rows: int | None) -> PrinaxError:
    rows = "rows" if n_rows is None else f"{n_rows:,} rows"
    shape = f"{option('weights')} has the shape {weights.shape}"
    return PrinaxError(f"{shape}: give one for each of the {rows}.")


def with_weights(source: Source, weights: Array) -> Source:
    def attach(block: Block) -> Block:
        if block.start + block.n_rows > len(weights):
            raise _wrong_length(weights, None)
        return block.weighted(weights[block.start : block.start + block.n_rows])

    wrapped = source.then(attach, IN_PLACE)
    wrapped.read_cost = source.read_cost
    wrapped.transpose = lambda columns: columns
    return wrapped


def with_weight_column(source: Source, name: str) -> Source:
    """Take the named column out of the variables, and weigh the rows by it."""
    (name,) = source.schema.spelled([name]) if source.schema.roles else (name,)
    variables = tuple(other for other in source.schema.variables if other != name)
    last = len(variables)

    def split(block: Block) -> Block:
        weights = block.fetch(block.values[:, last]).astype(FLOAT64)
        check_weights(weights, block.start, last)
        return block.holding(block.values[:, :last]).weighted(weights)

    wrapped = source.select([*variables, name]).then(split)
    wrapped.width, wrapped.names = last, variables
    return wrapped


def without_weightless_rows(source: Source, gaps_allowed: bool) -> Source:
    """A row of weight 0 is not in the data, so it must not set a minimum or count as a row."""

    def drop(block: Block) -> Block:
        assert block.weights is not None
        if block.weights.all():
            return block
        block.require_finite(gaps_allowed)  # while each row still knows its place
        return block.where(block.weights > 0)

    wrapped = source.then(drop)
    wrapped.read_cost = source.read_cost
    return wrapped


def weights_of(block: Block) -> Array:
    return np.ones(block.n_rows) if block.weights is None else block.weights
