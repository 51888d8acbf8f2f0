"""A column of vectors in a frame, a Parquet file or an Arrow file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from prinax.core import FLOAT32, FLOAT64, Array, DType, Rows, Source
from prinax.errors import Message, PrinaxError
from prinax.options import ReadOptions, Wanted
from prinax.schema.names import is_absent
from prinax.schema.roles import Role
from prinax.schema.text import as_series
from prinax.schema.vectors import JUDGED, chosen_vectors, entries, in_words, vector_length
from prinax.storage.containers.container import Container, RowLabel, as_table
from prinax.storage.files.limits import check_width
from prinax.storage.files.part import CHUNK_BYTES, Batch, Part
from prinax.storage.frames import FrameSource

Locate = Callable[[int], str]


def _stacked(cells: Any, name: str, length: int, dtype: DType, locate: Locate) -> Array:
    """A polars column, or an array of objects, as a matrix. A missing vector is a row of gaps."""
    if isinstance(cells, pl.Series):
        if isinstance(cells.dtype, pl.Array) or (cells.list.len() == length).all():
            inner = pl.Float32 if dtype == FLOAT32 else pl.Float64
            matrix: Array = cells.cast(pl.Array(inner, length)).to_numpy()
            return matrix
        cells = cells.to_numpy()
    matrix = np.empty((len(cells), length), dtype)
    for row, cell in enumerate(cells):
        is_vector = isinstance(cell, list | tuple | np.ndarray)
        try:
            if (len(cell) != length) if is_vector else not is_absent(cell):
                raise ValueError
            matrix[row] = cell if is_vector else np.nan
        except (TypeError, ValueError):
            has = f"{len(cell):,} entries" if is_vector else f"a {type(cell).__name__}"
            must = f"each cell must be a vector of {length:,} numbers"
            raise PrinaxError(f"{locate(row)} has {has} in {name!r}, where {must}.") from None
    return matrix


def _precision(cells: Any) -> DType:
    if isinstance(cells, pl.Series):
        inner: Any = cells.dtype
        return FLOAT32 if inner.inner.is_float() and inner.inner != pl.Float64 else FLOAT64
    kinds = {np.asarray(cell).dtype for cell in cells[:JUDGED] if np.ndim(cell)}
    return FLOAT32 if all(kind in ("f2", "f4") for kind in kinds) else FLOAT64


def _label_role(role: Role) -> Role:
    return role if role in (Role.DATE, Role.INDEX, Role.IDENTIFIER) else Role.LABEL


def open_vectors(
    frame: FrameSource, lengths: Mapping[str, int], options: ReadOptions, wanted: Wanted
) -> Source:
    values: Any = _SideBySide(frame, lengths)
    if len(lengths) == 1 and getattr(values.columns[0], "n_chunks", int)() == 1:
        (column,) = values.columns
        if column.dtype.inner in (pl.Float32, pl.Float64) and not column.has_nulls():
            values = values[:]  # a view
    labels = {
        name: RowLabel(partial(_label, frame, name), _label_role(role))
        for name, role in frame.schema.roles.items()
        if name not in lengths
    }
    header = [entry for column in lengths.items() for entry in entries(*column)]
    part = _Embedded(values, header, labels, "The table", "a column of vectors")
    part.frame = frame
    if labels.keys() - frame.index_names and wanted is None and not options["columns"]:
        part.notices.append(Message(in_words(lengths, part.place)))
    return as_table(part, options, wanted)


def _label(frame: FrameSource, name: str) -> pl.Series:
    position = frame.titles.index(name)
    if isinstance(frame.frame, pl.DataFrame):
        return frame.frame.to_series(position)
    return as_series(name, frame.cells(position))


class _Embedded(Container):
    frame: FrameSource

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        return self.frame.like(values, names, rows)

    def row_index(self) -> Any:
        return self.frame.row_index()

    def locate(self, row: int) -> str:
        return self.frame.locate(row)


class _SideBySide:
    """A frame's columns of vectors, as `SlicedSource` takes them."""

    compression = None

    def __init__(self, source: FrameSource, lengths: Mapping[str, int]) -> None:
        own = source.frame.to_series if isinstance(source.frame, pl.DataFrame) else source.cells
        self.columns = [own(source.titles.index(name)) for name in lengths]
        self._lengths, self._locate = lengths, source.locate
        self.shape = source.n_rows, sum(lengths.values())
        self.dtype = np.result_type(*map(_precision, self.columns))

    def __getitem__(self, rows: slice) -> Array:
        def locate(row: int) -> str:
            return f"The table's {self._locate((rows.start or 0) + row)}"

        parts = [
            _stacked(column[rows], name, length, self.dtype, locate)
            for column, (name, length) in zip(self.columns, self._lengths.items(), strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.hstack(parts)


def with_vectors(part: Any, options: ReadOptions, wanted: Wanted) -> Part:
    """A `Columnar` file, with its chosen columns of vectors spread out."""
    nested = [j for j, kind in enumerate(part.types) if isinstance(kind, pl.List | pl.Array)]
    top = part.rows(nested, 0, JUDGED) if nested else ()
    found = {
        part.names[j]: x for j, x in zip(nested, top, strict=True) if vector_length(x.to_numpy())
    }
    if not (chosen := chosen_vectors(list(found), part.names, options, wanted, part.place)):
        return part  # type: ignore[no-any-return]
    spread = SpreadOut(part, {name: found[name] for name in chosen})
    if len(part.names) > len(chosen) and wanted is None and not options["columns"]:
        spread.notices.append(Message(in_words(spread.lengths, part.place)))
    return spread


class SpreadOut(Part):
    """The entries of the vectors come first, and then the file's other columns."""

    guessed = False

    def __init__(self, stored: Any, tops: Mapping[str, pl.Series]) -> None:
        self._stored, self.named, self.notices = stored, True, list(stored.notices)
        self.place, self.description, self.takes = stored.place, stored.description, stored.takes
        self.n_rows = self.estimated_rows = stored.n_rows
        self.lengths = {name: vector_length(top.to_numpy()) for name, top in tops.items()}
        self._dtype = np.result_type(*map(_precision, tops.values()))
        self._others = [j for j, name in enumerate(stored.names) if name not in tops]
        self._width = sum(self.lengths.values())
        check_width(self._width, self.place)
        self.names = [entry for column in self.lengths.items() for entry in entries(*column)]
        self.names += [stored.names[j] for j in self._others]
        self.kinds = [Role.NUMBER] * self._width
        self.kinds += [_label_role(stored.kinds[j]) for j in self._others]

    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        stored, width, start = self._stored, self._width, 0
        positions = [stored.names.index(name) for name in self.lengths]
        if min((*variables, *labels), default=width) >= width:
            positions = []
        plain = sorted({j for j in (*variables, *labels) if j >= width})
        positions += [self._others[j - width] for j in plain]
        step = max(1, CHUNK_BYTES // (8 * width))
        for frame in stored.pieces(positions or [0], step):
            first, start = start, start + len(frame)
            own = dict(zip(plain, frame.get_columns()[frame.width - len(plain) :], strict=False))
            matrix = np.empty((len(frame), 0), self._dtype)
            if len(positions) > len(plain):
                locate = partial(lambda first, row: self.locate(first + row), first)
                vectors = zip(frame, self.lengths.items(), strict=False)
                matrix = np.hstack(
                    [_stacked(x, *about, self._dtype, locate) for x, about in vectors]
                )
            values = matrix
            if list(variables) != list(range(matrix.shape[1])):
                columns = [
                    matrix[:, j] if j < width else stored.numbers(own[j], first) for j in variables
                ]
                values = np.array(columns).reshape(len(columns), len(frame)).T
            cells = {self.names[j]: matrix[:, j] if j < width else own[j] for j in labels}
            yield Batch(values, pl.DataFrame(cells), start / self.count())

    def dtype(self, variables: Sequence[int]) -> DType:
        return self._dtype if max(variables, default=0) < self._width else FLOAT64

    def label_type(self, position: int) -> pl.DataType:
        if position < self._width:
            return pl.Float64()
        return self._stored.label_type(self._others[position - self._width])  # type: ignore[no-any-return]
