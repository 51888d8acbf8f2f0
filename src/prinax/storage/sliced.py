"""Arrays on disk that give their rows by slices, such as h5py's and Zarr's."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np

from prinax.core import FLOAT32, Array, Rows, Source
from prinax.core.arrays import precision_of
from prinax.core.memory import check_table
from prinax.errors import PrinaxError
from prinax.storage.stream import Chunk, Spooled, Stream, in_memory

SLICE_VALUES = 4_000_000
MOST_SLICE_VALUES = 32_000_000  # where the stored chunks are longer than that, each is read again


def open_source(data: Any, *_: object) -> Source:
    return SlicedSource(data, f"The {type(data).__module__.partition('.')[0]} array")


class SlicedSource(Stream):
    """`values` has a `shape` and a `dtype`, and may have `chunks` and, if it is sparse, `nnz`."""

    def __init__(self, values: Any, place: str) -> None:
        check_table(values.shape, values.dtype.kind)
        if values.dtype.kind not in "biuf":
            raise PrinaxError(f"{place} must hold numbers, but its dtype is {values.dtype}.")
        self.values, self.place, self.columns = values, place, None
        self.n_rows, self.width = n_rows, width = tuple(map(int, values.shape))
        self.dtype = precision_of(values.dtype)
        self.narrow = self.dtype is FLOAT32
        if hasattr(values, "nnz"):
            self.density = values.nnz / max(1, n_rows * width)
        # A plain dataset is read again as cheaply as a copy of it would be.
        self.read_cost = 1e-9 if getattr(values, "compression", True) is None else 1e-8
        row, stored = width * (self.density or 1), getattr(values, "chunks", None)
        self._step = max(1, int(SLICE_VALUES / row))
        if stored and isinstance(stored[0], int):
            self._step = max(self._step // stored[0], 1) * stored[0]
            self._step = min(self._step, max(1, int(MOST_SLICE_VALUES / row)))

    def only(self, columns: Array) -> Self:
        picked = copy(self)
        picked.columns = columns if self.columns is None else self.columns[columns]  # type: ignore[assignment]
        picked.width = len(columns)
        return picked

    def _slice(self, start: int, stop: int) -> Rows:
        try:
            rows = self.values[start:stop]
            if self.density is None:
                rows = np.ma.filled(rows, np.nan) if np.ma.isMA(rows) else np.asarray(rows)
            else:
                rows.check_format(full_check=True)  # The kernels trust each index.
        except PrinaxError:
            raise
        except (OSError, ValueError, RuntimeError, IndexError) as error:
            raise PrinaxError(f"{self.place} cannot be read from row {start} on: {error}") from None
        return rows if self.columns is None else rows[:, self.columns]

    def chunks(self) -> Iterator[Chunk]:
        total = self.values.shape[0]
        for start in range(0, total, self._step):
            stop = min(start + self._step, total)
            yield Chunk(in_memory(self._slice(start, stop)), stop / total)

    def for_many_passes(self) -> Source:
        return Spooled(self) if self.read_cost >= 1e-8 or self.columns is not None else self
