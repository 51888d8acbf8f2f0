"""Columns of categories as small whole numbers, read in one pass from any table."""

import re
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from operator import iadd
from threading import Lock
from typing import Any, cast

import numpy as np

from prinax.core import Array, Source
from prinax.core.threads import fold, own_threads
from prinax.schema.names import is_absent
from prinax.storage import made_by

NO_GROUP = "(missing)"
MOST_TRACKED = 30_000  # distinct cells of a column; any further ones share the next number
IN_MEMORY = 32 << 20  # bytes of codes, beyond which a stream's go to a temporary file
THREADED = 20_000  # rows
_WHOLE = re.compile(r"(-?\d+)\.0+")

Factor = tuple[Sequence[object], Array]  # distinct cells, and each row's place among them


def level_name(cell: object) -> str:
    """One name, whether a file spells the value or a frame holds it as a number or a truth."""
    name = "" if is_absent(cell) else str(cell).strip()
    if name.lower() in ("true", "false"):
        return name.title()
    whole = _WHOLE.fullmatch(name)
    return whole[1] if whole else NO_GROUP if name in ("", "NaT") else name


def level_order(name: str) -> tuple[float, str]:
    """Numbers by their value, and then words."""
    is_number = name.removeprefix("-").replace(".", "", 1).isdecimal()
    return float(name) if is_number else np.inf, name


def _factor(column: Any) -> Factor:
    if made_by("pandas")(column):
        # A gap's place is −1, which reads the last cell.
        if hasattr(column, "cat"):
            return [*column.cat.categories.tolist(), None], column.array.codes
        places, cells = column.array.factorize()
        return [*cells.tolist(), None], places
    if isinstance(column, np.ndarray):
        seen: dict[str, int] = {}
        places = [seen.setdefault(level_name(cell), len(seen)) for cell in column.tolist()]
        return list(seen), np.array(places, np.intp)
    import polars as pl

    column = column.fill_nan(None) if column.dtype.is_float() else column
    cells = (text := column.cast(pl.String)).drop_nulls().unique()
    return [*cells, None], text.cast(pl.Enum(cells)).to_physical().cast(int).fill_null(
        -1
    ).to_numpy()


def _pieces(source: Any, names: Sequence[str]) -> Iterator[Iterator[Any]]:
    """These columns of consecutive rows, each in the form that is quickest to number."""
    if hasattr(source, "batches"):
        joined = [source.schema.row_label] * bool(source.metadata)
        labels = list(dict.fromkeys([*joined, *names]))
        for batch in source.select(()).with_labels(labels).batches(labels=True):
            yield (batch.labels[name] for name in names)
    elif hasattr(source, "chunks"):
        for rows, _ in source.select(()).chunks():
            yield from _pieces(rows, rows.schema.spelled(names))
    else:
        yield (_column(source, name) for name in names)


def _column(source: Any, name: str) -> Any:
    if not hasattr(source, "titles") or (at := source.titles.index(name)) in source.index:
        return source.column(name)
    frame = source.frame
    return frame.iloc[:, at] if made_by("pandas")(frame) else frame.to_series(at)


class Codes:
    """For some columns of a table, the names of their categories and each row's numbers."""

    def __init__(
        self, source: Source, names: Sequence[str], known: Sequence[Sequence[str]]
    ) -> None:
        """The `known` categories of each column get the first numbers."""
        self.names, self.n_rows = tuple(names), 0
        self.levels = [{name: at for at, name in enumerate(levels)} for levels in known]
        self.rows_tracked = np.zeros(len(names), int)  # before a column's cells grew too many
        self._parts: list[Array] = []
        self._file: Any = None
        if source.remote:  # Its blocks must know their rows' numbers.
            cast(Any, source).count()
        for columns in _pieces(source, source.schema.spelled(names)):
            self._add(list(columns))
            if not (source.local or source.remote) and 2 * len(names) * self.n_rows > IN_MEMORY:
                self._spill()
        if self._file is None and len(self._parts) != 1:
            self._parts = [np.concat([np.empty((0, len(names)), np.uint16), *self._parts])]

    def _numbered(self, at: int, column: Any) -> Array:
        (cells, places), levels = _factor(column), self.levels[at]
        used = np.zeros(len(cells), bool)
        used[places] = True
        numbers = np.full(len(cells), MOST_TRACKED, np.uint16)
        for place in np.flatnonzero(used).tolist():
            name = level_name(cells[place])
            if name in levels or len(levels) < MOST_TRACKED:
                numbers[place] = levels.setdefault(name, len(levels))
        codes: Array = numbers.take(places)
        full = len(levels) == MOST_TRACKED
        self.rows_tracked[at] += np.count_nonzero(codes < MOST_TRACKED) if full else len(codes)
        return codes

    def _add(self, columns: list[Any]) -> None:
        # Arrow and polars number a column without the interpreter's lock.
        with own_threads() if len(columns[0]) >= THREADED else nullcontext(1) as workers:
            codes = fold([*enumerate(columns)], lambda x: [self._numbered(*x)], iadd, workers)
        self._parts.append(np.array(codes).T)
        self.n_rows += len(columns[0])

    def _spill(self) -> None:
        if self._file is None:
            self._file, self._lock = tempfile.TemporaryFile(), Lock()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        while self._parts:
            self._file.write(self._parts.pop(0).tobytes())

    def rows(self, start: int, count: int) -> Array:
        """So many rows × the columns."""
        if self._file is None:
            return self._parts[0][start : start + count]
        with self._lock:
            self._file.seek(2 * len(self.names) * start)
            cells = self._file.read(2 * len(self.names) * count)
        return np.frombuffer(cells, np.uint16).reshape(-1, len(self.names))
