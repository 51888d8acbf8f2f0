"""Parquet and Arrow files, whose columns have types."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from prinax.errors import PrinaxError
from prinax.options import ReadOptions
from prinax.schema.roles import judged_rows, typed_roles
from prinax.schema.text import as_frame, parsed
from prinax.storage.files.limits import check_width
from prinax.storage.files.matrices import transpose_typed
from prinax.storage.files.part import Batch, Part, row_spans
from prinax.storage.files.text.decoding import File
from prinax.storage.files.text.layout import no_rows
from prinax.storage.frames import FrameSource, index_columns, polars_cells, polars_types


def open_columnar(form: str, file: File, options: ReadOptions, _: object) -> Part:
    stored = None
    if form == "Parquet":
        with suppress(pl.exceptions.PolarsError, KeyError, ValueError):
            stored = json.loads(pl.read_parquet_metadata(file.path)["pandas"])
    return Columnar(partial(_scan, form, file), file.place, form, options, stored).turned()


def _scan(form: str, file: File) -> pl.LazyFrame:
    scan = pl.scan_parquet if form == "Parquet" else pl.scan_ipc
    return scan(file.path, glob=False, hive_partitioning=False)


def typed_frame(source: FrameSource, options: ReadOptions) -> Part:
    order = [*source.index, *(j for j in range(len(source.titles)) if j not in source.index)]
    frame = as_frame({source.titles[j]: source.cells(j) for j in order})
    stored = {"index_columns": source.index_names}
    return Columnar(frame.lazy, "The table", "a data frame", options, stored).turned()


class Columnar(Part):
    takes = ("decimal",)

    def __init__(
        self,
        scan: Callable[[], pl.LazyFrame],
        place: str,
        form: str,
        options: ReadOptions,
        pandas: Any,
    ) -> None:
        """`pandas` is what that library stored about the table, if it wrote it."""
        self._scan, self.place, self.description = scan, place, form
        self.options, self.notices = options, []
        with self._reading():
            schema = scan().collect_schema()
            check_width(len(schema), self.place)
            self.n_rows = self.estimated_rows = scan().select(pl.len()).collect().item()
            if not self.n_rows:
                raise no_rows(self.place)
            names, self.types = schema.names(), schema.dtypes()
            self.set_names(names, len(schema))
            top = scan().head(judged_rows(len(names))).collect()
        head, index = (lambda j: polars_cells(top.to_series(j))), index_columns(pandas, names)
        types, missing = polars_types(self.types), options["missing_values"]
        self.kinds = typed_roles(names, types, head, lambda: top.row(0), index, missing)

    def turned(self) -> Part:
        return transpose_typed(self) if self.options["transpose"] else self

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = f"{self.description} file: {str(error).splitlines()[0]}"
            raise PrinaxError(f"{self.place} is a damaged {cause}") from None

    def _rows(self, positions: Sequence[int], start: int, stop: int) -> pl.DataFrame:
        with self._reading():
            return self._scan().slice(start, stop - start).select(pl.nth(positions)).collect()

    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        # For any slice polars maps its whole row group, which may hold a million rows. Taking a
        # few columns at a time bounds that, and longer slices make up for the extra calls.
        step = max(8, len(variables) // 8)
        for start, stop in row_spans(self.count(), (len(variables) + 4 * len(labels)) // 3):
            values = np.empty((stop - start, len(variables)), self.dtype(variables), order="F")
            for first in range(0, len(variables), step):
                columns = self._rows(variables[first : first + step], start, stop)
                for at, column in enumerate(columns, first):
                    values[:, at] = self._numbers(column, start)
            frame = self._rows(labels, start, stop) if labels else pl.DataFrame()
            frame.columns = [self.names[j] for j in labels]
            yield Batch(values, frame, stop / self.count())

    def _numbers(self, column: pl.Series, start: int) -> np.ndarray:
        if column.dtype.is_float():
            return column.to_numpy()
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            return column.cast(pl.Float64).to_numpy()
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            raise PrinaxError(f"{self.place}: {column.name!r} holds {column.dtype}, not numbers.")
        how = self.options["decimal"] or ".", self.options["missing_values"]
        return parsed(column.cast(pl.String), lambda row: self.locate(start + row), *how)

    def dtype(self, variables: Sequence[int]) -> np.dtype[Any]:
        single = all(self.types[j] == pl.Float32 for j in variables)
        return np.dtype(np.float32 if single else np.float64)

    def label_type(self, position: int) -> pl.DataType:
        return self.types[position]
