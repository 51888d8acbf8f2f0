"""Rows in parts that Dask runs: a task for each part, and a tree of tasks to merge the results."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, Self
from uuid import uuid4

import dask
import numpy as np
from dask.delayed import Delayed
from dask.task_spec import Alias, Task

from prinax import progress
from prinax.core import NO_NEEDS, Array, Block, CellError, Merge, Needs, Rows, Source, T
from prinax.core.memory import too_few_rows
from prinax.core.source import R
from prinax.errors import PrinaxError
from prinax.storage.dask import tasks as work
from prinax.storage.dask.tasks import Job, Outcome, Reader, Unnumbered, UnnumberedError, last_of
from prinax.storage.dask.workers import require_prinax, thread_count

FAN_IN = 8  # results that one task merges
LARGE_SQUARE = 1000  # columns, from which d × d results are merged only in pairs

Graph = dict[Any, Any]


class Pieces(NamedTuple):
    """A Dask graph, and the key (or list of keys) in it of each part, in row order."""

    graph: Graph
    keys: Sequence[Any]


class ClusterSource(Source):
    """`lengths` are the parts' numbers of rows. It is empty until known, and copies share it."""

    remote = True
    native = True  # Each part knows whether it really is, and cuts its blocks to suit.
    take_note: Callable[[Any], None]  # gets what the reader notes, as `stream` reaches it

    def __init__(self, pieces: Pieces, read: Reader, lengths: list[int]) -> None:
        self.pieces, self.read, self.lengths = pieces, read, lengths
        self.latency = 0.02 + 1e-3 * len(pieces.keys)
        self._weights: Pieces | None = None

    @property
    def n_rows(self) -> int | None:  # type: ignore[override]
        return sum(self.lengths) if self.lengths else None

    def count(self) -> list[int]:
        """The lengths, at the cost of a pass where they are unknown."""
        if not self.lengths:
            self.reduce(lambda _: None, lambda *_: None)
        return self.lengths

    def weighted(self, weights: Pieces) -> Self:
        """The same rows with weights, which must come in parts of the same lengths."""
        weighted = copy(self)
        weighted._weights = weights
        return weighted

    def conclude(
        self, fn: Callable[[Block], T], merge: Merge[T], finish: Callable[[T], R], needs: Needs
    ) -> R:
        progress.begin_pass()
        result: R = self._guarded(self._reduce, fn, merge, needs, finish)
        return result

    def _reduce(
        self, fn: Callable[[Block], T], merge: Merge[T], needs: Needs, finish: Any = None
    ) -> T:
        graph, job, keys = self._tasks(fn, merge, needs)
        fan_in = 2 if needs.square and self.width * needs.growth > LARGE_SQUARE else FAN_IN
        while len(keys) > 1:
            groups = (keys[at : at + fan_in] for at in range(0, len(keys), fan_in))
            keys = add_tasks(graph, "merge", [(work.merge_outcomes, job, x) for x in groups])
        if finish is not None:
            keys = add_tasks(graph, "finish", [(partial(work.finished, finish), keys[0])])
        (outcome,) = _compute(graph, keys)
        if None not in outcome.lengths:
            self._learn(outcome.lengths)
        if isinstance(outcome.failure, UnnumberedError) and self.count():
            return self._reduce(fn, merge, needs, finish)
        _raise_failure(outcome, 0)
        if not outcome.results:
            raise too_few_rows(self.n_rows or 0, needs)
        result: T = outcome.results[0]
        return result

    def _map(self, fn: Callable[[Block], Rows], needs: Needs) -> Rows:
        import dask.array

        if self.n_rows is not None and self.n_rows <= needs.overlap:
            raise too_few_rows(self.n_rows, needs)
        require_prinax(wait=False)
        # Made-up rows show the width and dtype of the result, and nothing is computed.
        ones = np.ones((needs.overlap + 1, self.width), self.dtype)
        empty = fn(Block(ones, 0, None if self._weights is None else np.ones(len(ones))))[:0]
        graph, _, keys = self._tasks(fn, None, needs)
        name, columns = unique("rows"), self.names or range(self.width)
        (layout,) = add_tasks(graph, "layout", [_LazyResult(empty, columns)])
        for part, key in enumerate(keys):
            graph[name, part, 0] = partial(_LazyResult.rows_of, part=part), layout, key
        ends = [max(end - needs.overlap, 0) for end in accumulate(self.lengths, initial=0)]
        heights: Sequence[float] = np.diff(ends).tolist() if self.lengths else [np.nan] * len(keys)
        return dask.array.Array(graph, name, (tuple(heights), empty.shape[1:]), meta=empty)

    def stream(self, fn: Callable[[Block], Rows], needs: Needs = NO_NEEDS) -> Iterator[Rows]:
        """A few parts at a time are computed and brought to this process."""
        if needs.overlap and sum(self.count()) <= needs.overlap:
            raise too_few_rows(sum(self.lengths), needs)
        progress.begin_pass()
        graph, _, keys = self._tasks(fn, None, needs)
        seen, step = 0, 2 * thread_count()
        for at in range(0, len(keys), step):
            for outcome in _compute(graph, keys[at : at + step]):
                self._guarded(_raise_failure, outcome, seen)
                seen += outcome.lengths[0]
                for note in outcome.notes:
                    self.take_note(note)
                yield from outcome.results
            progress.report(min((at + step) / len(keys), 1))

    def _tasks(self, fn: Any, merge: Any, needs: Needs) -> tuple[Graph, Any, list[Any]]:
        """A graph, the key of its job, and the key of each part's Outcome."""
        graph, keys = dict(self.pieces.graph), self.pieces.keys
        (job,) = add_tasks(graph, "job", [Job(self.read, fn, merge, needs, self.compiled)])
        end_of = partial(work.last_rows, self.read, needs.overlap)
        # Other tasks need a part too: those of the rows after it, and those that label a result.
        parts = keys if needs.overlap or merge is None else [_inlined(graph, key) for key in keys]
        inputs = [parts, self.before_each(graph, keys, needs.overlap, end_of)]
        if self._weights is not None:
            graph |= self._weights.graph
            end_of = partial(last_of, needs.overlap, None)
            before = self.before_each(graph, self._weights.keys, needs.overlap, end_of)
            inputs += [self._weights.keys, before]
        starts = accumulate(self.lengths[:-1], initial=0) if self.lengths else [None] * len(keys)
        rows = zip(starts, *inputs, strict=True)
        tasks = [(partial(work.run_part, start), job, *own) for start, *own in rows]
        return graph, job, add_tasks(graph, "part", tasks)

    def before_each(
        self, graph: Graph, keys: Sequence[Any], count: int, end_of: Callable[[Any], Any]
    ) -> list[Any]:
        """For each part, the key of the `count` rows before it, or None. They may span parts."""
        if not count:
            return [None] * len(keys)
        found, name = [None], unique("before")
        for part, end in enumerate(add_tasks(graph, "end", [(end_of, key) for key in keys[:-1]])):
            suffices = self.lengths and self.lengths[part] >= count
            graph[name, part] = partial(last_of, count), None if suffices else found[-1], end
            found.append((name, part))  # type: ignore[arg-type]
        return found

    def _learn(self, lengths: list[int]) -> None:
        if self.lengths and self.lengths != lengths:
            raise PrinaxError(
                f"The parts of the data have {sum(lengths):,} rows, and not the sizes that they "
                f"declared or had on an earlier pass ({sum(self.lengths):,} rows in all). "
                "They must be the same each time they are computed."
            )
        self.lengths[:] = lengths


