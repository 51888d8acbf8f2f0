"""Some columns of an array in memory, gathered a block at a time and never as a whole."""

import math
from typing import Any

import numpy as np

from prinax.core import FLOAT32, FLOAT64, Array, ArraySource, Block, MemorySource, Needs, Source
from prinax.core.arrays import precision_of
from prinax.core.memory import KERNEL_WORTHY
from prinax.storage.sparse import SparseSource


def in_place(values: Array) -> MemorySource:
    """An array of any rank, whose first axis runs along the rows."""
    shape = len(values), math.prod(values.shape[1:])
    if values.ndim == 2 or values.flags.c_contiguous:
        return WholeArray(values.reshape(shape))
    if (turned := np.moveaxis(values, 0, -1)).flags.c_contiguous:
        return WholeArray(turned.reshape(shape[::-1]).T)
    return PickedArray(values, np.arange(shape[1]))


class WholeArray(ArraySource):
    def only(self, columns: Array) -> Source:
        return PickedArray(self.array, columns)


class PickedArray(MemorySource):
    """`columns` count through all axes but the first. `turned` gives them as the rows."""

    read_cost = 2e-10

    def __init__(self, array: Array, columns: Array, turned: bool = False) -> None:
        self._array, self._columns, self._turned = array, columns.astype(np.uint32), turned
        shape = len(array), len(columns)
        self.n_rows, self.width = shape[::-1] if turned else shape
        self.dtype, self.itemsize = precision_of(array.dtype), array.itemsize
        self.narrow = self.dtype is FLOAT32
        self.compiled = self.n_rows * self.width >= KERNEL_WORTHY and not turned
        self._large = array.size >= KERNEL_WORTHY and array.dtype in ("f4", "f8")

    def _gathered(self, rows: slice, columns: Array) -> Array:
        values = self._array[rows]
        if values.ndim == 2 and values.flags.c_contiguous:
            if not self._large:
                return values.take(columns, axis=1)
            from prinax.storage.containers.gathering import gathered

            return gathered(values, columns)
        places: Any = slice(None), *np.unravel_index(columns, values.shape[1:])
        return np.asarray(values[places])

    def block(self, start: int, stop: int, needs: Needs) -> Block:
        if self._turned:
            values = self._gathered(slice(None), self._columns[start:stop]).T
        else:
            values = self._gathered(slice(start, stop), self._columns)
        return Block(values, self.first_row + start, None, self.compiled)

    def only(self, columns: Array) -> Source | None:
        return None if self._turned else PickedArray(self._array, self._columns[columns])

    def sample(self, count: int) -> Array:
        rows = slice(None, None, max(1, self.n_rows // count))
        return self._gathered(rows, self._columns).astype(FLOAT64)

    def transposed(self) -> Source:
        return PickedArray(self._array, self._columns, not self._turned)


class WholeSparse(SparseSource):
    def only(self, columns: Array) -> Source:
        def pick(block: Block) -> Block:
            return block.holding(block.values[:, columns])

        picked = self.then(pick)
        picked.width, picked.narrow = len(columns), self.narrow
        return picked
