"""A source after a step that keeps few of its columns."""

from collections.abc import Callable, Iterator
from operator import iadd
from typing import Any

import numpy as np

from prinax import progress
from prinax.core import FLOAT32, NO_NEEDS, Block, CellError, Merge, Needs, Rows, Source, T
from prinax.core.source import BlockStep, Wrapped
from prinax.core.threads import fold, own_threads

STEPS_COST = 4e-9  # seconds a stored value, for the steps before
MOST_FILL = 16  # times its stored values, a block may grow by being made dense


class Selected(Wrapped):
    """Sparse rows are made dense only once they are narrow, and those in memory are picked once."""

    def __init__(self, inner: Source, step: BlockStep, needs: Needs, width: int) -> None:
        super().__init__(inner, step, needs)
        self.width, stored = width, inner.width * (inner.density or 1)
        self._stays_sparse = inner.density is not None and width <= MOST_FILL * stored
        if inner.density is not None:  # The columns that vary most are among the fullest.
            self.density = min(1, max(inner.density, stored / width / 2))
        # Dense rows could lose float32's digits to a large mean.
        self.narrow = inner.dtype is FLOAT32 and inner.density is not None
        self._in_memory = inner.local and inner.speedup == 1
        each = (inner.read_cost + STEPS_COST) * stored / (width * (self.density or 1))
        self.read_cost = 0 if self._in_memory else each

    def _dense_late(self, fn: Callable[[Block], T], needs: Needs) -> tuple[Any, Needs]:
        if not (self._stays_sparse and (needs.dense or needs.square)):
            return fn, needs
        return lambda block: fn(block.dense()), needs._replace(dense=False, square=False)

    def reduce(self, fn: Callable[[Block], T], merge: Merge[T], needs: Needs = NO_NEEDS) -> T:
        fn, needs = self._dense_late(fn, needs)
        return super().reduce(fn, merge, needs)

    def map(self, fn: Callable[[Block], Rows], needs: Needs = NO_NEEDS) -> Rows:
        return super().map(*self._dense_late(fn, needs))

    def stream(self, fn: Callable[[Block], Rows], needs: Needs = NO_NEEDS) -> Iterator[Rows]:
        return super().stream(*self._dense_late(fn, needs))

    def for_many_passes(self) -> Source:
        return _Remembered(self) if self._in_memory else super().for_many_passes()


class _Remembered(Wrapped):
    """It keeps the blocks of one pass, for the passes that take them as they are."""

    def __init__(self, inner: Source) -> None:
        super().__init__(inner, lambda block: block, NO_NEEDS)
        self.narrow = inner.narrow
        self._blocks: list[Block] = inner.reduce(self._compact, iadd)

    def _compact(self, block: Block) -> list[Block]:
        if isinstance(block.values, np.ndarray) or block.xp is not np:
            return [block]
        kept = block.with_cells(block.cells.astype(FLOAT32 if self.narrow else float))
        kept.values.indices = kept.values.indices.copy()
        return [kept]

    def reduce(self, fn: Callable[[Block], T], merge: Merge[T], needs: Needs = NO_NEEDS) -> T:
        if needs.dense or needs.square or needs.overlap:
            return super().reduce(fn, merge, needs)
        progress.begin_pass()
        try:
            with own_threads() as workers, np.errstate(all="ignore"):
                return fold(self._blocks, fn, merge, workers)
        except CellError:  # Only the source knows the place of a bad value.
            return super().reduce(fn, merge, needs)

    def for_many_passes(self) -> Source:
        return self
