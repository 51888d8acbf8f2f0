"""One table from one file or many, streamed a chunk at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from prinax.core import MemorySource, Source
from prinax.core.arrays import FLOAT32, Array, precision_of
from prinax.core.source import Origin
from prinax.errors import PrinaxError, counted, option
from prinax.schema.cells import UNKNOWN_LIMIT
from prinax.schema.choice import Schema
from prinax.schema.codes import with_gaps
from prinax.schema.names import made_up, match, no_such_column
from prinax.schema.roles import Role
from prinax.storage.files.metadata import Metadata
from prinax.storage.files.part import Batch, Part, row_spans
from prinax.storage.screening import Real
from prinax.storage.stream import Chunk, Spooled, Stream, in_memory, whole


def positions(part: Part, names: Sequence[str]) -> list[int]:
    if list(names) == part.names[: len(names)]:
        return list(range(len(names)))
    found = match(names, part.names)
    if absent := [name for name in names if name not in found]:
        raise no_such_column(absent, part.names, part.place)
    return [found[name] for name in names]


class FileSource(Stream):
    """Files read as rows of numbers with labels, any number of times."""

    _sink: Callable[[pl.DataFrame], None] | None = None
    _result_width = 0

    def __init__(
        self,
        files: tuple[Part, ...],
        schema: Schema,
        gap_codes: tuple[float, ...] = (),
        metadata: Metadata | None = None,
        named: bool = False,
        real: Real = None,
        halves: Mapping[str, float] = {},
        empty: tuple[str, ...] = (),
    ) -> None:
        """`gap_codes` stand for a gap, such as -999, and `halves` for each column's <LOD.

        With `named`, made-up names count too. `empty` are the paths of parts without rows.
        """
        self.files, self.schema, self.gap_codes, self.metadata = files, schema, gap_codes, metadata
        self.real, self.halves, self.empty = real, halves, empty
        self.width, self.notices, self.named = len(schema.variables), schema.notices, named
        # Once a column is left out, even made-up names say which ones remain.
        named = named or files[0].named or list(schema.variables) != made_up(self.width)
        self.names = schema.variables if named else None
        counts = [file.n_rows for file in files if file.n_rows is not None]
        self.n_rows = sum(counts) if len(counts) == len(files) else None
        dtypes = {file.dtype(positions(file, schema.variables)) for file in files}
        self.dtype = precision_of(np.result_type(*dtypes))
        self.narrow = self.dtype is FLOAT32
        more, sheets = len(files) - 1, [metadata.sheet] if metadata else []
        others = f" and {counted(more, 'more file')}" * (more > 0)
        paths = tuple(part.path for part in (*files, *sheets) if part.path) + empty
        title = Path(files[0].path or files[0].place).name + f" and {more:,} more" * (more > 0)
        self.origin = Origin(title, f"{files[0].place}{others} ({files[0].description})", paths, 1)

    def but(self, **changes: Any) -> Self:
        """The same files, with some arguments of the constructor changed."""
        own = "files", "schema", "gap_codes", "metadata", "named", "real", "halves", "empty"
        return type(self)(**{name: getattr(self, name) for name in own} | changes)

    def __repr__(self) -> str:
        return f"<Table of {counted(self.width, 'variable')}: {self.origin.description}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "held"}

    @cached_property
    def held(self) -> MemorySource | None:
        """The rows, where they are in memory or mapped into it."""
        first, *others = self.files
        if others or self.gap_codes or self.halves:
            return None
        matrix = first.matrix(positions(first, self.schema.variables))
        return None if matrix is None else in_memory(matrix)

    # They are looked up late, so that columns that are about to be left out are never parsed.
    density = property(lambda self: self.held and self.held.density)
    read_cost = property(lambda self: self.held.read_cost if self.held else 1e-8)
    local = property(lambda self: self.held is not None)
    compiled = property(lambda self: bool(self.held and self.held.compiled))

    def chunks(self) -> Iterator[Chunk]:
        if self.held is not None:
            yield Chunk(self.held, 1.0)
            return
        for values, labels, done in self.batches(labels=self._sink is not None):
            if self._sink:
                self._sink(labels)
            # Where each row's result is wide, chunks are cut shorter to suit.
            if self._result_width <= self.width:
                yield Chunk(in_memory(values), done)
                continue
            for start, stop in row_spans(values.shape[0], self._result_width):
                yield Chunk(in_memory(values[start:stop]), done)

    def tapped(self, sink: Callable[[pl.DataFrame], None], width: int = 0) -> Self:
        tapped = self.but()
        tapped.held, tapped._sink, tapped._result_width = None, sink, width
        return tapped

    def batches(self, labels: bool = False) -> Iterator[Batch]:
        return self._read(self.schema.variables, self.schema.labels if labels else ())

    def _read(self, variables: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        joined = self.metadata.positions if self.metadata else {}
        own = [name for name in labels if name not in joined]
        found, types = [match(own, file.names) for file in self.files], {}
        for name in own:
            files = zip(self.files, found, strict=True)
            seen = {file.label_type(at[name]) for file, at in files if name in at}
            types[name] = seen.pop() if len(seen) == 1 else pl.String()
        sizes = [max(1, file.estimated_rows) for file in self.files]
        before, total = 0, sum(sizes)
        for file, at, size in zip(self.files, found, sizes, strict=True):
            for values, cells, done in file.read(positions(file, variables), list(at.values())):
                same = partial(pl.repeat, n=values.shape[0], eager=True)
                columns = {
                    x: cells[file.names[at[x]]] if x in at else same(file.keys.get(x)) for x in own
                }
                frame = pl.DataFrame({x: column.cast(types[x]) for x, column in columns.items()})
                if self.metadata and len(own) < len(labels):
                    frame = frame.hstack(self.metadata.lookup(frame[self.schema.row_label or ""]))
                values = self._with_gaps(values)
                if self.halves:
                    halves = [self.halves.get(name, 0) for name in variables]
                    values = np.where(values == UNKNOWN_LIMIT, halves, values)
                if variables is self.schema.variables:
                    values = values.astype(self.dtype, copy=False)
                yield Batch(values, frame, (before + done * size) / total)
            before += size

    def _with_gaps(self, values: Any) -> Any:
        if not self.gap_codes:
            return values
        values = values if isinstance(values, np.ndarray) else values.toarray()
        return with_gaps(values, self.gap_codes)

    def transposed(self) -> Source | None:
        return None if self.held is None else self.held.transposed()

    def for_many_passes(self) -> Source:
        return Spooled(self) if self.held is None else self

    @property
    def estimated_rows(self) -> int:
        return self.n_rows or sum(file.n_rows or file.estimated_rows for file in self.files)

    def locate(self, row: int) -> str:
        for file in self.files[:-1]:
            if row < file.count():
                return file.locate(row)
            row -= file.count()
        return self.files[-1].locate(row)

    def column_name(self, column: int) -> str:
        return repr(self.schema.variables[column])

    def select(self, names: Sequence[str]) -> Self:
        variables = self.schema.spelled(names)
        if self.metadata and (joined := set(variables) & set(self.metadata.positions)):
            raise PrinaxError(f"{min(joined)!r} is from {option('metadata')}, so not a variable.")
        return self.but(schema=self.schema._replace(variables=variables))

    def label_column(self, name: str) -> pl.Series:
        """One of the files' own columns, as it is written."""
        return pl.concat([batch.labels[name] for batch in self._read((), [name])])

    def column(self, name: str) -> Array:
        schema, (name,) = self.schema, self.schema.spelled([name])
        if name not in schema.roles and self.metadata and schema.row_label:
            return self.metadata.column(name, self.label_column(schema.row_label))
        numeric = schema.roles[name] is Role.NUMBER and name not in schema.labels
        if numeric or name in schema.variables:
            blocks = (batch.values for batch in self._read([name], ()))
            return np.concat([whole(in_memory(x)).dense().values[:, 0] for x in blocks])
        return self.label_column(name).to_numpy()

    def labels_at(self, places: Array | slice) -> dict[str, Array]:
        # A whole column of text could outweigh everything else, so the files are streamed.
        frames, start = [], 0
        stop = places.stop if isinstance(places, slice) else places[-1] + 1
        for _, labels, _ in self._read((), self.schema.labels) if self.schema.labels else ():
            if isinstance(places, slice):
                frames.append(labels)
            else:
                first, last = np.searchsorted(places, [start, start + len(labels)])
                frames.append(labels[places[first:last] - start])
            if (start := start + len(labels)) >= (stop or np.inf):
                break
        rows = places if isinstance(places, slice) else slice(None)
        return {c.name: c.to_numpy() for c in pl.concat(frames)[rows]} if frames else {}

    def _dates(self, name: str) -> list[pl.Series]:
        columns = [file.label_column(name) for file in self.by_file()]
        alike = len({column.dtype for column in columns}) == 1
        return columns if alike else [column.cast(pl.String) for column in columns]

    def by_file(self) -> list[Self]:
        """A table for each file. They pickle, so that other processes can read them."""
        return [self.but(files=(file,)) for file in self.files]
