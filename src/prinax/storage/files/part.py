"""One file of a table. Each format fills in this interface."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from prinax.schema.choice import Heading
from prinax.schema.names import distinct, made_up
from prinax.schema.roles import Role

if TYPE_CHECKING:
    from prinax.storage.files.source import FileSource

T = TypeVar("T")

CHUNK_BYTES = 16 * 2**20


class Batch(NamedTuple):
    """Consecutive rows of a table."""

    values: Any  # a 2-D array with NaN for the gaps, or a CSR matrix
    labels: pl.DataFrame
    done: float  # the share of the input read so far


class Marks(NamedTuple):
    """What the numbers of a text file tell about its decimal mark."""

    read: str | None  # the mark that it is read with
    proven: bool  # some number, such as 1,5, fits no other
    grouped: bool  # some number, such as 1.200, has the other mark for its thousands


class Part(ABC):
    place: str  # the file, as messages name it
    path: str = ""
    description: str
    names: list[str]
    named: bool
    kinds: list[Role]
    notices: list[str]
    header: Sequence[str] | None = None  # the names as they are written
    keys: Mapping[str, str | None] = {}  # the labels that its folders give it, as site=a does
    spent: Collection[str] = ()  # the names in the options that picked the samples to turn
    n_rows: int | None
    estimated_rows: int
    guessed = True  # False where the format says which columns are the variables
    preset: str | None = None  # the command's default for this format
    table: "type[FileSource] | None" = None  # where its tables can do more than others
    takes: Sequence[str] = ()  # the options about layout that apply to this format

    def set_names(self, header: Sequence[str] | None, width: int) -> None:
        self.named, self.header = header is not None, header
        self.names, notices = distinct(header, self.place) if header else (made_up(width), [])
        self.notices += notices

    @property
    def heading(self) -> Heading:
        return Heading(self.place, self.names, self.kinds, self.named)

    @property
    def numeric(self) -> list[int]:
        """The positions of the columns that hold measurements."""
        return [j for j, kind in enumerate(self.kinds) if kind is Role.NUMBER]

    @abstractmethod
    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        """Yield the columns at these positions, as numbers and as labels."""

    def first_rows(self, variables: Sequence[int]) -> Any:
        """A few rows of these columns, without the cost of a pass."""
        return next(self.read(variables, [])).values

    def matrix(self, variables: Sequence[int]) -> Any:
        """All the rows at once, if that takes no streaming."""
        return None

    def marks(self) -> Marks | None:
        """For a file that is text."""
        return None

    def text(self, positions: Sequence[int], top: bool = False) -> pl.Series:
        """The cells of these columns as text, column after column; with `top`, the first few."""
        batches = islice(self.read([], positions), 1 if top else None)
        frame = pl.concat(batch.labels for batch in batches)[: 1000 if top else None]
        return pl.concat([column.cast(pl.String).alias("") for column in frame])

    def dtype(self, variables: Sequence[int]) -> np.dtype[Any]:
        return np.dtype(np.float64)

    def label_type(self, position: int) -> pl.DataType:
        return pl.String()

    def locate(self, row: int) -> str:
        return f"{self.place}, row {row + 1}"

    def count(self) -> int:
        if self.n_rows is None:
            self.n_rows = sum(len(batch.values) for batch in self.read([], []))
        return self.n_rows


def row_spans(n_rows: int, width: int) -> Iterator[tuple[int, int]]:
    step = max(1, CHUNK_BYTES // (8 * max(width, 8)))
    return ((start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def read_ahead(items: Iterator[T]) -> Iterator[T]:
    """Make the next item on another thread, while the caller works on this one."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
    finally:
        pool.shutdown(wait=False)
