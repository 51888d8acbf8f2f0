"""A table of text cells held in memory: a small file, a sheet, or a file to be transposed."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from prinax.errors import PrinaxError, announce, option
from prinax.options import ReadOptions
from prinax.schema import cells as cell
from prinax.schema.names import as_number
from prinax.schema.roles import Role
from prinax.schema.text import TRUTHS, text_roles
from prinax.storage.files.limits import check_cells
from prinax.storage.files.part import Batch, Marks, Part, row_spans
from prinax.storage.files.text.footer import second_table
from prinax.storage.files.text.layout import Layout, Rows, is_blank, no_rows, quote


@dataclass
class Cells:
    """Rows of text laid end to end, with the number of the line that each came from."""

    text: pl.Series
    width: int
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, start: int, stop: int) -> "Cells":
        text = self.text[start * self.width : stop * self.width]
        return Cells(text, self.width, self.lines[start:stop])

    def top(self) -> "Cells":
        return self.rows(0, max(50, 200_000 // self.width))

    def lists(self) -> list[list[str]]:
        text = self.text.fill_null("").to_list()
        return [text[at : at + self.width] for at in range(0, len(text), self.width)]

    def columns(self, positions: Sequence[int]) -> pl.Series:
        if list(positions) == list(range(self.width)):
            return self.text
        index = np.arange(len(self))[:, None] * self.width + np.array(positions, dtype=np.int64)
        return self.text.gather(index.ravel())

    def without_blanks(self) -> "Cells":
        if not cell.are_blank(self.columns([self.width - 1])).any():
            return self
        keep = ~cell.are_blank(self.text).reshape(-1, self.width).all(axis=1)
        text = self.text.filter(pl.Series(keep.repeat(self.width)))
        return Cells(text, self.width, self.lines[keep])


def even_rows(
    rows: Rows, lines: Sequence[int], kinds: Sequence[Role], layout: Layout, place: str
) -> Cells:
    """Drop blank rows, and refuse one with too few or too many fields."""
    width = len(kinds)
    needed = max((j + 1 for j, kind in enumerate(kinds) if kind is not Role.BLANK), default=0)
    kept = [i for i, row in enumerate(rows) if not is_blank(row)]
    for at, i in enumerate(kept):
        row = rows[i]
        if len(row) < needed or not is_blank(row[width:]):
            filled = [rows[k] for k in kept], [lines[k] for k in kept]
            raise second_table(*filled, at, layout, f"{place}, line") or PrinaxError(
                f"{place}, line {lines[i]}: found {len(row)} field{'s' * (len(row) > 1)} where "
                f"the table has {needed}. Correct the line, check {option('separator')}, or leave "
                f"out lines around the table with {option('skip_rows')} or {option('skip_footer')}."
            )
    return Cells(cell.flatten([rows[i] for i in kept], width), width, np.array(lines)[kept])


class TextPart(Part):
    """What streamed and in-memory text have in common."""

    options: ReadOptions
    layout: Layout
    unit = "line"
    decimal: str | None
    takes: Sequence[str] = "decimal", "header", "skip_rows", "skip_footer", "separator", "encoding"

    def inspect(self, top: Cells, layout: Layout) -> None:
        """Settle the names, the kinds and the decimal mark from the first rows."""
        self.top, self.layout, header = top, layout, layout.header
        names = header and cell.as_labels(pl.Series(header)).fill_null("").to_list()
        self.set_names(names, top.width)
        self.kinds = text_roles(top.text, header, top.width, self.options["missing_values"])
        first = top.rows(0, 1000)
        unread = first.text.cast(pl.Float64, strict=False).is_null().arg_true()
        found = first.text.gather(unread).str.contains(r"(?i)^\s*(true|false)\s*$")
        truths = Counter((unread.filter(found) % top.width).to_list())
        flags = (j for j in sorted(truths) if self.kinds[j] is Role.NUMBER)
        self.truths = [j for j in flags if _is_flag(first, j, truths[j])]
        texts = (j for j, kind in enumerate(self.kinds) if kind is Role.TEXT)
        self.units = {j: unit for j in texts if (unit := cell.common_unit(top.columns([j])))}
        for j, unit in self.units.items():
            self.kinds[j] = Role.NUMBER
            self.notices.append(f"{self.place}: read {self.names[j]!r} as numbers, in {unit}.")
        self.decimal = self.options["decimal"]
        if self.decimal is None:
            self.decimal, notices = self._decimal_mark(top, self.numeric)
            self.notices += notices
        self.description += ", decimal comma" * (self.decimal == ",")

    def marks(self) -> Marks | None:
        if "separator" not in self.takes:  # A workbook stores its numbers.
            return None
        text, mark = self.bare(self.top, self.numeric), self.decimal or "."
        twofold = text.str.contains(r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$")
        marked = text.str.contains(mark, literal=True)
        proven = (marked & (~twofold | (self.options["separator"] == ","))).any()
        return Marks(self.decimal, bool(proven), bool((twofold & ~marked).any()))

    @abstractmethod
    def pieces(self) -> Iterator[Cells]:
        """All of the rows, as text."""

    def text(self, positions: Sequence[int], top: bool = False) -> pl.Series:
        parts, total = [], 0
        for cells in [self.top] if top else self.pieces():
            parts.append(cells.columns(positions))
            check_cells(total := total + len(parts[-1]), self.place)
        order = np.arange(total, dtype=np.uint32).reshape(-1, len(positions)).T.ravel()
        return pl.concat(parts, rechunk=True).gather(order)

    def _where(self, line: int, j: int) -> str:
        return f"{self.place}, {self.unit} {line}"

    def late_decimal(self, cells: Cells, variables: Sequence[int]) -> str | None:
        """The decimal mark of a table whose first rows held only whole numbers."""
        decimal, notices = self._decimal_mark(cells, variables)
        announce(*notices)
        return decimal

    def _decimal_mark(self, cells: Cells, variables: Sequence[int]) -> tuple[str | None, list[str]]:
        implied = "," if self.options["separator"] == ";" else "."
        return cell.decimal_mark(self.bare(cells, variables), implied, self.place)

    def bare(self, cells: Cells, variables: Sequence[int]) -> pl.Series:
        """The cells of these columns, each without its column's unit, and true as 1."""
        text = cells.columns(variables)
        if self.truths:
            flags = pl.Series(np.tile(np.isin(variables, self.truths), len(cells)))
            words = text.str.strip_chars().str.to_lowercase().replace(TRUTHS)
            text = words.zip_with(flags, text)
        if self.units.keys().isdisjoint(variables):
            return text
        units = pl.Series([self.units.get(j, "") for j in variables])
        bare = pl.first().str.strip_chars().str.strip_suffix(pl.last())
        pairs = pl.DataFrame([text.alias("text"), units[np.arange(len(text)) % len(units)]])
        return pairs.select(bare).to_series()

    def numbers(self, cells: Cells, variables: Sequence[int], decimal: str) -> cell.Floats:
        text = self.bare(cells, variables)
        values, bad = cell.read_numbers(text, decimal, self.options)
        if bad is None:
            return values.reshape(len(cells), len(variables))
        row, j = bad // len(variables), variables[bad % len(variables)]
        own = text[row * len(variables) : (row + 1) * len(variables)]
        words = (cell.classify(own)[0] == cell.Cell.WORD).sum()
        if words > max(1, len(own) / 2) and not self.options["transpose"]:
            raise self._row_of_words(cells, row)
        raise cell.not_a_number(self._where(cells.lines[row], j), self.names[j], text[bad], decimal)

    def _row_of_words(self, cells: Cells, row: int) -> PrinaxError:
        first, line = max(0, row - 5), int(cells.lines[row])
        near, place = cells.rows(first, row + 6), f"{self.place}, {self.unit}"
        rows, lines = near.lists(), near.lines.tolist()
        return second_table(rows, lines, row - first, self.layout, place) or PrinaxError(
            f"{place} {line} holds words, not numbers ({quote(rows[row - first])}). If it labels "
            f"samples that stand in columns, pass {option('transpose', True)}. If it is the "
            f"header, pass {option('skip_rows', line - 1)}."
        )

    def unless_header(
        self, values: cell.Floats, variables: Sequence[int], seen: int
    ) -> cell.Floats:
        """Refuse a header of wavelengths or years that comes again, as in files joined by `cat`."""
        first = as_number(self.names[variables[0]]) if len(variables) > 2 else None
        for row in np.flatnonzero(values[:, 0] == first) if first and first > 10 else ():
            if all(
                as_number(self.names[j]) == x for j, x in zip(variables, values[row], strict=True)
            ):
                raise PrinaxError(f"{self.locate(seen + int(row))} repeats the header. Delete it.")
        return values

    def labels(self, cells: Cells, labels: Sequence[int]) -> pl.DataFrame:
        return pl.DataFrame({self.names[j]: cell.as_labels(cells.columns([j])) for j in labels})


