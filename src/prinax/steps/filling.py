"""Filling the gaps of new rows, and saying so."""

from collections.abc import Callable, Sequence
from operator import add
from threading import Lock
from typing import Any

import numpy as np

from prinax.core import Array, Block, Needs, Rows, Source
from prinax.errors import announce
from prinax.steps.gaps import Filler, find_gaps, gaps_in_words


class Filling:
    """Counts the cells that it fills in this process."""

    def __init__(self, filler: Filler | None) -> None:
        self._filler, self._lock = filler, Lock()
        self._counts: Array | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Filling, (self._filler,)

    def of(self, source: Source) -> Source:
        if self._filler is None:
            return source
        means = None if len(self._filler.factors) else source.filled_with(self._filler.offset)
        if means and (counts := source.gap_counts()):
            self._counts = counts.in_column - np.count_nonzero(counts.in_row == source.width)
            return means
        return source.then(lambda block: self._fill(block)[0], Needs(dense=True))

    def before(self, fn: Callable[[Block], Rows]) -> Callable[[Block], Rows]:
        """`fn` of the filled rows, but NaN for a row without any value."""

        def of_block(block: Block) -> Rows:
            block, empty = self._fill(block)
            return fn(block) if empty is None else block.xp.where(empty, np.nan, fn(block))

        return fn if self._filler is None else of_block

    def _fill(self, block: Block) -> tuple[Block, Rows | None]:
        block, gaps = find_gaps(block)
        if gaps is None or self._filler is None:
            return block, None
        counts, empty = _counted(block, gaps)
        with self._lock:
            self._counts = counts if self._counts is None else self._counts + counts
        return self._filler.fill_in(block, gaps), empty

    def count_elsewhere(self, source: Source) -> None:
        """A cluster's workers have filled the cells, so it takes a pass to count them."""
        if source.remote and self._filler is not None:
            self._counts = source.reduce(_count_in, add, Needs(dense=True))

    def tell(self, names: Callable[[], Sequence[str]]) -> None:
        if self._filler and self._counts is not None and self._counts.any():
            announce(gaps_in_words(self._counts, names(), self._filler))


def _counted(block: Block, gaps: Rows) -> tuple[Array, Rows]:
    """The gaps of each column, without those of empty rows; and a mask of those rows."""
    xp, empty = block.xp, block.xp.all(gaps, axis=1, keepdims=True)
    return block.fetch(xp.count_nonzero(gaps, axis=0) - xp.count_nonzero(empty)), empty


def _count_in(block: Block) -> Array:
    return _counted(block, block.xp.isnan(block.dense().values))[0]
