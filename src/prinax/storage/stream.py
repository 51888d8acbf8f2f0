"""Rows that arrive a chunk at a time, so that only one chunk is ever in memory."""

import pickle
import tempfile
import weakref
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextvars import Context
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from prinax import progress
from prinax.core import NO_NEEDS, Block, Merge, Needs, Rows, T
from prinax.core.memory import ArraySource, MemorySource, too_few_rows
from prinax.errors import PrinaxError
from prinax.storage.screening import Watched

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


class Stream(Watched):
    """A source that is read from its start for each pass."""

    @abstractmethod
    def chunks(self) -> Iterator[Chunk]: ...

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

    def _reduce(self, fn: Callable[[Block], T], merge: Merge[T], needs: Needs) -> T:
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


class Spool:
    """The items of an iterator, kept in a temporary file as they pass, to be read again."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._unread, self._ends = items, [0]
        self._file = tempfile.SpooledTemporaryFile(SPOOL_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __iter__(self) -> Iterator[Any]:
        for number in count():
            if number < len(self._ends) - 1:
                self._file.seek(self._ends[number])
                yield pickle.load(self._file)
            elif (item := next(self._unread, None)) is None:
                return
            else:
                self._file.seek(self._ends[-1])
                pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
                self._ends.append(self._file.tell())
                yield item


class Spooled(Stream):
    """Reads a stream once, and from then on its numbers from a temporary file."""

    read_cost = 2e-9

    def __init__(self, inner: Stream) -> None:
        self._inner = inner
        self.width, self.n_rows, self.names = inner.width, inner.n_rows, inner.names
        self.dtype, self.narrow, self.density = inner.dtype, inner.narrow, inner.density
        if inner.real is not None:
            self.real, self.schema = inner.real, inner.schema
        self._spool = Spool((whole(rows).values, done) for rows, done in inner.chunks())

    def chunks(self) -> Iterator[Chunk]:
        return (Chunk(in_memory(values), done) for values, done in self._spool)

    @property
    def estimated_rows(self) -> int | None:
        return self.n_rows or self._inner.estimated_rows

    def locate(self, row: int) -> str:
        return self._inner.locate(row)

    def column_name(self, column: int) -> str:
        return self._inner.column_name(column)
