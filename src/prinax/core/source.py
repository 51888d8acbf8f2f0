"""What every source offers, and the wrapper that puts a step in front of any of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property
from operator import iadd
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np

from prinax import progress
from prinax.core.arrays import FLOAT64, Array, DType, Rows
from prinax.core.block import Block, CellError
from prinax.errors import PrinaxError
from prinax.schema.choice import Schema
from prinax.schema.grid import Grid
from prinax.schema.names import identifying

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")
R = TypeVar("R")
MOST_SPOOLED = 125_000_000  # numbers (1 GB) of a file that are kept, to parse it only once
Merge = Callable[[T, T], T]
BlockStep = Callable[[Block], Block]


class Needs(NamedTuple):
    """What a pass asks of its blocks."""

    square: bool = False  # each result is a d × d matrix, so blocks should be long
    dense: bool = False  # each block will be made dense
    overlap: int = 0  # each block also holds so many rows of the one before
    growth: int = 1  # each block will be made so many times wider
    in_place: bool = False  # no block will be copied, so blocks may be long
    for_card: int = 0  # each block goes to a GPU, so one thread should make them of so many values
    least_rows: int = 0  # each block meets a large operand, which shorter ones would read too often


NO_NEEDS, IN_PLACE = Needs(), Needs(in_place=True)


class Origin(NamedTuple):
    """Where a table came from."""

    title: str = "a table"
    description: str = ""  # how it was read
    paths: tuple[str, ...] = ()  # the files that no output may overwrite
    first_row: int = 0  # People count the rows of a file from 1, and those of an array from 0.


class GapCounts(NamedTuple):
    """The gaps of each row and column, and each column's sum and range without them."""

    in_row: Array
    in_column: Array
    sums: Array
    low: Array
    high: Array


