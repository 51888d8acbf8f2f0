"""Writing tables batch by batch, whole or not at all, in the format that the extension names."""

import gzip
import io
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from prinax.atomic import atomic_path
from prinax.errors import PrinaxError
from prinax.schema.cells import guard_formulas
from prinax.storage.files.opening import list_files

PathLike = str | os.PathLike[str]
Sink = Callable[[pl.DataFrame], None]

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_FORMATS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx", ".npy")


def table_format(path: PathLike) -> str:
    name = os.fspath(path)
    if name == "-" or (Path(name).exists() and not Path(name).is_file()):
        return ".csv"
    for extension in _FORMATS:
        if name.lower().endswith(extension):
            return extension
    raise PrinaxError(f"Cannot tell the format of {name}. End it in {', '.join(_FORMATS)}.")


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse outputs that cannot be written, or would overwrite an input or each other."""

    def identity(path: str) -> object:
        with suppress(OSError):
            status = os.stat(path)
            return status.st_dev, status.st_ino
        return os.path.normcase(os.path.realpath(path))

    sources = [os.fspath(path) for path in inputs if path is not None]
    taken = {identity(f): f"the input {f}" for x in sources for f in list_files(x) if f != "-"}
    if "-" in sources:
        with suppress(OSError, ValueError):
            status = os.fstat(sys.stdin.fileno())
            taken[status.st_dev, status.st_ino] = "standard input"
    for path in (os.fspath(path) for path in outputs if path is not None):
        target = Path(os.path.realpath(path))
        if path != "-":
            if target.is_dir():
                raise PrinaxError(f"Cannot write {path}: it is a folder. Name a file.")
            if Path(path).exists() and not Path(path).is_file():
                continue  # a pipe or a device
            if not target.parent.is_dir():
                raise PrinaxError(f"Cannot write {path}: there is no folder {target.parent}.")
            if not all(os.access(p, os.W_OK) for p in (target.parent, target) if p.exists()):
                raise PrinaxError(f"Cannot write {path}: it or its folder is read-only.")
        key = path if path == "-" else identity(path)
        if key in taken:
            raise PrinaxError(f"The output {path} would overwrite {taken[key]}. Name another file.")
        taken[key] = f"the output {path}"


@contextmanager
def open_writer(
    path: PathLike, names: Sequence[str]
) -> Iterator[Callable[[np.ndarray, pl.DataFrame | None], None]]:
    """Yield `write(values, labels)`. The file appears only if the block ends without an error.

    The path "-" is CSV on standard output. A .npy file holds the values without their labels.
    """
    extension = table_format(path)
    with open_frames(path) as sink:

        def write(values: np.ndarray, labels: pl.DataFrame | None = None) -> None:
            frame = pl.from_numpy(values, schema=list(names), orient="row").fill_nan(None)
            if labels is not None and labels.width and extension != ".npy":
                taken = set(names)
                kept = [c.alias(c.name + " (label)" * (c.name in taken)) for c in labels]
                frame = pl.DataFrame([*kept, *frame])
            sink(frame)

        yield write


def write_table(path: PathLike, frame: pl.DataFrame) -> None:
    with open_frames(path) as sink:
        sink(frame)


@contextmanager
def open_frames(path: PathLike) -> Iterator[Sink]:
    """Like `open_writer`, for frames of any column types. A .npy file gets the numeric ones."""
    extension = table_format(path)
    if os.fspath(path) == "-":
        with _text(sys.stdout.buffer, extension) as sink:
            yield sink
        sys.stdout.buffer.flush()
        return
    writers: dict[str, Callable[[IO[bytes], str], AbstractContextManager[Sink]]]
    writers = {".parquet": _parquet, ".xlsx": _workbook, ".npy": _array}
    writer = writers.get(extension, _text)
    with atomic_path(path) as scratch, scratch.open("wb") as file, writer(file, extension) as sink:
        yield sink


def _flat(column: pl.Series) -> pl.Series:
    """Text for the types that a CSV or a sheet has no cell for."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, dtype=pl.String)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


