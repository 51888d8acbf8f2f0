"""polars frames and Arrow tables."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from prinax.core import Array, Rows
from prinax.schema.names import distinct
from prinax.storage.frames.source import PLACE, FrameSource


def polars_types(dtypes: Sequence[Any]) -> list[str]:
    return list(map(_kind, map(type, dtypes)))  # Classes are far quicker to compare.


@cache
def _kind(dtype: Any) -> str:
    import polars as pl

    if dtype.is_numeric() or dtype == pl.Null:
        single = dtype.is_float() and dtype != pl.Float64
        return "i" if dtype.is_integer() else "f" if single else "d"
    return "M" if dtype.is_temporal() else {pl.Boolean: "b", pl.String: "U"}.get(dtype, "O")


def polars_cells(column: Any) -> Array:
    name = type(column.dtype).__name__
    numeric = name == "Decimal" or (name in ("Null", "Boolean") and column.has_nulls())
    return np.asarray((column.cast(float) if numeric else column).to_numpy())


def index_columns(metadata: Any, names: Sequence[str]) -> list[int]:
    """The places of the columns that pandas stored its index in."""
    stored = (metadata or {}).get("index_columns", ())
    return [names.index(name) for name in stored if name in names]


class PolarsSource(FrameSource):
    """A polars frame, or an Arrow table, which polars views without a copy."""

    def _inspect(self) -> None:
        import polars as pl

        self._arrow = None if isinstance(self.frame, pl.DataFrame) else self.frame
        if self._arrow is not None:
            self.frame = pl.from_arrow(self._viewable(self._arrow), rechunk=False)
            self.index = index_columns(self._arrow.schema.pandas_metadata, self.frame.columns)
        self._dtypes = self.frame.dtypes
        self.titles, self.types = self.frame.columns, polars_types(self._dtypes)

    def _viewable(self, table: Any) -> Any:
        """polars takes neither repeated names nor decimals of 256 bits."""
        if len(set(table.column_names)) < table.num_columns:
            names, notices = distinct(table.column_names, PLACE)
            table, self.notices = table.rename_columns(names), tuple(notices)
        for j, field in enumerate(table.schema):
            if str(field.type).startswith("decimal256"):
                table = table.set_column(j, field.name, table.column(j).cast("float64"))
        return table

    def _numbers(self, positions: list[int]) -> None:
        import polars as pl

        some = positions if "U" in self.types else ()
        texts = {j: self.parsed(j) for j in some if self.types[j] == "U"}
        frame = self._with_columns(texts) if texts else self.frame
        self._variables = frame if positions == list(range(frame.width)) else frame[:, positions]
        # Casting is slow for each column, and `to_numpy` widens these types by itself.
        plain = {pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt8, pl.UInt16}
        types = self._dtypes if self._variables is frame else [self._dtypes[j] for j in positions]
        self._odd = not (self.narrow or set(map(type, types)) <= plain)
        self._panels: dict[tuple[int, int], Any] = {}

    def _values(self, rows: slice, columns: slice) -> Array:
        part = self._variables if columns == slice(None) else self._panel(columns)
        part = part if rows.indices(self.n_rows) == (0, self.n_rows, 1) else part[rows]
        return np.asarray((part.cast(float) if self._odd else part).to_numpy(), self.dtype)

    def _panel(self, columns: slice) -> Any:
        """Some of the variables. Names pick them twice as fast as places do."""
        if (key := (columns.start, columns.stop)) not in self._panels:
            self._panels[key] = self._variables[list((self._wanted or ())[columns])]
        return self._panels[key]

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