def _is_flag(cells: Cells, column: int, truths: int) -> bool:
    """A stray true among numbers is a mistake."""
    return bool(truths > (cell.classify(cells.columns([column]))[0] == cell.Cell.NUMBER).sum())


class Grid(TextPart):
    def __init__(
        self,
        cells: Cells,
        layout: Layout,
        options: ReadOptions,
        place: str,
        description: str,
        unit: str = "line",
    ) -> None:
        if not len(cells):
            raise no_rows(place)
        self.cells, self.options, self.place, self.unit = cells, options, place, unit
        self.description, self.notices = description, layout.notices
        self.n_rows = self.estimated_rows = len(cells)
        sample = cells if len(cells.text) <= 2_000_000 else cells.top()
        self.inspect(sample, layout)

    def pieces(self) -> Iterator[Cells]:
        yield self.cells

    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        decimal = self.decimal
        for start, stop in row_spans(len(self.cells), 4 * self.cells.width):
            cells = self.cells.rows(start, stop)
            decimal = decimal or self.late_decimal(cells, variables)
            values = self.numbers(cells, variables, decimal or ".")
            values = self.unless_header(values, variables, start)
            yield Batch(values, self.labels(cells, labels), stop / len(self.cells))

    def matrix(self, variables: Sequence[int]) -> cell.Floats:
        return np.concatenate([batch.values for batch in self.read(variables, [])])

    def locate(self, row: int) -> str:
        return self._where(self.cells.lines[row], 0)


def top_kinds(rows: Rows, layout: Layout, options: ReadOptions) -> list[Role]:
    """The kinds of the columns, judged by the rows that are sure to be data."""
    body = [row for row in rows[layout.start :] if not is_blank(row)]
    body = body[: max(50, 200_000 // layout.width)]
    text = cell.flatten(body, layout.width)
    found = cell.classify(text)[0].reshape(-1, layout.width)
    counts = (found == cell.Cell.NUMBER).sum(axis=1)
    solid = (counts >= np.max(counts) / 2).repeat(layout.width)
    text = text.filter(pl.Series(solid))
    return text_roles(text, layout.header, layout.width, options["missing_values"])