@contextmanager
def _text(file: IO[bytes], extension: str) -> Iterator[Sink]:
    packed = extension.endswith(".gz")
    out: Any = gzip.GzipFile("", "wb", 4, file, mtime=0) if packed else file
    separator = "," if extension.startswith(".csv") else "\t"
    started = False

    def sink(frame: pl.DataFrame) -> None:
        nonlocal started
        columns = [guard_formulas(c) if c.dtype == pl.String else c for c in map(_flat, frame)]
        frame = pl.DataFrame(columns)
        if not started:
            frame.columns = guard_formulas(pl.Series(frame.columns)).to_list()
        # Through a buffer, so that a closed pipe or a full disk raises Python's own error.
        buffer = io.BytesIO()
        frame.write_csv(buffer, include_header=not started, separator=separator)
        rest = memoryview(buffer.getvalue())
        while rest:  # Unbuffered standard output may take only a part.
            rest = rest[out.write(rest) :]
        started = True

    with out if packed else nullcontext():
        yield sink


@contextmanager
def _parquet(file: IO[bytes], extension: str) -> Iterator[Sink]:
    # polars cannot append to a Parquet file, so the batches wait on disk.
    with tempfile.TemporaryDirectory(prefix=".prinax-", dir=Path(file.name).parent) as folder:
        pieces: list[Path] = []

        def sink(frame: pl.DataFrame) -> None:
            pieces.append(Path(folder, f"{len(pieces)}.arrow"))
            buffer = io.BytesIO()
            frame.write_ipc(buffer)
            pieces[-1].write_bytes(buffer.getvalue())

        yield sink
        from polars.io.plugins import register_io_source

        def frames(*_: object) -> Iterator[pl.DataFrame]:
            for piece in pieces:
                yield pl.read_ipc(piece.read_bytes())
                piece.unlink()

        schema = pl.read_ipc(pieces[0].read_bytes()).schema
        rows = max(1000, 2**20 // len(schema))
        try:
            register_io_source(frames, schema=schema).sink_parquet(file, row_group_size=rows)
        except pl.exceptions.ComputeError as error:  # how polars reports a full disk
            raise OSError(str(error)) from None


@contextmanager
def _workbook(file: IO[bytes], extension: str) -> Iterator[Sink]:
    import xlsxwriter

    with tempfile.TemporaryDirectory(prefix="prinax-") as folder:
        buffer = io.BytesIO()
        switches = "constant_memory", "nan_inf_to_errors", "remove_timezone", "use_zip64"
        settings = {"tmpdir": folder, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
        book = xlsxwriter.Workbook(buffer, dict.fromkeys(switches, True) | settings)
        sheet, written = book.add_worksheet(), 0
        # Text is always text: never a formula, a link or a number.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)

        def sink(frame: pl.DataFrame) -> None:
            nonlocal written
            if written + frame.height >= _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
                raise PrinaxError(
                    f"A sheet holds {_SHEET_ROWS - 1:,} rows and {_SHEET_COLUMNS:,} columns at "
                    "most. Write a .csv or .parquet file instead."
                )
            if not written:
                sheet.write_row(0, 0, frame.columns)
            for row in pl.DataFrame([_flat(column) for column in frame]).iter_rows():
                written += 1
                if sheet.write_row(written, 0, row):
                    raise PrinaxError(
                        f"Row {written} has a label over the {_CELL_CHARACTERS:,} characters "
                        "that a cell holds. Write a .csv or .parquet file instead."
                    )

        try:
            yield sink
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            sheet._opt_close()
        file.write(buffer.getvalue())


@contextmanager
def _array(file: IO[bytes], extension: str) -> Iterator[Sink]:
    header: dict[str, Any] = {"fortran_order": False, "shape": (0, 0), "descr": "<f8"}
    # NumPy pads the header so that it can be rewritten in place as the rows grow.
    np.lib.format.write_array_header_1_0(file, header)

    def sink(frame: pl.DataFrame) -> None:
        values = frame.select(pl.selectors.numeric()).to_numpy(order="c")
        n_rows = header["shape"][0] + frame.height
        header.update(descr=values.dtype.str, shape=(n_rows, values.shape[1]))
        file.write(np.ascontiguousarray(values).data)

    yield sink
    file.seek(0)
    np.lib.format.write_array_header_1_0(file, header)
