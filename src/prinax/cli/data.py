"""A command's input: opened, cleared of what is too empty to use, and streamed with its labels.

Importing this module loads NumPy and polars, so commands do it only once they run.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from prinax import progress
from prinax.cli.options import Fitting, Reading
from prinax.core import Source
from prinax.core.arrays import Array, Rows
from prinax.errors import PrinaxError, listing
from prinax.model import Model
from prinax.schema.names import match, no_such_column
from prinax.storage.files import Batch, FileTable, open_table, open_writer
from prinax.storage.files.part import announce, row_spans
from prinax.storage.files.source import FileSource
from prinax.storage.stream import Chunk, in_memory

T = TypeVar("T")
MOST_NAMED = 8


class NamedSource(FileSource):
    """Messages and outputs of the command always name a column, if only as x3."""

    def __init__(self, table: FileTable) -> None:
        super().__init__(table)
        self.names = table.variables


def open_data(
    files: Sequence[str], reading: Reading, wanted: Sequence[str] | None = None
) -> FileTable:
    table = open_table(files, reading.options(), wanted=wanted)
    announce(table.notices)
    return table


def open_for(model: Model, files: Sequence[str], reading: Reading) -> FileTable:
    """The files, with a model's columns as their variables."""
    return open_data(files, reading, model.feature_names[: model.n_columns])


class _FoundGapError(Exception):
    pass


class _WithoutGaps(NamedSource):
    def chunks(self) -> Iterator[Chunk]:
        for batch in self.table.batches():
            if has_gaps(batch.values):
                raise _FoundGapError
            yield Chunk(in_memory(batch.values), batch.done)


def has_gaps(values: Any) -> bool:
    cells = values if isinstance(values, np.ndarray) else values.data
    return bool(cells.size and cells.dtype.kind == "f" and np.isnan(cells.min()))


def empty_rows(values: Any) -> Array:
    empty = np.zeros(values.shape[0], bool)
    if isinstance(values, np.ndarray):
        suspects = np.flatnonzero(np.isnan(values[:, 0]))
        empty[suspects] = np.isnan(values[suspects]).all(axis=1)
    return empty


def analyse(
    table: FileTable, fitting: Fitting, work: Callable[[FileSource], T]
) -> tuple[T, FileSource]:
    """Run `work` on the table, without the columns that are mostly empty.

    Return its result and the source that it got. Streamed files are taken to be complete, which
    saves a pass; at the first gap `work` is stopped, and run again once the gaps are counted.
    """
    fitting.options()  # A mistake in them should not wait for a pass.
    if fitting.weights is not None:
        table = with_weights(table, fitting)
    if fitting.missing != "error" and table.matrix is None:
        try:
            return work(_WithoutGaps(table)), NamedSource(table)
        except _FoundGapError:
            table = without_empty(table, fitting)
    elif fitting.missing != "error" and has_gaps(table.matrix):
        table = without_empty(table, fitting)
    source = NamedSource(table)
    return work(source), source


def with_weights(table: FileTable, fitting: Fitting) -> FileTable:
    """Spell the weights' column as the file does, and make sure that it is read."""
    name, first = fitting.weights or "", table.files[0]
    if name not in (found := match([name], first.names)):
        raise no_such_column([name], first.names, first.place)
    fitting.weights = first.names[found[name]]
    return table.select([name for name in table.variables if name != fitting.weights])


def gaps_by_column(values: Any) -> Array:
    if isinstance(values, np.ndarray):
        return np.asarray(np.isnan(values).sum(axis=0))
    return np.bincount(values.indices[np.isnan(values.data)], minlength=values.shape[1])


