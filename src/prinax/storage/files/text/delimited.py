"""Delimited text, streamed: polars parses each chunk, and Python those it would misread."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import polars as pl

from prinax.errors import PrinaxError, announce, option
from prinax.options import ReadOptions, Wanted
from prinax.schema.cells import Cell, as_labels, classify, end_to_end
from prinax.schema.roles import Role
from prinax.storage.files import part
from prinax.storage.files.limits import check_cells, check_width
from prinax.storage.files.part import Batch, Part, read_ahead
from prinax.storage.files.text import decoding
from prinax.storage.files.text.decoding import Excerpt, File, Text, split_rows
from prinax.storage.files.text.footer import find_end
from prinax.storage.files.text.grid import Cells, Grid, TextPart, even_rows, top_kinds, transposed
from prinax.storage.files.text.layout import Layout, find_layout
from prinax.storage.files.text.separator import find_separator
from prinax.storage.reading import SEPARATORS


def open_text(file: File, options: ReadOptions, wanted: Wanted) -> Part:
    text, place = Text(file, options["encoding"]), file.place
    head = _head(text, options)
    sample = text.decode(head.data)
    if sample.count("\0") > len(sample) // 20 or sample.lstrip().startswith(
        ("<?xml", "<html", "<!DOC", '{"', "[{", "%PDF")
    ):
        raise PrinaxError(
            f"{place} is not a table that prinax reads. Save it as CSV or Parquet, or if it is "
            f"text, name its {option('encoding')}."
        )
    separator = options["separator"] or find_separator(sample)
    options = options | {"separator": separator}
    if separator != " ":
        check_width(max(line.count(separator) for line in sample.split("\n")) + 1, place)
    rows, lines = split_rows(sample, separator, 1, place)
    layout = find_layout(rows, lines, options, None if options["transpose"] else wanted, place)
    kinds = top_kinds(rows, layout, options)
    word = {mark: name for name, mark in SEPARATORS.items()}.get(separator, repr(separator))
    description = f"{word}-separated text, {text.encoding.replace('ascii', 'utf-8').upper()}"
    line = lines[layout.header_row or 0]
    description += ", no header" if layout.header is None else f", header on line {line}"
    rows, lines = rows[layout.start :], lines[layout.start :]
    end = len(rows)
    if head.last:
        end, notices = find_end(rows, kinds, options, place)
        layout.notices += notices
    cells = even_rows(rows[:end], lines[:end], kinds, place)
    if not head.last:
        streamed = Delimited(text, cells, layout, options, description)
        streamed.estimated_rows = int(len(cells) / head.done)
        if not options["transpose"]:
            return streamed
        cells = streamed.all_cells()
    if options["transpose"]:
        return transposed(cells, layout, options, wanted, place, description)
    return Grid(cells, layout, options, place, description)


def _head(text: Text, options: ReadOptions) -> Excerpt:
    """The top of the file: enough lines to judge by, however long they are."""
    size = decoding.HEAD_BYTES
    while True:
        with closing(text.chunks(size, options["separator"] or ",;\t|")) as chunks:
            head = next(chunks)
        lines = head.data.count(b"\n") - (options["skip_rows"] or 0)
        if head.last or lines >= 12 or (lines >= 3 and size > part.CHUNK_BYTES):
            return head
        size = 3 * len(head.data)


class Delimited(TextPart):
    def __init__(
        self, text: Text, top: Cells, layout: Layout, options: ReadOptions, description: str
    ) -> None:
        self.text, self.options, self.place = text, options, text.place
        self.separator = options["separator"] or ","
        self.description, self.notices = description, list(layout.notices)
        self.first_line, self.n_rows, self.announced = int(top.lines[0]), None, False
        self.inspect(top, layout.header)
        self.gap_words = list(options["missing_values"])
        self._learn_gap_words(top.columns(self.numeric))
        self._top = top

    def first_rows(self, variables: Sequence[int]) -> Any:
        return self.numbers(self._top, variables, self.decimal or ".", self._where)

    def _chunks(self) -> Iterator[tuple[bytes, int, int, float]]:
        """Yield the table's body as (bytes, first line, number of lines, share done)."""
        line = 1
        for data, done, last in self.text.chunks(part.CHUNK_BYTES, self.separator):
            if line < self.first_line:
                *above, data = data.split(b"\n", self.first_line - line)
                line += len(above)
            if last:
                data = self._without_footer(data if data.endswith(b"\n") else data + b"\n", line)
            count = _count(data, "\n")
            if count:
                yield data, line, count, done
            line += count

    def _without_footer(self, data: bytes, line: int) -> bytes:
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        lines = max(3, min(200, 20_000 // len(self.kinds))) + (self.options["skip_footer"] or 0)
        data_end = len(data.rstrip(b" \t\r\n" + self.separator.encode()))
        above = max(0, int(np.searchsorted(ends, data_end)) - lines)
        starts = np.concatenate([[0], ends + 1])[above:]
        tail = self.text.decode(data[starts[0] :]).replace("\r", "")
        rows, at = split_rows(tail, self.separator, line + above, self.place)
        end, notices = find_end(rows, self.kinds, self.options, self.place)
        if not self.announced:
            announce(*notices)
            self.announced = True
        return data if end == len(rows) else data[: starts[at[end] - line - above]]

    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        # Cutting, parsing and the caller's arithmetic overlap, so that no core waits.
        return read_ahead(self._batches(variables, labels))

    def _batches(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        decimal, rows = self.decimal, 0
        for data, line, count, done in read_ahead(self._chunks()):
            batch = self._plain(data, count, variables, labels, decimal)
            if batch is not None:
                rows += count
                yield Batch(*batch, done)
                continue
            for cells in self._cells(data, line, count):
                decimal = decimal or self.late_decimal(cells, variables)
                values = self.numbers(cells, variables, decimal or ".", self._where)
                rows += len(cells)
                self._learn_gap_words(cells.columns(variables).filter(np.isnan(values).ravel()))
                yield Batch(values, self.labels(cells, labels), done)
        self.n_rows = rows

    def _learn_gap_words(self, text: pl.Series) -> None:
        gaps = text.filter(classify(text, self.options["missing_values"])[0] <= Cell.GAP)
        self.gap_words = sorted({*self.gap_words, *gaps.drop_nulls().unique()[:20]} - {""})

    def _where(self, line: int, column: int) -> str:
        return f"{self.place}, line {line}"

    def _plain(
        self,
        data: bytes,
        count: int,
        variables: Sequence[int],
        labels: Sequence[int],
        decimal: str | None,
    ) -> tuple[np.ndarray, pl.DataFrame] | None:
        """Parse a chunk straight to floats, or return None if it needs a closer look."""
        # Each word for a gap slows polars down, so it gets only those that the file has used.
        how = {"null_values": self.gap_words or None, "decimal_comma": decimal == ","}
        frame = self._parse(data, count, variables, **how)
        if frame is None:
            return None
        # polars reads 1.234 as a fraction whatever the decimal mark.
        if decimal != "." and _count(data, ".") != _count_in_text(frame, "."):
            return None
        if self.truths:
            frame = frame.cast({pl.Boolean: pl.Float64})
        if len(variables) == frame.width and list(variables) == list(range(frame.width)):
            values = frame.to_numpy()
        else:
            values = frame[:, list(variables)].to_numpy() if variables else np.empty((count, 0))
        if self.gap_words and any(frame.to_series(j).has_nulls() for j in labels):
            frame = self._parse(data, count, [])  # The label NA is Namibia.
            if frame is None:
                return None
        return values, pl.DataFrame({self.names[j]: as_labels(frame.to_series(j)) for j in labels})

    def _parse(
        self, data: bytes, count: int, floats: Sequence[int], **how: Any
    ) -> pl.DataFrame | None:
        """One row for each line, none ragged or blank; or else None."""
        quote = '"' if b'"' in data else None  # polars is quicker if it need not look for any.
        if self.separator == " ":
            if quote and (b"  " in data or b"\t" in data):
                return None
            data = _single_spaces(data)
        elif quote and _has_padded_quote(data, self.separator):
            return None  # polars sees no quoted field after a space.
        schema: dict[str, Any] = {str(j): pl.String for j in range(len(self.kinds))}
        schema.update((str(j), pl.Boolean if j in self.truths else pl.Float64) for j in floats)
        try:
            how |= {"has_header": False, "separator": self.separator, "quote_char": quote}
            frame = pl.read_csv(data, schema=schema, **how)
        except pl.exceptions.PolarsError:
            return None
        if frame.height != count:
            return None
        # polars pads short rows with nulls, so where the last column has any, count the separators.
        if frame.to_series(-1).has_nulls():
            quoted = _count_in_text(frame, self.separator) if quote else 0
            if _count(data, self.separator) != quoted + count * (frame.width - 1):
                return None
        blank = np.ones(count, dtype=bool)
        for column in frame:
            empty = column.is_null()
            if column.dtype == pl.String:
                empty |= column.str.strip_chars() == ""
            blank &= empty.to_numpy()
            if not blank.any():
                break
        unnamed = [j for j, kind in enumerate(self.kinds) if kind is Role.BLANK]
        if blank.any() or any(frame.to_series(j).null_count() < count for j in unnamed):
            return None
        return frame

    def _cells(self, data: bytes, line: int, count: int) -> Iterator[Cells]:
        """A chunk as text cells, a few at a time."""
        frame = self._parse(data, count, [])
        if frame is not None:
            for start, stop in part.row_spans(count, 4 * frame.width):
                lines = np.arange(line + start, line + stop)
                yield Cells(end_to_end(frame[start:stop]), frame.width, lines)
            return
        rows, starts = split_rows(self.text.decode(data), self.separator, line, self.place)
        for start, stop in part.row_spans(len(rows), 4 * len(self.kinds)):
            cells = even_rows(rows[start:stop], starts[start:stop], self.kinds, self.place)
            self._check_unnamed(cells)
            if len(cells):
                yield cells

    def _check_unnamed(self, cells: Cells) -> None:
        for j in (j for j, kind in enumerate(self.kinds) if kind is Role.BLANK):
            text = as_labels(cells.columns([j]))
            if (at := text.is_not_null().arg_true()).len():
                raise PrinaxError(
                    f"{self.place}, line {cells.lines[at[0]]}: {text[at[0]]!r} stands in field "
                    f"{j + 1}, which has no name and is empty in the rows above. Correct the "
                    "line, or name the column in the header."
                )

    def _all(self) -> Iterator[Cells]:
        for data, line, count, _ in self._chunks():
            yield from self._cells(data, line, count)

    def all_cells(self) -> Cells:
        pieces, total = [], 0
        for cells in self._all():
            pieces.append(cells)
            check_cells(total := total + len(cells.text), self.place)
        lines = np.concatenate([cells.lines for cells in pieces])
        return Cells(pl.concat([cells.text for cells in pieces]), len(self.kinds), lines)

    def locate(self, row: int) -> str:
        for cells in self._all():
            if row < len(cells):
                return self._where(cells.lines[row], 0)
            row -= len(cells)
        return self.place


def _count(data: bytes, character: str) -> int:
    """`bytes.count`, several times faster."""
    codes, step = np.frombuffer(data, np.uint8), 2**18
    pieces = (codes[at : at + step] for at in range(0, len(codes), step))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


def _count_in_text(frame: pl.DataFrame, character: str) -> int:
    texts = (column for column in frame if column.dtype == pl.String)
    return sum(int(text.str.count_matches(character, literal=True).sum()) for text in texts)


def _has_padded_quote(data: bytes, separator: str) -> bool:
    codes = np.frombuffer(data, np.uint8)
    spaces = np.flatnonzero(codes[:-1] == ord(" "))
    if not (codes[spaces + 1] == ord('"')).any():  # far quicker than the search
        return False
    return bool(re.search(rb'[\n%s] +"' % re.escape(separator.encode()), data))


def _single_spaces(data: bytes) -> bytes:
    codes = np.frombuffer(data.replace(b"\t", b" ").replace(b"\r", b" "), np.uint8)
    after_gap = np.concatenate([[True], codes[:-1] <= ord(" ")])
    single: bytes = codes[~((codes == ord(" ")) & after_gap)].tobytes()
    return single.replace(b" \n", b"\n")
