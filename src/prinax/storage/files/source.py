"""Files, streamed a chunk at a time."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from prinax.core.arrays import FLOAT32, Array, precision_of
from prinax.core.memory import MemorySource
from prinax.core.source import Source
from prinax.errors import PrinaxError, listing
from prinax.schema.names import made_up
from prinax.storage.files import FileTable, ReadOptions, open_table
from prinax.storage.stream import Chunk, Spooled, Stream, in_memory

Path = str | os.PathLike[str]


class FileSource(Stream):
    def __init__(self, table: FileTable) -> None:
        self.table = table
        self.width, self.n_rows = len(table.variables), table.n_rows
        # Once a column is left out, even made-up names say which ones remain.
        nameless = not table.named and list(table.variables) == made_up(self.width)
        self.names = None if nameless else table.variables
        self.dtype, self.notices = precision_of(table.dtype), table.notices
        self.narrow = self.dtype is FLOAT32
        self.read_cost = 1e-8
        if (held := self.held) is not None:
            self.n_rows, self.density, self.read_cost = held.n_rows, held.density, held.read_cost
            self.local, self.compiled = True, held.compiled

    @cached_property
    def held(self) -> MemorySource | None:
        """The rows, where they are in memory or mapped into it."""
        return None if self.table.matrix is None else in_memory(self.table.matrix)

    def chunks(self) -> Iterator[Chunk]:
        if self.held is not None:
            yield Chunk(self.held, 1.0)
            return
        for batch in self.table.batches():
            yield Chunk(in_memory(batch.values), batch.done)

    def transposed(self) -> Source | None:
        return None if self.held is None else self.held.transposed()

    def for_many_passes(self) -> Source:
        return Spooled(self) if self.held is None else self

    @property
    def estimated_rows(self) -> int:
        return self.n_rows or self.table.estimated_rows

    @property
    def newest_first(self) -> bool:
        return self.table.newest_first

    def locate(self, row: int) -> str:
        return self.table.locate(row)

    def column_name(self, column: int) -> str:
        return repr(self.table.variables[column])

    def select(self, names: Sequence[str]) -> "FileSource":
        return type(self)(self.table.select(names))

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
    known = ReadOptions.__dataclass_fields__
    if unknown := [name for name in options if name not in known]:
        raise PrinaxError(f"read has no option {listing(unknown)}. It takes {listing(known, 20)}.")
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    return FileSource(open_table(paths, ReadOptions(**options)))
