"""Rows in this process's memory, cut into blocks and shared among threads."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise
from operator import iadd
from pathlib import Path
from threading import Lock
from typing import TypeGuard

import numpy as np

from prinax.core.arrays import FLOAT32, FLOAT64, Array, DType, Rows, precision_of
from prinax.core.block import Block, can_compile
from prinax.core.source import NO_NEEDS, Needs, Source, T
from prinax.core.threads import fold, own_threads
from prinax.errors import PrinaxError

ONE_BLOCK = 100_000  # values; threads do not repay their start on less
SHORTEST_BLOCK, LONGEST_BLOCK = 100_000, 1_000_000  # values
KERNEL_WORTHY = 20_000_000  # values
GRAM_WORTHY = 500  # times as many multiplications in the Gram matrix repay the kernels too
PACKED_WIDTH = {FLOAT32: 256, FLOAT64: 64}  # from here on, integers beat BLAS in this dtype
PACKED = Needs(square=True, in_place=True)
PACKED_ROWS = 65_536

Span = tuple[int, int]


class MemorySource(Source):
    """Rows that can be sliced. `first_row` numbers them when they are part of a stream."""

    n_rows: int
    first_row = 0
    itemsize = 8  # bytes a stored value
    local = True

    @abstractmethod
    def block(self, start: int, stop: int, needs: Needs) -> Block: ...

    @property
    def views(self) -> bool:
        """Whether a block costs no memory."""
        return self.native

    @property
    def large(self) -> bool:
        """Whether dense work on it repays loading the kernels."""
        values, size = self.n_rows * self.width, min(self.n_rows, self.width)
        return values > ONE_BLOCK and values * max(1, size / GRAM_WORTHY) >= KERNEL_WORTHY

    @cached_property
    def whole(self) -> bool:
        """Whether it seems to hold whole numbers. A kernel that relies on it checks each one."""
        rows = (self.block(row, row + 1, NO_NEEDS).values for row in (0, self.n_rows // 2))
        return all(row.dtype.kind != "f" or (row == np.floor(row)).all() for row in rows)

    def _row_size(self, needs: Needs) -> float:
        return max(self.width, 1) * needs.growth  # A table of categories has no numbers.

    def _block_rows(self, needs: Needs, workers: int) -> int:
        # A few float64 temporaries a thread must stay under a tenth of the input.
        share = self.n_rows * self._row_size(NO_NEEDS) * self.itemsize / (8 * 32 * workers)
        shortest = SHORTEST_BLOCK * (2 if needs.square else 1)
        rows = int(min(max(share, shortest), LONGEST_BLOCK) / self._row_size(needs))
        # A block must be long enough to outweigh its operands and its result.
        if needs.square and needs.in_place and self.views:
            return PACKED_ROWS
        if needs.square:
            return max(rows, min(4 * self.width * needs.growth, 8192))
        if needs.in_place and self.native:
            return max(rows, 1024, min(LONGEST_BLOCK // self.width, 8192))
        return max(rows, 8, min(512, int(4 * SHORTEST_BLOCK / self._row_size(needs))))

    def _spans(self, needs: Needs, workers: int) -> list[Span]:
        n_rows = self.n_rows - needs.overlap
        for_card = int(needs.for_card / max(self._row_size(needs), 1))
        rows = max(self._block_rows(needs, workers), needs.least_rows, for_card)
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
            rows = fn(self.block(0, self.n_rows, needs))
            # As from many blocks: PyTorch's `view` and C code expect each row in one piece.
            return np.ascontiguousarray(rows) if type(rows) is np.ndarray else rows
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
            self.compiled = self.large and array.flags.c_contiguous
            self.read_cost = 3e-10 * converted

    @property
    def views(self) -> bool:
        return not hasattr(self.array, "mask")

    def block(self, start: int, stop: int, needs: Needs) -> Block:
        values = self.array[start:stop]
        if type(values) is not np.ndarray:
            values = np.ma.filled(values.astype(self.dtype), np.nan)
        return Block(values, self.first_row + start, None, self.compiled)

    def sample(self, count: int) -> Array:
        return np.asarray(self.array[:: self.n_rows // count], FLOAT64)

    def transposed(self) -> Source:
        return ArraySource(self.array.T)


def _in_memory(source: Source) -> TypeGuard[MemorySource]:
    return isinstance(source, MemorySource) and source.local and source.density is None


def is_whole(source: Source) -> bool:
    """Whether it is large, dense and in memory, and seems to hold whole numbers."""
    return _in_memory(source) and source.large and source.whole


def packs(source: Source, dtype: DType) -> bool:
    """Whether its Gram matrix is made faster in integers than in this dtype."""
    if source.width < PACKED_WIDTH[dtype] or not (_in_memory(source) and source.large):
        return False
    if dtype is FLOAT64 and not source.whole:
        return False
    from prinax.core.integer_gram import BEATS_BLAS

    return BEATS_BLAS and can_compile()


def gather(source: Source) -> tuple[Array, Array | None]:
    """All rows of a source as one dense array on the host, with their weights."""

    def copy(block: Block) -> list[tuple[Array, Array | None]]:
        return [(block.fetch(block.dense().values).copy(), block.weights)]

    rows, weights = zip(*source.reduce(copy, iadd, Needs(dense=True)), strict=True)
    return np.concat(rows), None if weights[0] is None else np.concat(weights)


@cache
def available_memory(root: Path = Path("/")) -> int:
    """In bytes: the machine's memory, or a container's limit where that is less."""
    import psutil

    return min([int(psutil.virtual_memory().total), *_group_limits(root)])


def _group_limits(root: Path) -> Iterator[int]:
    """The memory limits of this process's Linux control groups, and of all groups above them."""
    for line in _text_of(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        # Version 2 names no controller. A container may see its own group as the topmost one.
        file = "memory.limit_in_bytes" if controllers else "memory.max"
        own = Path(group.lstrip("/"))
        for folder in own, *own.parents:
            limit = _text_of(root / "sys/fs/cgroup" / controllers / folder / file).strip()
            if limit.isdigit():
                yield int(limit)


def _text_of(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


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
