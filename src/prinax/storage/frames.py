"""pandas, polars and Arrow tables. Their numeric columns are the variables."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from prinax import progress
from prinax.core.arrays import FLOAT32, FLOAT64, Array, DType, Rows
from prinax.core.block import Block, CellError
from prinax.core.memory import KERNEL_WORTHY, ONE_BLOCK, MemorySource, Span
from prinax.core.source import NO_NEEDS, Needs, Source, T
from prinax.errors import PrinaxError, listing

ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d.*)?)?")


class FrameSource(MemorySource):
    """The variables of a data frame: those named, or else every numeric column."""

    names: tuple[str, ...]

    def __init__(self, frame: Any, wanted: Sequence[str] | None = None) -> None:
        self.frame = frame
        columns = frame.columns  # A pandas index is slow to iterate over.
        self._all = list(map(str, columns if isinstance(columns, list) else columns.tolist()))
        self._kinds = self._precisions()
        self._positions = self._choose(wanted)
        self.names = tuple(self._all[position] for position in self._positions)
        self.n_rows, self.width = len(frame), len(self.names)
        self.narrow = all(self._kinds[position] is FLOAT32 for position in self._positions)
        self._whole = self._positions == list(range(len(self._all)))
        self.dtype = FLOAT32 if self.narrow else FLOAT64
        self.read_cost = 1e-9

    @abstractmethod
    def _precisions(self) -> list[DType | None]:
        """For each column, the precision of its numbers, or None where it holds none."""

    @abstractmethod
    def values(self, rows: slice, columns: slice) -> Array:
        """Part of the variables, with NaN for a missing value."""

    @abstractmethod
    def _column_at(self, position: int) -> Array: ...

    def _choose(self, wanted: Sequence[str] | None) -> list[int]:
        positions = {name: position for position, name in enumerate(self._all)}
        if wanted is None:
            wanted = [name for name, kind in zip(self._all, self._kinds, strict=True) if kind]
            if not wanted:
                raise PrinaxError(f"The table has no numeric column, only {listing(self._all)}.")
            if self.labels:
                self.notices = (f"Not numeric, so not variables: {listing(self.labels)}.",)
        if absent := [name for name in wanted if name not in positions]:
            raise PrinaxError(f"The table has no column {listing(absent)}.")
        counts = Counter(self._all)
        if repeated := sorted({name for name in wanted if counts[name] > 1}):
            raise PrinaxError(f"Several columns are named {listing(repeated)}. Rename them.")
        if text := [name for name in wanted if self._kinds[positions[name]] is None]:
            raise PrinaxError(f"The column {listing(text)} must hold numbers, but does not.")
        return [positions[name] for name in wanted]

    def block(self, start: int, stop: int, needs: Needs) -> Block:
        values = self.values(slice(start, stop), slice(None))
        return Block(values, self.first_row + start, None, self.compiled)

    def _block_rows(self, needs: Needs, workers: int) -> int:
        # Slicing a frame costs microseconds a column.
        return max(super()._block_rows(needs, workers), min(4096, self.n_rows // (20 * workers)))

    def reduce_panels(
        self, fn: Callable[[Block, slice], T], merge: Callable[[T, T], T]
    ) -> T | None:
        if self.native or self.n_rows > min(self.width, 4096) or self._is_one_block(NO_NEEDS):
            return None

        def of_panel(span: Span) -> T:
            try:
                return fn(
                    Block(self.values(slice(None), slice(*span)), self.first_row), slice(*span)
                )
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

    def select(self, names: Sequence[str]) -> Source:
        selected = type(self)(self.frame, names)
        selected.notices = self.notices
        return selected

    def column(self, name: str) -> Array:
        if name not in self._all:
            raise PrinaxError(f"The table has no column {name!r}.")
        return self._column_at(self._all.index(name))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(name for name, kind in zip(self._all, self._kinds, strict=True) if not kind)

    def row_names(self) -> Array | None:
        for name in self.labels:
            column = self.column(name)
            # The first rows rule out most columns.
            if all(len(set(map(str, part))) == len(part) for part in (column[:1000], column)):
                return column
        return None

    def _possible_dates(self) -> Iterator[Array]:
        return (self.column(name) for name in self.labels)

    @property
    def newest_first(self) -> bool:
        for column in self._possible_dates():
            if len(column) > 1 and all(ISO_DATE.fullmatch(str(end)) for end in column[[0, -1]]):
                dates = column if column.dtype.kind == "M" else column.astype(str)
                return bool(dates[0] > dates[-1] and not (dates[:-1] < dates[1:]).any())
        return False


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
    def __init__(self, frame: Any, wanted: Sequence[str] | None = None) -> None:
        super().__init__(frame, wanted)
        self._variables = frame if self._whole else frame.iloc[:, self._positions]
        self._array: Array | None = None
        if self.n_rows * self.width <= ONE_BLOCK or self._is_one_array():
            self._array = self.values(slice(None), slice(None))
            self.compiled = self._array.size >= KERNEL_WORTHY and self._array.flags.c_contiguous
            self.read_cost, self.native = 0.0, True

    def _is_one_array(self) -> bool:
        head = self._variables.iloc[:2]
        array = head.to_numpy()
        return array.dtype == self.dtype and np.shares_memory(array, head.to_numpy())

    def _precisions(self) -> list[DType | None]:
        from pandas.api.types import infer_dtype

        def precision(position: int, dtype: Any) -> DType | None:
            if dtype.kind == "c":
                raise PrinaxError(f"The column {self._all[position]!r} is complex.")
            if (
                dtype.kind == "f"
                and np.dtype(getattr(dtype, "numpy_dtype", dtype.type)).itemsize < 8
            ):
                return FLOAT32
            if dtype.kind in "biuf":
                return FLOAT64
            numbers = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
            boxed = dtype.kind == "O" and infer_dtype(self.frame.iloc[:, position]) in numbers
            return FLOAT64 if boxed else None

        return [precision(*column) for column in enumerate(self.frame.dtypes.tolist())]

    def values(self, rows: slice, columns: slice) -> Array:
        if self._array is not None:
            return self._array[rows, columns]
        part = (
            self._variables
            if rows == columns == slice(None)
            else self._variables.iloc[rows, columns]
        )
        try:
            values: Array = part.to_numpy(self.dtype)
        except (TypeError, ValueError):  # pandas.NA
            values = part.astype("Float64").to_numpy(self.dtype, na_value=np.nan)
        return values

    def _column_at(self, position: int) -> Array:
        column = self.frame.iloc[:, position]
        if self._kinds[position] and column.hasnans:
            return np.asarray(column.to_numpy(FLOAT64, na_value=np.nan))
        return np.asarray(column)

    def _has_index(self) -> bool:
        return type(self.frame.index).__name__ != "RangeIndex"

    def row_names(self) -> Array | None:
        return np.asarray(self.frame.index) if self._has_index() else super().row_names()

    def _possible_dates(self) -> Iterator[Array]:
        yield np.asarray(self.frame.index)
        yield from super()._possible_dates()

    def locate(self, row: int) -> str:
        return f"row {row}" + (f" ({self.frame.index[row]})" if self._has_index() else "")

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        import pandas

        return pandas.DataFrame(values, self.frame.index[rows], list(names()), copy=False)

    def with_variables(self, table: Any) -> Any:
        frame = self.frame.copy()
        for position, (_, column) in zip(self._positions, table.items(), strict=True):
            if frame.iloc[:, position].hasnans:
                frame.isetitem(position, column.to_numpy())
        return frame


class PolarsSource(FrameSource):
    def _precisions(self) -> list[DType | None]:
        import polars

        def precision(dtype: Any) -> DType | None:
            if dtype.is_float():
                return FLOAT64 if dtype == polars.Float64 else FLOAT32
            return FLOAT64 if dtype.is_numeric() or dtype in (polars.Boolean, polars.Null) else None

        dtypes = list(map(type, self.frame.dtypes))  # Classes are far quicker to compare.
        known = {dtype: precision(dtype) for dtype in set(dtypes)}
        self._mixed = any(kind and dtype != polars.Float64 for dtype, kind in known.items())
        return [known[dtype] for dtype in dtypes]

    @cached_property
    def _variables(self) -> Any:
        return self.frame if self._whole else self.frame[:, self._positions]

    @cached_property
    def _series(self) -> Any:
        """Indexing the frame by column would list all of its names each time."""
        return self._variables.get_columns()

    def values(self, rows: slice, columns: slice) -> Array:
        import polars

        def floats(part: Any) -> Any:
            return part.cast(polars.Float64) if self._mixed and not self.narrow else part

        if columns != slice(None):
            return np.array(
                [floats(each).to_numpy()[rows] for each in self._series[columns]], self.dtype
            ).T
        values: Array = floats(self._variables[rows]).to_numpy()
        return values

    def _column_at(self, position: int) -> Array:
        return np.asarray(self.frame.to_series(position).to_numpy())

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        import polars

        return polars.from_numpy(values, list(names()), orient="row")

    def with_variables(self, table: Any) -> Any:
        import polars

        return self.frame.with_columns(polars.DataFrame(table).get_columns())


class ArrowSource(PolarsSource):
    """An Arrow table, which polars views without a copy."""

    def __init__(self, frame: Any, wanted: Sequence[str] | None = None) -> None:
        import polars

        if not isinstance(frame, polars.DataFrame):
            frame = polars.from_arrow(frame, rechunk=False)
        super().__init__(frame, wanted)

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        return super().like(values, names, rows).to_arrow()

    def with_variables(self, table: Any) -> Any:
        return super().with_variables(table).to_arrow()
