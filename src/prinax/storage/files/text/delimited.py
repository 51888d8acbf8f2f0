"""Delimited text, streamed: polars parses each chunk, and Python those it would misread."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from prinax.errors import PrinaxError, announce, option
from prinax.options import ReadOptions, Wanted
from prinax.schema.cells import Cell, as_labels, classify, end_to_end
from prinax.schema.roles import Role
from prinax.storage.files import limits, part
from prinax.storage.files.limits import check_width
from prinax.storage.files.part import Batch, Part, read_ahead
from prinax.storage.files.text import decoding
from prinax.storage.files.text.decoding import Excerpt, File, Text, split_rows
from prinax.storage.files.text.footer import find_end
from prinax.storage.files.text.grid import Cells, Grid, TextPart, even_rows, top_kinds
from prinax.storage.files.text.layout import Layout, find_layout, is_blank
from prinax.storage.files.text.separator import find_separator
from prinax.storage.files.text.wide import WIDE, count_of, parse_wide
from prinax.storage.files.turning import turned
from prinax.storage.reading import SEPARATORS


def open_text(file: File, options: ReadOptions, wanted: Wanted) -> Part:
    text, place = Text(file, options["encoding"]), file.place
    head = _head(text, options)
    sample = text.decode(head.data)
    if sample.count("\0") > len(sample) // 20:
        raise PrinaxError(
            f"{place} is not a table that prinax reads. Save it as CSV or Parquet, or if it is "
            f"text, name its {option('encoding')}."
        )
    separator = options["separator"] or find_separator(sample)
    options = options | {"separator": separator}
    if separator != " ":
        check_width(max(line.count(separator) for line in sample.split("\n")) + 1, place)
    rows, lines = split_rows(sample, separator, 1, place)
    last_line: Callable[[], int] = partial(text.last_line, separator)
    if head.last:
        filled = (
            line for row, line in zip(rows[::-1], lines[::-1], strict=True) if not is_blank(row)
        )
        last_line = partial(int, next(filled, 0))
    # So many lines may be skipped that they reach into the top of the file.
    stop = last_line() - options["skip_footer"] if options["skip_footer"] else None
    if stop is not None:
        whole = head.last or stop < lines[-1]
        rows, head = rows[: bisect_right(lines, stop)], head._replace(last=whole)
        options["skip_footer"] = 0
    layout = find_layout(rows, lines, options, None if options["transpose"] else wanted, place)
    layout.last_line = last_line
    layout.notices += text.notices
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
    cells = even_rows(rows[:end], lines[:end], kinds, layout, place)
    if head.last:
        return turned(Grid(cells, layout, options, place, description), options, wanted, kinds)
    streamed = Delimited(text, cells, layout, options, description)
    streamed.estimated_rows, streamed.stop = int(len(cells) / head.done), stop
    return turned(streamed, options, wanted, kinds)


def _head(text: Text, options: ReadOptions) -> Excerpt:
    """The top of the file: enough lines to judge by, however long they are."""
    size = decoding.HEAD_BYTES
    while True:
        with closing(text.chunks(size, options["separator"] or ",;\t|")) as chunks:
            head = next(chunks)
        lines = head.data.count(b"\n") - (options["skip_rows"] or 0)
        lines -= min(10_000, head.data.count(b"\n!") + head.data.count(b"\n#"))  # remarks
        if head.last or lines >= 12 or (lines >= 3 and size > part.CHUNK_BYTES):
            return head
        size = 3 * len(head.data)


class Delimited(TextPart):
    stop: int | None = None  # the table's last line, where the user has said so

    def __init__(
        self, text: Text, top: Cells, layout: Layout, options: ReadOptions, description: str
    ) -> None:
        self.source, self.options, self.place = text, options, text.place
        self.separator = options["separator"] or ","
        self.description, self.notices = description, list(layout.notices)
        self.first_line, self.n_rows, self.announced = int(top.lines[0]), None, False
        self.inspect(top, layout)
        self.gap_words = list(options["missing_values"])
        self._learn_gap_words(top.columns(self.numeric))

    def first_rows(self, variables: Sequence[int]) -> Any:
        return self.numbers(self.top, variables, self.decimal or ".")

    def _chunks(self) -> Iterator[tuple[bytes, int, int, float]]:
        """Yield the table's body as (bytes, first line, number of lines, share done)."""
        line, blank = 1, 0
        for data, done, last in self.source.chunks(part.CHUNK_BYTES, self.separator):
            if line < self.first_line:
                *above, data = data.split(b"\n", self.first_line - line)
                line += len(above)
            if last and not data.endswith(b"\n"):
                data += b"\n"
            count = count_of(data, "\n")
            if len(data) <= count * (len(self.kinds) + 1):  # Most of the cells are empty.
                blank += max(
                    0, count - len(data.translate(None, b" \t\r\n" + self.separator.encode()))
                )
                if blank > limits.MAX_BLANK_LINES:
                    raise PrinaxError(f"{self.place} has millions of blank lines. Delete them.")
            if self.stop is not None and line + count > self.stop:
                data = data[: len(data) - len(data.split(b"\n", self.stop + 1 - line)[-1])]
                yield data, line, self.stop + 1 - line, 1.0
                return
            if last:
                count = count_of(data := self._without_footer(data, line), "\n")
            if count:
                yield data, line, count, done
            line += count

    def _without_footer(self, data: bytes, line: int) -> bytes:
        lines = max(3, min(200, 20_000 // len(self.kinds)))
        data_end = len(data.rstrip(b" \t\r\n" + self.separator.encode()))
        data, start = data[: data.find(b"\n", data_end) + 1] if data_end else b"", data_end
        for _ in range(lines + 1):
            start = data.rfind(b"\n", 0, max(start, 0))
        first = line + count_of(data[: start + 1], "\n")
        tail = self.source.decode(data[start + 1 :]).replace("\r", "")
        rows, at = split_rows(tail, self.separator, first, self.place)
        end, notices = find_end(rows, self.kinds, self.options, self.place)
        if not self.announced:
            announce(*notices)
            self.announced = True
        below = data[start + 1 :].split(b"\n", at[end] - first)[-1] if end < len(rows) else b""
        return data[: len(data) - len(below)]

    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        # Cutting, parsing and the caller's arithmetic overlap, so that no core waits.
        return read_ahead(self._batches(variables, labels))

    def _batches(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        decimal, rows = self.decimal, 0
        adjacent = len(variables) >= WIDE and np.all(np.diff(variables) == 1)
        apart = not any(variables[0] <= j <= variables[-1] for j in labels if adjacent)
        wide = adjacent and apart and self.separator != " " and not self.truths
        for data, line, count, done in read_ahead(self._chunks()):
            batch = self._wide(data, variables, labels, decimal) if wide else None
            batch = batch or self._plain(data, count, variables, labels, decimal)
            if batch is not None:
                yield Batch(self.unless_header(batch[0], variables, rows), batch[1], done)
                rows += count
                continue
            for cells in self._cells(data, line, count):
                decimal = decimal or self.late_decimal(cells, variables)
                values = self.numbers(cells, variables, decimal or ".")
                values = self.unless_header(values, variables, rows)
                rows += len(cells)
                self._learn_gap_words(cells.columns(variables).filter(np.isnan(values).ravel()))
                yield Batch(values, self.labels(cells, labels), done)
        self.n_rows = rows

    def _learn_gap_words(self, text: pl.Series) -> None:
        text = text.filter(text.cast(pl.Float64, strict=False).is_null())
        gaps = text.filter(classify(text, self.options["missing_values"])[0] <= Cell.GAP)
        self.gap_words = sorted({*self.gap_words, *gaps.drop_nulls().unique()[:20]} - {""})

    def _wide(
        self, data: bytes, variables: Sequence[int], labels: Sequence[int], decimal: str | None
    ) -> tuple[np.ndarray, pl.DataFrame] | None:
        how = {"null_values": self.gap_words or None, "decimal_comma": decimal == ","}
        undecided = decimal is None and b"." in data
        parsed = (
            None
            if undecided
            else parse_wide(data, self.separator, len(self.kinds), variables, **how)
        )
        if parsed is None:
            return None
        values, left = (
            parsed[0],
            [*range(variables[0] + 1), *range(variables[-1] + 1, len(self.kinds))],
        )
        frame = self._parse(parsed[1], len(values), [], left)
        if frame is None:
            return None
        return values, pl.DataFrame({self.names[j]: as_labels(frame[str(j)]) for j in labels})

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
        frame = self._parse(data, count, variables, (), **how)
        if frame is None:
            return None
        # polars reads 1.234 as a fraction whatever the decimal mark.
        if decimal != "." and count_of(data, ".") != _count_in_text(frame, "."):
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
        self, data: bytes, count: int, floats: Sequence[int], fields: Sequence[int] = (), **how: Any
    ) -> pl.DataFrame | None:
        """One row for each line, none ragged or blank; or else None. `fields` default to all."""
        fields = fields or range(len(self.kinds))
        if len(data) < count * len(fields):  # polars would pad the lines to the full width.
            return None
        quote = '"' if b'"' in data else None  # polars is quicker if it need not look for any.
        if self.separator == " ":
            if quote and (b"  " in data or b"\t" in data):
                return None
            data = _single_spaces(data)
        elif quote and _has_padded_quote(data, self.separator):
            return None  # polars sees no quoted field after a space.
        schema: dict[str, Any] = {str(j): pl.String for j in fields}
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
            if count_of(data, self.separator) != quoted + count * (frame.width - 1):
                return None
        blank = np.ones(count, dtype=bool)
        for column in frame:
            empty = column.is_null()
            if column.dtype == pl.String:
                empty |= column.str.strip_chars() == ""
            blank &= empty.to_numpy()
            if not blank.any():
                break
        unnamed = [at for at, j in enumerate(fields) if self.kinds[j] is Role.BLANK]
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
        rows, starts = split_rows(self.source.decode(data), self.separator, line, self.place)
        for start, stop in part.row_spans(len(rows), 4 * len(self.kinds)):
            cells = even_rows(
                rows[start:stop], starts[start:stop], self.kinds, self.layout, self.place
            )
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

    def pieces(self) -> Iterator[Cells]:
        for data, line, count, _ in self._chunks():
            yield from self._cells(data, line, count)

    def locate(self, row: int) -> str:
        for cells in self.pieces():
            if row < len(cells):
                return self._where(cells.lines[row], 0)
            row -= len(cells)
        return self.place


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
