"""What a Dask worker does with a part of the rows. Tasks may rerun, so none changes its input."""

import pickle
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import reduce
from numbers import Integral
from typing import Any, NamedTuple, NoReturn

import numpy as np
from dask.sizeof import sizeof

from prinax.core import FLOAT64, NO_NEEDS, Array, ArraySource, Block, MemorySource, Needs, T
from prinax.core.weights import check_weights
from prinax.errors import PrinaxError
from prinax.storage.dask.threads import one_thread
from prinax.storage.stream import Chunk, Stream

Reader = Callable[[Any, list[Any]], Iterator[MemorySource]]
"""From a piece of the graph to its rows. It may add notes on them, such as labels, to the list."""


class UnnumberedError(PrinaxError):
    """A step asked for a row's number, and the rows before its part have not been counted."""


class Unnumbered:
    """Stands for `Block.start` in a part whose place is unknown: so many rows into that part.

    Most passes never look at it, and so need no pass before them that counts the rows.
    """

    def __init__(self, offset: int = 0) -> None:
        self.offset = offset

    def __add__(self, rows: Any) -> "Unnumbered":
        return Unnumbered(self.offset + int(rows)) if isinstance(rows, Integral) else self._refuse()

    def _refuse(self, *_: Any) -> NoReturn:
        raise UnnumberedError("This needs the sizes of the chunks: call compute_chunk_sizes first.")

    __radd__ = __add__
    __index__ = __sub__ = __rsub__ = __mod__ = __floordiv__ = __mul__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = __bool__ = _refuse


class Job:
    """What all tasks of a pass share. It is no tuple, which Dask would take apart."""

    def __init__(
        self, read: Reader, fn: Callable[[Block], Any], merge: Any, needs: Needs, compiled: bool
    ) -> None:
        self.read, self.fn, self.merge, self.needs, self.compiled = read, fn, merge, needs, compiled


class Outcome(NamedTuple):
    """Of consecutive parts. Failures travel as values, so the first in the data is reported."""

    lengths: list[int | None]  # None where a failure cut the reading short
    results: list[Any]  # one, or none where no row was left
    failure: PrinaxError | None
    notes: list[Any]


def _size_of(outcome: Outcome) -> int:
    """Dask cannot see the arrays inside a result, and places and spills results by their size."""
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(outcome.results, 5, buffer_callback=arrays.append)
    return len(rest) + sum(array.raw().nbytes for array in arrays)


sizeof.register(Outcome, _size_of)


class _Partition(Stream):
    """One piece's rows, after the last rows `before` it that diff and lags look back on."""

    def __init__(self, job: Job, piece: Any, before: Array | None) -> None:
        self.notes: list[Any] = []
        self.length, self.is_read, self.borrowed = 0, False, 0 if before is None else len(before)
        self._unread = self._read(job, piece, before)

    def _read(self, job: Job, piece: Any, before: Array | None) -> Iterator[Chunk]:
        if before is not None:
            yield Chunk(ArraySource(before))
        for rows in job.read(piece, self.notes):
            self.length += rows.n_rows
            rows.compiled |= job.compiled
            yield Chunk(rows)
        self.is_read = True

    def chunks(self) -> Iterator[Chunk]:
        return self._unread

    def _guarded(self, work: Callable[..., T], *arguments: Any) -> T:
        """A bad cell is left for the whole source to put into words."""
        with np.errstate(all="ignore"):
            return work(*arguments)


def run_part(
    start: int | None,
    job: Job,
    piece: Any,
    before: Array | None = None,
    weights: Array | None = None,
    weights_before: Array | None = None,
) -> Outcome:
    """Reduce a part, or map it where the job has no `merge`. Its first row is number `start`."""
    part = _Partition(job, piece, before)
    first: Any = (Unnumbered() if start is None else start) + -part.borrowed
    if weights is not None and weights_before is not None:
        weights = np.concat([weights_before, weights])

    def placed(block: Block) -> Any:
        own, block = block.start, block.holding(block.values)
        block.start = first + own
        if weights is not None:
            share = np.asarray(weights[own : own + block.n_rows], FLOAT64)
            block.weights = check_weights(share, block.start, None)
        return job.fn(block)

    try:
        with one_thread():
            if job.merge is None:
                result = part._map(placed, job.needs)
            else:
                result = part._reduce(placed, job.merge, job.needs)
        return Outcome([part.length], [result], None, part.notes)
    except UnnumberedError as failure:
        for _ in part.chunks():
            pass
        return Outcome([part.length], [], failure.with_traceback(None), [])
    except PrinaxError as failure:
        if part.is_read and part.borrowed + part.length <= job.needs.overlap:
            return Outcome([part.length], [], None, part.notes)  # Too short is no fault in a part.
        return Outcome([None], [], failure.with_traceback(None), [])


def merge_outcomes(job: Job, outcomes: list[Outcome]) -> Outcome:
    lengths = [length for outcome in outcomes for length in outcome.lengths]
    failure = next((outcome.failure for outcome in outcomes if outcome.failure), None)
    results = [result for outcome in outcomes for result in outcome.results]
    if failure or not results:
        return Outcome(lengths, [], failure, [])
    # `merge` may change its first argument, or hand back its second to be changed next.
    with one_thread(), np.errstate(all="ignore"):
        return Outcome(lengths, [reduce(job.merge, map(deepcopy, results))], None, [])


def finished(finish: Callable[[Any], Any], outcome: Outcome) -> Outcome:
    try:
        with one_thread(), np.errstate(all="ignore"):
            return outcome._replace(results=list(map(finish, outcome.results)))
    except PrinaxError as failure:
        return outcome._replace(results=[], failure=failure)


def last_rows(read: Reader, count: int, piece: Any) -> Array | None:
    """A dense copy of the last `count` rows of a piece, or None where it has none."""
    end = None
    for rows in read(piece, []):
        if rows.n_rows:
            block = rows.block(max(rows.n_rows - count, 0), rows.n_rows, NO_NEEDS).dense()
            end = last_of(count, end, block.fetch(block.values).copy())
    return end


def last_of(count: int, earlier: Any, later: Any) -> Any:
    """The last `count` rows of two arrays or pandas indexes, either of which may be None."""
    if earlier is None or later is None:
        whole = later if earlier is None else earlier
    else:
        arrays = isinstance(later, np.ndarray)
        whole = np.concat([earlier, later]) if arrays else earlier.append(later)
    return None if whole is None else whole[-count:].copy()