def without_empty(
    table: FileTable, fitting: Fitting, counted: Iterable[tuple[Array, Batch]] | None = None
) -> FileTable:
    """`counted` gives each batch with its `gaps_by_column`, where a cluster does the reading."""
    counted = counted or ((gaps_by_column(b.values), b) for b in table.batches(labels=True))
    gaps, rows, empty = np.zeros(len(table.variables), int), 0, _RowNames(table)
    with progress.ProgressBar("Counting gaps", fitting.progress):
        for found, batch in counted:
            blank = empty.note(batch)
            gaps += found - blank.sum()
            rows += len(blank) - blank.sum()
            progress.report(batch.done)
    if not rows:
        raise PrinaxError(f"Every cell of {listing(table.variables)} is empty.")
    # Dropping rows invents no values, so there only a column without any is in the way.
    aside = (gaps == rows) | ((gaps > fitting.max_missing * rows) & (fitting.missing != "drop"))
    notices = [f"Set aside as empty: {empty}."] if empty.count else []
    if aside.any():
        shares = [f"{table.variables[j]!r} ({gaps[j] / rows:.0%})" for j in np.flatnonzero(aside)]
        more = f" and {len(shares) - 20:,} more" if len(shares) > 20 else ""
        if aside.all():
            raise PrinaxError(
                f"Every column is too empty: {', '.join(shares[:20])}{more}. Raise --max-missing."
            )
        notices.append(
            f"Set aside columns that are too empty: {', '.join(shares[:20])}{more}. "
            "--max-missing sets the limit."
        )
    announce(notices)
    kept = table.select([table.variables[j] for j in np.flatnonzero(~aside)])
    return replace(kept, notices=(*table.notices, *notices))


class _RowNames:
    """The first few empty rows, by their labels or else by their places."""

    def __init__(self, table: FileTable) -> None:
        self.table, self.count, self.seen = table, 0, 0
        self.names: list[str] = []

    def note(self, batch: Batch) -> Array:
        empty = empty_rows(batch.values)
        label = self.table.row_label
        for row in np.flatnonzero(empty)[: MOST_NAMED - len(self.names)].tolist():
            name = None if label is None or batch.labels is None else batch.labels[label][row]
            self.names.append(
                self.table.locate(self.seen + row) if name is None else repr(str(name))
            )
        self.count += int(empty.sum())
        self.seen += len(empty)
        return empty

    def __str__(self) -> str:
        more = f" and {self.count - len(self.names):,} more" if self.count > MOST_NAMED else ""
        return f"the row{'s' * (self.count > 1)} {'; '.join(self.names)}{more}"


class LabelledRows(NamedSource):
    """A source for one streamed pass, which keeps each row's labels until its result is there."""

    held = None

    def __init__(
        self, table: FileTable, history: int = 0, fill_empty: bool = False, result_width: int = 0
    ) -> None:
        """`history` rows have no result. `fill_empty` lets empty rows through a strict step.

        Where each row's result is wide, chunks are cut shorter to suit.
        """
        super().__init__(table)
        self._result_width = result_width
        self._skip = 0 if history == 0 or table.newest_first else history
        self._fill_empty, self.empty_rows = fill_empty, _RowNames(table)
        self._labels, self._empty = pl.DataFrame(), np.zeros(0, bool)

    def note(self, batch: Batch) -> Array:
        """Keep a batch's labels for `take`, and return which of its rows are empty."""
        empty = self.empty_rows.note(batch)
        self._empty = np.concat([self._empty, empty])
        if batch.labels is not None and batch.labels.width:
            waiting = [self._labels] if self._labels.height else []
            self._labels = pl.concat([*waiting, batch.labels])
        return empty

    def chunks(self) -> Iterator[Chunk]:
        for batch in self.table.batches(labels=True):
            values, empty = batch.values, self.note(batch)
            if self._fill_empty and empty.any():
                values = np.where(empty[:, None], 0, values)
            for start, stop in row_spans(len(empty), self._result_width):
                yield Chunk(in_memory(values[start:stop]), batch.done)

    def take(self, count: int) -> tuple[pl.DataFrame, Array]:
        """The labels of the next `count` results, and which of their rows were empty."""
        start, stop, self._skip = self._skip, self._skip + count, 0
        labels, self._labels = self._labels.slice(start, count), self._labels.slice(stop)
        empty, self._empty = self._empty[start:stop], self._empty[stop:]
        return labels, empty


def write_rows(
    path: str, names: Sequence[str], rows: LabelledRows, pieces: Iterable[Rows], show: bool | None
) -> None:
    with progress.ProgressBar("Writing", show), open_writer(path, names) as write:
        for piece in pieces:
            labels, empty = rows.take(len(piece))
            write(np.where(empty[:, None], np.nan, piece) if empty.any() else piece, labels)
    if rows.empty_rows.count:
        announce([f"Left blank in the output, for want of any value: {rows.empty_rows}."])


def write_scores(
    path: str, model: Model, table: FileTable, device: str | None = None, show: bool | None = None
) -> None:
    table = table.select(model.feature_names[: model.n_columns])
    rows = LabelledRows(table, model.recipe.history)
    source: Source = model.open(rows, device)
    announce(source.notices)
    write_rows(path, model.component_names, rows, source.stream(model.scorer(source)), show)
