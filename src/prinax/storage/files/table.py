"""One table, from one file or many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from prinax.errors import PrinaxError
from prinax.schema.dates import runs_backwards
from prinax.schema.names import match, no_such_column
from prinax.schema.roles import Role
from prinax.storage.files.metadata import Metadata
from prinax.storage.files.part import Batch, Part


def positions(part: Part, names: Sequence[str]) -> list[int]:
    found = match(names, part.names)
    if absent := [name for name in names if name not in found]:
        raise no_such_column(absent, part.names, part.place)
    return [found[name] for name in names]


@dataclass(frozen=True, eq=False, repr=False)
class FileTable:
    """Files read as rows of numbers with labels. It can be streamed any number of times."""

    files: tuple[Part, ...]
    variables: tuple[str, ...]
    own_labels: tuple[str, ...]
    row_label: str | None
    notices: tuple[str, ...]
    metadata: Metadata | None = None
    gap_codes: tuple[float, ...] = ()  # numbers that stand for a gap, such as -999

    def __repr__(self) -> str:
        return f"<FileTable of {len(self.variables):,} variables: {self.description}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return (*self.own_labels, *(self.metadata.positions if self.metadata else ()))

    @property
    def named(self) -> bool:
        return self.files[0].named

    @property
    def description(self) -> str:
        more = len(self.files) - 1
        others = f" and {more:,} more file{'s' * (more > 1)}" if more else ""
        return f"{self.files[0].place}{others} ({self.files[0].description})"

    @property
    def n_rows(self) -> int | None:
        counts = [file.n_rows for file in self.files if file.n_rows is not None]
        return sum(counts) if len(counts) == len(self.files) else None

    @property
    def estimated_rows(self) -> int:
        return sum(file.n_rows or file.estimated_rows for file in self.files)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        dtypes = {file.dtype(positions(file, self.variables)) for file in self.files}
        return np.result_type(*dtypes)

    @cached_property
    def matrix(self) -> Any:
        """All the variables as an array or a sparse matrix, if that takes no streaming."""
        first, *others = self.files
        return None if others or self.gap_codes else first.matrix(positions(first, self.variables))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "matrix"}

    @cached_property
    def newest_first(self) -> bool:
        """Whether the first column of dates runs backwards in time."""
        first = self.files[0]
        if Role.DATE not in first.kinds:
            return False
        name = first.names[first.kinds.index(Role.DATE)]
        by_file = ([f[name] for f in part._label_frames([name])] for part in self.parts())
        columns = [pl.concat(pieces) for pieces in by_file]
        if len({column.dtype for column in columns}) > 1:
            columns = [column.cast(pl.String) for column in columns]
        return runs_backwards(columns, first.place)

    def batches(self, labels: bool = False) -> Iterator[Batch]:
        for batch in self._read(self.variables, self.own_labels if labels else ()):
            frame = batch.labels if labels else None
            if frame is not None and self.metadata and self.row_label:
                frame = frame.hstack(self.metadata.lookup(frame[self.row_label]))
            yield Batch(batch.values.astype(self.dtype, copy=False), frame, batch.done)

    def _read(self, variables: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        found = [match(labels, file.names) for file in self.files]
        types = {}
        for name in labels:
            seen = {
                f.label_type(at[name])
                for f, at in zip(self.files, found, strict=True)
                if name in at
            }
            types[name] = seen.pop() if len(seen) == 1 else pl.String()
        sizes = [max(1, file.estimated_rows) for file in self.files]
        before, total = 0, sum(sizes)
        for file, at, size in zip(self.files, found, sizes, strict=True):
            for batch in file.read(positions(file, variables), list(at.values())):
                assert batch.labels is not None
                columns = {
                    name: batch.labels[file.names[at[name]]].cast(dtype)
                    if name in at
                    else pl.Series(dtype=dtype).clear(batch.values.shape[0])
                    for name, dtype in types.items()
                }
                done = (before + batch.done * size) / total
                yield Batch(self._with_gaps(batch.values), pl.DataFrame(columns), done)
            before += size

    def _with_gaps(self, values: Any) -> Any:
        if not self.gap_codes:
            return values
        values = values if isinstance(values, np.ndarray) else values.toarray()
        return np.where(np.isin(values, np.array(self.gap_codes, values.dtype)), np.nan, values)

    def _label_frames(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (batch.labels for batch in self._read((), names) if batch.labels is not None)

    def label_column(self, name: str) -> pl.Series:
        """One of the files' own columns, as it is written."""
        return pl.concat([frame[name] for frame in self._label_frames([name])])

    def column(self, name: str) -> np.ndarray:
        """One whole column: floats with NaN for the gaps, or labels with None."""
        first = self.files[0]
        names = [*first.names, *(self.metadata.positions if self.metadata else ())]
        at = match([name], names).get(name)
        if at is None:
            raise no_such_column([name], names, first.place)
        name = names[at]
        if at >= len(first.names) and self.metadata and self.row_label:
            return self.metadata.column(name, self.label_column(self.row_label))
        if name in self.variables or (first.kinds[at] is Role.NUMBER and name not in self.labels):
            blocks = (batch.values for batch in self._read([name], ()))
            dense = [b if isinstance(b, np.ndarray) else b.toarray() for b in blocks]
            return np.concatenate(dense)[:, 0]
        return self.label_column(name).to_numpy()

    def select(self, variables: Sequence[str]) -> "FileTable":
        """The same rows with just these variables."""
        first = self.files[0]
        if self.metadata and (joined := set(variables) & set(self.metadata.positions)):
            raise PrinaxError(f"{min(joined)!r} comes from --metadata, and cannot be a variable.")
        chosen = tuple(first.names[j] for j in positions(first, variables))
        return replace(self, variables=chosen)

    def locate(self, row: int) -> str:
        """Where the user finds a row of data, counted from 0."""
        for file in self.files[:-1]:
            if row < file.count():
                return file.locate(row)
            row -= file.count()
        return self.files[-1].locate(row)

    def parts(self) -> list["FileTable"]:
        """One table for each file. They pickle, so that other processes can read them."""
        return [replace(self, files=(file,), notices=()) for file in self.files]
