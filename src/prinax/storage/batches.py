"""A function that returns an iterator of batches, or such an iterator itself."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy, deepcopy
from itertools import chain, islice
from typing import Any, Self

import numpy as np

from prinax.core import Array, MemorySource, Source
from prinax.errors import PrinaxError, option
from prinax.options import READING, ReadOptions, Wanted
from prinax.schema.roles import judged_rows
from prinax.storage import as_source
from prinax.storage.frames import FrameSource, Likened, needs_reader
from prinax.storage.stream import Chunk, Spool, Stream

Batches = Callable[[], Iterable[Any]]


def open_source(data: Any, options: ReadOptions, wanted: Wanted) -> Source:
    return BatchSource(data if callable(data) else Spool(data).__iter__, options, wanted)


class BatchSource(Likened, Stream):
    """Each batch is an array, a sparse matrix or a table."""

    read_cost, _sink = 2e-9, None

    def __init__(self, batches: Batches, options: ReadOptions, wanted: Wanted) -> None:
        if unusable := needs_reader(options):
            raise PrinaxError(f"{option(unusable[0])} does not apply to batches.")
        self._gaps = READING.defaults | {"missing_values": options["missing_values"]}
        try:
            self._batches, self._rest = batches, iter(batches())
        except TypeError as error:
            raise PrinaxError(f"The function must return batches: {error}") from error
        # Copies share the pass that has begun, so that none of its batches is made twice.
        self._begun = list(islice(self._rest, 1))
        if not self._begun:
            raise PrinaxError("The function yielded no batches, so the data has no rows.")
        self._likeness = self._open(0, self._begun[0], ())
        if isinstance(self._likeness, FrameSource):
            self._likeness = type(self._likeness)(self._begun[0], options, wanted, self._samples)
        self._resemble(self._likeness)

    def _this_pass(self) -> Iterable[Any]:
        return chain(list(self._begun), self._rest) if self._begun else self._batches()

    def _samples(self) -> list[Any]:
        """Enough batches to judge the columns by."""
        begun, found, n_rows = self._begun, [], 0
        for number, batch in enumerate(self._this_pass()):
            # A producer may refill its buffer for the next batch.
            part = self._open(number, batch, ())
            n_rows += part.n_rows
            enough = n_rows >= judged_rows(len(getattr(part, "titles", ())))
            batch = batch if enough else deepcopy(batch)
            begun[number : number + 1] = [batch] if begun else []
            found.append(self._open(number, batch, ()))
            if enough:
                break
        return [x for x in found if x.n_rows and isinstance(x, FrameSource)] or found[:1]

    def _open(self, number: int, batch: Any, wanted: Wanted) -> MemorySource:
        try:
            rows = as_source(batch, wanted, self._gaps)
        except PrinaxError as error:
            raise error.after(f"In batch {number}: ") from None
        if not isinstance(rows, MemorySource):
            raise PrinaxError(f"Batch {number} must be an array or a table in memory.")
        return rows

    def chunks(self) -> Iterator[Chunk]:
        batches = self._this_pass()
        self._begun.clear()
        for number, batch in enumerate(batches):
            rows = self._open(number, batch, self.names)
            if rows.width != self.width:
                raise PrinaxError(f"Batch {number} has {rows.width} columns, not {self.width}.")
            if self._sink:
                from prinax.schema.text import as_frame

                self._sink(as_frame({name: rows.column(name) for name in self.schema.labels}))
            yield Chunk(rows)

    def tapped(self, sink: Any, width: int = 0) -> Self:
        tapped = copy(self)
        tapped.schema, tapped._sink = self.schema, sink
        return tapped

    def column(self, name: str) -> Array:
        if self.names is None:
            return super().column(name)
        return np.concat([rows.column(name).copy() for rows, _ in self.chunks()])

    def _dates(self, name: str) -> Any:
        import polars as pl

        return [pl.concat(rows._dates(name)[0] for rows, _ in self.chunks())]


class Feed(BatchSource):
    """An iterator that is read once and may never end. Its rows arrive in their order in time."""

    def __init__(self, batches: Iterator[Any], wanted: Wanted) -> None:
        super().__init__(lambda: batches, READING.defaults, wanted)

    _samples: Any = None

    def _dates(self, name: str) -> Any:
        return self._likeness._dates(name)
