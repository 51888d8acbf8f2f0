"""What the frames of all libraries have in common."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from prinax import progress
from prinax.core import FLOAT32, FLOAT64, Array, Block, CellError, Source, memory
from prinax.core.memory import MemorySource, Span
from prinax.core.source import NO_NEEDS, Merge, Needs, T
from prinax.errors import PrinaxError, announce
from prinax.options import ReadOptions, Wanted
from prinax.schema.choice import Heading, Schema, renamed
from prinax.schema.codes import CodeTally, numbers_among, with_gaps
from prinax.schema.names import distinct, match
from prinax.schema.roles import Role, judged_rows, typed_roles
from prinax.storage.screening import Tallied, Watched, merged, real_values, tallied

PLACE = "The table"


class FrameSource(Watched, MemorySource):
    """The variables of a data frame. The levels of a pandas index count as its last columns."""

    names: tuple[str, ...]
    titles: list[str]  # of all the columns
    types: list[str]  # as `typed_roles` takes them
    index: Sequence[int] = ()
    read_cost = 1e-9

    def __init__(
        self,
        frame: Any,
        options: ReadOptions,
        wanted: Wanted,
        samples: "Callable[[], Sequence[FrameSource]] | None" = None,
    ) -> None:
        """`samples` gives the first parts of a longer table, whose columns this frame has."""
        self.frame, self._options, self._wanted, self._samples = frame, options, wanted, samples
        self._inspect()
        self.n_rows, self.real = len(self.frame), real_values(options, wanted)
        self.gap_codes = numbers_among(options["missing_values"])
        if len(set(self.titles)) < len(self.titles):
            if wanted and len(set(wanted)) < len(wanted):
                raise PrinaxError("Several columns have the same name. Rename them.")
            self.titles, notices = distinct(self.titles, PLACE)
            self.notices = tuple(notices)
        if wanted:
            announce(*self.notices)
        if wanted is None:
            self.notices += self.schema.notices
        self._take(self.schema.variables if wanted is None else wanted)

    @abstractmethod
    def _inspect(self) -> None:
        """Set `titles`, `types` and `index`."""

    @abstractmethod
    def _numbers(self, positions: list[int]) -> None:
        """Get ready to give the `values` of these columns."""

    @abstractmethod
    def _values(self, rows: slice, columns: slice) -> Array:
        """Part of the variables, with NaN for a missing value."""

    def values(self, rows: slice, columns: slice) -> Array:
        return with_gaps(self._values(rows, columns), self.gap_codes)

    @abstractmethod
    def cells(self, position: int, count: int | None = None) -> Array:
        """A column, or its first cells. Numbers have NaN for a missing value."""

    @abstractmethod
    def first_cells(self) -> Sequence[object]: ...

    def _heading(self) -> Heading:
        parts = self._samples() if self._samples else [self]
        count, first = judged_rows(len(self.titles)), parts[0]

        def head(j: int) -> Array:
            if not self._samples:
                return self.cells(j, count)
            places = (j if part is self else part._place(self.titles[j], j) for part in parts)
            return np.concat([p.cells(at, count) for p, at in zip(parts, places, strict=True)])

        row = first.first_cells if first.n_rows else lambda: [0] * len(self.titles)
        how = self.index, self._options["missing_values"]
        roles = typed_roles(self.titles, self.types, lambda j: head(j)[:count], row, *how)
        # As in a file, an index comes first.
        at = self.index[0] if self.index else 0
        return Heading(PLACE, self.titles[at:] + self.titles[:at], roles[at:] + roles[:at])

    def _place(self, title: str, usual: int) -> int:
        return self.titles.index(title) if title in self.titles else usual

    @cached_property
    def schema(self) -> Schema:
        heading = self._heading()
        schema = Schema.of(heading, self._options, self._wanted)
        if self.index and schema.notices:  # That an index is no variable goes without saying.
            quiet = self._options | {"exclude": [*self._options["exclude"], *self.index_names]}
            schema = schema._replace(notices=Schema.of(heading, quiet, None).notices)
        return schema

    @property
    def index_names(self) -> list[str]:
        return [self.titles[j] for j in self.index]

    def _take(self, wanted: Sequence[str]) -> None:
        self.names, self.width = tuple(wanted), len(wanted)
        if self.names == tuple(self.titles[: self.width]):
            self.positions, self._wanted = list(range(self.width)), self.names
            present = set(self.types[: self.width])
        else:
            if len(found := match(wanted, self.titles)) < self.width:
                heading = self._heading()
                names, notices = renamed(heading, wanted, self._options)
                announce(*notices)
                own = dict(zip(names, heading.names, strict=True))
                found = {name: self.titles.index(own[name]) for name in wanted}
            self.positions = [found[name] for name in wanted]
            self._wanted = [self.titles[j] for j in self.positions]
            present = {self.types[j] for j in self.positions}
        if present & {"M", "O", "c"}:
            j = next(j for j in self.positions if self.types[j] in "MOc")
            what = "is complex" if self.types[j] == "c" else "must hold numbers, but does not"
            raise PrinaxError(f"The column {self.titles[j]!r} {what}.")
        self.narrow = present == {"f"}
        self.dtype = FLOAT32 if self.narrow else FLOAT64
        self._numbers(self.positions)
        self.native = self.native and not self.gap_codes

    def parsed(self, position: int) -> Array:
        """A variable that is not stored as one: numbers as text, or a level of the index."""
        if self.types[position] != "U":
            return with_gaps(self.cells(position), self.gap_codes).astype(FLOAT64)
        from prinax.schema.text import as_series, parsed

        text = as_series(self.titles[position], self.cells(position))
        values = parsed(text, lambda row: f"{PLACE}, {self.locate(row)}", self._options)
        return with_gaps(values, self.gap_codes)

    def block(self, start: int, stop: int, needs: Needs) -> Block:
        rows = slice(start, stop)
        values = self.values(rows, slice(None)) if self.width else np.empty((stop - start, 0))
        return Block(values, self.first_row + start, None, self.compiled)

    def _block_rows(self, needs: Needs, workers: int) -> int:
        # Slicing a frame costs microseconds a column.
        return max(super()._block_rows(needs, workers), min(4096, self.n_rows // (20 * workers)))

    def reduce_panels(self, fn: Callable[[Block, slice], T], merge: Merge[T]) -> T | None:
        if self.native or self.n_rows > min(self.width, 4096) or self._is_one_block(NO_NEEDS):
            return None
        if self.real is None:
            return self._reduce_panels(fn, merge)
        both = partial(tallied, fn, 0), partial(merged, merge, CodeTally.beside)
        found: Tallied[T] = self._reduce_panels(*both)
        return self.screened(found)

    def _reduce_panels(self, fn: Callable[[Block, slice], T], merge: Merge[T]) -> T:
        def of_panel(span: Span) -> T:
            try:
                columns = slice(*span)
                return fn(Block(self.values(slice(None), columns), self.first_row), columns)
            except CellError as error:
                error.column = None if error.column is None else error.column + span[0]
                raise

        progress.begin_pass()
        total: T = self._guarded(_VariablesAsRows(self)._fold, of_panel, merge, NO_NEEDS)
        return total

    def sample(self, count: int) -> Array:
        return np.asarray(self.values(slice(0, None, self.n_rows // count), slice(None)), FLOAT64)

    def transposed(self) -> Source:
        return _VariablesAsRows(self)

    def select(self, names: Sequence[str]) -> Self:
        selected = copy(self)
        selected._take(names)
        if "schema" in vars(self):
            selected.schema = self.schema._replace(variables=tuple(selected._wanted or ()))
        return selected

    def column(self, name: str) -> Array:
        position = self.titles.index(self.schema.spelled([name])[0])
        numeric = self.schema.roles[self.titles[position]] is Role.NUMBER
        stored = not numeric or (self.types[position] != "U" and not self.gap_codes)
        return self.cells(position) if stored else self.parsed(position)

    def with_variables(self, table: Any) -> Any:
        import narwhals.stable.v2 as nw

        filled = nw.from_native(table, eager_only=True).to_numpy()
        gappy = ((at, j) for at, j in enumerate(self.positions) if np.isnan(self.parsed(j)).any())
        return self._replaced({j: filled[:, at] for at, j in gappy})

    @abstractmethod
    def _replaced(self, columns: dict[int, Array]) -> Any: ...


class Likened(Watched):
    """A table in many parts, whose columns are those of one part in memory."""

    def _resemble(self, likeness: Any) -> None:
        self._likeness, self.width, self.names = likeness, likeness.width, likeness.names
        self.dtype, self.density, self.notices = likeness.dtype, likeness.density, likeness.notices
        self.real, self.gap_codes = getattr(likeness, "real", None), likeness.gap_codes

    @cached_property
    def schema(self) -> Schema:
        return Schema._make(self._likeness.schema)

    def select(self, names: Sequence[str]) -> Self:
        selected = copy(self)
        vars(selected).pop("schema", None)
        selected._resemble(self._likeness.select(names))
        return selected


class _VariablesAsRows(MemorySource):
    """The variables of a frame as rows."""

    def __init__(self, frame: FrameSource) -> None:
        self._frame = frame
        self.n_rows, self.width = frame.width, frame.n_rows
        self.dtype, self.narrow, self.read_cost = frame.dtype, frame.narrow, frame.read_cost
        self.compiled = self.n_rows * self.width >= memory.KERNEL_WORTHY

    def _block_rows(self, needs: Needs, workers: int) -> int:
        rows = super()._block_rows(needs, workers)
        if self._frame.native:
            return rows
        # Each cut of a frame costs time for all of its columns, so the passes share a few.
        shared = super()._block_rows(Needs(square=True), workers)
        return max(rows, min(shared, memory.LONGEST_BLOCK // self.width))

    def block(self, start: int, stop: int, needs: Needs) -> Block:
        values = self._frame.values(slice(None), slice(start, stop))
        return Block(values.T, start, None, self.compiled)
