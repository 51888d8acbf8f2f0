"""Parquet and Arrow files, whose columns have types."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from prinax.errors import PrinaxError
from prinax.options import ReadOptions, Wanted
from prinax.schema.roles import judged_rows, typed_roles
from prinax.schema.text import as_frame, parsed
from prinax.storage.containers.vectors import with_vectors
from prinax.storage.files.limits import MAX_LINE_BYTES, check_width
from prinax.storage.files.part import Batch, Part, read_ahead, row_spans
from prinax.storage.files.text.decoding import File
from prinax.storage.files.text.layout import no_rows
from prinax.storage.files.turning import turned
from prinax.storage.frames import FrameSource
from prinax.storage.frames.of_polars import index_columns, polars_cells, polars_types

LOOK_AHEAD = 2**21  # rows of one column
_STREAMS = WeakKeyDictionary[File, pl.DataFrame]()


def open_columnar(form: str, file: File, options: ReadOptions, wanted: Wanted) -> Part:
    part = Columnar(partial(_scan, form, file), file.place, form, options, _stored(form, file))
    return (
        turned(part, options, wanted)
        if options["transpose"]
        else with_vectors(part, options, wanted)
    )


def _stored(form: str, file: File) -> Any:
    """What pandas noted about the table, if it wrote it."""
    with suppress(pl.exceptions.PolarsError, KeyError, ValueError):
        if form == "Parquet":
            return json.loads(pl.read_parquet_metadata(file.path)["pandas"])
        # polars has no call for it, but it stands as JSON in the first message, the schema.
        with file.open() as (content, _):
            content.seek(12 if form == "Arrow" else 4)
            schema = content.read(min(int.from_bytes(content.read(4), "little"), MAX_LINE_BYTES))
        text = schema[schema.index(b'{"index_columns"') :].decode("latin-1")
        return json.JSONDecoder().raw_decode(text)[0]
    return None


def _scan(form: str, file: File) -> pl.LazyFrame:
    if form == "Arrow stream":
        return _whole_stream(file).lazy()
    scan = pl.scan_parquet if form == "Parquet" else pl.scan_ipc
    return scan(file.path, glob=False, hive_partitioning=False)


def _whole_stream(file: File) -> pl.DataFrame:
    """A stream has no index of its parts, so it is read once and kept."""
    if file not in _STREAMS:
        _STREAMS[file] = pl.read_ipc_stream(file.path.read_bytes())
    return _STREAMS[file]


def typed_frame(source: FrameSource, options: ReadOptions, wanted: Wanted) -> Part:
    order = [*source.index, *(j for j in range(len(source.titles)) if j not in source.index)]
    frame = as_frame({source.titles[j]: source.cells(j) for j in order})
    stored = {"index_columns": source.index_names}
    return turned(
        Columnar(frame.lazy, "The table", "a data frame", options, stored), options, wanted
    )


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
            for name, dtype in schema.items():
                if isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > 38:
                    raise PrinaxError(
                        f"{place}: the column {name!r} is of the {form} type decimal256, which "
                        "prinax does not read. Save it as float64."
                    )
            self.n_rows = self.estimated_rows = scan().select(pl.len()).collect().item()
            if not self.n_rows:
                raise no_rows(self.place)
            names, self.types = schema.names(), schema.dtypes()
            self.set_names(names, len(schema))
            top = scan().head(judged_rows(len(names))).collect()
        head, index = (lambda j: polars_cells(top.to_series(j))), index_columns(pandas, names)
        types, missing = polars_types(self.types), options["missing_values"]
        self.kinds = typed_roles(names, types, head, lambda: top.row(0), index, missing)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = f"{self.description} file: {str(error).splitlines()[0]}"
            raise PrinaxError(f"{self.place} is a damaged {cause}") from None

    def rows(self, positions: Sequence[int], start: int, stop: int) -> pl.DataFrame:
        with self._reading():
            return self._scan().slice(start, stop - start).select(pl.nth(positions)).collect()

    def pieces(self, positions: Sequence[int], length: int) -> Iterator[pl.DataFrame]:
        """For columns too large to be decoded again for each slice."""
        with self._reading():
            yield from self._scan().select(pl.nth(positions)).collect_batches(chunk_size=length)

    def _spans(self, position: int, most: int) -> Iterator[tuple[int, int, bool]]:
        """Runs of about `most` rows, and whether each is whole row groups, so decoded only once."""
        start, ends = 0, np.zeros(1, int)
        while start < self.count():
            if ends[-1] < min(start + most, self.count()):
                # polars does not tell a file's row groups, but gives a column a chunk for each.
                groups = (
                    self.rows([position], start, start + LOOK_AHEAD).to_series().chunk_lengths()
                )
                ends = np.cumsum([start, *groups])
            near = ends[(ends > start) & (ends <= start + 1.5 * most)]
            stop = int(near[-1]) if len(near) else start + most
            yield start, stop, start in ends and len(near) > 0
            start = stop

    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        return read_ahead(self._batches(variables, labels))

    def _batches(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        _, most = next(row_spans(self.count(), (len(variables) + 4 * len(labels)) // 3))
        for start, stop, whole in self._spans([*variables, *labels, 0][0], most):
            # For any slice polars maps its whole row group, which may hold a million rows. Taking a
            # few columns at a time bounds that.
            step = max(8, len(variables) // (1 if whole else 8))
            values = np.empty((stop - start, len(variables)), self.dtype(variables), order="F")
            for first in range(0, len(variables), step):
                columns = self.rows(variables[first : first + step], start, stop)
                for at, column in enumerate(columns, first):
                    values[:, at] = self.numbers(column, start)
            frame = self.rows(labels, start, stop) if labels else pl.DataFrame()
            frame.columns = [self.names[j] for j in labels]
            yield Batch(values, frame, stop / self.count())

    def numbers(self, column: pl.Series, start: int) -> np.ndarray:
        if column.dtype.is_float():
            return column.to_numpy()
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            return column.cast(pl.Float64).to_numpy()
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            raise PrinaxError(f"{self.place}: {column.name!r} holds {column.dtype}, not numbers.")
        return parsed(column.cast(pl.String), lambda row: self.locate(start + row), self.options)

    def dtype(self, variables: Sequence[int]) -> np.dtype[Any]:
        single = all(self.types[j] == pl.Float32 for j in variables)
        return np.dtype(np.float32 if single else np.float64)

    def label_type(self, position: int) -> pl.DataType:
        return self.types[position]
