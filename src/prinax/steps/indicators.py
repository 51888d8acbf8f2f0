"""Rows with an indicator for each category beside their numbers, stored as sparse ones."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array, hstack

from prinax.core import FLOAT64, Array, Block, Needs, Source, weights_of
from prinax.core.source import Wrapped
from prinax.errors import PrinaxError
from prinax.steps.step import Step
from prinax.storage.levels import Codes
from prinax.storage.sparse import KERNEL_WORTHY, SparseBlock


class MixedBlock(SparseBlock):
    __slots__ = ()

    def gram(self) -> Array:
        if not self.compiled:
            return super().gram()
        from prinax.storage.cross_tabs import cross_tabulated

        return cross_tabulated(self.values, weights_of(self))


@dataclass(frozen=True)
class Indicators(Step):
    """`Categories` for the rows of one table."""

    codes: Codes
    columns: list[int]  # among those of the codes
    lookups: list[Array]  # for each column, from a code to its indicator, or −1 where it has none
    shares: Array
    ends: Array  # of each column's indicators

    def places(self, start: int, count: int) -> Array:
        """Rows × columns: which indicator is 1."""
        codes = self.codes.rows(int(start), count)
        if len(codes) < count:
            raise PrinaxError("The data gave more rows than before. It must be the same each time.")
        places = np.empty((len(self.columns), count), np.int32)
        for column, lookup, line in zip(self.columns, self.lookups, places, strict=True):
            lookup.take(codes[:, column], out=line, mode="clip")
        return places.T

    def wrap(self, source: Source) -> Source:
        stored, width = source.width + len(self.columns), source.width + len(self.shares)
        compiled = self.codes.n_rows * stored >= KERNEL_WORTHY
        wrapped = _WithIndicators(source, partial(self._beside, compiled), Needs())
        wrapped.width, wrapped.names, wrapped.dtype = width, None, FLOAT64
        wrapped.density, wrapped.compiled, wrapped.stored = stored / width, compiled, stored
        return wrapped

    def _beside(self, compiled: bool, block: Block) -> Block:
        count, places = block.n_rows, self.places(block.start, block.n_rows)
        numbers = block.values if block.xp is np else block.fetch(block.values)
        width = numbers.shape[1]
        if isinstance(numbers, np.ndarray) and places.min(initial=0) >= 0:
            stored = width + places.shape[1]
            cells, indices = np.ones((count, stored)), np.empty((count, stored), np.int32)
            cells[:, :width], indices[:, :width] = numbers, np.arange(width)
            np.add(places, width, out=indices[:, width:])
            starts = np.arange(count + 1, dtype=np.int32) * np.int32(stored)
            rows = csr_array(
                (cells.ravel(), indices.ravel(), starts), (count, width + self.ends[-1])
            )
        else:
            rows = hstack([csr_array(numbers, dtype=FLOAT64), self._with_unseen(places)], "csr")
        if block.xp is not np:
            return block.holding(block.load(rows.toarray(), FLOAT64))
        return MixedBlock(rows, block.start, block.weights, compiled)

    def _with_unseen(self, places: Array) -> csr_array:
        """A row of an unknown category gets the means of that column's indicators."""
        (rows, _), shape = np.nonzero(places >= 0), (len(places), len(self.shares))
        known = csr_array((np.ones(len(rows)), (rows, places[places >= 0])), shape)
        means = csr_array((self.shares, np.arange(shape[1]), np.append(0, self.ends)))
        return known + csr_array(places < 0) @ means


class _WithIndicators(Wrapped):
    stored: int  # cells a row

    def _with_own(self, needs: Needs) -> Needs:
        # Sparse blocks are slow to set up, so they are a few times longer than dense ones.
        size = self.width if needs.dense else self.stored // 3
        growth = needs.growth * max(1, size // max(self.inner.width, 1))
        return needs._replace(growth=growth, in_place=False)
