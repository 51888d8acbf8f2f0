"""What the containers share. In memory or in a file, each is a `Part` of a table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from operator import iand
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from prinax.core import Array, Block, DType, Rows, Source
from prinax.core.arrays import precision_of
from prinax.core.memory import check_table
from prinax.errors import PrinaxError, option
from prinax.options import ReadOptions, Wanted
from prinax.schema.grid import Grid
from prinax.schema.names import made_up
from prinax.schema.roles import Role
from prinax.storage import made_by
from prinax.storage.files.joining import one_table
from prinax.storage.files.part import Batch, Part, row_spans
from prinax.storage.files.source import FileSource, positions
from prinax.storage.files.text.layout import no_rows
from prinax.storage.sliced import SlicedSource
from prinax.storage.stream import Stream, whole

_is_lazy, _is_sparse = made_by("dask"), made_by("scipy", having="tocsr")


class RowLabel(NamedTuple):
    read: Callable[[], pl.Series]
    role: Role = Role.LABEL


class Container(Part):
    """`values` is an array, a sparse matrix, a Dask array, or what `SlicedSource` takes.

    Its columns come first, and then the labels.
    """

    guessed = False
    masks = False  # whether a column without any value is left out unasked
    layer = ""
    grid: Grid = ()
    in_file = False  # People count the rows of a file from 1.
    reopen: Callable[[], "Container"]  # for a worker, which cannot be sent an open file

    def __init__(
        self,
        values: Any,
        header: Sequence[str] | None,
        labels: Mapping[str, RowLabel],
        place: str,
        description: str,
    ) -> None:
        check_table(values.shape, values.dtype.kind)
        if values.dtype.kind not in "biuf":
            raise PrinaxError(f"{place} must hold numbers, but its dtype is {values.dtype}.")
        if values.shape[0] == 0:
            raise no_rows(place)
        self.values, self.place, self.description, self.notices = values, place, description, []
        self.n_rows, self.width = map(int, values.shape)
        self.estimated_rows, self.table = self.n_rows, ContainerSource
        self.named, self.names = header is not None, list(header or made_up(self.width))
        if len(taken := set(self.names)) < self.width:
            self.set_names(header, self.width)
        self.names += [name + " (label)" * (name in taken) for name in labels]
        self.kinds = [Role.NUMBER] * self.width + [label.role for label in labels.values()]
        self._labels = [cache(label.read) for label in labels.values()]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.reopen, (), {"names": self.names, "path": self.path}

    def streamed(self) -> Stream:
        return SlicedSource(self.values, self.place)

    def numbers(self) -> Source:
        """All of `values`, in the form that is quickest to pass over."""
        if isinstance(self.values, np.ndarray) or _is_sparse(self.values):
            from prinax.storage.containers.picked import WholeArray, WholeSparse

            return (WholeSparse if _is_sparse(self.values) else WholeArray)(self.values)
        return self.lazy(self.values) if _is_lazy(self.values) else self.streamed()

    def lazy(self, values: Any) -> Source:
        from prinax.storage.dask.arrays import DaskArraySource

        return DaskArraySource(values)

    def picked(self, source: Source, columns: Sequence[int]) -> Source:
        if len(columns) == self.width and list(columns) == list(range(self.width)):
            return source
        return source.only(np.array(columns)) or self.lazy(self.values[:, list(columns)])

    def in_layer(self, layer: str) -> Self:
        """The same with the layer that a model was fitted on, unless the user chose another."""
        return self

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        return values

    def on_grid(self, result: Any, grid: Grid) -> Any:
        return result

    def row_index(self) -> Any:
        return None

    def label(self, position: int) -> pl.Series:
        return self._labels[position - self.width]().alias(self.names[position])

    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        own, start, total = [j for j in variables if j < self.width], 0, self.count()
        others = {j: self._as_numbers(j) for j in variables if j >= self.width}
        cells = {j: self.label(j) if j >= self.width else self._column(j) for j in labels}
        for values in self._slices(own):
            rows = slice(start, start := start + values.shape[0])
            if others:
                values = values if isinstance(values, np.ndarray) else values.toarray()
                values = np.column_stack([values, *(other[rows] for other in others.values())])
                places = {j: at for at, j in enumerate([*own, *others])}
                values = values[:, [places[j] for j in variables]]
            yield Batch(values, pl.DataFrame([x[rows] for x in cells.values()]), start / total)

    def _slices(self, columns: Sequence[int]) -> Iterator[Rows]:
        if not columns:
            return (np.empty((stop - start, 0)) for start, stop in row_spans(self.count(), 1))
        source: Any = self.picked(self.streamed(), columns)
        return (whole(rows).values for rows, _ in source.chunks())

    def _column(self, position: int) -> pl.Series:
        parts = (x if isinstance(x, np.ndarray) else x.toarray() for x in self._slices([position]))
        return pl.Series(self.names[position], np.concat(list(parts))[:, 0], pl.Float64)

    def _as_numbers(self, position: int) -> Array:
        try:
            return self.label(position).cast(pl.Float64).to_numpy()
        except pl.exceptions.PolarsError:
            name = self.names[position]
            raise PrinaxError(f"{self.place}: {name!r} holds labels, not numbers.") from None

    def dtype(self, variables: Sequence[int]) -> DType:
        own = max(variables, default=0) < self.width
        return precision_of(self.values.dtype if own else np.dtype(float))

    def label_type(self, position: int) -> pl.DataType:
        return self.label(position).dtype if position >= self.width else pl.Float64()

    def locate(self, row: int) -> str:
        named = self.kinds[-1] is not Role.NUMBER and self.kinds[self.width] is not Role.LABEL
        name = f" ({str(self.label(self.width)[row])!r})" if named else ""
        return f"{self.place}, row {row + 1}{name}" if self.in_file else f"row {row}{name}"


class ContainerSource(FileSource):
    """Where it can, it hands its passes to the container's own matrix."""

    @property
    def first(self) -> Container:
        assert isinstance(self.files[0], Container)
        return self.files[0]

    @cached_property
    def _numbers(self) -> Source | None:
        first, columns = self.first, positions(self.first, self.schema.variables)
        if len(self.files) > 1 or self.gap_codes or max(columns) >= first.width:
            return None
        numbers = first.picked(first.numbers(), columns)
        numbers.names, names = self.names, self.schema.variables
        inner = getattr(numbers, "inner", None)  # A wrapper leaves its messages to what it wraps.
        vars(numbers).update(locate=first.locate, column_name=lambda at: repr(names[at]))
        if inner:
            vars(inner).update(locate=first.locate, column_name=lambda at: repr(first.names[at]))
            vars(numbers)["traced"] = columns.__getitem__
        return numbers

    def direct(self) -> Source:
        return self if self._sink or self._numbers is None else self._numbers

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_numbers"}

    remote = property(lambda self: bool(self._numbers and self._numbers.remote))
    layer = property(lambda self: self.first.layer)
    grid = property(lambda self: self.first.grid)

    def in_layer(self, layer: str) -> Source:
        files = (x.in_layer(layer) if isinstance(x, Container) else x for x in self.files)
        return self if layer == self.layer else self.but(files=tuple(files))

    def masked(self) -> tuple[int, ...]:
        if not self.first.masks:
            return ()

        def empty(block: Block) -> Array:
            return np.asarray(np.isnan(np.fmax.reduce(block.values, axis=0)))

        # Only a field that begins with a gap needs a pass to tell.
        top = self._with_gaps(np.asarray(self.first.values[:1]))
        if top.dtype.kind != "f" or not np.isnan(top).any():
            return ()
        if (masked := self.direct().reduce(empty, iand)).all():
            raise PrinaxError(f"{self.first.place} has no value in any cell.")
        return tuple(np.flatnonzero(masked).tolist())

    def like(self, values: Rows, names: Callable[[], Sequence[str]], rows: slice) -> Any:
        return self.first.like(values, names, rows)

    def on_grid(self, result: Any, grid: Grid) -> Any:
        return self.first.on_grid(result, grid)

    def row_index(self) -> Any:
        return self.first.row_index()


def as_table(container: Container, options: ReadOptions, wanted: Wanted) -> FileSource:
    """A container in memory, with the options that its file would take."""
    from prinax.storage.files.opening import finished

    refuse_transposing(container, options)
    table = finished(one_table([lambda _: container], options, wanted), options)
    table.origin = table.origin._replace(title="a table", first_row=0)
    return table


def refuse_transposing(container: Part, options: ReadOptions) -> None:
    if options["transpose"]:
        what = f"{container.description}, which says itself what its rows are"
        raise PrinaxError(f"{option('transpose')} does not apply to {what}.")
