"""Parquet and Arrow files, whose columns have types."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from prinax.errors import PrinaxError
from prinax.schema.cells import end_to_end, not_a_number, to_numbers
from prinax.schema.roles import Role, column_kinds
from prinax.storage.files.options import ReadOptions, check_width
from prinax.storage.files.part import Batch, Part, row_spans
from prinax.storage.files.text.decoding import File
from prinax.storage.files.text.layout import no_rows


class Columnar(Part):
    takes = ("decimal",)

    def __init__(self, file: File, description: str, options: ReadOptions) -> None:
        self.file, self.place, self.description = file, file.place, description
        self.options, self.notices = options, []
        with self._reading():
            schema = self._scan().collect_schema()
            check_width(len(schema), self.place)
            self.n_rows = self.estimated_rows = self._scan().select(pl.len()).collect().item()
            if not self.n_rows:
                raise no_rows(self.place)
            self.stored, self.types = schema.names(), schema.dtypes()
            self.set_names(self.stored, len(schema))
            self.kinds = self._kinds()

    def _scan(self) -> pl.LazyFrame:
        if self.description == "Parquet":
            return pl.scan_parquet(self.file.path, glob=False, hive_partitioning=False)
        return pl.scan_ipc(self.file.path, glob=False, hive_partitioning=False)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).splitlines()[0]
            raise PrinaxError(
                f"{self.place} is a damaged {self.description} file: {cause}"
            ) from None

    def _rows(self, positions: Sequence[int], start: int, stop: int) -> pl.DataFrame:
        with self._reading():
            return self._scan().slice(start, stop - start).select(pl.nth(positions)).collect()

    def _kinds(self) -> list[Role]:
        kinds = [
            Role.NUMBER if dtype.is_numeric() or dtype == pl.Null
            else Role.DATE if dtype.is_temporal() else Role.TEXT
            for dtype in self.types
        ]  # fmt: skip
        # The same rules as for text find the identifiers, and numbers that were stored as text.
        judged = [
            j for j, dtype in enumerate(self.types) if dtype.is_numeric() or dtype == pl.String
        ]
        if not judged:
            return kinds
        top = self._rows(judged, 0, max(20, min(1000, 50_000 // len(judged))))
        cells = end_to_end(top.cast(pl.String))
        header = [self.stored[j] for j in judged]
        found = column_kinds(cells, header, top.width, self.options.missing_values)
        for j, column, kind in zip(judged, top, found, strict=True):
            codes = column.dtype == pl.String and not column.str.contains(r"\d\.\d").any()
            kinds[j] = Role.TEXT if kind is Role.NUMBER and codes else kind
        return kinds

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
            raise PrinaxError(
                f"{self.place}: column {column.name!r} holds {column.dtype}, not numbers."
            )
        text, decimal = column.cast(pl.String), self.options.decimal or "."
        values, unread = to_numbers(text, decimal, self.options.missing_values)
        if unread.any():
            row = int(unread.argmax())
            raise not_a_number(self.locate(start + row), column.name, text[row], decimal)
        return values

    def dtype(self, variables: Sequence[int]) -> np.dtype[Any]:
        single = all(self.types[j] == pl.Float32 for j in variables)
        return np.dtype(np.float32 if single else np.float64)

    def label_type(self, position: int) -> pl.DataType:
        return self.types[position]