class Source(ABC):
    """A table of numbers, wherever it lives."""

    width: int
    n_rows: int | None = None  # None until a pass has counted them
    names: tuple[str, ...] | None = None
    dtype: DType = FLOAT64  # of the results
    notices: tuple[str, ...] = ()
    origin = Origin()
    gap_codes: tuple[float, ...] = ()  # the numbers that it reads as gaps
    layer = ""  # which of a container's matrices this is
    grid: Grid = ()  # of a field, whose cells are the columns

    # What the cost model needs to know.
    narrow = False  # the blocks are float32, so float32 arithmetic is worth a try
    density: float | None = None  # the share of cells stored, for sparse data
    compiled = False  # the blocks will run on the Numba kernels
    native = False  # the blocks are views, and already in `dtype`
    local = False  # the rows are in this process's memory
    remote = False  # the rows are on a cluster, and must stay there
    read_cost = 0.0  # seconds a stored value, for each pass
    latency = 0.0  # seconds a pass
    speedup = 1.0  # of the products, over a processor's

    def reduce(self, fn: Callable[[Block], T], merge: Merge[T], needs: Needs = NO_NEEDS) -> T:
        """Merge `fn` of every block, in row order. `merge` may change its first argument."""
        progress.begin_pass()
        total: T = self._guarded(self._reduce, fn, merge, needs)
        return total

    def map(self, fn: Callable[[Block], Rows], needs: Needs = NO_NEEDS) -> Rows:
        """Stack `fn` of every block. It must return a 2-D array with a row for each row."""
        progress.begin_pass()
        return self._guarded(self._map, fn, needs)

    def stream(self, fn: Callable[[Block], Rows], needs: Needs = NO_NEEDS) -> Iterator[Rows]:
        """The result of `map` in pieces, for output that may not fit in memory."""
        yield self.map(fn, needs)

    def reduce_panels(self, fn: Callable[[Block, slice], T], merge: Merge[T]) -> T | None:
        """Like `reduce`, on all rows of a few columns at a time. None where that is no cheaper."""
        return None

    def conclude(
        self, fn: Callable[[Block], T], merge: Merge[T], finish: Callable[[T], R], needs: Needs
    ) -> R:
        """`finish` of the result of `reduce`, worked out where the rows are."""
        return finish(self.reduce(fn, merge, needs))

    @abstractmethod
    def _reduce(self, fn: Callable[[Block], T], merge: Merge[T], needs: Needs) -> T: ...

    @abstractmethod
    def _map(self, fn: Callable[[Block], Rows], needs: Needs) -> Rows: ...

    # Overflow and NaN are found in the results, and reported with their place.
    @np.errstate(all="ignore")
    def _guarded(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            return work(*arguments)
        except CellError as error:
            column = self.column_name(error.column or 0)
            raise error.at(self.locate(error.row), column) from None

    def product_needs(self, shift: Array | None, dtype: DType) -> Needs:
        """For a pass that only multiplies `block.shifted(shift, dtype)` by a matrix."""
        return IN_PLACE if shift is None and self.native and dtype is self.dtype else NO_NEEDS

    def fetch(self, result: Rows) -> Array:
        """The result of `map` as a NumPy array."""
        return np.asarray(result)

    def locate(self, row: int) -> str:
        return f"row {row}"

    def column_name(self, column: int) -> str:
        return repr(self.names[column]) if self.names else str(column)

    @property
    def estimated_rows(self) -> int | None:
        return self.n_rows

    def sample(self, count: int) -> Array | None:
        """About so many evenly spaced rows, where they can be had without a pass."""
        return None

    def transposed(self) -> "Source | None":
        """The variables as rows, where that needs no dense copy."""
        return None

    def for_many_passes(self) -> "Source":
        """The same rows, kept in a form that is cheap to read again."""
        return self

    def for_views(self) -> "Source":
        """The same for a few more passes, where that takes little room."""
        cells = (self.estimated_rows or 0) * self.width
        return self.for_many_passes() if cells <= MOST_SPOOLED else self

    def kept(self, result: Rows) -> Rows:
        """The result of `map` as an analysis holds it: lazy for a cluster, or else in NumPy."""
        return result if self.remote else self.fetch(result)

    def gathered(self) -> tuple[Rows, Array | None]:
        """All rows on the host with their weights: an array, or a CSR matrix if they are sparse."""

        def copied(block: Block) -> list[tuple[Rows, Array | None]]:
            values = block.values if block.xp is np else block.fetch(block.values)
            return [(values.copy(), block.weights)]

        parts, weights = zip(*self.reduce(copied, iadd), strict=True)
        if all(isinstance(part, np.ndarray) for part in parts):
            rows = np.concat(parts)
        else:
            from scipy.sparse import csr_array, vstack

            rows = vstack(list(map(csr_array, parts)), "csr")
        return rows, None if weights[0] is None else np.concat(weights)

    def then(self, step: BlockStep, needs: Needs = NO_NEEDS) -> "Wrapped":
        return Wrapped(self, step, needs)

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        """The result of `map` as the kind of table that came in, with the index of `rows`."""
        return values

    def with_variables(self, table: Any) -> Any:
        """The table that came in, with its gaps taken from a result of `like`."""
        return table

    # What a storage may do better than a pass or a wrapper. None leaves it to those.

    def direct(self) -> "Source":
        """The same numbers, in the form that is quickest to pass over."""
        return self

    def only(self, columns: Array) -> "Source | None":
        return None

    def filled_with(self, values: Array) -> "Source | None":
        """With each column's value in its gaps."""
        return None

    def gap_counts(self) -> GapCounts | None:
        return None

    # What containers add.

    def in_layer(self, layer: str) -> "Source":
        """On the layer that a model was fitted on, unless the user chose another."""
        return self

    def masked(self) -> tuple[int, ...]:
        """The columns that are no part of the data, such as the land of an ocean field."""
        return ()

    def on_grid(self, result: Any, grid: Grid) -> Any:
        """A result of `like` whose columns are the cells of this grid, in the grid's shape."""
        return result

    # Storage with named columns gives `schema`, `select` and `column`. The rest follows.

    @cached_property
    def schema(self) -> Schema:
        return Schema("This data, which has no column names,", {}, (), (), None, ())

    def select(self, names: Sequence[str]) -> "Source":
        """The same rows with these columns as the variables."""
        raise PrinaxError(f"This data has no column names, so {names[-1]!r} names nothing.")

    def column(self, name: str) -> Array:
        """One whole column of any type, whether it is a variable or not."""
        return self.fetch(self.select([name]).map(lambda block: block.dense().values))[:, 0]

    def labels_at(self, places: Array | slice) -> dict[str, Array]:
        """The cells of each label column in these rows, which ascend."""
        return {name: self.column(name)[places] for name in self.schema.labels}

    def tapped(self, sink: "Callable[[pl.DataFrame], None]", width: int = 0) -> "Source":
        """For one `stream` of results so wide. `sink` gets each row's labels before its result."""
        from prinax.schema.text import as_frame

        sink(as_frame(self.labels_at(slice(None))))
        return self

    def with_labels(self, labels: Sequence[str]) -> Self:
        relabelled = copy(self)
        relabelled.schema = self.schema._replace(labels=tuple(labels))
        return relabelled

    @cached_property
    def naming(self) -> str | None:
        """The label that tells the rows apart, if one does."""
        if not (row_label := self.schema.row_label):
            return None
        head = self.labels_at(slice(1000))
        return next((name for name in (row_label, *head) if identifying(head[name])), None)

    def row_names(self) -> Array | None:
        return None if self.naming is None else self.column(self.naming)

    def row_index(self) -> Any:
        """The pandas index of the rows, where they have one."""
        return None

    @cached_property
    def newest_first(self) -> bool:
        """Whether the rows are dated and run backwards in time."""
        if (name := self.schema.dates) is None:
            return False
        from prinax.schema.dates import runs_backwards

        return runs_backwards(self._dates(name), self.schema.place)

    def _dates(self, name: str) -> "list[pl.Series]":
        from prinax.schema.text import as_series

        return [as_series(name, self.column(name))]


class Wrapped(Source):
    """A source whose blocks first go through a step. Set what the step changes afterwards."""

    transpose: Callable[[Source], Source] | None = None  # the same step, for variables as rows
    traced: Callable[[int], int] | None = None  # from a column to the inner one that it came from

    def __init__(self, inner: Source, step: BlockStep, needs: Needs) -> None:
        self.inner, self._step, self._needs = inner, step, needs
        self.width, self.names, self.dtype = inner.width, inner.names, inner.dtype
        self.n_rows = None if inner.n_rows is None else max(0, inner.n_rows - needs.overlap)
        self.compiled, self.local = inner.compiled, inner.local
        self.remote, self.latency = inner.remote, inner.latency
        self.native = inner.native and needs.in_place
        self.density = None if needs.dense else inner.density
        self.read_cost, self.speedup = inner.read_cost + 1e-9 / inner.speedup, inner.speedup

    def reduce(self, fn: Callable[[Block], T], merge: Merge[T], needs: Needs = NO_NEEDS) -> T:
        return self.inner.reduce(self._after_step(fn), merge, self._with_own(needs))

    def map(self, fn: Callable[[Block], Rows], needs: Needs = NO_NEEDS) -> Rows:
        return self.inner.map(self._after_step(fn), self._with_own(needs))

    _reduce, _map = reduce, map

    def conclude(
        self, fn: Callable[[Block], T], merge: Merge[T], finish: Callable[[T], R], needs: Needs
    ) -> R:
        return self.inner.conclude(self._after_step(fn), merge, finish, self._with_own(needs))

    def stream(self, fn: Callable[[Block], Rows], needs: Needs = NO_NEEDS) -> Iterator[Rows]:
        return self.inner.stream(self._after_step(fn), self._with_own(needs))

    def reduce_panels(self, fn: Callable[[Block, slice], T], merge: Merge[T]) -> T | None:
        if self.transpose is None:  # The step needs whole rows.
            return None
        return self.inner.reduce_panels(lambda block, at: fn(self._step(block), at), merge)

    def _after_step(self, fn: Callable[[Block], T]) -> Callable[[Block], T]:
        step, traced = self._step, self.traced  # Not `self`: a cluster would be sent the data.

        def run(block: Block) -> T:
            block = step(block)
            try:
                return fn(block)
            except CellError as error:
                if traced and error.column is not None:
                    error.column = traced(error.column)
                raise

        return run

    def _with_own(self, needs: Needs) -> Needs:
        own = self._needs
        dense, in_place = needs.dense or own.dense, needs.in_place and own.in_place
        overlap, growth = needs.overlap + own.overlap, needs.growth * own.growth
        return needs._replace(dense=dense, overlap=overlap, growth=growth, in_place=in_place)

    @property
    def estimated_rows(self) -> int | None:
        return self.n_rows or self.inner.estimated_rows

    def transposed(self) -> Source | None:
        if self.transpose is None or (columns := self.inner.transposed()) is None:
            return None
        return self.transpose(columns)

    def for_many_passes(self) -> Source:
        inner = self.inner.for_many_passes()
        if inner is not self.inner:
            self.read_cost += inner.read_cost - self.inner.read_cost
            self.inner = inner
        return self

    def fetch(self, result: Rows) -> Array:
        return self.inner.fetch(result)
