"""Genotypes at two bits a call, stored variant by variant, and read from disk for each pass."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from operator import iadd
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from prinax import progress
from prinax.core import (
    FLOAT64,
    Array,
    Block,
    CellError,
    DType,
    MemorySource,
    Needs,
    Rows,
    Source,
    weights_of,
)
from prinax.core.source import IN_PLACE, GapCounts, Merge, T
from prinax.errors import PrinaxError
from prinax.storage.stream import Chunk, Stream, in_memory

MISSING = 1  # The other codes, 0, 2 and 3, stand for two, one and no copies of the first allele.
COPIES = np.array([2, np.nan, 1, 0])
STRIP_CALLS = 128_000_000  # Any strip of samples costs a reading of the whole file.
CHUNK_CALLS, BLOCK_CALLS = 4_000_000, 16_000_000
KERNEL_WORTHY = 2_000_000  # calls


class Calls:
    """The file, as bed-reader has opened it. `flipped` variants count their second allele."""

    dtype = FLOAT64

    def __init__(self, bed: Any, path: Path, flipped: Array) -> None:
        self.bed, self.path, self.flipped, self.shape = bed, path, flipped, bed.shape

    def packed(self, variants: Array) -> Array:
        """A row of bytes for each variant, with four samples to a byte from the lowest bits up."""
        size = -(-self.shape[0] // 4)
        rows = np.empty((len(variants), size), np.uint8)
        starts = [0, *(np.flatnonzero(np.diff(variants) != 1) + 1).tolist()]
        with self.path.open("rb") as file:
            for start, run in zip(starts, np.split(rows, starts[1:]), strict=True):
                file.seek(3 + size * int(variants[start]))
                if file.readinto(run.data) != run.size:
                    raise PrinaxError(f"{self.path.name} was cut short while it was being read.")
        return rows


class GenotypeSource(Stream):
    """Samples as rows. A large file also gives its variants as rows, still packed."""

    local = True
    read_cost = 1e-8

    def __init__(self, calls: Calls, variants: Array, fill: Array | None = None) -> None:
        """`fill` stands in for each variant's missing calls."""
        self.calls, self.variants, self.fill = calls, variants, fill
        self.n_rows, self.width = calls.shape[0], len(variants)
        # Only the variants count as `compiled`, so Lanczos takes them and not the slow samples.
        self._large = calls.shape[0] * self.width >= KERNEL_WORTHY
        if self._large:  # A step on packed calls takes less than one on floats in memory.
            self.read_cost = -1.5e-10

    def only(self, columns: Array) -> Source:
        fill = None if self.fill is None else self.fill[columns]
        return GenotypeSource(self.calls, self.variants[columns], fill)

    def filled_with(self, values: Array) -> Self:
        filled = copy(self)
        filled.fill = values
        return filled

    def chunks(self) -> Iterator[Chunk]:
        total, flipped = self.calls.shape[0], self.calls.flipped[self.variants]
        fill = np.full(self.width, np.nan) if self.fill is None else self.fill
        long, short = (max(1, calls // self.width) for calls in (STRIP_CALLS, CHUNK_CALLS))
        for first in range(0, total, long):
            strip = self.calls.bed.read(np.s_[first : first + long, self.variants], "int8", "C")
            for start in range(0, len(strip), short):
                calls = strip[start : start + short]
                values = (np.where(flipped, 2 - calls, calls) if flipped.any() else calls) * 1.0
                np.copyto(values, fill, where=calls < 0)
                yield Chunk(in_memory(values), (first + start + len(calls)) / total)
            del strip, calls

    def transposed(self) -> "_Variants | None":
        return _Variants(self) if self._large else None

    def reduce_panels(self, fn: Callable[[Block, slice], T], merge: Merge[T]) -> T | None:
        if (variants := self.transposed()) is None:
            return None

        def of_panel(block: Block) -> T:
            columns = slice(block.start, block.start + block.n_rows)
            try:
                return fn(_Panel(block.values), columns)
            except CellError as error:
                error.column = None if error.column is None else error.column + block.start
                raise

        progress.begin_pass()
        total: T = self._guarded(variants._reduce, of_panel, merge, IN_PLACE)
        return total

    def gap_counts(self) -> GapCounts | None:
        if self.fill is not None or (variants := self.transposed()) is None:
            return None

        def of_block(block: Block) -> list[Any]:
            counts, by_sample = block.values.counts()
            return [[counts], by_sample]

        def merged(total: list[Any], more: list[Any]) -> list[Any]:
            return list(map(iadd, total, more))

        parts, by_sample = variants.reduce(of_block, merged, IN_PLACE)
        counts, copies = np.concat(parts), variants.copies
        seen = np.where(counts > 0, copies, np.nan)
        low, high = (
            f.reduce(seen, axis=1, initial=x) for f, x in ((np.fmin, np.inf), (np.fmax, -np.inf))
        )
        return GapCounts(
            by_sample, counts[:, MISSING], np.nansum(counts * copies, axis=1), low, high
        )


class PackedCalls(NamedTuple):
    """Variants as rows."""

    codes: Array
    copies: Array  # for each variant, what its four codes stand for
    shape: tuple[int, int]
    dtype: DType = FLOAT64

    def counts(self) -> tuple[Array, Array]:
        from prinax.storage.containers.packed import count_codes

        return count_codes(self.codes, self.shape[1])

    def products(self, *operands: Any) -> tuple[Array, Array]:
        from prinax.storage.containers.packed import products

        return products(self.codes, self.copies, self.shape[1], *operands)

    def complete(self) -> "PackedCalls":
        """Once a fit has found no missing call, that code's NaN must not spoil its sum of 0."""
        return self._replace(copies=np.where(np.isnan(self.copies), 0, self.copies))


class _Variants(MemorySource):
    compiled, itemsize = True, 1

    def __init__(self, samples: GenotypeSource) -> None:
        self._samples, self.n_rows, self.width = samples, samples.width, samples.calls.shape[0]

    @cached_property
    def copies(self) -> Array:
        samples = self._samples
        copies = np.where(samples.calls.flipped[samples.variants, None], 2 - COPIES, COPIES)
        copies[:, MISSING] = np.nan if samples.fill is None else samples.fill
        return copies

    def product_needs(self, shift: Array | None, dtype: DType) -> Needs:
        return IN_PLACE

    def _block_rows(self, needs: Needs, workers: int) -> int:
        if needs == IN_PLACE:
            return max(8, BLOCK_CALLS // self.width)
        return super()._block_rows(needs, workers)

    def block(self, start: int, stop: int, needs: Needs) -> Block:
        codes = self._samples.calls.packed(self._samples.variants[start:stop])
        values = PackedCalls(codes, self.copies[start:stop], (stop - start, self.width))
        block = PackedBlock(values, start, None, True)
        return block if needs == IN_PLACE else block.dense()


class PackedBlock(Block):
    """It serves a pass that only multiplies."""

    __slots__ = ()

    def dense(self) -> Block:
        from prinax.storage.containers.packed import unpacked

        return self.holding_dense(
            unpacked(self.values.codes, self.values.copies, self.values.shape[1])
        )

    def holding_dense(self, values: Rows) -> Block:
        return Block(values, self.start, self.weights, self.compiled)

    def shifted(self, shift: Array | None, dtype: DType = FLOAT64) -> Any:
        return self if shift is None else self.dense().shifted(shift, dtype)

    def shift_rows(self, shifts: Array, dtype: DType) -> Self:
        return self.holding(self.values._replace(copies=self.values.copies - shifts[:, None]))

    def scores(self, matrix: Array, offset: Array) -> Rows:
        return self.values.complete().products(matrix, -offset, None, False)[0]

    def fused(self, matrix: Array, offset: Array) -> Array:
        scores, image = self.values.complete().products(matrix, -offset, self.weights, True)
        return np.vstack([image, weights_of(self) @ scores])


class _Panel(Block):
    """Every sample of some variants. `values` are still those variants, packed."""

    __slots__ = ()

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[1])

    def dense(self) -> Block:
        return Block(PackedBlock(self.values).dense().values.T, self.start, self.weights)

    def shifted(self, shift: Array | None, dtype: DType = FLOAT64) -> Any:
        return self.dense().shifted(shift, dtype)

    def require_finite(self, gaps_allowed: bool = False) -> None:
        """Only the variants up to the first with a missing call are unpacked."""
        codes, copies, (_, width), _ = self.values
        last = int((self.values.counts()[0][:, MISSING] > 0).argmax()) + 1
        first = PackedCalls(codes[:last], copies[:last], (last, width))
        self.holding(first).dense().require_finite(gaps_allowed)

    def extremes(self) -> tuple[Array, Array]:
        return self.dense().extremes()

    def anchor(self) -> Array:
        """The first sample."""
        codes, copies = self.values.codes, self.values.copies
        return np.asarray(copies[np.arange(len(codes)), codes[:, 0] & 3])

    def sums_and_squares(self, shift: Array | None) -> tuple[Array, Array]:
        if self.weights is not None:
            return self.dense().sums_and_squares(shift)
        counts, steps = self.values.counts()[0], self.operand(shift, FLOAT64).values.copies
        steps = np.where(counts > 0, steps, 0)
        return np.vecdot(counts, steps), np.vecdot(counts, steps**2)

    def operand(self, shift: Array | None, dtype: DType) -> Any:
        if shift is None:
            return self
        return self.holding(self.values._replace(copies=self.values.copies - shift[:, None]))

    def scores(self, matrix: Array, offset: Array) -> Rows:
        return self.values.products(None, matrix, None, True)[1] - offset
