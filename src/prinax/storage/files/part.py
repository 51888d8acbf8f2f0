"""One file of a table. Each format fills in this interface."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import polars as pl

from prinax.errors import Notice
from prinax.schema.names import distinct, made_up
from prinax.schema.roles import Role

T = TypeVar("T")

CHUNK_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table."""

    values: Any  # a 2-D array with NaN for the gaps, or a CSR matrix
    labels: pl.DataFrame | None
    done: float  # the share of the input read so far


class Part(ABC):
    place: str  # the file, as messages name it
    description: str
    names: list[str]
    named: bool
    kinds: list[Role]
    notices: list[str]
    n_rows: int | None
    estimated_rows: int
    takes: tuple[str, ...] = ()  # the options about layout that apply to this format

    def set_names(self, header: Sequence[str] | None, width: int) -> None:
        self.named = header is not None
        self.names, notices = distinct(header, self.place) if header else (made_up(width), [])
        self.notices += notices

    @property
    def numeric(self) -> list[int]:
        """The positions of the columns that hold measurements."""
        return [j for j, kind in enumerate(self.kinds) if kind is Role.NUMBER]

    @abstractmethod
    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        """Yield the columns at these positions, as numbers and as labels."""

    def matrix(self, variables: Sequence[int]) -> Any:
        """All the rows at once, if that takes no streaming."""
        return None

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


def announce(notices: Sequence[str]) -> None:
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=2)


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
