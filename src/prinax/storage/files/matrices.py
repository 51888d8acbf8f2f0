"""Matrices: NumPy's .npy and .npz, SciPy's sparse .npz, Matrix Market, and transposed Parquet."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl

from prinax.errors import PrinaxError, listing
from prinax.options import ReadOptions
from prinax.schema.roles import Role
from prinax.storage.files import limits
from prinax.storage.files.part import Batch, Part, row_spans
from prinax.storage.files.text.decoding import File
from prinax.storage.files.text.layout import no_rows


class Matrix(Part):
    """A dense or sparse matrix. With `row_names`, these form one more column, the last."""

    def __init__(
        self,
        data: Any,
        place: str,
        description: str,
        header: Sequence[str] | None = None,
        row_names: Sequence[str] = (),
    ) -> None:
        self.data, self.place, self.description, self.notices = data, place, description, []
        self.n_rows = self.estimated_rows = data.shape[0]
        self.row_names = pl.Series(row_names, dtype=pl.String)
        self.kinds = [Role.NUMBER] * data.shape[1] + [Role.INDEX] * bool(row_names)
        self.set_names(header, data.shape[1])
        if row_names:
            self.names.append("row" + "_" * ("row" in self.names))

    def _columns(self, rows: Any, variables: Sequence[int]) -> Any:
        if variables and max(variables) >= rows.shape[1]:
            raise PrinaxError(f"{self.place}: column {self.names[-1]!r} holds names, not numbers.")
        if _adjacent(variables):
            whole = len(variables) == rows.shape[1]
            return rows if whole else rows[:, variables[0] : variables[-1] + 1]
        return rows[:, list(variables)]

    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        data, total = self.data, self.count()
        dense = isinstance(data, np.ndarray)
        for start, stop in row_spans(total, data.shape[1] if dense else 2 * data.nnz // total):
            rows = data[start:stop]
            frame = {}
            for j in labels:
                if j == data.shape[1]:
                    frame[self.names[j]] = self.row_names[start:stop]
                else:
                    column = rows[:, j] if dense else rows[:, [j]].toarray().ravel()
                    frame[self.names[j]] = pl.Series(column.astype(np.float64))
            values = self._columns(rows, variables).astype(self.dtype(variables), copy=False)
            yield Batch(np.asarray(values) if dense else values, pl.DataFrame(frame), stop / total)

    def matrix(self, variables: Sequence[int]) -> Any:
        if isinstance(self.data, np.memmap) and not _adjacent(variables):
            return None  # Picking the columns would copy the file into memory.
        return self._columns(self.data, variables)

    def dtype(self, variables: Sequence[int]) -> np.dtype[Any]:
        return np.dtype(np.float32 if self.data.dtype == np.float32 else np.float64)

    def label_type(self, position: int) -> pl.DataType:
        return pl.String() if position == self.data.shape[1] else pl.Float64()


class Mapped(Matrix):
    """A .npy file. It is mapped anew where it is unpickled, instead of travelling whole."""

    file: File
    transpose: bool

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "data": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.data = _load(self.file, "NumPy", self.transpose)


def _adjacent(positions: Sequence[int]) -> bool:
    return bool(positions) and list(positions) == list(range(positions[0], positions[-1] + 1))


def open_matrix(form: str, file: File, options: ReadOptions, _: object) -> Matrix:
    data = _load(file, form, options["transpose"])
    sparse = not isinstance(data, np.ndarray)
    description = f"{'sparse' if sparse else form} matrix" + ", transposed" * options["transpose"]
    if form != "NumPy":
        return Matrix(data, file.place, description)
    mapped = Mapped(data, file.place, description)
    mapped.file, mapped.transpose = file, options["transpose"]
    return mapped


def _load(file: File, form: str, transpose: bool) -> Any:
    try:
        if form == "NumPy":
            data = np.load(file.path, mmap_mode="r", allow_pickle=False)
        elif form == "Matrix Market":
            data = _load_market(file)
        else:
            data = _load_archive(file)
        if getattr(data, "format", None) in ("csr", "csc"):
            data.check_format(full_check=True)
    except PrinaxError:
        raise
    except (ValueError, KeyError, EOFError, OverflowError, MemoryError, BadZipFile) as error:
        raise PrinaxError(f"{file.place} is not a {form} file of numbers: {error}") from None
    if data.ndim != 2 or data.dtype.kind not in "biuf":
        raise PrinaxError(
            f"{file.place} holds {data.dtype} in the shape {data.shape}. PCA needs real numbers "
            "in rows and columns."
        )
    if 0 in data.shape:
        raise no_rows(file.place)
    data = data.T if transpose else data
    if isinstance(data, np.ndarray):
        return data
    if max(data.shape) > max(limits.FREE_SPARSE_SIDE, data.nnz):
        raise PrinaxError(
            f"{file.place} declares the shape {data.shape}, but holds only {data.nnz:,} values. "
            "Save it without its empty rows and columns."
        )
    return data.tocsr()


def _load_market(file: File) -> Any:
    import scipy.io

    with file.open() as (content, _):
        lines = iter(partial(content.readline, limits.MAX_LINE_BYTES), b"")
        sizes = next(
            (x.split() for x in islice(lines, 100_000) if x.strip(b" \r\n")[:1].isdigit()), []
        )
        entries = math.prod(map(int, sizes[2:3] or sizes))
        # SciPy makes room for all that is declared. No entry takes under a byte, even if mirrored.
        content.seek(min(entries, 2**40))
        if not content.read(1):
            raise ValueError(f"it declares {entries:,} values, and is too short to hold them.")
    with file.open() as (content, _):
        return scipy.io.mmread(content)


def _load_archive(file: File) -> Any:
    with np.load(file.path, allow_pickle=False) as archive:
        if "format" in archive and "shape" in archive:
            import scipy.sparse

            return scipy.sparse.load_npz(file.path)
        if len(archive) != 1:
            raise PrinaxError(f"{file.place} holds several arrays ({listing(archive)}). Save one.")
        return archive[archive.files[0]]
