"""Rows that arrive a chunk at a time, so that only one chunk is ever in memory."""

import pickle
import tempfile
import weakref
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import Context
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from prinax import progress
from prinax.core.arrays import Rows
from prinax.core.block import Block
from prinax.core.memory import ArraySource, MemorySource, too_few_rows
from prinax.core.source import NO_NEEDS, Needs, Source, T, no_names
from prinax.errors import PrinaxError

SPOOL_IN_MEMORY = 64 << 20  # bytes


class Chunk(NamedTuple):
    rows: MemorySource
    done: float | None = None  # the share of the stream read so far


def in_memory(values: Rows) -> MemorySource:
    if isinstance(values, np.ndarray):
        return ArraySource(values)
    from prinax.storage.sparse import SparseSource

    return SparseSource(values)


def whole(source: MemorySource, needs: Needs = NO_NEEDS) -> Block:
    return source.block(0, source.n_rows, needs)


class Stream(Source):
    """A source that is read from its start for each pass."""

    @abstractmethod
    def chunks(self) -> Iterator[Chunk]: ...

    def select(self, names: Sequence[str]) -> "Stream":
        raise no_names(names)

    def _each(self, work: Callable[[MemorySource], T], needs: Needs) -> Iterator[T]:
        seen, tail = 0, None
        for rows, done in self.chunks():
            if rows.n_rows == 0:
                continue
            seen += rows.n_rows
            if needs.overlap:
                block = whole(rows, Needs(dense=True))
                values = block.fetch(block.values)
                rows = ArraySource(values if tail is None else np.concatenate([tail, values]))
                tail = rows.array[-needs.overlap :].copy()
            rows.first_row = seen - rows.n_rows
            if rows.n_rows > needs.overlap:
                # The fresh context keeps a chunk's own progress off the bar.
                yield Context().run(self._guarded, work, rows)
            progress.report(done)
        if self.n_rows not in (None, seen):
            raise PrinaxError(
                f"The data had {self.n_rows:,} rows on one pass and {seen:,} on the next. "
                "It must be the same each time it is read."
            )
        if seen <= needs.overlap:
            raise too_few_rows(seen, needs)
        self.n_rows = seen

    def _reduce(self, fn: Callable[[Block], T], merge: Callable[[T, T], T], needs: Needs) -> T:
        results = self._each(lambda rows: rows._reduce(fn, merge, needs), needs)
        total = next(results)
        for result in results:
            total = merge(total, result)
        return total

    def _pieces(self, fn: Callable[[Block], Rows], needs: Needs) -> Iterator[Rows]:
        def on_host(block: Block) -> Rows:
            result = block.fetch(fn(block))
            # A producer may refill its buffer for the next chunk.
            return result if result.flags.owndata else result.copy()

        return self._each(lambda rows: rows._map(on_host, needs), needs)

    def _map(self, fn: Callable[[Block], Rows], needs: Needs) -> Rows:
        return np.concatenate(list(self._pieces(fn, needs)))

    def stream(self, fn: Callable[[Block], Rows], needs: Needs = NO_NEEDS) -> Iterator[Rows]:
        progress.begin_pass()
        pieces = self._pieces(fn, needs)
        while (piece := self._guarded(next, pieces, None)) is not None:
            yield piece


class _Relay(Stream):
    """A stream that hands on the rows of another."""

    def __init__(self, inner: Stream) -> None:
        self._inner = inner
        self.width, self.n_rows, self.names = inner.width, inner.n_rows, inner.names
        self.dtype, self.narrow, self.density = inner.dtype, inner.narrow, inner.density
        self.notices = inner.notices

    @property
    def estimated_rows(self) -> int | None:
        return self.n_rows or self._inner.estimated_rows

    @property
    def newest_first(self) -> bool:
        return self._inner.newest_first

    def locate(self, row: int) -> str:
        return self._inner.locate(row)


class Spooled(_Relay):
    """Reads a stream once, and from then on its numbers from a temporary file."""

    read_cost = 2e-9

    def __init__(self, inner: Stream) -> None:
        super().__init__(inner)
        self._unread = inner.chunks()
        self._ends: list[int] = []
        self._file = tempfile.SpooledTemporaryFile(SPOOL_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def chunks(self) -> Iterator[Chunk]:
        for start, end in zip([0, *self._ends], list(self._ends), strict=False):
            self._file.seek(start)
            yield Chunk(in_memory(pickle.load(self._file)), end / self._ends[-1])
        for chunk in self._unread:
            if chunk.rows.n_rows:
                block = whole(chunk.rows)
                values = block.values if block.xp is np else block.fetch(block.values)
                self._file.seek(0, 2)
                pickle.dump(values, self._file, pickle.HIGHEST_PROTOCOL)
                self._ends.append(self._file.tell())
                yield Chunk(in_memory(values), chunk.done)

    def select(self, names: Sequence[str]) -> Stream:
        if set(names) <= set(self.names or ()):
            return _Picked(self, names)  # The stream itself may not be there to read again.
        return Spooled(self._inner.select(names))


class _Picked(_Relay):
    """Some of the variables of a spooled stream."""

    def __init__(self, spool: Spooled, names: Sequence[str]) -> None:
        super().__init__(spool)
        self.names, self.width, self.read_cost = tuple(names), len(names), spool.read_cost
        places = {name: place for place, name in enumerate(spool.names or ())}
        self._places = [places[name] for name in names]

    def chunks(self) -> Iterator[Chunk]:
        for rows, done in self._inner.chunks():
            yield Chunk(in_memory(whole(rows).values[:, self._places]), done)

    def select(self, names: Sequence[str]) -> Stream:
        return self._inner.select(names)


class BatchSource(Stream):
    """A function that returns an iterator of batches: arrays, sparse matrices or tables."""

    read_cost = 2e-9

    def __init__(
        self,
        batches: Callable[[], Iterable[Any]],
        open_batch: Callable[[Any, Sequence[str] | None], Source],
        wanted: Sequence[str] | None,
    ) -> None:
        self._batches, self._open_batch = batches, open_batch
        try:
            rest = iter(batches())
        except TypeError as error:
            raise PrinaxError(
                f"The function must return an iterator of batches: {error}"
            ) from error
        head = next(rest, None)
        if head is None:
            raise PrinaxError("The function yielded no batches, so the data has no rows.")
        self._begun: Iterator[Any] | None = chain([head], rest)
        self._first = open_batch(head, wanted)
        self.width, self.names, self.dtype = self._first.width, self._first.names, self._first.dtype
        self.density, self.notices = self._first.density, self._first.notices

    def chunks(self) -> Iterator[Chunk]:
        batches, self._begun = self._begun or self._batches(), None
        for number, batch in enumerate(batches):
            try:
                rows = self._open_batch(batch, self.names)
            except PrinaxError as error:
                raise PrinaxError(f"In batch {number}: {error}") from None
            if not isinstance(rows, MemorySource):
                raise PrinaxError(f"Batch {number} must be an array or a table in memory.")
            if rows.width != self.width:
                raise PrinaxError(
                    f"Batch {number} has {rows.width} columns, but the first has {self.width}."
                )
            yield Chunk(rows)

    def select(self, names: Sequence[str]) -> Stream:
        self._first.select(names)
        begun, self._begun = [self._begun], None

        def batches() -> Iterable[Any]:
            return (begun.pop() if begun else None) or self._batches()

        return BatchSource(batches, self._open_batch, names)
