"""pandas frames."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from prinax.core import FLOAT64, Array, Rows, memory
from prinax.storage.frames.source import FrameSource


class PandasSource(FrameSource):
    def _inspect(self) -> None:
        frame, index = self.frame, self.frame.index
        self.titles = list(map(str, frame.columns.tolist()))  # An index is slow to iterate over.
        dtypes, self._width = frame.dtypes.tolist(), len(self.titles)
        self._dtypes = dtypes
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
        if positions and (self.n_rows * self.width <= memory.ONE_BLOCK or self._is_one_array()):
            self._array = self._values(slice(None), slice(None))
            large = self._array.size >= memory.KERNEL_WORTHY
            self.compiled = large and self._array.flags.c_contiguous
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

    def _values(self, rows: slice, columns: slice) -> Array:
        if self._array is not None:
            return self._array[rows, columns]
        whole = rows == columns == slice(None)
        part = self._variables if whole else self._variables.iloc[rows, columns]
        try:
            values: Array = part.to_numpy(self.dtype)
        except (TypeError, ValueError):  # pandas.NA
            values = part.astype("Float64").to_numpy(self.dtype, na_value=np.nan)
        return values

    @cached_property
    def _small(self) -> Array | None:
        """A small frame of plain numbers, which converts sooner than it gives up one column."""
        if self.n_rows * self._width > memory.ONE_BLOCK // 10:
            return None
        plain = all(
            isinstance(x, np.dtype) and x.kind in "fiu" for x in self._dtypes[: self._width]
        )
        return self.frame.to_numpy(FLOAT64) if plain else None

    def cells(self, position: int, count: int | None = None) -> Array:
        if count and position < self._width and self._small is not None:
            return self._small[:count, position]
        column = self._series(position).array[:count]
        if self.types[position] in "fdib" and column.isna().any():
            return np.asarray(column.to_numpy(FLOAT64, na_value=np.nan))
        return np.asarray(column)

    def first_cells(self) -> Sequence[object]:
        row = self.frame.iloc[0] if self._small is None else self._small[0]
        return [*row.tolist(), *self.index]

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