class _LazyResult:
    """Turns a part's Outcome into a chunk of a lazy result, or into an error with its place."""

    def __init__(self, empty: Array, columns: Sequence[str | int]) -> None:
        self._empty, self._columns = empty, columns

    def rows_of(self, outcome: Outcome, part: int) -> Rows:
        failure = outcome.failure
        if isinstance(failure, CellError):
            row: Any = failure.row
            own = f"{row.offset} of partition {part}" if type(row) is Unnumbered else row
            place = f"row {own}"
            raise failure.at(place, repr(self._columns[failure.column or 0]))
        if failure:
            raise failure
        return outcome.results[0] if outcome.results else self._empty


def _inlined(graph: Graph, key: Any) -> Any:
    """The task that makes a part, to run inside the one that uses it: then its rows never move."""
    if isinstance(key, list):
        return [_inlined(graph, each) for each in key]
    task = graph[key]
    if isinstance(task, Alias) and task.target != key:
        return _inlined(graph, task.target)
    return task if isinstance(task, Task) else key


def _raise_failure(outcome: Outcome, rows_before: int) -> None:
    failure: Any = outcome.failure
    if isinstance(getattr(failure, "row", None), Unnumbered):
        earlier: Any = outcome.lengths[: outcome.lengths.index(None)]
        row = rows_before + sum(earlier) + failure.row.offset
        raise CellError(failure.problem, row, failure.column, failure.advice)
    if failure:
        raise failure


def unique(what: str) -> str:
    return f"prinax-{what}-{uuid4().hex}"


def add_tasks(graph: Graph, what: str, tasks: Sequence[Any]) -> list[Any]:
    """Put tasks, or plain objects, into a graph under new keys, and return those."""
    name = unique(what)
    keys = [(name, number) for number in range(len(tasks))]
    graph.update(zip(keys, tasks, strict=True))
    return keys


def _compute(graph: Graph, keys: list[Any]) -> list[Any]:
    """On whatever Dask is set to use: the current client, or else threads."""
    require_prinax(wait=True)
    name = unique("outcomes")
    graph = {**graph, name: (list, keys)}
    outcomes: list[Any] = dask.compute(Delayed(name, graph))[0]
    return outcomes
