"""Rows in this process's memory, cut into blocks and shared among threads."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from operator import iadd
from threading import Lock

import numpy as np

from prinax.core.arrays import FLOAT32, FLOAT64, Array, Rows, precision_of
from prinax.core.block import Block
from prinax.core.source import NO_NEEDS, Needs, Source, T
from prinax.core.threads import fold, own_threads
from prinax.errors import PrinaxError

ONE_BLOCK = 100_000  # values; threads do not repay their start on less
SHORTEST_BLOCK, LONGEST_BLOCK = 100_000, 1_000_000  # values
KERNEL_WORTHY = 20_000_000  # values

Span = tuple[int, int]


class MemorySource(Source):
    """Rows that can be sliced. `first_row` numbers them when they are part of a stream."""

    n_rows: int
    first_row = 0
    itemsize = 8  # bytes a stored value
    local = True

    @abstractmethod
    def block(self, start: int, stop: int, needs: Needs) -> Block: ...

    def _row_size(self, needs: Needs) -> float:
        return self.width * needs.growth

    def _block_rows(self, needs: Needs, workers: int) -> int:
        # A few float64 temporaries a thread must stay under a tenth of the input.
        share = self.n_rows * self._row_size(NO_NEEDS) * self.itemsize / (8 * 32 * workers)
        shortest = SHORTEST_BLOCK * (2 if needs.square else 1)
        rows = int(min(max(share, shortest), LONGEST_BLOCK) / self._row_size(needs))
        # A block must be long enough to outweigh its operands and its result.
        if needs.square:
            return max(rows, min(4 * self.width * needs.growth, 8192))
        if needs.in_place and self.native:
            return max(rows, 1024, min(LONGEST_BLOCK // self.width, 8192))
        return max(rows, 8)

    def _spans(self, needs: Needs, workers: int) -> list[Span]:
        n_rows = self.n_rows - needs.overlap
        rows = max(
            self._block_rows(needs, workers), int(needs.for_card / max(self._row_size(needs), 1))
        )
        count = -(-n_rows // (rows * workers)) * workers
        count = min(count, n_rows)
        edges = [n_rows * index // count for index in range(count + 1)]
        return [(start, stop + needs.overlap) for start, stop in pairwise(edges)]

    def _is_one_block(self, needs: Needs) -> bool:
        if self.n_rows <= needs.overlap:
            raise too_few_rows(self.n_rows, needs)
        light = self.native and (needs.in_place or (needs.square and self.width <= 64))
        return self.n_rows * self._row_size(needs) <= ONE_BLOCK * (5 if light else 1)

    def _fold(self, fn: Callable[[Span], T], merge: Callable[[T, T], T], needs: Needs) -> T:
        width = self.width * needs.growth
        with own_threads() as workers:
            workers = 1 if needs.for_card else workers
            # Many threads, each with a d × d total, would rival the data. BLAS threads well there.
            if not (needs.square and width > 1000 and workers > max(2, self.n_rows / (20 * width))):
                return fold(self._spans(needs, workers), fn, merge, workers)
        return fold(self._spans(needs, 1), fn, merge, 1)

    def _reduce(self, fn: Callable[[Block], T], merge: Callable[[T, T], T], needs: Needs) -> T:
        if self._is_one_block(needs):
            return fn(self.block(0, self.n_rows, needs))
        return self._fold(lambda span: fn(self.block(*span, needs)), merge, needs)

    def _map(self, fn: Callable[[Block], Rows], needs: Needs) -> Rows:
        if self._is_one_block(needs):
            return fn(self.block(0, self.n_rows, needs))
        made: dict[str, Rows] = {}
        lock = Lock()

        def fill(span: Span) -> None:
            rows = fn(self.block(*span, needs))
            with lock:
                if not made:
                    made["result"] = self._allocate(rows, needs)
            made["result"][span[0] : span[1] - needs.overlap, :] = rows

        self._fold(fill, lambda *_: None, needs)
        return made["result"]

    def _allocate(self, first: Rows, needs: Needs) -> Rows:
        return np.empty((self.n_rows - needs.overlap, first.shape[1]), first.dtype)


def too_few_rows(n_rows: int, needs: Needs) -> PrinaxError:
    if n_rows == 0:
        return PrinaxError("The data has no rows (0 samples).")
    return PrinaxError(
        f"The data has {n_rows} rows, and diff and lags use up {needs.overlap}: none is left."
    )


class ArraySource(MemorySource):
    """A NumPy array, memory map or masked array of any real dtype and memory order."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.n_rows, self.width = array.shape
        self.dtype = precision_of(array.dtype)
        self.narrow = self.dtype is FLOAT32
        if array.size > ONE_BLOCK:
            converted = array.dtype != self.dtype
            self.itemsize, self.native = (
                array.itemsize,
                not converted and not hasattr(array, "mask"),
            )
            self.compiled = array.size >= KERNEL_WORTHY and array.flags.c_contiguous
            self.read_cost = 3e-10 * converted

    def block(self, start: int, stop: int, needs: Needs) -> Block:
        values = self.array[start:stop]
        if type(values) is not np.ndarray:
            values = np.ma.filled(values.astype(self.dtype), np.nan)
        return Block(values, self.first_row + start, None, self.compiled)

    def sample(self, count: int) -> Array:
        return np.asarray(self.array[:: self.n_rows // count], FLOAT64)

    def transposed(self) -> Source:
        return ArraySource(self.array.T)


def gather(source: Source) -> tuple[Array, Array | None]:
    """All rows of a source as one dense array on the host, with their weights."""

    def copy(block: Block) -> list[tuple[Array, Array | None]]:
        return [(block.fetch(block.dense().values).copy(), block.weights)]

    rows, weights = zip(*source.reduce(copy, iadd, Needs(dense=True)), strict=True)
    return np.concat(rows), None if weights[0] is None else np.concat(weights)


@cache
def available_memory() -> int:
    """The machine's memory in bytes."""
    import psutil

    return int(psutil.virtual_memory().total)


def check_table(shape: Sequence[int | None], kind: str) -> None:
    """Refuse what is not two-dimensional, has no columns, or is complex (dtype kind "c")."""
    if len(shape) != 2:
        raise PrinaxError(
            f"The data must be a 2-D table with a row for each observation, but its shape is "
            f"{tuple(shape)}. Reshape your data: (1, -1) makes one row, (-1, 1) one column."
        )
    if kind == "c":
        raise PrinaxError("The data is complex. Pass its real and imaginary parts as columns.")
    if shape[1] == 0:
        raise PrinaxError(f"The data has no columns: its shape is {tuple(shape)}.")
