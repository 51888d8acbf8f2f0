"""pandas, polars and Arrow tables."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from prinax import progress
from prinax.core import FLOAT32, FLOAT64, Array, Block, CellError, Rows, Source
from prinax.core.memory import KERNEL_WORTHY, ONE_BLOCK, MemorySource, Span
from prinax.core.source import NO_NEEDS, Merge, Needs, T
from prinax.errors import PrinaxError, announce, listing
from prinax.options import READING, ReadOptions, Wanted
from prinax.schema.choice import Heading, Schema, renamed
from prinax.schema.names import match
from prinax.schema.roles import Role, judged_rows, typed_roles
from prinax.storage import made_by

PLACE = "The table"


def open_source(frame: Any, options: ReadOptions, wanted: Wanted) -> Source:
    if hasattr(type(frame), "collect"):
        raise PrinaxError("A LazyFrame has no rows yet. Pass frame.collect(), or the file's path.")
    kind = PandasSource if hasattr(type(frame), "iloc") else PolarsSource
    if not needs_reader(options):
        return kind(frame, options, wanted)
    from prinax.storage.files.opening import open_frame

    return open_frame(kind(frame, READING.defaults, ()), options, wanted)


def needs_reader(options: ReadOptions) -> list[str]:
    """The options given that do more than choose among the columns."""
    changed = (name for name, value in options.items() if value != READING.defaults[name])
    return [name for name in changed if name not in ("columns", "labels", "exclude")]


class FrameSource(MemorySource):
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
        self.n_rows = len(self.frame)
        if wanted is None:
            self.notices = self.schema.notices
        self._take(self.schema.variables if wanted is None else wanted)

    @abstractmethod
    def _inspect(self) -> None:
        """Set `titles`, `types` and `index`."""

    @abstractmethod
    def _numbers(self, positions: list[int]) -> None:
        """Get ready to give the `values` of these columns."""

    @abstractmethod
    def values(self, rows: slice, columns: slice) -> Array:
        """Part of the variables, with NaN for a missing value."""

    @abstractmethod
    def cells(self, position: int, count: int | None = None) -> Array:
        """A column, or its first cells. Numbers have NaN for a missing value."""

    @abstractmethod
    def first_cells(self) -> Sequence[object]: ...

    def _heading(self) -> Heading:
        parts = self._samples() if self._samples else [self]
        count, first = judged_rows(len(self.titles)), parts[0]

        def head(j: int) -> Array:
            places = (j if part is self else part._place(self.titles[j], j) for part in parts)
            return np.concat([p.cells(at, count) for p, at in zip(parts, places, strict=True)])

        row = first.first_cells if first.n_rows else lambda: [0] * len(self.titles)
        roles = typed_roles(self.titles, self.types, lambda j: head(j)[:count], row, self.index)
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
            self.positions = list(range(self.width))
        else:
            if len(found := match(wanted, self.titles)) < self.width:
                heading = self._heading()
                names, notices = renamed(heading, wanted, self._options)
                announce(*notices)
                own = dict(zip(names, heading.names, strict=True))
                found = {name: self.titles.index(own[name]) for name in wanted}
            self.positions = [found[name] for name in wanted]
        self._wanted, types = [self.titles[j] for j in self.positions], self.types
        repeated = len(set(self.titles)) < len(self.titles)
        if repeated and (twice := [name for name in self._wanted if self.titles.count(name) > 1]):
            raise PrinaxError(f"Several columns are named {listing(twice)}. Rename them.")
        present = {types[j] for j in self.positions}
        if present & {"M", "O", "c"}:
            j = next(j for j in self.positions if types[j] in "MOc")
            what = "is complex" if types[j] == "c" else "must hold numbers, but does not"
            raise PrinaxError(f"The column {self.titles[j]!r} {what}.")
        self.narrow = present == {"f"}
        self.dtype = FLOAT32 if self.narrow else FLOAT64
        self._numbers(self.positions)

    def parsed(self, position: int) -> Array:
        """A variable that is not stored as one: numbers as text, or a level of the index."""
        if self.types[position] != "U":
            return self.cells(position).astype(FLOAT64)
        from prinax.schema.text import as_series, parsed

        text = as_series(self.titles[position], self.cells(position))
        return parsed(text, lambda row: f"{PLACE}, {self.locate(row)}")

    def block(self, start: int, stop: int, needs: Needs) -> Block:
        values = self.values(slice(start, stop), slice(None))
        return Block(values, self.first_row + start, None, self.compiled)

    def _block_rows(self, needs: Needs, workers: int) -> int:
        # Slicing a frame costs microseconds a column.
        return max(super()._block_rows(needs, workers), min(4096, self.n_rows // (20 * workers)))

    def reduce_panels(self, fn: Callable[[Block, slice], T], merge: Merge[T]) -> T | None:
        if self.native or self.n_rows > min(self.width, 4096) or self._is_one_block(NO_NEEDS):
            return None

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
        as_text = numeric and self.types[position] == "U"
        return self.parsed(position) if as_text else self.cells(position)

    def with_variables(self, table: Any) -> Any:
        import narwhals.stable.v2 as nw

        filled = nw.from_native(table, eager_only=True).to_numpy()
        gappy = ((at, j) for at, j in enumerate(self.positions) if np.isnan(self.parsed(j)).any())
        return self._replaced({j: filled[:, at] for at, j in gappy})

    @abstractmethod
    def _replaced(self, columns: dict[int, Array]) -> Any: ...


class Likened(Source):
    """A table in many parts, whose columns are those of one part in memory."""

    def _resemble(self, likeness: Any) -> None:
        self._likeness, self.width, self.names = likeness, likeness.width, likeness.names
        self.dtype, self.density, self.notices = likeness.dtype, likeness.density, likeness.notices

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
        self.compiled = self.n_rows * self.width >= KERNEL_WORTHY

    def block(self, start: int, stop: int, needs: Needs) -> Block:
        values = self._frame.values(slice(None), slice(start, stop))
        return Block(values.T, start, None, self.compiled)


class PandasSource(FrameSource):
    def _inspect(self) -> None:
        frame, index = self.frame, self.frame.index
        self.titles = list(map(str, frame.columns.tolist()))  # An index is slow to iterate over.
        dtypes, self._width = frame.dtypes.tolist(), len(self.titles)
        counting = type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)
        if index.name is not None or not counting:
            for level, name in enumerate(index.names):
                title = "row" + f"_{level + 1}" * (level > 0) if name is None else str(name)
                self.titles.append(title + " (index)" * (title in self.titles))
                dtypes.append(index.get_level_values(level).dtype)
            self.index = range(self._width, len(self.titles))
        self.types = [self._type(*column) for column in enumerate(dtypes)]

    def _type(self, position: int, dtype: Any) -> str:
        kind: str = dtype.kind
        if kind == "f":
            return "f" if getattr(dtype, "itemsize", 8) < 8 else "d"
        if kind in "iubMmc":
            return {"u": "i", "m": "M"}.get(kind, kind)
        from pandas.api.types import infer_dtype

        return _BOXED.get(infer_dtype(self._series(position)), "O")

    def _series(self, position: int) -> Any:
        if position < self._width:
            return self.frame.iloc[:, position]
        return self.frame.index.get_level_values(position - self._width).to_series()

    def _numbers(self, positions: list[int]) -> None:
        frame, self._array = self.frame, None
        if others := [j for j in positions if j >= self._width or self.types[j] == "U"]:
            frame = self._replaced({j: self.parsed(j) for j in others})
        whole = len(positions) == frame.shape[1] and positions == list(range(len(positions)))
        self._variables = frame if whole else frame.iloc[:, positions]
        self.read_cost, self.native, self.compiled = FrameSource.read_cost, False, False
        if positions and (self.n_rows * self.width <= ONE_BLOCK or self._is_one_array()):
            self._array = self.values(slice(None), slice(None))
            self.compiled = self._array.size >= KERNEL_WORTHY and self._array.flags.c_contiguous
            self.read_cost, self.native = 0.0, True

    def _replaced(self, columns: dict[int, Array]) -> Any:
        frame = self.frame.copy(deep=False)
        for position in self.index if max(columns, default=0) >= self._width else ():
            frame.insert(position, self.titles[position], self.cells(position), True)
        for position, cells in columns.items():
            frame.isetitem(position, cells)
        return frame

    def with_variables(self, table: Any) -> Any:
        return super().with_variables(table).copy()

    def _is_one_array(self) -> bool:
        head = self._variables.iloc[:2]
        array = head.to_numpy()
        return array.dtype == self.dtype and np.shares_memory(array, head.to_numpy())

    def values(self, rows: slice, columns: slice) -> Array:
        if self._array is not None:
            return self._array[rows, columns]
        whole = rows == columns == slice(None)
        part = self._variables if whole else self._variables.iloc[rows, columns]
        try:
            values: Array = part.to_numpy(self.dtype)
        except (TypeError, ValueError):  # pandas.NA
            values = part.astype("Float64").to_numpy(self.dtype, na_value=np.nan)
        return values

    def cells(self, position: int, count: int | None = None) -> Array:
        column = self._series(position).array[:count]
        if self.types[position] in "fdib" and column.isna().any():
            return np.asarray(column.to_numpy(FLOAT64, na_value=np.nan))
        return np.asarray(column)

    def first_cells(self) -> Sequence[object]:
        return [*self.frame.iloc[0].tolist(), *self.index]

    def _dates(self, name: str) -> Any:
        from prinax.schema.text import as_series

        dates = self._series(self.titles.index(name))
        periods = str(dates.dtype).startswith("period")
        return [as_series(name, (dates.dt.start_time if periods else dates).to_numpy())]

    def row_names(self) -> Array | None:
        return np.asarray(self.frame.index) if self.index else super().row_names()

    def row_index(self) -> Any:
        return self.frame.index

    def locate(self, row: int) -> str:
        own = row - self.first_row
        return f"row {row}" + (f" ({self.frame.index[own]})" if self.index else "")

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        import pandas

        return pandas.DataFrame(values, self.frame.index[rows], list(names()), copy=False)


_BOXED = {"integer": "i", "boolean": "b", "string": "U"}  # by what pandas finds among objects
_BOXED |= dict.fromkeys(["floating", "mixed-integer-float", "decimal", "empty"], "d")
_BOXED |= dict.fromkeys(["date", "datetime", "datetime64", "period", "time"], "M")


def polars_types(dtypes: Sequence[Any]) -> list[str]:
    import polars as pl

    def kind(dtype: Any) -> str:
        if dtype.is_numeric() or dtype == pl.Null:
            single = dtype.is_float() and dtype != pl.Float64
            return "i" if dtype.is_integer() else "f" if single else "d"
        return "M" if dtype.is_temporal() else {pl.Boolean: "b", pl.String: "U"}.get(dtype, "O")

    classes = list(map(type, dtypes))  # They are far quicker to compare.
    return list(map({dtype: kind(dtype) for dtype in set(classes)}.__getitem__, classes))


def polars_cells(column: Any) -> Array:
    gappy = str(column.dtype) in ("Null", "Boolean") and column.has_nulls()
    numeric = gappy or column.dtype.is_decimal()
    return np.asarray((column.cast(float) if numeric else column).to_numpy())


def index_columns(metadata: Any, names: Sequence[str]) -> list[int]:
    """The places of the columns that pandas stored its index in."""
    stored = (metadata or {}).get("index_columns", ())
    return [names.index(name) for name in stored if name in names]


class PolarsSource(FrameSource):
    """A polars frame, or an Arrow table, which polars views without a copy."""

    def _inspect(self) -> None:
        import polars as pl

        self._arrow = self.frame if made_by("pyarrow")(self.frame) else None
        if self._arrow is not None:
            self.frame = pl.from_arrow(self._arrow, rechunk=False)
            self.index = index_columns(self._arrow.schema.pandas_metadata, self.frame.columns)
        self._dtypes = self.frame.dtypes
        self.titles, self.types = self.frame.columns, polars_types(self._dtypes)

    def _numbers(self, positions: list[int]) -> None:
        import polars as pl

        texts = {j: self.parsed(j) for j in positions if self.types[j] == "U"}
        frame = self._with_columns(texts) if texts else self.frame
        self._variables = frame if positions == list(range(frame.width)) else frame[:, positions]
        self._mixed = not {type(self._dtypes[j]) for j in positions} <= {pl.Float64}
        vars(self).pop("_columns", None)

    @cached_property
    def _columns(self) -> Any:
        """Indexing the frame by column would list all of its names each time."""
        return self._variables.get_columns()

    def values(self, rows: slice, columns: slice) -> Array:
        def floats(part: Any) -> Any:
            return part.cast(float) if self._mixed and not self.narrow else part

        if columns != slice(None):
            parts = [floats(each).to_numpy()[rows] for each in self._columns[columns]]
            return np.array(parts, self.dtype).T
        values: Array = floats(self._variables[rows]).to_numpy()
        return values

    def cells(self, position: int, count: int | None = None) -> Array:
        return polars_cells(self.frame.to_series(position)[:count])

    def first_cells(self) -> Sequence[object]:
        row: Sequence[object] = self.frame.row(0)
        return row

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        import polars as pl

        return self._as_given(pl.from_numpy(values, list(names()), orient="row"))

    def _with_columns(self, columns: dict[int, Array]) -> Any:
        import polars as pl

        return self.frame.with_columns(pl.Series(self.titles[j], x) for j, x in columns.items())

    def _replaced(self, columns: dict[int, Array]) -> Any:
        return self._as_given(self._with_columns(columns))

    def _as_given(self, frame: Any) -> Any:
        return frame if self._arrow is None else frame.to_arrow()
