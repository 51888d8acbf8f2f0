"""What is done to the rows before their columns are scaled: logs, row norms, changes and lags."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from prinax.core.arrays import Rows
from prinax.core.block import Block, CellError
from prinax.core.source import Needs, Source
from prinax.errors import PrinaxError

LOGS = (None, "log", "log1p")
NORMALIZATIONS = (None, "snv", "l2")


class Recipe(NamedTuple):
    log: str | None = None
    normalize: str | None = None
    diff: bool = False
    lags: int = 0

    @property
    def history(self) -> int:
        """How many earlier rows each row needs, and so how many rows have no result."""
        return self.diff + self.lags

    def apply(self, source: Source, gaps_allowed: bool = False) -> Source:
        """Wrap a source in the steps. They work in float64, which keeps a small spread whole."""
        if self == AS_IT_IS:
            return source
        if self.normalize == "snv" and source.width < 2:
            raise PrinaxError('normalize="snv" needs at least two columns.')
        newest_first = self.history > 0 and source.newest_first
        step = partial(self.on_block, gaps_allowed=gaps_allowed, newest_first=newest_first)
        dense = self.log == "log" or self.normalize == "snv" or self.history > 0
        wrapped = source.then(step, Needs(False, dense, self.history, self.lags + 1))
        wrapped.width *= self.lags + 1
        wrapped.names = source.names and self.name_variables(source.names)
        if self.log and self == Recipe(self.log):
            wrapped.transpose = self.apply
        if newest_first:
            wrapped.notices += ("The rows are dated newest first, so time runs upwards.",)
        return wrapped

    def name_variables(self, columns: Sequence[str]) -> tuple[str, ...]:
        lagged = (f"{name} (t-{lag})" for lag in range(1, self.lags + 1) for name in columns)
        return (*columns, *lagged)

    def undo(self, block: Block) -> Rows:
        """Back to the original units. Row norms and levels are gone, so after those it stops."""
        if self.log is None or self.normalize or self.diff:
            return block.values
        return block.xp.exp(block.values) if self.log == "log" else block.xp.expm1(block.values)

    def on_block(self, block: Block, gaps_allowed: bool, newest_first: bool = False) -> Block:
        block = block.shifted(None)
        if self.log:
            block = _logarithm(block, self.log)
        if self.normalize or self.history:
            # These steps spread a bad value to other cells, where its place would be lost.
            block.require_finite(gaps_allowed)
        if self.normalize:
            block = _normalized(block, self.normalize, gaps_allowed)
        if self.history:
            block = _through_time(block, self.diff, self.lags, newest_first)
        return block


AS_IT_IS = Recipe()


def _logarithm(block: Block, kind: str) -> Block:
    floor = 0 if kind == "log" else -1
    if found := block.first(block.cells <= floor):
        row, column, value = found
        advice = 'For counts with zeros, use "log1p".' if kind == "log" and value == 0 else ""
        advice = f"Every value must be over {floor}. {advice}".strip()
        raise CellError(f"Cannot take the {kind} of {value:g}", row, column, advice)
    return block.with_cells(getattr(block.xp, kind)(block.cells))


def _normalized(block: Block, kind: str, gaps_allowed: bool) -> Block:
    """Scale each row by its observed cells. A row without any spread or length becomes zeros."""
    xp, width = block.xp, block.values.shape[1]
    gaps = xp.isnan(block.cells) if gaps_allowed else None
    if gaps is not None and xp.any(gaps):
        block = block.dense()
        gaps = xp.isnan(block.values)
        observed = xp.sum(block.cast(~gaps, np.dtype(float)), axis=1)
    else:
        gaps, observed = None, block.load(np.full(block.n_rows, float(width)))

    def without_gaps(block: Block) -> Block:
        return block if gaps is None else block.holding(xp.where(gaps, 0.0, block.values))

    if kind == "snv":
        for _ in range(2):  # The second round removes what rounding left of a large mean.
            mean = xp.sum(without_gaps(block).values, axis=1) / observed
            block = block.holding(block.values - mean[:, None])
        lengths = xp.sqrt(without_gaps(block).row_squares() / (observed - 1))
    else:
        lengths = xp.sqrt(without_gaps(block).row_squares() * (width / observed))
    if xp.any(xp.isinf(lengths)):
        row = block.start + int(np.argmax(block.fetch(xp.isinf(lengths))))
        raise CellError("Values too large to square", row, None, "Use larger units.")
    return block.divide_rows(xp.where(lengths > 0, lengths, 1.0))


def _through_time(block: Block, diff: bool, lags: int, newest_first: bool) -> Block:
    def back(values: Rows, steps: int, reach: int) -> Rows:
        """For each row that has `reach` rows before it in time, the one `steps` before."""
        first = steps if newest_first else reach - steps
        return values[first : first + values.shape[0] - reach, ...]

    values = block.values
    if diff:
        values = back(values, 0, 1) - back(values, 1, 1)
    if lags:
        values = block.xp.concat([back(values, lag, lags) for lag in range(lags + 1)], axis=1)
    history = diff + lags
    result = block.holding(values)
    result.weights = None if block.weights is None else back(block.weights, 0, history)
    result.start += 0 if newest_first else history
    return result
