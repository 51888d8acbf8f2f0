"""Files, streamed a chunk at a time."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from prinax.arrays import FLOAT32, Array, precision_of
from prinax.sources.base import Source
from prinax.sources.streams import Chunk, Spooled, Stream, in_memory
from prinax.tables import ReadOptions, Table, open_table

Path = str | os.PathLike[str]


class FileSource(Stream):
    def __init__(self, table: Table) -> None:
        self.table = table
        self.width, self.n_rows = len(table.variables), table.n_rows
        self.names = table.variables if table.named else None
        self.dtype, self.notices = precision_of(table.dtype), table.notices
        self.narrow = self.dtype is FLOAT32
        self.read_cost = 1e-8
        self._held = None if table.matrix is None else in_memory(table.matrix)
        if (held := self._held) is not None:
            self.n_rows, self.density, self.read_cost = held.n_rows, held.density, held.read_cost
            self.local, self.compiled = True, held.compiled

    def chunks(self) -> Iterator[Chunk]:
        if self._held is not None:
            yield Chunk(self._held, 1.0)
            return
        for batch in self.table.batches():
            yield Chunk(in_memory(batch.values), batch.done)

    def transposed(self) -> Source | None:
        return None if self._held is None else self._held.transposed()

    def for_many_passes(self) -> Source:
        return Spooled(self) if self._held is None else self

    @property
    def estimated_rows(self) -> int:
        return self.n_rows or self.table.estimated_rows

    @property
    def newest_first(self) -> bool:
        return self.table.newest_first

    def locate(self, row: int) -> str:
        return self.table.locate(row)

    def select(self, names: Sequence[str]) -> Stream:
        return FileSource(self.table.select(names))

    def column(self, name: str) -> Array:
        return self.table.column(name)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.table.labels

    def row_names(self) -> Array | None:
        return None if self.table.row_label is None else self.table.column(self.table.row_label)


def open_files(paths: Sequence[Path], wanted: Sequence[str] | None = None) -> FileSource:
    return FileSource(open_table(paths, wanted=wanted))


def read(paths: Path | Sequence[Path], **options: Any) -> FileSource:
    """Files as data for any function of prinax, with the command's reading options by name."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    return FileSource(open_table(paths, ReadOptions(**options)))
